package engine

import (
	"slices"

	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/reconcile"
)

// A Flight is a flight log that is open as a record.
type Flight struct {
	*logbook.Overview
	// Verdicts are those of its transaction steps, by seq, and Summary counts them.
	Verdicts map[uint64]reconcile.Verdict
	Summary  reconcile.Summary
	// Divergent lists, in order, the steps whose verdicts are.
	Divergent []uint64
}

// StepOf finds the step that a row is, or that names its transaction. Of several, it prefers one that was judged.
func (f *Flight) StepOf(row *Row) (seq uint64, ok bool) {
	if row.Execution.Source == f.Dir() {
		return logbook.SeqOf(row.Execution), true
	}
	for _, other := range f.Naming(row.Execution.TxHash) {
		if !ok || f.Verdicts[other] == row.Result.Verdict {
			seq, ok = other, true
		}
	}
	return seq, ok
}

// Faults counts what the log's audit has found.
func (f *Flight) Faults() int {
	if f.Audit == nil {
		return 0
	}
	return len(f.Audit.Findings) + f.Audit.Unlisted
}

func (e *Engine) bookOf(x *reconcile.Execution) int {
	return slices.IndexFunc(e.books, func(b *logbook.Book) bool { return b.Source() == x.Source })
}

// mirrored reports whether an entry is a flight step that only repeats a record's line. The lock is held.
func (e *Engine) mirrored(en *entry) bool {
	x := en.execution
	return len(e.books) > 0 && x.HasHash() && e.bookOf(x) >= 0 &&
		slices.ContainsFunc(slices.Collect(e.index.naming(x.TxHash)), func(line *entry) bool { return e.mirrors(x, line.execution) })
}

func (e *Engine) mirrors(step, line *reconcile.Execution) bool {
	return e.bookOf(line) < 0 && line.Swept == nil && (step.Status == line.Status || step.Status == reconcile.StatusPending) &&
		(step.Claim == nil || step.Claim.Fingerprint() == line.Claim.Fingerprint())
}

// flights gives each step the verdict of its row, or of the line that it repeats. The lock is held.
func (e *Engine) flights(cases []reconcile.Case) []Flight {
	if len(e.books) == 0 {
		return nil
	}
	flights, own := make([]Flight, len(e.books)), make([][]reconcile.Case, len(e.books))
	for i, book := range e.books {
		flights[i] = Flight{Overview: book.Overview(), Verdicts: map[uint64]reconcile.Verdict{}}
	}
	credit := func(step *reconcile.Execution, c reconcile.Case) {
		i, seq := e.bookOf(step), logbook.SeqOf(step)
		if _, done := flights[i].Verdicts[seq]; !done {
			flights[i].Verdicts[seq], own[i] = c.Result.Verdict, append(own[i], c)
			if c.Result.Verdict.State() == reconcile.Divergent {
				flights[i].Divergent = append(flights[i].Divergent, seq)
			}
		}
	}
	for _, c := range cases {
		if e.bookOf(c.Execution) >= 0 {
			credit(c.Execution, c)
			continue
		}
		for other := range e.index.naming(c.Execution.TxHash) {
			if step := other.execution; e.bookOf(step) >= 0 && e.mirrors(step, c.Execution) {
				credit(step, c)
			}
		}
	}
	for i := range flights {
		flights[i].Summary = reconcile.Summarize(own[i])
		slices.Sort(flights[i].Divergent)
	}
	return flights
}
