// Package show writes hashes, addresses, numbers and times as people read them.
package show

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

type byteser interface{ Bytes() []byte }

// Hex is a whole hash or address, in lower case.
func Hex(v byteser) string { return hexutil.Encode(v.Bytes()) }

// Short is a hash or address as 0x34d5…4428.
func Short(v byteser) string {
	s := Hex(v)
	return s[:6] + "…" + s[len(s)-4:]
}

// Asset is a token's address, or for the zero address "native".
func Asset(a common.Address) string {
	if a == (common.Address{}) {
		return "native"
	}
	return Hex(a)
}

// Number groups thousands: 48,166,831.
func Number[N int | uint64](n N) string { return group(strconv.FormatUint(uint64(n), 10)) }

// Count is a number with its noun: "1 line", "2 lines".
func Count[N int | uint64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Units writes base units as whole units, exactly.
func Units(amount *big.Int, decimals int) string {
	digits := amount.String()
	if short := decimals + 1 - len(digits); short > 0 {
		digits = strings.Repeat("0", short) + digits
	}
	point := len(digits) - decimals
	if fraction := strings.TrimRight(digits[point:], "0"); fraction != "" {
		return group(digits[:point]) + "." + fraction
	}
	return group(digits[:point])
}

// Rounded is Units for a signed amount, with a fraction cut to about six significant digits.
func Rounded(amount *big.Int, decimals int) string {
	const significant = 6
	size := new(big.Int).Abs(amount)
	if drop := min(decimals, len(size.String())-significant); drop > 0 {
		size, decimals = size.Quo(size, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(drop)), nil)), decimals-drop
	}
	if amount.Sign() < 0 {
		return "-" + Units(size, decimals)
	}
	return Units(size, decimals)
}

// Dollars writes a sum to the cent.
func Dollars(usd float64) string {
	whole, cents, _ := strings.Cut(strconv.FormatFloat(usd, 'f', 2, 64), ".")
	if digits, negative := strings.CutPrefix(whole, "-"); negative {
		return "-$" + group(digits) + "." + cents
	}
	return "$" + group(whole) + "." + cents
}

// Percent writes a share with one decimal, and never rounds to none or to all.
func Percent(share float64) string {
	switch {
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share < 1 && share >= 0.9995:
		return ">99.9%"
	}
	return fmt.Sprintf("%.1f%%", share*100)
}

// Age writes a duration in its largest useful unit.
func Age(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%d s", max(0, int(d.Seconds())))
	case d < 2*time.Hour:
		return fmt.Sprintf("%d min", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h", int(d.Hours()))
	}
	return fmt.Sprintf("%d days", int(d.Hours()/24))
}

// Span reads a length of time, which may be in days or weeks: 90m, 7d.
func Span(text string) (time.Duration, error) {
	unit := time.Duration(1)
	if days := map[string]time.Duration{"d": 1, "w": 7}[text[max(0, len(text)-1):]]; days > 0 {
		text, unit = text[:len(text)-1]+"h", 24*days
	}
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 || d > math.MaxInt64/unit {
		return 0, errors.New("give a length of time such as 90m, 24h or 7d")
	}
	return d * unit, nil
}

// Since reads a moment: so long before now, or a date or time, in UTC unless it says otherwise.
func Since(text string, now time.Time) (time.Time, error) {
	if d, err := Span(text); err == nil {
		return now.Add(-d), nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%.30q is neither a length of time such as 24h or 7d, nor a date such as 2026-12-01", text)
}

// Time writes a moment in UTC, which is what records and chains use.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// AxisLayout is for times, or over more than a day for dates, with their years where those differ.
func AxisLayout(from, to time.Time) string {
	switch {
	case to.Sub(from) <= 24*time.Hour:
		return "15:04"
	case from.UTC().Year() != to.UTC().Year():
		return time.DateOnly
	}
	return "01-02"
}

// Ends writes the two ends of a chart's axis.
func Ends(from, to time.Time) (first, last string) {
	layout := AxisLayout(from, to)
	return from.UTC().Format(layout), to.UTC().Format(layout)
}

func group(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
