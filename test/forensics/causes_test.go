package forensics

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// An investigation is investigate's JSON, declared apart from the code that writes it.
type investigation struct {
	Version                     int
	TxHash, Cause, Code, Basis  string
	ReplayVerified, Significant bool

	Flows    []struct{ Asset, Expected, Realized string }
	Pools    []struct{ Address, ExpectedIn, ExpectedOut, RealizedIn, RealizedOut string }
	Culprits []struct {
		TxHash, Role string
		Index        int
	}
	Attacker *struct {
		Profit []struct{ Asset, Amount string }
	}
	Arbitrage       *struct{ Asset, Profit string }
	Role, Advice    string
	Trader, Traders []common.Address
	Bid             *struct {
		Tip    string
		Winner struct {
			Index int
			Tip   string
		}
	}
	Findings []struct {
		Text  string
		Cites []string
	}
	Trail []struct{ ID, Step, Text string }
}

func investigate(o harness.Operator, hash common.Hash, url string, flags ...string) (r investigation) {
	o.T.Helper()
	stdout, stderr, code := o.Run(append([]string{"investigate", hash.Hex(), "--rpc", url, "--json"}, flags...)...)
	if err := json.Unmarshal([]byte(stdout), &r); err != nil || code != 0 {
		o.T.Fatalf("exit %d: %v\n%s", code, err, stderr)
	}
	return r
}

// outline is the cause, its code, and each culprit.
func (r investigation) outline() string {
	words := []string{r.Cause, r.Code}
	for _, c := range r.Culprits {
		words = append(words, fmt.Sprint(c.Index, ":", c.Role))
	}
	return strings.Join(slices.DeleteFunc(words, func(w string) bool { return w == "" }), " ")
}

// A bazaar stages trades in fresh pools of one make.
type bazaar struct {
	*stage.World
	t                      *testing.T
	base                   stage.Market
	newPool                func(stage.Market) stage.Market
	trader, searcher, user stage.Wallet
}

const dollars = uint64(stage.Dollar)

func (b bazaar) tx(from stage.Wallet, c stage.Call, after uint64) *types.Transaction {
	c.After = after
	return b.Tx(from, c, 1)
}

// want mines a block, and investigates one of its transactions.
func (b bazaar) want(outline string, index int, block []*types.Transaction, flags ...string) investigation {
	b.t.Helper()
	b.Mine(block...)
	testkit.Must(b.t, b.Err())
	r := investigate(harness.NewOperator(b.t), block[index].Hash(), b.Node.URL(), flags...)
	if r.outline() != outline || r.Basis != "replay" || !r.ReplayVerified {
		b.t.Errorf("got %s by %s, want %s:\n%+v", r.outline(), r.Basis, outline, r.Trail)
	}
	return r
}

func txs(list ...*types.Transaction) []*types.Transaction { return list }

func (b bazaar) sandwiches() {
	m := b.newPool(b.base)
	buy, front := m.Buy(2000*dollars, 0), m.Buy(6000*dollars, 0)
	quote, bought := b.Quote(b.trader, buy), b.Quote(b.searcher, front)
	block := txs(b.tx(b.searcher, front, 0), b.tx(b.trader, buy, 0), b.tx(b.searcher, m.Sell(bought), 1))
	r := b.want("sandwich A2/B3 0:front-run 2:back-run", 1, block)
	goods := r.Flows[slices.IndexFunc(r.Flows, func(f struct{ Asset, Expected, Realized string }) bool {
		return common.HexToAddress(f.Asset) == m.Goods
	})]
	if goods.Expected != fmt.Sprint(quote) || r.Pools[0].ExpectedOut != goods.Expected ||
		r.Pools[0].RealizedOut != goods.Realized || !r.Significant {
		b.t.Errorf("quoted %d, and got %+v", quote, r)
	}
	profit := r.Attacker.Profit[0].Amount
	harness.WantText(b.t, fmt.Sprint(investigate(harness.NewOperator(b.t), block[0].Hash(), b.Node.URL()).Findings),
		"itself a leg of a sandwich")

	// A back leg that sells three times as much is the same attack, and no more profitable.
	m = b.newPool(b.base)
	r = b.want("sandwich A2/B3 0:front-run 2:back-run", 1, txs(
		b.tx(b.searcher, m.Buy(600*dollars, 0), 0), b.tx(b.trader, m.Buy(9000*dollars, 0), 0), b.tx(b.searcher,
			m.Sell(1800*dollars), 1)))
	if lopsided := r.Attacker.Profit[0].Amount; len(lopsided) > len(profit) || r.Significant {
		b.t.Errorf("a matched profit of %s, significant %t", lopsided, r.Significant)
	}

	// Strangers on both sides share only the router.
	m = b.newPool(b.base)
	b.want("earlier-trade A2/B1 0:earlier-trade", 1, txs(b.tx(b.searcher, m.Buy(6000*dollars, 0), 0),
		b.tx(b.trader, m.Buy(2000*dollars, 0), 0), b.tx(b.user, m.Sell(bought), 0)))
}

