package client

import (
	"strings"
	"testing"
)

// New connects to nothing, so no test here reaches the hosts that it names.

func TestURLsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"":                                 DefaultServer,
		"http://127.0.0.1:80/":             "http://127.0.0.1:80",
		"LocalHost":                        "http://localhost:7627",
		"[::1]:9":                          "http://[::1]:9",
		":9":                               "http://127.0.0.1:9",
		"http://0.0.0.0:9":                 "http://127.0.0.1:9",
		"nimbus.example":                   "https://nimbus.example:7627",
		"HTTPS://nimbus.example//":         "https://nimbus.example",
		"https://[2001:db8::1]":            "https://[2001:db8::1]",
		"https://nimbus.example/a/api/v1/": "https://nimbus.example/a",
	} {
		if got := connect(t, " "+typed+" \n").servers[0].String(); got != want {
			t.Errorf("%q became %s, want %s", typed, got, want)
		}
	}
	for typed, cause := range map[string]string{
		"ftp://nimbus.example":         `its scheme is "ftp"`,
		"http://":                      "no host",
		"http:/localhost":              "not followed by ://",
		"https//localhost":             "not followed by ://",
		"localhost:port":               "invalid port",
		"localhost:70000":              "above 65535",
		"a.example b.example":          "commas between",
		"https://nimbus.example?a=b":   "a ? or a #",
		"https://me:pw@nimbus.example": "SHAMAL_TOKEN",
	} {
		wantError(t, errorOf(New(Config{Servers: []string{typed}})), cause)
	}
}

func TestATokenStaysOffTheNetworkInTheClear(t *testing.T) {
	for _, host := range []string{"nimbus.example", "192.0.2.1", "[2001:db8::1]", "localhost.example", "127.0.0.1.example"} {
		servers := []string{"http://127.0.0.1:9", "http://" + host}
		wantError(t, errorOf(New(Config{Servers: servers, Token: "secret"})), "--allow-cleartext")
		for _, allowed := range []Config{{Servers: servers, Token: "secret", AllowCleartext: true}, {Servers: servers}} {
			if _, err := New(allowed); err != nil {
				t.Errorf("%+v: %v", allowed, err)
			}
		}
	}
}

func TestAMalformedTokenIsNotShown(t *testing.T) {
	for _, token := range []string{"Bearer secret", "secret\nX-Other: 1", "\ufeffsecret"} {
		_, err := New(Config{Token: token})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: the error is %v", token, err)
		}
	}
}
