package tradereport

import (
	"cmp"
	"fmt"
	"math"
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
	trades := show.Count(s.Trades, "trade")
	switch {
	case s.LossUSD == nil && s.NotPriced > 0:
		return paint.Strong.F("%s of %s lost amounts that have no price", show.Number(s.NotPriced), trades)
	case s.LossUSD == nil:
		return paint.Strong.S("the loss is not known")
	case s.Trades == 0:
		return paint.Strong.S("no trades")
	}
	total := show.Dollars(*s.LossUSD) + " lost"
	if s.Apart > 0 {
		total = "at least " + total
	}
	return paint.Join(paint.Strong.S(total), paint.Text.F(" by %s of %s", show.Number(s.Losing), trades))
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

// Rivals ranks those who won races against the trades.
func Rivals(rivals []losses.Rival, name func(common.Address) string) (lines []paint.Line) {
	for _, r := range rivals {
		text := fmt.Sprintf("%s  won %s", name(r.Address), show.Count(r.Races, "race"))
		if r.GasBurntUSD > 0 {
			text += ", which burnt " + show.Dollars(r.GasBurntUSD) + " of gas"
		}
		lines = append(lines, paint.Text.S(text))
	}
	return lines
}

// A barRow is one group's line of a bar chart.
type barRow struct {
	label, sum, count string
	usd               float64
}

func newBarRow(label string, total losses.Total) barRow {
	row := barRow{label: label, sum: "–", count: "×" + show.Number(total.Trades), usd: total.USD()}
	if total.LossUSD != nil {
		row.sum = show.Dollars(*total.LossUSD)
		if total.Apart > 0 {
			row.count += ", " + show.Number(total.Apart) + " apart"
		}
	}
	return row
}

func groupLabel(g losses.Group, name func(common.Address) string) string {
	switch {
	case g.Cause != "":
		return string(g.Cause)
	case g.ID != common.Hash{}:
		return "pool " + show.Short(g.ID)
	case g.Address == common.Address{}:
		return "no known pool"
	}
	return name(g.Address)
}

// Bars draws at most height groups, the last of which may be the rest together. name writes an address.
func (b Breakdown) Bars(width, height int, name func(common.Address) string) (lines []paint.Line) {
	if len(b.Groups) == 0 {
		return []paint.Line{paint.Muted.S("none")}
	}
	var rows []barRow
	for _, g := range b.Groups[:min(len(b.Groups), height)] {
		rows = append(rows, newBarRow(groupLabel(g, name), g.Total))
	}
	if len(b.Groups) > height {
		rest := b.Groups[height-1:]
		rows[height-1] = newBarRow(show.Count(len(rest), "other"), losses.Together(rest))
	}

	var labelWidth, sumWidth, countWidth int
	var largest float64
	for _, row := range rows {
		labelWidth = max(labelWidth, paint.Text.S(row.label).Width())
		sumWidth = max(sumWidth, len(row.sum))
		countWidth = max(countWidth, len(row.count)-1) // × takes two bytes
		largest = max(largest, row.usd)
	}
	labelWidth = min(labelWidth, max(15, width-sumWidth-countWidth-14))
	cells := max(0, min(32, width-labelWidth-sumWidth-countWidth-5))
	for _, row := range rows {
		bar := ""
		if row.usd > 0 && cells > 0 {
			bar = strings.Repeat("▆", max(1, int(math.Round(row.usd/largest*float64(cells)))))
		}
		line := paint.Join(
			paint.Text.S(row.label).Fit(labelWidth), paint.Gap(2),
			paint.Muted.S(bar).Fit(cells+1),
			paint.Text.F("%*s", sumWidth, row.sum), paint.Gap(2),
			paint.Muted.S(row.count),
		)
		lines = append(lines, line.Clip(width))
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
	pitch := min(2, (width+1)/len(periods))
	levels := height - 1
	for at := levels - 1; at >= 0; at-- {
		var line paint.Line
		for _, p := range periods {
			cell := paint.Gap(1)
			if p.USD() > 0 {
				eighths := max(1, int(math.Round(p.USD()/highest*float64(8*levels))))
				cell = paint.Muted.S(paint.Eighths(eighths - 8*at))
			} else if at == 0 {
				cell = paint.Rule.S("·")
			}
			line = paint.Join(line, cell, paint.Gap(pitch-1))
		}
		lines = append(lines, line)
	}
	first, last := show.Ends(periods[0].From, periods[len(periods)-1].To)
	axis := paint.Spread(paint.Muted.S(first), paint.Muted.S(last), (len(periods)-1)*pitch+1)
	return append(lines, axis), "peak " + show.Dollars(highest)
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
func TradeLine(
	e losses.Entry, style paint.Style, timeLayout string, hash func(common.Hash) string, width int,
) paint.Line {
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
	cause := style.S(string(e.Cause)).Fit(causeWidth)
	line := paint.Join(style.F("%*s", sumWidth, sum), paint.Muted.F("%7s", share), paint.Gap(2), cause, paint.Gap(2))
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
		action := style.S(e.Action).Fit(actionWidth)
		line = paint.Join(line, action, paint.Gap(2), paint.Muted.S(why).Fit(room-actionWidth-2))
	}
	return paint.Join(line, paint.Gap(2), end)
}

// TradeTimes is the layout for the times of these trades.
func TradeTimes(periods []losses.Period) string {
	if len(periods) == 0 {
		return time.DateOnly
	}
	if layout := show.AxisLayout(periods[0].From, periods[len(periods)-1].To); layout != "01-02" {
		return layout
	}
	return "01-02 15:04"
}
