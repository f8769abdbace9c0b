package nats

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxSubjectSize keeps a line of the protocol well within the 4 KiB past which a server hangs up.
	maxSubjectSize = 1024
	maxNameSize    = 255
)

// reservedPrefixes start the subjects of the server's own services, and those of replies.
var reservedPrefixes = []string{"$", "_INBOX", "_R_.", "_GR_."}

func isPrintable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
}

// checkFilter is for a subject that may have wildcards.
func checkFilter(subject string) error {
	switch {
	case len(subject) > maxSubjectSize:
		return fmt.Errorf("the subject is %d bytes, and the limit is %d; use a shorter one", len(subject), maxSubjectSize)
	case !isPrintable(subject):
		return fmt.Errorf("the subject %.80q has a space or a character that cannot be printed; remove it", subject)
	case subject == "" || subject[0] == '.' || strings.HasSuffix(subject, ".") || strings.Contains(subject, ".."):
		return fmt.Errorf("the subject %.80q has an empty part; write one such as orders.new", subject)
	case strings.HasPrefix(subject, ">.") || strings.Contains(subject, ".>."):
		return fmt.Errorf("the subject %.80q goes on after >; end it there", subject)
	}
	return nil
}

// checkTarget is for a subject to publish to.
func checkTarget(subject string) error {
	if err := checkFilter(subject); err != nil {
		return err
	}
	for part := range strings.SplitSeq(subject, ".") {
		if part == "*" || part == ">" {
			return fmt.Errorf("the subject %.80q has a wildcard; name one subject", subject)
		}
	}
	for _, prefix := range reservedPrefixes {
		if strings.HasPrefix(subject, prefix) {
			return fmt.Errorf("the subject %.80q starts with %s, which NATS keeps for itself; name a subject of a stream", subject, prefix)
		}
	}
	return nil
}

// checkName is for a stream or a consumer, whose name becomes a part of a subject.
func checkName(name string) error {
	if len(name) > maxNameSize || !isPrintable(name) || strings.ContainsAny(name, `.*>/\`) {
		return errors.New(`write at most 255 bytes, with no space and none of . * > / \`)
	}
	return nil
}
