package engine

import (
	"crypto/sha256"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/reconcile"
)

// SweepSource is the source of executions that a sweep found.
const SweepSource = "sweep"

// restoreSwept brings back what earlier sweeps found, before any endpoint has answered.
func (e *Engine) restoreSwept() {
	lineages := map[uint64]int64{}
	e.mu.Lock()
	for _, en := range e.entries {
		if en.mined() {
			lineages[en.chainID] = en.lineage
		}
	}
	e.mu.Unlock()
	for chainID, lineage := range lineages {
		e.mu.Lock()
		plan := e.planSweep(chainID)
		e.mu.Unlock()
		for _, agent := range plan.agents {
			if plan.firstBlock != nil {
				e.addStored(&Coverage{ChainID: chainID, Agent: agent, lineage: lineage}, *plan.firstBlock)
			}
		}
	}
}

func (e *Engine) addStored(c *Coverage, from uint64) {
	e.storeFailed("read", e.options.Store.Sightings(c.lineage, c.Agent, from, func(seen []gather.Sighting) { e.addSwept(c, seen) }))
}

// addSwept makes an entry of each sighting that no execution accounts for.
func (e *Engine) addSwept(c *Coverage, seen []gather.Sighting) {
	if len(seen) > 0 && e.options.Watching && len(e.feeds) > 0 {
		seen = e.neverReported(c.lineage, seen)
	}
	if len(seen) == 0 {
		return
	}
	var added []*entry
	e.mu.Lock()
	accounts := e.accounts()
	for _, one := range seen {
		if accounts.cover(one.TxHash, one.Action) {
			continue
		}
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %x %s", c.ChainID, c.Agent, one.TxHash, one.Action))
		x := &reconcile.Execution{
			Source: SweepSource, ID: fmt.Sprintf("swept-%x", sum[:6]), ChainID: c.ChainID, Agent: c.Agent, TxHash: one.TxHash,
			Swept: &reconcile.Swept{Action: one.Action, NoRecord: len(e.feeds) == 0},
		}
		en := e.sweptIDs[x.ID]
		if en == nil {
			en = e.put(x, nil, &e.swept)
			e.sweptIDs[x.ID], added = en, append(added, en)
		} else if en.sighted != one.Block || !en.mined() {
			en.due = true // a reorg has moved it, or brought it back
		}
		en.sighted = one.Block
	}
	e.mu.Unlock()
	e.restore(added)
}

// accounts finds the results that resolve to a transaction. A nil one is an execution that names the
// transaction and has yet to be judged, or that it cancelled, or a flight log's own anchoring.
type accounts struct {
	index index
	// others are those that do not report the transaction's hash.
	others map[common.Hash][]*reconcile.Result
}

// resolution is the transaction that an entry accounts for, or zero.
func (en *entry) resolution() (common.Hash, *reconcile.Result) {
	switch x := en.execution; {
	case en.mined():
		return en.result.Landed, en.result
	case en.result == nil || (x.HasHash() && en.result.Verdict.State() == reconcile.Undetermined):
		return x.TxHash, nil
	}
	return en.result.CancelledBy, nil
}

// accounts needs the lock held for as long as it is used.
func (e *Engine) accounts() accounts {
	others := map[common.Hash][]*reconcile.Result{}
	for _, en := range e.entries {
		if hash, result := en.resolution(); hash != (common.Hash{}) && (hash != en.execution.TxHash || en.execution.Swept != nil) {
			others[hash] = append(others[hash], result)
		}
	}
	for _, book := range e.books {
		for _, anchor := range book.Overview().Anchors {
			others[anchor.TxHash], others[anchor.SchemaTxHash] = append(others[anchor.TxHash], nil), append(others[anchor.SchemaTxHash], nil)
		}
	}
	return accounts{e.index, others}
}

func (a accounts) cover(tx common.Hash, action string) bool {
	var results []*reconcile.Result
	for en := range a.index.naming(tx) {
		if hash, result := en.resolution(); hash == tx {
			results = append(results, result)
		}
	}
	return reconcile.Covers(append(results, a.others[tx]...), action)
}
