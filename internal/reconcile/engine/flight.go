package engine

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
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
	// Rows has the row that each of those verdicts is from.
	Rows map[uint64]*Row
}

// Acknowledged reports whether someone has acknowledged a step's verdict.
func (f *Flight) Acknowledged(seq uint64) bool {
	row := f.Rows[seq]
	return row != nil && row.Ack != nil
}

// Unacknowledged lists, in order, the divergent steps that nobody has acknowledged.
func (f *Flight) Unacknowledged() []uint64 {
	return slices.DeleteFunc(slices.Clone(f.Divergent), f.Acknowledged)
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

// lastStepBy is the time of the last step that is not after a horizon, or zero.
func (f *Flight) lastStepBy(horizon time.Time) time.Time {
	for _, step := range slices.Backward(f.Steps) {
		if !step.Time.After(horizon) {
			return step.Time
		}
	}
	return time.Time{}
}

// A stepIndex matches flight logs' steps with the records' lines that report the same transactions.
type stepIndex struct {
	books  []*logbook.Book
	byHash map[common.Hash][]*reconcile.Execution
}

func newStepIndex(books []*logbook.Book, entries []*entry) stepIndex {
	index := stepIndex{books: books, byHash: map[common.Hash][]*reconcile.Execution{}}
	if len(books) == 0 {
		return index
	}
	for _, en := range entries {
		if x := en.Execution; x.HasHash() {
			index.byHash[x.TxHash] = append(index.byHash[x.TxHash], x)
		}
	}
	return index
}

// bookOf is -1 for an execution that is no step.
func (s stepIndex) bookOf(x *reconcile.Execution) int {
	return slices.IndexFunc(s.books, func(b *logbook.Book) bool { return b.Source() == x.Source })
}

// repeatsALine reports whether an execution is a step that adds nothing to a record's line.
func (s stepIndex) repeatsALine(x *reconcile.Execution) bool {
	return slices.ContainsFunc(s.byHash[x.TxHash], func(line *reconcile.Execution) bool { return s.repeats(x, line) })
}

func (s stepIndex) repeats(step, line *reconcile.Execution) bool {
	if s.bookOf(step) < 0 || s.bookOf(line) >= 0 || line.Swept != nil {
		return false
	}
	sameStatus := step.Status == line.Status || step.Status == reconcile.StatusPending
	return sameStatus && (step.Claim == nil || step.Claim.Fingerprint() == line.Claim.Fingerprint())
}

// flights gives each step the verdict of its row, or of the line that it repeats.
func (s stepIndex) flights(rows []Row) []Flight {
	if len(s.books) == 0 {
		return nil
	}
	flights := make([]Flight, len(s.books))
	casesOf := make([][]reconcile.Case, len(s.books))
	for i, book := range s.books {
		flights[i] = Flight{
			Overview: book.Overview(), Verdicts: map[uint64]reconcile.Verdict{}, Rows: map[uint64]*Row{},
		}
	}
	credit := func(step *reconcile.Execution, row *Row) {
		i, seq := s.bookOf(step), logbook.SeqOf(step)
		if _, done := flights[i].Verdicts[seq]; done {
			return
		}
		flights[i].Verdicts[seq] = row.Result.Verdict
		flights[i].Rows[seq] = row
		casesOf[i] = append(casesOf[i], row.Case)
		if row.Result.Verdict.State() == reconcile.Divergent {
			flights[i].Divergent = append(flights[i].Divergent, seq)
		}
	}
	for i := range rows {
		row := &rows[i]
		if s.bookOf(row.Execution) >= 0 {
			credit(row.Execution, row)
		}
		for _, step := range s.byHash[row.Execution.TxHash] {
			if s.repeats(step, row.Execution) {
				credit(step, row)
			}
		}
	}
	for i := range flights {
		flights[i].Summary = reconcile.Summarize(casesOf[i])
		slices.Sort(flights[i].Divergent)
	}
	return flights
}
