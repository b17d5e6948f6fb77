package tradereport

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// Losses are drawn the same way in the console and in the plain report. A loss is no state, so they have no colour.

// LossTotal is the headline.
func LossTotal(s losses.Summary) paint.Line {
	least := ""
	switch {
	case s.LossUSD == nil && s.NotPriced > 0:
		return paint.Strong.F("%s of %s lost amounts that have no price", show.Number(s.NotPriced), show.Count(s.Trades, "trade"))
	case s.LossUSD == nil:
		return paint.Strong.S("the loss is not known")
	case s.Trades == 0:
		return paint.Strong.S("no trades")
	case s.Apart > 0:
		least = "at least "
	}
	return paint.Join(paint.Strong.S(least+show.Dollars(*s.LossUSD)+" lost"), paint.Text.F(" by %s of %s", show.Number(s.Losing), show.Count(s.Trades, "trade")))
}

// LossAsides are what the total leaves out.
func LossAsides(s losses.Summary) (asides []string) {
	var apart []string
	for _, kind := range []struct {
		n    int
		text string
	}{{s.NotPriced, "not priced"}, {s.NotReplayed, "not replayed"}, {s.Failed, "failed"}} {
		if kind.n > 0 {
			apart = append(apart, show.Number(kind.n)+" "+kind.text)
		}
	}
	if len(apart) > 0 {
		asides = append(asides, "not in the total: "+strings.Join(apart, ", "))
	}
	for _, burn := range s.GasBurnt {
		text := fmt.Sprintf("gas burnt on %s: %s", show.Count(burn.Reverts, "revert"), coin(burn.ChainID, burn.Wei))
		if burn.USD != nil {
			text += " (" + show.Dollars(*burn.USD) + ")"
		}
		asides = append(asides, text)
	}
	if s.GainUSD > 0 {
		asides = append(asides, "gains: "+show.Dollars(s.GainUSD))
	}
	return asides
}

// A Breakdown is the trades, divided one way.
type Breakdown struct {
	Title  string
	Groups []losses.Group
}

// Breakdowns are by cause, by pool and by attacker.
func Breakdowns(s losses.Sums) []Breakdown {
	return []Breakdown{{"By cause", s.ByCause}, {"By pool", s.ByPool}, {"By attacker", s.ByAttacker}}
}

// Bars draws at most height groups, the last of which may be the rest together. name writes an address.
func (b Breakdown) Bars(width, height int, name func(common.Address) string) (lines []paint.Line) {
	if len(b.Groups) == 0 {
		return []paint.Line{paint.Muted.S("none")}
	}
	groups, labels := slices.Clone(b.Groups[:min(len(b.Groups), height)]), []string(nil)
	for _, g := range groups {
		switch {
		case g.Cause != "":
			labels = append(labels, string(g.Cause))
		case g.ID != common.Hash{}:
			labels = append(labels, "v4 "+show.Short(g.ID))
		case g.Address == common.Address{}:
			labels = append(labels, "no known pool")
		default:
			labels = append(labels, name(g.Address))
		}
	}
	if last := height - 1; len(b.Groups) > height {
		groups[last].Total, labels[last] = losses.Together(b.Groups[last:]), show.Count(len(b.Groups)-last, "other")
	}
	labelWidth, sumWidth, countWidth, largest := 0, 0, 0, 0.0
	sums, counts := make([]string, len(groups)), make([]string, len(groups))
	for i, g := range groups {
		if sums[i], counts[i] = "–", "×"+show.Number(g.Trades); g.LossUSD != nil {
			sums[i] = show.Dollars(*g.LossUSD)
		}
		if g.Apart > 0 && g.LossUSD != nil {
			counts[i] += ", " + show.Number(g.Apart) + " apart"
		}
		labelWidth, largest = max(labelWidth, paint.Text.S(labels[i]).Width()), max(largest, g.USD())
		sumWidth, countWidth = max(sumWidth, len(sums[i])), max(countWidth, len(counts[i])-1)
	}
	labelWidth = min(labelWidth, max(15, width-sumWidth-countWidth-14))
	cells := max(0, min(32, width-labelWidth-sumWidth-countWidth-5))
	for i, g := range groups {
		bar := ""
		if g.USD() > 0 && cells > 0 {
			bar = strings.Repeat("▆", max(1, int(math.Round(g.USD()/largest*float64(cells)))))
		}
		lines = append(lines, paint.Join(paint.Text.S(labels[i]).Fit(labelWidth), paint.Gap(2), paint.Muted.S(bar).Fit(cells+1),
			paint.Text.F("%*s", sumWidth, sums[i]), paint.Gap(2), paint.Muted.S(counts[i])).Clip(width))
	}
	return lines
}

