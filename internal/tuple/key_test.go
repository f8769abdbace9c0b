package tuple_test

import (
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// These values come from the form in KeyHash's comment and the reference xxHash
// library, not from this package. Changing one orphans users' stored state.
func TestKeyHashNeverChanges(t *testing.T) {
	for value, want := range map[string]uint64{
		"a0":                             0x2d06800538d394c2,
		"a3746865":                       0xcb1283631cf33d7d,
		"c403746865":                     0x0db805d81590b31c,
		"c0":                             0x71399ae7a509578f,
		"c2":                             0x01997902e62e53ae,
		"c3":                             0x268397f08763e30a,
		"05":                             0xf721a0a8a97f225c,
		"cfffffffffffffffff":             0xffbd98cbc2ada108,
		"ff":                             0x46e78c74faa74400,
		"ca3fc00000":                     0x05daf05c3c0cd566,
		"ca7f800000":                     0x2095c4c93dfdea4b,
		"caffc00001":                     0xfcf68ffabaa75c4c,
		"c70cff00000002ffffffffffffffff": 0x71d578561f215ec4,
		"d40701":                         0xe733fbe05f81bb69,
		"90":                             0x0d7c35be084cfa59,
		"9201a161":                       0x297d9231d932ce22,
		"80":                             0xe51faa3d0891fe8b,
		"82a16101a16202":                 0xd0751a3e62ee0aa0,

		"da07d0" + strings.Repeat("78", 2000): 0xb500ad12968c7634,
		"c507d0" + strings.Repeat("78", 2000): 0x7247839ad902f59e,
	} {
		if got := hashOf(t, unhex(t, value)); got != want {
			t.Errorf("%.40s hashes to %#x, want %#x", value, got, want)
		}
	}
	fields := fromJSON(t, `{"c":null,"a":"the","other":1,"b":5}`)
	if got, _ := tuple.KeyHash(fields, []string{"a", "b", "c"}); got != 0xb0c8cc365d5ef0e {
		t.Errorf("three fields hash to %#x", got)
	}
	if got := tuple.KeyGroup(hashOf(t, fromJSON(t, `"the"`))); got != 381 {
		t.Errorf("\"the\" is in group %d", got)
	}
}

func TestEachRowIsOneKeyAndNoOther(t *testing.T) {
	owners := map[uint64]string{}
	for _, row := range []string{
		"00 d000 ca00000000 ca80000000 cb8000000000000000",
		"05 cc05 cd0005 ce00000005 cf0000000000000005 d005 d10005 d200000005 d30000000000000005 ca40a00000 cb4014000000000000",
		"fb d0fb d1fffb d2fffffffb d3fffffffffffffffb cac0a00000",
		"cffffffffffffffffb",                    // the same bits as -5
		"cf8000000000000000 ca5f000000",         // 2^63
		"d38000000000000000 cadf000000",         // -2^63
		"cbc3e0000000000001",                    // the next float below
		"ca5f800000 cb43f0000000000000",         // 2^64
		"cfffffffffffffffff",                    // which this rounds to
		"cf0020000000000000 cb4340000000000000", // 2^53
		"cf0020000000000001",
		"ca7fc00000 caffc00001 ca7f800001 cb7ff8000000000001 cbfff0000000000001",
		"ca7f800000 cb7ff0000000000000", "caff800000",
		"ca3dcccccd cb3fb99999a0000000", "cb3fb999999999999a", // 0.1 at two precisions
		"a135 d90135 da000135 db0000000135", "c40135 c5000135 c60000000135",
		"d6ff00000005 d7ff0000000000000005 c70cff000000000000000000000005 c704ff00000005",
		"d60100000005", "d7fffffffffc00000005", "d4ff05", // not timestamps
		"c0", "c2", "c3", "01", "a0", "c400", "90 dc0000", "80 df00000000", "9190", "9105",
		"920102 dd00000002cc01d002", "920201", "92910102", "92019102", "810102", "810201",
		"8201020304 8203040102", "8201040302", "8201020102", "8203040304",
	} {
		encodings := strings.Fields(row)
		hash := hashOf(t, unhex(t, encodings[0]))
		if other, taken := owners[hash]; taken {
			t.Errorf("%s and %s are one key", encodings[0], other)
		}
		owners[hash] = encodings[0]
		for _, same := range encodings[1:] {
			if hashOf(t, unhex(t, same)) != hash {
				t.Errorf("%s and %s are two keys", encodings[0], same)
			}
		}
	}
}

func TestNearValuesOfDifferentTypesAreDifferentKeys(t *testing.T) {
	owners := map[uint64][]byte{}
	for n := range byte(64) {
		values := [][]byte{{n}, {0xd0, ^n}, {0xa3, 't', 'h', n}, {0xc4, 3, 't', 'h', n}, {0xd5, 't', 'h', n}}
		for nanos := range byte(64) {
			values = append(values, []byte{0xd7, 0xff, 0, 0, 0, nanos << 2, 0, 0, 0, n})
		}
		for _, value := range values {
			hash := hashOf(t, value)
			if other, taken := owners[hash]; taken {
				t.Fatalf("%x and %x are one key", value, other)
			}
			owners[hash] = value
		}
	}
}

func TestFieldBoundariesAndOrderArePartOfTheKey(t *testing.T) {
	seen := map[uint64]bool{}
	for _, text := range []string{`{"x":"ab","y":"c"}`, `{"x":"a","y":"bc"}`, `{"x":"c","y":"ab"}`, `{"x":"abc","y":""}`} {
		hash, missing := tuple.KeyHash(fromJSON(t, text), []string{"x", "y"})
		if missing != -1 || seen[hash] {
			t.Errorf("%s gave %#x, %d", text, hash, missing)
		}
		seen[hash] = true
	}
}

func TestKeyHashNamesTheFirstMissingField(t *testing.T) {
	if _, missing := tuple.KeyHash(fromJSON(t, `{"a":{"b":1}}`), []string{"a", "b", "c"}); missing != 1 {
		t.Errorf("missing is %d, want 1", missing)
	}
}

func TestKeyDependsOnTheValueAndNotItsEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := drawValue(t, 3), drawValue(t, 1)
		hash := hashOf(t, encodeAnyhow(t, nil, a))
		if again := hashOf(t, encodeAnyhow(t, nil, a)); again != hash {
			t.Fatalf("%#v is both %#x and %#x", a, hash, again)
		}
		if (hashOf(t, encodeAnyhow(t, nil, b)) == hash) != cmp.Equal(a, b) {
			t.Fatalf("the keys of %#v and %#v disagree with their equality", a, b)
		}
	})
}

func TestConsecutiveIntegersSpreadOverAllGroups(t *testing.T) {
	const mean = 100
	var counts [tuple.KeyGroups]float64
	for n := range int64(mean * tuple.KeyGroups) {
		counts[tuple.KeyGroup(hashOf(t, tuple.AppendInt(nil, n)))]++
	}
	for group, count := range counts {
		if math.Abs(count-mean) > 5*math.Sqrt(mean) {
			t.Errorf("group %d has %v keys, against a mean of %d", group, count, mean)
		}
	}
}
