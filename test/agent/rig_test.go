package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/llm/llmtest"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A liveChain is the demo's chain, live: it mines what its wallets send, and a block each second.
type liveChain struct {
	*stage.World
	node    *node.Node
	mu      sync.Mutex
	wallets []common.Address
	// frozen stops the mining.
	frozen atomic.Bool
}

func newLiveChain(t *testing.T) *liveChain {
	w, n := testkit.WorldAt(t, 1337, time.Now().Add(-time.Minute))
	c := &liveChain{World: w, node: n}
	ctx, stop := context.WithCancel(context.Background())
	var mining sync.WaitGroup
	mining.Go(func() {
		for last := time.Now(); wait.For(ctx, 30*time.Millisecond); {
			c.use(func(w *stage.World) {
				for _, wallet := range c.wallets {
					if txs := n.Pending(wallet); len(txs) > 0 && !c.frozen.Load() {
						w.Mine(txs...)
					}
				}
				if time.Since(last) > time.Second && !c.frozen.Load() {
					last = time.Now()
					w.Mine()
				}
			})
		}
	})
	t.Cleanup(func() { stop(); mining.Wait() })
	return c
}

func (c *liveChain) use(work func(*stage.World)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Clock = time.Now()
	work(c.World)
}

// A payer is an operator with a wallet, a policy, a KeeperHub account, and a model that
// proposes to pay the payee 12 dUSD.
type payer struct {
	harness.Operator
	chain  *liveChain
	rpc    *testkit.Proxy
	hub    *testkit.KeeperHub
	model  *llmtest.Server
	wallet stage.Wallet
	payee  common.Address
	via    string
}

const invoice = 12 * stage.Dollar

func (c *liveChain) payer(t *testing.T, via string) payer {
	p := payer{Operator: harness.NewOperator(t), chain: c, rpc: testkit.NewProxy(t,
		c.node.URL()), model: llmtest.NewServer(t), via: via}
	p.payee = stage.NewWallet("payee of " + p.Home).Address
	c.use(func(w *stage.World) {
		p.wallet = w.Wallet(p.Home)
		c.wallets = append(c.wallets, p.wallet.Address)
	})
	p.hub = testkit.NewKeeperHub(t, p.wallet.Address.Hex(), time.Now)
	p.hub.Relay(c.use, p.wallet)
	p.allow(10 * invoice)
	p.proposes(p.tokens(c.Token, invoice))
	config := p.File("config.toml",
		fmt.Sprintf("rpc = [%q]\nkeeperhub_url = %q\n[client]\npoll = \"50ms\"\n", p.rpc.URL, p.hub.URL))
	p.Operator = p.With(p.model.Env()...).With("RECKON_CONFIG="+config, "RECKON_POLICY=policy.toml")
	p.Operator = p.With("KH_API_KEY=" + testkit.KeeperHubKey)
	if via == "key" {
		p.Operator = p.With(fmt.Sprintf("RECKON_AGENT_KEY=%x", crypto.FromECDSA(p.wallet.Key())))
	}
	return p
}

func (p payer) allow(perDay int) {
	p.File("policy.toml", fmt.Sprintf("chains = [1337]\nrecipients = [%q, %q]\n[limits.native]\nper_action = \"1000\"\nper_day = \"5000\"\n"+
		"[limits.%q]\nper_action = \"%d\"\nper_day = \"%d\"\n[limits.%q]\nper_action = 5\nper_day = 5\n", p.payee,
		p.wallet.Address, p.chain.Token, invoice, perDay, p.chain.Quiet))
}

func (p payer) tokens(token common.Address, amount int) string {
	return fmt.Sprintf(`{"chainId":1337,"kind":"erc20.transfer","token":%q,"to":%q,"amount":"%d"}`,
		token, p.payee, amount)
}

func (p payer) coins(wei int) string {
	return fmt.Sprintf(`{"chainId":1337,"kind":"native.transfer","to":%q,"value":"%d"}`, p.payee, wei)
}

func proposing(proposal string) llmtest.Reply {
	return llmtest.Say(`{"reason":"the invoice is due","proposal":` + proposal + `}`)
}

func (p payer) proposes(proposal string) {
	p.model.Respond(func(llmtest.Request) llmtest.Reply { return proposing(proposal) })
}

func (p payer) args(flags ...string) []string {
	return append([]string{"agent", "--goal", "pay invoice 41", "--via", p.via, "--execute"}, flags...)
}

// An agentRun is the JSON of reckon agent.
type agentRun struct {
	Record, Flight string
	Cycles         []struct {
		ID, Outcome, Reason, TxHash, Verdict string
		Resumed                              bool
	}
	Halted *struct {
		Cause, Reason, Remedy string
		IDs                   []string
	}
}

func (r agentRun) outcomes() string {
	var list []string
	for _, c := range r.Cycles {
		list = append(list, c.Outcome)
	}
	return strings.Join(list, " ")
}

// acts runs the agent, which must end with a code and these outcomes.
func (p payer) acts(code int, outcomes string, flags ...string) (r agentRun) {
	p.T.Helper()
	stdout, stderr, got := p.Run(p.args(append(flags, "--json")...)...)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || got != code || r.outcomes() != outcomes {
		p.T.Fatalf("exit %d with %q, want %d with %q (%v):\n%s", got, r.outcomes(), code, outcomes, err, stderr)
	}
	return r
}

// received is what the chain says that the payee has.
func (p payer) received() (tokens, wei uint64) {
	var balance big.Int
	p.chain.use(func(w *stage.World) {
		tokens = w.View(stage.To(w.Token, "balanceOf(address)", p.payee)).Big().Uint64()
		w.Do(rpc.GetBalance(&balance, p.payee, rpc.Latest))
	})
	return tokens, balance.Uint64()
}

func (p payer) hasPaid(invoices int) {
	p.T.Helper()
	if got, _ := p.received(); got != uint64(invoices)*invoice {
		p.T.Fatalf("the payee has %d, want %d invoices of %d", got, invoices, invoice)
	}
}

// remedies runs the command that a halt suggests.
func (p payer) remedies(r agentRun) {
	p.T.Helper()
	_, command, _ := strings.Cut(r.Halted.Remedy, ": reckon ")
	p.Exits(0, strings.Fields(command)...)
}

// accountsFor requires that the record and the flight log agree with the chain, and hold so many payments.
func (p payer) accountsFor(r agentRun, payments int) {
	p.T.Helper()
	got := p.Report("check", r.Record, r.Flight, "--sweep", "--sweep-grace", "0s", "--agent", p.wallet.Address.Hex())
	landed := slices.DeleteFunc(got.Executions, func(e harness.Execution) bool { return e.Actual == "" })
	if got.Code != 0 || len(landed) != payments || got.Summary.Verdicts["pending"] > 0 {
		text, _ := os.ReadFile(r.Record)
		p.T.Fatalf("check exits %d with %d payments, want %d: %v\n%s", got.Code, len(landed), payments,
			got.Summary.Verdicts, text)
	}
}

// steps lists the flight log's, by name.
func (p payer) steps(r agentRun) string {
	var log struct {
		Steps []struct{ Name, Status, Stage string }
	}
	p.Decode(&log, 0, "flight", "list", "--dir", r.Flight)
	var names []string
	for _, s := range log.Steps {
		names = append(names, s.Name+map[string]string{"failure": "!", "pending": "?"}[s.Status])
		if s.Stage != "sealed" {
			p.T.Errorf("%s is %s", s.Name, s.Stage)
		}
	}
	return strings.Join(names, " ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: %v, want %v", what, got, want)
	}
}
