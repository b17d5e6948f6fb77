package fieldview

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/detail"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/list"
	"github.com/reckon/reckon/tui/internal/rows"
	"github.com/reckon/reckon/tui/internal/view"
)

// List is the view of all the executions.
type List struct {
	*tab
	table list.Model
}

// Key implements [view.Entry].
func (v *List) Key() key.Binding { return v.Tab().Binding() }

// Open implements [view.Entry].
func (v *List) Open() { v.ui.Router.Show(v) }

// Handle implements [view.View].
func (v *List) Handle(r view.Request) {
	switch r.(type) {
	case view.ShowField:
		v.Open()
	case view.Tick:
		v.summary.refreshNotices()
	}
}

// Press implements [view.View].
func (v *List) Press(k tea.KeyMsg) {
	km, sel := v.ui.Keys, v.selection
	if v.press(k) {
		return
	}
	switch {
	case key.Matches(k, km.Back):
		v.back()
	case sel.Selected() == nil:
	case key.Matches(k, km.Open, km.NextPane):
		v.ui.Router.Send(view.ShowAttribution{})
	case key.Matches(k, km.Mark):
		if v.acks.ToggleMark(sel.Selected()) {
			v.moveTo(sel.Cursor + 1)
		}
	default:
		move := km.Move(k, v.summary.listLayout().list)
		v.moveTo(move(sel.Cursor, len(sel.Rows.Listed)-1))
	}
}

// back undoes one thing at a time: the marks, then the filter.
func (v *List) back() {
	switch {
	case v.acks.Marks() > 0:
		v.acks.ClearMarks()
	case v.selection.Filtered():
		_ = v.selection.SetFilter("") // it cannot be wrong
	}
}

// Sync implements [view.View].
func (v *List) Sync() {
	v.summary.sync()
	v.table.Set(v.selection.Rows)
	if v.ui.Router.Current() == v {
		v.table.Reveal(v.selection.Cursor, v.summary.listLayout().list)
	}
}

// Draw implements [view.View].
func (v *List) Draw() view.Page {
	c, l := v.ui.Canvas, v.summary.listLayout()
	top, rate := v.summary.draw(l)
	var body canvas.Block
	switch {
	case len(v.selection.Snapshot.Rows) == 0:
		body = c.Lines(v.noExecutions()...)
		rate = nil
	case v.selection.Selected() == nil:
		body = c.Lines(v.noMatch(l)...)
	case l.side > 0:
		body = v.besidePane(l)
	default:
		body = v.overPreview(l)
	}
	return view.Page{Body: canvas.Stack(top, body), Aside: rate}
}

// width is that of the table, which may have a pane beside it.
func (v *List) width(l layout) int {
	if l.side > 0 {
		return v.ui.Window.Inner() - l.side - canvas.SplitWidth
	}
	return v.ui.Window.Inner()
}

// heading has the filter and the order. They give way to the position, which says how many match.
func (v *List) heading(width int) paint.Line {
	title := paint.Text.S("Executions")
	if v.selection.Filtered() {
		title = paint.Strong.S("/" + v.selection.Terms)
	}
	if order := v.selection.Rows.Order; order != (rows.Order{}) {
		title = paint.Join(title, paint.Muted.S(" "+order.String()))
	}
	position := v.position()
	return paint.Divider(title.Clip(max(8, width-position.Width()-9)), position, width)
}

func (v *List) tableLines(l layout) []paint.Line {
	lines := v.table.Draw(v.width(l), l.list, v.selection.Cursor, v.acks.Marked)
	if l.columnNames > 0 {
		return slices.Insert(lines, 0, v.table.ColumnNames(v.width(l)))
	}
	return lines
}

func (v *List) besidePane(l layout) canvas.Block {
	c, width := v.ui.Canvas, v.width(l)
	height := l.columnNames + l.list
	pane := detail.Pane(c, v.selection.Selected(), l.side)
	if pane.Height() > height {
		more := paint.Muted.F("… %s for the rest", v.ui.Keys.Open.Help().Key)
		pane = canvas.Stack(pane.Fit(height-1), c.Lines(more))
	}
	paneHeading := paint.Divider(paint.Text.S("Attribution"), nil, l.side+1)
	heading := paint.Join(v.heading(width), paint.Rule.S("─┬"), paneHeading)
	table := c.Column(v.tableLines(l), width).Fit(height)
	return canvas.Stack(c.Lines(heading), c.Split(table, pane))
}

func (v *List) overPreview(l layout) canvas.Block {
	c, width := v.ui.Canvas, v.width(l)
	lines := slices.Insert(v.tableLines(l), 0, v.heading(width))
	table := c.Lines(lines...).Fit(1 + l.columnNames + l.list)
	if l.preview <= 1 {
		return table
	}
	preview := c.Lines(detail.Preview(v.selection.Selected(), width, l.preview-1)...)
	return canvas.Stack(table, c.UnderBorder(preview, width))
}

func (v *List) noMatch(l layout) []paint.Line {
	text := "No execution matches. / changes the filter, and esc clears it."
	if strings.Contains(strings.ToLower(v.selection.Terms), "cause:") {
		text += " A trade has a cause once it is investigated: " + view.InvestigateTab.Key + " does that for all."
	}
	return append([]paint.Line{v.heading(v.ui.Window.Inner()), nil}, paint.Muted.Wrap(text, v.width(l))...)
}

// Footer implements [view.View].
func (v *List) Footer() []key.Binding {
	km, row := v.ui.Keys, v.selection.Selected()
	filtered := v.selection.Filtered()
	openHash := keys.As(km.OpenPrompt, "open a hash")
	status := keys.As(km.Status, "status")

	var hints []key.Binding
	if row == nil {
		if filtered {
			hints = append(hints, keys.As(km.Back, "clear the filter"), km.Filter)
		}
		return append(hints, openHash, status, km.Quit, km.Help)
	}
	if v.acks.Marks() > 0 {
		hints = append(v.ackHints(row), keys.As(km.Back, "unmark"))
		hints = append(hints, v.nextHint()...)
	} else {
		hints = append(v.nextHint(), km.Open)
		hints = append(hints, v.ackHints(row)...)
	}
	if !filtered {
		hints = append(hints, km.Filter)
	} else if v.acks.Marks() == 0 {
		hints = append(hints, keys.As(km.Back, "unfilter"), keys.As(km.MarkAll, "mark all"))
	}
	return append(hints,
		keys.As(km.Investigate, "investigate"),
		keys.As(km.Write, "report"),
		keys.As(km.Copy, "copy"),
		keys.As(km.Mark, "mark"),
		keys.As(km.Sort, "sort"),
		status, openHash, km.Quit, km.Help,
	)
}
