package wrapper

import (
	"slices"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
)

// sponsored is a call that someone else makes to the agent's EIP-7702 wallet. Each delegate has a signature
// scheme of its own, so the proof is that the wallet's code took the order and acted on it.
var sponsored = descriptor{
	name:            "EIP-7702 wallet",
	routes:          []Route{{Via: via7702}},
	decodeCall:      decodeSponsoredCall,
	sweptByTransfer: true,
}

const selectorSize = 4

func decodeSponsoredCall(t *Tree, f frame) []*Action {
	if f.caller == f.To || !t.isAgent(f.To) || len(f.Data) < selectorSize {
		return nil
	}
	calls := accountCalls(f.Data)
	spent, logged := t.spendingLog(f)
	if (len(calls) == 0 && !logged) || !t.env.State.IsDelegated(f.To) {
		return nil
	}
	a := t.unloggedAction(f, "wallet", f.To, calls)
	a.Via = via7702
	a.Order = crypto.Keccak256Hash(f.To[:], f.Data)
	switch {
	case f.outcome == Failed:
		a.Undelivered = true
		a.Proof = proof(RelayedCalldata, Indicated,
			"the call asks the agent's own EIP-7702 code to execute, but it reverted, so nothing vouches for it")
	case logged:
		a.Proof = proof(RelayedLogs, Proven,
			"the agent's own EIP-7702 code accepted the call, and log %d shows the wallet acting", spent.Index)
	// Code that takes any calldata would succeed without running anything. It would take a bare selector too.
	case f.outcome == Succeeded && t.env.State.Reverts(f.To, f.Data[:selectorSize]):
		a.Proof = proof(RelayedCalldata, Proven,
			"the agent's own EIP-7702 code has this function, and accepted the order")
	default:
		return nil
	}
	return []*Action{a}
}

// spendingLog finds a transfer or an approval by the callee. Only if the call is the whole transaction
// did the callee's code cause it.
func (t *Tree) spendingLog(f frame) (log Log, found bool) {
	i := slices.IndexFunc(f.logs, func(l Log) bool {
		isSpending := len(l.Topics) >= 3 && (l.Topics[0] == abi.TransferTopic || l.Topics[0] == abi.ApprovalTopic)
		return isSpending && l.Party(1) == f.To
	})
	if i < 0 || f.Call != t.Root.Calls[0] {
		return Log{}, false
	}
	return f.logs[i], true
}
