package grant

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

const publicIP = "203.0.113.7"

func TestCleanHost(t *testing.T) {
	for typed, want := range map[string]string{
		"API.Example.COM.:0443": "api.example.com:443", "*.Example.com.:*": "*.example.com:*", "*:*": "*:*",
		"10.0.0.5:80": "10.0.0.5:80", "10.0.0.5/32:80": "10.0.0.5:80", "10.0.0.0/8:*": "10.0.0.0/8:*",
		"[FD00:0::1]:443": "[fd00::1]:443", "[fd00::/8]:1": "[fd00::/8]:1", "[::ffff:10.0.0.5]:80": "10.0.0.5:80", "my_db:5432": "my_db:5432",
	} {
		got, err := CleanHost(typed)
		if again, _ := CleanHost(got); err != nil || got != want || again != want {
			t.Errorf("%q became %q, then %q: %v", typed, got, again, err)
		}
	}
	for typed, want := range map[string]string{
		"": "HOST:PORT", "a.test": "HOST:PORT", "https://a.test": "HOST:PORT", "::1:80": "HOST:PORT",
		"a.test:": "port", "a.test:0": "port", "a.test:65536": "port", "a.test:https": "port", "a.test:+1": "port",
		":80": "valid name", "*.:80": "valid name", "*a.test:80": "valid name", "a.*.test:80": "valid name", "a..:80": "valid name", "\u212a.test:80": "ASCII",
		"10.0.0.1/8:80": "write 10.0.0.0/8", "10.0.0.0/33:80": "CIDR", "[::ffff:0:0/96]:80": "as IPv4", "[fe80::1%eth0]:80": "zone",
		"127.1:80": "four decimal", "*.0.0.1:80": "four decimal",
	} {
		if got, err := CleanHost(typed); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q became %q, %v; want an error with %q", typed, got, err, want)
		}
	}
}

func TestWhatAGrantCovers(t *testing.T) {
	names := map[string]string{
		"api.test": publicIP, "a.b.api.test": publicIP, "db.test": "10.0.0.5", "mixed.test": "10.0.0.5 " + publicIP,
		"localhost": "127.0.0.1", "app.localhost": "127.0.0.1", "loop.test": "127.0.0.1", "mapped.test": "::ffff:10.0.0.5",
	}
	for _, c := range []struct{ grants, address, resolved, dialed, missing string }{
		{"", "api.test:443", "", "", "api.test:443"},
		{"not a pattern", "api.test:443", "", "", "api.test:443"},
		{"api.test:443", "api.test:443", "api.test", publicIP + ":443", ""},
		{"api.test:443", "API.Test.:443", "api.test", publicIP + ":443", ""},
		{"api.test:443", "api.test:80", "", "", "api.test:80"},
		{"api.test:443", "a.b.api.test:443", "", "", "a.b.api.test:443"},
		{"api.test:443", publicIP + ":443", "", "", publicIP + ":443"},
		{"*.api.test:*", "a.b.api.test:1", "a.b.api.test", publicIP + ":1", ""},
		{"*.api.test:*", "api.test:1", "", "", "api.test:1"},
		{"*.api.test:*", "notapi.test:1", "", "", "notapi.test:1"},
		{"*.api.test:*", publicIP + ":1", "", "", publicIP + ":1"},
		{"*:443", publicIP + ":443", "", publicIP + ":443", ""},
		{"0.0.0.0/0:*", "api.test:443", "", "", "api.test:443"},
		{"db.test:*", "db.test:5432", "db.test", "", "10.0.0.5:5432"},
		{"db.test:* 10.0.0.5:1", "db.test:5432", "db.test", "", "10.0.0.5:5432"},
		{"db.test:* 10.0.0.0/24:5432", "db.test:5432", "db.test", "10.0.0.5:5432", ""},
		{"*:* 10.0.0.5:80", "mapped.test:80", "mapped.test", "10.0.0.5:80", ""},
		{"10.0.0.5:80", "[::ffff:a00:5]:80", "", "10.0.0.5:80", ""},
		{"[::/0]:80", "[::ffff:a00:5]:80", "", "", "10.0.0.5:80"},
		{"*:*", "mixed.test:80", "mixed.test", publicIP + ":80", ""},
		{"localhost:80", "LocalHost.:80", "localhost", "127.0.0.1:80", ""},
		{"localhost:80", "127.0.0.1:80", "", "", "127.0.0.1:80"},
		{"localhost:80 *:*", "localhost:81", "localhost", "", "127.0.0.1:81"},
		{"localhost:80 *:*", "loop.test:80", "loop.test", "", "127.0.0.1:80"},
		{"localhost:80 *.localhost:80", "app.localhost:80", "app.localhost", "", "127.0.0.1:80"},
	} {
		t.Run(c.grants+" for "+c.address, func(t *testing.T) {
			g, n := fakeGate(hosts(strings.Fields(c.grants)...), names)
			if _, err := g.DialContext(t.Context(), "tcp", c.address); c.missing == "" {
				succeeds(t, err)
			} else {
				refused(t, err, "--allow-host "+c.missing)
			}
			if strings.Join(n.resolved, " ") != c.resolved || strings.Join(n.dialed, " ") != c.dialed {
				t.Errorf("it resolved %v and dialled %v", n.resolved, n.dialed)
			}
		})
	}
}

