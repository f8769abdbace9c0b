package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/connector/setting"
)

var boltSettings = slices.Concat([]setting.Setting{
	brokersSetting,
	{Name: "topic", Type: setting.Text, Help: "The topic to write to"},
	{Name: "topic_field", Type: setting.Text, Help: "In place of `topic`: the field that names each tuple's topic"},
	{Name: "key_field", Type: setting.Text, Help: "The field that has the record's key. Default: no key"},
	{Name: "headers", Type: setting.TextMap, Help: "Headers for every record"},
	{Name: "headers_field", Type: setting.Text, Help: "A field that has a map of further headers"},
}, payload.BoltSettings, []setting.Setting{
	{Name: "compression", Type: setting.Text, Default: "snappy", Choices: []string{"none", "gzip", "snappy", "lz4", "zstd"}, Help: "How batches are packed"},
	{Name: "timeout", Type: setting.Duration, Default: 10 * time.Second, Help: "How long the brokers may take before the tuples are `unavailable`"},
}, securitySettings)

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
	"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func defineBolt(config *setting.Config) (component.Definition, error) {
	problems := []error{checkConnection(config)}
	switch fixed := config.Given("topic"); {
	case fixed == config.Given("topic_field"):
		problems = append(problems, config.Errorf("topic", "the built-in kafka needs either a topic or a topic_field; give one of them"))
	case fixed:
		problems = append(problems, checkTopicSetting(config, "topic", config.Text("topic")))
	}
	if config.Duration("timeout") <= 0 {
		problems = append(problems, config.Errorf("timeout", "timeout is 0s; write a longer one, such as 10s"))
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
