package control

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/shamal-stream/shamal/internal/component"
)

// Line carries calls both ways between a supervisor and one worker process.
// Several goroutines may use it.
//
// Each message starts with the caller's u64 id. KindCall goes on with a byte for
// the size of the method, the method and the request; KindAnswer with an outcome
// and the answer or the error's text.
type Line struct {
	send func(kind Kind, payload []byte)
	find func(method string) component.Service

	mu      sync.Mutex
	closed  bool
	last    uint64
	waiting map[uint64]chan answer
	serving map[uint64]context.CancelFunc
	served  sync.WaitGroup
}

type answer struct {
	body []byte
	err  error
}

const (
	answered = iota
	failed
	unserved
)

// maxServing bounds what the other side can make this one hold.
const maxServing = 16 << 10

var (
	// ErrHungUp is the error of a call whose other side has gone.
	ErrHungUp = errors.New("the other process has ended")
	// ErrUnserved is the error of a call that nothing took, which therefore had no effect.
	ErrUnserved = errors.New("nothing is ready to take the call")
)

// NewLine gives its messages to send, which may keep them. find returns nil for a method that is not served.
func NewLine(send func(Kind, []byte), find func(method string) component.Service) *Line {
	return &Line{send: send, find: find, waiting: map[uint64]chan answer{}, serving: map[uint64]context.CancelFunc{}}
}

func withID(id uint64, room int) []byte {
	return binary.LittleEndian.AppendUint64(make([]byte, 0, 8+room), id)
}

// Call returns the other side's answer. A method's name has at most 255 bytes.
func (l *Line) Call(ctx context.Context, method string, request []byte) ([]byte, error) {
	result := make(chan answer, 1)
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return nil, ErrHungUp
	}
	l.last++
	id := l.last
	l.waiting[id] = result
	l.mu.Unlock()
	message := append(withID(id, 1+len(method)+len(request)), byte(len(method)))
	l.send(KindCall, append(append(message, method...), request...))
	select {
	case a := <-result:
		return a.body, a.err
	case <-ctx.Done():
		l.deliver(id, answer{})
		l.send(KindCancel, withID(id, 0))
		return nil, context.Cause(ctx)
	}
}

// CallJSON is Call with JSON both ways. result may be nil.
func (l *Line) CallJSON(ctx context.Context, method string, request, result any) error {
	body, err := json.Marshal(request)
	if err == nil {
		body, err = l.Call(ctx, method, body)
	}
	if err != nil || result == nil {
		return err
	}
	return json.Unmarshal(body, result)
}

// JSONService makes a service for CallJSON.
func JSONService[Request, Result any](serve func(context.Context, Request) (Result, error)) component.Service {
	return func(ctx context.Context, body []byte) ([]byte, error) {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return nil, err
		}
		result, err := serve(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
}

func (l *Line) deliver(id uint64, a answer) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if caller, waiting := l.waiting[id]; waiting {
		caller <- a
		delete(l.waiting, id)
	}
}

// Hear takes a KindCall, KindAnswer or KindCancel, and does not wait for a service.
func (l *Line) Hear(kind Kind, payload []byte) error {
	if len(payload) < 8 {
		return errCutShort
	}
	id, body := binary.LittleEndian.Uint64(payload), payload[8:]
	switch {
	case kind == KindCancel:
		l.mu.Lock()
		defer l.mu.Unlock()
		if cancel := l.serving[id]; cancel != nil {
			cancel()
		}
	case len(body) == 0, kind == KindCall && len(body) <= int(body[0]):
		return errCutShort
	case kind == KindCall:
		end := 1 + int(body[0])
		l.serve(id, l.find(string(body[1:end])), bytes.Clone(body[end:]))
	case body[0] == answered:
		l.deliver(id, answer{body: bytes.Clone(body[1:])})
	case body[0] == unserved:
		l.deliver(id, answer{err: ErrUnserved})
	default:
		l.deliver(id, answer{err: errors.New(string(body[1:]))})
	}
	return nil
}

var errCutShort = fmt.Errorf("%w: a call or its answer is cut short", ErrProtocol)

func (l *Line) serve(id uint64, service component.Service, request []byte) {
	l.mu.Lock()
	if service == nil || l.closed || len(l.serving) >= maxServing || l.serving[id] != nil {
		l.mu.Unlock()
		l.send(KindAnswer, append(withID(id, 1), unserved))
		return
	}
	defer l.mu.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	l.serving[id] = cancel
	l.served.Go(func() {
		defer cancel()
		body, err := service(ctx, request)
		outcome := byte(answered)
		if err != nil {
			outcome, body = failed, []byte(err.Error())
		}
		l.mu.Lock()
		delete(l.serving, id)
		l.mu.Unlock()
		l.send(KindAnswer, append(append(withID(id, 1+len(body)), outcome), body...))
	})
}

// Close fails the calls that wait, and returns once the services have stopped.
func (l *Line) Close() {
	l.mu.Lock()
	l.closed = true
	for _, caller := range l.waiting {
		caller <- answer{err: ErrHungUp}
	}
	clear(l.waiting)
	for _, cancel := range l.serving {
		cancel()
	}
	l.mu.Unlock()
	l.served.Wait()
}
