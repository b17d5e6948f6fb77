// Package inquiry is the Investigate view above its home: an investigation under way, a report, its evidence, and questions on it.
package inquiry

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/render/paint"
)

// A page is one level of the view. The home has nothing set.
type page struct {
	report *forensics.Report
	// evidence, if set, is the part of the report's trail that is open.
	evidence []string
	run      *run
	// talk is set once the report has been asked about, and talking on the page that shows that.
	talk    *Talk
	talking bool
	cursor  int
	scroll  int
}

// A run is an investigation that is under way, or that failed.
type run struct {
	hash    common.Hash
	steps   []forensics.Evidence
	failure string
}

// An item is lines of a page. One that leads somewhere can take the cursor.
type item struct {
	lines    []paint.Line
	evidence []string
	culprit  common.Hash
	// rests lets it take the cursor anyway. heads marks the last question, and latest what became of it.
	rests, heads, latest bool
}

func (it item) leads() bool {
	return it.rests || it.evidence != nil || it.culprit != common.Hash{}
}

// Model is a stack of pages.
type Model struct {
	home  page
	above []page
}

func (m *Model) top() *page {
	if len(m.above) == 0 {
		return &m.home
	}
	return &m.above[len(m.above)-1]
}

// Home drops every page.
func (m *Model) Home() { m.above = nil }

// AtHome reports whether no page is open.
func (m *Model) AtHome() bool { return len(m.above) == 0 }

// Running reports whether the top page is an investigation under way.
func (m *Model) Running() bool { return m.top().run != nil && m.top().run.failure == "" }

// Begin shows an investigation as started.
func (m *Model) Begin(hash common.Hash) {
	if m.top().run != nil {
		m.Back()
	}
	m.above = append(m.above, page{run: &run{hash: hash}})
}

// Step adds evidence to the one under way.
func (m *Model) Step(e forensics.Evidence) {
	if r := m.top().run; r != nil {
		// It starts again when an endpoint lacks the state, and the next is tried.
		if e.ID == "E1" {
			r.steps = nil
		}
		r.steps = append(r.steps, e)
	}
}

// End replaces the one under way with its report, or its failure.
func (m *Model) End(report *forensics.Report, err error) {
	switch p := m.top(); {
	case p.run == nil:
	case err != nil:
		p.run.failure = err.Error()
	default:
		*p = page{report: report}
	}
}

// Show opens a finished report.
func (m *Model) Show(report *forensics.Report) { m.above = append(m.above, page{report: report}) }

// Back goes down a page.
func (m *Model) Back() { m.above = m.above[:max(0, len(m.above)-1)] }

// Close leaves the report that is shown, with the pages above it.
func (m *Model) Close() {
	for m.top().evidence != nil || m.top().talking {
		m.Back()
	}
	m.Back()
}

// Shown is the report on the top page, or nil.
func (m *Model) Shown() *forensics.Report { return m.top().report }

// Open follows the item under the cursor. If that is a culprit, it returns the hash to investigate.
func (m *Model) Open(width int) (culprit common.Hash) {
	p := m.top()
	leading := slices.DeleteFunc(m.items(width), func(it item) bool { return !it.leads() })
	if len(leading) == 0 {
		return culprit
	}
	it := leading[min(p.cursor, len(leading)-1)]
	if it.evidence != nil {
		m.above = append(m.above, page{report: p.report, evidence: it.evidence})
	}
	return it.culprit
}

// Move takes the cursor, or on a page with nothing to choose the scroll, to where travel says.
func (m *Model) Move(width, height int, travel func(from, page, last int) int) {
	p, items := m.top(), m.items(width)
	choices, total := 0, 0
	for _, it := range items {
		if total += len(it.lines); it.leads() {
			choices++
		}
	}
	if choices == 0 {
		p.scroll = travel(p.scroll, height, total-height)
		return
	}
	p.cursor = travel(p.cursor, height/3, choices-1)
}

// View is a window on the top page, and how many lines are below it.
func (m *Model) View(width, height int) (lines []paint.Line, below int) {
	p, items, choice := m.top(), m.items(width), 0
	if p.talking && p.talk.moved {
		p.follow(items, height)
	}
	for _, it := range items {
		marker := paint.Gap(2)
		if it.leads() {
			if choice == p.cursor {
				marker = paint.Strong.S("> ")
				// Some of what follows is kept in view too, so that the cursor does not ride the edge.
				p.scroll = min(max(p.scroll, len(lines)+len(it.lines)+height/4-height), len(lines))
				if choice == 0 && len(lines)+len(it.lines) <= height {
					p.scroll = 0
				}
			}
			choice++
		}
		lines = append(lines, paint.Hang(marker, it.lines)...)
	}
	if p.run != nil {
		p.scroll = len(lines)
	}
	p.scroll = max(0, min(p.scroll, len(lines)-height))
	lines = lines[p.scroll:]
	return paint.Block(lines, height), max(0, len(lines)-height)
}

// Title names the top page.
func (m *Model) Title() string {
	if m.top().evidence != nil {
		return "Evidence"
	} else if m.top().talking {
		return "Analyst"
	}
	return "Investigation"
}
