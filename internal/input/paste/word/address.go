package word

import (
	"net/netip"
	"strings"
)

// IsAddress reports whether s is an IP address or a prefix. Octets of IPv4 may be masked.
func IsAddress(s string) bool {
	if len(s) < 2 || len(s) > 50 {
		return false
	}
	s, _, _ = strings.Cut(s, "/")
	colons := strings.Count(s, ":")
	if colons == 0 {
		return isDottedQuad(s)
	}
	if colons != 7 && !strings.Contains(s, "::") {
		return false
	}
	_, err := netip.ParseAddr(s)
	return err == nil
}

func isDottedQuad(s string) bool {
	if strings.Count(s, ".") != 3 {
		return false
	}
	for octet := range strings.SplitSeq(s, ".") {
		shown := len(octet) <= 3 && IsNumber(octet)
		if !shown && !IsMaskedOctet(octet) {
			return false
		}
	}
	return true
}

// IsMaskedOctet reports whether the writer hid an octet, as with xxx, * or 1xx.
func IsMaskedOctet(s string) bool {
	if s == "" || len(s) > 3 || IsNumber(s) {
		return false
	}
	mask := strings.TrimLeft(s, "0123456789")
	c := mask[0]
	if strings.Count(mask, mask[:1]) != len(mask) {
		return false
	}
	isLetter := (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')
	return isLetter || c == '*' || c == '?' || c == '#' || c == '_'
}

// LooksLikeHWAddr reports whether s has the shape of a hardware address, which may be masked.
func LooksLikeHWAddr(s string) bool {
	if len(s) < len("00:00:00:00:00:00") {
		return false
	}
	separator := s[2]
	return (separator == ':' || separator == '-') && s[5] == separator && s[8] == separator
}

// IsPortName reports whether Linux could call an interface so.
func IsPortName(s string) bool {
	return s != "" && len(s) <= 15 && !strings.ContainsAny(s, "/<>=,()[]\"'")
}
