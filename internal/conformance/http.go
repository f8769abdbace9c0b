package conformance

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/shamal-stream/shamal/internal/component"
	"github.com/shamal-stream/shamal/wasmhost"
)

// manyRequests is more than the handles that an instance may have.
const manyRequests = 300

func httpChecks() []check {
	checks := []check{
		{"request and response", checkExchange}, {"escaping", checkEscaping}, {"large bodies", checkLargeBodies},
		{"statuses", checkStatuses}, {"no response", checkNoResponse}, {"requests overlap", checkOverlap},
		{"each tuple gets its own response", checkOwnResponses}, {"failures ahead", checkFailuresAhead},
		{"responses that are not asked for", checkIgnored}, {"send and cancel", checkPairs},
	}
	for i, c := range checks {
		checks[i].run = func(t *trial) {
			var err error
			if t.server, err = startServer(); err != nil {
				t.failf("the suite cannot start its server: %v", err)
				return
			}
			defer t.server.stop()
			defer t.close()
			t.ctx = wasmhost.Reroute(t.ctx, t.server.transport)
			c.run(t)
		}
	}
	return checks
}

// ask is a tuple whose request is a GET of one of the server's paths.
func (t *trial) ask(op, path, text string) object {
	return fields("op", op, "method", "GET", "url", t.server.url+path, "text", text, "note", "n", "body", []byte{}, "timeout_ms", 0)
}

func answered(id component.ID, status int, reply string, body []byte) []event {
	return []event{emitted(fields("status", status, "reply", reply, "body", body), id), acked(id)}
}

// echoed is what follows from an unchanged ask that reaches the server's echo.
func echoed(id component.ID, text string) []event {
	return answered(id, http.StatusOK, reply("GET", text, "n"), []byte{})
}

func failedWith(id component.ID, cause component.Cause, text string) event {
	e := failed(id, cause, text)
	e.partial = true
	return e
}

func checkExchange(t *trial) {
	for _, op := range []string{"fetch", "ahead"} {
		t.want(echoed(t.execute(t.ask(op, "/echo/", "plain"))[0], "plain")...)
		body := []byte{0, 0xff, '\n', 'b'}
		id := t.execute(t.ask(op, "/echo/", "x").with("method", "PUT").with("note", "Bearer é").with("body", body))[0]
		t.want(answered(id, http.StatusOK, reply("PUT", "x", "Bearer é"), body)...)
	}
}

func checkEscaping(t *trial) {
	const text = "a/b?c=d&e#f %41+;@:\r\n\x7fç北𝄞"
	for _, path := range []string{"/echo/", "/echo/?text="} {
		t.want(echoed(t.execute(t.ask("ahead", path, text))[0], text)...)
	}
}

func checkLargeBodies(t *trial) {
	for _, size := range []int{255, 256, 64 << 10, 1 << 20, 1} {
		body := bytes.Repeat([]byte{byte(size % 251)}, size)
		id := t.execute(t.ask("ahead", "/echo/", "x").with("method", "POST").with("body", body))[0]
		t.want(answered(id, http.StatusOK, reply("POST", "x", "n"), body)...)
	}
}

func checkStatuses(t *trial) {
	ask := func(status int) component.ID { return t.execute(t.ask("ahead", "/status/", strconv.Itoa(status)))[0] }
	for _, status := range []int{200, 204, 299} {
		t.want(answered(ask(status), status, "", []byte{})...)
	}
	for _, status := range []int{408, 429, 500, 503, 599} {
		t.want(failedWith(ask(status), component.Unavailable, strconv.Itoa(status)))
	}
	for _, status := range []int{300, 304, 400, 404, 499} {
		t.want(failedWith(ask(status), component.Reject, strconv.Itoa(status)))
	}
}

func checkNoResponse(t *trial) {
	for _, op := range []string{"fetch", "ahead"} {
		ids := t.execute(t.ask(op, "/hang-up/", ""), t.ask(op, "", "").with("url", "no scheme"),
			t.ask(op, "/silent/", "").with("timeout_ms", 30), t.ask(op, "/echo/", "after"))
		t.want(append(echoed(ids[3], "after"), failedWith(ids[0], component.Unavailable, t.server.url),
			failedWith(ids[1], component.Reject, "URL"), failedWith(ids[2], component.Unavailable, "30ms"))...)
	}
}

// checkOverlap has several windows' worth of tuples, so an SDK must go on looking ahead.
func checkOverlap(t *trial) {
	const together = 32
	var tuples []any
	for i := range 5 * together {
		tuples = append(tuples, t.ask("ahead", fmt.Sprintf("/meet/%d/%d/", together, i/together), strconv.Itoa(i)))
	}
	var want []event
	for i, id := range t.execute(tuples...) {
		want = append(want, echoed(id, strconv.Itoa(i))...)
	}
	if t.server.gaveUp.Err() != nil {
		t.failf("want %d requests open at once, and fewer came: the SDK must send those of 64 tuples before it executes the first", together)
	}
	t.want(want...)
}

func checkOwnResponses(t *trial) {
	ops := []string{"ahead", "ahead", "none", "ahead", "fetch", "ahead", "ignore"}
	for _, size := range []int{2 * manyRequests, 1, 65} {
		var tuples []any
		for i := range size {
			tuples = append(tuples, t.ask(ops[i%len(ops)], "/echo/", fmt.Sprint(size, "-", i)))
		}
		var want []event
		for i, id := range t.execute(tuples...) {
			if op := ops[i%len(ops)]; op == "none" || op == "ignore" {
				want = append(want, acked(id))
			} else {
				want = append(want, echoed(id, fmt.Sprint(size, "-", i))...)
			}
		}
		t.want(want...)
	}
}

func checkFailuresAhead(t *trial) {
	good := t.ask("ahead", "/echo/", "x")
	ids := t.execute(good, fields("op", "refuse"), good, good.without("url"), good)
	t.want(slices.Concat(echoed(ids[0], "x"), echoed(ids[2], "x"), echoed(ids[4], "x"),
		[]event{failed(ids[1], component.Reject, "refused"), rejectedFor(ids[3], "url")})...)
}

func checkIgnored(t *trial) {
	ids := t.execute(slices.Repeat([]any{t.ask("ignore", "/echo/", "x").with("method", "POST")}, manyRequests)...)
	t.want(each(acked, ids...)...)
	if got := t.server.echoes.Load(); got != manyRequests {
		t.failf("want %d requests to have reached the server when their tuples are acked, got %d", manyRequests, got)
	}
	ids = t.execute(t.ask("ignore", "/hang-up/", ""), t.ask("ignore", "/status/", "500"))
	t.want(failedWith(ids[0], component.Unavailable, t.server.url), acked(ids[1]))
}

func checkPairs(t *trial) {
	var want []event
	for i := 0; i < manyRequests && t.server.gaveUp.Err() == nil; i++ {
		want = append(want, echoed(t.execute(t.ask("pair", fmt.Sprintf("/meet/2/%d/", i), "x"))[0], "x")...)
	}
	if t.server.gaveUp.Err() != nil {
		t.failf("want both requests open at once, and one came: send must not wait")
	}
	t.want(want...)
}
