package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

func TestCountsAcrossBatchesAndEmitsAtFinish(t *testing.T) {
	task, err := shamaltest.Open(newCount(), shamaltest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, word := range []string{"the", "ray", "the", "The"} {
		if result := task.Execute(shamaltest.Tuple{"word": word}); len(result.Acks) != 1 || len(result.Emits) != 0 {
			t.Errorf("%s: got %+v, want an ack alone", word, result)
		}
	}
	got := map[any]any{}
	for _, tuple := range task.Finish().Tuples() {
		got[tuple["word"]] = tuple["count"]
	}
	if diff := cmp.Diff(map[any]any{"the": 2, "ray": 1, "The": 1}, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
