// Package show writes hashes, addresses, numbers and times as people read them.
package show

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

type byteser interface{ Bytes() []byte }

// Hex is a whole hash or address, in lower case.
func Hex(v byteser) string { return hexutil.Encode(v.Bytes()) }

// Short is a hash or address as 0x34d5…4428.
func Short(v byteser) string {
	b := v.Bytes()
	return "0x" + hex.EncodeToString(b[:2]) + "…" + hex.EncodeToString(b[len(b)-2:])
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
		size = size.Quo(size, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(drop)), nil))
		decimals = decimals - drop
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

func group(digits string) string {
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}
