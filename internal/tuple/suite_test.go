//go:build shareddata

package tuple_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// suiteCase is one value, and all of its legal encodings.
type suiteCase struct {
	Msgpack   []string
	Bignum    json.Number
	Number    json.Number
	Timestamp []int64
}

func readSuite(t *testing.T) (cases []suiteCase) {
	dir := os.Getenv("SHAMAL_TEST_DATA")
	if dir == "" {
		t.Fatal("set SHAMAL_TEST_DATA to the directory that holds msgpack-test-suite.json")
	}
	text, err := os.ReadFile(filepath.Join(dir, "msgpack-test-suite.json"))
	if err != nil {
		t.Fatal(err)
	}
	var groups map[string][]suiteCase
	if err := json.Unmarshal(text, &groups); err != nil || len(groups) == 0 {
		t.Fatalf("the suite has %d groups: %v", len(groups), err)
	}
	for _, group := range groups {
		cases = append(cases, group...)
	}
	return cases
}

func TestEverySuiteEncodingPassesWhole(t *testing.T) {
	for _, c := range readSuite(t) {
		for _, encoding := range c.Msgpack {
			value := unhex(t, encoding)
			fields := append(append([]byte("\x82\xa1v"), value...), "\xa4next\x07"...)
			got, _ := tuple.Field(fields, "v")
			next, _ := tuple.Field(fields, "next")
			if err := tuple.Check(fields); err != nil || !bytes.Equal(got, value) || string(next) != "\x07" {
				t.Errorf("%s gave %x, then %x, and %v", encoding, got, next, err)
			}
		}
	}
}

func TestSuiteEncodingsAreOneKeyForEachValue(t *testing.T) {
	owners := map[uint64]string{}
	for _, c := range readSuite(t) {
		hash := hashOf(t, unhex(t, c.Msgpack[0]))
		if other, taken := owners[hash]; taken {
			t.Errorf("%s and %s are one key", c.Msgpack[0], other)
		}
		owners[hash] = c.Msgpack[0]
		for _, encoding := range c.Msgpack[1:] {
			if hashOf(t, unhex(t, encoding)) != hash {
				t.Errorf("%s and %s are two keys", c.Msgpack[0], encoding)
			}
		}
	}
}

func TestSuiteNumbersAndTimesPrintAsTheirValues(t *testing.T) {
	for _, c := range readSuite(t) {
		want := string(max(c.Bignum, c.Number)) // whichever is set
		if c.Timestamp != nil {
			want = `"` + time.Unix(c.Timestamp[0], c.Timestamp[1]).UTC().Format(time.RFC3339Nano) + `"`
		}
		for _, encoding := range c.Msgpack {
			if got := toJSON(t, unhex(t, encoding)); want != "" && got != want && got != want+".0" {
				t.Errorf("%s gave %s, want %s", encoding, got, want)
			}
		}
	}
}
