package tradeview

import (
	"errors"
	"strconv"
	"strings"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/tui/internal/footer"
)

// This file has the pages that look further into a report: its calls, its parties, and another order of its block.

// A callsPage is a tree that folds. It starts with the way to the failing call open.
type callsPage struct {
	of   *forensics.Report
	open map[int]bool
}

func newCallsLevel(r *forensics.Report) level {
	p := &callsPage{of: r, open: map[int]bool{0: true}}
	failing := 0
	for i, c := range r.Calls {
		if c.Fatal {
			p.open[i] = true
			failing = i
		}
	}
	l := level{page: p}
	for place, i := range p.visible() {
		if i == failing {
			l.cursor = place
		}
	}
	return l
}

func (p *callsPage) title() string { return "Calls" }

func (p *callsPage) report() *forensics.Report { return p.of }

func (p *callsPage) visible() (indexes []int) {
	deepest := 0
	for i, c := range p.of.Calls {
		if c.Depth > deepest {
			continue
		}
		indexes = append(indexes, i)
		deepest = c.Depth
		if p.open[i] {
			deepest++
		}
	}
	return indexes
}

func (p *callsPage) items(width int) (items []item) {
	calls := p.of.Calls
	if len(calls) == 0 {
		return []item{plain(paint.Text.Wrap("It was not replayed, so its calls are not known.", width)...)}
	}
	for _, i := range p.visible() {
		mark := "  "
		if hasCalls := i+1 < len(calls) && calls[i+1].Depth > calls[i].Depth; hasCalls && p.open[i] {
			mark = "- "
		} else if hasCalls {
			mark = "+ "
		}
		toggle := func() { p.open[i] = !p.open[i] }
		items = append(items, item{lines: tradereport.Call(calls[i], mark, width), toggle: toggle})
	}
	return items
}

// A lookPage is a report's parties, or its trade in another order.
type lookPage struct{ of *forensics.Report }

func (p *lookPage) title() string {
	if p.of.WhatIf != nil {
		return "What if"
	}
	return "Who paid whom"
}

func (p *lookPage) report() *forensics.Report { return p.of }

func (p *lookPage) items(width int) []item {
	items := []item{plain(tradereport.WhatIf(p.of, width)...)}
	for _, party := range p.of.Parties {
		items = append(items, plain(tradereport.Party(party, width)...))
	}
	return items
}

// look runs the shown report's investigation again, on the state that it has stored, for one more of its parts.
func (v *View) look(look forensics.Look) {
	inquiry := v.popToReport().inquiry
	inquiry.Look = look
	v.start(inquiry, func(r *forensics.Report) level {
		if look.Calls {
			return newCallsLevel(r)
		}
		return level{page: &lookPage{of: r}}
	})
}

func (v *View) askWhatIf() {
	prompt := footer.NewPrompt("what if: ", `such as "without 0 3" or "at 5"`)
	prompt.OnSubmit = func(text string) {
		v.ui.Footer.Prompt = nil
		look, err := parseWhatIf(text)
		if err != nil {
			v.ui.Say(err.Error())
			return
		}
		v.look(look)
	}
	v.ui.Footer.Prompt = prompt
}

// parseWhatIf reads "without 0 3", "at 5" or both. A bare number is one to leave out.
func parseWhatIf(text string) (look forensics.Look, err error) {
	isPlace := false
	for _, word := range strings.Fields(strings.NewReplacer(",", " ", "#", " ").Replace(text)) {
		index, err := strconv.Atoi(word)
		switch {
		case word == "at", word == "without":
			isPlace = word == "at"
		case err != nil || (isPlace && look.At != nil):
			return look, errWhatIf
		case isPlace:
			look.At = &index
		default:
			look.Without = append(look.Without, index)
		}
	}
	if look.At == nil && len(look.Without) == 0 {
		return look, errWhatIf
	}
	return look, nil
}

var errWhatIf = errors.New(`give places in the block, such as "without 0 3" or "at 5"`)
