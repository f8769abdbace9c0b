package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

func TestEmitsTheMostFrequentInOrderAndSumsThemAll(t *testing.T) {
	var in []shamaltest.Tuple
	for i, count := range []int{1, 5, 2, 9, 5, 1} {
		in = append(in, shamaltest.Tuple{"word": "fedcba"[i : i+1], "count": count})
	}
	ranked := []shamaltest.Tuple{in[3], in[4], in[1], in[2], in[5], in[0]}
	for limit, want := range map[int][]shamaltest.Tuple{0: ranked, 2: ranked[:2], 50: ranked} {
		task, err := shamaltest.Open(newTop(), shamaltest.Options{Config: shamaltest.Tuple{"limit": limit}})
		if err != nil {
			t.Fatal(err)
		}
		task.Execute(in...)
		diff := cmp.Diff(want, task.Finish().Tuples()) + cmp.Diff([]string{"info: 23 words, 6 distinct"}, task.Logs())
		if diff != "" {
			t.Errorf("limit %d (-want +got):\n%s", limit, diff)
		}
	}
}

func TestRefusesANegativeLimit(t *testing.T) {
	if _, err := shamaltest.Open(newTop(), shamaltest.Options{Config: shamaltest.Tuple{"limit": -1}}); err == nil {
		t.Error("it opened")
	}
}
