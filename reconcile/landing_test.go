package reconcile_test

import (
	"bytes"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// Each of these failed for good, as far as its transaction goes. The rest are in ../test/landed.
func TestAFailureThatIsNotTheEnd(t *testing.T) {
	reverted := func(edit func(*reconcile.Evidence)) *reconcile.Evidence {
		ev := sendsToken(agent, 5)
		ev.Receipt.Status, ev.Receipt.Logs = new(uint64(0)), nil
		ev.Finality = reconcile.Safe
		edit(ev)
		return ev
	}
	replaced := func(from common.Address, input []byte) *reconcile.Evidence {
		return &reconcile.Evidence{
			Broadcast: &chains.Tx{Hash: hash, From: from, Input: input},
			Successor: &reconcile.Successor{Empty: true, Finality: reconcile.Safe},
		}
	}
	forged := mined(stranger, stranger, []byte{1, 2, 3, 4}, chains.Log{
		Address: stranger, Topics: []common.Hash{abi.Topic("ExecutionFailure(bytes32,uint256)"), hash},
		Data: make([]byte, 32),
	})
	forged.Route, forged.Finality = reconcile.ByOwnHash, reconcile.Safe
	signature := bytes.Repeat([]byte{7}, 65)
	for name, c := range map[string]struct {
		agent    common.Address
		ev       *reconcile.Evidence
		canRetry bool
	}{
		"a plain revert":       {agent, reverted(func(*reconcile.Evidence) {}), true},
		"its own cancellation": {agent, replaced(agent, nil), true},
		"a revert with no tx": {
			agent, reverted(func(ev *reconcile.Evidence) { ev.Tx, ev.NoTx = nil, true }), false,
		},
		"a retryable ticket":      {agent, reverted(func(ev *reconcile.Evidence) { ev.Tx.Type = 0x68 }), false},
		"a relayer's cancelled":   {agent, replaced(relayer, nil), false},
		"a cancelled signature":   {common.Address{}, replaced(relayer, signature), false},
		"a stranger's Safe event": {common.Address{}, forged, false},
	} {
		e := &reconcile.Execution{TxHash: hash, Agent: c.agent, Status: reconcile.StatusFailure}
		d := reconcile.Decide(e, c.ev, reconcile.Policy{}, reconcile.Safe)
		r := reconcile.Judge(e, c.ev, reconcile.Policy{})
		if d.CanRetry != c.canRetry || d.Landed == reconcile.LandedYes || r.SafeToRetry() != c.canRetry {
			t.Errorf("%s: %+v, and its result is %s", name, d, r.Landing)
		}
		if reconcile.Decide(e, c.ev, reconcile.Policy{}, "misspelt").CanRetry {
			t.Errorf("%s: an unknown finality allows a retry", name)
		}
	}
}
