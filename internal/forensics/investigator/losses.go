package investigator

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// maxOthers is how many investigations of transactions outside the records are listed.
const maxOthers = 200

// Losses is what some rows' trades have lost, as far as they have been investigated.
type Losses struct {
	losses.Sums
	Left LeftOut
	// Todo lists, newest first, the rows that may be trades and have yet to be investigated.
	Todo []*engine.Row
	// Others are the latest investigations of transactions that no row has.
	Others []losses.Entry
}

// LeftOut counts the rows that are not among the trades.
type LeftOut struct {
	NotTrades int `json:"notTrades"`
	// NotMined have no transaction, and NotTheAgents have somebody else's.
	NotMined     int `json:"notMined"`
	NotTheAgents int `json:"notTheAgents"`
	Unchecked    int `json:"unchecked"`
	// UnknownHashes are the reported ones among NotMined.
	UnknownHashes []common.Hash `json:"unknownHashes"`
}

// NoneFound reports whether there were hashes and the chain has none of them, as on the wrong chain.
func (l *Losses) NoneFound() bool {
	return len(l.Left.UnknownHashes) > 0 && len(l.Trades)+len(l.Todo)+l.Left.NotTrades+l.Left.NotTheAgents == 0
}

// Losses sums up the trades among some of the snapshot's rows. title says what a row is about.
// A transaction counts once, however many rows have it.
func (inv *Investigator) Losses(rows []*engine.Row, title func(*engine.Row) string) *Losses {
	x, s := inv.Index, inv.Records()
	x.mu.Lock()
	defer x.mu.Unlock()
	x.load() // or a trade that the watcher has just investigated would be replayed again
	l := &Losses{Others: x.others(s.Rows)}
	var entries []losses.Entry
	for _, row := range l.Left.sift(rows) {
		t, r := x.of(row), row.Result
		failure, tried := x.tried[keyOf(row)]
		isCurrent := t != nil && ((t.Finding == "" && byThisMethod(t)) || x.hasOwnSettings(t, row))
		entry := losses.Entry{ID: row.Execution.ID, Action: title(row)}
		switch {
		case !tried && (!isCurrent || (t.Loss == nil && !t.ReplayVerified)):
			// One that could not be replayed is tried once in each run, since the endpoint may be a better one.
			l.Todo = append(l.Todo, row)
		case t == nil || (!isCurrent && failure != ""):
			entry.Trade = &losses.Trade{Key: keyOf(row), Block: r.Block, Time: r.BlockTime}
			entry.Error = cmp.Or(failure, "it has moved to another block since")
			entries = append(entries, entry)
		case t.Cause == forensics.NotATrade && t.Loss != nil:
			l.Left.NotTrades++
		default:
			entry.Trade = &t.Trade
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(l.Todo, newestFirst)
	l.Sums = losses.Sum(entries)
	missedSome := l.Left.Unchecked > 0 || l.NoneFound() || s.SweepFailed()
	if l.Summary.USD() == 0 && missedSome {
		l.Summary.LossUSD = nil // what could not be seen is not zero
	}
	return l
}

func newestFirst(a, b *engine.Row) int {
	return cmp.Or(
		b.Result.BlockTime.Compare(a.Result.BlockTime),
		cmp.Compare(a.ChainID, b.ChainID),
		cmp.Compare(b.Result.Block, a.Result.Block),
	)
}

// Candidates has a row for each transaction that may be a trade of the agent's.
func Candidates(rows []*engine.Row) []*engine.Row { return new(LeftOut).sift(rows) }

// sift returns the candidates, preferring for each transaction a row with a quote, and counts the rest.
func (left *LeftOut) sift(rows []*engine.Row) (kept []*engine.Row) {
	places := map[losses.Key]int{}
	for _, row := range rows {
		place, repeated := places[keyOf(row)]
		switch r := row.Result; {
		case r.Verdict == reconcile.Unchecked:
			left.Unchecked++
		case r.Landed == common.Hash{}:
			left.NotMined++
			if row.Execution.HasHash() {
				left.UnknownHashes = append(left.UnknownHashes, row.Execution.TxHash)
			}
		case r.Attribution == nil && !row.Agentless:
			left.NotTheAgents++
		case r.OnlyPaid():
			left.NotTrades++
		case !repeated:
			places[keyOf(row)] = len(kept)
			kept = append(kept, row)
		case kept[place].Execution.ExpectedOut == nil && row.Execution.ExpectedOut != nil:
			kept[place] = row
		}
	}
	return kept
}

// others needs the lock held.
func (x *Index) others(rows []engine.Row) (entries []losses.Entry) {
	inRows := map[*store.Trade]bool{}
	for i := range rows {
		inRows[x.of(&rows[i])] = true
	}
	for _, t := range slices.Backward(x.order) {
		if x.known[t.Key] == t && t.Finding != "" && byThisMethod(t) && !inRows[t] && len(entries) < maxOthers {
			entries = append(entries, losses.Entry{Trade: &t.Trade, Status: t.Standing()})
		}
	}
	return entries
}
