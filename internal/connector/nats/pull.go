package nats

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// pullLife is how long a pull waits for messages, and so how long one outlasts a deactivation.
const pullLife = time.Second

// The client puts the status line of a message from the server itself into these headers.
const (
	statusHeader      = "Status"
	descriptionHeader = "Description"

	statusNoMessages   = "404"
	statusExpired      = "408"
	statusNoResponders = "503"
)

// pullRequest is sent by hand, since the client's Fetch bounds either the count or the bytes.
type pullRequest struct {
	Batch    int           `json:"batch"`
	MaxBytes int           `json:"max_bytes,omitempty"`
	Expires  time.Duration `json:"expires"`
}

// pullAll makes one pull at a time, while the holdings have room.
func (s *session) pullAll(ctx context.Context) error {
	for number, oversize := 0, false; ; number++ {
		count, released := s.holdings.demand()
		err := s.tell(wordReturned, released)
		if err == nil && count > 0 {
			request := pullRequest{capped(count, s.limits.MaxRequestBatch), capped(pullSize, s.limits.MaxRequestMaxBytes), capped(pullLife, s.limits.MaxRequestExpires)}
			if oversize {
				request.Batch, request.MaxBytes = 1, 0
			}
			oversize, err = s.pull(ctx, s.inbox+strconv.Itoa(number), request)
		} else if err == nil {
			select {
			case <-ctx.Done():
				err = ctx.Err()
			case <-s.holdings.hungry:
			}
		}
		if err != nil {
			return err
		}
	}
}

// capped takes a limit of 0 as none.
func capped[T int | time.Duration](wanted, limit T) T {
	if limit > 0 {
		return min(wanted, limit)
	}
	return wanted
}

// pull reports whether the next message is larger than a whole pull.
func (s *session) pull(ctx context.Context, reply string, request pullRequest) (oversize bool, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return false, err
	}
	if err := s.PublishRequest(jetstream.DefaultAPIPrefix+"CONSUMER.MSG.NEXT."+s.plan.stream+"."+s.limits.Name, reply, body); err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, request.Expires+requestTimeout)
	defer cancel()
	for count, size := 0, 0; count < request.Batch && (request.MaxBytes == 0 || size < request.MaxBytes); {
		var m *nats.Msg
		select {
		case m = <-s.pulled:
		case <-ctx.Done():
			return false, ctx.Err()
		}
		switch {
		case m.Reply != "":
			count, size = count+1, size+m.Size()
			d, err := newDelivery(m)
			if err != nil {
				return false, err
			}
			if s.holdings.add(d) {
				s.task.Wake()
			}
		case m.Subject == reply: // Any other status is of an earlier pull.
			full, err := readStatus(m.Header)
			return full && count == 0, err
		}
	}
	return false, nil
}

// readStatus reports whether a pull ended because the next message did not fit.
func readStatus(header nats.Header) (full bool, err error) {
	switch status, description := header.Get(statusHeader), header.Get(descriptionHeader); {
	case strings.Contains(description, "Exceeds MaxBytes"):
		return true, nil
	case status == statusExpired, status == statusNoMessages, description == "Batch Completed", description == "Leadership Change":
		return false, nil
	case status == statusNoResponders:
		return false, nats.ErrNoResponders
	default:
		return false, fmt.Errorf("the consumer gives no messages: %.3s %.200s", status, description)
	}
}

func newDelivery(m *nats.Msg) (*delivery, error) {
	about, err := m.Metadata()
	if err != nil {
		return nil, fmt.Errorf("the server sent a message that is not from a stream: %w", err)
	}
	return &delivery{sequence: about.Sequence.Stream, stored: about.Timestamp, attempt: about.NumDelivered, reply: m.Reply, message: m, touched: time.Now()}, nil
}
