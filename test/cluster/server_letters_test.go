package cluster_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/api"
	"github.com/shamal-stream/shamal/internal/deadletter"
)

func (s *site) listLetters(topology string, want int, flags ...string) (letters []deadletter.Record) {
	s.t.Helper()
	s.must(json.Unmarshal([]byte(s.run(append([]string{"dead-letters", "list", topology, "--json"}, flags...)...).stdout), &letters))
	if len(letters) != want {
		s.t.Fatalf("%s has %d dead letters with %v, want %d: %+v", topology, len(letters), flags, want, letters)
	}
	return letters
}

func (s *site) prints(want, command string) {
	s.t.Helper()
	if got := s.run(strings.Fields(command)...).stdout; got != want+"\n" {
		s.t.Errorf("shamal %s printed %q, want %q", command, got, want)
	}
}

func deadLettersAreListedAndPurged(s *site) {
	s.write("a.txt", "{\"n\": 0}\nbad\nworse\nworst\n")
	s.write("b.txt", "no\nnever\n")
	s.run("deploy", s.write("sifted.yaml", `name: sifted
spouts:
  a: {uses: file, config: {path: a.txt, format: jsonl}}
  b: {uses: file, config: {path: b.txt, format: jsonl}}
bolts: {out: {uses: stdout, inputs: [{from: a}, {from: b}]}}
`))
	s.awaitState("sifted", api.StateFinished)
	all := s.listLetters("sifted", 5)
	s.says(s.run("dead-letters", "list", "sifted").stdout, all[0].ID, "a.txt:3", "worse")
	ofB := s.listLetters("sifted", 2, "--component", "b")
	s.listLetters("sifted", 2, "--id", all[0].ID, "--id", all[4].ID)
	s.listLetters("sifted", 3, "--limit", "3")
	s.listLetters("sifted", 5, "--since", "1h")
	s.listLetters("sifted", 0, "--since", time.Now().Add(time.Hour).Format(time.RFC3339))
	s.prints("would purge 3 dead letters", "dead-letters purge sifted --component a --dry-run")
	s.prints("would replay 5 dead letters", "dead-letters replay sifted --dry-run")
	s.prints("purged 0 dead letters", "dead-letters purge sifted --until 1h")
	s.prints("purged 1 dead letter", "dead-letters purge sifted --id "+ofB[0].ID)
	s.says(s.failsWith(3, "dead-letters", "replay", "sifted"), "4 dead letters")
	s.listLetters("sifted", 4)

	s.run("kill", "sifted")
	s.listLetters("sifted", 4)
	s.says(s.failsWith(1, "dead-letters", "replay", "sifted"), "was killed; deploy it again")
	s.prints("purged 4 dead letters", "dead-letters purge sifted")
	s.says(s.failsWith(1, "dead-letters", "list", "sifted"), "no topology")
}

// deployRejecting makes dead letters of the numbers 0 to 3, and returns the arguments that deploy the cure.
func (s *site) deployRejecting(name, spout string) (cure []string) {
	s.t.Helper()
	deploy := []string{"deploy", s.guestFile(name, "config: {do: reject, text: not yet}"), "--set", spout}
	s.run(deploy...)
	s.awaitStatus(name, "dead letters", func(status api.Status) bool { return status.Spouts["numbers"].DeadLettered == 4 })
	return append(deploy, "--set", "bolts.step.config.do=pass")
}

func deadLettersReplayInALiveTopology(s *site) {
	n := numbered{s, "live"}
	pipe := s.pipe("live.pipe")
	_, err := pipe.WriteString(`{"n": 0}` + "\n" + `{"n": 1}` + "\n" + `{"n": 2}` + "\n" + `{"n": 3}` + "\n")
	s.must(err)
	cure := s.deployRejecting(n.name, "spouts.numbers={uses: file, config: {path: live.pipe, format: jsonl}}")
	before := s.listLetters(n.name, 4)
	s.says(s.failsWith(3, "dead-letters", "replay", n.name), "4 dead letters failed again", "not yet")
	if after := s.listLetters(n.name, 4); !slices.EqualFunc(before, after, func(a, b deadletter.Record) bool { return a.ID == b.ID }) {
		s.t.Errorf("the letters went from %v to %v", before, after)
	}
	s.run(cure...)
	s.prints("replayed 1 dead letter", "dead-letters replay live --id "+before[0].ID)
	s.run("deactivate", n.name)
	s.prints("replayed 3 dead letters", "dead-letters replay live --component step")
	s.prints("replayed 0 dead letters", "dead-letters replay live")
	if state := s.status(n.name).State; state != api.StateInactive || !slices.Equal(n.tally(), []int{1, 1, 1, 1}) {
		s.t.Errorf("it is %s, and the numbers came %v times", state, n.tally())
	}
	s.run("kill", n.name)
}

func deadLettersReplayAfterTheEnd(s *site) {
	n := numbered{s, "ended"}
	cure := s.deployRejecting(n.name, "spouts.numbers.config.count=4")
	s.awaitState(n.name, api.StateFinished)
	s.run(cure...)
	s.awaitState(n.name, api.StateFinished)
	s.prints("replayed 4 dead letters", "dead-letters replay ended")
	s.listLetters(n.name, 0)
	if status := s.status(n.name); status.State != api.StateFinished || fmt.Sprint(n.tally()) != "[1 1 1 1]" {
		s.t.Errorf("it is %s, and the numbers came %v times", status.State, n.tally())
	}
}

// A spout that has ended sends no more, so while another goes on, its letters need a fresh start.
func deadLettersOfASpoutThatEndedAloneCanBeReplayed(s *site) {
	n := numbered{s, "mixed"}
	s.pipe("mixed.pipe")
	cure := s.deployRejecting(n.name, "spouts={numbers: {uses: generate, config: {count: 4}}, endless: {uses: file, config: {path: mixed.pipe}}}")
	s.says(s.failsWith(1, "dead-letters", "replay", n.name), "end of its input", "--inactive")
	s.run(append(cure, "--inactive")...)
	s.prints("replayed 4 dead letters", "dead-letters replay mixed")
	s.run("activate", n.name)
	if s.run("kill", n.name); !slices.Equal(n.tally(), []int{1, 1, 1, 1}) {
		s.t.Errorf("the numbers came %v times", n.tally())
	}
}
