package engine

import (
	"fmt"
	"runtime"
	"slices"
	"unique"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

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
	verdicts := e.storedUnder(executions)
	for i, stored := range verdicts {
		if e.answers(stored, executions[i]) && gather.NeedsEndpoint(executions[i], e.options.Policy) {
			outcomes = append(outcomes, e.judge(gather.Finding{Execution: executions[i], Evidence: stored.Evidence, Lineage: stored.Lineage}))
		}
	}
	e.addHistory(outcomes)
	e.shorten(outcomes)

	e.mu.Lock()
	for _, o := range outcomes {
		if en := e.index.of(o.Execution); o.result.Verdict != reconcile.Unchecked {
			e.take(en, o)
			en.due, en.seen = !en.settled || o.result.Verdict == reconcile.Pending, unique.Make(stamp{chainID: en.chainID, lineage: en.lineage})
		}
	}
	for i, en := range chunk {
		en.busy, en.unstored = false, verdicts[i] == nil
	}
	e.mu.Unlock()
	e.dirty.Store(true)
}

// storedFor returns each execution's stored verdict, or nil if there is none for this question, or the execution is nil.
func (e *Engine) storedFor(executions []*reconcile.Execution) []*store.Verdict {
	found := e.storedUnder(executions)
	for i, v := range found {
		if !e.answers(v, executions[i]) {
			found[i] = nil
		}
	}
	return found
}

func (e *Engine) answers(v *store.Verdict, x *reconcile.Execution) bool {
	return v != nil && slices.Equal(v.Question, e.question(x))
}

// storedUnder is storedFor, for whatever question.
func (e *Engine) storedUnder(executions []*reconcile.Execution) []*store.Verdict {
	found := make([]*store.Verdict, len(executions))
	for source, keys := range keysBySource(executions) {
		verdicts, err := e.options.Store.Verdicts(source, keys)
		e.storeFailed("read", err)
		for i, x := range executions {
			if x == nil || x.Source != source || len(verdicts) == 0 {
				continue
			}
			if v, ok := verdicts[x.Key()]; ok {
				found[i] = new(v)
			}
		}
	}
	return found
}

// mayBeStored has nil for the executions that a check has just looked for in vain. Beside a following engine, a watcher may have stored them since.
func (e *Engine) mayBeStored(executions []*reconcile.Execution) []*reconcile.Execution {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.following {
		return executions
	}
	executions = slices.Clone(executions)
	for i, x := range executions {
		if en := e.index.of(x); en != nil && en.unstored {
			executions[i] = nil
		}
	}
	return executions
}

func (e *Engine) addHistory(outcomes []outcome) {
	executions := make([]*reconcile.Execution, len(outcomes))
	for i, o := range outcomes {
		executions[i] = o.Execution
	}
	for source, keys := range keysBySource(e.mayBeStored(executions)) {
		history, err := e.options.Store.History(source, keys)
		e.storeFailed("read", err)
		for i, x := range executions {
			if x.Source == source && len(history) > 0 {
				outcomes[i].history = history[x.Key()]
			}
		}
	}
}

func keysBySource(executions []*reconcile.Execution) map[string][]string {
	keys := map[string][]string{}
	for _, x := range executions {
		if x != nil {
			keys[x.Source] = append(keys[x.Source], x.Key())
		}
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
