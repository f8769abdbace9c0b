package grant

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

const (
	anyPort     = 0
	maxNameSize = 253
)

// rule is a parsed pattern. It has a name, which may be "*" or "*.suffix", or else a block.
type rule struct {
	name  string
	block netip.Prefix
	port  uint16
}

// CleanHost validates and normalises HOST:PORT, where HOST is a name, *.suffix,
// *, an IP address or a CIDR block, and PORT is a number or *.
func CleanHost(pattern string) (string, error) {
	r, err := parseRule(pattern)
	if err != nil {
		return "", fmt.Errorf("the host %.300q %w", pattern, err)
	}
	host, port := r.name, "*"
	if r.block.IsSingleIP() {
		host = r.block.Addr().String()
	} else if r.block.IsValid() {
		host = r.block.String()
	}
	if r.port != anyPort {
		port = strconv.Itoa(int(r.port))
	}
	return net.JoinHostPort(host, port), nil
}

func parseRule(pattern string) (r rule, err error) {
	host, port, err := net.SplitHostPort(pattern)
	if err != nil || strings.Contains(pattern, "://") {
		return r, errors.New("is not HOST:PORT; write it like api.example.com:443, *.example.com:*, 10.0.0.0/8:5432 or [fd00::1]:443")
	}
	if port != "*" {
		if r.port, err = parsePort(port); err != nil {
			return r, err
		}
	}
	switch suffix, wild := strings.CutPrefix(host, "*."); {
	case host == "*":
		r.name = host
	case wild:
		r.name, err = parseName(suffix)
		r.name = "*." + r.name
	case strings.Contains(host, "/"):
		r.block, err = parseBlock(host)
	default:
		var addr netip.Addr
		r.name, addr, err = parseHost(host)
		r.block = netip.PrefixFrom(addr, addr.BitLen())
	}
	return r, err
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || port == 0 {
		return 0, errors.New("has a bad port; write a number from 1 to 65535")
	}
	return uint16(port), nil
}

func parseBlock(text string) (netip.Prefix, error) {
	block, err := netip.ParsePrefix(text)
	switch {
	case err != nil:
		return block, errors.New("has a bad CIDR block; write it like 10.0.0.0/8:443 or [fd00::/8]:443")
	case block.Addr().Is4In6():
		return block, errors.New("has IPv4 addresses in IPv6 form; write the block as IPv4")
	case block != block.Masked():
		return block, fmt.Errorf("has bits past its prefix; write %s for the block, or %s for the one address", block.Masked(), block.Addr())
	}
	return block, nil
}

// parseHost returns a name or an address.
func parseHost(host string) (string, netip.Addr, error) {
	addr, err := netip.ParseAddr(host)
	if err != nil {
		name, err := parseName(host)
		return name, netip.Addr{}, err
	}
	if addr.Zone() != "" {
		return "", netip.Addr{}, errors.New("has a zone, which cannot be granted; use an address that needs none")
	}
	return "", addr.Unmap(), nil
}

func parseName(host string) (string, error) {
	name := strings.TrimSuffix(host, ".")
	labels := strings.Split(name, ".")
	// ASCII is checked first, since some other letters have an ASCII lower case.
	if len(name) > maxNameSize || slices.Contains(labels, "") || strings.ContainsFunc(name, notInName) {
		return "", errors.New("is not a valid name; use ASCII letters, digits, - and _ between dots")
	}
	// Some resolvers read 2130706433, 0x7f.1 and 0177.0.0.1 as addresses.
	last := strings.ToLower(labels[len(labels)-1])
	if hex, ok := strings.CutPrefix(last, "0x"); ok && strings.Trim(hex, "0123456789abcdef") == "" || strings.Trim(last, "0123456789") == "" {
		return "", errors.New("is neither a name nor an address; write an IPv4 address as four decimal numbers")
	}
	return strings.ToLower(name), nil
}

func notInName(c rune) bool {
	return !strings.ContainsRune("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.", c)
}

// target is where a connection goes. It has no name if it was given as an
// address, and no address until its name is resolved.
type target struct {
	name string
	addr netip.Addr
	port uint16
}

func parseTarget(address string) (t target, err error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		err = errors.New("is not HOST:PORT")
	} else if t.port, err = parsePort(port); err == nil {
		t.name, t.addr, err = parseHost(host)
	}
	if err != nil {
		return target{}, &Refusal{reason: fmt.Sprintf("no `--allow-host` can cover %.300q, which %v", address, err)}
	}
	return t, nil
}

type rules []rule

// parseRules leaves out a pattern that is not valid, which so grants nothing.
func parseRules(patterns []string) (parsed rules) {
	for _, pattern := range patterns {
		if r, err := parseRule(pattern); err == nil {
			parsed = append(parsed, r)
		}
	}
	return parsed
}

func (rs rules) check(t target) error {
	var named, listed, localhost bool
	for _, r := range rs {
		if r.port == anyPort || r.port == t.port {
			named = named || r.coversName(t.name)
			listed = listed || r.block.Contains(t.addr)
			localhost = localhost || r.name == "localhost" && t.name == "localhost"
		}
	}
	switch {
	case t.name != "" && !named:
		return refuseHost(t.name, t.port, "")
	case !t.addr.IsValid(), listed, named && isPublic(t.addr), localhost && t.addr.IsLoopback():
		return nil
	case t.name != "":
		return refuseHost(t.addr.String(), t.port, t.name+" resolves to an address that is not public, and ")
	}
	return refuseHost(t.addr.String(), t.port, "")
}

func (r rule) coversName(name string) bool {
	if suffix, wild := strings.CutPrefix(r.name, "*"); wild {
		return strings.HasSuffix(name, suffix)
	}
	return name != "" && name == r.name
}

func refuseHost(host string, port uint16, because string) error {
	address := net.JoinHostPort(host, strconv.Itoa(int(port)))
	return &Refusal{reason: because + address + " is not granted", Flag: flag("--allow-host", address)}
}
