package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shamal-stream/shamal/internal/component"
)

const (
	maxRedirects = 5
	// maxAnswerSize is how much of an answer is read, to keep its connection.
	maxAnswerSize = 64 << 10
)

func (s *sender) connect() error {
	if s.client != nil {
		return nil
	}
	transport := s.config.Gate.Transport()
	if s.config.TLSGiven() {
		settings, err := s.config.TLS()
		if err != nil {
			return err
		}
		s.pool = &http.Transport{
			DialContext: s.config.Gate.DialContext, TLSClientConfig: settings, ForceAttemptHTTP2: true,
			HTTP2:           &http.HTTP2Config{SendPingTimeout: 15 * time.Second, MaxReceiveBufferPerStream: maxAnswerSize},
			MaxConnsPerHost: maxConcurrency, MaxIdleConnsPerHost: maxConcurrency, IdleConnTimeout: 90 * time.Second,
			TLSHandshakeTimeout: 10 * time.Second, MaxResponseHeaderBytes: maxAnswerSize,
		}
		transport = s.pool
	}
	s.client = &http.Client{Transport: transport, CheckRedirect: s.checkRedirect}
	return nil
}

// checkRedirect follows only 307 and 308. The others turn the request into a GET
// with no body, whose 200 would ack what was never delivered.
func (s *sender) checkRedirect(next *http.Request, before []*http.Request) error {
	switch status := next.Response.StatusCode; {
	case status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect:
		return http.ErrUseLastResponse
	case len(before) > maxRedirects:
		return fmt.Errorf("it redirects more than %d times; correct url", maxRedirects)
	case s.url.Scheme == "https" && next.URL.Scheme != "https":
		return errors.New("it redirects from https to a URL without TLS; correct url")
	}
	next.Header.Del("Referer")
	if next.URL.Scheme != s.url.Scheme || next.URL.Host != s.url.Host {
		for name := range s.config.TextMap("headers") {
			if !strings.EqualFold(name, "Content-Type") {
				next.Header.Del(name)
			}
		}
	}
	return nil
}

// send may be called from several goroutines.
func (s *sender) send(b batch) *outcome {
	if wait := s.respite.left(); wait > 0 {
		return unreachable(fmt.Sprintf("%s has asked, by Retry-After, for no request in the next %s", s.url.Host, wait.Truncate(time.Second)+time.Second))
	}
	timeout := s.config.Duration("timeout")
	ctx, cancel := context.WithTimeout(s.ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, s.config.Text("method"), s.url.String(), bytes.NewReader(b.body(s.format)))
	var response *http.Response
	if err == nil {
		request.Header = s.header.Clone()
		request.Header.Set(keyHeader, b.key())
		response, err = s.client.Do(request)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return unreachable(fmt.Sprintf("%s did not answer within %s (timeout)", s.url.Host, timeout))
	} else if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err
		}
		return unreachable(fmt.Sprintf("cannot send to %s: %v", s.url.Host, err))
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		s.respite.extend(min(retryAfter(response.Header, time.Now()), s.config.Duration("max_retry_after")))
	}
	said, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerSize)) // The status stands without it.
	return judge(s.url.Host, response.StatusCode, said)
}

func judge(host string, status int, said []byte) *outcome {
	if status/100 == 2 {
		return &outcome{delivered: true}
	}
	answered := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", host, status, http.StatusText(status)))
	quoted := fmt.Sprintf("%s: %.300q", answered, bytes.TrimSpace(said))
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return &outcome{cause: component.Reject, reason: quoted, aboutData: true}
	case http.StatusConflict: // It may mean that a request with this key is still under way.
		return &outcome{cause: component.Error, reason: quoted, aboutData: true}
	case http.StatusInternalServerError: // One record may cause it, and must not hold up the other batches.
		return &outcome{cause: component.Unavailable, reason: answered}
	case http.StatusUnauthorized, http.StatusForbidden:
		return unreachable(answered + "; check the credentials in headers")
	case http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests:
		return unreachable(answered)
	}
	switch status / 100 {
	case 3:
		return unreachable(answered + ", which would drop the body; set url to where it leads")
	case 4:
		return unreachable(answered + "; check url, method, format and headers")
	}
	return unreachable(answered)
}

// retryAfter measures a date from the server's own Date, so that the two clocks need not agree.
func retryAfter(header http.Header, now time.Time) time.Duration {
	text := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	until, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return until.Sub(now)
}

// respite is the time in which a server wants no request.
type respite struct {
	mu    sync.Mutex
	until time.Time
}

func (r *respite) left() time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Until(r.until)
}

func (r *respite) extend(wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if until := time.Now().Add(wait); until.After(r.until) {
		r.until = until
	}
}
