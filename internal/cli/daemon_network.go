package cli

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/shamal-stream/shamal/internal/client"
)

const loopback = "127.0.0.1"

// listen refuses to show tokens to the network unless it is told to.
func (r *settingsReader) listen(secure bool) (net.Listener, error) {
	address, err := net.ResolveTCPAddr("tcp", r.values.GetString("listen"))
	if err != nil {
		return nil, usageError{fmt.Errorf("--listen: %w; give HOST:PORT, such as %s", err, r.flags.Lookup("listen").DefValue)}
	}
	if !secure && !address.IP.IsLoopback() && !r.boolean("allow-cleartext") {
		return nil, usageError{fmt.Errorf("--listen %s reaches beyond loopback, where tokens would travel in the clear; "+
			"give --tls-cert-file and --tls-key-file, or --allow-cleartext if the network is yours alone", r.values.GetString("listen"))}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the API: %w; give another address with --listen", err)
	}
	return listener, nil
}

// listenForProbes returns nil unless this command has --health-listen and it is given.
func (r *settingsReader) listenForProbes() (net.Listener, error) {
	text := r.values.GetString("health-listen")
	if text == "" || r.flags.Lookup("health-listen") == nil {
		return nil, nil
	}
	address, err := net.ResolveTCPAddr("tcp", text)
	if err != nil {
		return nil, usageError{fmt.Errorf("--health-listen: %w; give HOST:PORT, such as 127.0.0.1:7629", err)}
	}
	listener, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--health-listen: %w", err)
	}
	return listener, nil
}

func (r *settingsReader) serverTLS() *tls.Config {
	if certificates := r.certificates("tls-cert-file", "tls-key-file"); certificates != nil {
		return &tls.Config{Certificates: certificates}
	}
	return nil
}

func (r *settingsReader) certificates(certFlag, keyFlag string) []tls.Certificate {
	certFile, keyFile := r.values.GetString(certFlag), r.values.GetString(keyFlag)
	if (certFile == "") != (keyFile == "") {
		r.fault("--%s and --%s go together; give both", certFlag, keyFlag)
	}
	if certFile == "" || keyFile == "" {
		return nil
	}
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		r.fault("--%s and --%s: %v", certFlag, keyFlag, err)
	}
	return []tls.Certificate{certificate}
}

// etcd returns no TLS settings for http endpoints.
func (r *settingsReader) etcd() (endpoints []string, settings *tls.Config) {
	settings = &tls.Config{Certificates: r.certificates("etcd-cert-file", "etcd-key-file")}
	if path := r.values.GetString("etcd-ca-file"); path != "" {
		var err error
		if settings.RootCAs, err = client.ReadRoots(path); err != nil {
			r.fault("--etcd-ca-file: %v", err)
		}
	}
	var schemes []string
	for _, text := range strings.Fields(strings.ReplaceAll(strings.Join(r.values.GetStringSlice("etcd"), " "), ",", " ")) {
		member, err := url.Parse(text)
		switch {
		case err != nil || member.Scheme != "http" && member.Scheme != "https" || member.Port() == "" || member.User != nil:
			r.fault("--etcd has an entry that is not https://HOST:PORT or http://HOST:PORT")
			continue
		case member.Scheme == "http" && (settings.RootCAs != nil || settings.Certificates != nil):
			r.fault("--etcd has %s, which would ignore the certificates that are given; write https://", text)
		case member.Scheme == "http" && !client.IsLoopback(member.Hostname()) && !r.boolean("allow-cleartext"):
			r.fault("--etcd has %s, which is in the clear beyond loopback; use https://, or --allow-cleartext if the network is yours alone", text)
		}
		endpoints, schemes = append(endpoints, member.Scheme+"://"+member.Host), append(schemes, member.Scheme)
	}
	switch schemes = slices.Compact(schemes); {
	case len(schemes) == 0:
		r.fault("--etcd is needed; give the URLs of its members, or use `shamal server`, which embeds one")
	case len(schemes) > 1:
		r.fault("--etcd mixes http:// and https://; use one for every member")
	case schemes[0] == "http":
		settings = nil
	}
	return endpoints, settings
}

func (r *settingsReader) supervisorAddress(etcd []string) (listen, advertise string) {
	listen, advertise = r.values.GetString("listen"), r.values.GetString("advertise")
	remote := slices.ContainsFunc(etcd, func(endpoint string) bool {
		member, _ := url.Parse(endpoint) // It was made from a parsed one.
		return !client.IsLoopback(member.Hostname())
	})
	if listen == "" && (remote || advertise != "") {
		r.fault("--listen is needed, since other machines cannot reach this one's loopback; give its HOST:PORT, such as 192.0.2.1:7628")
	}
	listen = cmp.Or(listen, loopback+":0")
	host, _, err := net.SplitHostPort(listen)
	if err != nil {
		r.refuse("listen", "HOST:PORT, such as 192.0.2.1:7628")
	} else if advertise == "" && (host == "" || net.ParseIP(host).IsUnspecified()) {
		r.fault("--listen %s names no one address; give --advertise, with the host by which other machines reach this one", listen)
	}
	if strings.ContainsAny(advertise, ":/") && net.ParseIP(advertise) == nil {
		r.refuse("advertise", "a host name or an IP address, with no port")
	}
	return listen, cmp.Or(advertise, host)
}
