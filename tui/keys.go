package tui

import (
	"slices"

	"github.com/charmbracelet/bubbles/key"

	"github.com/reckon/reckon/tui/internal/help"
)

type keyMap struct {
	next, previous, open, back, ack, undo, mark, markAll key.Binding
	filter, sort, reverse, enter                         key.Binding
	down, up, right, left, pageDown, pageUp, first, last key.Binding
	investigate, ask, verify                             key.Binding
	nextPane, recheck, recheckAll                        key.Binding
	write, copy, copyLink                                key.Binding
	fieldView, inquiryView, flightView                   key.Binding
	fold, status, help, suspend, quit                    key.Binding
}

func newKeyMap() keyMap {
	bind := func(description string, keys ...string) key.Binding {
		return key.NewBinding(key.WithKeys(keys...), key.WithHelp(keys[0], description))
	}
	return keyMap{
		next: bind("next open divergence", "n"), previous: bind("previous divergence", "N"), open: bind("open", "enter"), back: bind("back, unmark, or unfilter", "esc"),
		ack: bind("acknowledge, with a note", "a"), undo: bind("undo an acknowledgement", "u"),
		mark: bind("mark, choose, or pause", " "), markAll: bind("mark all that match", "*"),

		filter: bind("filter", "/"), sort: bind("sort by the next column", "o"), reverse: bind("reverse the order", "O"), enter: bind("open a hash or a disclosure", ":"),

		down: bind("down", "j", "down"), up: bind("up", "k", "up"),
		right: bind("right", "l", "right"), left: bind("left", "h", "left"),
		pageDown: bind("page down", "pgdown", "ctrl+d"), pageUp: bind("page up", "pgup", "ctrl+u"),
		first: bind("first", "g", "home"), last: bind("last", "G", "end"),

		investigate: bind("investigate the trade", "i"), ask: bind("ask about an investigation", "A"), verify: bind("verify its disclosure", "v"), nextPane: bind("next pane, or list", "tab"),
		recheck: bind("check again", "r"), recheckAll: bind("check all that is not final", "R"),

		write: bind("write a report or a disclosure", "w"), copy: bind("copy the hash or the disclosure", "y"), copyLink: bind("copy the explorer link", "Y"),

		fieldView: bind("Field", "1"), inquiryView: bind("Investigate", "2"), flightView: bind("Flight", "3"),
		fold: bind("fold the field", "z"), status: bind("status, rejected lines", "s"), help: bind("help", "?"),
		suspend: bind("suspend", "ctrl+z"), quit: bind("quit", "q", "ctrl+c"),
	}
}

func (k keyMap) groups() []help.Group {
	return []help.Group{
		{Title: "Triage", Bindings: []key.Binding{k.next, k.previous, k.open, k.back, k.ack, k.undo, k.mark, k.markAll}},
		{Title: "Move", Bindings: []key.Binding{k.down, k.up, k.right, k.left, k.pageDown, k.pageUp, k.first, k.last}},
		{Title: "Find", Bindings: []key.Binding{k.filter, k.sort, k.reverse, k.enter}},
		{Title: "Take away", Bindings: []key.Binding{k.write, k.copy, k.copyLink}},
		{Title: "Look closer", Bindings: []key.Binding{k.investigate, k.ask, k.verify, k.nextPane, k.recheck, k.recheckAll, k.status}},
		{Title: "Console", Bindings: []key.Binding{k.fieldView, k.inquiryView, k.flightView, k.fold, k.help, k.suspend, k.quit}},
	}
}

// as is a binding in the footer's few words.
func as(b key.Binding, description string) key.Binding {
	b.SetHelp(b.Help().Key, description)
	return b
}

