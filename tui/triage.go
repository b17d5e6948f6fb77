package tui

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

func (m *model) seekDivergence(step int) {
	place, ok := m.rows.NextOpen(m.cursor, step)
	switch s := m.snapshot; {
	case ok && place == m.cursor && s.Open > 1:
		m.message = "this is the only open divergence that matches the filter"
	case ok && place == m.cursor:
		m.message = "this is the only open divergence"
	case ok:
		m.moveTo(place)
	case s.Open > 0:
		m.message = "the filter hides every open divergence: esc clears it"
	case s.Summary.Divergent > 0:
		m.message = "nothing is open: every divergence has been acknowledged"
	default:
		m.message = "nothing diverges"
	}
}

// A mark holds the subject as it was seen, so that a verdict which changes meanwhile is not acknowledged unseen.
func (m *model) toggleMark() {
	switch row := m.selected(); {
	case m.marked(row):
		delete(m.marks, row.Key())
	case row.Ackable():
		m.marks[row.Key()] = row.Subject()
	default:
		m.message = nothingToAnswer(row)
		return
	}
	if m.mode == browsing {
		m.moveTo(m.cursor + 1)
	}
}

func (m *model) marked(row *engine.Row) bool {
	_, is := m.marks[row.Key()]
	return is
}

func (m *model) markAll() {
	// Without a filter, "all" can only mean what is open.
	indexes := m.rows.Open
	if m.keep != nil {
		indexes = m.rows.Columns
	}
	for _, i := range indexes {
		if row := &m.rows.All[i]; row.Ackable() {
			m.marks[row.Key()] = row.Subject()
		}
	}
	if m.message = fmt.Sprintf("%s marked: a acknowledges them, u reopens them, esc unmarks", show.Number(len(m.marks))); len(m.marks) == 0 {
		m.message = "there is nothing here to acknowledge"
	}
}

func nothingToAnswer(row *engine.Row) string {
	return fmt.Sprintf("it is %s, so there is nothing to acknowledge", row.Result.Verdict)
}

func (m *model) markedSubjects() []triage.Subject {
	return slices.SortedFunc(maps.Values(m.marks), func(a, b triage.Subject) int { return strings.Compare(a.ID, b.ID) })
}

func (m *model) rejections(acked bool) (subjects []triage.Subject) {
	for _, r := range m.snapshot.Rejected {
		if (r.Ack != nil) == acked {
			subjects = append(subjects, r.Subject())
		}
	}
	return subjects
}

func (m *model) acknowledge() {
	switch row := m.selected(); {
	case m.mode == inStatus && len(m.rejections(false)) == 0:
		m.message = "no rejected line is open"
	case m.mode == inStatus:
		m.askForNote(m.rejections(false))
	case len(m.marks) > 0:
		m.askForNote(m.markedSubjects())
	case row != nil && row.Ackable():
		m.askForNote([]triage.Subject{row.Subject()})
	case row != nil:
		m.message = nothingToAnswer(row)
	}
}

func describe(subjects []triage.Subject) string {
	switch s := subjects[0]; {
	case s.Verdict == triage.Rejected:
		return show.Count(len(subjects), "rejected line")
	case len(subjects) > 1:
		return show.Count(len(subjects), "execution")
	case s.Source == engine.SweepSource:
		return "the unreported action"
	default:
		return safetext.Clip(s.ID, 16)
	}
}

func (m *model) askForNote(subjects []triage.Subject) {
	p := &prompt{label: "Note on " + describe(subjects) + ": ", hint: "enter saves, esc cancels"}
	p.submit = func(note string) tea.Cmd {
		marks := m.marks
		m.prompt, m.marks, m.lastAcked = nil, map[engine.Key]triage.Subject{}, subjects
		return m.inTurn(func() error { return m.source.Acknowledge(subjects, strings.TrimSpace(note)) }, func(err error) {
			if err != nil {
				// The note is handed back, so that it is not lost.
				m.prompt, m.marks, m.message = p, marks, err.Error()
			} else if m.prompt == nil {
				m.message = fmt.Sprintf("acknowledged %s: %s", describe(subjects), m.whatIsLeft())
			}
		})
	}
	m.prompt = p
}

func (m *model) whatIsLeft() string {
	if open := m.source.Snapshot().Open; open > 0 {
		return show.Number(open) + " still open, n goes to the next, u undoes"
	}
	return "nothing is open now; u undoes"
}

// undo reopens what is marked or selected, or else what was last acknowledged here, which a filter may have hidden since.
func (m *model) undo() tea.Cmd {
	subjects := m.lastAcked
	switch row := m.selected(); {
	case m.mode == inStatus:
		subjects = m.rejections(true)
	case len(m.marks) > 0:
		subjects = m.markedSubjects()
	case row != nil && row.Ack != nil && !slices.Contains(subjects, row.Subject()):
		subjects = []triage.Subject{row.Subject()}
	}
	if len(subjects) == 0 {
		m.message = "there is no acknowledgement here to undo"
		return nil
	}
	m.marks, m.lastAcked = map[engine.Key]triage.Subject{}, nil
	return m.inTurn(func() error { return m.source.Reopen(subjects) }, func(err error) {
		if m.message = "reopened " + describe(subjects); err != nil {
			m.message = err.Error()
		}
	})
}

func (m *model) recheck(saying string, keys ...engine.Key) tea.Cmd {
	m.message = saying
	return m.inTurn(func() error { m.source.Recheck(keys...); return nil }, func(error) {})
}
