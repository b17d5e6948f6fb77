package tui

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/keys"
)

func (m *model) at(t *testing.T, id string) {
	t.Helper()
	if got := m.selected().Execution.ID; got != id {
		t.Errorf("the cursor is on %s, want %s", got, id)
	}
}

func (m *model) acked() (ids []string) {
	for _, i := range m.selection.Rows.Acked {
		ids = append(ids, m.selection.Rows.All[i].Execution.ID+" "+m.selection.Rows.All[i].Ack.Note.Note)
	}
	return ids
}

func TestTheTriageLoop(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "ga")
	m.shows(t, "Note on e1")
	m.typed("esc", "space")
	m.shows(t, "it is confirmed, so there is nothing to acknowledge")
	m.typed("na", "q is text", "enter", "wait")
	m.shows(t, "acknowledged e8: 8 still open", "△ false-negative")
	m.shows(t, "✓ acknowledged by operator at 2026-12-01 10:00:00 UTC: q is text")
	m.typed("gn")
	m.at(t, "e20")
	m.typed("N")
	m.at(t, theft)
	m.typed("a", "no", "esc", "g", "u", "wait")
	m.shows(t, "reopened e8", "9 open")
	if m.acked() != nil {
		t.Errorf("left acknowledged: %v", m.acked())
	}

	m.typed("gn", "space", "n", "space", "a", "both", "enter", "wait")
	m.typed("/verdict:false", "enter", "*", "a", "rest", "enter", "wait")
	if got := fmt.Sprint(m.acked()); got != "[e8 rest e20 both e32 rest e49 rest]" {
		t.Errorf("acknowledged %s", got)
	}
	m.typed("n")
	m.shows(t, "the filter hides every open divergence")
	m.typed("esc", "*", "a", "enter", "wait", "n")
	m.shows(t, "every divergence has been acknowledged", "0 open")
	if strings.Contains(m.text(), "paid twice") || strings.Contains(m.View(), "48;5;214") {
		t.Errorf("something still asks for attention:\n%s", m.text())
	}
}

func TestANoteIsForWhatWasSeenAndIsNotLost(t *testing.T) {
	m := open(demoSnapshot(t), 80, 24, "gna", "hold on")
	m.fake().refusal = errors.New("the disk is full")
	m.typed("enter", "wait")
	m.shows(t, "the disk is full", "Note on e8: hold on_")

	m.fake().refusal = nil
	m.publish(variant(t, func(_ *engine.Row, e *reconcile.Execution, r *reconcile.Result) {
		if e.ID == "e8" {
			r.Verdict = reconcile.Contradicted
		}
	}))
	m.typed("enter", "wait")
	if m.acked() != nil {
		t.Errorf("a verdict that changed under the prompt was acknowledged: %v", m.acked())
	}
}

func TestRejectedLinesAreAcknowledgedFromTheStatus(t *testing.T) {
	m := open(scenes(t)["outage"].snapshot, 100, 30, "sa", "junk", "enter", "wait")
	m.shows(t, "acknowledged 1 rejected line", "junk")
	if len(m.selection.Snapshot.OpenRejections()) > 0 {
		t.Error("the line is still open")
	}
	m.typed("u", "wait")
	if len(m.selection.Snapshot.OpenRejections()) != 1 {
		t.Error("u does not reopen the line")
	}
}

func TestFilteringAndSortingKeepTheSelection(t *testing.T) {
	m := open(demoSnapshot(t), 120, 40, "gnn", "/via:safe")
	m.shows(t, "5 of 106 match")
	m.typed(" colour:red", "enter")
	m.shows(t, `"colour" is no field`)
	m.typed("esc")
	m.at(t, "e20")
	m.typed("/nothing has this", "enter", "j", "enter", "a", "y", "w", "i", "v", "space", "*", "o", "l", "esc", "wait")
	m.at(t, "e20")

	m.typed("o", "wait")
	m.at(t, "e20")
	m.shows(t, "by verdict", "1 of 106")
	m.typed("j")
	m.at(t, "e70")
	m.typed("h")
	m.at(t, "e69")
	m.typed("O", "wait", "G")
	m.at(t, "e20")

	// What is acknowledged leaves the list, and the next takes its place.
	m = open(demoSnapshot(t), 120, 40, "gn", "/open", "enter", "a", "enter", "wait")
	m.at(t, "e20")
	m.typed("u", "wait")
	if m.acked() != nil {
		t.Error("u does not bring back what the filter hid")
	}
}

func TestCopyingAndWriting(t *testing.T) {
	t.Setenv("TMUX", "")
	t.Setenv("TERM", "xterm")
	m := open(variant(t, func(row *engine.Row, e *reconcile.Execution, _ *reconcile.Result) {
		row.ChainID, e.ID = 8453, "../"+e.ID
	}), 80, 24, "gn")
	hash := m.selected().Hash().Hex()
	for key, want := range map[string]string{"y": hash, "Y": "https://basescan.org/tx/" + hash} {
		var sent bytes.Buffer
		m.ui.Clipboard.Terminal = &sent
		m.typed(key)()
		unwrapped := strings.ReplaceAll(m.text(), "\n ", "")
		if sent.String() != ansi.SetSystemClipboard(want) || !strings.Contains(unwrapped, want) {
			t.Errorf("%s sends %q, and shows:\n%s", key, sent.String(), m.text())
		}
	}
	m.ui.Folder = t.TempDir()
	m.typed("w")
	paths, _ := filepath.Glob(filepath.Join(m.ui.Folder, "report--e8-*.md"))
	if len(paths) != 1 {
		t.Fatalf("no report is written:\n%s", m.text())
	}
	if text, _ := os.ReadFile(paths[0]); !bytes.Contains(text, []byte("cast receipt "+hash)) {
		t.Errorf("the report is:\n%s", text)
	}
}

