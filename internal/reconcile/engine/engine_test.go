package engine

import (
	"os"
	"regexp"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

func TestFinalEvidenceIsFetchedOnce(t *testing.T) {
	r := newRig(t)
	old := r.line("old", "failure", r.Must(stage.Relayer, r.Sponsored(r.agent, r.payment())))
	r.idle(node.FinalDepth - 2)
	safe := r.pay("safe", "success")
	r.idle(node.SafeDepth)
	record := testkit.Record(t, old, safe, r.pay("new", "success"))
	finalities := func(s *Snapshot) (all reconcile.Finality) {
		for _, row := range s.Rows {
			all += row.Result.Finality + " "
		}
		return all
	}
	if got := finalities(check(t, r.options(record))); got != "finalized safe latest " {
		t.Errorf("finality: %s", got)
	}

	r.idle(node.FinalDepth)
	r.proxy.Counts()
	s := check(t, r.options(record))
	want(t, s, "false-negative confirmed confirmed")
	// Nor for another record that names the same transaction.
	old.ID, old.Status = "elsewhere", "success"
	want(t, check(t, r.options(testkit.Record(t, old))), "confirmed")
	counts := r.proxy.Counts()
	got := finalities(s)
	if got != "finalized finalized finalized " ||
		counts["eth_getTransactionReceipt"]+counts["eth_getTransactionByHash"]+counts["eth_call"] > 0 {
		t.Errorf("finality: %s; calls: %v", got, counts)
	}
}

func TestAnOutageOverwritesNothing(t *testing.T) {
	r := newRig(t)
	recent := r.line("unknown", "success", common.Hash{1})
	recent.Time = time.Now()
	record := testkit.Record(t, r.pay("a", "failure"), recent)
	want(t, check(t, r.options(record)), "false-negative pending")

	testkit.Append(t, record, r.pay("new", "success"))
	for _, outage := range []func(){r.proxy.Down, func() {
		r.proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if c.Method == "eth_getTransactionReceipt" {
				return testkit.Refusal(-32000, "transaction indexing is in progress")
			}
			return nil
		}})
	}} {
		outage()
		// Even once the grace period is over, a hash is not a phantom until it has been asked for again.
		o := r.options(record)
		o.Now = func() time.Time { return time.Now().Add(time.Hour) }
		s := check(t, o)
		want(t, s, "false-negative pending unchecked")
		if s.Rows[1].Stale == "" {
			t.Error("the stored verdict is not marked as stale")
		}
	}
}

func TestAResetChainInheritsNothing(t *testing.T) {
	r := newRig(t)
	record := testkit.Record(t, r.pay("a", "success"))
	r.idle(node.FinalDepth)
	e := follow(t, r.options(record))
	await(t, e, "confirmed")

	reset := rigOn(t, 1337)
	reset.idle(2 * node.FinalDepth)
	r.proxy.Front(reset.node.URL())
	if history := await(t, e, "phantom").Rows[0].History; len(history) != 1 || history[0].Cause != "reset" {
		t.Errorf("history: %+v", history)
	}
	want(t, check(t, r.options(record, r.node.URL())), "confirmed")
	want(t, check(t, r.options(record, reset.node.URL())), "phantom")
}

func TestAReorgChangesAVerdictAndKeepsItsHistory(t *testing.T) {
	r := newRig(t)
	tx := r.Tx(r.agent, stage.Transfer(r.Token, r.Stranger, stage.Holdings), 1)
	drain := r.Tx(stage.Relayer, r.AuthorizedTransfer(r.Token, stage.TokenName, r.agent, r.Stranger, 1), 1)
	r.Mine(tx)
	record := testkit.Record(t, r.line("all in", "success", tx.Hash()))
	e := follow(t, r.options(record))
	before := await(t, e, "confirmed").Rows[0].Result.Block

	r.node.Fork(1)
	r.Mine(drain, tx)
	for _, s := range []*Snapshot{await(t, e, "false-positive"), check(t, r.options(record))} {
		h := s.Rows[0].History
		if len(h) == 0 || h[0].Cause != "reorg" || h[0].Verdict != reconcile.Confirmed || h[0].Block != before {
			t.Errorf("history: %+v", h)
		}
	}
	r.idle(node.FinalDepth)
	testkit.Eventually(t, "it is final",
		func() bool { return e.Snapshot().Rows[0].Result.Finality == reconcile.Finalized })
}

