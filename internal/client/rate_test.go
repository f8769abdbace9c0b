package client

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
)

// inMemory reaches a handler with no socket, so that time can be faked.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	handle(w, r)
	return w.Result(), nil
}

func TestAnOrderWaitsOutTheRateLimitButNotForEver(t *testing.T) {
	for limited, succeeds := range map[time.Duration]bool{rateLimitWait / 2: true, time.Hour: false} {
		synctest.Test(t, func(t *testing.T) {
			c, err := New(Config{})
			if err != nil {
				t.Fatal(err)
			}
			began := time.Now()
			c.http.Transport = inMemory(func(w http.ResponseWriter, r *http.Request) {
				if time.Since(began) < limited {
					answer(api.Errorf(api.RateLimited, "too many"))(w, r)
				} else {
					ordered(w, r)
				}
			})
			_, err = c.Activate(t.Context(), "t")
			if (err == nil) != succeeds || hasCode(err, api.RateLimited) == succeeds || time.Since(began) > min(limited, rateLimitWait)+2*mostPause {
				t.Errorf("limited for %s, it ended after %s with %v", limited, time.Since(began), err)
			}
		})
	}
}
