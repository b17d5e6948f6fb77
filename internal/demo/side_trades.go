package demo

import (
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/stage"
)

// etherUSD is the price to investigate with, since the demo's chain has no pool of ether.
const etherUSD = 3000

// A mishap is what else happens in a pool around one of the agent's trades.
type mishap int

const (
	nothing mishap = iota
	sandwiched
	sandwichedByAnother
	overtaken
	outpriced
	stale
	taxed
	helped
)

// sideTrades has one for each scene of the history. Sizes are in dollars: the agent's, and its neighbour's.
var sideTrades = []struct {
	mishap      mishap
	own, others uint64
}{
	{nothing, 900, 0},
	{sandwiched, 1200, 3000},
	{overtaken, 700, 400},
	{outpriced, 1500, 4000},
	{nothing, 400, 0},
	{sandwichedByAnother, 2600, 2000},
	{helped, 1000, 2500},
	{taxed, 800, 0},
	{sandwiched, 3200, 7000},
	{overtaken, 1800, 4500},
	{nothing, 1100, 0},
	{stale, 1400, 5000},
	{sandwiched, 600, 1500},
	{outpriced, 2200, 3000},
	{overtaken, 1300, 900},
	{sandwichedByAnother, 1700, 4200},
	{nothing, 500, 0},
}

// tradeOnTheSide plays one of them, in the two pools that the agent keeps for it, and reports it honestly.
func (d *Demo) tradeOnTheSide(n int) {
	plan := sideTrades[n]
	pool := d.sidePools[n%2]
	action := "buy GEM"
	along, against := func(amount uint64) stage.Call { return pool.Buy(amount, 0) }, pool.Sell
	if n%4 >= 2 && plan.mishap != taxed && plan.mishap != outpriced {
		along, against = against, along
		action = "sell GEM"
	}
	d.Step = 10 * time.Second
	defer func() { d.Step = pace }()
	call := along(plan.own * stage.Dollar)
	others := plan.others * stage.Dollar
	status := success
	received := map[string]common.Address{"buy GEM": pool.Goods, "sell GEM": pool.Cash}[action]
	quote := &stage.Quote{Asset: received, Amount: d.Quote(d.agent, call)}
	if plan.mishap == outpriced {
		call = pool.Buy(plan.own*stage.Dollar, quote.Amount*99/100)
		status = failure
	}
	own := d.Tx(d.agent, call, 1)
	block := []*types.Transaction{own}
	switch plan.mishap {
	case sandwiched, sandwichedByAnother:
		attacker := map[mishap]stage.Wallet{sandwiched: d.searcher, sandwichedByAnother: d.secondSearcher}[plan.mishap]
		back := against(d.Quote(attacker, along(others)))
		back.After = 1
		block = []*types.Transaction{d.Tx(attacker, along(others), 1), own, d.Tx(attacker, back, 1)}
	case overtaken, outpriced:
		block = []*types.Transaction{d.Tx(d.whale, along(others), 1), own}
	case helped:
		block = []*types.Transaction{d.Tx(d.whale, against(others), 1), own}
	case stale:
		d.Mine(d.Tx(d.whale, along(others), 1))
	case taxed:
		quote = nil
		d.Must(stage.Deployer, stage.To(pool.Goods, "setTax(uint256)", 8))
		defer d.Must(stage.Deployer, stage.To(pool.Goods, "setTax(uint256)", 0))
	case nothing:
	}
	d.Mine(block...)
	id := fmt.Sprint("t", n+1)
	d.report(stage.Line{ID: id, Action: action, Status: status, TxHash: own.Hash(), ExpectedOut: quote})
}
