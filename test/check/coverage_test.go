package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A desk is an operator with an agent on a real node, behind a proxy.
type desk struct {
	*stage.World
	harness.Operator
	node  *node.Node
	proxy *testkit.Proxy
	agent stage.Wallet
	paid  uint64
}

func newDesk(t *testing.T) *desk {
	t.Parallel()
	w, n := testkit.World(t, 1337)
	return &desk{World: w, Operator: harness.NewOperator(t), node: n, proxy: testkit.NewProxy(t,
		n.URL()), agent: w.Wallet("agent")}
}

func (d *desk) payment() stage.Call {
	d.paid++
	return stage.Transfer(d.Token, d.Stranger, d.paid)
}

func (d *desk) line(id, status string, hash common.Hash) stage.Line {
	return stage.Line{
		ID: id, Time: d.Clock.Add(-d.Step), ChainID: d.ChainID, Agent: d.agent.Address, Status: status, TxHash: hash,
	}
}

func (d *desk) pay(id string) stage.Line { return d.line(id, "success", d.Must(d.agent, d.payment())) }

func (d *desk) claiming(id, status string, hash common.Hash, c stage.Call) stage.Line {
	line := d.line(id, status, hash)
	line.Claim = c.Claim()
	return line
}

func (d *desk) mine(blocks int) {
	for range blocks {
		d.Mine()
	}
}

// finalize makes all that has been mined final.
func (d *desk) finalize() { d.mine(node.FinalDepth + 1) }

func TestASweepWithGapsIsNoAllClear(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("first"))
	hidden := d.Must(d.agent, stage.Call{To: stage.Rival.Address, Value: 1000 * stage.Milli})
	d.mine(330)
	d.proxy.Set(testkit.Busy(testkit.Limited(d.node.Height()-8, 1000)))
	o, wallet := d.With("RECKON_RPC="+d.proxy.URL), d.agent.Address.Hex()

	quiet := o.Exits(3, "check", record, "--sweep", "--quiet")
	if !strings.HasPrefix(quiet, "Only 2.4% of the sweep of") {
		t.Errorf("the report does not start with how much was covered:\n%s", quiet)
	}
	harness.WantText(t, quiet, "8 of 332 blocks", "archive node", "--allow-gaps")
	var got struct {
		Summary struct{ Complete bool }
		Sweeps  []struct {
			Complete bool
			Gaps     []struct{ Lacks string }
		}
	}
	o.Decode(&got, 3, "check", record, "--sweep")
	if got.Summary.Complete || got.Sweeps[0].Complete || got.Sweeps[0].Gaps[0].Lacks != "state" {
		t.Errorf("the JSON says %+v", got)
	}
	for _, command := range []string{"check", "export", "losses"} {
		harness.WantText(t, o.Exits(3, command, wallet), "% of the sweep", "archive node")
		harness.WantText(t, o.Exits(0, command, wallet, "--allow-gaps"), "% of the sweep")
	}
	harness.WantText(t, o.Exits(3, "export", wallet, "--out", "agent.jsonl"), "was not written")
	if text := o.Exits(0, "check", record, "--sweep", "--quiet", "--allow-gaps"); text != "" {
		t.Errorf("it is not quiet: %s", text)
	}

	// A second endpoint that has the state covers the rest.
	harness.WantText(t,
		o.Exits(1, "check", record, "--sweep", "--rpc", d.proxy.URL, "--rpc", d.node.URL()), hidden.Hex())
}

func TestASweepOfNobodyIsNoAllClear(t *testing.T) {
	d := newDesk(t)
	line := d.pay("first")
	line.Agent = common.Address{}
	harness.WantText(t, d.Exits(3, "check", testkit.Record(t, line), "--sweep", "--rpc", d.node.URL()),
		"Nothing was swept")
}

