package topology

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// quantity reads an integer, a duration or a size. Its error is the remedy.
func (k *Key) quantity(n *node) (int64, error) {
	value, err := parseQuantity(k.Type, n)
	if err != nil {
		return 0, err
	}
	least, _ := parseQuantity(k.Type, plainScalar(k.Min, Place{}))
	most, _ := parseQuantity(k.Type, plainScalar(k.Max, Place{}))
	if value >= least && value <= most {
		return value, nil
	}
	if k.Type == TypeSize && n.kind != kindString {
		return 0, fmt.Errorf("that counts bytes, so add a unit, for a size from %s to %s", k.Min, k.Max)
	}
	return 0, fmt.Errorf("it must be from %s to %s", k.Min, k.Max)
}

func parseQuantity(t Type, n *node) (int64, error) {
	switch t {
	case TypeDuration:
		d, err := ParseDuration(n.text)
		return int64(d), err
	case TypeSize:
		return parseSize(n)
	}
	if n.kind == kindString && integerPattern.MatchString(n.text) {
		return 0, errors.New("write the number without quotes")
	}
	if n.kind != kindInteger {
		return 0, errors.New("write a whole number in plain digits, such as 4")
	}
	// Past 64 bits this gives the nearest value, which is out of every range.
	value, _ := strconv.ParseInt(n.text, 0, 64)
	return value, nil
}

var leadingDays = regexp.MustCompile(`^\+?([0-9]+\.?[0-9]*|\.[0-9]+)d`)

// ParseDuration reads Go's durations, and before those a number of days of 24 hours. Its error is the remedy.
func ParseDuration(text string) (time.Duration, error) {
	if bare := plainScalar(text, Place{}); bare.kind == kindInteger || bare.kind == kindFloat {
		return 0, fmt.Errorf("add a unit, as in %ss or %[1]sms", bare)
	}
	text = leadingDays.ReplaceAllStringFunc(strings.ReplaceAll(text, " ", ""), func(days string) string {
		count, _ := strconv.ParseFloat(strings.TrimSuffix(days, "d"), 64)
		return strconv.FormatFloat(24*count, 'f', -1, 64) + "h"
	})
	value, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("write a duration such as 500ms, 30s, 5m or 1h30m")
	}
	return value, nil
}

func parseSize(n *node) (int64, error) {
	// The library drops commas, and would read 1,5GiB as 15GiB.
	value, err := humanize.ParseBytes(n.text)
	if err != nil || strings.Contains(n.text, ",") {
		return 0, errors.New("write a size such as 512KiB, 128MiB or 1.5GiB")
	}
	return int64(min(value, math.MaxInt64)), nil
}

// formatSize is exact, so that two sizes that differ never look the same.
func formatSize(size int64) string {
	for i, unit := range []string{"GiB", "MiB", "KiB"} {
		if scale := int64(1) << (30 - 10*i); size%scale == 0 {
			return fmt.Sprint(size/scale, unit)
		}
	}
	return fmt.Sprint(size, " bytes")
}
