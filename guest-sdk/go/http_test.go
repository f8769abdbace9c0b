package shamal_test

import (
	"errors"
	"fmt"
	"log"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

func userRequest(in shamal.Tuple) (*shamal.Request, error) {
	return shamal.Get("https://api.example/names/" + shamal.Escape(in.String("user"))), nil
}

var lookup = shamal.Bolt{
	Request: userRequest,
	Execute: func(in shamal.Tuple, out *shamal.Output) error {
		response, err := out.Response()
		if err != nil {
			return err
		}
		if err := response.Err(); err != nil {
			return err
		}
		out.Emit(shamal.Rest(in), shamal.String("name", response.Text()))
		return nil
	},
}

func names(r shamaltest.Request) shamaltest.Response {
	switch r.URL {
	case "https://api.example/names/ada":
		return shamaltest.Response{Body: "Ada"}
	case "https://api.example/names/down":
		return shamaltest.Response{Err: errors.New("refused")}
	}
	return shamaltest.Response{Status: 404}
}

func users(list ...string) (tuples []shamaltest.Tuple) {
	for _, user := range list {
		tuples = append(tuples, shamaltest.Tuple{"user": user})
	}
	return tuples
}

func ExampleOutput_Response() {
	task, err := shamaltest.Open(lookup, shamaltest.Options{HTTP: names})
	if err != nil {
		log.Fatal(err)
	}
	result := task.Execute(users("ada", "down", "nobody")...)
	fmt.Println(result.Tuples(), result.Fails)
	// Output: [map[name:Ada user:ada]] [{2 unavailable refused} {3 reject the server answered with status 404}]
}

func openWithHTTP(t *testing.T, c shamal.Component, answer func(shamaltest.Request) shamaltest.Response) *shamaltest.Task {
	task, err := shamaltest.Open(c, shamaltest.Options{HTTP: answer})
	if err != nil {
		t.Fatal(err)
	}
	return task
}

func wantPrinted(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("want %s, got %s", want, text)
	}
}

func TestARichBoltGetsOnlyTuplesThatHaveAResponse(t *testing.T) {
	result := openWithHTTP(t, shamal.RichBolt{Request: userRequest, Execute: func(in shamal.Tuple, out *shamal.RichOutput) {
		out.Anchor(in).Emit(shamal.Int("status", out.Response().Status))
		out.Ack(in)
	}}, names).Execute(users("ada", "down", "nobody")...)
	wantPrinted(t, "[map[status:200] map[status:404]] [1 3] [{2 unavailable refused}] <nil>", result.Tuples(), result.Acks, result.Fails, result.Err)
}

func TestABadFieldInExecuteLeaksNoHandle(t *testing.T) {
	result := openWithHTTP(t, shamal.Bolt{Request: userRequest, Execute: func(in shamal.Tuple, _ *shamal.Output) error {
		in.Int("absent")
		return nil
	}}, names).Execute(users(slices.Repeat([]string{"ada"}, 600)...)...)
	wantPrinted(t, "600 reject <nil>", len(result.Fails), result.Fails[0].Cause, result.Err)
}

func TestAFailureAfterAFetchStillDiscardsItsEmits(t *testing.T) {
	result := openWithHTTP(t, shamal.Bolt{Execute: func(in shamal.Tuple, out *shamal.Output) error {
		out.Emit(shamal.Rest(in))
		request, _ := userRequest(in)
		_, err := out.Fetch(request)
		return err
	}}, names).Execute(users("ada", "down", "ada")...)
	wantPrinted(t, "[map[user:ada] map[user:ada]] [1 3]", result.Tuples(), result.Acks)
}

func TestFetchWorksInOpen(t *testing.T) {
	bolt := lookup
	bolt.Open = func(task *shamal.Task) error {
		response, err := task.Fetch(shamal.Post("https://api.example", []byte("b")).Header("Key", "1").Header("KEY", "2").Timeout(time.Microsecond))
		wantPrinted(t, "v true <nil>", response.Header("eTAG"), response.Header("absent") == "", err)
		return errors.New("fetched")
	}
	_, err := shamaltest.Open(bolt, shamaltest.Options{HTTP: func(r shamaltest.Request) shamaltest.Response {
		wantPrinted(t, "{POST https://api.example map[key:2] b 1ms}", r)
		return shamaltest.Response{Headers: map[string]string{"ETag": "v"}}
	}})
	wantPrinted(t, "fetched", err)
}

func TestARequestWithNoFakeIsAnError(t *testing.T) {
	wantPrinted(t, "a request was sent to https://api.example/names/ada, and Options.HTTP is not set", openWithHTTP(t, lookup, nil).Execute(users("ada")...).Err)
}

func TestEscapeLeavesOnlyUnreservedCharacters(t *testing.T) {
	for c := range 256 {
		text := string([]byte{byte(c)})
		wantPrinted(t, strings.ReplaceAll(url.QueryEscape(text), "+", "%20"), shamal.Escape(text))
	}
}
