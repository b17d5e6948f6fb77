package engine

import (
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/reconcile"
)

// memory is the engine as the gatherer sees it.
type memory struct{ *Engine }

func (m memory) Stored(lineage int64, executions []*reconcile.Execution) []*reconcile.Evidence {
	evidence := make([]*reconcile.Evidence, len(executions))
	hashes := make([]common.Hash, 0, len(executions))
	for i, v := range m.storedFor(m.mayBeStored(executions)) {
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
			evidence[i] = new(ev)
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
	for en := range e.index.naming(hash) {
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
	return slices.ContainsFunc(m.entries, func(en *entry) bool { return en.holds(effect, besides) })
}

// holds reports whether the entry has an effect that a rival, searching by its claim, must leave to it.
func (en *entry) holds(effect string, rival *reconcile.Execution) bool {
	switch {
	case !en.mined() || keyOf(en.execution) == keyOf(rival):
		return false
	case en.effect == nil:
		return en.result.Claims(effect) // a hash or a nonce led to it
	}
	return *en.effect == effect && gather.CompareClaims(en.execution, rival) <= 0
}

// outbid lists the entries whose transactions, found by a search, have turned
// out to be another execution's. The lock is held.
func (e *Engine) outbid() map[*entry]bool {
	lost, finds := map[*entry]bool{}, map[common.Hash][]*entry{}
	for _, en := range e.entries {
		if en.borrowed {
			lost[en], finds[en.result.Landed] = e.naming(en.result.Landed, en.execution) != nil, append(finds[en.result.Landed], en)
		}
	}
	for _, other := range e.entries {
		if len(finds) == 0 || !other.mined() {
			continue
		}
		for _, en := range finds[other.result.Landed] {
			lost[en] = lost[en] || (en.effect != nil && other.holds(*en.effect, en.execution))
		}
	}
	return lost
}

func (m memory) Rival(x *reconcile.Execution) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	claim := x.Claim.Fingerprint()
	return slices.ContainsFunc(m.entries, func(en *entry) bool {
		return !en.busy && en.unchecked() && en.execution.ChainID == x.ChainID && en.execution.Claim.Fingerprint() == claim
	})
}
