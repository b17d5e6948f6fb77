package demo

import (
	"time"

	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/stage"
)

func (d *Demo) openMarket() {
	d.market = d.OwnPool(d.NewMarket())
	d.sidePools = [2]stage.Market{d.OwnPool(d.market), d.OwnPool(d.market)}
	d.Admit(d.market, d.agent)
	d.secondSearcher = d.Admit(d.market, stage.NewWallet("second searcher"))
	d.searcher = d.Admit(d.market, stage.NewWallet("searcher"))
	d.whale = d.Admit(d.market, stage.NewWallet("whale"))
}

// playTrades is five honest reports of trades, four of which returned less than their quotes.
func (d *Demo) playTrades() {
	whaleBuys := func(dollars uint64) *types.Transaction {
		return d.Tx(d.whale, d.market.Buy(dollars*stage.Dollar, 0), 1)
	}
	whaleWentFirst := func(dollars uint64) {
		d.Step = time.Second
		d.Mine(whaleBuys(dollars))
		d.Step = pace
	}
	bystander := func() *types.Transaction {
		return d.Tx(stage.Rival, stage.Call{To: d.supplier(), Value: stage.Milli}, 1)
	}

	d.trade("buy GEM for the index", func(own *types.Transaction) { d.sandwich(own, bystander()) })
	d.trade("buy GEM on schedule", func(own *types.Transaction) { d.Mine(bystander(), own) })
	d.trade("buy GEM on the news", func(own *types.Transaction) { d.Mine(whaleBuys(5000), bystander(), own) })
	d.trade("buy GEM after a pause", func(own *types.Transaction) {
		whaleWentFirst(7000)
		d.Mine(own)
	})
	// Neither move is significant, and together they are.
	d.trade("buy GEM to rebalance", func(own *types.Transaction) {
		whaleWentFirst(2200)
		d.Mine(whaleBuys(2200), own)
	})
}

// sandwich mines a purchase between the searcher's legs, after any others.
func (d *Demo) sandwich(victim *types.Transaction, before ...*types.Transaction) {
	front := d.market.Buy(6000*stage.Dollar, 0)
	back := d.market.Sell(d.Quote(d.searcher, front))
	back.After = 1
	d.Mine(append(before, d.Tx(d.searcher, front, 1), victim, d.Tx(d.searcher, back, 1))...)
}

// tradeLive is a purchase that is sandwiched, and then the sale of what it brought, so that the agent's cash lasts.
func (d *Demo) tradeLive(awaitBlock func()) {
	held := func() uint64 {
		return d.View(stage.To(d.market.Goods, "balanceOf(address)", d.agent.Address)).Big().Uint64()
	}
	before := held()
	d.trade("buy GEM on a signal", func(own *types.Transaction) { d.sandwich(own) })
	awaitBlock()
	d.report(stage.Line{Action: "sell GEM", Status: success, TxHash: d.Send(d.agent, d.market.Sell(held()-before))})
}

// trade takes a quote, and leaves the mining of the agent's transaction to land.
func (d *Demo) trade(action string, land func(own *types.Transaction)) {
	buy := d.market.Buy(2000*stage.Dollar, 0)
	quote, own := d.Quote(d.agent, buy), d.Tx(d.agent, buy, 1)
	land(own)
	expected := &stage.Quote{Asset: d.market.Goods, Amount: quote}
	d.report(stage.Line{Action: action, Status: success, TxHash: own.Hash(), ExpectedOut: expected})
}
