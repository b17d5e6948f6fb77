package fields

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	errTime = errors.New("give a time such as 2026-12-01T09:30:00Z, or Unix seconds or milliseconds")

	unixTime = regexp.MustCompile(`^(\d{9,10}|\d{12,13}|\d{16}|\d{19})(?:[.,](\d{1,9}))?$`)
	serial   = regexp.MustCompile(`^\d{5}([.,]\d+)?$`)
	// A moment is a date, and then perhaps a clock and a zone.
	moment = regexp.MustCompile(`(?i)^(.*?)(?:(?:T|,? (?:at )?|_)` +
		`(\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?) ?` +
		`(Z|UTC|GMT|(?:UTC|GMT)?[+-]\d\d(?::?\d\d)?)?(?: \(.*\)| UTC)?)?$`)
	dayFirst  = regexp.MustCompile(`^(\d{1,2})([-/.])(\d{1,2})[-/.](\d{4}|\d\d)$`)
	basicTime = regexp.MustCompile(`^(\d{8})T(\d\d)(\d\d)(\d\d)`)
	weekday   = regexp.MustCompile(`(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? `)

	dateLayouts = []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102",
		"2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006", "Jan-2-2006",
	}
	clockLayouts = []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM"}
)

func (r *Reader) parseTime(text string) (time.Time, error) { return r.parseTimeIn(text, r.Zone) }

func (r *Reader) parseTimeIn(text string, zone *time.Location) (time.Time, error) {
	t, err := time.Parse(time.RFC3339Nano, text)
	if err != nil {
		t, err = r.parseOtherTime(strings.Join(strings.Fields(whole(text)), " "), zone)
	}
	t = t.UTC()
	if err == nil && (t.Year() < 1970 || t.Year() > 9999) {
		err = errTime
	}
	return t, err
}

func (r *Reader) parseOtherTime(text string, zone *time.Location) (time.Time, error) {
	if m := unixTime.FindStringSubmatch(text); m != nil {
		// Its length gives its unit, so the seconds are what is left after whole thousands.
		split := len(m[1]) - (len(m[1])-9)/3*3
		seconds, _ := strconv.ParseInt(m[1][:split], 10, 64)
		nanos, _ := strconv.ParseInt((m[1][split:] + m[2] + "000000000")[:9], 10, 64)
		return time.Unix(seconds, nanos), nil
	}
	m := moment.FindStringSubmatch(weekday.ReplaceAllString(basicTime.ReplaceAllString(text, "$1 $2:$3:$4"), ""))
	switch {
	case scientific.MatchString(text):
		return time.Time{}, errors.New("a spreadsheet has rounded it: export the column as text")
	case serial.MatchString(text):
		const reason = "it looks like a spreadsheet's day number: format the column as a date, year first"
		return time.Time{}, errors.New(reason)
	case m == nil:
		return time.Time{}, errTime
	}
	date, err := r.parseDate(m[1])
	if err != nil {
		return date, err
	}
	clock, ok := tryLayouts(clockLayouts, strings.ToUpper(strings.ReplaceAll(cmp.Or(m[2], "0:00"), " ", "")))
	if m[3] != "" {
		named := strings.TrimLeft(strings.ToUpper(m[3]), "ZUTCGM")
		offset, valid := tryLayouts([]string{"Z07:00", "Z0700", "Z07"}, cmp.Or(named, "Z"))
		_, seconds := offset.Zone()
		zone = time.FixedZone("", seconds)
		ok = ok && valid
	}
	if !ok {
		return date, errTime
	}
	if zone == nil {
		r.Note("times that name no zone are read as UTC: pass --zone if they are not")
		zone = time.UTC
	}
	year, month, day := date.Date()
	hour, minute, second := clock.Clock()
	return time.Date(year, month, day, hour, minute, second, clock.Nanosecond(), zone), nil
}

func (r *Reader) parseDate(text string) (time.Time, error) {
	if m := dayFirst.FindStringSubmatch(text); m != nil {
		day, _ := strconv.Atoi(m[1])
		month, _ := strconv.Atoi(m[3])
		switch {
		case len(m[4]) == 2 && r.Dates == "":
			return time.Time{}, ambiguous("any of its parts could be the year")
		case r.Dates == "" && day <= 12 && month <= 12 && day != month:
			return time.Time{}, ambiguous("the day or the month could be first")
		case r.Dates == "mdy", r.Dates == "" && month > 12:
			day, month = month, day
		}
		text = fmt.Sprintf("%s-%d-%d", ("20" + m[4])[len(m[4])-2:], month, day)
	}
	date, ok := tryLayouts(dateLayouts, strings.ReplaceAll(text, ",", ""))
	if !ok {
		return date, errTime
	}
	return date, nil
}

func tryLayouts(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func ambiguous(why string) error {
	return fmt.Errorf("it is ambiguous, since %s: pass --dates dmy or --dates mdy", why)
}
