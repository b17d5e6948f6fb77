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

var pool, cash, goods, bot, router = common.Address{1}, common.Address{2}, common.Address{3}, common.Address{4}, common.Address{5}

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
		event(cash, abi.TransferTopic, holder, pool, cashIn), event(goods, abi.TransferTopic, pool, holder, goodsOut), event(pool, v2Swap, router, holder, cashIn, 0, 0, goodsOut),
	}
	if cashIn < 0 {
		logs = []chains.Log{
			event(goods, abi.TransferTopic, holder, pool, goodsOut), event(cash, abi.TransferTopic, pool, holder, -cashIn), event(pool, v2Swap, router, holder, 0, goodsOut, -cashIn, 0),
		}
	}
	return Tx{From: common.Address{0xff, sender}, To: router, Logs: logs, Swaps: Swaps(logs), Ledger: effects.LedgerOf(effects.Read(logs, nil, func(common.Address) bool { return false }))}
}

func TestSandwichPatterns(t *testing.T) {
	victim := trade(9, common.Address{9}, 500, 400)
	for name, c := range map[string]struct {
		block  []Tx
		profit string
	}{
		"two senders, one holder":       {[]Tx{trade(1, bot, 100, 100), {}, victim, {}, trade(2, bot, -110, 100)}, "10"},
		"only the matched part counts":  {[]Tx{trade(1, bot, 100, 100), {}, victim, trade(1, bot, -330, 300)}, "10"},
		"a shared router links nobody":  {[]Tx{trade(1, bot, 100, 100), {}, victim, trade(2, common.Address{8}, -110, 100)}, ""},
		"a market maker":                {[]Tx{trade(1, bot, 100, 100), {}, victim, trade(1, bot, -9000, 8000)}, ""},
		"a position closed beforehand":  {[]Tx{trade(1, bot, 100, 100), trade(1, bot, -99, 100), victim, trade(1, bot, -110, 100)}, ""},
		"the trader's own transactions": {[]Tx{trade(9, bot, 100, 100), {}, victim, trade(9, bot, -110, 100)}, ""},
	} {
		got := ""
		for _, s := range Sandwiches(c.block, 2) {
			got += s.Profit().String()
		}
		if got != c.profit {
			t.Errorf("%s: a profit of %q, want %q", name, got, c.profit)
		}
	}
}

func TestAFlashLoanIsNotTheTradesSize(t *testing.T) {
	logs := append(trade(1, bot, 100, 90).Logs, event(cash, abi.TransferTopic, router, bot, 1e9), event(cash, abi.TransferTopic, bot, router, 1e9+1))
	if net := effects.LedgerOf(effects.Read(logs, nil, nil)).Net(bot); net.Of(cash).Int64() != -101 || net.Of(goods).Int64() != 90 {
		t.Errorf("got %v", net)
	}
}
