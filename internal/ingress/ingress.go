// Package ingress is the front door of the http spouts, in nimbus and under
// `shamal run`. It checks a caller's credential, bounds what requests hold, and
// hands each to one of the spout's tasks. It knows nothing of etcd or of JSON bodies.
package ingress

import (
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/wait"
)

// Spout is where a request is to go.
type Spout struct {
	*web.Entrance
	// Tenant is whose allowance of memory its requests use.
	Tenant string
	// Closed, if not empty, says why it takes no request now.
	Closed string
	// Call gives a request's body to one task. It returns soon after ctx ends.
	Call func(ctx context.Context, task web.Task, body []byte) web.Answer
}

// Finder returns nil if there is no such spout. Unless fresh is set, it may go by what
// it learnt a moment ago. With an error it cannot tell, and returns what it last knew.
type Finder func(ctx context.Context, fresh bool) (*Spout, error)

// Door serves requests. The zero value is ready, and several goroutines may use it.
type Door struct {
	// unproven is what is held for callers whose signature is not yet checked, and proven for the rest.
	unproven, proven allowance
}

const (
	// tenantMemory bounds one tenant's requests: their bodies, room for their replies, and requestOverhead.
	tenantMemory    = 128 << 20
	requestOverhead = 32 << 10
	// refusalTime hides how long it took to find that a spout exists.
	refusalTime = 200 * time.Millisecond
	// A request that no task takes is offered again for this long, which rides out a start or an upgrade.
	patience   = 2 * time.Second
	offerPause = 50 * time.Millisecond
	// answerGrace lets a task report its own timeout, which says more.
	answerGrace = 2 * time.Second
	// departureLimit is how long a caller may take to read the answer.
	departureLimit = 30 * time.Second
)

var errCrowded = api.Errorf(api.RateLimited, "the tenant has too many requests under way, and nothing of this one was taken; send it again shortly")

// Serve answers a request for the spout that find gives.
func (d *Door) Serve(w http.ResponseWriter, r *http.Request, find Finder) {
	began := time.Now()
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close") // Until the body is read, or else a refusal would wait for it.
	}
	v := &visit{door: d, writer: w, request: r, find: find}
	defer v.leave()
	failure := v.admit()
	if failure == nil {
		writeAnswer(w, v.deliver())
		return
	}
	if v.leave(); v.doubted {
		wait.For(r.Context(), refusalTime-time.Since(began))
	}
	writeError(w, failure)
}

var errTimeout = errors.New("timeout")

// deliver offers the request to each task in turn, until one takes it.
func (v *visit) deliver() web.Answer {
	ctx, cancel := context.WithTimeoutCause(v.request.Context(), v.spout.Timeout+answerGrace, errTimeout)
	defer cancel()
	for began, spout := time.Now(), v.spout; ; {
		if spout.Closed != "" {
			return web.Refusal(http.StatusServiceUnavailable, "%s, and nothing was taken; send it again later", spout.Closed)
		}
		answer := offer(ctx, spout, v.body)
		switch {
		case answer.Status != http.StatusOK && errors.Is(context.Cause(ctx), errTimeout):
			return web.Refusal(http.StatusGatewayTimeout, "the spout's worker did not answer within %s (timeout); the messages may still be processed", v.spout.Timeout)
		case answer.Status != web.NotTaken:
			return answer
		case time.Since(began) > min(patience, spout.Timeout) || !wait.For(ctx, offerPause):
			return web.Refusal(http.StatusServiceUnavailable, "%s, and nothing was taken; send it again shortly", answer.Text)
		}
		// A spout that has taken this one's name, or has new credentials, is not the one that was let in to.
		if now, _ := v.find(ctx, true); now != nil && now.Token == spout.Token && now.HMACSecret == spout.HMACSecret {
			spout = now
		}
	}
}

// maxOffers keeps a request from visiting every one of very many busy tasks.
const maxOffers = 8

// offer stops after a task that is slow to refuse, since such waits would add up to a timeout.
func offer(ctx context.Context, spout *Spout, body []byte) (best web.Answer) {
	began := time.Now()
	for _, index := range rand.Perm(spout.Tasks)[:min(spout.Tasks, maxOffers)] {
		answer := spout.Call(ctx, web.Task{Spout: spout.Spout, Index: index}, body)
		if answer.Status != web.NotTaken && answer.Status != http.StatusTooManyRequests {
			return answer
		} else if best.Status == web.NotTaken {
			best = answer
		}
		if answer.Status == http.StatusTooManyRequests && time.Since(began) >= min(patience, spout.Timeout/2) {
			break
		}
	}
	return best
}

var codes = map[int]api.Code{
	http.StatusBadRequest: api.BadRequest, http.StatusRequestEntityTooLarge: api.TooLarge,
	http.StatusTooManyRequests: api.RateLimited, http.StatusGatewayTimeout: api.Timeout,
}

func writeAnswer(w http.ResponseWriter, answer web.Answer) {
	if answer.Status == http.StatusOK {
		write(w, http.StatusOK, answer.Text)
		return
	}
	code, known := codes[answer.Status]
	if !known {
		code = api.Unavailable
	}
	writeError(w, api.Errorf(code, "%.1000s", answer.Text))
}

func writeError(w http.ResponseWriter, failure *api.Error) {
	switch failure.Code {
	case api.Unauthenticated:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case api.RateLimited, api.Unavailable:
		w.Header().Set("Retry-After", "1")
	}
	text, _ := json.Marshal(failure) // It has only strings.
	write(w, failure.GetStatus(), append(text, '\n'))
}

func write(w http.ResponseWriter, status int, text []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	// These fail only if the caller has gone. The server clears the deadline for the next request.
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(departureLimit))
	w.WriteHeader(status)
	_, _ = w.Write(text)
}
