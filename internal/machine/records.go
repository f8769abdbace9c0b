package machine

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/recorder"
	"github.com/shamal-stream/shamal/internal/traces"
)

// maxQuestionSize has room for every root that traces asks about.
const maxQuestionSize = 64 << 10

// Load is the cores that a topology's workers on one machine have used of late.
type Load struct {
	cluster.Key
	Cores float64 `json:"cores"`
}

// record is what this machine remembers of a topology, over all of its runs.
type record struct {
	key     cluster.Key
	figures recorder.Recorder
	traces  traces.Store
}

// records has one for each topology that has run in this process, for as long as the topology exists.
type records struct {
	mu   sync.Mutex
	byID map[string]*record
}

func (rs *records) open(t *cluster.Topology) *record {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.byID == nil {
		rs.byID = map[string]*record{}
	}
	if rs.byID[t.ID] == nil {
		rs.byID[t.ID] = &record{key: t.Key}
	}
	return rs.byID[t.ID]
}

// find returns an empty record for a topology that has not run here.
func (rs *records) find(topologyID string) *record {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if known := rs.byID[topologyID]; known != nil {
		return known
	}
	return &record{}
}

func (rs *records) sweep(update *cluster.Update) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	maps.DeleteFunc(rs.byID, func(id string, r *record) bool {
		t, mentioned := update.Topologies[r.key]
		return (mentioned || update.Whole && !slices.Contains(update.Unreadable, r.key)) && (!t.Exists() || t.ID != id)
	})
}

func (rs *records) loads() []Load {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	loads := []Load{}
	for _, r := range rs.byID {
		if cores := r.figures.Cores(); cores > 0 {
			loads = append(loads, Load{r.key, cores})
		}
	}
	return loads
}

func (rs *records) route(routes *http.ServeMux) {
	answer := func(pattern string, with func(*record, *http.Request) (any, error)) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			value, err := with(rs.find(r.PathValue("topology")), r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			_ = json.NewEncoder(w).Encode(value) // It fails only if nimbus has gone.
		})
	}
	answer("GET /v1/loads", func(*record, *http.Request) (any, error) { return rs.loads(), nil })
	answer("GET /v1/figures/{topology}", func(kept *record, r *http.Request) (any, error) { return kept.figures.Figures(r.Context()), nil })
	answer("GET /v1/history/{topology}", func(kept *record, _ *http.Request) (any, error) { return kept.figures.Steps(), nil })
	answer("POST /v1/traces/{topology}", func(kept *record, r *http.Request) (any, error) {
		var q traces.Question
		if err := json.NewDecoder(io.LimitReader(r.Body, maxQuestionSize)).Decode(&q); err != nil {
			return nil, err
		}
		return kept.traces.Answer(q), nil
	})
}

// Loads asks what each topology uses of a machine.
func (a *Asker) Loads(ctx context.Context, m *cluster.Machine) (loads []Load, err error) {
	err = a.ask(ctx, m, http.MethodGet, "/v1/loads", &loads)
	return loads, err
}

// Figures asks for a machine's part of a topology's metrics.
func (a *Asker) Figures(ctx context.Context, m *cluster.Machine, topologyID string) (figures recorder.Figures, err error) {
	err = a.ask(ctx, m, http.MethodGet, "/v1/figures/"+topologyID, &figures)
	return figures, err
}

// Steps asks for a machine's part of a topology's history.
func (a *Asker) Steps(ctx context.Context, m *cluster.Machine, topologyID string) (steps recorder.Steps, err error) {
	err = a.ask(ctx, m, http.MethodGet, "/v1/history/"+topologyID, &steps)
	return steps, err
}

// Traces puts a question to a machine's traces of a topology.
func (a *Asker) Traces(ctx context.Context, m *cluster.Machine, topologyID string, q traces.Question) (answer traces.Answer, err error) {
	question, err := json.Marshal(q)
	if err == nil {
		err = a.askWith(ctx, m, http.MethodPost, "/v1/traces/"+topologyID, question, &answer)
	}
	return answer, err
}
