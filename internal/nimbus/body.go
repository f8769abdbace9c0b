package nimbus

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/dustin/go-humanize"

	"github.com/shamal-stream/shamal/internal/api"
)

const (
	defaultStallLimit = 5 * time.Second
	arrivalLimit      = 10 * time.Minute
)

// arrival is a request's body, which may be slow but must keep coming.
type arrival struct {
	request    *http.Request
	writer     http.ResponseWriter
	stallLimit time.Duration
	deadline   time.Time
	// failure tells the sender's fault from the disk's.
	failure error
}

func (a *arrival) Read(p []byte) (int, error) {
	control := http.NewResponseController(a.writer)
	if err := control.SetReadDeadline(time.Now().Add(min(a.stallLimit, time.Until(a.deadline)))); err != nil {
		return 0, err
	}
	n, err := a.request.Body.Read(p)
	if errors.Is(err, io.EOF) {
		a.writer.Header().Del("Connection")
		// From here a deadline would end the request while it is served.
		return n, cmp.Or(control.SetReadDeadline(time.Time{}), err)
	}
	a.failure = err
	return n, err
}

// hangUpUnlessRead lets a refusal go out at once. To keep the connection, net/http
// would first wait for the rest of the body. HTTP/2 does not.
func hangUpUnlessRead(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 && r.ProtoMajor == 1 {
		w.Header().Set("Connection", "close")
	}
}

// bodyLimit is the size that a body may have, and the words for one that is larger.
type bodyLimit struct {
	size         int64
	what, remedy string
}

func (l bodyLimit) refuse(size string) error {
	return api.Errorf(api.TooLarge, "%s is %s, and the limit is %s; %s", l.what, size, sizeText(l.size), l.remedy)
}

func sizeText(size int64) string {
	return fmt.Sprintf("%s (%d bytes)", humanize.IBytes(uint64(size)), size)
}

// receive copies a whole body, and returns its size.
func (s *server) receive(ctx huma.Context, into io.Writer, limit bodyLimit) (int64, error) {
	request, writer := humago.Unwrap(ctx)
	if request.ContentLength > limit.size {
		return 0, limit.refuse(sizeText(request.ContentLength))
	}
	body := &arrival{request: request, writer: writer, stallLimit: cmp.Or(s.StallLimit, defaultStallLimit), deadline: time.Now().Add(arrivalLimit)}
	size, err := io.Copy(into, io.LimitReader(body, limit.size+1))
	switch {
	case errors.Is(body.failure, os.ErrDeadlineExceeded):
		err = api.Errorf(api.BadRequest, "%s stalled after %d bytes; it may pause for %s and last %s", limit.what, size, body.stallLimit, arrivalLimit)
	case body.failure != nil:
		err = api.Errorf(api.BadRequest, "%s was cut short after %d bytes: %v; send it again", limit.what, size, body.failure)
	case size > limit.size:
		err = limit.refuse(fmt.Sprintf("at least %d bytes", size))
	}
	return size, err
}

// receiveDocument reads a JSON body ahead of huma, which would not refuse one by its stated length.
func (s *server) receiveDocument(ctx huma.Context, next func(huma.Context)) {
	if op := ctx.Operation(); op.RequestBody != nil && op.RequestBody.Content["application/json"] != nil {
		request, writer := humago.Unwrap(ctx)
		var document bytes.Buffer
		if _, err := s.receive(ctx, &document, bodyLimit{op.MaxBodyBytes, "the request's body", "send less"}); err != nil {
			writeError(writer, s.public(ctx.Context(), err))
			return
		}
		request.Body = io.NopCloser(&document)
	}
	next(ctx)
}
