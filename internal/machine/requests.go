package machine

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shamal-stream/shamal/engine"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/ingress"
	"github.com/shamal-stream/shamal/internal/supervisor"
	"github.com/shamal-stream/shamal/internal/topology"
)

// Submit gives a request's body to a task of an http spout. limit is the most that its answer may have.
func (a *Asker) Submit(ctx context.Context, m *cluster.Machine, runID string, task web.Task, body []byte, limit int) web.Answer {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	answer, err := a.post(ctx, m, fmt.Sprintf("/v1/runs/%s/requests/%s", runID, task), body, limit)
	switch {
	case err == nil:
		return web.ParseAnswer(answer)
	case connected.Load():
		return web.Refusal(http.StatusServiceUnavailable, "the spout's machine was lost before the messages were done; some may have been processed, so send them again")
	}
	return web.Refusal(web.NotTaken, "the spout's machine cannot be reached")
}

func (a *Asker) post(ctx context.Context, m *cluster.Machine, path string, body []byte, limit int) ([]byte, error) {
	response, err := a.send(ctx, m, http.MethodPost, path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return readWhole(response.Body, response.ContentLength, limit)
}

// readWhole needs a stated length, which both ends of these routes give.
func readWhole(body io.Reader, length int64, limit int) ([]byte, error) {
	if length < 0 || length > int64(limit) {
		return nil, fmt.Errorf("a message between machines has %d bytes, and the limit is %d", length, limit)
	}
	whole := make([]byte, length)
	_, err := io.ReadFull(body, whole)
	return whole, err
}

func writeWhole(w http.ResponseWriter, whole []byte) {
	// These fail only if the other machine has gone.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeLimit))
	w.Header().Set("Content-Length", strconv.Itoa(len(whole)))
	_, _ = w.Write(whole)
}

// groupOf is nil unless the run has workers here.
func (m *Machine) groupOf(runID string) *supervisor.Group {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.shares[runID]; s != nil {
		return s.group.Load()
	}
	return nil
}

func (m *Machine) serveRequest(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Time{}) // A spout may take longer than writeLimit.
	body, err := readWhole(r.Body, r.ContentLength, web.MaxBody)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	answer := ingress.Starting
	if index, err := strconv.Atoi(r.PathValue("task")); err == nil {
		if group := m.groupOf(r.PathValue("run")); group != nil {
			answer = ingress.Submit(r.Context(), group, web.Task{Spout: r.PathValue("spout"), Index: index}, body)
		}
	}
	writeWhole(w, answer.Bytes())
}

func (m *Machine) serveReplies(w http.ResponseWriter, r *http.Request) {
	var answer []byte
	call, err := readWhole(r.Body, r.ContentLength, web.MaxRelaySize)
	if group := m.groupOf(r.PathValue("run")); err == nil && group != nil {
		answer, err = ingress.Relay(r.Context(), group, call)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	writeWhole(w, answer)
}

// relay takes a share's replies to their spouts, on this machine or another.
type relay struct {
	share    *share
	workerOf func(spout string, task int) int
	asker    Asker
	// peers has machines by name. A run ends with any of its supervisors, so their records do not change.
	peers sync.Map
}

func newRelay(s *share, t *topology.Topology) *relay {
	return &relay{share: s, workerOf: engine.Senders(t)}
}

// serve is the service of web.RelayMethod.
func (r *relay) serve(ctx context.Context, call []byte) ([]byte, error) {
	task, err := web.Addressee(call)
	if err != nil {
		return nil, err
	}
	s := r.share
	host := s.orders.Load().Workers[r.workerOf(task.Spout, task.Index)]
	if s.machine.isHere(host) {
		return ingress.Relay(ctx, s.group.Load(), call)
	}
	ctx, cancel := context.WithTimeout(ctx, web.RelayTimeout)
	defer cancel()
	peer, err := r.peer(ctx, host.Machine)
	if err != nil {
		return nil, err
	}
	return r.asker.post(ctx, peer, "/v1/runs/"+s.key.Run+"/replies", call, web.MaxRelaySize)
}

func (r *relay) peer(ctx context.Context, name string) (*cluster.Machine, error) {
	if known, ok := r.peers.Load(name); ok {
		return known.(*cluster.Machine), nil
	}
	peer, err := r.share.machine.config.Store.Machine(ctx, name)
	if err != nil {
		return nil, err
	} else if peer == nil {
		return nil, fmt.Errorf("machine %s is down", name)
	}
	r.peers.Store(name, peer)
	return peer, nil
}
