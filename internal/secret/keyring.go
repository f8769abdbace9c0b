// Package secret encrypts secrets for storage, and keeps their values out of
// text that people will read. It knows nothing of where either is kept.
package secret

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
)

const keySize = 32

// Keyring has the keys of a file: the first encrypts, and any decrypts. A nil one has none.
type Keyring struct{ keys []cipher.AEAD }

// ErrNoKey is the error of a nil Keyring.
var ErrNoKey = errors.New("this cluster has no key for secrets; the operator must give nimbus and every supervisor the same --secret-key-file")

// NewKey returns a line for a file of keys.
func NewKey() []byte {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // documented never to fail
	return append(base64.StdEncoding.AppendEncode(nil, key), '\n')
}

// ReadKeyring reads a file with a key on each line.
func ReadKeyring(path string) (*Keyring, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	const remedy = "make one with `openssl rand -base64 32`"
	k := new(Keyring)
	for i, line := range strings.Fields(strings.TrimPrefix(string(text), "\uFEFF")) {
		key, err := base64.StdEncoding.DecodeString(line)
		if err != nil || len(key) != keySize {
			return nil, fmt.Errorf("%s: key %d is not %d bytes in base64; %s", path, i+1, keySize, remedy)
		}
		block, _ := aes.NewCipher(key)                   // The size is right.
		sealer, _ := cipher.NewGCMWithRandomNonce(block) // So is the cipher.
		k.keys = append(k.keys, sealer)
	}
	if len(k.keys) == 0 {
		return nil, fmt.Errorf("%s has no key; %s", path, remedy)
	}
	return k, nil
}

// place binds a ciphertext to its owner and name, so that it is of no use under another.
func place(tenant, name string) []byte { return []byte(tenant + "/" + name) }

// Seal encrypts with AES-256-GCM.
func (k *Keyring) Seal(tenant, name, value string) ([]byte, error) {
	if k == nil {
		return nil, ErrNoKey
	}
	return k.keys[0].Seal(nil, nil, []byte(value), place(tenant, name)), nil
}

// Open undoes Seal.
func (k *Keyring) Open(tenant, name string, sealed []byte) (string, error) {
	if k == nil {
		return "", ErrNoKey
	}
	for _, key := range k.keys {
		if value, err := key.Open(nil, nil, sealed, place(tenant, name)); err == nil {
			return string(value), nil
		}
	}
	return "", fmt.Errorf("no key in this machine's --secret-key-file opens the secret %q; the operator must give it nimbus's keys, or the secret must be set again", name)
}
