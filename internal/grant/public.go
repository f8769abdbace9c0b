package grant

import (
	"net/netip"
	"slices"
)

var (
	// reserved is what netip counts as global and not private, yet does not lead to the internet.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),        // this network
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier-grade NAT
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's platform, as its machines see it
		netip.MustParsePrefix("192.0.0.0/24"),     // protocol assignments
		netip.MustParsePrefix("198.18.0.0/15"),    // benchmarks
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo, which tunnels to any IPv4 address
	}
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	nat64      = netip.MustParsePrefix("64:ff9b::/96")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

// isPublic reports whether a name may stand for an address, which has no zone and is not IPv4-mapped.
func isPublic(addr netip.Addr) bool {
	if !addr.IsGlobalUnicast() || addr.IsPrivate() || slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(addr) }) {
		return false
	}
	b := addr.As16()
	switch {
	case addr.Is4():
		return true
	case nat64.Contains(addr):
		return isPublic(netip.AddrFrom4([4]byte(b[12:])))
	case sixToFour.Contains(addr) && !isPublic(netip.AddrFrom4([4]byte(b[2:6]))):
		return false
	case b[8]&^3 == 0 && string(b[9:12]) == "\x00\x5e\xfe" && !isPublic(netip.AddrFrom4([4]byte(b[12:]))): // ISATAP
		return false
	}
	// The other ways to embed IPv4, and site-local addresses, lie outside this block.
	return globalIPv6.Contains(addr)
}
