package ingress

import (
	"context"
	"errors"
	"net/http"

	"github.com/shamal-stream/shamal/internal/connector/web"
	"github.com/shamal-stream/shamal/internal/control"
	"github.com/shamal-stream/shamal/internal/supervisor"
)

// Starting is the answer for a task that is not there to be asked.
var Starting = web.Refusal(web.NotTaken, "the topology is starting, restarting or stopping")

// Submit gives a request's body to a task that runs in a group.
func Submit(ctx context.Context, group *supervisor.Group, task web.Task, body []byte) web.Answer {
	answer, err := group.Call(ctx, task.Spout, task.Index, task.RequestMethod(), body)
	if errors.Is(err, control.ErrUnserved) {
		return Starting
	} else if err != nil {
		return web.Refusal(http.StatusServiceUnavailable, "the spout's worker ended before the messages were done; some may have been processed, so send them again")
	}
	return web.ParseAnswer(answer)
}

// Relay serves a call of web.RelayMethod whose addressee runs in a group.
func Relay(ctx context.Context, group *supervisor.Group, call []byte) ([]byte, error) {
	task, err := web.Addressee(call)
	if err != nil {
		return nil, err
	}
	answer, err := group.Call(ctx, task.Spout, task.Index, task.ReplyMethod(), call)
	if errors.Is(err, control.ErrUnserved) || errors.Is(err, control.ErrHungUp) {
		return nil, nil // Its callers have gone with it.
	}
	return answer, err
}