func TestNoNameCoversAnAddressThatIsNotPublic(t *testing.T) {
	for text := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 10.1.2.3 172.31.0.1 192.168.0.1 169.254.7.7 0.0.0.0 0.1.2.3 224.0.0.9
		100.64.0.1 100.127.255.255 255.255.255.255 198.19.0.1 168.63.129.16 192.0.0.8 :: ::1 fc00::1 fd12::1 fe80::1 fec0::1 ff02::9
		::ffff:127.0.0.1 ::ffff:100.64.0.1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::169.254.7.7 64:ff9b:1::1
		2002:a00:1::1 2001::f5ff:fffe 2001:db8::5efe:10.0.0.1 2001:db8::200:5efe:10.0.0.1`) {
		address := net.JoinHostPort(netip.MustParseAddr(text).Unmap().String(), "80")
		g, n := fakeGate(hosts("*:*", "a.test:80"), map[string]string{"a.test": text})
		for _, asked := range []string{"a.test:80", net.JoinHostPort(text, "80")} {
			_, err := g.DialContext(t.Context(), "tcp", asked)
			refused(t, err, flag("--allow-host", address))
		}
		// The flag that the refusal names is enough.
		g.Set(hosts("a.test:80", address))
		if _, err := g.DialContext(t.Context(), "tcp", "a.test:80"); err != nil || !slices.Equal(n.dialed, []string{address}) {
			t.Errorf("%s: it dialled %v: %v", text, n.dialed, err)
		}
	}
	for text := range strings.FieldsSeq("100.63.255.255 100.128.0.0 172.32.0.0 2001:db8::1 64:ff9b::203.0.113.7 2002:cb00:7107::1") {
		if !isPublic(netip.MustParseAddr(text)) {
			t.Errorf("%s counts as not public", text)
		}
	}
}

func TestOddSpellingsAreNeitherResolvedNorDialled(t *testing.T) {
	g, n := fakeGate(hosts("*:*"), nil)
	for address := range strings.FieldsSeq(`2130706433:80 0x7f000001:80 0X7F.1:80 0177.0.0.1:80 127.1:80 127.0.0.1.:80 127.0.0.0x1:80 0:80 :80 .:80
		１２７.0.0.1:80 localhost..:80 [::1%lo]:80 [::ffff:127.0.0.1%lo]:80 [2001:db8::1%lo]:80 a.test:http a.test:0 a.test:65616 a.test *:80`) {
		_, err := g.DialContext(t.Context(), "tcp", address)
		refused(t, err, "")
	}
	for _, kind := range []string{"unix", "udp"} {
		_, err := g.DialContext(t.Context(), kind, "a.test:80")
		refused(t, err, "")
	}
	if len(n.resolved)+len(n.dialed) > 0 {
		t.Errorf("it resolved %v and dialled %v", n.resolved, n.dialed)
	}
}

func TestLocalhostCoversOnlyLoopback(t *testing.T) {
	g, _ := fakeGate(hosts("localhost:80"), map[string]string{"localhost": "fe80::1%eth0"})
	_, err := g.DialContext(t.Context(), "tcp", "localhost:80")
	refused(t, err, "--allow-host '[fe80::1]:80'")
}

func TestANamesOtherAddressesAreTried(t *testing.T) {
	g, n := fakeGate(hosts("a.test:80"), map[string]string{"a.test": "2001:db8::1 10.0.0.5 " + publicIP})
	n.onDial = func(address string) error {
		if address[0] == '[' {
			return errors.New("no route")
		}
		return nil
	}
	if _, err := g.DialContext(t.Context(), "tcp", "a.test:80"); err != nil || !slices.Equal(n.dialed, []string{"[2001:db8::1]:80", publicIP + ":80"}) {
		t.Errorf("it dialled %v: %v", n.dialed, err)
	}
}

func TestAGrantThatGoesDuringADial(t *testing.T) {
	g, n := fakeGate(hosts("a.test:80"), map[string]string{"a.test": publicIP})
	n.onResolve = func() { g.Set(hosts()) }
	_, err := g.DialContext(t.Context(), "tcp", "a.test:80")
	if refused(t, err, "--allow-host a.test:80"); len(n.dialed) > 0 {
		t.Errorf("it dialled %v", n.dialed)
	}

	g.Set(hosts("a.test:80"))
	n.onResolve, n.onDial = nil, func(string) error { g.Set(hosts()); return nil }
	_, err = g.DialContext(t.Context(), "tcp", "a.test:80")
	refused(t, err, "--allow-host a.test:80")
	if _, err := (<-n.accepted).Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the far end read %v", err)
	}
}

func TestATrustedUsersConnectionsEndWithThatTrust(t *testing.T) {
	g, _ := fakeGate(nil, nil)
	lost, err := g.DialContext(t.Context(), "tcp", "10.0.0.5:80")
	succeeds(t, err)
	kept, err := g.DialContext(t.Context(), "tcp", "10.0.0.6:80")
	succeeds(t, err)
	g.Set(hosts("10.0.0.6:80"))
	_, err = lost.Write([]byte("x"))
	if refused(t, err, "--allow-host 10.0.0.5:80"); len(g.conns) != 1 {
		t.Errorf("%d connections are left", len(g.conns))
	}
	if succeeds(t, kept.Close()); len(g.conns) != 0 {
		t.Error("a closed connection is still held")
	}
}
