package web

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// Task names one task of an http spout.
type Task struct {
	Spout string
	Index int
}

// RequestMethod is what the task's worker serves. It takes a request's body and gives an Answer.
func (t Task) RequestMethod() string { return "http.request/" + t.String() }

// ReplyMethod is what the task's worker serves to those who relay replies.
func (t Task) ReplyMethod() string { return "http.reply/" + t.String() }

func (t Task) String() string { return t.Spout + "/" + strconv.Itoa(t.Index) }

// RelayMethod is the supervisor's service that passes a call, as it is, to the
// ReplyMethod of the task that Addressee names. Its answer is that task's, or
// empty if the task is gone.
const RelayMethod = "http.relay"

// Addressee reads a call of RelayMethod.
func Addressee(call []byte) (Task, error) {
	line, _, _ := strings.Cut(string(call[:min(len(call), maxTicketSize)]), "\n")
	task, rest, ok := cutTask(line)
	if !ok || rest != "" {
		return Task{}, errors.New("the replies name no task")
	}
	return task, nil
}

const maxTicketSize = 128

func cutTask(text string) (task Task, rest string, ok bool) {
	spout, rest, _ := strings.Cut(text, "/")
	number, rest, _ := strings.Cut(rest, "/")
	index, err := strconv.ParseUint(number, 10, 16)
	return Task{spout, int(index)}, rest, err == nil && spout != ""
}

// ticket is the value of requestField: SPOUT/TASK/REQUEST/MESSAGE.
type ticket struct {
	Task
	// request is random, so that a reply can reach only the caller whose tuple it came from.
	request string
	message int
}

func (t ticket) String() string { return fmt.Sprintf("%s/%s/%d", t.Task, t.request, t.message) }

func parseTicket(text []byte) (ticket, bool) {
	if len(text) > maxTicketSize || strings.Contains(string(text), "\n") {
		return ticket{}, false
	}
	task, rest, ok := cutTask(string(text))
	request, number, _ := strings.Cut(rest, "/")
	message, err := strconv.ParseUint(number, 10, 31)
	return ticket{task, request, int(message)}, ok && err == nil
}

// Answer is a task's word on a request.
type Answer struct {
	// Status is HTTP's, or NotTaken.
	Status int
	// Text is JSON with 200, and otherwise a message.
	Text []byte
}

// NotTaken is the Status of a request that had no effect, and that another task, or this one later, may take.
const NotTaken = 0

// Refusal makes an Answer that is not a success.
func Refusal(status int, format string, args ...any) Answer {
	return Answer{status, fmt.Appendf(nil, format, args...)}
}

// Bytes is what ParseAnswer reads.
func (a Answer) Bytes() []byte {
	return append(binary.BigEndian.AppendUint16(make([]byte, 0, 2+len(a.Text)), uint16(a.Status)), a.Text...)
}

// ParseAnswer aliases its input.
func ParseAnswer(b []byte) Answer {
	if len(b) < 2 {
		return Refusal(http.StatusServiceUnavailable, "the worker's answer was cut short")
	}
	return Answer{int(binary.BigEndian.Uint16(b)), b[2:]}
}
