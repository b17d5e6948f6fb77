package landed

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestADirectPayment(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	paid := r.Must(agent, r.payment()).Hex()
	if got := r.want("yes", "done", "succeeded", paid); got.TxHash.Hex() != paid {
		t.Errorf("it names %s", got.TxHash)
	}

	tooMuch := stage.Transfer(r.coin, payee, 2*stage.Holdings)
	tx := r.Tx(agent, tooMuch, 1)
	reverted := tx.Hash().Hex()
	testkit.Must(t, r.node.Broadcast(tx))
	r.want("pending", "wait", "mempool", reverted)
	r.Mine(tx)
	r.want("pending", "wait", "not safe yet", reverted)
	r.want("no", "retry", "failed", reverted, "--finality", "latest")
	r.makeSafe()
	r.want("no", "retry", "failed", reverted)
	r.want("pending", "wait", "not finalized yet", reverted, "--finality", "finalized")

	o := harness.NewOperator(t).With("RECKON_RPC=" + r.url)
	harness.WantText(t, o.Exits(0, "landed", paid), `{"version":1,"landed":"yes","canRetry":false,`)
	o.Exits(1, "landed", reverted)
	harness.WantText(t, o.Exits(3, "landed", harness.MadeUp("unseen").Hex()), `"unknown"`, `"next":"resend"`)
	r.want("unknown", "inspect", "nothing shows that it is the agent's", paid, "--agent", payee.Hex())

	record := testkit.Record(t, stage.Line{ID: "e1", Status: "failure", TxHash: tx.Hash()})
	harness.WantText(t, o.Exits(0, "check", record, "--all"), "it is safe to retry")
}

// The transaction that failed in a young block succeeds in the one that replaces it.
func TestAReorgLandsWhatHadFailed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.Wallet("agent with no coins")
	tx := r.Tx(agent, r.payment(), 1)
	r.Mine(tx)
	r.want("pending", "wait", "not safe yet", tx.Hash().Hex())
	r.node.Fork(1)
	r.Mine(r.Tx(stage.Deployer, r.mint(agent.Address), 1), tx)
	r.want("yes", "done", "succeeded", tx.Hash().Hex())
}

func TestANonceThatWentElsewhere(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	market := r.OwnPool(r.NewMarket())
	agent := r.Admit(market, r.payer())
	lost := func(claim *stage.Claim, instead stage.Call) []string {
		tx := r.Tx(agent, r.payment(), 1)
		r.Mine(r.Tx(agent, instead, 2))
		return []string{
			tx.Hash().Hex(), "--agent", agent.Address.Hex(), "--nonce", fmt.Sprint(tx.Nonce()),
			"--claim", asJSON(claim),
		}
	}
	claim := r.payment().Claim()
	spedUp := lost(claim, r.payment())
	paidAnother := lost(claim, stage.Transfer(r.coin, r.Stranger, price))
	paidLess := lost(claim, stage.Transfer(r.coin, payee, price-1))
	quoted := &stage.Claim{Kind: "erc20.receive", Token: market.Goods, Amount: "1000000"}
	swappedForLess := lost(quoted, market.Buy(stage.Dollar, 0))
	cancelled := lost(claim, stage.Call{To: agent.Address})
	r.want("pending", "wait", "not safe yet", cancelled...)
	r.makeSafe()
	r.want("no", "retry", "another call", cancelled...)
	r.want("no", "retry", "another call", paidAnother...)
	r.want("yes", "done", "replacement", spedUp...)
	r.want("unknown", "inspect", "may be the same action", paidLess...)
	r.want("unknown", "inspect", "may be the same action", swappedForLess...)

	// An equal payment of a moment ago is not the one whose nonce is still free.
	unsent := []string{
		harness.MadeUp("unsent").Hex(), "--agent", agent.Address.Hex(), "--nonce", fmt.Sprint(r.Nonce(agent.Address)),
	}
	line := fmt.Sprintf(`{"txHash":%q,"time":%q,"claim":%s}`, unsent[0],
		r.Clock.Add(-5*time.Second).Format(time.RFC3339), asJSON(claim))
	r.want("unknown", "inspect", "with another nonce", append([]string{line}, unsent[1:]...)...)
}

