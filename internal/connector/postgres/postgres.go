// Package postgres has the bolt that writes rows to PostgreSQL. It takes nothing
// from the machine's own PostgreSQL settings, and leaves the schema to the user.
package postgres

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

// BuiltIns are those of this package.
var BuiltIns = []setting.BuiltIn{{Name: "postgres", Kind: component.KindBolt, Settings: settings, Define: define}}

var settings = slices.Concat([]setting.Setting{
	{Name: "url", Type: setting.Text, Required: true, Help: "The database, as `postgres://USER@HOST:PORT/DATABASE`"},
	{Name: "password", Type: setting.Text, Help: "In place of one in `url`. It needs no escaping"},
	{Name: "table", Type: setting.Text, Required: true, Help: "`TABLE` or `SCHEMA.TABLE`"},
	{Name: "columns", Type: setting.TextMap, Required: true, Help: "Each column to write, and the field that has its value"},
	{Name: "key", Type: setting.TextList, Help: "The columns to upsert on, which need a primary key or a unique index. Default: insert"},
	{Name: "on_conflict", Type: setting.Text, Choices: []string{"update", "ignore"}, Help: "What to do with a row that is there already. Default: `update` with a `key`, and otherwise reject the tuple"},
	{Name: "greatest", Type: setting.TextList, Help: "Columns that an update never lowers"},
	{Name: "timeout", Type: setting.Duration, Default: 10 * time.Second, Help: "How long connecting or a transaction may take before the tuples are `unavailable`"},
	{Name: "tls", Type: setting.Bool, Help: "`true`, like any `tls_` setting, requires TLS and checks the certificate. Default: as `sslmode` in `url` says"},
}, setting.TLSSettings)

func define(config *setting.Config) (component.Definition, error) {
	_, tableErr := newTable(config)
	problems := []error{tableErr}
	if !topology.HasSecret(config.Text("url")) {
		_, err := newEndpoint(config)
		problems = append(problems, err)
	}
	if timeout := config.Duration("timeout"); timeout < 10*time.Millisecond || timeout > time.Hour {
		problems = append(problems, config.Errorf("timeout", "timeout is %v; write one from 10ms to 1h, such as 10s", timeout))
	}
	if err := errors.Join(problems...); err != nil {
		return component.Definition{}, err
	}
	return component.Definition{
		Description: component.Description{Kind: component.KindBolt, Bulk: true},
		OpenBolt: func(ctx context.Context, task component.Task) (component.Bolt, error) {
			return openBolt(ctx, config, task)
		},
		WholeBatches: true,
	}, nil
}
