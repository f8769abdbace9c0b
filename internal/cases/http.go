package cases

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/shamal-stream/shamal/internal/topology"
	"github.com/shamal-stream/shamal/internal/tuple"
)

var stubKeys = []topology.Key{
	{Name: "url"},
	{Name: "method", Default: http.MethodGet},
	{Name: "request_headers"},
	{Name: "request_body"},
	{Name: "times", Type: topology.TypeInteger, Min: "1", Max: "1000000"},
	{Name: "status", Type: topology.TypeInteger, Default: "200", Min: "200", Max: "599"},
	{Name: "headers"},
	{Name: "body"},
	{Name: "error"},
}

// stub answers the requests that match it.
type stub struct {
	line           int
	method, url    string
	requestHeaders http.Header
	// requestBody is nil for any.
	requestBody *stubBody
	// times is how many requests it answers, or 0 for any number above 0.
	times int

	status  int
	headers http.Header
	body    stubBody
	// failure, if set, is why there is no response.
	failure string
}

// stubBody is text or bytes as they were written, or else JSON.
type stubBody struct {
	data []byte
	// value is the JSON as msgpack, or nil.
	value []byte
}

func (r *reader) readStubs(v topology.Value) {
	for _, item := range v.Items() {
		s := item.Section("an item of http", stubKeys, nil)
		st := stub{
			line: item.Line(), method: s.Text("method"), requestHeaders: readHeaders(s.Get("request_headers")),
			times: int(s.Quantity("times")), status: int(s.Quantity("status")), headers: readHeaders(s.Get("headers")), failure: s.Text("error"),
		}
		if u, err := url.Parse(s.Text("url")); err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" {
			st.url = plainURL(u)
		} else if !s.Broken() {
			item.Report("an item of http needs the request's whole url, such as http://localhost:8080/users/ada")
		}
		if s.Has("request_body") {
			st.requestBody = new(readBody(s.Get("request_body")))
		}
		if s.Has("body") {
			st.body = readBody(s.Get("body"))
		}
		if s.Has("error") && (st.failure == "" || slices.ContainsFunc([]string{"status", "headers", "body"}, s.Has)) {
			s.Get("error").Report("error says why there is no response; give it some text, and leave out status, headers and body")
		}
		r.stubs = append(r.stubs, st)
	}
}

func plainURL(u *url.URL) string { return u.Scheme + "://" + strings.ToLower(u.Host) + u.RequestURI() }

func readHeaders(v topology.Value) http.Header {
	headers := http.Header{}
	for _, entry := range v.Entries() {
		if entry.IsMap() || entry.IsList() {
			entry.Report("the header %.80q is %s, but must be text", entry.Key(), entry)
		}
		headers.Add(entry.Key(), string(readBody(entry).data))
	}
	return headers
}

func readBody(v topology.Value) stubBody {
	encoded := v.Msgpack()
	var data []byte
	if msgpack.Unmarshal(encoded, &data) == nil {
		return stubBody{data: data}
	}
	data, _ = tuple.AppendJSON(nil, encoded) // It fails only for a value whose fault has been reported.
	return stubBody{data, encoded}
}

func (b *stubBody) matches(sent []byte) bool {
	if b.value == nil {
		return bytes.Equal(b.data, sent)
	}
	value, err := tuple.FromJSON(nil, sent)
	return err == nil && canonical(value) == canonical(b.value)
}

// difference says why a request for the stub's URL does not match. It shows no header's value, which may be a secret.
func (s *stub) difference(r *http.Request, body []byte, used int) string {
	for name, want := range s.requestHeaders {
		if !slices.Equal(r.Header[name], want) {
			return fmt.Sprintf("its header %.80q is missing or differs", name)
		}
	}
	switch {
	case r.Method != s.method:
		return fmt.Sprintf("that is for %.80q", s.method)
	case s.requestBody != nil && !s.requestBody.matches(body):
		return fmt.Sprintf("its body is %.200q", body)
	case s.times > 0 && used == s.times:
		return fmt.Sprintf("that has times: %d, and is used up", s.times)
	}
	return ""
}

// stubNetwork is the only network that a case's guests have.
type stubNetwork struct {
	stubs []stub

	mu sync.Mutex
	// used counts each stub's answers, and strays describes the requests that had none.
	used   []int
	strays []string
}

func (n *stubNetwork) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body) // It is in memory.
		_ = r.Body.Close()
	}
	s := n.match(r, body)
	switch {
	case s == nil:
		return nil, errors.New("the case has no answer for this request")
	case s.failure != "":
		return nil, errors.New(s.failure)
	}
	return &http.Response{StatusCode: s.status, Header: s.headers, Body: io.NopCloser(bytes.NewReader(s.body.data)), Request: r}, nil
}

func (n *stubNetwork) match(r *http.Request, body []byte) *stub {
	n.mu.Lock()
	defer n.mu.Unlock()
	address, advice := plainURL(r.URL), "add it under http:"
	for i := range n.stubs {
		if s := &n.stubs[i]; s.url == address {
			difference := s.difference(r, body, n.used[i])
			if difference == "" {
				n.used[i]++
				return s
			}
			advice = fmt.Sprintf("it does not match line %d: %s", s.line, difference)
		}
	}
	stray := fmt.Sprintf("the case has no answer for the request %s %.300q; %s", r.Method, address, advice)
	if len(n.strays) < maxShownLines && !slices.Contains(n.strays, stray) {
		n.strays = append(n.strays, stray)
	}
	return nil
}

// judge runs when the guests have ended. Stray requests go first, since they explain what else went wrong.
func (n *stubNetwork) judge(v *verdict, line int) {
	var strays verdict
	for _, stray := range n.strays {
		strays.fail(line, "%s", stray)
	}
	if v.problems = append(strays.problems, v.problems...); v.failed() {
		return
	}
	for i, s := range n.stubs {
		if want := max(s.times, 1); n.used[i] < want {
			v.fail(s.line, "the request %s %.300q was sent %d times, and the case expects %d", s.method, s.url, n.used[i], want)
		}
	}
}
