//go:build linux

package main

import "testing"

func TestPagesThatTwoProcessesShareAreToldApart(t *testing.T) {
	cmd := command(t.Context(), "sh", "-c", "sh -c 'sleep 2; true'; true")
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	footprints, err := waitWithFootprints(cmd)
	if err != nil || len(footprints) != 2 {
		t.Fatalf("measured %v: %v", footprints, err)
	}
	for pid, f := range footprints {
		if f.shared <= 0 || f.shared >= f.peak {
			t.Errorf("process %d has %+v", pid, f)
		}
	}
}
