package dex

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

var pool, cash, goods, bot, router = common.Address{1}, common.Address{2}, common.Address{3}, common.Address{
	4,
}, common.Address{5}

var testChain = &chains.Chain{Tokens: map[common.Address]chains.Token{cash: {Symbol: "CASH"}}}

func event(emitter common.Address, topic common.Hash, a, b common.Address, words ...int64) chains.Log {
	l := chains.Log{Address: emitter, Topics: []common.Hash{topic, abi.AddressTopic(a), abi.AddressTopic(b)}}
	for _, w := range words {
		l.Data = append(l.Data, math.U256Bytes(big.NewInt(w))...)
	}
	return l
}

func TestSwapEvents(t *testing.T) {
	for want, l := range map[string]chains.Log{
		"v2 true 90 40": event(pool, v2Swap, bot, bot, 100, 3, 10, 43),
		"v3 false 7 5":  event(pool, v3Swap, bot, bot, -5, 7, 0, 0, 0),
		"v3 true 5 7":   event(pool, pancakeSwap, bot, bot, 5, -7, 0, 0, 0, 0, 0),
		"v4 true 5 7":   event(pool, v4Swap, bot, bot, -5, 7, 0, 0, 0, 0),
		"a flash loan":  event(pool, v2Swap, bot, bot, 1003, 0, 1000, 0),
		"a hook's":      event(pool, v4Swap, bot, bot, 0, 0, 0, 0, 0, 0),
		"a cut one":     event(pool, v3Swap, bot, bot, -5),
	} {
		got := "a"
		for _, s := range Swaps([]chains.Log{l}) {
			got = fmt.Sprint(s.Protocol, " ", s.ZeroForOne, s.In, s.Out)
		}
		if got != want && (got != "a" || want[0] != 'a') {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// trade is one swap through the router, paid by and to holder. A negative cash amount sells.
func trade(sender byte, holder common.Address, cashIn, goodsOut int64) Tx {
	logs := []chains.Log{
		event(cash, abi.TransferTopic, holder, pool, cashIn), event(goods, abi.TransferTopic, pool, holder, goodsOut),
		event(pool, v2Swap, router, holder, cashIn, 0, 0, goodsOut),
	}
	if cashIn < 0 {
		logs = []chains.Log{
			event(goods, abi.TransferTopic, holder, pool, goodsOut), event(cash, abi.TransferTopic, pool, holder,
				-cashIn), event(pool, v2Swap, router, holder, 0, goodsOut, -cashIn, 0),
		}
	}
	return Tx{
		From: common.Address{0xff, sender}, To: router, Logs: logs, Swaps: Swaps(logs),
		Ledger: effects.LedgerOf(effects.Read(logs, nil, func(common.Address) bool { return false })),
	}
}

func TestSandwichPatterns(t *testing.T) {
	victim := trade(9, common.Address{9}, 500, 400)
	for name, c := range map[string]struct {
		block  []Tx
		profit string
	}{
		"two senders, one holder":      {[]Tx{trade(1, bot, 100, 100), {}, victim, {}, trade(2, bot, -110, 100)}, "10"},
		"only the matched part counts": {[]Tx{trade(1, bot, 100, 100), {}, victim, trade(1, bot, -330, 300)}, "10"},
		"a shared router links nobody": {
			[]Tx{trade(1, bot, 100, 100), {}, victim, trade(2, common.Address{8}, -110, 100)}, "",
		},
		"a market maker":   {[]Tx{trade(1, bot, 100, 100), {}, victim, trade(1, bot, -9000, 8000)}, ""},
		"a sale at a loss": {[]Tx{trade(1, bot, 100, 100), {}, victim, trade(1, bot, -99, 100)}, ""},
		"a back leg in three": {[]Tx{
			trade(1, bot, 90, 90), {}, victim, trade(1, bot, -34, 30), trade(2, bot, -33, 30), trade(1, bot, -32, 30),
		}, "9"},
		"handed to a second key": {[]Tx{
			trade(1, bot, 100, 100), gift(bot, common.Address{8}, 100), victim, trade(2, common.Address{8}, -110, 100),
		}, "10"},
		"a stranger's gift links nobody": {[]Tx{
			trade(1, bot, 100, 100), gift(router, common.Address{8}, 100), victim,
			trade(2, common.Address{8}, -110, 100),
		}, ""},
		"a position closed beforehand": {
			[]Tx{trade(1, bot, 100, 100), trade(1, bot, -99, 100), victim, trade(1, bot, -110, 100)}, "",
		},
		"the trader's own transactions": {[]Tx{trade(9, bot, 100, 100), {}, victim, trade(9, bot, -110, 100)}, ""},
	} {
		got := ""
		for _, s := range Sandwiches(c.block, 2, testChain) {
			got += s.Profit().String()
		}
		if got != c.profit {
			t.Errorf("%s: a profit of %q, want %q", name, got, c.profit)
		}
	}
}

func TestAFlashLoanIsNotTheTradesSize(t *testing.T) {
	logs := append(trade(1, bot, 100, 90).Logs, event(cash, abi.TransferTopic, router, bot, 1e9),
		event(cash, abi.TransferTopic, bot, router, 1e9+1))
	net := effects.LedgerOf(effects.Read(logs, nil, nil)).Net(bot)
	if net.Of(cash).Int64() != -101 || net.Of(goods).Int64() != 90 {
		t.Errorf("got %v", net)
	}
}

func gift(from, to common.Address, amount int64) Tx {
	return Tx{Ledger: effects.LedgerOf(effects.InLog(event(goods, abi.TransferTopic, from, to, amount)))}
}

// onCurve is trade in a Curve pool whose coin 0 is goods, and coin 2 cash.
func onCurve(sender byte, holder common.Address, cashIn, goodsOut int64) Tx {
	tx := trade(sender, holder, cashIn, goodsOut)
	exchange := event(pool, curveExchanges[0], router, router, 2, cashIn, 0, goodsOut)
	if cashIn < 0 {
		exchange = event(pool, curveExchanges[0], router, router, 0, goodsOut, 2, -cashIn)
	}
	exchange.Topics = exchange.Topics[:2]
	tx.Logs[2] = exchange
	tx.Swaps = Swaps(tx.Logs)
	return tx
}

func TestASandwichOnCurve(t *testing.T) {
	block := []Tx{onCurve(1, bot, 100, 100), onCurve(9, common.Address{9}, 500, 400), onCurve(1, bot, -110, 100)}
	found := Sandwiches(block, 1, testChain)
	if len(found) != 1 || found[0].Buy.Protocol != "curve" {
		t.Fatalf("got %+v", found)
	}
	if takings := Takings(block, found[0].Legs(), testChain); len(takings) != 1 || takings.Of(cash).Int64() != 10 {
		t.Errorf("the takings are %v", takings)
	}
}

func TestOnlyAVolatileAerodromePoolHasAPrice(t *testing.T) {
	// 1,000,000 go into reserves of 10,000,000 each, and 3,000 of that is the fee.
	for out, want := range map[int64]float64{906_610: 1, 996_000: 0} {
		fees := event(pool, aerodromeFees, router, router, 3000, 0)
		sync := event(pool, aerodromeSync, router, router, 10_997_000, 10_000_000-out)
		fees.Topics, sync.Topics = fees.Topics[:2], sync.Topics[:1]
		swaps := Swaps([]chains.Log{fees, sync, event(pool, aerodromeSwap, router, bot, 1_000_000, 0, 0, out)})
		if len(swaps) != 1 || swaps[0].Rate() != want || *swaps[0].Fee != 0.003 {
			t.Errorf("with %d out: %+v", out, swaps)
		}
	}
}