// LossChart is the losses over time, above a line with the first and the last time. It is nil if there are none.
func LossChart(periods []losses.Period, width, height int) (lines []paint.Line, peak string) {
	highest := 0.0
	for _, p := range periods {
		highest = max(highest, p.USD())
	}
	if highest == 0 || len(periods) < 8 || width < len(periods) || height < 2 {
		return nil, ""
	}
	pitch, levels := min(2, (width+1)/len(periods)), height-1
	for at := levels - 1; at >= 0; at-- {
		var line paint.Line
		for _, p := range periods {
			cell := paint.Gap(1)
			if p.USD() > 0 {
				cell = paint.Muted.S(paint.Eighths(max(1, int(math.Round(p.USD()/highest*float64(8*levels)))) - 8*at))
			} else if at == 0 {
				cell = paint.Rule.S("·")
			}
			line = paint.Join(line, cell, paint.Gap(pitch-1))
		}
		lines = append(lines, line)
	}
	first, last := show.Ends(periods[0].From, periods[len(periods)-1].To)
	return append(lines, paint.Spread(paint.Muted.S(first), paint.Muted.S(last), (len(periods)-1)*pitch+1)), "peak " + show.Dollars(highest)
}

// Loss is a trade's, in dollars or else as a share. It is "" if there was none, or it is not known.
func Loss(t *losses.Trade) string {
	switch g := t.Loss; {
	case g == nil || g.Share == 0:
		return ""
	case g.USD != nil:
		return show.Dollars(-*g.USD)
	}
	return "-" + show.Percent(t.Loss.Share)
}

// TradeLine is one of the ranked trades. What is left of the width goes to its action, and then to its finding.
func TradeLine(e losses.Entry, style paint.Style, timeLayout string, hash func(common.Hash) string, width int) paint.Line {
	const sumWidth, causeWidth, actionWidth = 12, 15, 26
	loss := cmp.Or(e.Loss, &forensics.Gap{})
	sum, share := strings.ReplaceAll(string(e.Status), "-", " "), ""
	if loss.USD != nil {
		sum = show.Dollars(*loss.USD)
	}
	if loss.Share > 0 {
		share = show.Percent(loss.Share)
	} else if e.GasBurnt != "" && loss.USD != nil {
		sum = "only gas"
	}
	line := paint.Join(style.F("%*s", sumWidth, sum), paint.Muted.F("%7s", share), paint.Gap(2), style.S(string(e.Cause)).Fit(causeWidth), paint.Gap(2))
	end := paint.Muted.S(hash(e.TxHash))
	if !e.Time.IsZero() {
		end = paint.Join(paint.Muted.S(e.Time.UTC().Format(timeLayout)), paint.Gap(2), end)
	}
	room := width - line.Width() - end.Width() - 2
	switch why := cmp.Or(e.Error, e.Finding); {
	case room < 8:
		return paint.Join(line, end)
	case e.Action == "" || e.Error != "":
		line = paint.Join(line, paint.Muted.S(why).Fit(room))
	case room < 2*actionWidth:
		line = paint.Join(line, style.S(e.Action).Fit(room))
	default:
		line = paint.Join(line, style.S(e.Action).Fit(actionWidth), paint.Gap(2), paint.Muted.S(why).Fit(room-actionWidth-2))
	}
	return paint.Join(line, paint.Gap(2), end)
}

// TradeTimes is the layout for the times of these trades.
func TradeTimes(periods []losses.Period) string {
	if len(periods) == 0 {
		return time.DateOnly
	} else if layout := show.AxisLayout(periods[0].From, periods[len(periods)-1].To); layout != "01-02" {
		return layout
	}
	return "01-02 15:04"
}
