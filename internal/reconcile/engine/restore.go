package engine

import (
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/reconcile"
)

// restore judges entries from their stored evidence, so that the last state shows before any endpoint has answered.
func (e *Engine) restore(entries []*entry) {
	var workers errgroup.Group
	workers.SetLimit(min(4, runtime.GOMAXPROCS(0)))
	for chunk := range slices.Chunk(entries, 250) {
		workers.Go(func() error {
			e.restoreChunk(chunk)
			return nil
		})
	}
	_ = workers.Wait() // a store's failure is shown as a problem
}

// restoreChunk reads the entries' executions without the lock, since only its caller resets them.
func (e *Engine) restoreChunk(chunk []*entry) {
	policy := e.options.Policy
	executions := make([]*reconcile.Execution, len(chunk))
	for i, en := range chunk {
		executions[i] = en.Execution
	}
	verdicts := e.cache.verdicts(executions)
	var findings []gather.Finding
	var restored []*entry
	for i, x := range executions {
		v, ok := e.cache.answerIn(verdicts, x)
		if !ok || !gather.NeedsEndpoint(x, policy) {
			continue
		}
		f := gather.NewFinding(gather.Question{Execution: x}, v.Evidence, v.Instance, policy)
		if f.Result.Verdict != reconcile.Unchecked {
			findings = append(findings, f)
			restored = append(restored, chunk[i])
		}
	}
	outcomes := e.cache.outcomes(findings)

	e.mu.Lock()
	defer e.mu.Unlock()
	for i, en := range restored {
		e.results.share(outcomes[i].Result)
		en.take(outcomes[i])
		en.due = en.fresh || !en.settled || en.Result.Verdict == reconcile.Pending
		en.chainSeen = chainState{chainID: en.chainID, instance: en.Instance, askedOf: en.refusedBy}
	}
	for _, en := range chunk {
		_, isStored := verdicts[storeKeyOf(en.Execution)]
		en.unstored = !isStored
		en.Busy = false
		if e.options.Refresh {
			en.askAfresh()
		}
	}
	e.markDirty()
}
