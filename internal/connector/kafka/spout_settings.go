package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

const (
	startEarliest = "earliest"
	startLatest   = "latest"
)

var spoutSettings = slices.Concat([]setting.Setting{
	brokersSetting,
	{Name: "topics", Type: setting.TextList, Required: true, Help: "The topics to read"},
	{Name: "group", Type: setting.Text, Help: "The consumer group, which keeps the position. Default: `shamal.TENANT.TOPOLOGY.SPOUT`, with no tenant under `shamal run`"},
	{Name: "start", Type: setting.Text, Default: startEarliest, Help: "Where a group with no position begins: `earliest`, `latest`, or a time such as `2026-01-31T12:00:00Z`"},
	{Name: "read_committed", Type: setting.Bool, Default: true, Help: "Wait for open transactions, and leave out aborted ones"},
	// The default is the least that a broker allows by default.
	{Name: "session_timeout", Type: setting.Duration, Default: 6 * time.Second, Help: "How long a killed worker keeps its partitions"},
}, payload.SpoutSettings, securitySettings)

// spoutPlan is what all the tasks share.
type spoutPlan struct {
	config *setting.Config
	topics []string
	group  string
	// from is zero unless start is a time.
	from time.Time
}

func defineSpout(config *setting.Config) (component.Definition, error) {
	plan := &spoutPlan{config: config, group: config.Text("group"), topics: slices.Compact(slices.Sorted(slices.Values(config.TextList("topics"))))}
	if plan.group == "" {
		plan.group = payload.ReaderName(config, ".")
	}
	description, err := payload.Describe(config)
	problems := []error{err, checkConnection(config), plan.readStart()}
	for _, topic := range plan.topics {
		problems = append(problems, checkTopicSetting(config, "topics", topic))
	}
	if timeout := config.Duration("session_timeout"); timeout < time.Second || timeout > time.Hour {
		problems = append(problems, config.Errorf("session_timeout", "session_timeout is %v; write one from 1s to 1h that the brokers allow", timeout))
	}
	if err := errors.Join(problems...); err != nil {
		return component.Definition{}, err
	}
	return component.Definition{
		Description: description,
		OpenSpout: func(ctx context.Context, task component.Task) (component.Spout, error) {
			return openSpout(ctx, plan, task)
		},
		Origin: origin,
	}, nil
}

func (p *spoutPlan) readStart() (err error) {
	start := p.config.Text("start")
	if start == startEarliest || start == startLatest || topology.HasSecret(start) {
		return nil
	}
	if p.from, err = time.Parse(time.RFC3339, start); err != nil || p.from.UnixMilli() < 0 {
		return p.config.Errorf("start", "start is %.80q; write earliest, latest, or a time since 1970 with its zone, such as 2026-01-31T12:00:00Z", start)
	}
	return nil
}

// A cursor serves only to give a dead letter its origin. It is "TOPIC/PARTITION/" and the offset.
const offsetSize = 8

func newCursor(id partitionID) []byte {
	return append([]byte(id.String()+"/"), make([]byte, offsetSize)...)
}

func setOffset(cursor []byte, offset int64) {
	binary.BigEndian.PutUint64(cursor[len(cursor)-offsetSize:], uint64(offset))
}

func origin(cursor []byte) string {
	at := len(cursor) - offsetSize
	if at < 0 {
		return ""
	}
	return string(cursor[:at]) + strconv.FormatUint(binary.BigEndian.Uint64(cursor[at:]), 10)
}
