package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// This file investigates many trades, a block at a time, so that those of one block share its state.

const (
	blocksAtOnce = 4
	// locateAtOnce is how many transactions are looked up together, unless a block has more.
	locateAtOnce = 100
)

// A suspect is a row that may be a trade.
type suspect struct {
	row *Row
	gather.Located
	// done is set once no other endpoint could add anything.
	done bool
	// failure is the first endpoint's, and reported is set if any gave a report.
	failure  error
	reported bool
}

// InvestigateAll investigates the rows of Losses.Todo, and keeps each report as it is made, so that little is lost
// if ctx ends. It calls progress, perhaps concurrently, as each is dealt with. It may run beside Follow.
func (e *Engine) InvestigateAll(ctx context.Context, rows []*Row, progress func()) {
	byChain, all := map[uint64][]*suspect{}, len(rows)
	if rows = slices.DeleteFunc(slices.Clone(rows), e.leftToWatcher); len(rows) < all {
		defer wait.For(ctx, reliefEvery) // the caller comes straight back for what is left
	}
	e.trades.mu.Lock()
	for _, row := range rows {
		if _, tried := e.trades.tried[row.tradeKey()]; !tried {
			byChain[row.ChainID] = append(byChain[row.ChainID], &suspect{row: row})
		}
	}
	e.trades.mu.Unlock()
	for chainID, suspects := range byChain {
		err := e.OnChain(ctx, chainID, func(s *gather.Session) error {
			e.surveyOn(ctx, s, suspects, progress)
			if suspects = slices.DeleteFunc(suspects, func(x *suspect) bool { return x.done }); len(suspects) > 0 {
				return errors.New("not every trade was replayed")
			}
			return nil
		})
		if ctx.Err() != nil {
			return
		}
		e.trades.mu.Lock()
		for _, x := range suspects {
			if !x.reported {
				e.trades.tried[x.row.tradeKey()] = cmp.Or(x.failure, err).Error()
				progress()
			}
		}
		e.trades.mu.Unlock()
	}
	e.publish()
}

func (e *Engine) surveyOn(ctx context.Context, s *gather.Session, suspects []*suspect, progress func()) {
	var workers errgroup.Group
	workers.SetLimit(blocksAtOnce)
	for len(suspects) > 0 && ctx.Err() == nil {
		end := min(locateAtOnce, len(suspects))
		for end < len(suspects) && suspects[end].row.Result.Block == suspects[end-1].row.Result.Block {
			end++
		}
		for _, inBlock := range e.locateAll(ctx, s, suspects[:end], progress) {
			workers.Go(func() error { e.surveyBlock(ctx, s, inBlock, progress); return nil })
		}
		suspects = suspects[end:]
	}
	_ = workers.Wait() // failures are in the suspects
}

// locateAll settles the plain payments, and groups the rest by block.
func (e *Engine) locateAll(ctx context.Context, s *gather.Session, suspects []*suspect, progress func()) (blocks [][]*suspect) {
	hashes := make([]common.Hash, len(suspects))
	for i, x := range suspects {
		hashes[i] = x.row.Result.Landed
	}
	places := map[common.Hash]int{}
	for i, located := range s.Locate(ctx, e.options.Policy.Trust, hashes...) {
		switch x := suspects[i]; {
		case located.Err != nil:
			x.failure = cmp.Or(x.failure, located.Err)
		case located.OnlyPaid:
			x.failure = cmp.Or(x.failure, e.keepPayment(x.row.ChainID, located))
			x.report(true, progress)
		default:
			hash := located.Receipt.BlockHash
			if _, listed := places[hash]; !listed {
				places[hash], blocks = len(blocks), append(blocks, nil)
			}
			x.Located, blocks[places[hash]] = located, append(blocks[places[hash]], x)
		}
	}
	return blocks
}

func (e *Engine) keepPayment(chainID uint64, l gather.Located) error {
	key := losses.Key{ChainID: chainID, TxHash: l.Receipt.TxHash}
	return e.keep(&losses.Trade{Key: key, Block: l.Receipt.BlockNumber, Time: l.BlockTime, Cause: forensics.NotATrade, Loss: &forensics.Gap{}}, nil, e.options.Forensics)
}

func (x *suspect) report(done bool, progress func()) {
	if x.done = done; !x.reported {
		x.reported = true
		progress()
	}
}

func (e *Engine) surveyBlock(ctx context.Context, s *gather.Session, suspects []*suspect, progress func()) {
	// The last one's replay fetches the state of all before it, in the fewest round trips.
	slices.SortFunc(suspects, func(a, b *suspect) int { return cmp.Compare(b.Receipt.Index, a.Receipt.Index) })
	block, failure := e.loadBlock(ctx, s, suspects[0].Receipt)
	for _, x := range suspects {
		var report *forensics.Report
		options, err := e.optionsFor(x.row.Case), failure
		if err == nil {
			report, err = e.investigateIn(ctx, s, block, x.Located, options)
		}
		if err != nil {
			x.failure = cmp.Or(x.failure, err)
			continue
		}
		gist, kept := losses.Of(report), report
		if gist.Cause == forensics.NotATrade && gist.Loss != nil {
			gist.Finding, kept = "", nil
		}
		x.failure = cmp.Or(x.failure, e.keep(gist, kept, options))
		x.report(report.ReplayVerified, progress)
	}
}
