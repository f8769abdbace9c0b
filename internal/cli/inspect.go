package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/catalog"
	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/console"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/wasmhost"
)

// describeMemory is the room that a module gets, beyond what it starts with, to describe itself.
const describeMemory = 128 << 20

// inspection is the output of `inspect --json`.
type inspection struct {
	Kind    string              `json:"kind"`
	ABI     string              `json:"abi"`
	Streams []inspectedStream   `json:"streams"`
	Imports map[string][]string `json:"imports"`
	Memory  struct {
		Initial int64 `json:"initial"`
		Max     int64 `json:"max,omitempty"`
	} `json:"memory"`
	Size   int    `json:"size"`
	Digest string `json:"digest"`
}

type inspectedStream struct {
	Name   string   `json:"name"`
	Fields []string `json:"fields"`
}

func (a *app) inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "inspect MODULE.wasm",
		Short: "Show a module's kind, ABI, streams, imports and memory",
		Long: `Inspect checks a module as validate does, and shows what it is. A module that
would be refused gets the reason, and exit status 2.`,
		Args:              oneArgument("a WebAssembly file"),
		ValidArgsFunction: completeFile("wasm"),
	}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	addSettings(command.Flags())
	completeSettings(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := a.begin(command); err != nil {
			return err
		}
		wasm, err := readWasm(args[0], a.settings.MaxModuleSize)
		if err != nil {
			return usageError{err}
		}
		found, err := a.inspect(command.Context(), wasm)
		switch {
		case errors.Is(err, wasmhost.ErrBadModule):
			return usageError{fmt.Errorf("%s: %w", args[0], err)}
		case err != nil:
			return err
		case *asJSON:
			return json.NewEncoder(os.Stdout).Encode(found)
		}
		_, err = fmt.Fprint(console.New(os.Stdout), found)
		return err
	}
	return command
}

func readWasm(path string, limit int) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w; name a module, which `shamal build` makes", path, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file; name the .wasm file itself", path)
	case info.Size() > int64(limit):
		return nil, fmt.Errorf("%s is %d bytes, and the limit is %s; strip it, or raise --max-module-size", path, info.Size(), humanize.IBytes(uint64(limit)))
	}
	return os.ReadFile(path)
}

func (a *app) inspect(ctx context.Context, wasm []byte) (*inspection, error) {
	a.settings.CacheDir = a.moduleCache()
	host, err := catalog.NewHost(a.settings.Settings, grant.NewGate(nil), nil)
	if err != nil {
		return nil, err
	}
	defer host.Close()
	module, err := host.Load(ctx, wasm)
	if err != nil {
		return nil, err
	}
	outline := module.Outline()
	definition, err := module.Define(ctx, wasmhost.Options{Kind: component.KindBolt, Memory: min(outline.InitialMemory+describeMemory, 4<<30)})
	if err != nil {
		return nil, err
	}
	found := &inspection{
		Kind: "any", ABI: "stdio", Streams: []inspectedStream{}, Imports: outline.Imports, Size: len(wasm), Digest: module.Digest(),
	}
	if outline.ABI > 0 {
		found.Kind, found.ABI = string(definition.Kind), fmt.Sprint("v", outline.ABI)
	}
	for _, stream := range definition.Streams {
		found.Streams = append(found.Streams, inspectedStream{stream.Name, append([]string{}, stream.Fields...)})
	}
	for module, names := range found.Imports {
		slices.Sort(names)
		found.Imports[module] = slices.Compact(names)
	}
	found.Memory.Initial, found.Memory.Max = outline.InitialMemory, outline.MaxMemory
	return found, nil
}

func (i *inspection) String() string {
	var text strings.Builder
	row := func(label string, lines ...string) {
		if len(lines) == 0 {
			lines = []string{"none"}
		}
		for _, line := range lines {
			// A guest's names must not be able to pass for further rows.
			fmt.Fprintf(&text, "%-9s%s\n", label, strings.ReplaceAll(line, "\n", `\n`))
			label = ""
		}
	}
	var streams, imports []string
	for _, stream := range i.Streams {
		if len(stream.Fields) == 0 {
			streams = append(streams, stream.Name+" (no fields declared)")
		} else {
			streams = append(streams, stream.Name+": "+strings.Join(stream.Fields, ", "))
		}
	}
	for _, module := range slices.Sorted(maps.Keys(i.Imports)) {
		imports = append(imports, module+": "+strings.Join(i.Imports[module], ", "))
	}
	memory := humanize.IBytes(uint64(i.Memory.Initial)) + " at the start"
	if i.Memory.Max > 0 {
		memory += ", at most " + humanize.IBytes(uint64(i.Memory.Max))
	}
	row("kind", strings.Replace(i.Kind, "any", "spout or bolt, as the topology uses it", 1))
	row("abi", i.ABI)
	row("streams", streams...)
	row("imports", imports...)
	row("memory", memory)
	row("size", fmt.Sprintf("%s (%d bytes)", humanize.IBytes(uint64(i.Size)), i.Size))
	row("digest", i.Digest)
	return text.String()
}
