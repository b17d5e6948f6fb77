package forensics

import (
	"encoding/json"
	"math/big"
	"testing"
)

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestExpectedStandsBesideRealized(t *testing.T) {
	r := scenario{trade: gets(9000), alone: new(gets(10_000))}.conclude()
	if len(r.Flows) != 2 || len(r.Pools) != 1 {
		t.Fatalf("got flows %v and pools %v", r.Flows, r.Pools)
	}
	wantEqual(t, "symbol", r.Flows[0].Symbol, "USDC")
	wantEqual(t, "expected flow", *r.Flows[0].Expected, "10000000000")
	wantEqual(t, "realized flow", r.Flows[0].Realized, "9000000000")
	wantEqual(t, "realized input", r.Flows[1].Realized, "-5000000000000000000")
	wantEqual(t, "expected from the pool", *r.Pools[0].ExpectedOut, "10000000000")
	wantEqual(t, "realized from the pool", r.Pools[0].RealizedOut, "9000000000")
	wantEqual(t, "PnL", asJSON(t, r.PnL),
		`{"gas":"1000000000000000","coinbase":"0","gasUsd":2,"sponsored":false,"expectedUsd":-2,"realizedUsd":-1002}`)
}

func TestWhatWasNotReplayedIsNullAndNotZero(t *testing.T) {
	r := scenario{trade: gets(9000)}.conclude()
	wantEqual(t, "gap", r.Gap, nil)
	wantEqual(t, "expected flow", r.Flows[0].Expected, nil)
	wantEqual(t, "expected from the pool", r.Pools[0].ExpectedOut, nil)
	wantEqual(t, "expected PnL", r.PnL.ExpectedUSD, nil)
	wantEqual(t, "paid to the builder", r.PnL.Coinbase, nil)
	wantEqual(t, "realized PnL", asJSON(t, r.PnL.RealizedUSD), "-1002")
}

func TestARelayersGasIsNotTheTraders(t *testing.T) {
	relayed := gets(9000)
	relayed.from = bob
	r := scenario{trade: relayed, alone: &relayed}.conclude()
	wantEqual(t, "sponsored", r.PnL.Sponsored, true)
	wantEqual(t, "realized", asJSON(t, r.PnL.RealizedUSD), "-1000")
}

func TestALossWithNoPriceHasOnlyAShare(t *testing.T) {
	barter := func(out float64) testTx {
		return testTx{from: alice, logs: swap(leg{alice, meme, ether(1)}, leg{alice, other, ether(out)})}
	}
	r := scenario{trade: barter(80), alone: new(barter(100))}.conclude()
	wantEqual(t, "loss", gapText(r.Loss), "20.0%")
	wantEqual(t, "realized", r.PnL.RealizedUSD, nil)
}

func TestTheFeeFallsBackOnTheTransactionsPrice(t *testing.T) {
	q := loadBlock(0, gets(9000))
	q.block.Txs[0].GasPrice = big.NewInt(7)
	wantEqual(t, "with the receipt's price", q.fee(0).String(), "1000000000000000")
	q.block.Receipts[0].GasPrice = nil
	wantEqual(t, "without it", q.fee(0).String(), "700000")
}
