package engine

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

// These tests are about several executions, or several transactions, that could each be the same thing.

func (r *rig) claiming(id, status string, hash common.Hash, c stage.Call) stage.Line {
	line := r.line(id, status, hash)
	line.Claim = c.Claim()
	return line
}

func TestADoublePaymentInsideOneBundle(t *testing.T) {
	r := newRig(t)
	account, payment := r.OwnAccount(r.agent), r.payment()
	data := stage.Execute(account.Address, payment).Data
	first, retry := r.Operation(account, data, 0), r.Operation(account, data, 1)
	bundle := r.Must(stage.Relayer, stage.Bundle(first, retry))
	r.agent.Address = account.Address

	a, b := r.claiming("a", "success", first.Hash, payment), r.claiming("b", "success", retry.Hash, payment)
	a.Intent, b.Intent = "invoice", "invoice"
	want(t, check(t, r.options(testkit.Record(t, a, b))), "confirmed duplicate", "paid twice")
	one, other := r.claiming("one", "success", bundle, payment), r.claiming("other", "success", bundle, payment)
	want(t, check(t, r.sweeping(testkit.Record(t, one))), "confirmed unreported")
	want(t, check(t, r.sweeping(testkit.Record(t, one, other))), "confirmed confirmed")
}

func TestOneTransferNamedTwice(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	hash := r.Must(r.agent, payment)
	bare, claimed := r.line("a", "success", hash), r.claiming("b", "success", hash, payment)
	want(t, check(t, r.options(testkit.Record(t, bare, claimed))), "confirmed duplicate")
	// The same line in two records, as after a rotation, is one execution.
	o := r.options(testkit.Record(t, bare))
	o.Records = append(o.Records, testkit.Record(t, bare))
	want(t, check(t, o), "confirmed confirmed")
}

func TestARetryReplacesAndACancellationDoesNot(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	for verdicts, successor := range map[string]stage.Call{
		"confirmed confirmed": payment, "phantom confirmed": {To: r.agent.Address},
	} {
		dropped := r.Tx(r.agent, payment, 2)
		second := r.line("b", "success", r.Must(r.agent, successor))
		first := r.claiming("a", "success", dropped.Hash(), payment)
		first.Nonce, first.Intent, second.Intent = new(dropped.Nonce()), "invoice", "invoice"
		want(t, check(t, r.options(testkit.Record(t, first, second))), verdicts)
	}
}

func TestARelayerRace(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	order := r.Sponsored(r.agent, payment)
	won, lost := r.Tx(stage.Rival, order, 1), r.Tx(stage.Relayer, order, 1)
	r.Mine(won, lost)
	swallowed := r.Must(stage.Relayer, stage.Aggregate(true, order))
	for _, hash := range []common.Hash{won.Hash(), lost.Hash(), swallowed} {
		want(t, check(t, r.sweeping(testkit.Record(t, r.claiming("e", "failure", hash, payment)))), "false-negative")
	}
}

func TestASafeTransactionIsNotCreditedWithTheOneBefore(t *testing.T) {
	r := newRig(t)
	safe, earlier, later := r.OwnSafe(r.agent), r.payment(), r.payment()
	first, _ := r.SafeCall(safe, earlier, stage.RevertOnFailure)
	// The second is signed for the nonce after the first, which is then undone and sent again beside it.
	r.Must(stage.Relayer, first)
	second, safeHash := r.SafeCall(safe, later, stage.RevertOnFailure)
	r.node.Fork(1)
	r.Mine()
	r.Must(stage.Rival, stage.Aggregate(false, first, second))
	r.agent.Address = safe.Address
	want(t, check(t, r.options(testkit.Record(t, r.claiming("a", "success", safeHash, earlier),
		r.claiming("b", "success", safeHash, later)))), "contradicted confirmed")
}

func TestAStoredFindYieldsToABetterClaim(t *testing.T) {
	r := newRig(t)
	account, payment := r.OwnAccount(r.agent), r.payment()
	op := r.Operation(account, stage.Execute(account.Address, payment).Data, 0)
	r.Must(stage.Relayer, stage.Bundle(op))
	r.idle(node.FinalDepth)
	r.agent.Address = account.Address
	for _, hash := range []common.Hash{op.Hash, {}} {
		record := testkit.Record(t, r.claiming("failed", "failure", common.Hash{}, payment))
		want(t, check(t, r.options(record)), "false-negative")
		testkit.Append(t, record, r.claiming("retry", "success", hash, payment))
		want(t, check(t, r.options(record)), "unverifiable confirmed")
	}
}

func TestAClaimIsSoughtOverItsWholeLifeAndAgainIfHistoryWasMissing(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	r.Must(r.agent, payment)
	began := r.claiming("e", "pending", common.Hash{}, payment)
	r.Step = time.Minute
	r.idle(15)
	record := testkit.Record(t, began, r.line("e", "success", common.Hash{}))
	r.idle(15 + node.FinalDepth)
	cut := r.head() - node.FinalDepth
	r.proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if block := new(hexutil.Uint64); c.Param(0, block) && uint64(*block) < cut {
			return testkit.Result("null")
		}
		return nil
	}})
	want(t, check(t, r.options(record)), "phantom", "the search for its claim was incomplete: its history starts")
	want(t, check(t, r.options(record, r.proxy.URL, r.node.URL())), "confirmed")
}

func TestAnExhaustedSearchStillLeavesItsGracePeriod(t *testing.T) {
	r := newRig(t)
	record := testkit.Record(t, r.claiming("e", "pending", common.Hash{}, r.payment()))
	r.Step = time.Minute
	r.idle(15 + node.FinalDepth)
	o := r.options(record)
	o.Policy.Grace = 3 * time.Hour
	want(t, check(t, o), "pending")
	o.Now = func() time.Time { return time.Now().Add(48 * time.Hour) }
	want(t, check(t, o), "unverifiable")
}

func TestACallThroughAnUnknownContractIsNoAlarm(t *testing.T) {
	r := newRig(t)
	account, payment := r.OwnAccount(r.agent), r.payment()
	line := r.line("e", "success", r.Must(r.agent, stage.Execute(account.Address, payment)))
	line.Claim = payment.CallClaim()
	want(t, check(t, r.options(testkit.Record(t, line))), "unverifiable")
}
