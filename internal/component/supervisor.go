package component

import "context"

// Service answers a call from another process. ctx ends if the caller gives up or dies.
type Service func(ctx context.Context, request []byte) ([]byte, error)

// Supervisor lets a built-in talk with the process that runs its worker, which
// is how anything outside reaches a worker. Any goroutine may use it.
type Supervisor interface {
	// Call asks one of the supervisor's services. An error comes back as its text alone.
	Call(ctx context.Context, method string, request []byte) ([]byte, error)
	// Serve answers the supervisor's calls of a method, until stop.
	Serve(method string, service Service) (stop func())
}
