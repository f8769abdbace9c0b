package postgres

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	// The server would cut a longer name short, and might then write to another table.
	maxNameSize = 63
	maxColumns  = 1600
)

// table is where rows go, and how.
type table struct {
	// path is the table's name, after its schema's if that is given.
	path []string
	// columns are in the order of insert's parameters.
	columns []column
	insert  string
}

type column struct {
	name, field   string
	key, greatest bool
}

func newTable(config *setting.Config) (*table, error) {
	t := &table{path: strings.Split(config.Text("table"), ".")}
	fields, key, greatest := config.TextMap("columns"), config.TextList("key"), config.TextList("greatest")
	names := slices.Sorted(maps.Keys(fields))
	for _, name := range names {
		t.columns = append(t.columns, column{name, fields[name], slices.Contains(key, name), slices.Contains(greatest, name)})
	}
	if err := errors.Join(checkNames(config, t.path, names), checkConflicts(config, names)); err != nil {
		return nil, err
	}
	t.insert = t.statement(config.Text("on_conflict") == "ignore")
	return t, nil
}

func checkNames(config *setting.Config, path, columns []string) error {
	var problems []error
	if name := config.Text("table"); !topology.HasSecret(name) && (len(path) > 2 || slices.ContainsFunc(path, isBadName)) {
		problems = append(problems, config.Errorf("table", "table is %.140q; write TABLE or SCHEMA.TABLE, each of 1 to %d bytes", name, maxNameSize))
	}
	if len(columns) == 0 || len(columns) > maxColumns {
		problems = append(problems, config.Errorf("columns", "columns has %d entries; write 1 to %d, as {COLUMN: FIELD}", len(columns), maxColumns))
	}
	if i := slices.IndexFunc(columns, isBadName); i >= 0 {
		problems = append(problems, config.Errorf("columns", "%.80q cannot name a column; write 1 to %d bytes of text", columns[i], maxNameSize))
	}
	return errors.Join(problems...)
}

func isBadName(name string) bool {
	return name == "" || len(name) > maxNameSize || checkText([]byte(name)) != nil
}

func checkConflicts(config *setting.Config, columns []string) error {
	var problems []error
	for _, list := range []string{"key", "greatest"} {
		for _, name := range config.TextList(list) {
			if !slices.Contains(columns, name) {
				problems = append(problems, config.Errorf(list, "%s has %.80q, which is not in columns; %s", list, name, topology.Hint(name, columns)))
			}
		}
	}
	key, greatest, action := config.TextList("key"), config.TextList("greatest"), config.Text("on_conflict")
	switch {
	case len(key) == 0 && action == "update":
		problems = append(problems, config.Errorf("on_conflict", "on_conflict: update needs a key; add key: [COLUMN]"))
	case len(greatest) > 0 && (len(key) == 0 || action == "ignore"):
		problems = append(problems, config.Errorf("greatest", "greatest is for updates; give a key, and no on_conflict: ignore"))
	case slices.ContainsFunc(greatest, func(name string) bool { return slices.Contains(key, name) }):
		problems = append(problems, config.Errorf("greatest", "greatest has a column of the key, which is never updated; remove it"))
	}
	return errors.Join(problems...)
}

// statement writes one row. One for many rows could not take a key twice, or say which row it refused.
func (t *table) statement(ignore bool) string {
	var path, names, parameters, key, updates []string
	for _, name := range t.path {
		path = append(path, quote(name))
	}
	for i, c := range t.columns {
		name := quote(c.name)
		names, parameters = append(names, name), append(parameters, fmt.Sprintf("$%d", i+1))
		switch {
		case c.key:
			key = append(key, name)
		case c.greatest:
			updates = append(updates, fmt.Sprintf("%s = GREATEST(stored.%[1]s, excluded.%[1]s)", name))
		default:
			updates = append(updates, fmt.Sprintf("%s = excluded.%[1]s", name))
		}
	}
	insert := fmt.Sprintf("INSERT INTO %s AS stored (%s) VALUES (%s)", strings.Join(path, "."), strings.Join(names, ", "), strings.Join(parameters, ", "))
	switch {
	case key == nil && ignore:
		return insert + " ON CONFLICT DO NOTHING"
	case key == nil:
		return insert
	case ignore || updates == nil:
		return fmt.Sprintf("%s ON CONFLICT (%s) DO NOTHING", insert, strings.Join(key, ", "))
	}
	return fmt.Sprintf("%s ON CONFLICT (%s) DO UPDATE SET %s", insert, strings.Join(key, ", "), strings.Join(updates, ", "))
}

func quote(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (t *table) name() string { return t.path[len(t.path)-1] }

func (t *table) writes(name string) bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.name == name })
}