func TestAWalletWithCodeHasTwoNonces(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	r.Must(agent, stage.Call{To: payee, Value: 1})
	r.Must(stage.Relayer, stage.Call{To: r.Stranger, Authorizations: r.Authorize(agent, stage.Delegate)})
	r.makeSafe()
	r.want("unknown", "inspect", "may be a user operation's",
		harness.MadeUp("operation").Hex(), "--agent", agent.Address.Hex(), "--nonce", "0", "--claim",
		asJSON(r.payment().Claim()))

	// No EntryPoint has come near this one.
	for range 10 {
		r.Must(agent, stage.Call{To: payee, Value: 1})
	}
	nonce := fmt.Sprint(r.Nonce(agent.Address))
	r.Must(agent, stage.Call{To: payee, Value: 1})
	r.makeSafe()
	r.want("no", "retry", "another call",
		harness.MadeUp("lost").Hex(), "--agent", agent.Address.Hex(), "--nonce", nonce, "--claim",
		asJSON(r.payment().Claim()))
}

func TestAReportFollowsAnAuthorizationToItsEnd(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	signed := r.authorize(r.payer(), 60)
	relay := r.Send(stage.Relayer, starved(signed.settle))
	r.mineEmpty(node.FinalDepth)
	o := harness.NewOperator(t)
	write := func(validBefore uint64) string {
		const line = `{"id":%q,"txHash":%q,"status":"failure","agent":%q,"nonce":%q,"validBefore":%d,"claim":%s}` + "\n"
		var text string
		for id, hash := range map[string]string{"relayed": relay.Hex(), "lost": ""} {
			text += fmt.Sprintf(line, id, hash, signed.payer.Address, signed.Nonce, validBefore,
				asJSON(r.payment().Claim()))
		}
		return o.File("agent.jsonl", text)
	}
	record := write(signed.ValidBefore)
	want := func(relayed, lost string, safe int) {
		t.Helper()
		var got struct {
			Executions []struct{ ID, Landed, Advice string }
		}
		o.Decode(&got, 0, "check", record, "--rpc", r.url)
		for _, e := range got.Executions {
			if strings.Contains(e.Advice, "safe to retry") {
				safe--
			}
			if e.Landed != map[string]string{"relayed": relayed, "lost": lost}[e.ID] {
				t.Errorf("%+v, want %s and %s", e, relayed, lost)
			}
		}
		if safe != 0 || len(got.Executions) != 2 {
			t.Errorf("it advises %+v", got)
		}
	}
	want("pending", "pending", 0)
	r.Clock = r.Clock.Add(time.Hour)
	r.Mine()
	want("pending", "no", 0)
	r.mineEmpty(node.FinalDepth)
	want("no", "no", 2)
	want("no", "no", 2)
	// What is stored of the earlier date says nothing of a later one.
	write(signed.ValidBefore + 86400)
	want("pending", "pending", 0)
}

func TestAnAuthorization(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	used, expiring, cancelled := r.authorize(agent, 600), r.authorize(agent, 20), r.authorize(agent, 600)
	settlement := r.Must(stage.Relayer, used.settle)
	if got := r.want("yes", "done", "succeeded", r.flags(used)...); got.TxHash != settlement {
		t.Errorf("it names %s, want %s", got.TxHash, settlement)
	}
	// The equal payment that has just landed is not this one.
	got := r.want("pending", "resend", "unused", r.flags(expiring)...)
	if uint64(got.ExpiresAt.Unix()) != expiring.ValidBefore {
		t.Errorf("it expires at %s", got.ExpiresAt)
	}
	r.Must(stage.Relayer, cancelled.cancel)
	r.want("pending", "wait", "cancelled", r.flags(cancelled)...)

	// The last second in which it is valid is safe, and then the first in which it is not.
	r.Clock = time.Unix(int64(expiring.ValidBefore)-1, 0)
	r.mineEmpty(1 + node.SafeDepth)
	r.want("pending", "wait", "not safe yet", r.flags(expiring)...)
	r.Mine()
	r.want("no", "retry", "expired, unused", r.flags(expiring)...)
	r.want("no", "retry", "cancelled, unused", r.flags(cancelled)...)
	r.want("pending", "resend", "unused", r.flags(expiring)[:6]...)

	// A token that does not say, as on the wrong chain, proves nothing.
	elsewhere := slices.Concat(r.flags(expiring),
		[]string{"--claim", asJSON(stage.Transfer(payee, payee, price).Claim())})
	r.want("unknown", "wait", "cannot tell", elsewhere...)

	// Behind a free plan, the use is too far back for its logs.
	r.mineEmpty(12)
	proxy := testkit.NewProxy(t, r.url)
	proxy.Set(testkit.Limited(0, 2))
	r.url = proxy.URL
	r.want("yes", "done", "succeeded", append(r.flags(used), "--metered")...)
	// With no logs at all, a spent authorization is never taken for a cancelled one.
	proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if call.Method == "eth_getLogs" {
			return testkit.Result("[]")
		}
		return nil
	}})
	r.want("unknown", "wait", "used or cancelled", r.flags(cancelled)...)
}

