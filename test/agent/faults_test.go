package agent

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	_ "github.com/reckon/reckon/internal/store/sqlite" // the driver
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

type mishap = testkit.Mishap

func TestEachOfKeeperHubsTraps(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for name, want := range map[string]struct {
		plan []mishap
		// verdict is that of the first run's one cycle. Unless it is confirmed, the run halts.
		verdict            string
		requests, invoices int
	}{
		"a lost reply":      {[]mishap{{LoseReply: true}}, "confirmed", 1, 1},
		"a lost request":    {[]mishap{{LoseRequest: true}}, "confirmed", 2, 1},
		"a gateway's error": {[]mishap{{Refuse: 502}}, "confirmed", 2, 1},
		"a rate limit":      {[]mishap{{Refuse: 429}}, "confirmed", 2, 1},
		"a key in progress": {
			[]mishap{{Refuse: 409, Body: testkit.Object{"code": "idempotency_in_progress"}}}, "confirmed", 2, 1,
		},
		"a reply with no hash":          {[]mishap{{ReplyLacksHash: true}}, "confirmed", 1, 1},
		"no hash anywhere":              {[]mishap{{NoHash: true}}, "confirmed", 1, 1},
		"unconfirmed":                   {[]mishap{{Status: "unconfirmed"}}, "confirmed", 1, 1},
		"a status word from the future": {[]mishap{{Status: "settling"}}, "confirmed", 1, 1},
		"a lost failure that freed its key": {
			[]mishap{{Status: "failed", NoHash: true, LoseReply: true}}, "confirmed", 1, 1,
		},
		"a failure that landed":             {[]mishap{{Status: "failed", NoHash: true}}, "false-negative", 1, 1},
		"a failure with a hash that landed": {[]mishap{{Status: "failed"}}, "false-negative", 1, 1},
		"a success that sent nothing":       {[]mishap{{Unsent: true}}, "phantom", 1, 0},
		"one request sent twice":            {[]mishap{{Twice: true}}, "duplicate", 1, 2},
		"twice, and one hash told": {
			[]mishap{{Twice: true, LastOnly: true}}, "confirmed, beside an unreported one", 1, 2,
		},
		"another amount": {[]mishap{{Extra: invoice}}, "contradicted", 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.payer(t, "keeperhub")
			p.hub.Plan(want.plan...)
			var r agentRun
			if want.verdict == "confirmed" {
				r = p.acts(0, "paid")
				p.accountsFor(r, 1)
			} else {
				r = p.acts(1, map[bool]string{true: "paid", false: "diverged"}[strings.HasPrefix(want.verdict,
					"confirmed")], "--count", "2", "--grace", "1s")
				p.acts(1, "")
			}
			equal(t, "the verdict", r.Cycles[0].Verdict, strings.Split(want.verdict, ",")[0])
			if keys := p.hub.Keys(); !slices.Equal(keys, slices.Repeat([]string{r.Cycles[0].ID}, want.requests)) {
				t.Errorf("the requests' keys are %q, want %d of %s", keys, want.requests, r.Cycles[0].ID)
			}
			p.hasPaid(want.invoices)
			// What moved counts, and not only what was meant.
			p.allow(2 * invoice)
			if r.Halted != nil {
				p.Exits(0, "ack", r.Record, "--all", "--sweep", "--grace", "1s")
				p.acts(0, map[bool]string{true: "paid", false: "refused"}[want.invoices < 2], "--grace", "1s")
			}
		})
	}
}

func TestAFailureIsRetriedOnlyOnceNothingHasLanded(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for _, failure := range []mishap{
		{Status: "failed", Unsent: true}, {Refuse: 403, Body: testkit.Object{"error": "Daily spending cap exceeded"}},
	} {
		p := c.payer(t, "keeperhub")
		p.allow(invoice)
		p.hub.Plan(failure)
		p.acts(3, "unsettled")
		p.acts(3, "unsettled", "--wait", "0s")
		p.Piping(p.tokens(c.Token, 1)).Exits(1, "agent", "vet")
		equal(t, "requests within the grace period", len(p.hub.Keys()), 1)
		p.accountsFor(p.acts(0, "failed paid", "--grace", "1s"), 1)
		p.hasPaid(1)
	}

	// It lands late, and only a search that can see is believed.
	p := c.payer(t, "keeperhub")
	p.hub.Plan(mishap{Status: "failed", NoHash: true, Unsent: true, LoseReply: true})
	p.acts(3, "unsettled", "--wait", "300ms")
	c.use(func(w *stage.World) {
		w.Must(stage.Relayer, w.Sponsored(p.wallet, stage.Transfer(w.Token, p.payee, invoice)))
	})
	p.rpc.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if call.Method == "eth_getLogs" || call.Method == "eth_call" ||
			call.Method == "eth_getBlockByNumber" && string(call.Params[1]) == "true" {
			return testkit.Refusal(-32601, "method not found")
		}
		return reply
	}})
	harness.WantText(t, p.acts(3, "unsettled", "--grace", "1ms", "--wait", "1500ms").Halted.Remedy,
		"an --rpc that serves logs", "reckon ack")
	p.rpc.Set(testkit.Faults{})
	p.acts(0, "paid")
	equal(t, "requests", len(p.hub.Keys()), 1)
	p.hasPaid(1)
}

