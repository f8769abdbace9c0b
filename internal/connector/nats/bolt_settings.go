package nats

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

var boltSettings = slices.Concat([]setting.Setting{
	serversSetting,
	{Name: "subject", Type: setting.Text, Help: "The subject to publish to, which a stream must take"},
	{Name: "subject_field", Type: setting.Text, Help: "In place of `subject`: the field that names each tuple's subject"},
	{Name: "id_field", Type: setting.Text, Help: "The field that has the message's id, by which the stream drops duplicates. Default: no id"},
	{Name: "headers", Type: setting.TextMap, Help: "Headers for every message"},
	{Name: "headers_field", Type: setting.Text, Help: "A field that has a map of further headers"},
}, payload.BoltSettings, []setting.Setting{
	{Name: "timeout", Type: setting.Duration, Default: 10 * time.Second, Help: "How long the stream may take before the tuples are `unavailable`"},
}, securitySettings)

func defineBolt(config *setting.Config) (component.Definition, error) {
	problems := []error{checkConnection(config)}
	if subject := config.Text("subject"); config.Given("subject") == config.Given("subject_field") {
		problems = append(problems, config.Errorf("subject", "the built-in nats needs either a subject or a subject_field; give one of them"))
	} else if err := checkTarget(subject); err != nil && subject != "" && !topology.HasSecret(subject) {
		problems = append(problems, config.Errorf("subject", "%v", err))
	}
	headers := config.TextMap("headers")
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := checkHeader(name, headers[name]); err != nil {
			problems = append(problems, config.Errorf("headers", "%v", err))
		} else if strings.EqualFold(name, jetstream.MsgIDHeader) {
			problems = append(problems, config.Errorf("headers", "with one %s for all, the stream would keep only the first message; use id_field", name))
		}
	}
	if config.Duration("timeout") <= 0 {
		problems = append(problems, config.Errorf("timeout", "timeout is 0s; write a longer one, such as 10s"))
	}
	open := func(ctx context.Context, _ component.Task) (component.Bolt, error) { return openBolt(ctx, config) }
	return component.Definition{Description: component.Description{Kind: component.KindBolt, Bulk: true}, OpenBolt: open, WholeBatches: true}, errors.Join(problems...)
}
