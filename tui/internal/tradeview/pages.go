package tradeview

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
)

// A progressPage is an investigation that is under way, or that failed.
type progressPage struct {
	hash    common.Hash
	steps   []forensics.Evidence
	failure string
}

func (p *progressPage) title() string { return "Investigation" }

func (p *progressPage) report() *forensics.Report { return nil }

func (p *progressPage) add(e forensics.Evidence) {
	// The steps start again when an endpoint lacks the state, and the next is tried.
	if e.ID == "E1" {
		p.steps = nil
	}
	p.steps = append(p.steps, e)
}

func (p *progressPage) items(width int) []item {
	lines := append(paint.Muted.Wrap(show.Hex(p.hash), width), nil)
	for _, e := range p.steps {
		lines = append(lines, tradereport.Step(e, paint.Text, width)...)
	}
	switch {
	case p.failure != "":
		lines = append(lines, paint.Strong.S("It could not be investigated."))
		lines = append(lines, paint.Text.Wrap(paint.Sentence(p.failure), width)...)
	case len(p.steps) == 0:
		lines = append(lines, paint.Muted.S("looking it up…"))
	default:
		lines = append(lines, paint.Muted.S("…"))
	}
	return []item{plain(lines...)}
}

// A reportPage is a finished investigation.
type reportPage struct {
	shown   *forensics.Report
	inquiry investigator.Inquiry
	// conversation is nil until the report has been asked about.
	conversation *conversation
}

func (p *reportPage) title() string { return "Investigation" }

func (p *reportPage) report() *forensics.Report { return p.shown }

func (p *reportPage) items(width int) []item {
	r := p.shown
	items := []item{headline(r, width)}
	for _, f := range tradereport.Findings(r) {
		items = append(items, item{lines: paint.Text.Wrap(paint.Sentence(f.Text()), width), evidence: f.Cites()})
	}
	for _, account := range r.Traders {
		items = append(items, item{lines: []paint.Line{paint.Text.S(show.NameAndHex(account))}, trader: account})
	}
	items = append(items,
		plain(tradereport.Advice(r, width)...),
		heading("Trader", paint.Muted.S(tradereport.Trader(r))),
		plain(tradereport.Flows(r, width)...),
		plain(tradereport.Costs(r, width)...),
		plain(tradereport.Attacker(r)...),
		heading("Block", tradereport.BlockStrip(r, width-len("Block  "))),
	)
	for _, c := range r.Culprits {
		line := tradereport.Culprit(c, func(h common.Hash) string { return show.Short(h) })
		items = append(items, item{lines: []paint.Line{line}, culprit: c.TxHash})
	}
	items = append(items, heading("Decision", paint.Muted.S(r.Code)))
	for _, h := range tradereport.Tried(r) {
		items = append(items, item{lines: tradereport.Decision(h, width), evidence: h.Finding.Cites()})
	}
	if pools := tradereport.Pools(r); len(pools) > 0 {
		items = append(items, heading("Pools", nil), plain(pools...))
	}
	items = append(items, heading("Trail", paint.Muted.S(show.Hex(r.TxHash))))
	return append(items, trailItems(r.Trail, width)...)
}

func headline(r *forensics.Report, width int) item {
	return plain(paint.Spread(tradereport.Headline(r), paint.Muted.S(tradereport.Place(r)), width))
}

func heading(title string, aside paint.Line) item {
	return plain(nil, paint.Join(paint.Strong.S(title), paint.Gap(2), aside))
}

func trailItems(trail []forensics.Evidence, width int) []item {
	var items []item
	for _, e := range trail {
		items = append(items, item{lines: tradereport.Step(e, paint.Text, width), evidence: []string{e.ID}})
	}
	return items
}

// An evidencePage is some steps of a report's trail, with their inputs and results.
type evidencePage struct {
	of  *forensics.Report
	ids []string
}

func (p *evidencePage) title() string { return "Evidence" }

func (p *evidencePage) report() *forensics.Report { return p.of }

func (p *evidencePage) items(width int) []item {
	var items []item
	for _, e := range p.of.Trail {
		if !slices.Contains(p.ids, e.ID) {
			continue
		}
		items = append(items,
			plain(tradereport.Step(e, paint.Strong, width)...),
			plain(jsonTree(e.Inputs, width)...),
			plain(jsonTree(e.Result, width)...),
			plain(nil),
		)
	}
	return items
}
