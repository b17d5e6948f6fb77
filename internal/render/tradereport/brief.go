package tradereport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// briefHeight is what the brief report must fit in.
const briefHeight = 24

// A section is some lines of the brief report, of which those after the first few may be left for the trail.
type section struct {
	lines []paint.Line
	least int
}

// Brief is the answer alone, on one screen, and then whatever else was asked for.
func Brief(r *forensics.Report, width int) []paint.Line {
	var findings, culprits []paint.Line
	for _, f := range Findings(r) {
		findings = append(findings, paint.Text.Wrap(paint.Sentence(f.Text()), width)...)
	}
	for _, c := range r.Culprits {
		culprits = append(culprits, Culprit(c, shortHash))
	}
	title := paint.Spread(Headline(r), paint.Muted.S(Place(r)), width)
	head := []paint.Line{title, paint.Muted.S(show.Hex(r.TxHash)), nil}
	sections := []section{
		{head, len(head)},
		{findings, 4},
		{append([]paint.Line{nil}, labelled("Trader", paint.Text.S(Trader(r)))...), 2},
		{Flows(r, width), 4},
		{Costs(r, width), 2},
		{Attacker(r), 1},
		{labelled("Block", culprits...), 2},
		{labelled("Pools", Pools(r)...), 1},
		{labelled("Traders", traders(r)...), 4},
		{Advice(r, width), 3},
	}
	lines := fit(sections, briefHeight)
	for i := range lines {
		lines[i] = lines[i].Clip(max(width, len(show.Hex(r.TxHash))))
	}
	return append(lines, Looks(r, width)...)
}

// fit shortens the sections that are longest beyond their least, until all fit.
func fit(sections []section, height int) (lines []paint.Line) {
	shown := make([]int, len(sections))
	total := 0
	for i, s := range sections {
		shown[i] = len(s.lines)
		total += shown[i]
	}
	isCut := total > height
	for ; isCut && total > height-1; total-- {
		longest := 0
		for i, s := range sections {
			if shown[i] > 1 && shown[i]-s.least >= shown[longest]-sections[longest].least {
				longest = i
			}
		}
		shown[longest]--
	}
	for i, s := range sections {
		if isCut && i == len(sections)-1 {
			lines = append(lines, paint.Muted.S("… --trail shows the rest"))
		}
		lines = append(lines, s.lines[:shown[i]]...)
	}
	return lines
}

const headWidth = 10

func labelled(label string, lines ...paint.Line) []paint.Line {
	if len(lines) == 0 {
		return nil
	}
	return paint.Hang(paint.Strong.S(label).Fit(headWidth), lines)
}

// Attacker is the address that sent a sandwich's first leg.
func Attacker(r *forensics.Report) []paint.Line {
	i := slices.IndexFunc(r.Culprits, func(c forensics.Culprit) bool { return c.Role == "front-run" })
	if i < 0 {
		return nil
	}
	return labelled("Attacker", paint.Text.S(show.NameAndHex(r.Culprits[i].From)))
}

// Costs is what the trade paid for being made at all.
func Costs(r *forensics.Report, width int) []paint.Line {
	var parts []string
	add := func(name string, g *forensics.Gap) {
		if g != nil && g.Share > 0 {
			parts = append(parts, name+" "+g.String())
		}
	}
	if c := r.Cost; c != nil {
		add("price impact", c.PriceImpact)
		add("pool fees", c.PoolFees)
		add("router's fee", c.RouterFee)
		add("tax", c.Tax)
	}
	gas := "gas " + coin(r.ChainID, r.PnL.Gas)
	if r.PnL.GasUSD != nil {
		gas = "gas " + show.Dollars(*r.PnL.GasUSD)
	}
	if r.PnL.Sponsored {
		gas += ", paid by another"
	}
	parts = append(parts, gas)
	if tip := r.PnL.Coinbase; tip != nil && *tip != "0" {
		parts = append(parts, "builder "+coin(r.ChainID, *tip))
	}
	text := strings.Join(parts, ", ")
	if r.Cost != nil && r.Cost.PriceImpact == nil {
		text += "; price impact not known"
	}
	return labelled("Cost", paint.Text.Wrap(text, width-headWidth)...)
}

// Advice is the line that ends a report.
func Advice(r *forensics.Report, width int) []paint.Line {
	if r.Advice == "" {
		return nil
	}
	return labelled("Advice", paint.Text.Wrap(paint.Sentence(r.Advice), width-headWidth)...)
}

func net(r *forensics.Report) (text string) {
	if r.PnL.RealizedUSD == nil {
		return ""
	}
	text = "net of all costs " + show.Dollars(*r.PnL.RealizedUSD)
	if r.PnL.ExpectedUSD != nil {
		text += fmt.Sprintf(", against %s had it run alone", show.Dollars(*r.PnL.ExpectedUSD))
	}
	return text
}
