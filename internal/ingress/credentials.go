package ingress

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/http"
	"strings"

	"github.com/shamal-stream/shamal/internal/connector/web"
)

// hasToken compares digests, so that the time tells nothing of the token, nor of its length.
func hasToken(r *http.Request, e *web.Entrance) bool {
	scheme, value, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(value))), sha256.Sum256([]byte(e.Token))
	return hmac.Equal(given[:], wanted[:]) && e.Token != "" && strings.EqualFold(scheme, "Bearer")
}

// signatureOf returns nil unless the request has one in a form that the spout takes.
func signatureOf(r *http.Request, e *web.Entrance) []byte {
	text := strings.TrimPrefix(r.Header.Get(e.HMACHeader), "sha256=")
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if signature, err := decode(text); err == nil && len(signature) == sha256.Size && e.HMACSecret != "" {
			return signature
		}
	}
	return nil
}
