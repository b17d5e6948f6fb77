package chart

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/render/paint"
)

// Levels draws a column for each amount. The lowest is the thinnest bar, and not none, since the scale starts there.
func Levels(amounts []*big.Int, height int) []paint.Line {
	low := slices.MinFunc(amounts, (*big.Int).Cmp)
	above := func(amount *big.Int) float64 {
		difference, _ := new(big.Int).Sub(amount, low).Float64()
		return difference
	}
	spread := max(1, above(slices.MaxFunc(amounts, (*big.Int).Cmp)))
	lines := make([]paint.Line, height)
	for row := range lines {
		var bars strings.Builder
		for _, amount := range amounts {
			level := 1 + int(math.Round(above(amount)/spread*float64(8*height-1)))
			bars.WriteString(paint.Eighths(level - 8*(height-1-row)))
		}
		lines[row] = paint.Muted.S(bars.String())
	}
	return lines
}
