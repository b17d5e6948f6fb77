package view

import (
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/canvas"
)

// Heading is the rule at the top of a view, with its title and an optional aside.
func (ui *UI) Heading(title string, aside paint.Line) paint.Line {
	return paint.Divider(paint.Text.S(title), aside, ui.Window.Inner())
}

// Page is lines under a heading.
func (ui *UI) Page(heading paint.Line, lines []paint.Line) Page {
	return Page{Body: ui.Canvas.Lines(append([]paint.Line{heading}, lines...)...)}
}

// ScrollingPage draws the part of some content that the pager has in view, under a heading.
func (ui *UI) ScrollingPage(heading paint.Line, content canvas.Block, height int) Page {
	window, below := ui.Pager.Draw(content, height)
	return Page{Body: canvas.Stack(ui.Canvas.Lines(heading), window), Aside: MoreBelow(below)}
}

// Scroll moves a [UI.ScrollingPage], if k is a movement key.
func (ui *UI) Scroll(k tea.KeyMsg) {
	ui.Pager.Scroll(func(from, last, height int) int { return ui.Keys.Move(k, height)(from, last) })
}

// MoveInList is [keys.Map.Move] for a list that shares the page with a summary.
func (ui *UI) MoveInList(k tea.KeyMsg) func(from, last int) int {
	return ui.Keys.Move(k, ui.Window.PageHeight()/2)
}

// MoreBelow says how many lines are out of view, if any.
func MoreBelow(lines int) paint.Line {
	if lines <= 0 {
		return nil
	}
	return paint.Muted.S("↓ " + show.Count(lines, "more line"))
}
