package tui

import (
	"github.com/charmbracelet/bubbles/key"

	"github.com/reckon/reckon/tui/internal/help"
)

type keyMap struct {
	down, up, right, left, pageDown, pageUp, first, last key.Binding
	next, previous, open, back                           key.Binding
	investigate, enter, fieldView, inquiryView           key.Binding
	flightView, verify, nextList, mark, write, copy      key.Binding
	recheck, recheckAll                                  key.Binding
	fold, status, help, suspend, quit                    key.Binding
}

func newKeyMap() keyMap {
	bind := func(description string, keys ...string) key.Binding {
		return key.NewBinding(key.WithKeys(keys...), key.WithHelp(keys[0], description))
	}
	return keyMap{
		down: bind("down", "j", "down"), up: bind("up", "k", "up"),
		right: bind("next execution", "l", "right"), left: bind("previous execution", "h", "left"),
		pageDown: bind("page down", "pgdown", "ctrl+d"), pageUp: bind("page up", "pgup", "ctrl+u"),
		first: bind("first", "g", "home"), last: bind("last", "G", "end"),

		next: bind("next divergence", "n"), previous: bind("previous divergence", "N"),
		open: bind("open", "enter"), back: bind("back", "esc"),
		recheck: bind("check again", "r"), recheckAll: bind("check all that is not final", "R"),

		investigate: bind("investigate", "i"), enter: bind("open a hash or a file", ":"),
		verify: bind("verify", "v"), nextList: bind("next pane", "tab"), mark: bind("choose", " "), write: bind("write", "w"), copy: bind("copy", "y"),
		flightView: bind("Flight", "3"),
		fieldView:  bind("Field", "1"), inquiryView: bind("Investigate", "2"),

		fold: bind("fold the field", "z"), status: bind("status", "s"), help: bind("help", "?"),
		suspend: bind("suspend", "ctrl+z"), quit: bind("quit", "q", "ctrl+c"),
	}
}

func (k keyMap) groups() []help.Group {
	return []help.Group{
		{Title: "Triage", Bindings: []key.Binding{k.next, k.previous, k.open, k.back, k.recheck, k.recheckAll, k.status, k.fold}},
		{Title: "Move", Bindings: []key.Binding{k.down, k.up, k.right, k.left, k.pageDown, k.pageUp, k.first, k.last}},
		{Title: "Investigate", Bindings: []key.Binding{k.investigate, k.enter, k.verify, k.nextList, k.mark, k.write, k.copy}},
		{Title: "Console", Bindings: []key.Binding{k.fieldView, k.inquiryView, k.flightView, k.help, k.suspend, k.quit}},
	}
}

// footer is the bindings that matter in a mode. The last is the one to keep longest.
func (k keyMap) footer(m mode, empty bool) []key.Binding {
	switch {
	case m == browsing && empty:
		return []key.Binding{k.enter, k.status, k.quit, k.help}
	case m == browsing:
		return []key.Binding{k.next, k.open, k.investigate, k.status, k.quit, k.recheck, k.enter, k.fold, k.help}
	case m == reading:
		return []key.Binding{k.back, k.next, k.down, k.investigate, k.right, k.recheck, k.quit, k.help}
	case m == investigating:
		return []key.Binding{k.back, k.down, k.open, k.enter, k.recheck, k.quit, k.help}
	case m == inLog:
		return []key.Binding{k.open, k.verify, k.nextList, k.next, k.enter, k.quit, k.help}
	case m == choosing:
		return []key.Binding{k.mark, k.write, k.verify, k.copy, k.back, k.quit, k.help}
	case m == verifying:
		return []key.Binding{k.back, k.down, k.write, k.copy, k.recheck, k.quit, k.help}
	}
	return []key.Binding{k.down, k.up, k.quit, k.back}
}
