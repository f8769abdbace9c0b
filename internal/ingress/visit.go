package ingress

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/connector/web"
)

const (
	arrivalLimit = 30 * time.Second
	// A signature is checked only once its body is in. Past freeBody, which costs no more than
	// a connection's headers may, such bodies share unprovenMemory, and a tenant's have a part of it.
	freeBody             = 64 << 10
	unprovenTenantMemory = 2 * web.MaxBody
	unprovenMemory       = 32 * web.MaxBody
)

// errStranger is all that a caller without the credential is told, whatever exists.
var errStranger = api.Errorf(api.Unauthenticated, "no http spout has this URL and this credential; check the URL, and send the spout's own token as Authorization: Bearer TOKEN, or its signature of the body")

// visit is one request, from its arrival to its answer.
type visit struct {
	door    *Door
	writer  http.ResponseWriter
	request *http.Request
	find    Finder

	spout *Spout
	body  []byte
	// doubted says that the spout has been looked for, and the caller has shown no credential for it.
	doubted bool
	// These are what it holds of the door's allowances.
	unproven, proven int
}

// leave may be called again.
func (v *visit) leave() {
	if v.spout != nil {
		v.door.unproven.giveBack(v.spout.Tenant, v.unproven)
		v.door.proven.giveBack(v.spout.Tenant, v.proven)
	}
	v.body, v.unproven, v.proven = nil, 0, 0
}

// admit finds the spout and reads the body. Until the caller has shown a
// credential, nothing that it can see depends on the spout.
func (v *visit) admit() *api.Error {
	if length := v.request.ContentLength; length > web.MaxBody {
		return tooLarge(fmt.Sprint(length), web.MaxBody)
	}
	var err error
	if v.spout, err = v.find(v.request.Context(), false); err == nil && v.spout != nil && (v.spout.Closed != "" || !v.mayHaveCredential()) {
		v.spout, err = v.find(v.request.Context(), true)
	}
	switch {
	case v.spout == nil:
	case v.spout.IsOpen() && v.request.Header.Get("Origin") != "":
		return api.Errorf(api.Forbidden, "a web page may not call a spout that has no credential; give the spout a token")
	case v.spout.IsOpen() || hasToken(v.request, v.spout.Entrance):
		return v.receive()
	}
	v.doubted = true
	failure := v.receiveSigned()
	if failure == errStranger && err != nil {
		return api.Errorf(api.Unavailable, "the cluster's records cannot be read; send it again shortly")
	}
	return failure
}

func (v *visit) mayHaveCredential() bool {
	return hasToken(v.request, v.spout.Entrance) || signatureOf(v.request, v.spout.Entrance) != nil
}

func tooLarge(size string, limit int) *api.Error {
	return api.Errorf(api.TooLarge, "the body is %s bytes, and the limit is %d; send fewer messages in one request, or see the spout's max_body", size, limit)
}

func (v *visit) reserve(size int) *api.Error {
	size += v.spout.MaxReply + requestOverhead
	if !v.door.proven.take(v.spout.Tenant, size, tenantMemory, math.MaxInt) {
		return errCrowded
	}
	v.proven = size
	return nil
}

// receive reads the body of a caller who is known.
func (v *visit) receive() *api.Error {
	size := int(v.request.ContentLength)
	if size > v.spout.MaxBody {
		return tooLarge(fmt.Sprint(size), v.spout.MaxBody)
	} else if size < 0 {
		size = v.spout.MaxBody
	}
	if failure := v.reserve(size); failure != nil {
		return failure
	}
	v.body = make([]byte, 0, max(v.request.ContentLength, 0))
	_, failure := v.read(v.spout.MaxBody, func(part []byte) { v.body = append(v.body, part...) })
	return failure
}

// receiveSigned reads the whole body, even of a caller who cannot be let in, and keeps what it may.
func (v *visit) receiveSigned() *api.Error {
	var signature, key []byte
	if v.spout != nil {
		signature, key = signatureOf(v.request, v.spout.Entrance), []byte(v.spout.HMACSecret)
	}
	digest, keeping := hmac.New(sha256.New, key), signature != nil
	size, failure := v.read(web.MaxBody, func(part []byte) {
		digest.Write(part)
		keeping = keeping && v.keepUnproven(part)
	})
	if failure != nil {
		return failure
	}
	switch v.doubted = !hmac.Equal(digest.Sum(nil), signature); {
	case v.doubted:
		return errStranger
	case size > v.spout.MaxBody:
		return tooLarge(fmt.Sprint(size), v.spout.MaxBody)
	case !keeping:
		return errCrowded
	}
	v.door.unproven.giveBack(v.spout.Tenant, v.unproven)
	v.unproven = 0
	return v.reserve(size)
}

func (v *visit) keepUnproven(part []byte) bool {
	size := len(v.body) + len(part)
	more := max(size-freeBody, 0) - v.unproven
	if size > v.spout.MaxBody || !v.door.unproven.take(v.spout.Tenant, more, unprovenTenantMemory, unprovenMemory) {
		v.leave()
		return false
	}
	v.body, v.unproven = append(v.body, part...), v.unproven+more
	return true
}

// read gives each part of the body to use, and returns their size.
func (v *visit) read(limit int, use func(part []byte)) (size int, failure *api.Error) {
	control := http.NewResponseController(v.writer)
	_ = control.SetReadDeadline(time.Now().Add(arrivalLimit)) // If the connection has gone, Read says so.
	buffer := make([]byte, 8<<10)
	for {
		n, err := v.request.Body.Read(buffer)
		if size += n; size > limit {
			return size, tooLarge(fmt.Sprint("at least ", size), limit)
		}
		switch use(buffer[:n]); {
		case errors.Is(err, io.EOF):
			v.writer.Header().Del("Connection")
			_ = control.SetReadDeadline(time.Time{}) // Or it would end the request while that is served.
			return size, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return size, api.Errorf(api.BadRequest, "only %d bytes of the body came within %s; send it again", size, arrivalLimit)
		case err != nil:
			return size, api.Errorf(api.BadRequest, "the body was cut short after %d bytes; send it again", size)
		}
	}
}
