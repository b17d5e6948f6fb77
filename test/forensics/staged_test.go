package forensics

import (
	"fmt"
	"math"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func newBazaar(t *testing.T) bazaar {
	w, _ := testkit.World(t, 1337)
	b := bazaar{World: w, t: t, base: w.NewMarket(), newPool: w.OwnPool}
	b.trader = w.Admit(b.base, stage.NewWallet("trader"))
	b.searcher = w.Admit(b.base, stage.NewWallet("searcher"))
	b.user = w.Admit(b.base, stage.NewWallet("user"))
	return b
}

func (b bazaar) priced() harness.Operator {
	o := harness.NewOperator(b.t)
	prices := o.File("prices.toml", "[prices]\ndollar_tokens = [\""+b.base.Cash.Hex()+"\"]\n")
	return o.With("RECKON_CONFIG="+prices, "RECKON_RPC="+b.Node.URL())
}

func TestSandwichesInDisguise(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	m := b.newPool(b.base)
	bought := b.Quote(b.searcher, m.Buy(6000*dollars, 0))
	// open gives the front leg and the victim's trade, in a fresh pool.
	open := func(victims uint64, rest func() []*types.Transaction) []*types.Transaction {
		m = b.newPool(b.base)
		front := b.tx(b.searcher, m.Buy(6000*dollars, 0), 0)
		return append(txs(front, b.tx(b.trader, m.Buy(victims*dollars, 0), 0)), rest()...)
	}
	third := func(after uint64) *types.Transaction { return b.tx(b.searcher, m.Sell(bought/3), after) }
	b.want("sandwich A2/B3 0:front-run 2:back-run 3:back-run 4:back-run", 1,
		open(2000, func() []*types.Transaction { return txs(third(1), third(2), third(3)) }))
	b.want("sandwich A2/B3 0:front-run 3:back-run", 1, open(2000, func() []*types.Transaction {
		return txs(b.tx(b.searcher, stage.Transfer(m.Goods, b.user.Address, bought), 1),
			b.tx(b.user, m.Sell(bought), 0))
	}))
	// Around a tiny trade, the same legs lose their fees.
	b.want("earlier-trade A2/B1 0:earlier-trade", 1,
		open(1, func() []*types.Transaction { return txs(b.tx(b.searcher, m.Sell(bought), 1)) }))

	block := open(2000, func() []*types.Transaction { return nil })
	b.Mine(block...)
	b.Must(b.searcher, m.Sell(bought))
	r := investigate(harness.NewOperator(t), block[1].Hash(), b.Node.URL())
	harness.WantText(t, r.outline()+r.Findings[0].Text, "sandwich A2/B3 0:front-run", "in the next block")

	m = b.newPool(b.base)
	b.Must(b.searcher, m.Buy(6000*dollars, 0))
	r = b.want("normal-variance A1", 0,
		txs(b.tx(b.trader, m.Buy(2000*dollars, 0), 0), b.tx(b.searcher, m.Sell(bought), 0)))
	harness.WantText(t, fmt.Sprint(r.Findings), "in the previous block and #1")
}

func TestALossIsSplitBetweenASandwichAndAWhale(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	m := b.newPool(b.base)
	block := txs(
		b.tx(b.user, m.Sell(20_000*dollars), 0), b.tx(b.searcher, m.Sell(3000*dollars), 0),
		b.tx(b.trader, m.Sell(4000*dollars), 0), b.tx(b.searcher, m.Buy(2000*dollars, 0), 1),
	)
	b.want("sandwich A2/B3 0:earlier-trade 1:front-run 3:back-run", 2, block)
	got := runLosses(b.priced(), 0, block[2].Hash().Hex())
	if len(got.ByCause) != 2 || got.ByCause[0].Cause != "earlier-trade" {
		t.Fatalf("got %+v", got.ByCause)
	}
	whale, sandwich := cents(got.ByCause[0].LossUsd), cents(got.ByCause[1].LossUsd)
	if sandwich != cents(got.ByAttacker[0].LossUsd) || whale+sandwich != cents(got.Summary.LossUsd) {
		t.Errorf("%d and %d cents, of %+v", whale, sandwich, got.Summary)
	}
}

func TestCausesThatAreNoRivals(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	m := b.newPool(b.base)
	// In a constant-product pool of 100,000, the impact of 90,000 is 89,730 / 189,730 of what is left after the fee.
	r := b.want("price-impact A2/B8", 0, txs(b.tx(b.trader, m.Buy(90_000*dollars, 0), 0)))
	harness.WantText(t, r.Findings[0].Text, "47.2%")

	m = b.newPool(b.base)
	tax := func(percent int) stage.Call { return stage.To(m.Goods, "setTax(uint256)", percent) }
	r = b.want("state-change A3/B1 0:state-change", 1,
		txs(b.tx(stage.Deployer, tax(10), 0), b.tx(b.searcher, m.Sell(dollars), 0)))
	harness.WantText(t, r.Findings[0].Text, "paid too little", "which is no trade")

	b.Must(stage.Deployer, tax(0))
	block := txs(b.tx(stage.Deployer, tax(10), 0), b.tx(b.user, m.Buy(1000*dollars, 0), 0))
	b.want("state-change A2/B1 0:state-change", 1, block)
	if got := runLosses(b.priced(), 0, block[1].Hash().Hex()); cents(got.Summary.LossUsd) != 100_00 {
		t.Errorf("a new tax of $100 costs %d cents", cents(got.Summary.LossUsd))
	}
}

func TestARebaseAndAPause(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	m := b.base
	m.Goods = b.Deploy(stage.Deployer, contracts.Named("Elastic").Creation, "()")
	m = b.OwnPool(m)
	b.Must(stage.Deployer, stage.To(m.Goods, "mint(address,uint256)", b.trader.Address, 10_000*dollars))
	rebase := stage.To(m.Goods, "rebase(uint256,address)", 2, m.Pool)
	// The buyer holds none of the token before.
	for _, c := range []struct {
		who   stage.Wallet
		trade stage.Call
	}{{b.trader, m.Sell(3000 * dollars)}, {b.user, m.Buy(1000*dollars, 0)}} {
		block := txs(b.tx(stage.Deployer, rebase, 0), b.tx(c.who, c.trade, 0))
		b.want("state-change A1 0:state-change", 1, block)
		harness.WantText(t, b.priced().Exits(0, "losses", block[1].Hash().Hex()), "$0.00 lost")
	}
	pause := b.tx(stage.Deployer, stage.To(m.Goods, "pause()"), 0)
	r := b.want("state-change A3/B1 0:state-change", 1, txs(pause, b.tx(b.trader, m.Buy(dollars, 0), 0)))
	harness.WantText(t, r.Findings[0].Text, `"paused"`)
}

func TestLossesRankRivals(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	args := []string{"losses"}
	for _, winner := range []stage.Wallet{b.trader, b.user, b.user} {
		cheap, dear := b.newPool(b.base), b.newPool(b.base)
		b.Must(b.trader, dear.Buy(4500*dollars, 0))
		cycle := stage.To(cheap.Router, "arbitrage(address,address,bool,address,address,uint256)",
			cheap.Pool, dear.Pool, false, cheap.Cash, cheap.Goods, 2000*dollars)
		block := txs(b.tx(winner, cycle, 0), b.tx(b.searcher, cycle, 0))
		b.Mine(block...)
		args = append(args, block[1].Hash().Hex())
	}
	var got struct {
		ByRival []struct {
			Address common.Address
			Races   int
		}
	}
	b.priced().Decode(&got, 0, args...)
	harness.WantText(t, fmt.Sprint(got.ByRival), fmt.Sprintf("[{%v 2} {%v 1}]", b.user.Address, b.trader.Address))
}

func TestAnOperationThatFailsInAGoodBundle(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	m := b.newPool(b.base)
	open := func(name string) stage.Account {
		account := b.OwnAccount(b.Wallet(name))
		b.Must(stage.Deployer, stage.To(m.Cash, "mint(address,uint256)", account.Address, 10_000*dollars))
		approve := stage.Execute(account.Address, stage.Approve(m.Cash, m.Router, math.MaxUint64))
		b.Must(stage.Relayer, stage.Bundle(b.Operation(account, approve.Data, 0)))
		return account
	}
	operation := func(account stage.Account, call stage.Call) stage.Operation {
		return b.Operation(account, stage.Execute(account.Address, call).Data, 0)
	}
	other, own := open("other"), open("own")
	quote := b.Quote(b.trader, m.Buy(2000*dollars, 0))
	bundle := stage.Bundle(operation(other, m.Buy(dollars, 0)), operation(own, m.Buy(2000*dollars, quote*99/100)))
	block := txs(b.tx(b.user, m.Buy(6000*dollars, 0), 0), b.tx(stage.Relayer, bundle, 0))
	r := b.want("slippage-limit A3/B7 0:earlier-trade", 1, block, "--agent", own.Address.Hex())
	harness.WantText(t, r.Findings[0].Text, "too little received")
	r = investigate(harness.NewOperator(t), block[1].Hash(), b.Node.URL(), "--agent", other.Address.Hex())
	if r.Cause != "earlier-trade" {
		t.Errorf("the other operation is %s", r.outline())
	}
}

func TestTheToolsNeedNoModel(t *testing.T) {
	t.Parallel()
	b := newBazaar(t)
	m := b.newPool(b.base)
	buy := m.Buy(2000*dollars, 0)
	quote := b.Quote(b.trader, buy)
	block := txs(b.tx(b.user, m.Buy(6000*dollars, 0), 0), b.tx(b.trader, buy, 0))
	b.Mine(block...)
	o, hash := b.priced(), block[1].Hash().Hex()
	for _, flags := range [][]string{{"--without", "0"}, {"--at", "0"}} {
		var r struct {
			WhatIf struct {
				Succeeded bool
				Flows     []struct{ Asset, Amount string }
			}
		}
		o.Decode(&r, 0, append([]string{"investigate", hash}, flags...)...)
		harness.WantText(t, fmt.Sprint(r.WhatIf), "true", fmt.Sprint(" ", quote, "}"))
	}
	harness.WantText(t, o.Exits(0, "investigate", hash, "--trace", "--flows"), "dUSD.transferFrom(", "2,000 dUSD to")
	harness.WantText(t, o.Exits(0, "investigate", hash, "--trail"), "A2/B1", "✗ sandwich", "Advice")
	harness.WantText(t, o.Exits(2, "investigate", hash, "--without", "1"), "only a transaction that would run before")
	harness.WantText(t, o.Exits(2, "investigate", hash, "--at", "9"), "from 0 to 2")
}
