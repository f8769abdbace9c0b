package web

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// parseBody reads one JSON object, an array of them, or JSON Lines, and returns the objects as msgpack.
func parseBody(body []byte) (objects [][]byte, err error) {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	first, rest, _ := bytes.Cut(bytes.TrimSpace(body), []byte("\n"))
	if len(first) == 0 {
		return nil, errors.New("the body is empty")
	} else if bytes.HasPrefix(first, []byte{0x1f, 0x8b}) {
		return nil, errors.New("the body is compressed")
	}
	if len(rest) > 0 {
		if _, err := tuple.FromJSON(nil, first); err == nil {
			return parseLines(body)
		}
	}
	value, err := tuple.FromJSON(nil, body)
	switch {
	case err != nil:
		return nil, onLine(1, err)
	case tuple.IsMap(value):
		return [][]byte{value}, nil
	case !tuple.IsArray(value):
		return nil, errors.New("the body is JSON, but not an object")
	}
	for item := range tuple.Items(value) {
		if objects = append(objects, item); !tuple.IsMap(item) {
			return nil, fmt.Errorf("item %d of the array is not an object", len(objects))
		}
	}
	return objects, nil
}

func parseLines(body []byte) (objects [][]byte, err error) {
	all, number := make([]byte, 0, len(body)), 0
	for line := range bytes.Lines(body) {
		if number++; len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		start := len(all)
		if all, err = tuple.FromJSON(all, bytes.TrimRight(line, "\r\n")); err != nil {
			return nil, onLine(number, err)
		} else if !tuple.IsMap(all[start:]) {
			return nil, fmt.Errorf("line %d is JSON, but not an object", number)
		}
		objects = append(objects, all[start:])
	}
	return objects, nil
}

// onLine completes an error of tuple.FromJSON, which names every line but its first.
func onLine(first int, err error) error {
	if strings.HasPrefix(err.Error(), "line ") {
		return err
	}
	return fmt.Errorf("line %d, %w", first, err)
}
