package secret_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/secret"
)

// sampleKey is the bytes 0 to 31.
const sampleKey = "AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8="

// sample is acme's KEY, as another implementation of AES-GCM sealed it. It must never be changed.
var sample, _ = base64.StdEncoding.DecodeString("ZGVmZ2hpamtsbW5vJ2u7CFmaM+1fDzotlltUOGsUzJbsnu6RqhrC")

func read(t *testing.T, text string) (*secret.Keyring, error) {
	path := filepath.Join(t.TempDir(), "secret.key")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return secret.ReadKeyring(path)
}

func keyring(t *testing.T, text string) *secret.Keyring {
	t.Helper()
	k, err := read(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func opens(k *secret.Keyring, sealed []byte) bool {
	value, err := k.Open("acme", "KEY", sealed)
	return err == nil && value == "open sesame"
}

func TestTheSampleOpensHoweverTheKeyWasSaved(t *testing.T) {
	for _, form := range []string{"%s", "%s\n", "%s\r\n", "\uFEFF%s\r\n", "\n\n  %s\t\n\n", string(secret.NewKey()) + "\r\n%s"} {
		if !opens(keyring(t, fmt.Sprintf(form, sampleKey)), sample) {
			t.Errorf("%q does not open it", form)
		}
	}
}

func TestABadKeyFileIsRefusedAndNotRepeated(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "has no key",
		"\r\n\r\n":                        "has no key",
		sampleKey[:24]:                    "key 1 is not 32 bytes",
		strings.Repeat("0f", 32):          "key 1 is not 32 bytes",
		`"` + sampleKey + `"`:             "key 1 is not 32 bytes",
		sampleKey + "\n" + sampleKey[:40]: "key 2 is not 32 bytes",
		"\xff\xfe" + strings.Join(strings.Split(sampleKey, ""), "\x00"): "key 1 is not 32 bytes",
	} {
		_, err := read(t, text)
		if said := fmt.Sprint(err); !strings.Contains(said, want) || !strings.Contains(said, "secret.key") || !strings.Contains(said, "openssl") || strings.Contains(said, sampleKey[:8]) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestTheFirstKeySealsAndAnyOpens(t *testing.T) {
	newKey := string(secret.NewKey())
	before, added, promoted, after := keyring(t, sampleKey), keyring(t, sampleKey+"\n"+newKey), keyring(t, newKey+sampleKey), keyring(t, newKey)
	for name, test := range map[string]struct{ sealer, lacking *secret.Keyring }{"added": {added, after}, "promoted": {promoted, before}} {
		sealed, _ := test.sealer.Seal("acme", "KEY", "open sesame")
		again, _ := test.sealer.Seal("acme", "KEY", "open sesame")
		if !opens(added, sealed) || !opens(promoted, sealed) || bytes.Equal(sealed, again) || bytes.Contains(sealed, []byte("sesame")) {
			t.Errorf("%s: it sealed %x and %x", name, sealed, again)
		}
		if _, err := test.lacking.Open("acme", "KEY", sealed); !strings.Contains(fmt.Sprint(err), `opens the secret "KEY"`) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestACiphertextOpensOnlyWholeAndInItsPlace(t *testing.T) {
	k := keyring(t, sampleKey)
	for _, place := range [][2]string{{"rival", "KEY"}, {"acme", "OTHER"}, {"acm", "eKEY"}, {"acme", "key"}} {
		if _, err := k.Open(place[0], place[1], sample); err == nil {
			t.Errorf("it opens as %v", place)
		}
	}
	for i := range sample {
		changed := bytes.Clone(sample)
		changed[i] ^= 1
		for _, damaged := range [][]byte{changed, sample[:i]} {
			if _, err := k.Open("acme", "KEY", damaged); err == nil {
				t.Errorf("it opens as %x", damaged)
			}
		}
	}
}

func TestNoKeyringSaysWhatToDo(t *testing.T) {
	var none *secret.Keyring
	_, sealing := none.Seal("acme", "KEY", "value")
	if _, opening := none.Open("acme", "KEY", sample); !errors.Is(sealing, secret.ErrNoKey) || !errors.Is(opening, secret.ErrNoKey) {
		t.Errorf("got %v and %v", sealing, opening)
	}
}
