// Package hubview is a hub in the Flight view: its front page, and over that an agent's.
package hubview

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub/audit"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// The lists of either page, in the order in which report draws them.
const (
	firstList = iota
	_
	findings
	lists
)

// A page keeps its place while it is checked again.
type page struct {
	flightreport.HubPage
	tab             int
	cursor, offsets [lists]int
	problem         string
}

func (p *page) set(drawn flightreport.HubPage) {
	p.HubPage, p.problem = drawn, ""
	for tab, l := range p.Lists {
		p.cursor[tab] = max(0, min(p.cursor[tab], l.Len-1))
	}
}

// at is the selected row of a list, if that is showing and has any.
func (p *page) at(tab int) (row int, ok bool) {
	return p.cursor[tab], p.tab == tab && p.Lists != nil && p.Lists[tab].Len > 0
}

// Model is the two pages, and how far the check of the upper one has come.
type Model struct {
	Name string
	// Done and Total are the check's progress.
	Done, Total int

	front, own page
	overview   *audit.Overview
	// address is nil while the front page is showing.
	address *common.Address
	agent   *audit.Agent
}

func (m *Model) page() *page {
	if m.address != nil {
		return &m.own
	}
	return &m.front
}

// Blank reports whether the page that is showing has neither been checked nor failed.
func (m *Model) Blank() bool { return m.page().Lists == nil && m.page().problem == "" }

// Address is the agent whose page is showing, or nil.
func (m *Model) Address() *common.Address { return m.address }

// Visit shows an agent's page, or with nil the front page.
func (m *Model) Visit(agent *common.Address) { m.address, m.agent, m.own = agent, nil, page{} }

// SetOverview fills the front page.
func (m *Model) SetOverview(o *audit.Overview) {
	m.overview = o
	m.front.set(flightreport.HubOverview(o))
}

// SetAgent fills the agent's page.
func (m *Model) SetAgent(a *audit.Agent) {
	first := m.agent == nil
	m.agent = a
	if m.own.set(flightreport.HubAgent(a)); first && len(a.Proofs) == 0 {
		m.NextTab()
	}
}

// Fail leaves what the page had, under the reason why it could not be checked.
func (m *Model) Fail(err error) { m.page().problem = err.Error() }

// NextTab shows the next list.
func (m *Model) NextTab() { m.page().tab = (m.page().tab + 1) % lists }

// Move takes the cursor to where travel says.
func (m *Model) Move(travel func(from, last int) int) {
	if p := m.page(); p.Lists != nil {
		p.cursor[p.tab] = travel(p.cursor[p.tab], p.Lists[p.tab].Len-1)
	}
}

// SeekDivergence goes round all the page's lists to the next row that needs attention, and reports whether there is one.
func (m *Model) SeekDivergence(step int) bool {
	p := m.page()
	var places [][2]int
	for tab, l := range p.Lists {
		for row := range l.Len {
			if l.Divergent(row) {
				places = append(places, [2]int{tab, row})
			}
		}
	}
	if len(places) == 0 {
		return false
	}
	place := paint.Seek(places, [2]int{p.tab, p.cursor[p.tab]}, step, func(a, b [2]int) int { return slices.Compare(a[:], b[:]) })
	p.tab, p.cursor[place[0]] = place[0], place[1]
	return true
}

// Seek goes to the first agent whose address starts with some digits, and reports whether there is one.
func (m *Model) Seek(start string) bool {
	start = "0x" + strings.TrimPrefix(strings.ToLower(strings.TrimSpace(start)), "0x")
	for i := 0; m.overview != nil && i < len(m.overview.Agents); i++ {
		if strings.HasPrefix(show.Hex(m.overview.Agents[i].Address), start) {
			m.front.tab, m.front.cursor[firstList] = firstList, i
			return true
		}
	}
	return false
}

// Selected is what the cursor is on, if that can be opened. At most one is not nil.
func (m *Model) Selected() (agent *common.Address, proof *audit.Proof, evidence *flight.Evidence) {
	if row, ok := m.page().at(firstList); ok && m.address == nil {
		return &m.overview.Agents[row].Address, nil, nil
	} else if ok {
		return nil, &m.agent.Proofs[row], nil
	}
	if row, ok := m.own.at(findings); ok {
		return nil, nil, m.own.Findings[row].Evidence
	}
	return nil, nil, nil
}

// Rule is the view's first line.
func (m *Model) Rule(width int, checking bool) paint.Line {
	var right paint.Line
	if m.address != nil {
		right = paint.Muted.S("agent " + show.Short(m.address))
	}
	if checking && m.Total > 0 {
		right = paint.Muted.F("checking %s of %s…", show.Number(m.Done), show.Number(m.Total))
	} else if checking {
		right = paint.Muted.S("asking…")
	}
	return paint.Divider(paint.Join(paint.Text.S("Flight hub"), paint.Muted.S("  "+m.Name)), right, width)
}

// detailHeight is the room under a list for the whole of its selected row.
const detailHeight = 3

// View is the page's standing over one of its lists.
func (m *Model) View(width, height int) (lines []paint.Line) {
	p := m.page()
	if p.problem != "" {
		lines = paint.Shorten(paint.Strong.Wrap(paint.Sentence(p.problem)+" r asks again.", width), 3, width)
	}
	if p.Lists == nil && p.problem == "" {
		return append([]paint.Line{nil}, paint.Muted.Wrap("Nothing is shown until it has been checked here.", width)...)
	} else if p.Lists == nil {
		return append([]paint.Line{nil}, lines...)
	}
	var names []string
	for _, l := range p.Lists {
		names = append(names, l.Name+" "+show.Number(l.Len))
	}
	lines = append(lines, p.Standing...)
	lines = append(lines[:max(0, min(len(lines), height-5))], nil, paint.Tabs(names, p.tab, width))
	l, cursor, room := p.Lists[p.tab], p.cursor[p.tab], max(1, height-len(lines))
	if l.Len == 0 {
		return append(lines, paint.Hang(paint.Gap(2), paint.Muted.Wrap(l.Empty, width-2))...)
	}
	var detail []paint.Line
	if l.Detail != nil && room > 2*detailHeight+1 {
		room -= detailHeight + 1
		detail = append([]paint.Line{paint.Divider(nil, nil, width)}, paint.Shorten(paint.Text.Wrap(safetext.Clip(l.Detail(cursor), detailHeight*width), width), detailHeight, width)...)
	}
	rows := paint.Rows(&p.offsets[p.tab], cursor, room, l.Len, func(i int, main, minor paint.Style) paint.Line { return l.Row(i, width-2, main, minor) })
	return slices.Concat(lines, paint.Block(rows, room), detail)
}
