package engine

import (
	"time"

	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// A Rejection is a line that could not be read, and its acknowledgement or nil.
type Rejection struct {
	record.Rejection
	Ack *triage.Ack `json:"triage,omitzero"`
}

// Subject is the line as it is acknowledged.
func (r Rejection) Subject() triage.Subject { return triage.LineSubject(r.Rejection) }

// Subject is the row as it is acknowledged.
func (r *Row) Subject() triage.Subject { return triage.ExecutionSubject(r.Execution, r.Result.Verdict) }

// NoteSubject is the row as a note is left on it, whatever its verdict.
func (r *Row) NoteSubject() triage.Subject { return triage.ExecutionSubject(r.Execution, triage.Noted) }

// Ackable is false where there is nothing to answer for, or no verdict yet.
func (r *Row) Ackable() bool {
	v := r.Result.Verdict
	return v.State() == reconcile.Divergent || v == reconcile.Unverifiable || v == reconcile.Unattributable
}

// Open reports whether the row is a divergence that nobody has acknowledged.
func (r *Row) Open() bool { return r.Ack == nil && r.Result.Verdict.State() == reconcile.Divergent }

// Acknowledge saves a note on each subject, and Reopen takes them all back. Both may run beside Follow.
func (e *Engine) Acknowledge(subjects []triage.Subject, note string) error {
	return e.writeTriage(subjects, note, false)
}

// Reopen undoes Acknowledge.
func (e *Engine) Reopen(subjects []triage.Subject) error { return e.writeTriage(subjects, "", true) }

func (e *Engine) writeTriage(subjects []triage.Subject, text string, undo bool) error {
	note := triage.Note{Note: text, By: e.options.Author, At: e.options.Now().UTC().Truncate(time.Second)}
	if err := e.acks.Write(subjects, note, undo); err != nil {
		return err
	}
	err := e.refreshAcks()
	e.Publish()
	return err
}

func newAckBook(o Options) *triage.Book {
	if o.Acks != "" {
		return triage.NewBook(triage.NewFile(o.Acks))
	}
	return triage.NewBook(o.Store.Triage())
}

// addAcks gives a snapshot its rejected lines, and those and its rows their acknowledgements. The lock is held.
func (e *Engine) addAcks(s *Snapshot) {
	ackOf := e.acks.Lookup()
	for _, line := range e.records.rejected {
		s.Rejected = append(s.Rejected, Rejection{line, ackOf(triage.LineSubject(line))})
	}
	mayHaveNote := e.acks.MayHaveNote()
	for i := range s.Rows {
		row := &s.Rows[i]
		if row.Ackable() {
			row.Ack = ackOf(row.Subject())
		}
		if mayHaveNote(row.Execution) {
			row.Note = ackOf(row.NoteSubject())
		}
	}
}

func (e *Engine) refreshAcks() error {
	changed, err := e.acks.Refresh()
	if changed {
		e.markDirty()
	}
	return err
}
