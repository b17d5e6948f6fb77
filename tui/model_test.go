package tui

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/keys"
)

// theft is the id of the demo's last divergence.
const theft = "swept-63b049475548"

func TestKeys(t *testing.T) {
	for want, keys := range map[string][]string{
		"e78": nil,
		"e4":  {"g", "jjj"},
		"e2":  {"gkhl"},
		"e8":  {"n"},
		theft: {"gN"},
		"e20": {"gn", "enter", "jjn"},
		"e1":  {"g", "?", "jn", "esc"},
	} {
		if got := open(demoSnapshot(t), 80, 24, keys...).selected().Execution.ID; got != want {
			t.Errorf("%q selects %s, want %s", keys, got, want)
		}
	}
	m := open(demoSnapshot(t), 80, 24, "enter", "?", "s", "esc")
	if !m.atAttribution() {
		t.Errorf("esc led to %T", m.current())
	}
	m.typed("\x1bg")
	if !m.atList() || m.selection.Cursor != 0 {
		t.Errorf("esc and g in one read led to %T, row %d", m.current(), m.selection.Cursor)
	}
	_, cmd := m.Update(paste("Gq"))
	if cmd != nil || m.selection.Cursor != 0 {
		t.Error("a paste acted as keys")
	}
	m.typed("rR", "wait")
	got := m.fake().rechecked
	if len(got) != 2 || !slices.Equal(got[0], []engine.Key{m.selected().Key()}) || len(got[1]) != 0 {
		t.Errorf("rechecked %v", got)
	}
	for _, k := range []string{"jq", "ctrl+c"} {
		if cmd := m.typed(k); cmd == nil || cmd() != (tea.QuitMsg{}) {
			t.Errorf("%s did not quit", k)
		}
	}
}

func TestInvestigating(t *testing.T) {
	var causes []forensics.Cause
	for _, row := range demoSnapshot(t).Rows {
		if row.Execution.ExpectedOut != nil && row.Execution.ID[0] == 'e' {
			causes = append(causes, demoReports[row.Hash()].Cause)
		}
	}
	want := []forensics.Cause{
		forensics.Sandwich, forensics.NormalVariance, forensics.EarlierTrade, forensics.StaleQuote, forensics.Unknown,
	}
	if !slices.Equal(causes, want) {
		t.Errorf("the demo's trades are %v", causes)
	}

	m := open(demoSnapshot(t), 80, 24, "kkkkkkkki")
	sandwiched := m.selected().Hash()
	m.Update(m.trade().Investigating.Await())
	if !strings.Contains(m.text(), "E1  load") || strings.Contains(m.text(), "E2") {
		t.Errorf("after one step:\n%s", m.text())
	}
	m.typed("wait", "jj", "enter", "wait")
	if front := demoReports[sandwiched].Culprits[0].TxHash; m.trade().Report().TxHash != front {
		t.Errorf("the culprit leads to:\n%s", m.text())
	}
	m.typed("esc")
	if m.trade().Report().TxHash != sandwiched {
		t.Error("esc does not lead back to the victim")
	}
	m.typed("esc")
	if !m.atList() {
		t.Errorf("esc leads to %T", m.current())
	}

	m.typed("g")
	m.Update(paste("https://explorer.test/tx/" + sandwiched.Hex() + "#logs\n"))
	if m.selected().Hash() != sandwiched || !strings.Contains(m.text(), "it is in the record") {
		t.Errorf("a pasted link to an execution opens:\n%s", m.text())
	}
	m.typed("i", "wait")
	if m.trade().Report().TxHash != sandwiched {
		t.Error("a pasted link did not open")
	}
	m.typed(":q", "enter")
	if !strings.Contains(m.text(), "not a transaction") || m.ui.Footer.Prompt.Text() != "q" {
		t.Errorf("a bad hash gives:\n%s", m.text())
	}
	m.typed("esc", ":"+common.Hash{9}.Hex(), "enter", "esc")
	m.ui.Jobs.Wait()
	if m.trade().Investigating.Running() || !strings.Contains(m.text(), "cancelled") {
		t.Errorf("esc did not cancel:\n%s", m.text())
	}
}

func TestHelpListsEveryBinding(t *testing.T) {
	m, listed := open(demoSnapshot(t), 80, 100, "?"), 0
	for _, group := range m.help().Groups() {
		for _, binding := range group.Bindings {
			listed++
			if !strings.Contains(m.text(), binding.Help().Desc) {
				t.Errorf("the help lacks %q", binding.Help().Desc)
			}
		}
	}
	if bound := reflect.TypeFor[keys.Map]().NumField() + len(m.ui.Router.Tabs()); listed != bound {
		t.Errorf("%d of %d bindings are in the help", listed, bound)
	}
}

