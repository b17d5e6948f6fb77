package engine

import (
	"crypto/sha256"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/gather"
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
				e.addStored(&Coverage{ChainID: chainID, Agent: agent, lineage: lineage, from: *plan.firstBlock})
			}
		}
	}
}

func (e *Engine) addStored(c *Coverage) {
	seen, err := e.options.Store.Sightings(c.lineage, c.Agent, c.from)
	e.storeFailed("read", err)
	e.addSwept(c, seen)
}

// addSwept makes an entry of each sighting that no execution accounts for.
func (e *Engine) addSwept(c *Coverage, seen []gather.Sighting) {
	if len(seen) == 0 {
		return
	}
	var added []*entry
	e.mu.Lock()
	accounts := e.accounts()
	for _, one := range seen {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %x %s", c.ChainID, c.Agent, one.TxHash, one.Action))
		x := &reconcile.Execution{
			Source: SweepSource, ID: fmt.Sprintf("swept-%x", sum[:6]), ChainID: c.ChainID, Agent: c.Agent, TxHash: one.TxHash,
			Swept: &reconcile.Swept{Action: one.Action, NoRecord: len(e.feeds) == 0},
		}
		if e.byKey[keyOf(x)] == nil && !accounts.cover(x) {
			added = append(added, e.put(x, &e.swept))
		}
	}
	e.mu.Unlock()
	e.restore(added)
}

// accounts holds, by transaction, the results that resolve to it. A nil one is
// an execution that names the transaction and has yet to be judged, or that it cancelled, or a flight log's own anchoring.
type accounts map[common.Hash][]*reconcile.Result

// accounts needs the lock held.
func (e *Engine) accounts() accounts {
	a := accounts{}
	for _, en := range e.entries {
		if en.mined() {
			a[en.result.Landed] = append(a[en.result.Landed], en.result)
		} else if x := en.execution; x.HasHash() && (en.result == nil || en.result.Verdict.State() == reconcile.Undetermined) {
			a[x.TxHash] = append(a[x.TxHash], nil)
		} else if en.result != nil && en.result.CancelledBy != (common.Hash{}) {
			a[en.result.CancelledBy] = append(a[en.result.CancelledBy], nil)
		}
	}
	for _, book := range e.books {
		for _, anchor := range book.Overview().Anchors {
			a[anchor.TxHash], a[anchor.SchemaTxHash] = append(a[anchor.TxHash], nil), append(a[anchor.SchemaTxHash], nil)
		}
	}
	return a
}

func (a accounts) cover(swept *reconcile.Execution) bool {
	return reconcile.Covers(a[swept.TxHash], swept.Swept.Action)
}
