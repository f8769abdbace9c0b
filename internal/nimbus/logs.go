package nimbus

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/machine"
)

type logQuery struct {
	TopologyPath
	Tail  int    `query:"tail" minimum:"0" maximum:"100000" default:"200" doc:"How many of the last lines to start with"`
	After string `query:"after" maxLength:"65536" doc:"The next of an earlier answer"`
	Wait  int    `query:"wait" minimum:"0" maximum:"30" doc:"With after: seconds to wait for a line"`
}

// logMark is how far a reader has come in each machine's log of one topology.
type logMark struct {
	Topology string           `json:"t"`
	Offsets  map[string]int64 `json:"o"`
}

const logPoll = 200 * time.Millisecond

func (s *server) getLogs(ctx context.Context, tenant string, in *logQuery) (*reply[api.Logs], error) {
	var mark logMark
	if in.After != "" {
		text, err := base64.RawURLEncoding.DecodeString(in.After)
		if err != nil || json.Unmarshal(text, &mark) != nil || mark.Offsets == nil {
			return nil, api.Errorf(api.BadRequest, "after is not the next of an earlier answer")
		}
	}
	waiting, stop := s.waiting(ctx, in.Wait)
	defer stop()
	for {
		t, err := s.existing(ctx, in.key(tenant))
		if err != nil {
			return nil, err
		}
		if mark.Topology != t.ID {
			mark = logMark{t.ID, map[string]int64{}}
		}
		logs, err := s.readLogs(ctx, t, &mark, in)
		if err != nil || len(logs.Lines) > 0 || in.After == "" || waiting.Err() != nil {
			return &reply[api.Logs]{logs}, err
		}
		select {
		case <-time.After(logPoll):
		case <-waiting.Done():
		}
	}
}

// readLogs moves mark past the lines that it returns.
func (s *server) readLogs(ctx context.Context, t *cluster.Topology, mark *logMark, in *logQuery) (logs api.Logs, err error) {
	var mu sync.Mutex
	from := maps.Clone(mark.Offsets)
	logs.Lines = []api.LogLine{}
	logs.Unreachable, err = s.askEach(ctx, t.Machines, func(m *cluster.Machine) (err error) {
		var excerpt machine.Excerpt
		if in.After == "" {
			excerpt, err = s.asker.Tail(ctx, m, t.ID, in.Tail)
		} else {
			excerpt, err = s.asker.After(ctx, m, t.ID, from[m.Name])
		}
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		mark.Offsets[m.Name] = excerpt.Next
		for _, line := range excerpt.Lines {
			if line.Stream != "stdout" {
				line.Stream = "log"
			}
			logs.Lines = append(logs.Lines, api.LogLine{Time: line.Time, Machine: m.Name, Stream: line.Stream, Text: line.Text})
		}
		return nil
	})
	slices.SortStableFunc(logs.Lines, func(a, b api.LogLine) int { return a.Time.Compare(b.Time) })
	if in.After == "" {
		logs.Lines = logs.Lines[max(0, len(logs.Lines)-in.Tail):]
	}
	text, _ := json.Marshal(mark) // It holds only text and numbers.
	logs.Next = base64.RawURLEncoding.EncodeToString(text)
	return logs, err
}