func (b bazaar) failures() {
	m := b.newPool(b.base)
	quote := b.Quote(b.trader, m.Buy(2000*dollars, 0))
	r := b.want("slippage-limit A3/B7 1:earlier-trade", 2, txs(
		b.tx(stage.Rival, stage.Call{To: b.user.Address, Value: 1}, 0), b.tx(b.user, m.Buy(500*dollars, 0), 0),
		b.tx(b.trader, m.Buy(2000*dollars, quote), 0)))
	harness.WantText(b.t, r.Findings[0].Text, "too little received")
	r = b.want("reverted A3/B9", 0, txs(b.tx(b.trader, m.Buy(2000*dollars, 2*quote), 0)))
	harness.WantText(b.t, r.Findings[0].Text, "too little received")
	r = b.want("not-a-trade", 0, txs(b.tx(b.trader, stage.Transfer(m.Cash, b.user.Address, 25*dollars), 0)))
	harness.WantText(b.t, r.Findings[0].Text, "pays 25 dUSD to "+strings.ToLower(b.user.Address.Hex()[:6]))
}

func (b bazaar) quotes() {
	for _, c := range []struct {
		before, within uint64
		idleBlock      bool
		outline        string
	}{
		{0, 0, false, "normal-variance A1"}, {0, 100, false, "normal-variance A2/B9 0:earlier-trade"},
		{7000, 0, false, "stale-quote A2/B2"},
		{7000, 0, true, "stale-quote A2/B4"}, {1800, 1800, false, "unknown A2/B9 0:earlier-trade"},
	} {
		m := b.newPool(b.base)
		buy := m.Buy(2000*dollars, 0)
		quote := b.Quote(b.trader, buy)
		if c.before > 0 {
			b.Must(b.user, m.Buy(c.before*dollars, 0))
		}
		if c.idleBlock {
			b.Mine()
		}
		block := txs(b.tx(b.trader, buy, 0))
		if c.within > 0 {
			block = slices.Insert(block, 0, b.tx(b.user, m.Buy(c.within*dollars, 0), 0))
		}
		r := b.want(c.outline, len(block)-1, block, "--expected-out", fmt.Sprint(quote))
		if r.Cause == "unknown" && len(r.Findings) < 10 {
			b.t.Errorf("unknown lists only %v", r.Findings)
		}
	}
	// A quote in what the trader pays, or in what it never touches, is no loss.
	m := b.newPool(b.base)
	for _, asset := range []string{m.Cash.Hex(), "native"} {
		b.want("normal-variance A1", 0, txs(b.tx(b.trader, m.Buy(2000*dollars, 0), 0)), "--expected-out",
			asset+":1000000000000000000")
	}
}

