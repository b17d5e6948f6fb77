package forensics

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics/internal/dex"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// A parentQuery is the previous block's logs of some pools, which are fetched in the background.
type parentQuery struct {
	pools []common.Address
	logs  func() ([]chains.Match, error)
}

// askParent returns nil if there is nothing to ask.
func (q *inquiry) askParent(ctx context.Context, swaps []dex.Swap) *parentQuery {
	if len(swaps) == 0 || q.block.Number == 0 {
		return nil
	}
	p := &parentQuery{}
	for _, s := range swaps {
		p.pools = append(p.pools, s.Address)
	}
	p.logs = sync.OnceValues(func() ([]chains.Match, error) { return q.block.LogsIn(ctx, q.block.Number-1, p.pools) })
	go func() { _, _ = p.logs() }() // lookBack gets the result
	return p
}

// lookBack finds how the previous block moved the trade's pools.
func (q *inquiry) lookBack(ctx context.Context) error {
	swaps := q.realized.swaps
	if len(swaps) == 0 && q.alone.known() {
		swaps = q.alone.swaps
		q.parent = q.askParent(ctx, swaps)
	}
	if q.parent == nil {
		return nil
	}
	inputs := fields{"block": q.block.Number - 1, "pools": q.parent.pools}
	matches, refusal := q.parent.logs()
	if refusal != nil {
		why := q.market.outside(refusal.Error())
		result := fields{"known": false, "reason": why}
		q.previous = q.record("previous-block", inputs, result, "the previous block's logs are not served: %s", why)
		return ctx.Err()
	}
	var logs []chains.Log
	for _, m := range matches {
		logs = append(logs, m.Log)
	}
	earlier := dex.Swaps(logs)
	moves, text := []fields{}, "the previous block has no swap in its pools"
	for _, s := range swaps {
		inPool := slices.DeleteFunc(slices.Clone(earlier), func(o dex.Swap) bool { return o.Pool != s.Pool })
		if len(inPool) == 0 {
			continue
		}
		// v3 logs no starting price, so its first swap's average stands in, and understates the move.
		first, last := inPool[0], inPool[len(inPool)-1]
		start := first.PriceBefore
		if start <= 0 {
			start = dex.Float(first.Out) / dex.Float(first.In)
			if !first.ZeroForOne {
				start = 1 / start
			}
		}
		move := fields{"pool": s.Address, "swaps": len(inPool)}
		text = fmt.Sprintf("the previous block has %s in pool %s",
			show.Count(len(inPool), "swap"), q.market.name(s.Address))
		if rate := last.PriceAfter / start; rate > 0 {
			if !s.ZeroForOne {
				rate = 1 / rate
			}
			move["rateChange"] = rate - 1
			text += fmt.Sprintf(", which moved the trader's rate by about %+.2f%%", 100*(rate-1))
			q.movedBefore = q.movedBefore || rate < 1
		}
		moves = append(moves, move)
	}
	q.previous = q.record("previous-block", inputs, fields{"known": true, "moves": moves}, "%s", text)
	return nil
}
