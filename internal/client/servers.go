package client

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"github.com/shamal-stream/shamal/internal/api"
)

func parseServers(typed []string) ([]*url.URL, error) {
	var servers []*url.URL
	for _, text := range typed {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		// The text is not repeated, since it may hold a password.
		if strings.Contains(text, "@") {
			return nil, errors.New("a server's URL cannot hold a user or a password; put the token in SHAMAL_TOKEN")
		}
		server, err := parseServer(text)
		if err != nil {
			return nil, fmt.Errorf("the server %q is not usable: %w; give a URL such as https://nimbus.example.com:%s, or several with commas between", text, err, defaultPort)
		}
		servers = append(servers, server)
	}
	if len(servers) == 0 {
		return parseServers([]string{DefaultServer})
	}
	return servers, nil
}

// parseServer completes an address with no scheme: http on loopback and https
// elsewhere, with the default port if it has none.
func parseServer(text string) (*url.URL, error) {
	bare := !strings.Contains(text, "://")
	if bare {
		text = "https://" + text
	}
	typed, err := url.Parse(text)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	scheme, host, port := typed.Scheme, strings.ToLower(typed.Hostname()), typed.Port()
	_, portErr := strconv.ParseUint(port, 10, 16)
	switch {
	case scheme != "http" && scheme != "https":
		return nil, fmt.Errorf("its scheme is %q", scheme)
	case typed.Host == "":
		return nil, errors.New("it has no host")
	case host == "http" || host == "https":
		return nil, fmt.Errorf("%s is not followed by ://", host)
	case port != "" && portErr != nil:
		return nil, errors.New("its port is above 65535")
	case typed.RawQuery != "" || typed.Fragment != "":
		return nil, errors.New("it has a ? or a #")
	}
	// People paste what a server listens on, such as :7627 or 0.0.0.0:7627.
	if address, _ := netip.ParseAddr(host); host == "" || address.IsUnspecified() {
		host = "127.0.0.1"
	}
	if bare && IsLoopback(host) {
		scheme = "http"
	}
	if bare && port == "" {
		port = defaultPort
	}
	return &url.URL{
		Scheme: scheme, Host: strings.TrimSuffix(net.JoinHostPort(host, port), ":"),
		Path: strings.TrimSuffix(strings.TrimRight(typed.Path, "/"), api.Prefix),
	}, nil
}

// IsLoopback reports whether a host is this machine by its very name.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
