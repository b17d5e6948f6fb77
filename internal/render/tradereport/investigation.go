// Package tradereport words investigations, losses and the analyst's answers.
package tradereport

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// An investigation is drawn the same way in the console and in the plain report.
// Colour means an execution's state, so it has none.

// Headline is the cause, after what a searcher's transaction is, and how it is known.
func Headline(r *forensics.Report) paint.Line { return headline(r, "") }

func headline(r *forensics.Report, code string) paint.Line {
	line := paint.Strong.S(string(r.Cause))
	switch {
	case r.Role == "" || r.Role == "trade":
	case r.Cause == forensics.NormalVariance, r.Cause == forensics.Benefited, r.Cause == forensics.Unknown:
		line = paint.Strong.S(r.Role)
	default:
		line = paint.Strong.S(r.Role + ", " + string(r.Cause))
	}
	if code != "" {
		line = paint.Join(line, paint.Muted.S("  "+code))
	}
	if r.Basis == "logs" {
		return paint.Join(line, paint.Text.S("  from logs, not replayed"))
	}
	return paint.Join(line, paint.Muted.S("  shown by replay"))
}

// Place says where the transaction is.
func Place(r *forensics.Report) string {
	return fmt.Sprintf("#%d in block %s on %s", r.Index, show.Number(r.Block), chains.Known(r.ChainID).Name)
}

// Cited is a finding, followed by its citations.
func Cited(style paint.Style, f forensics.Finding, width int) []paint.Line {
	return withCitations(style.Wrap(paint.Sentence(f.Text()), width), f.Cites(), width)
}

func withCitations(lines []paint.Line, ids []string, width int) []paint.Line {
	cites := paint.Muted.S("[" + strings.Join(ids, " ") + "]")
	last := len(lines) - 1
	if last >= 0 && lines[last].Width()+1+cites.Width() <= width {
		lines[last] = paint.Join(lines[last], paint.Gap(1), cites)
		return lines
	}
	return append(lines, cites)
}

func amountOf(text string) *big.Int {
	n, ok := new(big.Int).SetString(text, 10)
	if !ok {
		return new(big.Int)
	}
	return n
}

// The widths of the columns before a flow's bar.
const (
	verbWidth  = 6
	labelWidth = 11
)

// Flows draws each asset's expected amount over its realized one, as bars.
func Flows(r *forensics.Report, width int) (lines []paint.Line) {
	cells := max(4, min(40, width-labelWidth-verbWidth-32))
	for _, f := range r.Flows {
		lines = append(lines, flowBars(f, cells)...)
	}
	if text := net(r); text != "" {
		lines = append(lines, paint.Muted.Wrap(text, width)...)
	}
	return lines
}

func flowBars(f forensics.Flow, cells int) (lines []paint.Line) {
	realized := amountOf(f.Realized)
	expected := new(big.Int)
	if f.Expected != nil {
		expected = amountOf(*f.Expected)
	}
	longest := slices.MaxFunc([]*big.Int{realized, expected, big.NewInt(1)}, (*big.Int).CmpAbs)
	row := func(verb, label string, amount *big.Int, style paint.Style) {
		size := new(big.Int).Abs(amount)
		share, _ := new(big.Rat).SetFrac(size, new(big.Int).Abs(longest)).Float64()
		text := show.Rounded(size, f.Decimals) + " " + f.Symbol
		if f.Symbol == "" {
			text = show.Rounded(size, 0) + " base units"
		}
		bar := strings.Repeat("▆", int(share*float64(cells)+0.5))
		lines = append(lines, paint.Join(
			paint.Text.S(verb).Fit(verbWidth),
			paint.Muted.S(label).Fit(labelWidth),
			style.S(bar).Fit(cells+2),
			style.S(text),
		))
	}
	verb, opposite := "gets", "pays"
	if realized.Sign() < 0 || (realized.Sign() == 0 && expected.Sign() < 0) {
		verb, opposite = opposite, verb
	}
	switch {
	case f.Expected == nil:
		row(verb, "realized", realized, paint.Text)
	case expected.Cmp(realized) == 0:
		row(verb, "either way", realized, paint.Text)
	case expected.Sign()*realized.Sign() < 0:
		row(opposite, "expected", expected, paint.Muted)
		row(verb, "realized", realized, paint.Text)
	default:
		row(verb, "expected", expected, paint.Muted)
		row("", "realized", realized, paint.Text)
	}
	if f.Symbol == "" && f.Asset != "native" {
		lines = append(lines, paint.Join(paint.Gap(verbWidth), paint.Muted.S("of "+f.Asset)))
	}
	return lines
}

func coin(chainID uint64, wei string) string {
	if symbol := chains.Known(chainID).Coin; symbol != "" {
		return show.Rounded(amountOf(wei), 18) + " " + symbol
	}
	return wei + " wei"
}

var roleMarks = map[string]string{
	"front-run": "F", "back-run": "B", "earlier-trade": "E", "state-change": "S", "jit": "J",
}

