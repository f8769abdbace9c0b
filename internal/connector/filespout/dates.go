package filespout

import (
	"regexp"
	"strings"
	"time"
)

const (
	dayFirst   = "day-first"
	monthFirst = "month-first"
)

// timeParts matches the three parts of a date, then perhaps a clock, AM or PM, and a zone.
var timeParts = regexp.MustCompile(`^(\w+)(?:[-/ ]|\. ?)(\w+)(?:[-/ ]|[.,] ?)(\d+)` +
	`(?:(?:T|,? +)(\d\d?:\d\d)(:\d\d(?:[.,]\d+)?)?[ \x{202F}]?([AP]M)? ?(Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?$`)

// parseTime takes a time with no zone as UTC. It does not guess which of two numbers is the day.
func parseTime(cell, order string) (_ time.Time, remedy string) {
	for _, layout := range [...]string{time.DateTime, time.RFC3339, time.DateOnly} {
		if t, err := time.ParseInLocation(layout, cell, time.UTC); err == nil {
			return t, ""
		}
	}
	const unknown = "write a real date and time, such as 2019-03-23 20:21:09, or change types"
	const longest = 64
	if len(cell) > longest {
		return time.Time{}, unknown
	}
	parts := timeParts.FindStringSubmatch(strings.ToUpper(cell))
	if isNumber(cell) {
		return time.Time{}, "that is a number, as a spreadsheet saves a date that is not formatted as one; format the column as dates, or change types"
	} else if parts == nil {
		return time.Time{}, unknown
	}
	clock, clockLayout := clockOf(parts[4], parts[5], parts[6], parts[7])
	read := func(layouts ...string) (time.Time, bool) {
		for _, layout := range layouts {
			if t, err := time.ParseInLocation(layout+clockLayout, strings.Join(parts[1:4], " ")+clock, time.UTC); err == nil {
				return t, true
			}
		}
		return time.Time{}, false
	}
	if t, ok := read("2006 1 2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06"); ok {
		return t, ""
	}
	asDayFirst, fitsDayFirst := read("2 1 2006", "2 1 06")
	asMonthFirst, fitsMonthFirst := read("1 2 2006", "1 2 06")
	certain := order == "" && len(parts[3]) == 4 && (fitsDayFirst != fitsMonthFirst || asDayFirst.Equal(asMonthFirst))
	switch {
	case fitsDayFirst && (order == dayFirst || certain):
		return asDayFirst, ""
	case fitsMonthFirst && (order == monthFirst || certain):
		return asMonthFirst, ""
	case !fitsDayFirst && !fitsMonthFirst:
		return time.Time{}, unknown
	case order == "":
		return time.Time{}, "the day may come before or after the month; set date_order: day-first or month-first in config"
	}
	return time.Time{}, "that is no date when date_order is " + order + "; correct one or the other"
}

// clockOf writes the time of day in one way, and gives its layout.
func clockOf(minutes, seconds, half, zone string) (text, layout string) {
	if minutes == "" {
		return "", ""
	}
	if seconds == "" {
		seconds = ":00"
	}
	text, layout = " "+minutes+seconds+half, " 15:04:05"
	if half != "" {
		layout = " 3:04:05PM"
	}
	if zone != "" && (zone[0] == '+' || zone[0] == '-') {
		return text + (strings.ReplaceAll(zone, ":", "") + "00")[:5], layout + "-0700"
	}
	return text, layout
}
