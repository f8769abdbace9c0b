package tuple

import (
	"encoding/hex"
	"testing"
)

// Stored state has these bytes, so they must never change.
func TestEqualValuesGiveOneKeyAndOthersDoNot(t *testing.T) {
	for want, encodings := range map[string][]string{
		"05":                             {"05", "cc05", "cf0000000000000005", "d30000000000000005", "ca40a00000", "cb4014000000000000"},
		"00":                             {"00", "cb8000000000000000"},
		"ff":                             {"ff", "d0ff", "cbbff0000000000000"},
		"cf8000000000000000":             {"cf8000000000000000", "cb43e0000000000000"},
		"ca5f800000":                     {"cb43f0000000000000"},
		"ca3f000000":                     {"ca3f000000", "cb3fe0000000000000"},
		"ca7f800000":                     {"cb7ff0000000000000"},
		"cb7ff8000000000000":             {"ca7fc00001", "cbfff8000000000001"},
		"a135":                           {"a135", "d90135", "db0000000135"},
		"c40135":                         {"c40135", "c5000135"},
		"c0":                             {"c0"},
		"c3":                             {"c3"},
		"9205a0":                         {"9205a0", "dc0002cc05d900"},
		"82a16101a16202":                 {"82a16101a16202", "de0002a162cc02a16101"},
		"c70cff000000000000000000000001": {"d6ff00000001", "d7ff0000000000000001"},
		"c9000000010701":                 {"d40701", "c7010701"},
	} {
		var first uint64
		for i, encoding := range encodings {
			message, _ := hex.DecodeString("82a17800a16b" + encoding)
			key, missing := AppendKey(nil, message, []string{"k"})
			if got := hex.EncodeToString(key); got != "91"+want || missing >= 0 || ValueSize(key) != len(key) {
				t.Errorf("%s gives %s, want 91%s", encoding, got, want)
			}
			hash, _ := KeyHash(message, []string{"k"})
			if both, itsHash, _ := AppendHashedKey(nil, message, []string{"k"}); string(both) != string(key) || itsHash != hash {
				t.Errorf("%s gives %x and %#x at once, want %x and %#x", encoding, both, itsHash, key, hash)
			}
			if i == 0 {
				first = hash
			} else if hash != first {
				t.Errorf("%s has one key with %s, and another task", encoding, encodings[0])
			}
		}
	}
	if _, missing := AppendKey(nil, []byte("\x81\xa1k\x01"), []string{"k", "other"}); missing != 1 {
		t.Errorf("missing is %d", missing)
	}
}
