package localapi

import (
	"net/http"
	"strconv"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// request reads a query's values, and keeps the last fault in them.
type request struct {
	*http.Request
	run   *shownRun
	fault error
}

func (r *request) text(name string) string { return r.URL.Query().Get(name) }

func parsed[T any](r *request, name string, absent T, want string, parse func(string) (T, bool)) T {
	text := r.text(name)
	if text == "" {
		return absent
	}
	value, ok := parse(text)
	if !ok {
		r.fault = api.Errorf(api.BadRequest, "%s is %.100q; give %s", name, text, want)
	}
	return value
}

func (r *request) integer(name string, absent, least, most int) int {
	return parsed(r, name, absent, "a number from "+strconv.Itoa(least)+" to "+strconv.Itoa(most), func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && n >= least && n <= most
	})
}

func (r *request) boolean(name string) bool {
	return parsed(r, name, false, "true or false", func(text string) (bool, bool) {
		value, err := strconv.ParseBool(text)
		return value, err == nil
	})
}

func (r *request) moment(name string) time.Time {
	return parsed(r, name, time.Time{}, "a time in RFC 3339", func(text string) (time.Time, bool) {
		t, err := time.Parse(time.RFC3339Nano, text)
		return t, err == nil
	})
}
