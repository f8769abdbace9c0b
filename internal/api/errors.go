package api

import (
	"fmt"
	"net/http"
)

// Code says what kind of error a program has met. A code never changes its meaning.
type Code string

// The codes. The last three end a Change, and are never a response's.
const (
	BadRequest      Code = "bad_request"
	Unauthenticated Code = "unauthenticated"
	Forbidden       Code = "forbidden"
	NotFound        Code = "not_found"
	InUse           Code = "in_use"
	Conflict        Code = "conflict"
	TooLarge        Code = "too_large"
	InvalidModule   Code = "invalid_module"
	InvalidTopology Code = "invalid_topology"
	OverQuota       Code = "over_quota"
	RateLimited     Code = "rate_limited"
	Unavailable     Code = "unavailable"
	Internal        Code = "internal"
	Timeout         Code = "timeout"

	CannotStart  Code = "cannot_start"
	Superseded   Code = "superseded"
	ReplayFailed Code = "replay_failed"
)

var statuses = map[Code]int{
	BadRequest: http.StatusBadRequest, Unauthenticated: http.StatusUnauthorized, Forbidden: http.StatusForbidden,
	NotFound: http.StatusNotFound, InUse: http.StatusConflict, Conflict: http.StatusConflict,
	TooLarge: http.StatusRequestEntityTooLarge, InvalidModule: http.StatusUnprocessableEntity,
	InvalidTopology: http.StatusUnprocessableEntity, Unavailable: http.StatusServiceUnavailable,
	OverQuota: http.StatusConflict, RateLimited: http.StatusTooManyRequests, Timeout: http.StatusGatewayTimeout,
}

// Error is the body of every response that is not a success.
type Error struct {
	Code    Code   `json:"code" doc:"Stable. New codes may be added" example:"not_found"`
	Message string `json:"message" doc:"For people: what went wrong, and what to do"`
}

// Errorf makes an Error.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// GetStatus is the HTTP status that goes with the code.
func (e *Error) GetStatus() int {
	if status, known := statuses[e.Code]; known {
		return status
	}
	return http.StatusInternalServerError
}
