package forensics

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/render/show"
)

// poolViews are what a pool of each make is asked: its tokens, and then its state.
var poolViews = map[string][]string{
	"v2": {"token0()", "token1()", "getReserves()"},
	"v3": {"token0()", "token1()", "slot0()", "liquidity()"},
}

// Pool reads a pool just before a transaction of the block, or with nil just before the trade.
// Any contract can answer as a pool does, so it must be one that the block or the trade swaps in.
func (l *Lab) Pool(ctx context.Context, address common.Address, before *int) error {
	q := l.q
	at, where, err := q.place(before)
	if err != nil {
		return err
	}
	protocol := q.protocolOf(address)
	if poolViews[protocol] == nil {
		return fmt.Errorf("%w: only a v2 or v3 pool that is swapped in here can be read", ErrArgument)
	}
	var views []replay.View
	for _, signature := range poolViews[protocol] {
		views = append(views, replay.View{To: address, Data: abi.NewFunc(signature).Selector})
	}
	results, err := q.block.Run(ctx, replay.Experiment{Txs: replay.UpTo(at - 1), Views: views})
	if err != nil {
		return err
	}
	inputs, answers := fields{"pool": address, "before": at}, results[0].After
	if at == 0 {
		answers = results[0].Before
	}
	lacksState := at > 0 && !q.report.ReplayVerified
	isShort := func(answer []byte) bool { return len(answer) < 32 }
	if lacksState || slices.ContainsFunc(answers, isShort) || len(answers[2]) < 64 {
		q.record("pool", inputs, fields{"known": false},
			"%s, pool %s cannot be read: state is lacking, or it does not answer as a %s pool does",
			where, q.market.name(address), protocol)
		return nil
	}
	word := func(answer, i int) *big.Int { return new(big.Int).SetBytes(answers[answer][32*i : 32*i+32]) }
	token0, token1 := common.BigToAddress(word(0, 0)), common.BigToAddress(word(1, 0))
	if err := q.learnNames(ctx, effects.Ledger{{Asset: token0}, {Asset: token1}}); err != nil {
		return err
	}
	m := q.market
	result := fields{"known": true, "pool": address, "protocol": protocol, "token0": token0, "token1": token1}
	// The price is the ratio of these.
	side0, side1 := word(2, 0), word(2, 1)
	var text string
	if protocol == "v2" {
		result["reserves"] = []fields{m.amount(token0, side0), m.amount(token1, side1)}
		text = fmt.Sprintf("holds %s and %s", m.write(token0, side0), m.write(token1, side1))
	} else {
		result["sqrtPriceX96"] = side0.String()
		result["liquidity"] = word(3, 0).String()
		side0, side1 = new(big.Int).Lsh(big.NewInt(1), 192), new(big.Int).Mul(side0, side0)
		text = "has an active liquidity of " + show.Units(word(3, 0), 0)
	}
	if side0.Sign() > 0 && side1.Sign() > 0 {
		prices := []string{m.rate(token0, side0, token1, side1), m.rate(token1, side1, token0, side0)}
		result["prices"] = prices
		text = text + "; before fees, " + strings.Join(prices, ", and ")
	}
	q.record("pool", inputs, result, "%s, pool %s %s", where, q.market.name(address), text)
	return nil
}

func (q *inquiry) protocolOf(pool common.Address) string {
	var swaps []dex.Swap
	if q.alone.known() {
		swaps = slices.Clone(q.alone.swaps)
	}
	for _, tx := range q.txs {
		swaps = append(swaps, tx.Swaps...)
	}
	if i := slices.IndexFunc(swaps, func(s dex.Swap) bool { return s.Address == pool }); i >= 0 {
		return swaps[i].Protocol
	}
	return ""
}

// rate words what one whole token is worth in another, given two amounts of equal worth.
func (m market) rate(token common.Address, amount *big.Int, other common.Address, worth *big.Int) string {
	decimals := 18 // enough for a ratio, where a token has no name
	if named := m.tokens[token]; named.Symbol != "" {
		decimals = named.Decimals
	}
	whole := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimals)), nil)
	buys := new(big.Int).Mul(whole, worth)
	return m.write(token, whole) + " is worth " + m.write(other, buys.Quo(buys, amount))
}