// A load balancer has the safe block from one node, and the head from one that has not seen the payment.
func TestAHeadThatLagsTheSafeBlock(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	signed := r.authorize(r.payer(), 5)
	stale := r.header(r.node.Height())
	r.Must(stage.Relayer, signed.settle)
	r.mineEmpty(10)
	proxy := testkit.NewProxy(t, r.url)
	proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var tag string
		if call.Method == "eth_getBlockByNumber" && call.Param(0, &tag) && tag == "latest" {
			return &testkit.Reply{Result: stale}
		}
		return nil
	}})
	r.url = proxy.URL
	r.want("pending", "resend", "unused", r.flags(signed)...)
}

func (r *rig) header(number uint64) (header json.RawMessage) {
	r.Do(rpc.NewCall(&header, "eth_getBlockByNumber", hexutil.Uint64(number), false))
	return header
}

func TestARevertedRelay(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	delivered, abandoned := r.authorize(agent, 600), r.authorize(agent, 30)
	first := r.Send(stage.Relayer, starved(delivered.settle)).Hex()
	second := r.Send(stage.Relayer, starved(abandoned.settle)).Hex()
	// A facilitator's own contract, which reckon cannot take apart.
	hidden := r.Send(stage.Relayer,
		stage.Call{To: r.coin, Data: slices.Concat([]byte{1, 2, 3, 4}, delivered.settle.Data[4:])}).Hex()
	r.makeSafe()
	named := []string{"--agent", agent.Address.Hex()}
	r.want("pending", "resend", "can still deliver", first)
	r.want("pending", "resend", "can still deliver", append(named, first)...)
	r.want("unknown", "inspect", "may carry a signed order", hidden)

	settlement := r.Must(stage.Rival, delivered.settle)
	if got := r.want("yes", "done", "succeeded", append(named, first)...); got.TxHash != settlement {
		t.Errorf("it names %s, want %s", got.TxHash, settlement)
	}
	r.Clock = r.Clock.Add(time.Minute)
	r.mineEmpty(1 + node.SafeDepth)
	r.want("no", "retry", "expired, unused", append(named, second)...)
	// With no agent the signature is not checked, so the date in the calldata is only the relayer's word.
	r.want("pending", "resend", "can still deliver", second)

	record := testkit.Record(t, stage.Line{Status: "success", Agent: agent.Address, TxHash: common.HexToHash(second)})
	harness.WantText(t, harness.NewOperator(t).Exits(1, "check", record, "--rpc", r.url), "ask reckon can-retry")
}

func TestAUserOperation(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	account := r.account("owner")
	about := func(hash common.Hash, more ...string) []string {
		return append([]string{
			hash.Hex(), "--agent", account.Address.Hex(), "--claim", asJSON(r.payment().Claim()),
		}, more...)
	}
	withNonce := func(op stage.Operation, nonce int) []string {
		return about(op.Hash, "--entry-point", stage.EntryPoint.Hex(), "--nonce", fmt.Sprint(nonce))
	}
	paid := r.operation(account, r.payment())
	bundle := r.Send(stage.Relayer, starved(stage.Bundle(paid)))
	r.makeSafe()
	r.want("pending", "resend", "can still deliver", about(bundle)...)
	r.want("pending", "resend", "can still deliver", withNonce(paid, 0)...)
	r.want("unknown", "resend", "not seen", about(paid.Hash)...)
	r.Must(stage.Rival, stage.Bundle(paid))
	r.want("yes", "done", "succeeded", about(bundle)...)
	r.want("yes", "done", "succeeded", about(paid.Hash)...)
	r.want("yes", "done", "succeeded", withNonce(paid, 0)...)

	displaced := r.operation(account, r.payment())
	bundle = r.Send(stage.Relayer, starved(stage.Bundle(displaced)))
	r.Must(stage.Rival, stage.Bundle(r.operation(account, stage.Transfer(r.coin, r.Stranger, 1))))
	failed := r.operation(account, stage.Transfer(r.coin, payee, 2*stage.Holdings))
	r.Must(stage.Relayer, stage.Bundle(failed))
	r.makeSafe()
	r.want("no", "retry", "another call", about(bundle)...)
	r.want("no", "retry", "another call", bundle.Hex(), "--agent", account.Address.Hex())
	r.want("no", "retry", "another call", withNonce(displaced, 1)...)
	r.want("unknown", "inspect", "may be the same action",
		displaced.Hash.Hex(), "--agent", account.Address.Hex(), "--entry-point", stage.EntryPoint.Hex(), "--nonce", "1")
	r.want("no", "retry", "failed", failed.Hash.Hex())
}

