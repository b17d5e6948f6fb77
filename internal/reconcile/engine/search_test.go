package engine

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

func (r *rig) head() uint64 {
	var header *chains.Header
	r.Do(rpc.GetHeader(&header, rpc.Latest))
	return header.Number
}

func TestSweepFindsOnlyTheAgentsOwnActions(t *testing.T) {
	r := newRig(t)
	r.Must(r.agent, r.payment()) // before the record begins
	first := r.pay("first", "success")
	lookAlike := r.NewToken(stage.TokenName, false)
	topics := []any{abi.TransferTopic, abi.AddressTopic(r.agent.Address), abi.AddressTopic(r.Stranger)}
	r.Fund(r.agent.Address)
	r.Must(stage.Rival, stage.Call{To: r.agent.Address, Value: 1})
	r.Must(stage.Rival, stage.To(r.Token, "transferFrom(address,address,uint256)", r.agent.Address, lookAlike, 0))
	r.Must(stage.Rival, stage.To(r.Stranger, "imitate(bytes32[],bytes)", topics, common.Hash{31: 9}.Bytes()))
	r.Must(stage.Rival, stage.Call{To: r.Stranger, Authorizations: r.Authorize(r.agent, stage.Delegate)})
	copied := r.Sponsored(r.agent, r.payment())
	copied.To = r.Stranger
	r.Must(stage.Rival, copied)

	silent := r.Must(stage.Relayer,
		r.Sponsored(r.agent, stage.Call{To: lookAlike, Data: abi.NewFunc("name()").Selector}))
	reverted := r.Send(r.agent, stage.Transfer(r.Token, r.Stranger, 9*stage.Holdings))
	both := r.Must(stage.Relayer, r.SponsoredAfterApproval(r.agent, r.Token, r.Stranger, 5, r.payment()))
	record := testkit.Record(t, first, r.pay("last", "success"))

	s := check(t, r.sweeping(record))
	want(t, s, "confirmed unreported unreported unreported confirmed", "reverted")
	for i, hash := range []common.Hash{silent, reverted, both} {
		if s.Rows[i+1].Hash() != hash {
			t.Errorf("row %d is %s, want %s", i+1, s.Rows[i+1].Hash(), hash)
		}
	}
	o := r.sweeping(record)
	o.FromBlock = new(uint64(0))
	want(t, check(t, o), "unreported confirmed unreported unreported unreported confirmed")
}

func TestSweepResumesAndReadsFewBlocks(t *testing.T) {
	r := newRig(t)
	var lines []stage.Line
	for i := range 10 {
		lines = append(lines, r.pay(fmt.Sprint("direct ", i), "success"))
		lines = append(lines,
			r.line(fmt.Sprint("sponsored ", i), "success", r.Must(stage.Relayer, r.Sponsored(r.agent, r.payment()))))
		r.idle(20)
	}
	record := testkit.Record(t, lines...)
	check(t, r.options(record))
	r.proxy.Set(testkit.Limited(0, 50))
	r.proxy.Counts()
	s := check(t, r.sweeping(record))
	counts := r.proxy.Counts()
	c := s.Sweeps[0]
	if s.Summary.Divergent > 0 || len(c.Gaps) > 0 || c.Span.To != r.head() || counts["eth_getBlockByNumber"] > 10 ||
		counts["eth_call"] > 10 {
		t.Errorf("swept %+v with %v:%s", c, counts, reasons(s))
	}

	r.Must(r.agent, r.payment())
	s = check(t, r.sweeping(record))
	if s.Summary.Divergent != 1 || r.proxy.Counts()["eth_getLogs"] != 3 {
		t.Errorf("the second sweep did not resume:%s", reasons(s))
	}
	// What was swept is judged against whichever record is open, even with the endpoint down.
	shorter := testkit.Record(t, lines[:18]...)
	for range 2 {
		s = check(t, r.sweeping(shorter))
		if s.Summary.Divergent != 3 {
			t.Errorf("against a shorter record:%s", reasons(s))
		}
		r.proxy.Down()
	}
	if s.Sweeps[0].Error == "" {
		t.Error("a sweep with no endpoint did not say so")
	}
}