func TestAnEarlierEqualPaymentIsNotTakenForThisOne(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.hub.Plan(mishap{LoseReply: true}, mishap{LoseRequest: true}, mishap{LoseReply: true})
	p.accountsFor(p.acts(0, "paid paid", "--count", "2"), 2)
	p.hasPaid(2)

	p = p.chain.payer(t, "keeperhub")
	p.chain.use(func(w *stage.World) { w.Must(p.wallet, stage.Transfer(w.Token, p.payee, invoice)) })
	// Nor does a failure take the transaction of its retry.
	p.hub.Plan(mishap{Refuse: 403}, mishap{LoseReply: true})
	p.acts(0, "failed paid", "--count", "2", "--grace", "1ms", "--wait", "1m")
	p.hasPaid(2)
}

func TestARunThatNeverEndsIsNotSentAgain(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.allow(2 * invoice)
	p.hub.Plan(mishap{Status: "unconfirmed", Unsent: true})
	flags := []string{"--grace", "1ms", "--acks", "acks.jsonl", "--wait", "1500ms"}
	r := p.acts(3, "unsettled", append(flags, "--task", "41")...)
	equal(t, "requests", len(p.hub.Keys()), 1)
	p.remedies(r)
	harness.WantText(t, p.acts(3, "acknowledged", append(flags, "--task", "41")...).Halted.Reason,
		"is not on the chain")
	p.acts(0, "paid refused", append(flags, "--count", "2")...)
}

func TestALocalKeyNeverTakesASecondNonce(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	p := c.payer(t, "key")
	p.rpc.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if strings.Contains(call.Method, "Receipt") {
			return testkit.Result("null")
		}
		return reply
	}})
	p.acts(3, "unsettled", "--wait", "1s")
	p.rpc.Set(testkit.Faults{})
	p.accountsFor(p.acts(0, "paid"), 1)
	p.hasPaid(1)

	// The operator cancels one that is stuck, and it no longer counts.
	p.allow(2 * invoice)
	c.frozen.Store(true)
	p.acts(3, "unsettled", "--wait", "0s")
	c.use(func(w *stage.World) { w.Mine(w.Tx(p.wallet, stage.Call{To: p.wallet.Address}, 50)) })
	p.acts(3, "unsettled", "--wait", "600ms") // a reorg could still bring it back
	c.frozen.Store(false)
	c.use(func(w *stage.World) {
		for range node.SafeDepth {
			w.Mine()
		}
	})
	p.acts(0, "failed paid")
	p.hasPaid(2)
}

func TestAResumedIntentFacesThePolicyOfTheDay(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.hub.Plan(mishap{LoseRequest: true}, mishap{LoseRequest: true})
	p.acts(3, "unsettled", "--wait", "0s")
	sent := len(p.hub.Keys())
	p.allow(1)
	p.acts(0, "failed refused", "--grace", "1s")
	equal(t, "requests", len(p.hub.Keys()), sent)
	p.hasPaid(0)
}

// lagging keeps the endpoint's head where it first is.
func (p payer) lagging() {
	var frozen json.RawMessage
	p.rpc.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if call.Method != "eth_getBlockByNumber" || string(call.Params[0]) != `"latest"` {
			return reply
		} else if frozen == nil {
			frozen = reply.Result
		}
		return testkit.Result(string(frozen))
	}})
}

func TestALostReplyIsAskedForAgainOnlyWhileItsKeyIsHeld(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for status, requests := range map[string]int{"completed": 2, "running": 1, "failed": 1} {
		p := c.payer(t, "keeperhub")
		p.lagging()
		p.hub.Plan(mishap{Status: status, LoseReply: true})
		p.Run(p.args("--wait", map[int]string{1: "500ms", 2: "1m"}[requests])...)
		equal(t, "requests for one that is "+status, len(p.hub.Keys()), requests)
		p.hasPaid(1)
	}
}

