package tui

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"

	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/chart"
	"github.com/reckon/reckon/tui/internal/detail"
	"github.com/reckon/reckon/tui/internal/field"
	"github.com/reckon/reckon/tui/internal/header"
	"github.com/reckon/reckon/tui/internal/help"
	"github.com/reckon/reckon/tui/internal/proofpane"
	"github.com/reckon/reckon/tui/internal/rows"
	"github.com/reckon/reckon/tui/internal/status"
)

func (m *model) View() string {
	lines, margin := m.screen(), paint.Gap(1)
	if m.width < minWidth || m.height < minHeight {
		margin = nil
	}
	painted := make([]string, len(lines))
	for i, line := range lines {
		painted[i] = m.painter.Paint(paint.Join(margin, line).Clip(m.width - margin.Width()))
	}
	return strings.Join(painted, "\n")
}

func (m *model) screen() []paint.Line {
	if m.width < minWidth || m.height < minHeight {
		lines := paint.Text.Wrap("reckon needs a window of 40x10 or more; q quits", m.width)
		return lines[:min(len(lines), max(m.height, 0))]
	}
	s, width, l := m.snapshot, m.inner(), m.layout()
	lines := []paint.Line{header.Title(s, m.options.Notice, width)}
	// The chart is beside the totals where it fits, and otherwise in the last rule.
	totals, rate := header.Totals(s, width), chart.Small(s.Timeline)
	if totals.Width()+rate.Width()+4 <= width {
		totals, rate = paint.Spread(totals, rate, width), nil
	}
	if len(s.Wallets) > 0 {
		wallet := header.Wallet(s, m.options.Span, width, m.options.now())
		lines = slices.Concat(lines, wallet[:l.totals], paint.Block(wallet[1:], l.mixes))
	} else if len(s.Rows) > 0 {
		lines = slices.Concat(lines, []paint.Line{totals}[:l.totals], header.Mixes(s, width)[:l.mixes])
	}
	lines = slices.Concat(lines, header.NoticeLines(m.notices, m.keys.status.Help().Key, width, l.notices), make([]paint.Line, l.spacer))
	if l.strip > 0 {
		lines = append(lines, paint.Block([]paint.Line{m.field.Strip()}, l.strip)...)
	}
	if l.field > 0 {
		lines = append(lines, m.field.View(l.field, m.selected())...)
	}
	var body []paint.Line
	var more paint.Line
	switch {
	case m.atLosses():
		var scope string
		if m.keep != nil {
			scope = " /" + m.terms
		}
		body = append([]paint.Line{m.losses.Rule(scope, width)}, m.losses.View(width, l.page)...)
	case m.mode == investigating:
		window, below := m.inquiry.View(m.textWidth(), l.page)
		body, more = append([]paint.Line{paint.Divider(paint.Text.S(m.inquiry.Title()), nil, width)}, window...), moreBelow(below)
	case m.mode == inLog:
		body = append([]paint.Line{m.logs.Rule(width)}, m.logs.View(width, l.page, m.options.now())...)
	case m.mode == inHub:
		body = append([]paint.Line{m.hub.Rule(width, m.auditing.running())}, m.hub.View(width, l.page)...)
	case m.mode == choosing:
		body = append([]paint.Line{m.logs.Rule(width)}, m.chooser.View(m.logs.Log(), m.textWidth(), l.page)...)
	case m.mode != browsing:
		body, more = m.pageView(l.page)
	case len(s.Rows) == 0:
		body = m.emptyView()
	default:
		body, more = m.listView(l), rate
	}
	footer := m.footer()
	return slices.Concat(paint.Block(append(lines, body...), m.height-1-len(footer)), []paint.Line{paint.Divider(m.tabs(), more, width)}, footer)
}

