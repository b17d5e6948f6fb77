package check

import (
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestAReplyThatContradictsItselfIsNoEvidence(t *testing.T) {
	d := newDesk(t)
	payment := d.payment()
	record := testkit.Record(t, d.claiming("paid", "failure", d.Must(d.agent, payment), payment))
	d.finalize()
	const receipt, tx = "eth_getTransactionReceipt", "eth_getTransactionByHash"
	set := func(method, field string, value any) func(testkit.Call, *testkit.Reply) *testkit.Reply {
		return testkit.Editing(method, func(o testkit.Object) { o[field] = value })
	}
	for reason, fault := range map[string]func(testkit.Call, *testkit.Reply) *testkit.Reply{
		"its logs do not fit its bloom":            testkit.DropsLogs,
		"the transaction failed, and has logs":     set(receipt, "status", "0x0"),
		"its fields do not give its hash":          set(tx, "input", "0x"),
		"it is from block 1,048,576, and the head": set(receipt, "blockNumber", "0x100000"),
	} {
		d.proxy.Set(testkit.Faults{Call: fault})
		o := harness.NewOperator(t)
		got := o.Check(record, d.proxy.URL)
		got.Want(t, "paid", "unchecked")
		harness.WantText(t, got.Executions[0].Reason, reason)
		o.Check(record, d.node.URL()).Want(t, "paid", "false-negative")
		harness.NewOperator(t).Check(record, d.proxy.URL, "--rpc", d.node.URL()).Want(t, "paid", "false-negative")
	}
}

// saysItFailed lies, without contradicting itself.
var saysItFailed = testkit.Editing("eth_getTransactionReceipt", func(receipt testkit.Object) {
	receipt["status"] = "0x0"
	receipt["logs"] = []any{}
	delete(receipt, "logsBloom")
})

func TestWordThatAPaymentDidNotLandGoesToASecondEndpoint(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.line("paid", "failure", d.Must(d.agent, d.payment())))
	d.finalize()
	d.proxy.Set(testkit.Faults{Call: saysItFailed})
	d.Check(record, d.proxy.URL).Want(t, "paid", "confirmed")
	for _, o := range []harness.Operator{d.Operator, harness.NewOperator(t)} {
		got := o.Check(record, d.proxy.URL, "--rpc", d.node.URL())
		got.Want(t, "paid", "unverifiable")
		harness.WantText(t, got.Executions[0].Reason, "the endpoints disagree")
	}
}

func TestCrossCheckPutsEveryVerdictToASecondEndpoint(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("paid"))
	d.finalize()
	both := []string{"check", record, "--rpc", d.node.URL(), "--rpc", d.proxy.URL}
	d.proxy.Set(testkit.Faults{Call: saysItFailed})
	d.Report(both...).Want(t, "paid", "confirmed")
	both = append(both, "--cross-check")
	d.Report(both...).Want(t, "paid", "unverifiable")
	d.proxy.Set(testkit.Faults{Call: testkit.Unindexed})
	harness.WantText(t, harness.NewOperator(t).Exits(3, both...), "1 verdict could not be cross-checked")
	d.proxy.Set(testkit.Faults{})
	d.Exits(0, both...)
	harness.WantText(t, d.Exits(2, "check", record, "--rpc", d.node.URL(), "--cross-check"), "two endpoints")
}

func TestRefreshFetchesFinalEvidenceAgain(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.line("paid", "failure", d.Must(d.agent, d.payment())))
	d.finalize()
	d.proxy.Set(testkit.Faults{Call: saysItFailed})
	d.Check(record, d.proxy.URL).Want(t, "paid", "confirmed")
	d.Check(record, d.node.URL()).Want(t, "paid", "confirmed")
	harness.WantText(t, d.Exits(3, "check", record, "--refresh", "--rpc", harness.ClosedPort(t)), "not checked again")
	d.Check(record, d.node.URL(), "--refresh").Want(t, "paid", "false-negative")
	d.Check(record, d.node.URL()).Want(t, "paid", "false-negative")
}

