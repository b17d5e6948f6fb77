// Package keys is the console's key bindings. A key means the same in every view that takes it,
// and the footer, the help and the manual are all built from the bindings.
package keys

import (
	"cmp"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

// Map is every binding but those of the tabs.
type Map struct {
	Next, Previous, Open, Back, Ack, Undo, Mark, MarkAll key.Binding
	NextRisk                                             key.Binding
	Filter, Sort, Reverse, OpenPrompt                    key.Binding
	Down, Up, Right, Left, PageDown, PageUp, First, Last key.Binding
	Investigate, Ask, Verify                             key.Binding
	Trace, Flows, WhatIf                                 key.Binding
	NextPane, Recheck, RecheckAll                        key.Binding
	Write, Copy, CopyLink                                key.Binding
	Fold, Status, Help, Suspend, Quit                    key.Binding
}

// New returns the bindings.
func New() *Map {
	return &Map{
		Next:     Bind("next open divergence", "n"),
		Previous: Bind("previous divergence", "N"),
		NextRisk: Bind("next open risk", "!"),
		Open:     Bind("open", "enter"),
		Back:     Bind("back, unmark, or unfilter", "esc"),
		Ack:      Bind("acknowledge, or leave a note", "a"),
		Undo:     Bind("undo an acknowledgement", "u"),
		Mark:     Bind("mark, choose, or pause", " "),
		MarkAll:  Bind("mark all that match", "*"),

		Filter:     Bind("filter", "/"),
		Sort:       Bind("sort by the next column", "o"),
		Reverse:    Bind("reverse the order", "O"),
		OpenPrompt: Bind("open a hash, address or disclosure", ":"),

		Down:     Bind("down", "j", "down"),
		Up:       Bind("up", "k", "up"),
		Right:    Bind("right", "l", "right"),
		Left:     Bind("left", "h", "left"),
		PageDown: Bind("page down", "pgdown", "ctrl+d"),
		PageUp:   Bind("page up", "pgup", "ctrl+u"),
		First:    Bind("first", "g", "home"),
		Last:     Bind("last", "G", "end"),

		Investigate: Bind("investigate the trade", "i"),
		Ask:         Bind("ask about an investigation", "A"),
		Trace:       Bind("its tree of calls", "t"),
		Flows:       Bind("who paid whom in it", "f"),
		WhatIf:      Bind("run it in another order", "x"),
		Verify:      Bind("verify its disclosure", "v"),
		NextPane:    Bind("next pane, or list", "tab"),
		Recheck:     Bind("check again", "r"),
		RecheckAll:  Bind("check all that is not final", "R"),

		Write:    Bind("write a report or a disclosure", "w"),
		Copy:     Bind("copy the hash or the disclosure", "y"),
		CopyLink: Bind("copy the explorer link", "Y"),

		Fold:    Bind("fold the field", "z"),
		Status:  Bind("status, rejected lines", "s"),
		Help:    Bind("help", "?"),
		Suspend: Bind("suspend", "ctrl+z"),
		Quit:    Bind("quit", "q", "ctrl+c"),
	}
}

// Bind makes a binding. The footer shows only its first key.
func Bind(description string, keys ...string) key.Binding {
	return key.NewBinding(key.WithKeys(keys...), key.WithHelp(Name(keys[0]), description))
}

// As is a binding with another description, for a view's footer.
func As(b key.Binding, description string) key.Binding {
	b.SetHelp(b.Help().Key, description)
	return b
}

var names = map[string]string{"up": "↑", "down": "↓", "left": "←", "right": "→", " ": "space"}

// Name is a key as it is shown.
func Name(k string) string { return cmp.Or(names[k], k) }

// A Group is bindings under a title.
type Group struct {
	Title    string
	Bindings []key.Binding
}

// Groups is every binding, in the order of the help. tabs are the bindings of the tabs.
func (m *Map) Groups(tabs []key.Binding) []Group {
	return []Group{
		{"Triage", []key.Binding{m.Next, m.Previous, m.NextRisk, m.Open, m.Back, m.Ack, m.Undo, m.Mark, m.MarkAll}},
		{"Move", []key.Binding{m.Down, m.Up, m.Right, m.Left, m.PageDown, m.PageUp, m.First, m.Last}},
		{"Find", []key.Binding{m.Filter, m.Sort, m.Reverse, m.OpenPrompt}},
		{"Take away", []key.Binding{m.Write, m.Copy, m.CopyLink}},
		{"Look closer", []key.Binding{m.Investigate, m.Ask, m.Verify, m.NextPane, m.Recheck, m.RecheckAll, m.Status}},
		{"Console", slices.Concat(tabs, []key.Binding{m.Fold, m.Help, m.Suspend, m.Quit})},
		{"A trade", []key.Binding{m.Trace, m.Flows, m.WhatIf}},
	}
}

// Move returns where a movement key leads, from a position between 0 and last. Any other key leads nowhere.
// page is the number of positions on screen.
func (m *Map) Move(k tea.KeyMsg, page int) func(from, last int) int {
	return func(from, last int) int {
		to := from
		switch {
		case key.Matches(k, m.Down):
			to++
		case key.Matches(k, m.Up):
			to--
		case key.Matches(k, m.PageDown):
			to += max(1, page-1)
		case key.Matches(k, m.PageUp):
			to -= max(1, page-1)
		case key.Matches(k, m.First):
			to = 0
		case key.Matches(k, m.Last):
			to = last
		}
		return max(0, min(to, last))
	}
}

// Direction is -1 for a key that leads backwards, and otherwise 1.
func (m *Map) Direction(k tea.KeyMsg) int {
	if key.Matches(k, m.Previous, m.Left) {
		return -1
	}
	return 1
}
