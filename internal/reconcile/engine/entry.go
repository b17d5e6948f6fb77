package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"time"
	"unique"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// A Key identifies an execution for as long as its record does.
type Key struct {
	Source, ID string
	Attempt    int32
}

func keyOf(e *reconcile.Execution) Key { return Key{e.Source, e.ID, e.Attempt} }

// An entry is an execution's state. Its evidence is in the store. The small fields come last, to fit 96 bytes.
type entry struct {
	execution *reconcile.Execution
	// result is from judging the execution alone, and nil until there is one.
	result  *reconcile.Result
	checked *Checked

	// sibling is the next entry in an index's ring.
	sibling *entry

	// What is remembered of the evidence. effect is nil unless a search by claim took one.
	chainID uint64
	lineage int64
	effect  *string
	// sighted is the block in which a sweep last saw it.
	sighted uint64

	// When to gather again: at a time, in Unix milliseconds; when the chain no longer looks as it did; or now.
	next                   int64
	seen                   unique.Handle[stamp]
	due, fresh, crossCheck bool
	busy                   bool

	depth         depth
	borrowed      bool // it was found by a search, and another execution may come to name it
	settled       bool
	secondOpinion bool
	absent        bool
	// unstored is set if the store had nothing on it when it was read, and it has not been judged since.
	unstored bool
	// shown is set if it became a row when it was sighted.
	shown bool
	// remembered is set once the watcher has stored that a record has its transaction.
	remembered bool
}

// A stamp is all of a chain's state that bears on one entry.
type stamp struct {
	chainID  uint64
	lineage  int64
	outage   string
	reorgs   int
	finality reconcile.Finality
	reached  bool
}

func (en *entry) mined() bool { return en.result != nil && en.result.Landed != common.Hash{} }

func (en *entry) unchecked() bool {
	return en.result == nil || en.result.Verdict == reconcile.Unchecked
}

func (en *entry) stampIn(v *view) stamp {
	s := stamp{chainID: v.chainID, outage: v.outage}
	if len(v.sessions) == 0 {
		return s
	}
	primary := v.sessions[0]
	s.lineage = primary.Lineage
	if en.mined() && !en.settled {
		s.reorgs, s.finality, s.reached = v.reorgs, primary.Tip.Finality(en.result.Block), primary.Tip.Head.Number >= en.result.Block
	}
	return s
}

// question digests what an execution's evidence depends on. The status is not
// part of it, so a corrected status is judged at once from what is stored.
func (e *Engine) question(x *reconcile.Execution) []byte {
	var nonce, at any
	if x.Nonce != nil {
		nonce = *x.Nonce
	}
	if !x.HasHash() {
		if at = [2]int64{x.Began.Unix(), x.Time.Unix()}; x.AfterBlock != 0 {
			at = []any{at, x.AfterBlock}
		}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %v %v %x %s",
		cmp.Or(x.ChainID, e.options.ChainID), x.TxHash, nonce, at, e.options.Policy.AgentsOf(x), x.Claim.Fingerprint()))
	return sum[:12]
}

// load takes in what the records have gained, and shows what the store has on it.
// It reports whether they gained anything, have more to read now, and have yet to be read to their ends.
func (e *Engine) load() (gained, behind, loading bool) {
	var changed []*entry
	var rejected []record.Rejection
	var notes, awaited []string
	partial, now := false, e.options.Now()
	e.mu.Lock()
	wasLoading, first := e.loading, e.loading && e.following && len(e.entries) == 0
	for f, feed := range e.feeds {
		held := feed.Held()
		e.byPlace[f] = append(e.byPlace[f], make([]*entry, len(held.Executions)-len(e.byPlace[f]))...)
		for _, i := range held.Changed() {
			x := held.Executions[i]
			e.byPlace[f][i] = e.put(x, e.byPlace[f][i], &e.entries)
			changed = append(changed, e.byPlace[f][i])
			if at := writtenAt(held, i, !wasLoading, now); at.After(e.latest[x.Source]) {
				e.latest[x.Source] = at
			}
		}
		for _, note := range held.Notes {
			notes = append(notes, filepath.Base(held.Source())+": "+note)
		}
		if held.Awaited {
			awaited = append(awaited, held.Source())
		}
		e.modified[held.Source()] = held.Modified
		rejected, behind, partial = append(rejected, held.Rejected...), behind || held.Behind, partial || held.Behind || held.Partial
	}
	if wasLoading || len(changed) > 0 || partial != e.partial || !slices.Equal(rejected, e.rejected) || !slices.Equal(notes, e.notes) || !slices.Equal(awaited, e.awaited) {
		e.rejected, e.notes, e.awaited, e.partial, e.loading = rejected, notes, awaited, partial, wasLoading && behind
		e.addPublicEndpoints()
		e.dirty.Store(true)
	}
	if limit := e.options.OutlineAbove; limit > 0 && len(e.entries) > limit {
		e.outlining.Store(true)
	}
	e.mu.Unlock()
	if first {
		e.publish()
	}
	e.restore(changed)
	if wasLoading && !behind && e.options.Sweep {
		e.restoreSwept()
	}
	return len(changed) > 0, behind, wasLoading && behind
}

// clockSkew is how far an agent's clock may be ahead of ours.
const clockSkew = time.Minute

// writtenAt is an execution's time. One in the future would hide a silence until then, so it
// gives way to when the line was written, or to zero if that is not known. arrived is set for a line that is new.
func writtenAt(held *record.Record, i int, arrived bool, now time.Time) time.Time {
	switch at := held.Executions[i].Time; {
	case !at.After(now.Add(clockSkew)):
		return at
	case arrived:
		return cmp.Or(held.Modified, now)
	case i == len(held.Executions)-1 && !held.Behind:
		return held.Modified
	}
	return time.Time{}
}

// put updates an entry, or given nil adds one to the list. It stays busy until it is restored. The lock is held.
func (e *Engine) put(x *reconcile.Execution, en *entry, list *[]*entry) *entry {
	if en == nil {
		en = &entry{}
		*list = append(*list, en)
	}
	was := en.execution
	*en = entry{execution: x, checked: neverChecked, sibling: en.sibling, due: true, busy: true, seen: unique.Make(stamp{})}
	e.index.put(en, was)
	return en
}
