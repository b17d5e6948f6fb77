// Package chart draws the divergence rate over time.
package chart

import (
	"math"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// minPeriods is the fewest that make a chart.
const minPeriods = 8

func rate(p engine.Period) float64 { return float64(p.Divergent) / float64(max(1, p.Verifiable)) }

func peak(periods []engine.Period) (highest float64) {
	for _, p := range periods {
		highest = max(highest, rate(p))
	}
	return highest
}

// level is one line of bars, counted from the bottom, of a chart in which the peak has the whole height.
func level(periods []engine.Period, at, height, pitch int) (line paint.Line) {
	top := peak(periods)
	for _, p := range periods {
		cell := paint.Gap(1)
		switch {
		case p.Divergent > 0:
			// Any divergence stands clear of the base line.
			filled := max(2, int(math.Round(rate(p)/top*float64(8*height-1))))
			cell = paint.Acked.S(paint.Eighths(filled - 8*at))
		case at == 0 && p.Verifiable > 0:
			cell = paint.Rule.S(paint.Eighths(1))
		case at == 0:
			cell = paint.Rule.S("·")
		}
		line = paint.Join(line, cell, paint.Gap(pitch-1))
	}
	return line
}

// Small is one line, or nil if there is nothing to see.
func Small(periods []engine.Period) paint.Line {
	if len(periods) < minPeriods || peak(periods) == 0 {
		return nil
	}
	span := ""
	if from, to := periods[0].From, periods[len(periods)-1].To; !from.IsZero() {
		span = " " + show.Age(to.Sub(from))
	}
	return paint.Join(paint.Muted.S("rate "), level(periods, 0, 1, 1), paint.Muted.S(span))
}

// Large has its scale, and is nil if there is nothing to see.
func Large(periods []engine.Period, width int) (lines []paint.Line) {
	const height, scaleWidth = 4, 8
	if len(periods) < minPeriods || peak(periods) == 0 {
		return nil
	}
	pitch := max(1, min(2, (width-scaleWidth)/len(periods)))
	for at := height - 1; at >= 0; at-- {
		scale := ""
		switch at {
		case height - 1:
			scale = show.Percent(peak(periods))
		case 0:
			scale = "0%"
		}
		label := paint.Muted.F("%6s", scale).Fit(scaleWidth)
		lines = append(lines, paint.Join(label, level(periods, at, height, pitch)))
	}
	first, last := "first", "last"
	if from := periods[0].From; !from.IsZero() {
		first, last = show.Ends(from, periods[len(periods)-1].To)
	}
	axis := paint.Spread(paint.Muted.S(first), paint.Muted.S(last), (len(periods)-1)*pitch+1)
	return append(lines, paint.Join(paint.Gap(scaleWidth), axis))
}
