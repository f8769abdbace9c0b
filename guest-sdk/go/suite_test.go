//go:build shareddata

package shamal_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	shamal "github.com/shamal-stream/shamal/guest-sdk/go"
	"github.com/shamal-stream/shamal/guest-sdk/go/shamaltest"
)

type suiteCase struct {
	Msgpack []string
	Number  *float64
	Bignum  string
	String  *string
}

func TestEveryEncodingOfTheMsgpackSuiteIsReadAndWrittenBack(t *testing.T) {
	dir := os.Getenv("SHAMAL_TEST_DATA")
	if dir == "" {
		t.Fatal("set SHAMAL_TEST_DATA to the directory of msgpack-test-suite.json")
	}
	text, err := os.ReadFile(filepath.Join(dir, "msgpack-test-suite.json"))
	if err != nil {
		t.Fatal(err)
	}
	var groups map[string][]suiteCase
	if err := json.Unmarshal(text, &groups); err != nil || len(groups) == 0 {
		t.Fatalf("%d groups, error %v", len(groups), err)
	}
	for _, cases := range groups {
		for _, c := range cases {
			var legal []string
			for _, encoding := range c.Msgpack {
				legal = append(legal, strings.ReplaceAll(encoding, "-", ""))
			}
			for _, encoding := range legal {
				t.Run(encoding, func(t *testing.T) { checkEncoding(t, c, encoding, legal) })
			}
		}
	}
}

func checkEncoding(t *testing.T, c suiteCase, encoding string, legal []string) {
	encoded, err := hex.DecodeString(encoding)
	if err != nil {
		t.Fatal(err)
	}
	passOn := func(name string, v shamal.Value) shamal.Field { return shamal.Raw(name, v.Raw()) }
	same(t, relay(t, encoded, passOn), encoded)

	// The suite gives some float32 values no float64 form, which is what the SDK writes.
	if got := hex.EncodeToString(relay(t, encoded, rebuild)); !slices.Contains(legal, got) && (encoded[0] != 0xca || got[:2] != "cb") {
		t.Errorf("wrote %s, want one of %s", got, legal)
	}

	task := openFunc(t, func(in shamal.Tuple, _ *shamal.Output) {
		switch {
		case strings.HasPrefix(c.Bignum, "-"):
			same(t, fmt.Sprint(in.Int("v")), c.Bignum)
		case c.Bignum != "":
			same(t, fmt.Sprint(in.Uint("v")), c.Bignum)
		case c.Number != nil:
			same(t, in.Float("v"), *c.Number)
		case c.String != nil:
			same(t, in.String("v"), *c.String)
		}
	})
	same(t, task.Execute(tuple{"v": shamaltest.Raw(encoded)}), result{Acks: ids{1}})
}
