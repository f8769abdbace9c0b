package nimbus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"go.uber.org/zap"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/cluster"
	"github.com/shamal-stream/shamal/internal/topology"
)

// shownFaults is how many of a request's faults are told at once.
const shownFaults = 10

// requestError words what huma finds wrong with a request.
func requestError(status int, message string, faults ...error) huma.StatusError {
	var details []string
	for _, fault := range faults[:min(len(faults), shownFaults)] {
		// Its own text repeats the value, which may be the whole body.
		if detail, ok := errors.AsType[*huma.ErrorDetail](fault); ok {
			details = append(details, fmt.Sprintf("%.200s: %.300s", detail.Location, detail.Message))
		} else if fault != nil {
			details = append(details, fmt.Sprintf("%.300s", fault))
		}
	}
	if len(details) > 0 {
		message += ": " + strings.Join(details, "; ")
	}
	if status == http.StatusRequestEntityTooLarge {
		return api.Errorf(api.TooLarge, "%s", message)
	}
	return api.Errorf(api.BadRequest, "%s", message)
}

// public gives an error its code. What is not the caller's business goes to the log.
func (s *server) public(ctx context.Context, err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known
	}
	if _, inFile := errors.AsType[*topology.Error](err); inFile {
		return api.Errorf(api.InvalidTopology, "%v", err)
	}
	switch {
	case errors.Is(err, cluster.ErrTooLarge):
		return api.Errorf(api.TooLarge, "cannot store this: %v; make the topology file or its --set values smaller", err)
	case errors.Is(err, cluster.ErrUnavailable), ctx.Err() != nil:
		return api.Errorf(api.Unavailable, "%v", err)
	case errors.Is(err, cluster.ErrUnreadable):
		return api.Errorf(api.Internal, "%v", err)
	}
	s.Log.Error("a request failed", zap.Error(err))
	return api.Errorf(api.Internal, "nimbus could not do this; its log says why")
}

func writeError(w http.ResponseWriter, failure *api.Error) {
	w.Header().Set("Content-Type", "application/json")
	if failure.Code == api.Unauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	if failure.Code == api.RateLimited {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(failure.GetStatus())
	_ = json.NewEncoder(w).Encode(failure) // It fails only if the caller has gone.
}
