package control

import (
	"context"
	"errors"
	"testing"

	"github.com/shamal-stream/shamal/internal/component"
)

// joined returns a line whose calls the services answer, and the line at their end.
func joined(t *testing.T, services map[string]component.Service) *Line {
	var near, far *Line
	to := func(other **Line) func(Kind, []byte) {
		return func(kind Kind, payload []byte) {
			if err := (*other).Hear(kind, payload); err != nil {
				t.Error(err)
			}
		}
	}
	near = NewLine(to(&far), func(string) component.Service { return nil })
	far = NewLine(to(&near), func(method string) component.Service { return services[method] })
	t.Cleanup(far.Close)
	return near
}

func TestACallGetsItsAnswerOrItsError(t *testing.T) {
	near := joined(t, map[string]component.Service{
		"double": JSONService(func(_ context.Context, n int) (int, error) { return 2 * n, nil }),
		"fail":   func(context.Context, []byte) ([]byte, error) { return nil, errors.New("no luck") },
	})
	var doubled int
	if err := near.CallJSON(t.Context(), "double", 21, &doubled); err != nil || doubled != 42 {
		t.Errorf("got %d, %v", doubled, err)
	}
	if _, err := near.Call(t.Context(), "fail", nil); err == nil || err.Error() != "no luck" {
		t.Errorf("got %v", err)
	}
	if _, err := near.Call(t.Context(), "other", nil); !errors.Is(err, ErrUnserved) {
		t.Errorf("got %v", err)
	}
}

func TestGivingUpReachesTheServiceAndClosingReachesTheCaller(t *testing.T) {
	entered, left := make(chan struct{}), make(chan struct{}, 2)
	near := joined(t, map[string]component.Service{"wait": func(ctx context.Context, _ []byte) ([]byte, error) {
		entered <- struct{}{}
		<-ctx.Done()
		left <- struct{}{}
		return nil, nil
	}})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-entered; cancel() }()
	if _, err := near.Call(ctx, "wait", nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	<-left

	go func() { <-entered; near.Close() }()
	for range 2 {
		if _, err := near.Call(t.Context(), "wait", nil); !errors.Is(err, ErrHungUp) {
			t.Errorf("got %v", err)
		}
	}
}

func TestACallThatIsCutShortIsRefused(t *testing.T) {
	near := joined(t, nil)
	for _, payload := range [][]byte{nil, withID(1, 0), append(withID(1, 0), 2, 'a')} {
		if err := near.Hear(KindCall, payload); !errors.Is(err, ErrProtocol) {
			t.Errorf("%x: got %v", payload, err)
		}
	}
}
