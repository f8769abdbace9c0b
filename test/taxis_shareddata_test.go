//go:build shareddata

package test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTaxisGiveTheKnownAnswersOnOneWorkerAndOnThree(t *testing.T) {
	t.Parallel()
	var outputs [][]string
	for _, workers := range []int{1, 3} {
		stdout, _ := inRepo(t, shamalBinary, "run", taxisFile, fmt.Sprint("--set=workers=", workers),
			"--set=spouts.trips.config.path="+filepath.Join(os.Getenv("SHAMAL_TEST_DATA"), "taxis.csv"))
		outputs = append(outputs, sortedLines(stdout))
		var got struct{ groups, trips, cents, nowhere int }
		for line := range strings.Lines(stdout) {
			var day struct {
				Borough string `json:"pickup_borough"`
				Trips   int
				Revenue float64
			}
			if err := json.Unmarshal([]byte(line), &day); err != nil {
				t.Fatal(err)
			}
			got.groups, got.trips, got.cents = got.groups+1, got.trips+day.Trips, got.cents+int(math.Round(100*day.Revenue))
			if day.Borough == "" {
				got.nowhere += day.Trips
			}
		}
		if got.groups != 140 || got.trips != 6433 || got.cents != 119_124_97 || got.nowhere != 26 {
			t.Errorf("%d workers give %+v", workers, got)
		}
		const manhattan = `{"window_start":"2019-03-14T00:00:00Z","window_end":"2019-03-15T00:00:00Z","pickup_borough":"Manhattan","trips":214,"revenue":3609.49}`
		if !strings.Contains(stdout, manhattan) {
			t.Errorf("%d workers do not give %s", workers, manhattan)
		}
	}
	if !slices.Equal(outputs[0], outputs[1]) {
		t.Error("the results depend on the number of workers")
	}
}