// footer is the keys, or else a message and the prompt. A long message covers the end of the page.
func (m *model) footer() []paint.Line {
	lines := paint.Shorten(paint.Text.Wrap(m.message, m.inner()), 4, m.inner())
	if m.prompt != nil {
		return append(lines, m.prompt.line(m.inner()))
	} else if len(lines) == 0 {
		return []paint.Line{help.Footer(m.footerKeys(), m.inner())}
	}
	return lines
}

// tabs names the views, with the one that is showing in bold.
func (m *model) tabs() paint.Line {
	tab := func(b key.Binding, showing bool) paint.Line {
		if showing {
			return paint.Strong.S(b.Help().Key + " " + b.Help().Desc)
		}
		return paint.Muted.S(b.Help().Key + " " + b.Help().Desc)
	}
	view := m.view()
	return paint.Join(tab(m.keys.fieldView, view < investigating), paint.Gap(2), tab(m.keys.inquiryView, view == investigating), paint.Gap(2), tab(m.keys.flightView, view > investigating))
}

func moreBelow(lines int) paint.Line {
	if lines <= 0 {
		return nil
	}
	return paint.Muted.S("↓ " + show.Count(lines, "more line"))
}

func (m *model) position() paint.Line {
	var parts []paint.Line
	if len(m.marks) > 0 {
		parts = append(parts, paint.Strong.S(show.Number(len(m.marks))+" marked"))
	}
	if s := m.snapshot; s.Summary.Divergent > 0 {
		parts = append(parts, paint.Text.S(show.Number(s.Open)+" open"))
	}
	if all := show.Number(len(m.rows.All)); m.keep != nil {
		parts = append(parts, paint.Strong.F("%s of %s match", show.Number(len(m.rows.Listed)), all))
	} else {
		parts = append(parts, paint.Muted.F("%s of %s", show.Number(m.cursor+1), all))
	}
	return checkreport.Series(parts, paint.Rule.S(" · "))
}

// listTitle gives way to the position, which says how many match.
func (m *model) listTitle(width int) paint.Line {
	title := paint.Text.S("Executions")
	if m.keep != nil {
		title = paint.Strong.S("/" + m.terms)
	}
	if m.rows.Order != (rows.Order{}) {
		title = paint.Join(title, paint.Muted.S(" "+m.rows.Order.String()))
	}
	return title.Clip(max(8, width-m.position().Width()-9))
}

func (m *model) listView(l layout) []paint.Line {
	width := m.inner()
	if l.side > 0 {
		width -= l.side + 3
	}
	lines := append([]paint.Line{m.list.Heading(width)}[:l.heading], paint.Block(m.list.View(width, l.list, m.cursor, m.marked), l.list)...)
	rule := paint.Divider(m.listTitle(width), m.position(), width)
	if m.selected() == nil {
		return append([]paint.Line{paint.Divider(m.listTitle(m.inner()), m.position(), m.inner()), nil}, paint.Muted.Wrap(m.noMatch(), width)...)
	}
	if l.side > 0 {
		pane := detail.Pane(m.detail(), l.side)
		if len(pane) > len(lines) {
			pane = append(pane[:len(lines)-1], paint.Muted.F("… %s for the rest", m.keys.open.Help().Key))
		}
		rule = paint.Join(rule, paint.Rule.S("─┬"), paint.Divider(paint.Text.S("Attribution"), nil, l.side+1))
		return append([]paint.Line{rule}, paint.Beside(lines, width, paint.Rule.S(" │ "), pane)...)
	}
	lines = append([]paint.Line{rule}, lines...)
	if l.preview > 1 {
		lines = slices.Concat(lines, []paint.Line{paint.Divider(nil, nil, width)}, detail.Preview(m.detail(), width, l.preview-1))
	}
	return lines
}

func (m *model) noMatch() string {
	const text = "No execution matches. / changes the filter, and esc clears it."
	if strings.Contains(strings.ToLower(m.terms), "cause:") {
		return text + " A trade has a cause once it is investigated: 2 does that for all."
	}
	return text
}

