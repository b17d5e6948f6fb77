package engine

import (
	"cmp"
	"time"

	"github.com/ethereum/go-ethereum/common"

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
	// ToReview counts the rows that [Row.NeedsReview].
	ToReview int
	// Takings has what left the wallet in each open row that is taken, oldest first.
	Takings []string
	// Repeated has the reference of each row that [Row.MayPayTwice], oldest first.
	Repeated []string
	// Waiting counts the rows that have yet to be checked once.
	Waiting int
	// Stale counts the rows that keep a stored verdict through an outage.
	Stale int
	// Skipped counts the mined rows that have no agent to be attributed to.
	Skipped int
	// OneSided counts the rows whose verdicts no second endpoint has borne out.
	OneSided int
	// Disputed counts those on which two endpoints disagree, and that nobody has acknowledged.
	Disputed int
	// SeveralWallets is set if the rows are of more than one wallet or chain.
	SeveralWallets bool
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
	var first *Row
	for i := range rows {
		row := &rows[i]
		cases[i] = row.Case
		t.add(row)
		if row.ChainID != 0 && row.Wallet != (common.Address{}) {
			first = cmp.Or(first, row)
			t.SeveralWallets = t.SeveralWallets || row.ChainID != first.ChainID || row.Wallet != first.Wallet
		}
	}
	t.Summary = reconcile.Summarize(cases)
	t.Timeline = timeline(rows)
	return t
}

func (t *Tally) add(row *Row) {
	if row.Open() {
		t.Open++
		t.PaidTwice = t.PaidTwice || row.Relates(reconcile.RelationPaidTwice)
	}
	if row.Open() && row.Result.Verdict == reconcile.Taken {
		t.Takings = append(t.Takings, row.Result.Actual)
	}
	if row.NeedsReview() {
		t.ToReview++
	}
	if row.MayPayTwice() {
		t.Repeated = append(t.Repeated, row.Execution.Reference)
	}
	if row.Waiting {
		t.Waiting++
	} else if row.Result.Verdict == reconcile.Unchecked && row.Result.Block == 0 {
		// One that has a block only waits on another row, and so names no cause.
		t.UncheckedCause = cmp.Or(t.UncheckedCause, row.Result.Reason)
	}
	if row.Stale != "" {
		t.Stale++
		t.StaleCause = cmp.Or(t.StaleCause, row.Stale)
	}
	if row.Agentless {
		t.Skipped++
	}
	if row.Result.Disputed() && row.Ack == nil {
		t.Disputed++
	}
	if row.OneSided {
		t.OneSided++
	}
}

func timeSpan(rows []Row) (first, last time.Time) {
	for i := range rows {
		at := rows[i].Time()
		if !at.IsZero() && (first.IsZero() || at.Before(first)) {
			first = at
		}
		if at.After(last) {
			last = at
		}
	}
	return first, last
}

func timeline(rows []Row) []Period {
	first, last := timeSpan(rows)
	line := make([]Period, min(periods, len(rows)))
	length := (last.Sub(first) / time.Duration(max(1, len(line)))).Truncate(time.Second) + time.Second
	byTime := last.Sub(first) >= time.Minute
	if byTime {
		for i := range line {
			line[i].From = first.Truncate(time.Second).Add(time.Duration(i) * length)
			line[i].To = line[i].From.Add(length)
		}
	}
	at := 0
	for i := range rows {
		// A row with no time goes with the one before it.
		if !byTime {
			at = i * len(line) / len(rows)
		} else if t := rows[i].Time(); !t.IsZero() {
			at = min(int(t.Sub(line[0].From)/length), len(line)-1)
		}
		verdict := rows[i].Result.Verdict
		isDivergent := verdict.State() == reconcile.Divergent
		if isDivergent {
			line[at].Divergent++
		}
		if isDivergent || verdict.Verifiable() {
			line[at].Verifiable++
		}
	}
	return line
}