func TestPendingExecutionsSettle(t *testing.T) {
	r := newRig(t)
	var skipped atomic.Int64
	call := r.payment()
	slow, fast := r.Tx(r.agent, call, 1), r.Tx(r.agent, call, 2)
	testkit.Must(t, r.node.Broadcast(slow))
	lost := r.line("lost", "success", common.Hash{1})
	o := r.options(testkit.Record(t, r.line("sent", "pending", slow.Hash()), lost,
		r.line("hashless", "pending", common.Hash{})))
	o.Now = func() time.Time { return lost.Time.Add(time.Duration(skipped.Add(int64(time.Millisecond)))) }
	e := follow(t, o)
	await(t, e, "pending pending pending")

	// The record has no nonce, but the mempool showed it.
	r.Mine(fast)
	if landed := await(t, e, "confirmed pending pending").Rows[0].Result.Landed; landed != fast.Hash() {
		t.Errorf("landed as %s", landed)
	}
	skipped.Add(int64(reconcile.DefaultGrace))
	await(t, e, "confirmed phantom unverifiable")
}

func TestRecheckIgnoresTheStore(t *testing.T) {
	r := newRig(t)
	record := testkit.Record(t, r.pay("a", "success"))
	r.idle(node.FinalDepth)
	r.proxy.Set(testkit.Faults{Call: flipStatus})
	e := follow(t, r.options(record))
	s := await(t, e, "false-positive")
	r.proxy.Set(testkit.Faults{})
	e.Recheck(s.Rows[0].Key())
	await(t, e, "confirmed")
}

// flipStatus lies without contradicting itself: a success becomes a failure with no logs.
var flipStatus = testkit.Editing("eth_getTransactionReceipt", func(receipt testkit.Object) {
	receipt["status"] = "0x0"
	receipt["logs"] = []any{}
	delete(receipt, "logsBloom")
})

func TestEachChainHasItsOwnEndpoint(t *testing.T) {
	r := newRig(t)
	other := rigOn(t, 31337)
	misfiled := r.pay("misfiled", "success")
	unserved := r.pay("unserved", "success")
	unnamed := r.pay("unnamed", "success")
	misfiled.ChainID, misfiled.Time, unserved.ChainID, unnamed.ChainID = 31337, time.Time{}, 10, 0
	o := r.options(testkit.Record(t, r.pay("here", "success"), other.pay("there", "failure"), misfiled, unserved,
		unnamed), other.node.URL(), r.node.URL())
	want(t, check(t, o), "confirmed false-negative phantom unchecked unchecked",
		"no endpoint serves optimism", "pass --chain")
	o.Pool.ChainID, o.Pool.Clients = 1337, clients(t, r.node.URL())
	if s := check(t, o); s.Rows[4].Result.Verdict != reconcile.Confirmed || s.Rows[4].ChainID != 1337 {
		t.Error(reasons(s))
	}
}

func TestASilentEndpointMayBeAnotherChain(t *testing.T) {
	r := newRig(t)
	unknown := r.line("unknown", "success", common.Hash{1})
	unknown.ChainID = 0
	r.proxy.Down()
	want(t, check(t, r.options(testkit.Record(t, unknown), r.proxy.URL, r.node.URL())), "unverifiable",
		"may be on that of node-1")
}

func TestFailoverAndCrossChecks(t *testing.T) {
	r := newRig(t)
	a := r.pay("a", "success")
	twice := a
	twice.ID = "twice"
	record := testkit.Record(t, a, r.pay("b", "failure"), r.line("c", "success", common.Hash{1}), twice)
	r.Mine()
	hideReceipts := func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
		var asked common.Hash
		if c.Param(0, &asked) && asked == a.TxHash {
			return testkit.Unindexed(c, reply)
		}
		return nil
	}
	for name, c := range map[string]struct {
		fault  func(testkit.Call, *testkit.Reply) *testkit.Reply
		second bool
		want   string
		reason string
	}{
		"both agree": {nil, false, "confirmed false-negative phantom duplicate", "node-2 shows the same"},
		"the first has no index": {
			testkit.Unindexed, false, "confirmed false-negative phantom duplicate", "not made: node-1 cannot tell",
		},
		"the second has no index": {
			testkit.Unindexed, true, "confirmed false-negative phantom duplicate", "not made: node-2 cannot tell",
		},
		"the first lies": {
			flipStatus, false, "unverifiable unverifiable phantom unverifiable",
			"with status 0 and 0 logs; node-2 has it in block",
		},
		"the second lies": {
			flipStatus, true, "confirmed unverifiable phantom unverifiable",
			"with status 1 and 1 log; node-2 has it in block",
		},
		"the first lacks one": {
			hideReceipts, false, "unverifiable false-negative phantom unverifiable",
			"node-1 does not know it; node-2 has it",
		},
	} {
		t.Run(name, func(t *testing.T) {
			r.proxy.Set(testkit.Faults{Call: c.fault})
			o := r.options(record, r.proxy.URL, r.node.URL())
			o.Store = newStore(t)
			if c.second {
				o.Pool.Clients = clients(t, r.node.URL(), r.proxy.URL)
			}
			want(t, check(t, o), c.want, c.reason)
			// A disagreement is not final: once it ends, so does its verdict.
			r.proxy.Set(testkit.Faults{})
			s := check(t, o)
			if s.Rows[0].Result.Verdict != reconcile.Confirmed || s.Rows[3].Result.Verdict != reconcile.Duplicate {
				t.Error(reasons(s))
			}
		})
	}
}

