// Package filespout is the spout that reads lines, JSON lines or CSV from
// files, pipes and stdin. It knows nothing of tracking beyond its own cursors.
package filespout

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/grant"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	formatLines = "lines"
	formatJSONL = "jsonl"
	formatCSV   = "csv"
)

// Settings declares the spout's config.
var Settings = []setting.Setting{
	{Name: "path", Type: setting.Text, Required: true, Help: "A file, a pattern such as `logs/*.txt`, or `-` for stdin"},
	{Name: "format", Type: setting.Text, Default: formatLines, Choices: []string{formatLines, formatJSONL, formatCSV}, Help: "How text becomes tuples"},
	{Name: "delimiter", Type: setting.Text, Default: ",", Help: "For `csv`: the character between columns. A tab is `\"\\t\"`"},
	{Name: "types", Type: setting.TextMap, Choices: []string{"string", "int", "float", "bool"}, Help: "For `csv`: the type of each column that is not to stay a string"},
	{Name: "follow", Type: setting.Bool, Default: false, Help: "Only `false` is supported"},
}

// plan is what all the tasks share.
type plan struct {
	gate      *grant.Gate
	format    string
	delimiter rune
	types     map[string]string
	sources   []source
	// missing is why there are no sources.
	missing error
}

// Define makes the spout from its checked config. It lists the files, and reads none.
func Define(config *setting.Config) (component.Definition, error) {
	p := &plan{gate: config.Gate, format: config.Text("format"), types: config.TextMap("types")}
	problems := []error{p.readDelimiter(config)}
	if config.Bool("follow") {
		problems = append(problems, config.Errorf("follow", `follow is not supported yet; remove it, or pipe tail -F into path: "-"`))
	}
	for _, name := range []string{"delimiter", "types"} {
		if config.Given(name) && p.format != formatCSV {
			problems = append(problems, config.Errorf(name, "%s applies to csv, but the format is %s; add format: csv, or remove it", name, p.format))
		}
	}
	var err error
	path := config.Text("path")
	// A path that still names a secret is being validated, not run.
	if p.sources, err = findSources(p.gate, config.Topology, path); err != nil && !topology.HasSecret(path) {
		problems = append(problems, config.Errorf("path", "%v", err))
	}
	p.missing = err
	stream := component.Stream{Name: component.DefaultStream}
	if p.format == formatLines {
		stream.Fields = []string{"line"}
	}
	if err := errors.Join(problems...); err != nil {
		return component.Definition{}, err
	}
	return component.Definition{
		Description: component.Description{Kind: component.KindSpout, Streams: []component.Stream{stream}},
		OpenSpout:   p.open,
		Origin:      p.origin,
	}, nil
}

func (p *plan) readDelimiter(config *setting.Config) error {
	text := config.Text("delimiter")
	if text == `\t` { // as it arrives from single quotes or --set
		text = "\t"
	}
	p.delimiter, _ = utf8.DecodeRuneInString(text)
	if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00\uFFFD") {
		return config.Errorf("delimiter", `delimiter is %.20q; write one character that is not a quote or a line end, such as ";" or "\t"`, text)
	}
	return nil
}
