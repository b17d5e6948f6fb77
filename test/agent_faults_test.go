package test

import (
	"bufio"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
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
		"a lost reply":                      {[]mishap{{LoseReply: true}}, "confirmed", 1, 1},
		"a lost request":                    {[]mishap{{LoseRequest: true}}, "confirmed", 2, 1},
		"a gateway's error":                 {[]mishap{{Refuse: 502}}, "confirmed", 2, 1},
		"a rate limit":                      {[]mishap{{Refuse: 429}}, "confirmed", 2, 1},
		"a key in progress":                 {[]mishap{{Refuse: 409, Body: testkit.Object{"code": "idempotency_in_progress"}}}, "confirmed", 2, 1},
		"a reply with no hash":              {[]mishap{{ReplyLacksHash: true}}, "confirmed", 1, 1},
		"no hash anywhere":                  {[]mishap{{NoHash: true}}, "confirmed", 1, 1},
		"unconfirmed":                       {[]mishap{{Status: "unconfirmed"}}, "confirmed", 1, 1},
		"a status word from the future":     {[]mishap{{Status: "settling"}}, "confirmed", 1, 1},
		"a lost failure that freed its key": {[]mishap{{Status: "failed", NoHash: true, LoseReply: true}}, "confirmed", 1, 1},
		"a failure that landed":             {[]mishap{{Status: "failed", NoHash: true}}, "false-negative", 1, 1},
		"a failure with a hash that landed": {[]mishap{{Status: "failed"}}, "false-negative", 1, 1},
		"a success that sent nothing":       {[]mishap{{Unsent: true}}, "phantom", 1, 0},
		"one request sent twice":            {[]mishap{{Twice: true}}, "duplicate", 1, 2},
		"another amount":                    {[]mishap{{Extra: invoice}}, "contradicted", 1, 2},
	} {
		t.Run(name, func(t *testing.T) {
			p := c.payer(t, "keeperhub")
			p.hub.Plan(want.plan...)
			var r agentRun
			if want.verdict == "confirmed" {
				r = p.acts(0, "paid")
				p.accountsFor(r, 1)
			} else {
				r = p.acts(1, "diverged", "--count", "2", "--grace", "1s")
				p.acts(1, "")
			}
			equal(t, "the verdict", r.Cycles[0].Verdict, want.verdict)
			if keys := p.hub.Keys(); !slices.Equal(keys, slices.Repeat([]string{r.Cycles[0].ID}, want.requests)) {
				t.Errorf("the requests' keys are %q, want %d of %s", keys, want.requests, r.Cycles[0].ID)
			}
			p.hasPaid(want.invoices)
			if want.verdict == "false-negative" {
				p.remedies(r)
				p.acts(0, "paid")
				p.hasPaid(2)
			}
		})
	}
}

func TestAFailureIsRetriedOnlyOnceNothingHasLanded(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for _, failure := range []mishap{{Status: "failed", Unsent: true}, {Refuse: 403, Body: testkit.Object{"error": "Daily spending cap exceeded"}}} {
		p := c.payer(t, "keeperhub")
		p.allow(invoice)
		p.hub.Plan(failure)
		p.acts(3, "unsettled")
		p.acts(3, "unsettled", "--wait", "0s")
		p.piping(p.tokens(c.Token, 1)).exits(1, "agent", "vet")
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
		if call.Method == "eth_getLogs" || call.Method == "eth_call" || call.Method == "eth_getBlockByNumber" && string(call.Params[1]) == "true" {
			return testkit.Refusal(-32601, "method not found")
		}
		return reply
	}})
	p.acts(3, "unsettled", "--grace", "1ms", "--wait", "1500ms")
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
	p.hub.Plan(mishap{LoseRequest: true})
	p.acts(0, "paid")
	p.hasPaid(2)
}