func TestSweepSaysWhatItCouldNotCover(t *testing.T) {
	r := newRig(t)
	record := testkit.Record(t, r.pay("first", "success"))
	r.Must(r.agent, stage.Call{To: stage.Rival.Address, Value: 1})
	r.Must(r.agent, r.payment())
	r.idle(310)
	pruned := r.head()
	r.Must(r.agent, stage.Call{To: stage.Rival.Address, Value: 2})

	// Blocks that are nearly empty are simply read.
	r.proxy.Set(testkit.Limited(pruned, 1000))
	light := r.sweeping(record)
	light.Store = newStore(t)
	want(t, check(t, light), "confirmed unreported unreported unreported")

	r.proxy.Set(testkit.Busy(testkit.Limited(pruned, 1000)))
	s := check(t, r.sweeping(record))
	want(t, s, "confirmed unreported unreported")
	gaps := s.Sweeps[0].Gaps
	if len(gaps) != 1 || gaps[0].Span != (chains.Span{From: s.Rows[0].Result.Block, To: pruned}) {
		t.Errorf("gaps: %v", gaps)
	}
	r.proxy.Set(testkit.Faults{})
	s = check(t, r.sweeping(record))
	want(t, s, "confirmed unreported unreported unreported")
	if len(s.Sweeps[0].Gaps) > 0 {
		t.Errorf("on an archive node, gaps: %v", s.Sweeps[0].Gaps)
	}
}

func TestALiveSweepYieldsToTheRecordAndToAReorg(t *testing.T) {
	r := newRig(t)
	record := testkit.Record(t, r.pay("first", "success"))
	e := follow(t, r.sweeping(record))
	await(t, e, "confirmed")
	late := r.pay("late", "success")
	await(t, e, "confirmed unreported")
	testkit.Append(t, record, late)
	await(t, e, "confirmed confirmed")

	order := r.Sponsored(r.agent, r.payment())
	r.Must(stage.Relayer, order)
	await(t, e, "confirmed confirmed unreported")
	r.node.Fork(1)
	r.Mine()
	await(t, e, "confirmed confirmed")
}

func TestOneOperationOfABundleCanBeUnreported(t *testing.T) {
	r := newRig(t)
	account := r.OwnAccount(r.agent)
	op := func(skip uint64) stage.Operation {
		return r.Operation(account, stage.Execute(account.Address, r.payment()).Data, skip)
	}
	told, untold := op(0), op(1)
	r.Must(stage.Relayer, stage.Bundle(told, untold))
	line := r.line("told", "success", told.Hash)
	line.Agent = account.Address
	s := check(t, r.sweeping(testkit.Record(t, line)))
	want(t, s, "confirmed unreported")
	if !strings.HasPrefix(s.Rows[1].Result.Actual, "sent 0.000002 dUSD") {
		t.Errorf("the unreported one %s", s.Rows[1].Result.Actual)
	}
}

func TestOnePaymentIsFoundForOneExecution(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	hashless := func(id, status string) stage.Line {
		line := r.line(id, status, common.Hash{})
		line.Claim = payment.Claim()
		return line
	}
	failed := hashless("failed", "failure")
	hash := r.Must(r.agent, payment)
	want(t, check(t, r.options(testkit.Record(t, failed, hashless("retry", "success"), hashless("again", "success")))),
		"unverifiable confirmed phantom")

	// A find is given up when a later line names it.
	record := testkit.Record(t, failed)
	e := follow(t, r.options(record))
	await(t, e, "false-negative")
	testkit.Append(t, record, r.line("retry", "success", hash))
	await(t, e, "unverifiable confirmed")
}