func TestASCIIKeepsTheLayout(t *testing.T) {
	for name, sc := range scenes(t) {
		m := open(sc.snapshot, 160, 48, sc.keys...)
		glyphs := strings.Split(m.text(), "\n")
		look := m.ui.Canvas.Look()
		look.ASCII = true
		m.ui.Canvas.SetLook(look)
		for i, line := range strings.Split(m.text(), "\n") {
			// A question mark would be one of our own glyphs, with nothing to stand for it.
			questionMarks := strings.Count(glyphs[i], "?") + strings.Count(glyphs[i], "○")
			if len(line) != ansi.StringWidth(glyphs[i]) || strings.Count(line, "?") != questionMarks {
				t.Errorf("%s: %q becomes %q", name, glyphs[i], line)
			}
		}
	}
}

func TestTheManualHasTheKeys(t *testing.T) {
	const path = "../docs/console.md"
	page, err := os.ReadFile(path)
	testkit.Must(t, err)
	table := regexp.MustCompile(`(?s)(<!-- keys[^>]*-->\n).*(<!-- end -->)`)
	want := table.ReplaceAll(page, []byte("${1}"+keyTable(open(&engine.Snapshot{}, 80, 24).help().Groups())+"$2"))
	if *update {
		testkit.Must(t, os.WriteFile(path, want, 0o644))
	} else if !bytes.Equal(page, want) || !table.Match(page) {
		t.Errorf("the key table of %s is stale: run make golden", path)
	}
}

// keyTable is the bindings in Markdown.
func keyTable(groups []keys.Group) string {
	table := "| | Keys | |\n|---|---|---|\n"
	for _, group := range groups {
		title := group.Title
		for _, b := range group.Bindings {
			var names []string
			for _, k := range b.Keys() {
				names = append(names, "`"+keys.Name(k)+"`")
			}
			table += fmt.Sprintf("| %s | %s | %s |\n", title, strings.Join(names, " "), b.Help().Desc)
			title = ""
		}
	}
	return table
}

func TestTheTheftItsApprovalAndTheStuckPaymentAreThreeKeysAway(t *testing.T) {
	for keys, want := range map[string][]string{
		"!":   {"> ! taken", "2,500 dUSD left the wallet", "'approve(address,uint256)'"},
		"!!":  {"> ! allowance", "unlimited dUSD", "'approve(address,uint256)'"},
		"!!!": {"> ! stuck", "2 more wait behind it", "--nonce 0"},
	} {
		open(demoSnapshot(t), 80, 24, keys, "wait").shows(t, want...)
	}
	open(demoSnapshot(t), 80, 24, "!!", "wait", "enter").at(t, "o3")
	open(demoSnapshot(t), 80, 24, "4", "wait", "enter", "jj", "enter").at(t, "e77")
	open(demoSnapshot(t), 80, 24, ":0x"+strings.Repeat("12", 20), "enter", "wait").shows(t, "There is no statement")
}

// A countingSource counts the statements that it is asked for.
type countingSource struct {
	*fakeSource
	statements atomic.Int64
}

func (s *countingSource) Statement(ctx context.Context, key sweep.Key, since time.Time) (*statement.Statement, error) {
	s.statements.Add(1)
	return s.fakeSource.Statement(ctx, key, since)
}

func TestAWalletsChangeIsWorkedOutAgainOnceItHasActed(t *testing.T) {
	source := &countingSource{fakeSource: &fakeSource{snapshot: demoSnapshot(t)}}
	m := openOn(source, Options{}, 80, 24)
	// after counts the statements that it takes to show the wallets so much later.
	after := func(wait time.Duration) int64 {
		m.ui.Now = func() time.Time { return now.Add(wait) }
		m.typed("4", "wait", "wait", "wait", "wait", "wait")
		return source.statements.Swap(0)
	}
	first := after(0)
	source.snapshot = variant(t, func(_ *engine.Row, e *reconcile.Execution, r *reconcile.Result) {
		if e.ID == "e2" {
			r.Block = 1_000_000
		}
	})
	m.selection.Refresh()
	if soon, later := after(time.Second), after(time.Minute); first != 4 || soon != 0 || later != 1 {
		t.Errorf("it drew up %d statements, then %d, then %d", first, soon, later)
	}
}

func TestRisksThatCouldNotBeReadAreNoAllClear(t *testing.T) {
	s := *demoSnapshot(t)
	s.Risks = nil
	s.Standings = []engine.Standing{{Wallet: s.Standings[0].Wallet}}
	open(&s, 80, 24, "4", "wait").shows(t, "Nothing that these executions did puts a wallet at risk")
	s.Standings[0].Unread = "node.test: it does not answer"
	open(&s, 80, 24, "4", "wait").shows(t, "The risks could not be read: node.test")
}