// BlockStrip draws the block with a cell for each transaction, and marks the trade and its culprits.
func BlockStrip(r *forensics.Report, width int) (line paint.Line) {
	marks := map[int]paint.Line{r.Index: paint.Strong.S("T")}
	for _, c := range slices.Backward(r.Culprits) {
		marks[c.Index] = paint.Strong.S(roleMarks[c.Role])
	}
	// A long stretch with no mark is given as a count.
	longest := max(1, (width-2*len(marks))/(2*(len(marks)+1)))
	for i := 0; i < r.BlockSize; {
		run := 0
		for i+run < r.BlockSize && marks[i+run] == nil {
			run++
		}
		switch {
		case run == 0:
			line = paint.Join(line, marks[i], paint.Gap(1))
			run = 1
		case run > max(longest, 3):
			line = paint.Join(line, paint.Muted.F("·· %d ·· ", run))
		default:
			line = paint.Join(line, paint.Muted.S(strings.Repeat("· ", run)))
		}
		i += run
	}
	return line.Clip(width)
}

// Culprit is one line on a neighbour.
func Culprit(c forensics.Culprit, hash func(common.Hash) string) paint.Line {
	place := paint.Text.F(" #%-4d%-15s", c.Index, c.Role)
	line := paint.Join(paint.Strong.S(roleMarks[c.Role]), place, paint.Muted.S(hash(c.TxHash)))
	switch g := c.Restores; {
	case g != nil && g.Share > 0:
		return paint.Join(line, paint.Text.F("  cost it %s", g))
	case g != nil && g.Share < 0:
		return paint.Join(line, paint.Text.F("  gave it %s", g))
	}
	return line
}

// Tried is the hypotheses in turn, up to the cause.
func Tried(r *forensics.Report) []forensics.Hypothesis {
	if i := slices.IndexFunc(r.Hypotheses, func(h forensics.Hypothesis) bool { return h.Cause == r.Cause }); i >= 0 {
		return r.Hypotheses[:i+1]
	}
	return r.Hypotheses
}

// Decision is what became of one hypothesis.
func Decision(h forensics.Hypothesis, width int) []paint.Line {
	const causeWidth = 19
	mark := "✗ "
	style := paint.Muted
	text := h.Finding.Text()
	switch h.Status {
	case forensics.Holds:
		mark = "✓ "
		style = paint.Text
		text = "holds"
	case forensics.Untested:
		mark = "? "
	}
	textWidth := width - causeWidth
	body := withCitations(style.Wrap(text, textWidth), h.Finding.Cites(), textWidth)
	return paint.Hang(style.S(mark+string(h.Cause)).Fit(causeWidth), body)
}

// Step is one piece of the trail.
func Step(e forensics.Evidence, style paint.Style, width int) []paint.Line {
	const headWidth = 20
	head := paint.Join(paint.Strong.S(e.ID).Fit(4), paint.Muted.S(e.Step))
	return paint.Hang(head.Fit(headWidth), style.Wrap(e.Text, width-headWidth))
}

// Pools lists the pools that the trade went through.
func Pools(r *forensics.Report) (lines []paint.Line) {
	for _, p := range r.Pools {
		proof := "unproven"
		if p.Proven {
			proof = "proven Uniswap"
		}
		kind := paint.Muted.F("  %s, %s", p.Protocol, proof)
		lines = append(lines, paint.Join(paint.Text.S(strings.TrimSpace(p.Pair+"  "+show.Name(p.Address))), kind))
	}
	return lines
}

// Investigation is the whole report, with its trail.
func Investigation(r *forensics.Report, width int) []paint.Line {
	lines := []paint.Line{headline(r, r.Code), paint.Muted.S(show.Hex(r.TxHash)), paint.Muted.S(Place(r)), nil}
	for _, f := range Findings(r) {
		lines = append(lines, Cited(paint.Text, f, width)...)
	}
	section := func(title string, body ...paint.Line) {
		if len(body) > 0 {
			lines = slices.Concat(lines, []paint.Line{nil, paint.Strong.S(title)}, body)
		}
	}
	section("Trader "+Trader(r), slices.Concat(Flows(r, width), Costs(r, width), Attacker(r))...)
	section("Traders", traders(r)...)
	block := []paint.Line{BlockStrip(r, width)}
	for _, c := range r.Culprits {
		block = append(block, Culprit(c, fullHash))
	}
	section("Block", block...)
	section("Pools", Pools(r)...)
	var decisions, trail []paint.Line
	for _, h := range Tried(r) {
		decisions = append(decisions, Decision(h, width)...)
	}
	for _, e := range r.Trail {
		trail = append(trail, Step(e, paint.Text, width)...)
	}
	section("Decision", decisions...)
	section("Trail", trail...)
	return slices.Concat(lines, []paint.Line{nil}, Advice(r, width), Looks(r, width))
}

func traders(r *forensics.Report) (lines []paint.Line) {
	for _, account := range r.Traders {
		lines = append(lines, paint.Text.S(show.NameAndHex(account)))
	}
	return lines
}

func shortHash(h common.Hash) string { return show.Short(h) }

func fullHash(h common.Hash) string { return show.Hex(h) }

// Findings starts with the summary, and leaves out those that only repeat the decisions.
func Findings(r *forensics.Report) []forensics.Finding {
	findings := slices.Clone(r.Findings)
	if r.Cause == forensics.Unknown {
		findings = slices.Delete(findings, 1, min(len(findings), 1+len(r.Hypotheses)))
	}
	if r.Summary == nil {
		return findings
	}
	findings = slices.DeleteFunc(findings, func(f forensics.Finding) bool { return f.Text() == r.Summary.Text() })
	return slices.Insert(findings, 0, *r.Summary)
}

// Trader names the accounts that were measured.
func Trader(r *forensics.Report) string {
	var names []string
	for _, account := range r.Trader {
		names = append(names, show.Name(account))
	}
	return strings.Join(names, " + ")
}