func TestAHashlessFailureAndItsRetryUnderOneID(t *testing.T) {
	r := newRig(t)
	for landedBoth, verdicts := range map[bool]string{false: "confirmed", true: "false-negative duplicate"} {
		payment := r.payment()
		failed := r.line("e", "failure", common.Hash{})
		failed.Claim = payment.Claim()
		if landedBoth {
			r.Must(stage.Relayer, r.Sponsored(r.agent, payment))
		}
		s := check(t, r.options(testkit.Record(t, failed, r.line("e", "success", r.Must(r.agent, payment)))))
		want(t, s, verdicts)
		if (len(s.Overpaid) == 1) != landedBoth {
			t.Errorf("overpaid: %v", s.Overpaid)
		}
	}
}

func TestSearchesOnAFullNodeWithNarrowLogs(t *testing.T) {
	r := newRig(t)
	safe := r.OwnSafe(r.agent)
	call, safeHash := r.SafeCall(safe, r.payment(), stage.RevertOnFailure)
	proposed := r.line("signed a day later", "success", safeHash)
	proposed.Agent = safe.Address
	r.Step = time.Minute
	r.idle(30)
	r.Must(stage.Relayer, call)

	ether := stage.Call{To: stage.Rival.Address, Value: 7}
	r.Must(r.agent, ether)
	hashless := r.line("hashless", "failure", common.Hash{})
	hashless.Claim = ether.Claim()
	payment := r.payment()
	slow := r.Tx(r.agent, payment, 1)
	r.Mine(r.Tx(r.agent, payment, 2))
	replaced := r.line("replaced", "success", slow.Hash())
	replaced.Nonce = new(slow.Nonce())
	r.idle(20)

	r.proxy.Set(testkit.Limited(r.head(), 5))
	want(t, check(t, r.options(testkit.Record(t, proposed, hashless, replaced))), "confirmed false-negative confirmed")
}

func TestAReplacementIsFoundAmongTooManyBlocksToRead(t *testing.T) {
	r := newRig(t)
	var lines []stage.Line
	for _, call := range []stage.Call{r.payment(), {To: stage.Rival.Address, Value: 7}} {
		slow := r.Tx(r.agent, call, 1)
		r.Mine(r.Tx(r.agent, call, 2))
		line := r.line(fmt.Sprint(len(lines)), "success", slow.Hash())
		line.Nonce = new(slow.Nonce())
		lines = append(lines, line)
	}
	r.idle(310)
	r.proxy.Set(testkit.Busy(testkit.Limited(r.head(), 1000)))
	want(t, check(t, r.options(testkit.Record(t, lines...))), "confirmed unverifiable",
		"its nonce may have gone to a replacement")
}

func TestSilenceProvesNothingWhereTheEndpointCannotSee(t *testing.T) {
	r := newRig(t)
	early := r.line("early", "success", common.Hash{1})
	r.Step = time.Minute
	r.idle(30)
	cut, smart := r.head(), r.line("smart", "success", common.Hash{2})
	smart.Agent = r.OwnAccount(r.agent).Address
	plain, late := r.line("plain", "success", common.Hash{3}), r.line("late", "success", common.Hash{4})
	late.Time = late.Time.Add(20 * time.Minute)
	r.proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var block hexutil.Uint64
		if c.Method == "eth_getLogs" || (c.Param(0, &block) && uint64(block) < cut) {
			return testkit.Refusal(4444, "pruned history unavailable")
		}
		return nil
	}})
	want(t, check(t, r.options(testkit.Record(t, early, smart, plain, late))),
		"unverifiable unverifiable phantom unverifiable",
		"its history starts at block", "the agent is a smart account", "not covered", "its newest block is from")
}

