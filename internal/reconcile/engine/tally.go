package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/reckon/reckon/reconcile"
)

// periods is how many the timeline has.
const periods = 24

// A Tally is what is counted over a snapshot's rows.
type Tally struct {
	Summary reconcile.Summary
	// Open counts the divergences that nobody has acknowledged, and PaidTwice is set if one of them paid twice.
	Open      int
	PaidTwice bool
	// Waiting counts the rows that have yet to be checked once.
	Waiting int
	// Stale counts the rows that keep a stored verdict through an outage.
	Stale int
	// Skipped counts the mined rows that have no agent to be attributed to.
	Skipped int
	// StaleCause and UncheckedCause are the first such row's.
	StaleCause, UncheckedCause string
	// Timeline divides the rows by time, or where they span none by their order.
	Timeline []Period
}

// A Period is part of a record. Its times are zero if it is a run of rows.
type Period struct {
	From       time.Time `json:"from,omitzero"`
	To         time.Time `json:"to,omitzero"`
	Verifiable int       `json:"verifiable"`
	Divergent  int       `json:"divergent"`
}

// Count tallies rows.
func Count(rows []Row) (t Tally) {
	cases := make([]reconcile.Case, len(rows))
	var first, last time.Time
	for i := range rows {
		row := &rows[i]
		if cases[i] = row.Case; row.Open() {
			t.Open++
			t.PaidTwice = t.PaidTwice || row.paidTwice()
		}
		if row.Waiting {
			t.Waiting++
		} else if row.Result.Verdict == reconcile.Unchecked && row.Result.Block == 0 { // a mined one only waits on another row
			t.UncheckedCause = cmp.Or(t.UncheckedCause, row.Result.Reason)
		}
		if row.Stale != "" {
			t.Stale, t.StaleCause = t.Stale+1, cmp.Or(t.StaleCause, row.Stale)
		}
		if row.Agentless {
			t.Skipped++
		}
		if at := row.Time(); !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
		if at := row.Time(); at.After(last) {
			last = at
		}
	}
	t.Summary, t.Timeline = reconcile.Summarize(cases), timeline(rows, first, last)
	return t
}

func (r *Row) paidTwice() bool {
	return slices.ContainsFunc(r.Result.Related, func(r reconcile.Relation) bool { return r.Kind == "paid-twice" })
}

func timeline(rows []Row, first, last time.Time) []Period {
	line := make([]Period, min(periods, len(rows)))
	length := (last.Sub(first) / time.Duration(max(1, len(line)))).Truncate(time.Second) + time.Second
	byTime := last.Sub(first) >= time.Minute
	for i := range line {
		if from := first.Truncate(time.Second).Add(time.Duration(i) * length); byTime {
			line[i].From, line[i].To = from, from.Add(length)
		}
	}
	at := 0
	for i := range rows {
		// A row with no time goes with the one before it.
		if t := rows[i].Time(); !byTime {
			at = i * len(line) / len(rows)
		} else if !t.IsZero() {
			at = min(int(t.Sub(line[0].From)/length), len(line)-1)
		}
		if v := rows[i].Result.Verdict; v.State() == reconcile.Divergent {
			line[at].Verifiable, line[at].Divergent = line[at].Verifiable+1, line[at].Divergent+1
		} else if v.Verifiable() {
			line[at].Verifiable++
		}
	}
	return line
}

// Where is the snapshot with only the rows that keep accepts, counted again.
func (s *Snapshot) Where(keep func(*Row) bool) *Snapshot {
	narrow := *s
	narrow.Rows = nil
	at := 0
	for row := range s.deepened(s.Pointers(), outline) {
		// One whose evidence is gone cannot be said not to fit.
		if keep(row) || row.Result.Reason == lostEvidence {
			narrow.Rows = append(narrow.Rows, s.Rows[at])
		}
		at++
	}
	if narrow.Tally = Count(narrow.Rows); !slices.ContainsFunc(narrow.Rows, func(row Row) bool { return row.paidTwice() }) {
		narrow.Overpaid = nil
	}
	narrow.Hidden += len(s.Rows) - len(narrow.Rows)
	return &narrow
}

// Pointers lists the rows.
func (s *Snapshot) Pointers() []*Row {
	rows := make([]*Row, len(s.Rows))
	for i := range rows {
		rows[i] = &s.Rows[i]
	}
	return rows
}

// Progress is how far a check has come.
type Progress struct {
	Loading     bool
	Done, Total int
	// SweptTo is the earliest block that a sweep has covered, or nil.
	SweptTo *uint64
}

// Progress costs far less than a snapshot.
func (e *Engine) Progress() Progress {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := Progress{Loading: e.loading, Total: len(e.entries)}
	for _, en := range e.entries {
		if en.result != nil {
			p.Done++
		}
	}
	for _, c := range e.coverage {
		if c.Span != nil && (p.SweptTo == nil || c.Span.From < *p.SweptTo) {
			p.SweptTo = new(c.Span.From)
		}
	}
	return p
}
