// Package acks marks executions, acknowledges them with a note, and undoes that.
package acks

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/view"
)

// Source saves acknowledgements.
type Source interface {
	Acknowledge(subjects []triage.Subject, note string) error
	Reopen(subjects []triage.Subject) error
	// Snapshot says how much is still open after a save.
	Snapshot() *engine.Snapshot
}

// Model is the marks, and the last acknowledgement made here.
type Model struct {
	ui     *view.UI
	source Source
	// marks hold each subject as it was seen, so that a verdict which changes meanwhile is not acknowledged unseen.
	marks map[engine.Key]triage.Subject
	last  []triage.Subject
}

// New returns a model with nothing marked.
func New(ui *view.UI, source Source) *Model {
	return &Model{ui: ui, source: source, marks: map[engine.Key]triage.Subject{}}
}

// Marks is the number of marked executions.
func (m *Model) Marks() int { return len(m.marks) }

// Marked reports whether a row is marked.
func (m *Model) Marked(row *engine.Row) bool {
	_, marked := m.marks[row.Key()]
	return marked
}

// Mark marks a row, if it can be acknowledged.
func (m *Model) Mark(row *engine.Row) {
	if row.Ackable() {
		m.marks[row.Key()] = row.Subject()
	}
}

// ToggleMark reports false, and says why, if the row cannot be marked.
func (m *Model) ToggleMark(row *engine.Row) bool {
	switch {
	case m.Marked(row):
		delete(m.marks, row.Key())
	case row.Ackable():
		m.Mark(row)
	default:
		m.ui.Say(notAckable(row))
		return false
	}
	return true
}

// ClearMarks unmarks everything.
func (m *Model) ClearMarks() { m.marks = map[engine.Key]triage.Subject{} }

func (m *Model) markedSubjects() []triage.Subject {
	byID := func(a, b triage.Subject) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(m.marks), byID)
}

// Acknowledge asks for a note on what is marked, or else on the selected row, which may be nil.
func (m *Model) Acknowledge(selected *engine.Row) {
	switch {
	case len(m.marks) > 0:
		m.AskForNote(m.markedSubjects())
	case selected == nil:
	case selected.Ackable():
		m.AskForNote([]triage.Subject{selected.Subject()})
	default:
		m.AskForNote([]triage.Subject{selected.NoteSubject()})
	}
}

// AskForNote opens the prompt that acknowledges some subjects.
func (m *Model) AskForNote(subjects []triage.Subject) {
	prompt := footer.NewPrompt("Note on "+describe(subjects)+": ", "enter saves, esc cancels")
	prompt.OnSubmit = func(note string) { m.save(subjects, strings.TrimSpace(note), prompt) }
	m.ui.Footer.Prompt = prompt
}

func (m *Model) save(subjects []triage.Subject, note string, prompt *footer.Prompt) {
	marks := m.marks
	m.ClearMarks()
	m.last = subjects
	m.ui.Footer.Prompt = nil

	write := func() error { return m.source.Acknowledge(subjects, note) }
	m.ui.Writes.Add(write, func(err error) {
		if err != nil {
			// The note is handed back, so that it is not lost.
			m.ui.Footer.Prompt = prompt
			m.marks = marks
			m.ui.Say(err.Error())
		} else if m.ui.Footer.Prompt == nil && subjects[0].Verdict == triage.Noted {
			m.ui.Say("noted; u takes it back")
		} else if m.ui.Footer.Prompt == nil && subjects[0].Source == triage.RiskSource {
			m.ui.Say("acknowledged the risk; u undoes")
		} else if m.ui.Footer.Prompt == nil {
			m.ui.Say(fmt.Sprintf("acknowledged %s: %s", describe(subjects), m.whatIsLeft()))
		}
	})
}

func (m *Model) whatIsLeft() string {
	if open := m.source.Snapshot().ToReview; open > 0 {
		return show.Number(open) + " still open, n goes to the next, u undoes"
	}
	return "nothing is open now; u undoes"
}

// Undo reopens what is marked or selected, or else what was last acknowledged here, which a filter may now hide.
func (m *Model) Undo(selected *engine.Row) {
	acknowledged := selected != nil && selected.Ack != nil
	switch {
	case len(m.marks) > 0:
		m.Reopen(m.markedSubjects())
	case acknowledged && !slices.Contains(m.last, selected.Subject()):
		m.Reopen([]triage.Subject{selected.Subject()})
	case !acknowledged && selected != nil && selected.Note != nil:
		m.Reopen([]triage.Subject{selected.NoteSubject()})
	default:
		m.Reopen(m.last)
	}
}

// Reopen removes the acknowledgements of some subjects.
func (m *Model) Reopen(subjects []triage.Subject) {
	if len(subjects) == 0 {
		m.ui.Say("there is no acknowledgement here to undo")
		return
	}
	m.ClearMarks()
	m.last = nil

	write := func() error { return m.source.Reopen(subjects) }
	m.ui.Writes.Add(write, func(err error) {
		if err != nil {
			m.ui.Say(err.Error())
			return
		}
		m.ui.Say("reopened " + describe(subjects))
	})
}

func notAckable(row *engine.Row) string {
	return fmt.Sprintf("it is %s, so there is nothing to acknowledge", row.Result.Verdict)
}

func describe(subjects []triage.Subject) string {
	first := subjects[0]
	switch {
	case first.Verdict == triage.Rejected:
		return show.Count(len(subjects), "rejected line")
	case len(subjects) > 1:
		return show.Count(len(subjects), "execution")
	case first.Source == triage.RiskSource:
		return "the risk"
	case first.Source == engine.SweepSource && first.Verdict == string(reconcile.Taken):
		return "what was taken"
	case first.Source == engine.SweepSource:
		return "the unreported action"
	}
	return safetext.Clip(first.ID, 16)
}
