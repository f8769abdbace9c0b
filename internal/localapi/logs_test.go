package localapi

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheLogKeepsItsLatestLinesAndSaysWhatAReaderMissed(t *testing.T) {
	var ring logRing
	fmt.Fprint(&ring, "one\ntwo\n")
	early, grown := ring.read(-1, 1)
	if len(early.Lines) != 1 || early.Lines[0].Text != "two" || early.Next != "2" {
		t.Fatalf("the tail is %+v", early)
	}
	for range 200 {
		fmt.Fprintln(&ring, strings.Repeat("x", 2*maxLineSize))
	}
	fmt.Fprintln(&ring, "last")
	<-grown
	logs, _ := ring.read(2, 0)
	kept, size := logs.Lines[1:], 0
	for _, line := range kept {
		size += len(line.Text)
	}
	if notice := logs.Lines[0].Text; !strings.HasPrefix(notice, fmt.Sprint(201-len(kept), " lines are no longer kept")) ||
		size > maxLogSize || size < maxLogSize/2 || kept[len(kept)-1].Text != "last" || logs.Next != "203" {
		t.Errorf("%d lines of %d bytes follow %.100q, and the next is %s", len(kept), size, notice, logs.Next)
	}
}
