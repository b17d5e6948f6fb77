package tui

import (
	"strings"
	"testing"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/view"
)

// A counter is the least view that has a tab of its own.
type counter struct {
	view.Passive
	ui    *view.UI
	count int
}

func (v *counter) Tab() view.Tab    { return view.Tab{Key: "9", Name: "Counter"} }
func (v *counter) Key() key.Binding { return v.Tab().Binding() }
func (v *counter) Open()            { v.ui.Router.Show(v) }

func (v *counter) Press(k tea.KeyMsg) {
	if key.Matches(k, v.ui.Keys.Down) {
		v.count++
	}
}

func (v *counter) Draw() view.Page {
	return v.ui.Page(v.ui.Heading("Counter", nil), []paint.Line{paint.Text.F("pressed %d times", v.count)})
}

func (v *counter) Footer() []key.Binding {
	return []key.Binding{keys.As(v.ui.Keys.Down, "count\x1b]52;c;eA==\a")}
}

func TestARegisteredViewHasItsTabKeysAndFooter(t *testing.T) {
	m := open(demoSnapshot(t), 80, 40, "g")
	m.ui.Router.Register(&counter{ui: m.ui})
	m.typed("9jj")
	m.shows(t, "── Counter", "pressed 2 times", "4 Wallets  9 Counter", "j count")
	if strings.ContainsAny(sgr.ReplaceAllString(m.View(), ""), "\x1b\a") {
		t.Errorf("a key's description is not sanitised: %q", m.View())
	}
	m.typed("?")
	m.shows(t, "9         Counter")
	m.typed("1")
	m.at(t, "e1")
}

func TestDrawingAsksNothingOfTheSource(t *testing.T) {
	for name, sc := range scenes(t) {
		for _, width := range []int{80, 160} {
			s := &struct{ source }{&fakeSource{snapshot: sc.snapshot}}
			m := openOn(s, Options{}, width, 48)
			m.typed(sc.keys...)
			m.ui.Jobs.Wait()
			s.source = nil // any call now panics
			if m.text() == "" {
				t.Errorf("%s draws nothing", name)
			}
		}
	}
}

func TestTheListKeepsItsPlaceWhileAnotherViewShows(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "gjjj")
	before := m.text()
	m.typed("enter", "3", "?", "1")
	if m.text() != before {
		t.Errorf("it was:\n%s\nand is:\n%s", before, m.text())
	}
}

func TestThePromptEditsLikeAShell(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "gna", "told", "space", "the", "space", "agnt")
	press := func(types ...tea.KeyType) {
		for _, keyType := range types {
			m.Update(tea.KeyMsg{Type: keyType})
		}
	}
	press(tea.KeyLeft, tea.KeyLeft)
	m.typed("e")
	m.shows(t, "e8: told the age_nt")
	press(tea.KeyEnd, tea.KeyCtrlW, tea.KeyBackspace, tea.KeyHome, tea.KeyDelete)
	m.shows(t, "e8: _old the")
	press(tea.KeyEnd, tea.KeyCtrlU)
	m.Update(paste("two\nlines"))
	m.shows(t, "e8: two lines_")
}