func TestTheNewestBlocksAreSearchedAgain(t *testing.T) {
	d := newDesk(t)
	account := d.OwnAccount(d.agent)
	d.Must(stage.Relayer, stage.Bundle(d.Operation(account, stage.Execute(account.Address, d.payment()).Data, 0)))
	d.proxy.Set(testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getLogs" {
			return testkit.LogsUpTo(d.node.Height()-4, reply)
		}
		return nil
	}})
	d.Check(account.Address.Hex(), d.proxy.URL)
	d.mine(4)
	if got := d.Check(account.Address.Hex(), d.proxy.URL); got.Summary.Verdicts["observed"] != 1 {
		t.Errorf("the operation that a lagging node left out is still missed: %v", got.Summary.Verdicts)
	}
}

func TestTrustingAContractSweepsAndSearchesAgain(t *testing.T) {
	d := newDesk(t)
	account := d.PrivateAccount(d.agent)
	operate := func(c stage.Call) common.Hash {
		return d.Must(stage.Relayer, stage.Bundle(d.Operation(account, stage.Execute(account.Address, c).Data, 0)))
	}
	lost := d.payment()
	hashless := d.claiming("hashless", "failure", common.Hash{}, lost)
	hashless.Agent = account.Address
	operate(lost)
	unrecorded := operate(d.payment())
	d.Clock = d.Clock.Add(time.Hour)
	d.finalize()
	record := testkit.Record(t, hashless)

	before := d.Check(record, d.node.URL(), "--sweep")
	// Nothing shows that the agent asked for the other payment.
	how := attributionOf(before.ByID(t, "hashless"))
	if how != "unknown-wrapper indicated" || before.Summary.Verdicts["taken"] != 1 {
		t.Fatalf("with no trust it is %s, among %v", how, before.Summary.Verdicts)
	}
	trusting := d.With("RECKON_CONFIG=" +
		d.File("trust.toml", fmt.Sprintf("[trust]\nentry_points = [%q]\n", account.EntryPoint.Hex())))
	after := trusting.Check(record, d.node.URL(), "--sweep")
	after.Want(t, "hashless", "false-negative")
	if how := attributionOf(after.ByID(t, "hashless")); how != "erc-4337 proven" {
		t.Errorf("with trust it is %s", how)
	}
	last := after.Executions[len(after.Executions)-1]
	if last.Verdict != "unreported" || last.TxHash != unrecorded.Hex() {
		t.Errorf("with trust: %v", after.Summary.Verdicts)
	}
}

func TestARotatedLogIsNoStolenKey(t *testing.T) {
	d := newDesk(t)
	account := d.OwnAccount(d.agent)
	operation := func(skip uint64) stage.Operation {
		return d.Operation(account, stage.Execute(account.Address, d.payment()).Data, skip)
	}
	reported := operation(0)
	bundle := d.Must(stage.Relayer, stage.Bundle(reported, operation(1)))
	half := d.line("3", "success", reported.Hash)
	half.Agent = account.Address
	o := d.With("RECKON_RPC=" + d.node.URL())
	write := func(name string, lines ...stage.Line) string {
		path := o.File(name, "")
		testkit.Append(t, path, lines...)
		return path
	}
	log := write("bot.log", d.pay("1"), d.pay("2"), half)
	o.Exits(0, "check", log)

	// The new file numbers its lines from 1 again. Only the bundle's other operation was never reported.
	write("bot.log", d.pay("1"))
	sweep := []string{"--sweep", "--from-block", "1", "--agent", account.Address.Hex()}
	wantOnlyTheBundle := func(path string) {
		t.Helper()
		got := o.Report(slices.Concat([]string{"check", path}, sweep)...)
		if got.Summary.Verdicts["unreported"] != 1 || got.Executions[0].TxHash != bundle.Hex() {
			t.Errorf("%s gives %v", path, got.Summary.Verdicts)
		}
	}
	wantOnlyTheBundle(log)
	wantOnlyTheBundle(log) // the first line's id now has another transaction
	wantOnlyTheBundle(write("bot-2026-12-29.log", d.pay("1")))
	// A later file could be an export, so it does not vouch for what came after this one began.
	harness.WantText(t, o.Exits(1, slices.Concat([]string{"check", log}, sweep)...),
		"before it was rotated: 3 actions", "2 unreported")

	// Another record is answerable for all of it.
	if got := o.Report(slices.Concat([]string{"check", write("other.log", d.pay("1"))},
		sweep)...); got.Summary.Verdicts["unreported"] != 6 {
		t.Errorf("another record gives %v", got.Summary.Verdicts)
	}
}

