package outbound

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/internal/tuple"
	"github.com/shamal-stream/shamal/wasmhost/internal/guestlog"
)

const maxErrorSize = 1 << 10

// failure is why a request has no response. It ends up in logs and dead letters,
// so it holds nothing of the URL's path, query or user, nor of a header.
type failure struct {
	cause component.Cause
	why   string
}

func rejected(format string, args ...any) *failure {
	return &failure{component.Reject, fmt.Sprintf(format, args...)}
}

func unavailable(format string, args ...any) *failure {
	return &failure{component.Unavailable, fmt.Sprintf(format, args...)}
}

func headersTooLarge() *failure {
	return rejected("the response's headers pass the limit of %s", size(maxHeaderSize))
}

func size(bytes uint64) string { return humanize.IBytes(bytes) }

// explain keeps a transport's words, unless they may quote the request.
func (r *request) explain(err error) *failure {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	// net/http has no types for these. It quotes a bad answer, which may echo the request.
	text := err.Error()
	switch {
	case strings.Contains(text, "response headers exceeded"), strings.Contains(text, "header list larger"):
		return headersTooLarge()
	case strings.Contains(text, "transport connection broken"):
		return unavailable("the connection broke, or the answer is not HTTP")
	case strings.Contains(text, "GOAWAY"):
		return unavailable("the server closed the connection")
	}
	if target := r.url.RequestURI(); target != "/" {
		text = strings.ReplaceAll(text, target, "/...")
	}
	return unavailable("%s", text)
}

func (f *failure) encode(target *url.URL) []byte {
	text := f.why
	if target != nil {
		text = origin(target) + ": " + text
	}
	result := tuple.AppendString(tuple.AppendMapHeader(nil, 2), "error")
	result = tuple.AppendString(result, guestlog.Printable([]byte(text), maxErrorSize))
	return tuple.AppendInt(tuple.AppendString(result, "cause"), int64(f.cause))
}

func headerSize(header http.Header) (total int) {
	for name, values := range header {
		for _, value := range values {
			total += len(name) + len(value) + headerOverhead
		}
	}
	return total
}

func encodeResponse(response *http.Response, body []byte) []byte {
	result := make([]byte, 0, headerOverhead+headerSize(response.Header)+len(body))
	result = tuple.AppendInt(tuple.AppendString(tuple.AppendMapHeader(result, 3), "status"), int64(response.StatusCode))
	result = tuple.AppendMapHeader(tuple.AppendString(result, "headers"), len(response.Header))
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		result = tuple.AppendString(result, strings.ToLower(name))
		result = tuple.AppendString(result, strings.ToValidUTF8(strings.Join(response.Header[name], ", "), "\uFFFD"))
	}
	return tuple.AppendBytes(tuple.AppendString(result, "body"), body)
}
