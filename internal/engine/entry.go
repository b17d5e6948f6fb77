package engine

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"
	"unique"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// A Key identifies an execution for as long as its record does.
type Key struct {
	Source, ID string
	Attempt    int
}

func keyOf(e *reconcile.Execution) Key { return Key{e.Source, e.ID, e.Attempt} }

// An entry is an execution's state. Its evidence is in the store.
type entry struct {
	execution *reconcile.Execution
	// result is from judging the execution alone, and nil until there is one.
	result  *reconcile.Result
	checked *Checked

	// What is remembered of the evidence.
	chainID       uint64
	lineage       int64
	effect        string
	borrowed      bool // it was found by a search, and another execution may come to name it
	settled       bool
	secondOpinion bool
	absent        bool
	depth         depth
	// sighted is the block in which a sweep last saw it, and shown is set if it then became a row.
	sighted uint64
	shown   bool
	// remembered is set once the watcher has stored that a record has its transaction.
	remembered bool

	// When to gather again: now, at a time, or when the chain no longer looks as it did.
	due, fresh, crossCheck bool
	busy                   bool
	next                   time.Time
	seen                   unique.Handle[stamp]

	// sibling is the next entry in a hashIndex's list.
	sibling *entry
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
	delete(e.entryOf, en.execution)
	e.entryOf[x] = en
	// An execution that has a hash keeps it.
	unlisted := en.execution == nil || !en.execution.HasHash()
	*en = entry{execution: x, checked: neverChecked, sibling: en.sibling, due: true, busy: true, seen: unique.Make(stamp{})}
	if unlisted && x.HasHash() && x.Swept == nil {
		e.named.add(en)
	}
	return en
}

// restore judges entries from their stored evidence, so that the last state
// shows before any endpoint has answered.
func (e *Engine) restore(entries []*entry) { inChunks(entries, e.restoreChunk) }

func inChunks(entries []*entry, work func([]*entry)) {
	var workers errgroup.Group
	workers.SetLimit(min(4, runtime.GOMAXPROCS(0)))
	for chunk := range slices.Chunk(entries, 250) {
		workers.Go(func() error { work(chunk); return nil })
	}
	_ = workers.Wait() // a store's failure is shown as a problem
}

func (e *Engine) restoreChunk(chunk []*entry) {
	executions := make([]*reconcile.Execution, len(chunk))
	e.mu.Lock()
	for i, en := range chunk {
		executions[i] = en.execution
	}
	e.mu.Unlock()

	var outcomes []outcome
	for i, stored := range e.storedFor(executions) {
		if stored != nil && gather.NeedsEndpoint(executions[i], e.options.Policy) {
			outcomes = append(outcomes, e.judge(gather.Finding{Execution: executions[i], Evidence: stored.Evidence, Lineage: stored.Lineage}))
		}
	}
	e.addHistory(outcomes)
	e.shorten(outcomes)

	e.mu.Lock()
	for _, o := range outcomes {
		if en := e.entryOf[o.Execution]; o.result.Verdict != reconcile.Unchecked {
			e.take(en, o)
			en.due, en.seen = !en.settled || o.result.Verdict == reconcile.Pending, unique.Make(stamp{chainID: en.chainID, lineage: en.lineage})
		}
	}
	for _, en := range chunk {
		en.busy = false
	}
	e.mu.Unlock()
	e.dirty.Store(true)
}

// storedFor returns each execution's stored verdict, or nil if there is none for this question.
func (e *Engine) storedFor(executions []*reconcile.Execution) []*store.Verdict {
	found := make([]*store.Verdict, len(executions))
	for source, keys := range keysBySource(executions) {
		verdicts, err := e.options.Store.Verdicts(source, keys)
		e.storeFailed("read", err)
		for i, x := range executions {
			if v, ok := verdicts[x.Key()]; ok && x.Source == source && slices.Equal(v.Question, e.question(x)) {
				found[i] = &v
			}
		}
	}
	return found
}

func (e *Engine) addHistory(outcomes []outcome) {
	executions := make([]*reconcile.Execution, len(outcomes))
	for i, o := range outcomes {
		executions[i] = o.Execution
	}
	for source, keys := range keysBySource(executions) {
		history, err := e.options.Store.History(source, keys)
		e.storeFailed("read", err)
		for i, x := range executions {
			if x.Source == source {
				outcomes[i].history = history[x.Key()]
			}
		}
	}
}

func keysBySource(executions []*reconcile.Execution) map[string][]string {
	keys := map[string][]string{}
	for _, x := range executions {
		keys[x.Source] = append(keys[x.Source], x.Key())
	}
	return keys
}

// storeFailed reports a store error. Verdicts go on without the store, so it is not fatal.
func (e *Engine) storeFailed(verb string, err error) {
	if err != nil {
		e.setProblem("store "+verb, fmt.Errorf("cannot %s the store %s: %w", verb, e.options.Store.Path(), err))
	} else if e.options.Watching {
		e.setProblem("store "+verb, nil) // it runs for months, and a full disk gets emptied
	}
}
