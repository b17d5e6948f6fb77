// Package helpview is the overlay that lists the keys. It draws the bindings themselves, so it cannot drift from them.
package helpview

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/field"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/view"
)

// View is the help page.
type View struct {
	view.Passive
	ui *view.UI
}

// New returns the view.
func New(ui *view.UI) *View { return &View{ui: ui} }

// Tab implements [view.View].
func (v *View) Tab() view.Tab { return view.Tab{} }

// Key implements [view.Entry].
func (v *View) Key() key.Binding { return v.ui.Keys.Help }

// Open implements [view.Entry].
func (v *View) Open() { v.ui.Router.Toggle(v) }

// Press implements [view.View].
func (v *View) Press(k tea.KeyMsg) {
	if key.Matches(k, v.ui.Keys.Back) {
		v.ui.Router.Toggle(v)
		return
	}
	v.ui.Scroll(k)
}

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	return v.ui.ScrollingPage(v.ui.Heading("Help", nil), v.content(), v.ui.Window.PageHeight())
}

// Footer implements [view.View].
func (v *View) Footer() []key.Binding {
	km := v.ui.Keys
	return []key.Binding{keys.As(km.Down, "scroll"), km.Quit, keys.As(km.Back, "back")}
}

// Groups is every binding, with those of the registered tabs.
func (v *View) Groups() []keys.Group {
	var tabs []key.Binding
	for _, tab := range v.ui.Router.Tabs() {
		tabs = append(tabs, tab.Binding())
	}
	return v.ui.Keys.Groups(tabs)
}

func (v *View) content() canvas.Block {
	c, window := v.ui.Canvas, v.ui.Window
	width := window.TextWidth()
	// A wide window has the words beside the keys.
	beside := window.Inner() - 2*keyColumn - canvas.SplitWidth
	isSplit := beside >= minWords
	if isSplit {
		width = min(width, beside)
	}
	tab := v.ui.Router.Base().Tab()
	about := c.Lines(aboutTab(tab, width)...)
	words := c.Lines(slices.Concat(verdicts(width), field.Legend(), []paint.Line{nil})...)
	filter := c.Lines(filterExamples(width)...)
	switch {
	case isSplit:
		return c.Split(c.Widen(canvas.Stack(about, words, filter), width), v.keyTables(2*keyColumn))
	case tab == view.FieldTab:
		return canvas.Stack(about, words, v.keyTables(width), filter)
	}
	return canvas.Stack(about, v.keyTables(width), words, filter)
}

const (
	// keyColumn is the width of one group of keys.
	keyColumn = 38
	// minWords is that of the field's legend, which does not wrap.
	minWords = 76
)

// keyTables puts the groups side by side in pairs, where they fit.
func (v *View) keyTables(width int) canvas.Block {
	const maxGap = 8
	c := v.ui.Canvas
	var tables []canvas.Block
	for _, group := range v.Groups() {
		title := c.Lines(paint.Strong.S(group.Title))
		tables = append(tables, canvas.Stack(title, c.KeyTable(withAllKeys(group.Bindings)), c.Lines(nil)))
	}
	spare := width - 2*keyColumn
	if spare < 0 {
		return canvas.Stack(tables...)
	}
	var pairs []canvas.Block
	for pair := range slices.Chunk(tables, 2) {
		pair[0] = c.Widen(pair[0], keyColumn+min(spare, maxGap))
		pairs = append(pairs, canvas.Beside(pair...))
	}
	return canvas.Stack(pairs...)
}

// withAllKeys has each binding name all its keys, and not only the first.
func withAllKeys(bindings []key.Binding) []key.Binding {
	named := slices.Clone(bindings)
	for i, b := range named {
		var names []string
		for _, k := range b.Keys() {
			names = append(names, keys.Name(k))
		}
		named[i].SetHelp(strings.Join(names, " "), b.Help().Desc)
	}
	return named
}

func filterExamples(width int) []paint.Line {
	const termsWidth = 27
	lines := []paint.Line{paint.Strong.S("Filter")}
	for _, example := range []struct{ terms, meaning string }{
		{`invoice "pay rent" 0x34d5`, "words, a phrase, the start of a hash or address"},
		{"verdict:phantom,false", "any of these; also landed: effect: cause: status: via: chain:"},
		{"to:treasury", "an address or its name; also agent: token:"},
		{"since:2h until:2026-12-01", "by time; also id: tx: note: record:"},
		{"open !acked divergent", "by state; ! turns any term round"},
	} {
		terms := paint.Text.S(example.terms).Fit(termsWidth)
		lines = append(lines, paint.Hang(terms, paint.Muted.Wrap(example.meaning, width-termsWidth))...)
	}
	return lines
}
