package tui

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/testkit"
)

func (m *model) shows(t *testing.T, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(m.text(), part) {
			t.Errorf("want %q in:\n%s", part, m.text())
		}
	}
}

func paste(text string) tea.KeyMsg {
	return tea.KeyMsg{Type: tea.KeyRunes, Paste: true, Runes: []rune(text)}
}

func (m *model) pasted(text string) {
	m.Update(paste(text))
	m.finish()
}

func TestWritingOpeningAndPastingADisclosure(t *testing.T) {
	m := open(demoSnapshot(t), 160, 48, "3nn", "enter", "k", "space", "j", "space")
	m.ui.Folder = t.TempDir()
	m.typed("w")
	m.shows(t, "wrote the disclosure of step 37, which shows result, to")
	paths, _ := filepath.Glob(filepath.Join(m.ui.Folder, "*"))
	text, err := os.ReadFile(paths[0])
	testkit.Must(t, err)
	if !strings.Contains(string(text), `\"hash\"`) || strings.Contains(string(text), "erc20") {
		t.Errorf("the file opens something else:\n%s", text)
	}
	if releases, _ := m.logs().Log().Releases(); len(releases) == 0 || releases[len(releases)-1].Seq != 37 {
		t.Errorf("the log notes %v", releases)
	}

	m = open(&engine.Snapshot{}, 160, 48, ":"+paths[0], "enter")
	m.Update(m.proof().Verifying.Await())
	m.shows(t, "checking…", "● fields")
	if strings.Contains(m.text(), "inclusion") {
		t.Error("the checks do not come one at a time")
	}
	m.typed("wait")
	m.shows(t, "claim     ░░░░░░ hidden", "● the signed root", "● the anchored root", "steps 38 to 39")

	m.pasted(strings.Replace(string(text), `"success"`, `"failure"`, 1))
	m.shows(t, "The proof fails at its inclusion", "→ ▲ inclusion", "· signature", "▲ the signed root is")
	m.pasted(string(text[:200]))
	m.shows(t, "not a disclosure: it is not valid JSON")
	m.typed("esc")
	if !m.atList() {
		t.Errorf("esc leads to %T", m.current())
	}
}

func TestFlightViewLeadsFromAnchorsAndFindings(t *testing.T) {
	m := open(demoSnapshot(t), 100, 30, "3", "tab", "tab", "enter", "enter")
	m.shows(t, "> 98 ")
	m.typed("G", "v")
	m.shows(t, "is not sealed yet")

	// A copy of the log, with a step edited and a batch dropped.
	dir := filepath.Join(t.TempDir(), "log")
	testkit.Must(t, os.CopyFS(dir, os.DirFS(m.logs().Log().Dir())))
	changes := map[string][2]string{
		"steps.jsonl":   {"pay invoice 32", "\\u001b[2J"},
		"batches.jsonl": {`"index":6`, `"index":60`},
	}
	for name, change := range changes {
		text, err := os.ReadFile(filepath.Join(dir, name))
		testkit.Must(t, err)
		changed := strings.ReplaceAll(string(text), change[0], change[1])
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(changed), 0o600))
	}
	book, err := logbook.Open(dir, true, func() {})
	testkit.Must(t, err)
	testkit.Must(t, book.ReadAll())
	tampered := &engine.Snapshot{Sources: []string{dir}, Flights: []engine.Flight{{Overview: book.Overview()}}}
	m = open(tampered, 100, 30, "3", "tab", "tab", "tab")
	m.shows(t, "▲ 5 faults", "gap           batch 6 is missing", "step 3 is not what its hash was made from")
	m.typed("j", "enter", "wait")
	m.shows(t, "The evidence holds", "blames nobody")
	if _, ok := m.proof().Shown.Proof.(*flight.Evidence); !ok {
		t.Error("the finding does not open its evidence")
	}
}

func TestTheFieldSaysWhenStepsHaveLongGoneUnanchored(t *testing.T) {
	m := open(demoSnapshot(t), 120, 40)
	if strings.Contains(m.text(), "unanchored") {
		t.Error("a few minutes are no news")
	}
	m.ui.Now = func() time.Time { return now.Add(3 * time.Hour) }
	m.Update(clockMsg{})
	m.shows(t, "! 10 steps unanchored, for 3 h")
}

func TestAClaimIsInWordsWhenChoosingAndWhenVerifying(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "3nn", "enter")
	m.shows(t, "[x] claim   sent 250 dUSD to the bakery", `"amount":"250000000"}`)
	m.typed("v", "wait")
	m.shows(t, "The claim is that it sent 250 dUSD to the bakery.")
}

func TestFlightViewHonoursAcknowledgements(t *testing.T) {
	acknowledging := func(count int) *engine.Snapshot {
		s := *demoSnapshot(t)
		log := s.Flights[0]
		log.Rows = maps.Clone(log.Rows)
		for _, seq := range log.Divergent[:min(count, len(log.Divergent))] {
			row := *log.Rows[seq]
			row.Ack = &triage.Ack{}
			log.Rows[seq] = &row
		}
		s.Flights = []engine.Flight{log}
		return &s
	}
	m := open(acknowledging(1), 80, 24, "3n")
	m.shows(t, "> 37 ", "━△━", "1 acknowledged")
	m = open(acknowledging(100), 80, 24, "3nn")
	m.shows(t, "every divergent step is acknowledged")
	if strings.Contains(m.text(), "▲") {
		t.Errorf("something still calls for attention:\n%s", m.text())
	}
}
