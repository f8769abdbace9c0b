package shamaltest

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/guest-sdk/go/internal/abi"
)

// Request is an HTTP request that a component has sent.
type Request struct {
	Method, URL string
	// Headers has its names in lower case.
	Headers map[string]string
	Body    string
	// Timeout is 0 unless the component set one.
	Timeout time.Duration
}

// Response is what Options.HTTP answers.
type Response struct {
	// Status defaults to 200.
	Status  int
	Headers map[string]string
	Body    string
	// Err, if set, stands for a server that cannot be reached: the request fails as unavailable.
	Err error
}

func (h *host) Send(encoded []byte) int32 {
	if len(h.results) == abi.MaxRequests {
		h.Abort(strconv.Itoa(abi.MaxRequests) + " requests have been neither waited for nor cancelled, which is the limit")
	}
	request := decodeRequest(decodeTuple(encoded))
	response := Response{Err: errors.New("a request was sent to " + request.URL + ", and Options.HTTP is not set")}
	if h.http != nil {
		response = h.http(request)
	} else {
		h.result.Err = errors.Join(h.result.Err, response.Err)
	}
	h.lastHandle++
	h.results[h.lastHandle] = response.encode()
	return h.lastHandle
}

func (h *host) Wait(handle int32) int32 { return int32(len(h.results[handle])) }

func (h *host) Take(handle int32, result []byte) {
	copy(result, h.results[handle])
	delete(h.results, handle)
}

func decodeRequest(sent Tuple) Request {
	milliseconds := sent["timeout_ms"].(int)
	request := Request{
		Method: sent["method"].(string), URL: sent["url"].(string), Headers: map[string]string{},
		Body: string(sent["body"].([]byte)), Timeout: time.Duration(milliseconds) * time.Millisecond,
	}
	for name, value := range sent["headers"].(Tuple) {
		request.Headers[strings.ToLower(name)] = value.(string)
	}
	return request
}

func (r Response) encode() []byte {
	headers := Tuple{}
	for name, value := range r.Headers {
		headers[strings.ToLower(name)] = value
	}
	result := Tuple{"status": cmp.Or(r.Status, 200), "headers": headers, "body": []byte(r.Body)}
	if r.Err != nil {
		result = Tuple{"error": r.Err.Error(), "cause": abi.CauseUnavailable}
	}
	encoded, _ := appendValue(nil, result) // It takes all of these types.
	return encoded
}
