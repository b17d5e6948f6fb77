package tui

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/reconcile"
)

var (
	demoOnce sync.Once
	demoSeen *engine.Snapshot
)

// demoSnapshot is the real demo, checked by the real engine, at a fixed time.
func demoSnapshot(t testing.TB) *engine.Snapshot {
	demoOnce.Do(func() {
		now, dir := time.Date(2026, 12, 1, 10, 0, 0, 0, time.UTC), t.TempDir()
		record := filepath.Join(dir, "agent.jsonl")
		d, err := demo.Start(record, now)
		testkit.Must(t, err)
		defer d.Close()
		client, err := chain.New(d.URL(), chain.Options{Name: "node.test"})
		testkit.Must(t, err)
		s, err := store.Open(dir)
		testkit.Must(t, err)
		defer s.Close()
		e, err := engine.New(engine.Options{
			Records: []string{record}, Endpoints: []*chain.Client{client}, Store: s, Sweep: true,
			Policy: reconcile.Policy{Grace: reconcile.DefaultGrace}, Now: func() time.Time { return now },
		})
		testkit.Must(t, err)
		defer e.Close()
		demoSeen, err = e.Check(context.Background())
		testkit.Must(t, err)
		demoSeen.Sources = []string{string(os.PathSeparator) + "agent.jsonl"}
	})
	return demoSeen
}

// variant is the demo's snapshot, with each row rewritten.
func variant(t testing.TB, change func(row *engine.Row, e *reconcile.Execution, r *reconcile.Result)) *engine.Snapshot {
	s := *demoSnapshot(t)
	s.Rows = slices.Clone(s.Rows)
	for i := range s.Rows {
		row := &s.Rows[i]
		row.Execution, row.Result = new(*row.Execution), new(*row.Result)
		change(row, row.Execution, row.Result)
	}
	return recount(&s)
}

func recount(s *engine.Snapshot) *engine.Snapshot {
	cases := make([]reconcile.Case, len(s.Rows))
	for i, row := range s.Rows {
		cases[i] = row.Case
	}
	s.Summary = reconcile.Summarize(cases)
	return s
}

// A still is a source that changes only when the test says so.
type still struct {
	snapshot  *engine.Snapshot
	rechecked [][]engine.Key
}

func (s *still) Snapshot() *engine.Snapshot { return s.snapshot }
func (s *still) Changed() <-chan struct{}   { return nil }
func (s *still) Recheck(keys ...engine.Key) { s.rechecked = append(s.rechecked, keys) }

func open(s *engine.Snapshot, width, height int, keys ...string) *model {
	m := newModel(&still{snapshot: s}, Options{Dark: palette.Dark(), Light: palette.Light(), Depth: palette.Indexed, AskBackground: true, Notice: demo.Notice})
	m.Update(tea.WindowSizeMsg{Width: width, Height: height})
	m.typed(keys...)
	return m
}

// typed sends each string as one read would deliver it.
func (m *model) typed(keys ...string) (cmd tea.Cmd) {
	named := map[string]tea.KeyType{"enter": tea.KeyEnter, "esc": tea.KeyEsc, "pgdown": tea.KeyPgDown, "ctrl+c": tea.KeyCtrlC, "bel": tea.KeyCtrlG}
	for _, k := range keys {
		msg := tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(k)}
		if keyType, ok := named[k]; ok {
			msg = tea.KeyMsg{Type: keyType}
		} else if k[0] == '\x1b' {
			msg.Alt, msg.Runes = true, msg.Runes[1:]
		}
		_, cmd = m.Update(msg)
	}
	return cmd
}

func (m *model) publish(s *engine.Snapshot) {
	m.source.(*still).snapshot = s
	m.Update(changedMsg{})
}

func (m *model) text() string { return ansi.Strip(m.View()) }