func (b bazaar) arbitrage() {
	cheap, dear := b.newPool(b.base), b.newPool(b.base)
	cycle := stage.To(cheap.Router, "arbitrage(address,address,bool,address,address,uint256)", cheap.Pool, dear.Pool,
		cheap.V3, cheap.Cash, cheap.Goods, 2000*dollars)
	block := txs(b.tx(b.trader, dear.Buy(4500*dollars, 0), 0), b.tx(b.searcher, cycle, 0))
	r := b.want("normal-variance A1", 0, block)
	harness.WantText(b.t, fmt.Sprint(r.Findings), "behind, which #1")
	r = investigate(harness.NewOperator(b.t), block[1].Hash(), b.Node.URL())
	if r.outline() != "benefited A1 0:earlier-trade" || r.Arbitrage == nil ||
		r.Arbitrage.Profit != r.Flows[0].Realized {
		b.t.Errorf("the back-run is %s, with %+v and %+v", r.outline(), r.Arbitrage, r.Flows)
	}
	b.Must(b.trader, dear.Buy(4500*dollars, 0))
	r = b.want("slippage-limit A3/B7 0:earlier-trade", 1, txs(b.tx(b.user, cycle, 0), b.tx(b.searcher, cycle, 0)))
	harness.WantText(b.t, fmt.Sprint(r.Findings), "lost its race to #0", "the winner bid a tip of")
	if r.Role != "arbitrage" || r.Bid == nil || r.Bid.Winner.Index != 0 {
		b.t.Errorf("the loser is a %s, with the bid %+v", r.Role, r.Bid)
	}
}

// liquidation stages a race for one borrower, with a contract that logs as Aave does.
func (b bazaar) liquidation() {
	borrower := stage.NewWallet(fmt.Sprint("borrower ", b.Clock)).Address
	b.Must(b.user, stage.Approve(b.Token, stage.Multicall, 100*dollars))
	topics := []any{
		abi.Topic("LiquidationCall(address,address,address,uint256,uint256,address,bool)"), common.Hash{},
		common.Hash{}, abi.AddressTopic(borrower),
	}
	seize := func(by stage.Wallet) *types.Transaction {
		return b.tx(by, stage.Aggregate(false,
			stage.To(b.Token, "transferFrom(address,address,uint256)", b.user.Address, by.Address, 100*dollars),
			stage.To(b.Stranger, "imitate(bytes32[],bytes)", topics, []byte{})), 0)
	}
	r := b.want("slippage-limit A3/B7 0:earlier-trade", 1, txs(seize(b.searcher), seize(b.trader)))
	harness.WantText(b.t, fmt.Sprint(r.Findings), "a liquidation that lost its race to #0")
}

// stageCauses runs every cause through pools of one make.
func stageCauses(t *testing.T, w *stage.World, newPool func(stage.Market) stage.Market) bazaar {
	b := bazaar{World: w, t: t, base: w.NewMarket(), newPool: newPool}
	b.trader, b.searcher, b.user = w.Admit(b.base, stage.NewWallet("trader")), w.Admit(b.base,
		stage.NewWallet("searcher")), w.Admit(b.base, stage.NewWallet("user"))
	b.sandwiches()
	b.failures()
	b.quotes()
	b.arbitrage()
	b.liquidation()

	// A relayed trade is its wallet's, and its own earlier transaction is no culprit.
	m := newPool(b.base)
	r := b.want("earlier-trade A2/B1 0:earlier-trade", 1, txs(b.tx(b.user, m.Buy(6000*dollars, 0), 0),
		b.tx(stage.Relayer, b.Sponsored(b.trader, m.Buy(2000*dollars, 0)), 0)))
	if len(r.Flows) != 2 {
		t.Errorf("a relayed trade's flows are %+v", r.Flows)
	}
	b.want("normal-variance A1",
		1, txs(b.tx(b.user, m.Buy(6000*dollars, 0), 0), b.tx(b.user, m.Buy(2000*dollars, 0), 1)))
	b.want("benefited A1 0:earlier-trade",
		1, txs(b.tx(b.user, m.Sell(500*dollars), 0), b.tx(b.trader, m.Buy(2000*dollars, 0), 0)))

	b.Must(stage.Deployer, stage.To(m.Goods, "setTax(uint256)", 10))
	b.want("token-tax A2/B10", 0, txs(b.tx(b.trader, m.Buy(2000*dollars, 0), 0)))
	b.Must(stage.Deployer, stage.To(m.Goods, "setTax(uint256)", 0))
	return b
}