func TestASimulationThatPaysHaltsEvenADryRun(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.allow(invoice)
	p.hub.SetFault(func(_ http.ResponseWriter, r *http.Request) bool {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte(`,"simulate":true`), nil, 1)))
		return false
	})
	r := p.acts(1, "diverged", "--count", "3", "--execute=false")
	p.acts(1, "", "--execute=false")
	p.remedies(r)
	p.acts(0, "refused")
	p.hasPaid(1)
	harness.WantText(t, p.Exits(2, p.args("--agent", p.payee.Hex())...), "do not name")
}

func TestAResumedPaymentCountsOnlyForItsOwnGoal(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	p.chain.frozen.Store(true)
	harness.WantText(t, p.acts(3, "unsettled", "--wait", "0s").Halted.Remedy, "use nonce 0")
	p.chain.frozen.Store(false)
	p.model.Script(proposing(p.coins(7)))
	p.acts(0, "paid paid", "--goal", "pay the rent")
	equal(t, "resumed", p.acts(0, "paid").Cycles[0].Resumed, true)
	tokens, wei := p.received()
	equal(t, "received", [2]uint64{tokens, wei}, [2]uint64{invoice, 7})
	p.acts(0, "paid")
	p.hasPaid(2)
}

func TestFeesAndNoncesAreNotTheEndpointsToChoose(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	quote := func(gwei uint64) {
		p.rpc.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
			if call.Method == "eth_gasPrice" {
				return testkit.Result(fmt.Sprintf(`"%#x"`, gwei*1e9))
			} else if call.Method == "eth_getTransactionCount" && string(call.Params[1]) == `"pending"` {
				return testkit.Result(`"0x0"`)
			}
			return reply
		}})
	}
	quote(15_000)
	harness.WantText(t, p.acts(3, "failed").Cycles[0].Reason, "over the policy's max_fee")
	quote(2)
	p.acts(0, "paid paid", "--count", "2")

	// A stuck one is replaced when fees rise, but not beyond the policy.
	p.chain.frozen.Store(true)
	hashes := map[string]bool{}
	for _, gwei := range []uint64{2, 15_000, 10} {
		quote(gwei)
		hashes[p.acts(3, "unsettled", "--wait", "0s").Cycles[0].TxHash] = true
	}
	equal(t, "transactions signed", len(hashes), 2)
	p.chain.frozen.Store(false)
	p.accountsFor(p.acts(0, "paid"), 3)
	p.hasPaid(3)
	harness.WantText(t, p.acts(0, "refused", "--brain", "rule", "--chain", "84532").Cycles[0].Reason,
		"chain 84532 is not among")
}

func TestAPaymentThatAReorgTookHoldsUpTheNext(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	p := c.payer(t, "keeperhub")
	var before uint64
	c.use(func(*stage.World) { before = c.node.Height() })
	p.acts(0, "paid")
	c.use(func(w *stage.World) {
		depth := c.node.Height() - before
		c.node.Fork(depth)
		for range depth + 1 {
			w.Mine()
		}
	})
	harness.WantText(t, p.acts(3, "").Halted.Reason, "no longer in a block")
}

// age makes the store's intents so many hours older.
func (p payer) age(hours int) {
	db, err := sql.Open("sqlite", filepath.Join(p.Home, ".local", "state", "reckon", "reckon.db"))
	testkit.Must(p.T, err)
	defer db.Close()
	_, err = db.Exec(`UPDATE intents SET at = at - ?1 * 3600000,
		progress = json_set(progress, '$.began', strftime('%Y-%m-%dT%H:%M:%SZ', progress ->> 'began', -?1 || ' hours'))`, hours)
	testkit.Must(p.T, err)
}

func TestADayIsAnyTwentyFourHours(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.allow(invoice)
	p.acts(0, "paid")
	p.age(23)
	p.acts(0, "refused")
	p.age(1)
	p.hub.Plan(mishap{LoseRequest: true})
	p.acts(3, "unsettled", "--wait", "0s")

	// What is unsettled counts however old it is, and is not sent under a key that has expired.
	p.age(25)
	p.Piping(p.tokens(p.chain.Token, 1)).Exits(1, "agent", "vet")
	p.proposes("null")
	p.acts(0, "failed idle", "--grace", "1ms", "--wait", "1m")
	equal(t, "requests", len(p.hub.Keys()), 2)
	p.hasPaid(1)
}
