package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/shamal-stream/shamal/internal/api"
)

func (a *app) moduleCommand() *cobra.Command {
	return commandGroup("module", "Upload, list and delete a cluster's modules",
		a.moduleUploadCommand(), a.moduleListCommand(), a.moduleDeleteCommand())
}

func (a *app) moduleUploadCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "upload FILE", Short: "Check and store a module, and print NAME@sha256:...",
		Args: oneArgument("a WebAssembly file"), ValidArgsFunction: completeFile("wasm"),
	}
	chosen := command.Flags().String("name", "", "store it as `NAME` (default: the file's name without .wasm)")
	completeFlag(command, "name")
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		path, name := args[0], *chosen
		if err := checkModuleFile(path); err != nil {
			return usageError{fmt.Errorf("%s: %w; name a module, which `shamal build` makes", path, err)}
		}
		if !command.Flags().Changed("name") {
			name = strings.TrimSuffix(filepath.Base(path), ".wasm")
		}
		if !api.IsModuleName(name) {
			return usageError{fmt.Errorf("a module cannot be named %q; with --name, %s", name, api.ModuleNameRule)}
		}
		ref, err := r.upload(ctx, name, path)
		if isBadModule(err) {
			return fmt.Errorf("%s: %w", path, err)
		} else if err != nil {
			return err
		}
		return printResult("%s\n", ref)
	})
}

// checkModuleFile says, without the path, why it is not a file to upload.
func checkModuleFile(path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return errors.Unwrap(err)
	case !info.Mode().IsRegular():
		return errors.New("it is not a file")
	}
	return nil
}

// upload returns NAME@sha256:HEX.
func (r *remote) upload(ctx context.Context, name, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	stored, err := r.client.Upload(ctx, name, file, info.Size())
	return name + "@" + stored.Digest, err
}

func isBadModule(err error) bool {
	said, ok := errors.AsType[*api.Error](err)
	return ok && (said.Code == api.InvalidModule || said.Code == api.TooLarge)
}

func (a *app) moduleListCommand() *cobra.Command {
	command := &cobra.Command{Use: "list [NAME]", Short: "List the modules, or the versions of one", Args: cobra.MaximumNArgs(1)}
	asJSON := addJSONFlag(command)
	return a.remoteCommand(command, func(ctx context.Context, r *remote, args []string) error {
		if len(args) == 0 {
			modules, err := r.client.Modules(ctx)
			if err != nil {
				return err
			}
			return moduleListing.print(a, modules, *asJSON)
		}
		module, err := r.client.Module(ctx, args[0])
		if err != nil {
			return err
		}
		return moduleVersionListing.print(a, module.Versions, *asJSON)
	})
}

var moduleListing = listing[api.Module]{
	none:    "no modules; `shamal module upload` and `shamal deploy` add them",
	heading: []any{"NAME", "VERSIONS", "SIZE", "UPLOADED", "USED BY"},
	row: func(m api.Module) []any {
		if len(m.Versions) == 0 {
			return []any{m.Name, 0, "", "", ""}
		}
		var users []string
		for _, version := range m.Versions {
			users = append(users, version.UsedBy...)
		}
		slices.Sort(users)
		newest := m.Versions[0]
		return []any{m.Name, len(m.Versions), humanize.IBytes(uint64(newest.Size)), timeText(newest.Uploaded), strings.Join(slices.Compact(users), ", ")}
	},
}

// moduleVersionListing has whole digests, since a topology and `delete` take no less.
var moduleVersionListing = listing[api.ModuleVersion]{
	none:    "no versions",
	heading: []any{"DIGEST", "SIZE", "ABI", "UPLOADED", "USED BY"},
	row: func(v api.ModuleVersion) []any {
		abi := "stdio"
		if v.ABI > 0 {
			abi = fmt.Sprint("v", v.ABI)
		}
		return []any{v.Digest, humanize.IBytes(uint64(v.Size)), abi, timeText(v.Uploaded), strings.Join(v.UsedBy, ", ")}
	},
}

func (a *app) moduleDeleteCommand() *cobra.Command {
	return a.remoteCommand(&cobra.Command{
		Use: "delete NAME[@sha256:...]", Short: "Delete a module, or one version, unless it is in use",
		Args: oneArgument("NAME or NAME@sha256:..."),
	}, func(ctx context.Context, r *remote, args []string) error {
		name, digest, ok := api.ParseModuleRef(args[0])
		if !ok {
			return usageError{fmt.Errorf("%q is not NAME or NAME@sha256: with 64 hex digits; `shamal module list NAME` shows the digests", args[0])}
		}
		if err := r.client.DeleteModule(ctx, name, digest); err != nil {
			return err
		}
		return printResult("deleted %s\n", args[0])
	})
}