func TestAPaymentSecondsOldIsNoStolenKey(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("first"))
	d.Clock = time.Now()
	d.Must(d.agent, d.payment())
	o := d.With("RECKON_RPC=" + d.node.URL())
	harness.WantText(t, o.Exits(0, "check", record, "--sweep"), "too new to call unreported")
	o.Exits(1, "check", record, "--sweep", "--sweep-grace", "0s")
	o.With("RECKON_SWEEP_GRACE=0s").Exits(1, "check", record, "--sweep")
	harness.WantText(t, o.Exits(2, "check", record, "--sweep-grace", "soon"), "sweep_grace")
}

func TestASweepDoesNotBelieveAnEndpointThatContradictsItself(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("first"))
	d.Must(d.agent, stage.Call{To: stage.Rival.Address, Value: 1})
	d.mine(50)
	latestNonce := func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getTransactionCount" {
			return testkit.Result(`"0x2"`)
		}
		return nil
	}
	d.proxy.Set(testkit.Faults{Call: latestNonce})
	harness.NewOperator(t).Exits(1, "check", record, "--sweep", "--rpc", d.proxy.URL)

	emptyBlocks := testkit.Editing("eth_getBlockByNumber",
		func(block testkit.Object) { block["transactions"] = []any{} })
	d.proxy.Set(testkit.Faults{Call: emptyBlocks})
	d.Exits(3, "check", record, "--sweep", "--rpc", d.proxy.URL)
	d.Exits(1, "check", record, "--sweep", "--rpc", d.node.URL())
}

func TestASweepGoesPastAStuckEndpoint(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("first"))
	firstReplies := map[string]*testkit.Reply{}
	d.proxy.Set(testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
		var tag string
		if c.Method == "eth_getBlockByNumber" && c.Param(0, &tag) && !strings.HasPrefix(tag, "0x") {
			firstReplies[tag] = cmp.Or(firstReplies[tag], reply)
		}
		return firstReplies[tag]
	}})
	d.Exits(0, "check", record, "--sweep", "--rpc", d.proxy.URL)
	d.Clock = d.Clock.Add(5 * time.Minute)
	d.Must(d.agent, stage.Call{To: stage.Rival.Address, Value: 1})
	d.Exits(1, "check", record, "--sweep", "--rpc", d.proxy.URL, "--rpc", d.node.URL())
}

func TestAProviderThatHasStoppedIsNoAllClear(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 8453)
	text := harness.NewOperator(t).Exits(3, "check", w.Wallet("agent").Address.Hex(), "--rpc",
		w.Node.URL(), "--metered")
	harness.WantText(t, text, "has no block since")
}

func TestAnExportBesideARecordIsNoRotationOfIt(t *testing.T) {
	d := newDesk(t)
	first, stolen := d.pay("first"), d.pay("stolen")
	o := d.With("RECKON_RPC=" + d.node.URL())
	record, export := o.File("agent.jsonl", ""), o.File("agent-2026-12-29.jsonl", "")
	testkit.Append(t, record, first)
	testkit.Append(t, export, first, stolen)
	o.Exits(0, "check", export)
	o.Exits(1, "check", record, "--sweep")
}

func TestAClaimDoesNotTakeAPaymentThatWasRotatedAway(t *testing.T) {
	d := newDesk(t)
	payment := d.payment()
	log := d.File("bot.log", "")
	testkit.Append(t, log, d.claiming("1", "success", d.Must(d.agent, payment), payment))
	d.Check(log, d.node.URL()).Want(t, "1", "confirmed")
	d.File("bot.log", "")
	testkit.Append(t, log, d.claiming("2", "failure", common.Hash{9}, payment))
	d.Check(log, d.node.URL()).Want(t, "2", "unverifiable")
}
