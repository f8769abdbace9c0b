package daemon

import (
	"net"
	"net/http"
	"testing"
)

func TestHealthFollowsJoining(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	expect := func(path string, want int) {
		t.Helper()
		response, err := http.Get("http://" + listener.Addr().String() + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("%s answered %s, want %d", path, response.Status, want)
		}
	}
	joined := make(chan struct{})
	stop := serveHealth(listener, joined)
	expect("/healthz", http.StatusServiceUnavailable)
	close(joined)
	expect("/healthz", http.StatusOK)
	expect("/v1/logs/any", http.StatusNotFound)
	stop()
	if err := listener.Close(); err == nil {
		t.Error("stop left the listener open")
	}
}
