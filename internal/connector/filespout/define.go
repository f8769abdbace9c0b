// Package filespout is the spout that reads lines, JSON lines or CSV from
// files, pipes and stdin. It knows nothing of tracking beyond its own cursors.
package filespout

import (
	"errors"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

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
	{Name: "follow", Type: setting.Bool, Default: false, Help: "Keep reading as files grow, appear and are rotated"},
	{Name: "encoding", Type: setting.Text, Default: "utf-8", Help: "That of a file with no byte order mark, such as `windows-1252`, `shift_jis` or `utf-16le`"},
	{Name: "delimiter", Type: setting.Text, Help: "For `csv`: the character between columns. A tab is `\"\\t\"`. Default: found from the header"},
	{Name: "skip_rows", Type: setting.Integer, Help: "For `csv`: how many lines are above the header, empty ones included"},
	{Name: "types", Type: setting.TextMap, Choices: []string{"string", "int", "float", "bool", "time"}, Help: "For `csv`: the type of each column that is not to stay a string"},
	{Name: "decimal", Type: setting.Text, Choices: []string{".", ","}, Help: "For `csv`: the decimal mark in `int` and `float` columns"},
	{Name: "date_order", Type: setting.Text, Choices: []string{dayFirst, monthFirst}, Help: "For `csv`: how to read `01/02/2024` in a `time` column"},
}

// plan is what all the tasks share.
type plan struct {
	gate         *grant.Gate
	topology     *topology.Topology
	path, format string
	follow       bool
	// encoding is nil for UTF-8, whose bad bytes are to be reported and not replaced.
	encoding encoding.Encoding
	dialect  dialect
	sources  []source
	// missing is why there are no sources.
	missing error
}

// Define makes the spout from its checked config. It lists the files, and reads none.
func Define(config *setting.Config) (component.Definition, error) {
	p := &plan{gate: config.Gate, topology: config.Topology, path: config.Text("path"), format: config.Text("format"), follow: config.Bool("follow")}
	problems := []error{p.readDialect(config), p.readEncoding(config)}
	for _, name := range []string{"delimiter", "skip_rows", "types", "decimal", "date_order"} {
		if config.Given(name) && p.format != formatCSV {
			problems = append(problems, config.Errorf(name, "%s applies to csv, but the format is %s; add format: csv, or remove it", name, p.format))
		}
	}
	var err error
	// A path that still names a secret is being validated, not run.
	if p.sources, err = p.findSources(); err != nil && !topology.HasSecret(p.path) {
		problems = append(problems, config.Errorf("path", "%v", err))
	}
	p.missing = err
	if len(p.sources) == 1 && p.sources[0].stream { // which is read until its writer ends it anyway
		p.follow = false
	}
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

func (p *plan) readEncoding(config *setting.Config) error {
	name := config.Text("encoding")
	named, err := htmlindex.Get(name)
	if err != nil || named == encoding.Replacement {
		return config.Errorf("encoding", "encoding is %.80q; write a name that web pages use, such as windows-1252, iso-8859-15, shift_jis, gbk or utf-16le", name)
	}
	if named != unicode.UTF8 {
		p.encoding = named
	}
	return nil
}

func (p *plan) readDialect(config *setting.Config) error {
	p.dialect = dialect{skipRows: -1, types: config.TextMap("types"), decimal: config.Text("decimal"), dateOrder: config.Text("date_order")}
	if config.Given("skip_rows") {
		p.dialect.skipRows = config.Integer("skip_rows")
	}
	text := config.Text("delimiter")
	if text == "" {
		return nil
	}
	if text == `\t` { // as it arrives from single quotes or --set
		text = "\t"
	}
	p.dialect.delimiter, _ = utf8.DecodeRuneInString(text)
	if utf8.RuneCountInString(text) != 1 || strings.ContainsAny(text, "\"\r\n\x00\uFFFD") {
		return config.Errorf("delimiter", `delimiter is %.20q; write one character that is not a quote or a line end, such as ";" or "\t"`, text)
	}
	return nil
}
