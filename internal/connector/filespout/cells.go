package filespout

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/shamal-stream/shamal/internal/tuple"
)

// dialect is how a CSV file is written.
type dialect struct {
	// delimiter is 0 if the file is to tell, and skipRows is -1 if it is not set.
	delimiter rune
	skipRows  int64
	types     map[string]string
	// decimal and dateOrder are empty if they are not set.
	decimal, dateOrder string
}

// appendCell converts a value, or says how it should have been written.
func (d *dialect) appendCell(dst []byte, cell, kind string) (_ []byte, remedy string) {
	if kind == "" || kind == "string" {
		return tuple.AppendString(dst, cell), ""
	}
	if cell = strings.TrimSpace(cell); cell == "" {
		return tuple.AppendNil(dst), ""
	}
	switch kind {
	case "int":
		digits := d.plainNumber(cell)
		if whole, fraction, _ := strings.Cut(digits, "."); fraction == "0" || fraction == "00" { // .000 may be thousands
			digits = whole
		}
		if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return tuple.AppendInt(dst, n), ""
		}
		if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
			return tuple.AppendUint(dst, n), ""
		}
		return dst, "write a whole number within 64 bits, or change types" + d.decimalHint(cell)
	case "float":
		if f, err := strconv.ParseFloat(d.plainNumber(cell), 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
			return tuple.AppendFloat(dst, f), ""
		}
		return dst, "write a number with no unit, or change types" + d.decimalHint(cell)
	case "time":
		t, remedy := parseTime(cell, d.dateOrder)
		return tuple.AppendString(dst, t.UTC().Format(time.RFC3339Nano)), remedy
	}
	if b, err := strconv.ParseBool(cell); err == nil {
		return tuple.AppendBool(dst, b), ""
	}
	return dst, "write true, false, 1 or 0, or change types"
}

// grouped matches, by decimal mark, a number whose thousands are set apart.
var grouped = map[string]*regexp.Regexp{
	"":  regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(([ '’\x{A0}\x{202F}]\d{3})+(\.\d*)?|(,\d{3})+\.\d+|(,\d{3}){2,})$`),
	".": regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([, '’\x{A0}\x{202F}]\d{3})+(\.\d*)?$`),
	",": regexp.MustCompile(`^[-+]?[1-9]\d{0,2}([. '’\x{A0}\x{202F}]\d{3})+(,\d*)?$`),
}

// plainNumber rewrites a number for strconv. What it cannot, strconv refuses.
func (d *dialect) plainNumber(cell string) string {
	mark := '.'
	if d.decimal == "," {
		mark = ','
	}
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	isSeparator := func(r rune) bool { return r != mark && (r < '0' || r > '9') && r != '-' && r != '+' }
	if strings.ContainsFunc(cell, isSeparator) && grouped[d.decimal].MatchString(cell) {
		cell = strings.Join(strings.FieldsFunc(cell, isSeparator), "")
	}
	if mark == '.' {
		return cell
	} else if strings.Contains(cell, ".") {
		return ""
	}
	return strings.Replace(cell, ",", ".", 1)
}

func (d *dialect) decimalHint(cell string) string {
	switch {
	case d.decimal == "," && strings.Contains(cell, "."):
		return `; if that is a decimal point, set decimal: "." in config`
	case d.decimal == "" && grouped["."].MatchString(cell):
		return `; set decimal: "," in config if that is a decimal comma, or decimal: "." if it sets thousands apart`
	case d.decimal != "," && strings.Contains(cell, ","):
		return `; if that is a decimal comma, set decimal: "," in config`
	case d.decimal == "" && grouped[","].MatchString(cell):
		return `; if the point sets thousands apart, set decimal: "," in config`
	}
	return ""
}