func TestOnlyUnnamedChainsUsePublicEndpoints(t *testing.T) {
	lines := []stage.Line{{Status: "success", ChainID: 8453}, {Status: "failure", ChainID: 31337}}
	for given, public := range map[string]string{"": "mainnet.base.org", "http://127.0.0.1:1": ""} {
		o := Options{Records: []string{testkit.Record(t, lines...)}, Pool: pool(nil), Store: newStore(t)}
		if given != "" {
			o.Pool.Clients = clients(t, given)
		}
		// Loading picks endpoints, and asks them nothing.
		e, err := New(o)
		testkit.Must(t, err)
		testkit.Must(t, e.records.feeds[0].ReadAll())
		e.load()
		got := e.Publish().Endpoints
		if len(got) != 1 || got[0].Public != (public != "") || (got[0].Public && got[0].Name != public) {
			t.Errorf("given %q: %+v", given, got)
		}
		testkit.Must(t, e.Close())
	}
}

func TestWaitingForARivalIsNoOutage(t *testing.T) {
	r := newRig(t)
	first, retry := r.pay("first", "success"), r.pay("retry", "success")
	first.Intent, retry.Intent = "once", "once"
	record := testkit.Record(t, retry)
	check(t, r.options(record))
	testkit.Must(t, os.Truncate(record, 0))
	testkit.Append(t, record, first, retry)
	e, err := New(r.options(record))
	testkit.Must(t, err)
	defer e.Close()
	testkit.Must(t, e.readAll())
	s := e.Publish()
	want(t, s, "unchecked unchecked")
	if s.Waiting != 1 || s.UncheckedCause != "" {
		t.Errorf("%d are waiting, and the cause is %q", s.Waiting, s.UncheckedCause)
	}
}

func TestOneNullReceiptSettlesNothing(t *testing.T) {
	r := newRig(t)
	inMempool := func(reply *testkit.Reply) *testkit.Reply {
		return testkit.Result(regexp.MustCompile(`"blockHash":"\w+"`).ReplaceAllString(string(reply.Result),
			`"blockHash":null`))
	}
	refused := func(*testkit.Reply) *testkit.Reply { return testkit.Refusal(-32601, "the method does not exist") }
	for _, ofTx := range []func(*testkit.Reply) *testkit.Reply{inMempool, refused} {
		record := testkit.Record(t, r.pay("a", "failure"))
		var receipts atomic.Int32
		r.proxy.Set(testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
			if c.Method == "eth_getTransactionByHash" {
				return ofTx(reply)
			} else if c.Method == "eth_getTransactionReceipt" && receipts.Add(1) == 1 {
				return testkit.Result("null")
			}
			return nil
		}})
		want(t, check(t, r.options(record)), "false-negative")
	}
}

func TestTheCheckThatChangesAVerdictShowsTheOldOne(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	right := r.line("a", "success", r.Must(r.agent, payment))
	right.Claim = payment.Claim()
	wrong := right
	wrong.Claim = stage.Transfer(r.Token, r.Stranger, 12345).Claim()
	record := testkit.Record(t, wrong)
	want(t, check(t, r.options(record)), "contradicted")
	testkit.Append(t, record, right)
	s := check(t, r.options(record))
	want(t, s, "confirmed")
	if len(s.Rows[0].History) != 1 {
		t.Errorf("the history is %v", s.Rows[0].History)
	}
}
