package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

func TestSplitsOnAnyWhiteSpace(t *testing.T) {
	task, err := shamaltest.Open(split, shamaltest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	result := task.Execute(shamaltest.Tuple{"line": " Light,\tand\u2003voilà  "}, shamaltest.Tuple{"line": ""})
	want := []shamaltest.Tuple{{"word": "Light,"}, {"word": "and"}, {"word": "voilà"}}
	if diff := cmp.Diff(want, result.Tuples()); diff != "" || len(result.Acks) != 2 {
		t.Errorf("acked %v; words (-want +got):\n%s", result.Acks, diff)
	}
}
