package hubview

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/listing"
)

// The lists that have rows to open, as flightreport orders them.
const (
	agentsList   = 0 // on the front page
	proofsList   = 0 // on an agent's
	findingsList = 2
	listCount    = 3
)

// A page is a summary over some lists. It keeps its place while it is audited again.
type page struct {
	content flightreport.HubPage
	// problem is why the last audit failed.
	problem string

	list    int
	cursors [listCount]listing.Cursor
}

// A position is a row of one of a page's lists.
type position struct{ list, row int }

func comparePositions(a, b position) int {
	return cmp.Or(cmp.Compare(a.list, b.list), cmp.Compare(a.row, b.row))
}

func (p *page) set(content flightreport.HubPage) {
	p.content = content
	p.problem = ""
	for i, list := range content.Lists {
		p.cursors[i].Row = max(0, min(p.cursors[i].Row, list.Len-1))
	}
}

func (p *page) loaded() bool { return p.content.Lists != nil }

// blank reports whether no audit has either ended or failed.
func (p *page) blank() bool { return !p.loaded() && p.problem == "" }

// selected is the row under the cursor, if the list that is showing has any.
func (p *page) selected() (row int, ok bool) {
	return p.cursors[p.list].Row, p.loaded() && p.content.Lists[p.list].Len > 0
}

func (p *page) nextList() { p.list = (p.list + 1) % listCount }

func (p *page) moveTo(to position) {
	p.list = to.list
	p.cursors[to.list].Row = to.row
}

func (p *page) move(move func(from, last int) int) {
	if row, ok := p.selected(); ok {
		p.cursors[p.list].Row = move(row, p.content.Lists[p.list].Len-1)
	}
}

// seekDivergence goes round all the lists to the next row that needs attention, and reports whether there is one.
func (p *page) seekDivergence(direction int) bool {
	var divergent []position
	for i, list := range p.content.Lists {
		for row := range list.Len {
			if list.Divergent(row) {
				divergent = append(divergent, position{i, row})
			}
		}
	}
	if len(divergent) == 0 {
		return false
	}
	from := position{p.list, p.cursors[p.list].Row}
	p.moveTo(listing.Seek(divergent, from, direction, comparePositions))
	return true
}

func (p *page) draw(width, height int) []paint.Line {
	var lines []paint.Line
	switch {
	case p.problem != "":
		problem := paint.Strong.Wrap(paint.Sentence(p.problem)+" r asks again.", width)
		lines = paint.Shorten(problem, max(3, height/3), width)
	case p.blank():
		lines = paint.Muted.Wrap("Nothing is shown until it has been checked here.", width)
	}
	if !p.loaded() {
		return slices.Insert(lines, 0, nil)
	}
	var names []string
	for _, list := range p.content.Lists {
		names = append(names, list.Name+" "+show.Number(list.Len))
	}
	lines = append(lines, p.content.Standing.Lines(width, height/2)...)
	lines = listing.OverTabs(lines, names, p.list, width, height)
	return append(lines, p.drawList(width, max(1, height-len(lines)))...)
}

// drawList puts the whole of the selected row under the list, if there is room.
func (p *page) drawList(width, height int) []paint.Line {
	list, cursor := p.content.Lists[p.list], &p.cursors[p.list]
	if list.Len == 0 {
		return listing.Empty(list.Empty, width)
	}
	row := func(i int, main, minor paint.Style) paint.Line {
		return list.Row(i, width-listing.MarkerWidth, main, minor)
	}
	if list.Detail == nil {
		return cursor.Draw(height, list.Len, row)
	}
	return cursor.DrawOverDetail(width, height, list.Len, row, list.Detail(cursor.Row))
}