func TestAPrunedNodesRefusalIsNotFinal(t *testing.T) {
	d := newDesk(t)
	payment := stage.Call{To: stage.Rival.Address, Value: 5}
	hash := d.Must(d.agent, stage.Aggregate(true, payment))
	record := testkit.Record(t, d.claiming("paid", "failure", hash, payment))
	d.finalize()
	d.proxy.Set(testkit.Limited(d.node.Height(), 1000))
	d.Check(record, d.proxy.URL).Want(t, "paid", "unverifiable")
	d.Check(record, d.node.URL()).Want(t, "paid", "false-negative")
	harness.NewOperator(t).Check(record, d.proxy.URL, "--rpc", d.node.URL()).Want(t, "paid", "false-negative")
}

func TestATransactionThatWasSpedUpAndThenSentAgain(t *testing.T) {
	d := newDesk(t)
	payment := d.payment()
	dropped, faster := d.Tx(d.agent, payment, 1), d.Tx(d.agent, payment, 2)
	d.Mine(faster)
	first := d.claiming("first", "failure", dropped.Hash(), payment)
	record := testkit.Record(t, first, d.claiming("retry", "success", d.Must(d.agent, payment), payment))
	d.finalize()
	for range 2 {
		got := d.Check(record, d.node.URL())
		got.Want(t, "first", "false-negative", "retry", "confirmed")
		if got.Executions[0].LandedTxHash != faster.Hash().Hex() || len(got.Overpaid) != 1 {
			t.Errorf("it landed as %q, with %v paid twice", got.Executions[0].LandedTxHash, got.Overpaid)
		}
	}
}

func TestASecondEndpointThatCouldNotTellIsAskedAgain(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("paid"), d.claiming("hashless", "failure", common.Hash{}, d.payment()))
	d.Clock = d.Clock.Add(time.Hour)
	d.finalize()
	both := []string{"check", record, "--rpc", d.node.URL(), "--rpc", d.proxy.URL, "--cross-check"}
	d.proxy.Set(testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getTransactionCount" {
			return testkit.Result(`"garbage"`)
		}
		return testkit.Unindexed(c, reply)
	}})
	harness.WantText(t, d.Exits(3, both...), "2 verdicts could not be cross-checked")
	d.proxy.Set(testkit.Faults{})
	d.Exits(0, both...)
}

func TestADisputeIsNoAllClear(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.line("paid", "failure", d.Must(d.agent, d.payment())))
	d.proxy.Set(testkit.Faults{Call: saysItFailed})
	text := d.Exits(3, "check", record, "--rpc", d.node.URL(), "--rpc", d.proxy.URL, "--quiet")
	harness.WantText(t, text, "the endpoints disagree")
}

func TestRefreshKeepsWhatTheEndpointHasPruned(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.line("paid", "failure", d.Must(d.agent, d.payment())))
	d.finalize()
	d.Check(record, d.proxy.URL).Want(t, "paid", "false-negative")
	d.proxy.Set(testkit.Faults{Call: testkit.Unindexed})
	harness.WantText(t, d.Exits(1, "check", record, "--rpc", d.proxy.URL, "--refresh"), "not checked again")
}

func TestOddFieldsDoNotSpoilAGoodReply(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.line("paid", "failure", d.Must(d.agent, d.payment())))
	const receipt, tx = "eth_getTransactionReceipt", "eth_getTransactionByHash"
	for _, c := range []struct{ method, field, value string }{
		{receipt, "logsBloom", "0x0"}, {receipt, "logsBloom", "0x" + strings.Repeat("ff", 256)}, {tx, "r", "0x"},
	} {
		d.proxy.Set(testkit.Faults{Call: testkit.Editing(c.method, func(o testkit.Object) { o[c.field] = c.value })})
		harness.NewOperator(t).Check(record, d.proxy.URL).Want(t, "paid", "false-negative")
	}
}

func TestASuccessUnderAnotherHashIsListed(t *testing.T) {
	d := newDesk(t)
	payment := d.payment()
	landed := d.Must(d.agent, payment)
	record := testkit.Record(t, d.claiming("sped up", "success", common.Hash{9}, payment))
	harness.WantText(t, d.Exits(0, "check", record, "--rpc", d.node.URL()), "landed as "+landed.Hex())
}
