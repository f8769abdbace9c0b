package outbound

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"time"
)

var errTimedOut = errors.New("timed out")

// Exchange is one request, with its redirects, and its result.
type Exchange struct {
	table  *Table
	cancel context.CancelCauseFunc
	// wanted is closed when the guest first waits, and done when the exchange has ended.
	wanted, done chan struct{}
	want         sync.Once

	// The rest is the exchange's goroutine's until done.
	request
	began  time.Time
	timer  *time.Timer
	result []byte
	took   time.Duration
	// charged is the result's share of the table's untaken budget.
	charged int
}

// Await asks for the whole response, and returns a channel that is closed when the exchange has ended.
func (e *Exchange) Await() <-chan struct{} {
	e.want.Do(func() { close(e.wanted) })
	return e.done
}

// Result is the msgpack for the guest, or nil if the exchange has not ended.
func (e *Exchange) Result() []byte {
	select {
	case <-e.done:
		return e.result
	default:
		return nil
	}
}

// Took is how long an exchange that has ended was under way.
func (e *Exchange) Took() time.Duration { return e.took }

func (t *Table) start(encoded []byte) *Exchange {
	ctx, cancel := context.WithCancelCause(t.ctx)
	e := &Exchange{table: t, cancel: cancel, wanted: make(chan struct{}), done: make(chan struct{}), began: time.Now()}
	why := e.parse(encoded)
	switch {
	case why != nil:
	case t.transport == nil:
		why = unavailable("guests have no network here")
	case !t.unsent.take(len(e.body)):
		why = unavailable("the bodies of the requests in flight would pass the limit of %s; send fewer at once", size(maxUnsent))
	}
	if why != nil {
		e.end(nil, why)
		return e
	}
	e.body = bytes.Clone(e.body)
	e.timer = time.AfterFunc(e.timeout, func() { cancel(errTimedOut) })
	go func() {
		result, why := e.run(ctx)
		e.timer.Stop()
		e.end(result, why)
	}()
	return e
}

func (e *Exchange) end(result []byte, why *failure) {
	if why != nil {
		result = why.encode(e.url)
	}
	e.result, e.took, e.request = result, time.Since(e.began), request{}
	close(e.done)
}

func (e *Exchange) run(ctx context.Context) ([]byte, *failure) {
	// A response keeps its request, and so that body, for as long as it is read or parked.
	defer e.table.unsent.give(len(e.body))
	response, why := e.reach(ctx)
	if why != nil {
		return nil, why
	}
	defer response.Body.Close()
	if headerSize(response.Header) > maxHeaderSize {
		return nil, headersTooLarge()
	}
	if response.StatusCode == http.StatusSwitchingProtocols {
		return encodeResponse(response, nil), nil // Its body is the bare connection, which ctx does not end.
	}
	body, why := e.read(ctx, response.Body)
	if why != nil {
		return nil, why
	}
	return encodeResponse(response, body), nil
}

// reach returns the first response that is not a redirect. An http.Client would
// pass most headers on to other hosts, and put the URL in Referer and in errors.
func (e *Exchange) reach(ctx context.Context) (*http.Response, *failure) {
	for redirects := 0; ; redirects++ {
		sent, err := http.NewRequestWithContext(ctx, e.method, e.url.String(), bytes.NewReader(e.body))
		if err != nil {
			return nil, rejected("the URL is not valid")
		}
		sent.Header = e.header.Clone()
		response, err := e.table.transport.RoundTrip(sent)
		if err != nil {
			return nil, e.unlessEnded(ctx, e.explain(err))
		}
		if !isRedirect(response) {
			return response, nil
		}
		// Reading a short body to its end lets the connection be used again.
		_, _ = io.CopyN(io.Discard, response.Body, readAhead)
		_ = response.Body.Close()
		if redirects == maxRedirects {
			return nil, rejected("it redirects more than %d times", maxRedirects)
		}
		if why := e.follow(response); why != nil {
			return nil, why
		}
	}
}

func (e *Exchange) read(ctx context.Context, from io.Reader) ([]byte, *failure) {
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(from, readAhead))
	if err == nil && body.Len() == readAhead {
		if err = e.park(ctx); err == nil {
			_, err = body.ReadFrom(io.LimitReader(from, maxBodySize+1-readAhead))
		}
	}
	switch {
	case err != nil:
		return nil, e.unlessEnded(ctx, unavailable("the response's body was cut short or is corrupt"))
	case body.Len() > maxBodySize:
		return nil, rejected("the response's body passes the limit of %s", size(maxBodySize))
	case body.Len() > readAhead:
		if !e.table.untaken.take(body.Len()) {
			return nil, unavailable("the responses that were waited for and not taken would pass the limit of %s", size(maxUntaken))
		}
		e.charged = body.Len()
	}
	return body.Bytes(), nil
}

// park stops the clock until the guest waits, since that delay is not the server's.
func (e *Exchange) park(ctx context.Context) error {
	e.timer.Stop()
	used := time.Since(e.began)
	select {
	case <-e.wanted:
	case <-ctx.Done():
	}
	e.began = time.Now().Add(-used)
	e.timer.Reset(e.timeout - used)
	return ctx.Err()
}

func (e *Exchange) unlessEnded(ctx context.Context, why *failure) *failure {
	switch {
	case ctx.Err() == nil:
		return why
	case errors.Is(context.Cause(ctx), errTimedOut):
		return unavailable("no whole answer came within %v (the request's timeout)", e.timeout)
	}
	return unavailable("the request was cancelled")
}