func TestCauses(t *testing.T) {
	t.Parallel()
	for _, fork := range testkit.Forks {
		t.Run(fork.String(), func(t *testing.T) {
			t.Parallel()
			w, _ := testkit.WorldOn(t, 1337, fork)
			stageCauses(t, w, w.OwnPool)
		})
	}
}

func TestInvestigatingOnPoorEndpoints(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	m := w.OwnPool(w.NewMarket())
	b := bazaar{World: w, t: t, trader: w.Admit(m, stage.NewWallet("trader")), searcher: w.Admit(m,
		stage.NewWallet("searcher"))}
	front := m.Buy(6000*dollars, 0)
	block := txs(b.tx(b.searcher, front, 0), b.tx(b.trader, m.Buy(2000*dollars, 0), 0),
		b.tx(b.searcher, m.Sell(w.Quote(b.searcher, front)), 1))
	w.Mine(block...)
	victim, proxy := block[1].Hash(), testkit.NewProxy(t, w.Node.URL())

	for advice, fault := range map[string]func(testkit.Call, *testkit.Reply) *testkit.Reply{
		"an archive endpoint would allow a replay": func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if c.Method == "eth_getStorageAt" || c.Method == "eth_getBlockReceipts" {
				return testkit.Refusal(-32000, "missing trie node")
			}
			return nil
		},
		// A chain that counts gas its own way.
		"gas used, and the replay": func(_ testkit.Call, reply *testkit.Reply) *testkit.Reply {
			return testkit.Result(strings.ReplaceAll(string(reply.Result), `"gasUsed":"0x`, `"gasUsed":"0x1`))
		},
	} {
		proxy.Set(testkit.Faults{Call: fault})
		r := investigate(harness.NewOperator(t), victim, proxy.URL)
		harness.WantText(t, fmt.Sprint(r.Trail), advice)
		if r.Cause != "sandwich" || r.Basis != "logs" || r.ReplayVerified || r.Flows[0].Expected != "" {
			t.Errorf("got %+v", r)
		}
		r = investigate(harness.NewOperator(t), victim, proxy.URL, "--rpc", w.Node.URL())
		if r.Basis != "replay" {
			t.Errorf("a second endpoint leaves the basis as %s", r.Basis)
		}
	}

	proxy.Set(testkit.Faults{})
	o := harness.NewOperator(t)
	first := investigate(o, victim, proxy.URL)
	proxy.Counts()
	again := investigate(o, victim, proxy.URL)
	if fmt.Sprint(again.Trail) != fmt.Sprint(first.Trail) || proxy.Counts()["eth_getStorageAt"] > 0 {
		t.Error("a second run fetched state again, or ended otherwise")
	}
	for _, args := range [][]string{
		{harness.MadeUp("x").Hex()}, {"0x12"}, {victim.Hex(), "--expected-out", "1.5"},
		{victim.Hex(), "--chain", "base"},
	} {
		_, stderr, code := o.Run(append([]string{"investigate", "--rpc", proxy.URL}, args...)...)
		if code != 2 || stderr == "" {
			t.Errorf("%v exits %d, saying %q", args, code, stderr)
		}
	}

	term := o.Console(80, 24, victim.Hex(), "--rpc", harness.ClosedPort(t), "--rpc", proxy.URL)
	term.Await("sandwich  shown by replay", "front-run")
	looks := map[string]string{"t": "+ ", "f": "to the supply", "xwithout 0\r": "In its place and without #0"}
	for keys, want := range looks {
		term.Forget()
		term.Press(keys)
		term.Await(want)
		term.Forget()
		term.Press("\x1b")
		term.Await("front-run")
	}
	term.Press("\x1b")
	term.Await("Other investigations", "sandwich ")
	term.Quit()
}
