package machine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/keyedtls"
)

const askLimit = 2 * time.Second

// Asker puts questions to supervisors. The zero value is ready, and several goroutines may use it.
type Asker struct {
	mu sync.Mutex
	// lines is by session.
	lines map[string]*line
}

// line keeps the connections to one supervisor's process.
type line struct {
	transport *http.Transport
	used      time.Time
}

const (
	lineIdle     = time.Minute
	connectLimit = 5 * time.Second
	// idleConnections spares a busy http spout a handshake for each request.
	idleConnections = 256
)

// Standing asks how a machine's share of a run is doing.
func (a *Asker) Standing(ctx context.Context, m *cluster.Machine, runID string) (standing Standing, err error) {
	err = a.ask(ctx, m, http.MethodGet, "/v1/runs/"+runID, &standing)
	return standing, err
}

// Tail asks for the last lines of a topology's log.
func (a *Asker) Tail(ctx context.Context, m *cluster.Machine, topologyID string, lines int) (excerpt Excerpt, err error) {
	err = a.ask(ctx, m, http.MethodGet, fmt.Sprintf("/v1/logs/%s?tail=%d", topologyID, lines), &excerpt)
	return excerpt, err
}

// After asks for the lines that follow an offset.
func (a *Asker) After(ctx context.Context, m *cluster.Machine, topologyID string, offset int64) (excerpt Excerpt, err error) {
	err = a.ask(ctx, m, http.MethodGet, fmt.Sprintf("/v1/logs/%s?after=%d", topologyID, offset), &excerpt)
	return excerpt, err
}

// FlushUsage has a machine store what a tenant, or with "" every tenant, has used until now.
func (a *Asker) FlushUsage(ctx context.Context, m *cluster.Machine, tenant string) error {
	return a.ask(ctx, m, http.MethodPost, "/v1/usage?tenant="+tenant, new(struct{}))
}

func (a *Asker) ask(ctx context.Context, m *cluster.Machine, method, path string, answer any) error {
	return a.askWith(ctx, m, method, path, nil, answer)
}

func (a *Asker) askWith(ctx context.Context, m *cluster.Machine, method, path string, body []byte, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	response, err := a.send(ctx, m, method, path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	return json.NewDecoder(response.Body).Decode(answer)
}

// send returns only a response of 200.
func (a *Asker) send(ctx context.Context, m *cluster.Machine, method, path string, body io.Reader) (*http.Response, error) {
	transport, err := a.transport(m)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, "https://"+m.Address+path, body)
	if err != nil {
		return nil, err
	}
	response, err := transport.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, fmt.Errorf("machine %s answered %s", m.Name, response.Status)
	}
	return response, err
}

func (a *Asker) transport(m *cluster.Machine) (*http.Transport, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.lines[m.Session] == nil {
		settings, err := keyedtls.Config(m.Secret)
		if err != nil {
			return nil, err
		}
		fresh := map[string]*line{m.Session: {transport: &http.Transport{
			DialContext: (&net.Dialer{Timeout: connectLimit}).DialContext, TLSClientConfig: settings, TLSHandshakeTimeout: connectLimit,
			MaxIdleConnsPerHost: idleConnections, IdleConnTimeout: lineIdle,
		}}}
		for session, l := range a.lines {
			if time.Since(l.used) < lineIdle {
				fresh[session] = l
			}
		}
		a.lines = fresh
	}
	a.lines[m.Session].used = time.Now()
	return a.lines[m.Session].transport, nil
}
