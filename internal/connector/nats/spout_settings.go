package nats

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/connector/payload"
	"github.com/shamal-stream/shamal/internal/connector/setting"
	"github.com/shamal-stream/shamal/internal/topology"
)

var spoutSettings = slices.Concat([]setting.Setting{
	serversSetting,
	{Name: "stream", Type: setting.Text, Required: true, Help: "The stream to read"},
	{Name: "subjects", Type: setting.TextList, Help: "Read only these, which may have wildcards. Default: all of the stream"},
	{Name: "consumer", Type: setting.Text, Help: "The durable consumer, which keeps the position. Default: `shamal+TENANT+TOPOLOGY+SPOUT`, with no tenant under `shamal run`"},
	{Name: "start", Type: setting.Text, Default: "earliest", Help: "Where a new consumer begins: `earliest`, `latest`, a sequence number, or a time such as `2026-01-31T12:00:00Z`"},
	{Name: "ack_wait", Type: setting.Duration, Default: 10 * time.Second, Help: "How long a killed worker keeps its messages"},
}, payload.SpoutSettings, securitySettings)

// spoutPlan is what all the tasks share.
type spoutPlan struct {
	config *setting.Config
	stream string
	// consumer is as the spout would create it.
	consumer jetstream.ConsumerConfig
}

func defineSpout(config *setting.Config) (component.Definition, error) {
	plan := &spoutPlan{config: config, stream: config.Text("stream"), consumer: jetstream.ConsumerConfig{
		Durable:   cmp.Or(config.Text("consumer"), defaultConsumer(config)),
		AckPolicy: jetstream.AckExplicitPolicy, AckWait: config.Duration("ack_wait"), MaxDeliver: -1,
	}}
	description, err := payload.Describe(config)
	problems := []error{err, checkConnection(config), plan.readStart(), plan.readSubjects()}
	for _, given := range [][2]string{{"stream", plan.stream}, {"consumer", plan.consumer.Durable}} {
		if err := checkName(given[1]); err != nil && !topology.HasSecret(given[1]) {
			problems = append(problems, config.Errorf(given[0], "%s is %.80q; %v", given[0], given[1], err))
		}
	}
	if wait := plan.consumer.AckWait; wait < time.Second || wait > time.Hour {
		problems = append(problems, config.Errorf("ack_wait", "ack_wait is %v; write one from 1s to 1h", wait))
	}
	if c := config.Component; c.Time != nil && c.Tasks > 1 {
		problems = append(problems, config.Topology.ErrorAt(c.Path("time"),
			"%s has %d tasks, but event time needs one task to see all of a NATS consumer in order; give it one, or split the subjects among several spouts", c.Label(), c.Tasks))
	}
	open := func(ctx context.Context, task component.Task) (component.Spout, error) {
		return openSpout(ctx, plan, task)
	}
	return component.Definition{Description: description, OpenSpout: open, Origin: plan.origin}, errors.Join(problems...)
}

// defaultConsumer uses signs that no name in a topology has, since a consumer's cannot have a dot.
func defaultConsumer(config *setting.Config) string {
	return strings.ReplaceAll(payload.ReaderName(config, "+"), ".", "~")
}

func (p *spoutPlan) readSubjects() error {
	subjects := slices.Compact(slices.Sorted(slices.Values(p.config.TextList("subjects"))))
	for _, subject := range subjects {
		if err := checkFilter(subject); err != nil && !topology.HasSecret(subject) {
			return p.config.Errorf("subjects", "%v", err)
		}
	}
	// A single filter goes in the request's own subject, where a user's permissions can name it.
	if len(subjects) == 1 {
		p.consumer.FilterSubject = subjects[0]
	} else {
		p.consumer.FilterSubjects = subjects
	}
	return nil
}

func (p *spoutPlan) readStart() error {
	start := p.config.Text("start")
	sequence, sequenceErr := strconv.ParseUint(start, 10, 64)
	from, timeErr := time.Parse(time.RFC3339, start)
	switch {
	case start == "earliest" || topology.HasSecret(start):
	case start == "latest":
		p.consumer.DeliverPolicy = jetstream.DeliverNewPolicy
	case sequenceErr == nil && sequence > 0:
		p.consumer.DeliverPolicy, p.consumer.OptStartSeq = jetstream.DeliverByStartSequencePolicy, sequence
	case timeErr == nil && from.Unix() >= 0:
		p.consumer.DeliverPolicy, p.consumer.OptStartTime = jetstream.DeliverByStartTimePolicy, &from
	default:
		return p.config.Errorf("start", "start is %.80q; write earliest, latest, a sequence number from 1, or a time since 1970 with its zone, such as 2026-01-31T12:00:00Z", start)
	}
	return nil
}

// origin reads a cursor, which is the message's sequence number and serves only for this.
func (p *spoutPlan) origin(cursor []byte) string {
	sequence, size := binary.Uvarint(cursor)
	if size <= 0 {
		return ""
	}
	return p.stream + "/" + strconv.FormatUint(sequence, 10)
}
