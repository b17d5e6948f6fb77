package engine

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// memory is the engine as the gatherer sees it.
type memory struct{ *Engine }

func (m memory) Stored(lineage int64, executions []*reconcile.Execution) []*reconcile.Evidence {
	evidence := make([]*reconcile.Evidence, len(executions))
	var hashes []common.Hash
	for i, v := range m.storedFor(executions) {
		if v != nil && v.Lineage == lineage {
			evidence[i] = v.Evidence
		} else if executions[i].HasHash() {
			hashes = append(hashes, executions[i].TxHash)
		}
	}
	shared, err := m.options.Store.Transactions(lineage, hashes)
	m.storeFailed("read", err)
	for i, x := range executions {
		if ev, ok := shared[x.TxHash]; ok && evidence[i] == nil {
			evidence[i] = &ev
		}
	}
	return evidence
}

func (m memory) Naming(hash common.Hash, besides *reconcile.Execution) *reconcile.Execution {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.naming(hash, besides)
}

func (e *Engine) naming(hash common.Hash, besides *reconcile.Execution) *reconcile.Execution {
	for _, en := range e.named[hash] {
		if keyOf(en.execution) != keyOf(besides) {
			return en.execution
		}
	}
	return nil
}

// aboutAsOld is how much younger a control may be than what it stands for.
const aboutAsOld = 10 * time.Minute

func (m memory) Control(lineage int64, x *reconcile.Execution) (control common.Hash) {
	m.mu.Lock()
	defer m.mu.Unlock()
	passed := false
	for _, en := range m.entries {
		passed = passed || keyOf(en.execution) == keyOf(x)
		switch {
		case !en.mined() || en.lineage != lineage || en.busy: // one being checked may have left the chain
		case x.Time.IsZero() && passed && control != common.Hash{}:
			return control // with no time, the place in the record tells the age
		case x.Time.IsZero() || (!en.result.BlockTime.IsZero() && en.result.BlockTime.Before(x.Time.Add(aboutAsOld))):
			control = en.result.Landed
		}
	}
	return control
}

func (m memory) Taken(effect string, besides *reconcile.Execution) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.ContainsFunc(m.entries, func(en *entry) bool {
		// One found under its wallet's own hash, or its nonce, has the effect without having searched for it.
		return en.mined() && keyOf(en.execution) != keyOf(besides) && (en.effect == effect || (en.effect == "" && en.result.Claims(effect)))
	})
}

func (m memory) Rival(x *reconcile.Execution) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	claim := x.Claim.Fingerprint()
	return slices.ContainsFunc(m.entries, func(en *entry) bool {
		return !en.busy && en.unchecked() && en.execution.ChainID == x.ChainID && en.execution.Claim.Fingerprint() == claim
	})
}