// page is the whole of what the mode shows, of which a window is on screen.
func (m *model) page() []paint.Line {
	width := m.textWidth()
	switch m.mode {
	case inHelp:
		return slices.Concat(help.Page(m.keys.groups(), width), field.Legend(), help.Filters(width))
	case inStatus:
		return status.Page(m.snapshot, width, m.options.now())
	case verifying:
		return proofpane.Pane(m.proof.Verification, m.inner())
	}
	if m.selected() != nil {
		return detail.Pane(m.detail(), width)
	}
	return nil
}

// pageView also says how much is below the window.
func (m *model) pageView(height int) (lines []paint.Line, more paint.Line) {
	page := m.page()
	page = page[max(0, min(m.scroll, len(page)-height)):]
	more = moreBelow(len(page) - height)
	title := map[mode]string{reading: "Attribution", verifying: "Disclosure", inStatus: "Status", inHelp: "Help"}[m.mode]
	var position paint.Line
	if m.mode == reading {
		position = m.position()
	}
	return append([]paint.Line{paint.Divider(paint.Text.S(title), position, m.inner())}, paint.Block(page, height)...), more
}

func (m *model) emptyView() []paint.Line {
	s, width := m.snapshot, m.textWidth()
	lines := []paint.Line{paint.Divider(nil, nil, m.inner()), nil}
	say := func(style paint.Style, text string) { lines = append(append(lines, style.Wrap(text, width)...), nil) }
	command := func(text, purpose string) {
		lines = append(lines, paint.Join(paint.Gap(2), paint.Text.S(text).Fit(32), paint.Muted.S(purpose)))
	}
	const example = `{"id":"e1","status":"success","txHash":"0x…","agent":"0x…"}`
	switch {
	case s.Loading && len(s.Sources) > 0:
		say(paint.Muted, "Reading the record…")
	case len(s.Wallets) > 0 && len(s.Sweeps) > 0 && s.Sweeps[0].Complete && s.Sweeps[0].Error == "":
		say(paint.Strong, "Nothing was found that the wallet did in this span.")
		say(paint.Muted, "What it does from now on appears here. --since sets how far back it looks, and --rpc the chain. Payments to it are not its actions.")
	case len(s.Wallets) > 0:
		say(paint.Muted, "What the wallet did appears here as it is found, newest first.")
	case len(s.Sources) == 0:
		say(paint.Strong, "reckon checks what an agent says it did against the chain.")
		command("reckon demo", "try it on a built-in chain")
		command("reckon agent.jsonl --rpc URL", "open your agent's record")
		command("reckon WALLET --rpc URL", "no record? see what a wallet did")
		command("reckon TXHASH --rpc URL", "explain a trade")
		command("reckon doctor --rpc URL", "test an endpoint")
		lines = append(lines, nil)
		say(paint.Muted, "A record has one line of JSON for each thing that the agent did:")
		say(paint.Text, example)
	case len(s.Awaited) > 0:
		say(paint.Strong, "Waiting for "+s.Awaited[0]+", which does not exist yet.")
		say(paint.Muted, "It is read as soon as the agent creates it. If the name is wrong, q quits.")
	case len(s.Problems) > 0:
		say(paint.Strong, "There is nothing to show yet.")
		say(paint.Text, paint.Sentence(s.Problems[0]))
		say(paint.Muted, "reckon keeps trying, and goes on by itself once this is mended.")
	case len(s.Flights) > 0 && len(s.Rejected) == 0:
		say(paint.Strong, "The flight log has no transaction so far.")
		say(paint.Muted, "Press "+m.keys.flightView.Help().Key+" to see its other steps.")
	case len(s.Rejected) > 0:
		say(paint.Strong, "No line of the record could be read.")
		say(paint.Muted, "Press "+m.keys.status.Help().Key+" to see why. A line should look like this:")
		say(paint.Text, example)
	default:
		say(paint.Strong, "The record is empty so far.")
		say(paint.Muted, "Executions appear here as the agent appends them, a line each:")
		say(paint.Text, example)
	}
	return lines
}