// footerKeys is what can be done here, the likeliest first. The last is the one to keep longest.
func (m *model) footerKeys() []key.Binding {
	k, row := m.keys, m.selected()
	when := func(applies bool, bindings ...key.Binding) []key.Binding {
		if !applies {
			return nil
		}
		return bindings
	}
	back, scroll, enter := as(k.back, "back"), as(k.down, "scroll"), as(k.enter, "open a hash")
	var own []key.Binding
	switch m.mode {
	case browsing, reading:
		if row == nil {
			own = slices.Concat(when(m.keep != nil, as(k.back, "clear the filter"), k.filter), []key.Binding{enter, as(k.status, "status")})
			break
		}
		marks, pane := len(m.marks) > 0, m.mode == reading
		own = slices.Concat(
			when(pane, back), when(marks, as(k.ack, "acknowledge marked"), as(k.undo, "reopen")), when(marks && !pane, as(k.back, "unmark")),
			when(m.snapshot.Open > 0, as(k.next, "next divergence")), when(!pane && !marks, k.open),
			when(!marks && row.Ackable() && row.Ack == nil, as(k.ack, "acknowledge")), when(!marks && row.Ack != nil, as(k.undo, "undo")),
			when(!pane && !marks && m.keep != nil, as(k.back, "unfilter"), as(k.markAll, "mark all")), when(!pane && m.keep == nil, k.filter),
			when(pane, as(k.write, "report"), as(k.copy, "copy")), []key.Binding{as(k.investigate, "investigate")},
			when(!pane, as(k.write, "report"), as(k.copy, "copy"), as(k.mark, "mark"), as(k.sort, "sort"), as(k.status, "status"), enter),
			when(pane, scroll, as(k.nextPane, "next pane"), k.recheck))
	case investigating:
		if m.atLosses() {
			rows, todo := m.losses.Len() > 0, len(m.losses.Todo()) > 0
			failed := m.losses.Failure() != ""
			own = slices.Concat(when(failed, as(k.recheck, "retry")), when(rows, k.open, k.down),
				when(todo && !m.losses.Paused, as(k.mark, "pause")), when(todo && m.losses.Paused, as(k.mark, "resume")),
				when(m.losses.HasTrades() && m.width < wide, as(k.nextPane, "by pool, attacker")), []key.Binding{enter}, when(rows, as(k.copy, "copy")))
			break
		}
		busy := m.inquiry.Talking().Busy()
		own = slices.Concat(when(busy, as(k.back, "cancel")), when(!busy, back), when(!busy && m.inquiry.Shown() != nil, as(k.ask, "ask")),
			[]key.Binding{k.down, k.open, enter, k.recheck, as(k.copy, "copy")})
	case inLog:
		own = slices.Concat(when(m.logs.Log() != nil, k.open, as(k.verify, "verify"), as(k.nextPane, "next list"), as(k.next, "next divergence")),
			when(m.options.Hub != nil, as(k.flightView, "the hub")), []key.Binding{as(k.enter, "open a disclosure")})
	case inHub:
		agent, proof, evidence := m.hub.Selected()
		own = slices.Concat(when(m.hub.Address() != nil, back), when(agent != nil, as(k.open, "check the agent")), when(proof != nil || evidence != nil, as(k.open, "verify")),
			[]key.Binding{as(k.nextPane, "next list"), as(k.next, "next divergence"), as(k.filter, "find an agent"), k.recheck}, when(m.logs.Log() != nil, as(k.flightView, "the log")))
	case choosing:
		own = []key.Binding{as(k.mark, "choose"), as(k.write, "write"), as(k.verify, "verify"), as(k.copy, "copy"), back}
	case verifying:
		own = []key.Binding{back, scroll, as(k.write, "write"), as(k.copy, "copy"), k.recheck}
	default:
		return slices.Concat([]key.Binding{scroll}, when(m.mode == inStatus && len(m.snapshot.Rejected) > 0, as(k.ack, "acknowledge rejected lines"), as(k.undo, "undo")), []key.Binding{k.quit, back})
	}
	return append(own, k.quit, k.help)
}
