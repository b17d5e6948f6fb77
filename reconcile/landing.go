package reconcile

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// A Landing says whether the agent's action took effect, whatever was reported.
type Landing string

// The answers. Only LandedNo makes a retry safe.
const (
	LandedYes Landing = "yes"
	// LandedNo is for an action that did not take effect, and never can.
	LandedNo Landing = "no"
	// LandedPending is for one that waits in the mempool.
	LandedPending Landing = "pending"
	LandedUnknown Landing = "unknown"
)

func (j *judgement) landing() Landing {
	ev := j.ev
	switch {
	case j.Verdict == Unchecked || j.Disputed():
		return LandedUnknown
	case ev.Receipt != nil:
		return j.landingOfMined()
	case j.inMempool():
		return LandedPending
	case ev.Successor != nil && !ev.Successor.Retry && j.Verdict != Pending:
		return LandedNo
	}
	// A transaction that nobody has seen may have been signed, and can then still be broadcast.
	return LandedUnknown
}

func (j *judgement) landingOfMined() Landing {
	f := j.finding
	switch {
	case len(f.steps) == 0:
		return LandedUnknown
	case f.match == failed:
		if order, _ := unusedOrder(f.steps[0]); order != (common.Hash{}) {
			return LandedUnknown
		}
		return LandedNo
	case f.match == movedNothing:
		return LandedNo
	case f.match == inconclusive && (j.asRecipient || len(withOutcome(f.steps, wrapper.Succeeded)) < len(f.steps)):
		return LandedUnknown
	}
	return LandedYes
}

// unusedOrder is the agent's signed order around a failed step, if that may not have been used up. Else it is zero.
func unusedOrder(s *step) (order common.Hash, signer common.Address) {
	for a := s.by; a != nil; a = a.Parent {
		mayBeUnused := a.Undelivered || a.Outcome == wrapper.Unknown
		isAgents := a.Actor == s.top.Actor || a.SamePrincipal
		if a.Order != (common.Hash{}) && mayBeUnused && isAgents {
			order, signer = a.Order, a.Actor
		}
	}
	return order, signer
}
