package show

import (
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Short(common.HexToAddress("0xAB0000000000000000000000000000000000CDEF")), "0xab00…cdef"},
		{Number(48166831), "48,166,831"},
		{Number(999), "999"},
		{Count(1, "line") + ", " + Count(1000, "line"), "1 line, 1,000 lines"},
		{Units(big.NewInt(250000), 6), "0.25"},
		{Units(big.NewInt(1), 18), "0.000000000000000001"},
		{Units(big.NewInt(1234000000), 6), "1,234"},
		{Units(big.NewInt(0), 6), "0"},
		{Units(big.NewInt(1200), 0), "1,200"},
		{Percent(1.0 / 58), "1.7%"},
		{Percent(1.0 / 100000), "<0.1%"},
		{Percent(99999.0 / 100000), ">99.9%"},
		{Percent(0), "0.0%"},
		{Rounded(big.NewInt(-1234567891), 9), "-1.23456"},
		{Rounded(big.NewInt(123456789100), 2), "1,234,567,891"},
		{Dollars(-1234.5), "-$1,234.50"},
		{Age(-time.Second), "0 s"},
		{Age(10 * time.Minute), "10 min"},
		{Age(72 * time.Hour), "3 days"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