func TestSelectionFollowsTheExecution(t *testing.T) {
	whole := demoSnapshot(t)
	part := *whole
	part.Rows = whole.Rows[10:20]
	m := open(recount(&part), 80, 24)
	m.publish(whole)
	if m.selection.Cursor != len(whole.Rows)-1 {
		t.Errorf("before any key, the cursor stays at %d and not on the newest", m.selection.Cursor)
	}
	m = open(&part, 80, 24, "gj")
	m.publish(whole)
	if m.selection.Cursor != 11 {
		t.Errorf("rows arriving before the selection leave the cursor at %d", m.selection.Cursor)
	}
	m.typed("enter")
	m.publish(&engine.Snapshot{})
	if !m.atList() {
		t.Error("the pane stays open on nothing")
	}
}

func TestBackgroundReplyIsNotKeys(t *testing.T) {
	for theme, reply := range map[string][]string{
		"light": {"\x1b]", "11;rgb:fd", "fd/f6f6/e3e3", "\x1b\\"},
		"dark":  {"\x1b]", "11;rgb:1e/1e/1e", "bel"},
	} {
		m := open(demoSnapshot(t), 80, 24)
		m.theme.set(theme == "dark")
		m.typed(append(reply, "k")...)
		got := m.ui.Canvas.Look().Theme.Name()
		if got != theme || m.selection.Cursor != len(m.selection.Snapshot.Rows)-2 || len(m.fake().rechecked) > 0 {
			t.Errorf("%q gave the %s theme, at row %d", reply, got, m.selection.Cursor)
		}
	}
	if m := open(demoSnapshot(t), 80, 24, "\x1b]", "g"); m.selection.Cursor != 0 {
		t.Error("a key after alt+] was swallowed")
	}
}

func TestTheFieldIsTheHash(t *testing.T) {
	s := variant(t, func(_ *engine.Row, e *reconcile.Execution, r *reconcile.Result) {
		e.TxHash = common.Hash{0x03, 0x7a, 0xcf}
	})
	s.Rows = s.Rows[:3]
	s.Rows[1].Result.Verdict, s.Rows[2].Result.Verdict = reconcile.Pending, reconcile.Phantom
	s.Rows[2].Execution.TxHash, s.Rows[2].Result.Landed = common.Hash{}, common.Hash{}
	want := "\n ▁   ·\n ▂   ·\n ▄   ·\n ▅ ▅ ·\n ▆ ▆ ·   a column for each execution\n ^   ▲\n"
	if !strings.Contains(open(recount(s), 80, 32, "g").text(), want) {
		t.Errorf("want %s in:\n%s", want, open(s, 80, 32, "g").text())
	}
}

// crowd is n confirmed executions, but for one.
func crowd(t testing.TB, n, divergent int) *engine.Snapshot {
	s := *demoSnapshot(t)
	isFalseNegative := func(r engine.Row) bool { return r.Result.Verdict == reconcile.FalseNegative }
	amber := s.Rows[slices.IndexFunc(s.Rows, isFalseNegative)]
	s.Rows = slices.Repeat(s.Rows[:3], n/3+1)[:n]
	s.Rows[divergent] = amber
	for i := range s.Rows {
		e := *s.Rows[i].Execution
		e.ID = fmt.Sprint("e", i)
		e.Action = fmt.Sprint("pay invoice ", i*7919%n)
		s.Rows[i].Execution = &e
	}
	return recount(&s)
}

func TestOneDivergenceInAHundredThousandShows(t *testing.T) {
	for _, at := range []int{0, 54_321, 99_000} {
		text := open(crowd(t, 100_000, at), 80, 24).text()
		strip := strings.Split(text, "\n")[2]
		marked := strings.Count(strip, "▲") == 1 && strings.Contains(strip, "──")
		if !marked || !strings.Contains(text, "<0.1% divergent") {
			t.Errorf("with a divergence at %d:\n%s", at, text)
		}
	}
}

// changedBytes is what bubbletea sends between two frames: each changed line, whole.
func changedBytes(before, after string) (n int) {
	old := strings.Split(before, "\n")
	for i, line := range strings.Split(after, "\n") {
		if line != old[i] {
			n += len(line)
		}
	}
	return n
}

func TestACursorMoveRedrawsLittle(t *testing.T) {
	m := open(demoSnapshot(t), 120, 40, "g")
	for range 10 {
		before := m.View()
		m.typed("j")
		if changedBytes(before, m.View()) > 2000 {
			t.Errorf("the move to row %d redraws %d bytes", m.selection.Cursor, changedBytes(before, m.View()))
		}
	}
}