func TestAnIDInARecord(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	fails := func() common.Hash { return r.Send(agent, stage.Transfer(r.coin, payee, 2*stage.Holdings)) }
	paid := r.Must(agent, r.payment())
	record := testkit.Record(t,
		stage.Line{ID: "twice failed", Status: "failure", TxHash: fails()},
		stage.Line{ID: "twice failed", Status: "failure", TxHash: fails()},
		stage.Line{ID: "first landed", Status: "failure", TxHash: paid, Intent: "invoice 41"},
		stage.Line{ID: "first landed", Status: "failure", TxHash: fails()},
		stage.Line{ID: "same intent", Status: "failure", TxHash: fails(), Intent: "invoice 41"},
		stage.Line{ID: "first lost", Status: "failure", TxHash: harness.MadeUp("lost")},
		stage.Line{ID: "first lost", Status: "failure", TxHash: fails()},
	)
	r.makeSafe()
	r.want("no", "retry", "failed", record, "twice failed")
	r.want("yes", "done", "succeeded", record, "first landed")
	r.want("yes", "done", "succeeded", record, "same intent")
	r.want("unknown", "resend", "not seen", record, "first lost")
	testkit.Append(t, record, stage.Line{ID: "twice failed", Status: "who knows"})
	r.want("unknown", "inspect", "line 8 cannot be read", record, "twice failed")

	o := harness.NewOperator(t)
	expired, live := r.authorize(agent, -60), r.authorize(agent, 600)
	line := func(a authorization) string {
		return fmt.Sprintf(`{"id":"x402","status":"pending","agent":%q,"nonce":%q,"validBefore":"%d","claim":%s}`+"\n",
			agent.Address, a.Nonce, a.ValidBefore, asJSON(r.payment().Claim()))
	}
	r.want("no", "retry", "expired", o.File("one.jsonl", line(expired)), "x402")
	two := o.File("two.jsonl", line(live)+line(expired))
	r.want("pending", "resend", "unused", two, "x402")
	exported, _, _ := o.Run("export", two, "--rpc", r.url, "--format", "csv")
	r.want("pending", "resend", "unused", o.File("again.csv", exported), "x402")
	o.Piping(line(expired)).Exits(0, "can-retry", "-", "--rpc", r.url)
}

func TestAClaimAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	r.Must(agent, r.payment())
	about := []string{asJSON(r.payment().Claim()), "--agent", agent.Address.Hex()}
	after := fmt.Sprint(r.node.Height())
	r.makeSafe()
	r.want("yes", "done", "searching for its claim", about...)
	r.want("unknown", "inspect", "nothing was found", append(about, "--after-block", after)...)
}

func TestWaitingFollowsAReplacement(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	tx := r.Tx(agent, r.payment(), 1)
	testkit.Must(t, r.node.Broadcast(tx))
	proxy := testkit.NewProxy(t, r.url)
	cmd := harness.NewOperator(t).Command("can-retry", tx.Hash().Hex(), "--rpc", proxy.URL, "--wait", "1m")
	testkit.Must(t, cmd.Start())
	looks := 0
	testkit.Eventually(t, "it has looked twice", func() bool {
		looks += proxy.Counts()["eth_chainId"]
		return looks >= 2
	})
	r.Send(agent, stage.Call{To: agent.Address})
	r.makeSafe()
	testkit.Must(t, cmd.Wait())
}

