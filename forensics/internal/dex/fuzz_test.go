package dex

import (
	"math"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/testkit/fuzzkit"
)

// FuzzBlock takes the logs of a trade and of its two neighbours, which any contract can emit.
func FuzzBlock(f *testing.F) {
	var codec fuzzkit.LogCodec
	add := func(before, own, after []chains.Log) {
		f.Add(codec.Pack(before...), codec.Pack(own...), codec.Pack(after...), false)
	}
	position := func(topic common.Hash) []chains.Log {
		l := event(pool, topic, bot, bot, 5, 5, 5)
		l.Topics = append(l.Topics, common.Hash{1})
		return []chains.Log{l}
	}
	sync := event(pool, v2Sync, bot, bot, 1000, 900)
	sync.Topics = sync.Topics[:1]
	victim := slices.Insert(trade(9, common.Address{9}, 500, 400).Logs, 2, sync)
	add(trade(1, bot, 100, 100).Logs, victim, trade(1, bot, -110, 100).Logs)
	add(position(v3Mint), append(victim[:2:2], event(pool, v3Swap, bot, bot, 500, -400, 1<<62, 0, 0)), position(v3Burn))
	add(position(liquidation), append(trade(1, bot, -110, 100).Logs, event(router, v4Swap, pool, bot, -5, 7, 1<<62,
		0, 0, 0)), []chains.Log{event(pool, pancakeSwap, bot, bot, 5, -7, 0, 0, 0, 0, 0)})
	f.Fuzz(func(t *testing.T, before, own, after []byte, twoSenders bool) {
		senders := []common.Address{bot, {9}, bot}
		if twoSenders {
			senders[2] = common.Address{8}
		}
		fuzzkit.Bounded(t, len(before)+len(own)+len(after), func() {
			var block []Tx
			for i, packed := range [][]byte{before, own, after} {
				logs := codec.Unpack(packed)
				swaps := Swaps(logs)
				checkSwaps(t, swaps, logs)
				block = append(block, Tx{
					senders[i], router, logs, Total(swaps),
					effects.LedgerOf(effects.Read(logs, nil, func(a common.Address) bool { return a == cash })),
				})
				Liquidated(logs)
			}
			for _, s := range Sandwiches(block, 1, testChain) {
				if s.Front != 0 || !slices.Equal(s.Backs, []int{2}) || !s.Buy.Opposes(s.Sell) ||
					!slices.ContainsFunc(block[1].Swaps, s.Buy.SameWay) || s.Link == "" ||
					s.Profit().Cmp(s.Sell.Out) > 0 {
					t.Errorf("this is no sandwich: %+v", s)
				}
			}
			pairs := JIT(block, 1)
			if len(pairs) > 1 || (len(pairs) == 1 && (pairs[0] != [2]int{0, 2} || len(block[1].Swaps) == 0)) {
				t.Errorf("the liquidity is from %v", pairs)
			}
		})
	})
}

func checkSwaps(t *testing.T, swaps []Swap, logs []chains.Log) {
	emitted := func(a *common.Address) bool {
		// Balancer's events name their tokens.
		isNamed := slices.ContainsFunc(swaps, func(s Swap) bool { return s.Protocol == "balancer" })
		return a == nil || *a == effects.Native || isNamed ||
			slices.ContainsFunc(logs, func(l chains.Log) bool { return l.Address == *a })
	}
	// A price goes into JSON, which has no infinity.
	isPrice := func(p float64) bool { return p >= 0 && !math.IsInf(p, 0) }
	for _, s := range swaps {
		if s.In.Sign() <= 0 || s.Out.Sign() <= 0 || !emitted(&s.Address) || !emitted(s.TokenIn) ||
			!emitted(s.TokenOut) || !isPrice(s.PriceBefore) || !isPrice(s.PriceAfter) {
			t.Errorf("this is no swap: %+v", s)
		}
		if s.Proven() {
			t.Errorf("%s passes for Uniswap's", s.Address)
		}
	}
	if asset, _, closed := Cycle(swaps, testChain); closed && (len(swaps) < 2 || !emitted(&asset)) {
		t.Errorf("%d swaps close a cycle in %s", len(swaps), asset)
	}
}