func TestOddReceipts(t *testing.T) {
	r := newRig(t)
	line := r.pay("a", "success")
	noReceipt := func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getTransactionReceipt" {
			return testkit.Result("null")
		}
		return nil
	}
	inBlock := func(hash common.Hash) func(testkit.Call, *testkit.Reply) *testkit.Reply {
		return func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if c.Method == "eth_getTransactionReceipt" {
				return testkit.Result(fmt.Sprintf(`{"transactionHash":%q,"blockHash":%q,"blockNumber":"0x1","status":"0x0","type":"0x7f"}`, line.TxHash, hash))
			}
			return nil
		}
	}
	for verdict, fault := range map[string]func(testkit.Call, *testkit.Reply) *testkit.Reply{
		"confirmed": noReceipt, // its block's receipts have it
		"unverifiable": func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
			if c.Method == "eth_getBlockReceipts" {
				return testkit.Refusal(-32601, "not available")
			}
			return noReceipt(c, reply)
		},
		"pending":   inBlock(common.Hash{}),
		"unchecked": inBlock(common.Hash{9}),
	} {
		r.proxy.Set(testkit.Faults{Call: fault})
		r.store = newStore(t)
		want(t, check(t, r.options(testkit.Record(t, line))), verdict)
	}
}

func TestAReplayTellsWhatLogsCannot(t *testing.T) {
	r := newRig(t)
	harmless, failing := stage.To(r.Token, "name()"), stage.To(r.Token, "noSuchFunction()")
	// The token takes no ether, so Multicall3 swallows that call's failure.
	refused, accepted := stage.Call{To: r.Token, Value: 5}, stage.Call{To: stage.Rival.Address, Value: 5}
	both := r.Must(r.agent, stage.Aggregate(true, refused, accepted))
	// It can be afforded on the state before its block, and not after the transaction before it.
	all, again := stage.Transfer(r.Token, r.Stranger, stage.Holdings), r.payment()
	again.After = 1
	late := r.Tx(r.agent, again, 1)
	r.Mine(r.Tx(r.agent, all, 1), late)
	want(t, check(t, r.options(testkit.Record(t,
		r.line("quiet", "success", r.Must(r.agent, stage.Aggregate(true, harmless))), r.line("swallowed", "success",
			r.Must(r.agent, stage.Aggregate(true, failing))),
		r.claiming("refused", "success", both, refused), r.claiming("accepted", "success", both, accepted),
		r.line("late", "success", late.Hash()),
	))), "confirmed false-positive false-positive confirmed false-positive",
		`"balance too low", when its block is replayed`)
}

func TestAStuckTransactionWaitsOnATimerThatItsWalletsNextActionEnds(t *testing.T) {
	r := newRig(t)
	first, call := r.pay("first", "success"), r.payment()
	slow, fast := r.Tx(r.agent, call, 1), r.Tx(r.agent, call, 2)
	testkit.Must(t, r.node.Broadcast(slow))
	stuck := r.line("stuck", "pending", slow.Hash())
	client, err := rpc.New(r.proxy.URL, rpc.Options{Metered: new(true), Backoff: 10 * time.Microsecond})
	testkit.Must(t, err)
	o := r.sweeping(testkit.Record(t, first, stuck))
	o.Pool = pool([]*rpc.Client{client})
	// The clock stands still, an hour on, so no timer runs out.
	o.Now = func() time.Time { return stuck.Time.Add(time.Hour) }
	e := follow(t, o)
	await(t, e, "confirmed pending")
	testkit.Eventually(t, "the sweep is done", func() bool {
		sweeps := e.Snapshot().Sweeps
		return len(sweeps) == 1 && sweeps[0].Complete
	})
	pause := (&pass{set: e.tracker.Set(r.ChainID)}).mempoolPause(e.Snapshot().Rows[1].Execution, o.Now())
	if pause != time.Minute {
		t.Errorf("it is asked about again after %s", pause)
	}

	r.Mine(fast)
	if landed := await(t, e, "confirmed confirmed").Rows[1].Result.Landed; landed != fast.Hash() {
		t.Errorf("landed as %s", landed)
	}
}