func TestARunThatNeverEndsIsNotSentAgain(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.allow(2 * invoice)
	p.hub.Plan(mishap{Status: "unconfirmed", Unsent: true})
	p.operator = p.with("RECKON_GRACE=1ms")
	r := p.acts(3, "unsettled", "--wait", "1500ms")
	equal(t, "requests", len(p.hub.Keys()), 1)
	p.remedies(r)
	p.acts(0, "acknowledged paid refused", "--count", "2")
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
	p.acts(3, "unsettled", "--wait", "0s")
	p.rpc.Set(testkit.Faults{})
	p.accountsFor(p.acts(0, "paid"), 1)
	p.hasPaid(1)

	// The operator cancels one that is stuck, and it no longer counts.
	p.allow(2 * invoice)
	c.frozen.Store(true)
	p.acts(3, "unsettled", "--wait", "0s")
	c.use(func(w *stage.World) { w.Mine(w.Tx(p.wallet, stage.Call{To: p.wallet.Address}, 50)) })
	c.frozen.Store(false)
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

// killedAt kills a run at its nth request: once the endpoint has served it, or before KeeperHub has.
// It reports false if the run made fewer.
func (p payer) killedAt(n int32) bool {
	cmd := p.command(p.args()...)
	var requests atomic.Int32
	started := make(chan struct{})
	due := func() bool {
		<-started
		if requests.Add(1) == n {
			_ = cmd.Process.Kill() // it may have ended
		}
		return requests.Load() >= n
	}
	p.rpc.Set(testkit.Faults{Request: func(http.ResponseWriter, []testkit.Call, []byte) bool { return due() }})
	p.hub.SetFault(func(http.ResponseWriter, *http.Request) bool { return due() })
	testkit.Must(p.t, cmd.Start())
	close(started)
	err := cmd.Wait()
	p.rpc.Set(testkit.Faults{})
	p.hub.SetFault(nil)
	return wasKilled(p.t, cmd, err)
}

// killedAfter kills a run once it has shown n steps.
func (p payer) killedAfter(n int, flags ...string) bool {
	cmd := p.command(p.args(flags...)...)
	stdout, err := cmd.StdoutPipe()
	testkit.Must(p.t, err)
	testkit.Must(p.t, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		name, _, _ := strings.Cut(lines.Text(), " ")
		if slices.Contains([]string{"observe", "propose", "gate", "simulate", "intent", "execute", "find", "reconcile"}, name) {
			if n--; n == 0 {
				_ = cmd.Process.Kill() // it may have ended
			}
		}
	}
	_ = cmd.Wait() // killed or not
	return n <= 0
}

func wasKilled(t testing.TB, cmd *exec.Cmd, err error) bool {
	if cmd.ProcessState.Exited() {
		testkit.Must(t, err)
	}
	return !cmd.ProcessState.Exited()
}

func TestKilledAnywhereTheAgentPaysExactlyOnce(t *testing.T) {
	for _, via := range ways {
		t.Run(via, func(t *testing.T) {
			t.Parallel()
			c := newLiveChain(t)
			trial := func(kill func(payer) bool, flags ...string) bool {
				p := c.payer(t, via)
				p.hub.Plan(mishap{LoseReply: true})
				if !kill(p) {
					return false
				}
				var r agentRun
				p.decode(&r, 0, p.args(flags...)...)
				p.hasPaid(1)
				p.accountsFor(r, 1)
				return true
			}
			step, request := 1, int32(1)
			// A kill after the last step may find the run over, which only a task's name tells the next.
			for trial(func(p payer) bool { return p.killedAfter(step, "--task", "41") }, "--task", "41") {
				step++
			}
			// Every request up to the sending and just after it, and then a sample of the reconciler's.
			for trial(func(p payer) bool { return p.killedAt(request) }) {
				request += 1 + request/12*4
			}
			if t.Logf("killed after each of %d steps, and at requests up to %d", step-1, request); step < 9 || request < 12 {
				t.Error("the run is shorter than it should be")
			}
		})
	}
}
