package setting_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/shamal-stream/shamal/internal/connector/connectortest"
	"github.com/shamal-stream/shamal/internal/grant"
)

func TestAKeyInBase64IsRefusedAndNotShown(t *testing.T) {
	for _, start := range []string{"-----BEGIN PRIVATE KEY-----\n", "\x30\x82\x04\xbd", "\x30\x2e\x02\x01"} {
		key := base64.StdEncoding.EncodeToString([]byte(start + strings.Repeat("key\xff\xff", 10)))
		file := connectortest.BoltFile("http", "{url: 'https://127.0.0.1:1', tls_key: '"+key+"'}")
		definition, err := connectortest.Define(t.TempDir(), &grant.Grants{}, file)
		if err == nil {
			_, err = definition.OpenBolt(t.Context(), connectortest.Task())
		}
		if err == nil || !strings.Contains(err.Error(), "looks like base64") || strings.Contains(err.Error(), key[:8]) {
			t.Errorf("got %v", err)
		}
	}
}