func TestBadInputAndOutagesAllowNoRetry(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t).With("RECKON_RPC=" + harness.ClosedPort(t))
	hash := harness.MadeUp("any").Hex()
	claim := asJSON(stage.Transfer(payee, payee, 1).Claim())
	for why, args := range map[string][]string{
		"give a hash":                {},
		"is empty":                   {""},
		"63 hex digits":              {hash[:65]},
		"no record to find it in":    {"e17"},
		"no execution":               {o.File("a.jsonl", `{"id":"e1","status":"success"}`), "e17"},
		"nothing to look up":         {"a.jsonl", "e1"},
		"not valid JSON":             {"{"},
		"not latest, safe or":        {hash, "--finality", "soon"},
		"--wait":                     {hash, "--wait", "-1s"},
		"needs a claim":              {"--nonce", hash},
		"needs its payer":            {"--nonce", hash, "--claim", claim},
		"Unix seconds":               {"--nonce", hash, "--claim", claim, "--valid-before", "tomorrow"},
		"goes with an authorization": {hash, "--nonce", "7", "--valid-before", "1800000000"},
		"agent's address is needed":  {claim},
		"--entry-point takes":        {hash, "--entry-point", payee.Hex()},
	} {
		harness.WantText(t, o.Exits(2, append([]string{"can-retry"}, args...)...), why)
	}
	harness.WantText(t, o.Exits(3, "can-retry", hash), `"landed":"unknown"`, "no endpoint answered")
}

func TestAMinedTransactionTakesEightCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent, account := r.payer(), r.account("owner")
	claim := asJSON(r.payment().Claim())
	named := func(hash common.Hash, agent common.Address) []string {
		return []string{hash.Hex(), "--agent", agent.Hex(), "--claim", claim}
	}
	cases := map[string][]string{
		"paid":     named(r.Must(agent, r.payment()), agent.Address),
		"ether":    {r.Must(agent, stage.Call{To: payee, Value: 1}).Hex()},
		"reverted": {r.Send(agent, stage.Transfer(r.coin, payee, 2*stage.Holdings)).Hex()},
		"bundled":  named(r.Must(stage.Relayer, stage.Bundle(r.operation(account, r.payment()))), account.Address),
		"x402":     named(r.Must(stage.Relayer, r.authorize(agent, 600).settle), agent.Address),
	}
	r.makeSafe()
	proxy := testkit.NewProxy(t, r.url)
	for name, args := range cases {
		code := 0
		if name == "reverted" {
			code = 1
		}
		harness.NewOperator(t).Exits(code, append([]string{"landed", "--rpc", proxy.URL}, args...)...)
		counts, total := proxy.Counts(), 0
		for _, count := range counts {
			total += count
		}
		if total > 8 {
			t.Errorf("%s takes %d calls: %v", name, total, counts)
		}
	}
}

// BenchmarkLanded times the whole process, on an endpoint 50 ms away.
func BenchmarkLanded(b *testing.B) {
	r := newRig(b)
	hash := r.Must(r.payer(), r.payment()).Hex()
	url := harness.RPCLab(b, "-upstream", r.url, "-latency", "50ms")
	o := harness.NewOperator(b)
	o.Exits(0, "landed", hash, "--rpc", url)
	harness.LabStats(b, url)
	for b.Loop() {
		o.Exits(0, "landed", hash, "--rpc", url, "--metered")
	}
	b.ReportMetric(float64(harness.LabStats(b, url).Calls)/float64(b.N), "calls/op")
}

func TestAnIDAmongRecordsThatIncludeAFlightLog(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	record := testkit.Record(t, stage.Line{ID: "e1", Status: "failure", TxHash: r.Must(agent, r.payment())})
	recorder := harness.Recorder(t, agent)
	step := map[string]any{"kind": "model", "name": "decide", "status": "success"}
	recorder.Piping(harness.Steps(t, step)).Exits(0, "flight", "record")
	r.want("yes", "done", "succeeded", filepath.Join(recorder.Home, "log"), record, "e1")
}

func TestAHashAloneIsToldWhatFindsItsReplacement(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	agent := r.payer()
	slow := r.Tx(agent, r.payment(), 1)
	r.Mine(r.Tx(agent, r.payment(), 2))
	got := r.want("unknown", "resend", "not seen", slow.Hash().Hex())
	harness.WantText(t, got.Advice, "ask with its agent and its nonce")
	r.want("yes", "done", "replacement", slow.Hash().Hex(),
		"--agent", agent.Address.Hex(), "--nonce", fmt.Sprint(slow.Nonce()), "--claim", asJSON(r.payment().Claim()))
}
