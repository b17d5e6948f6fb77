package investigator

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// This file investigates many trades, a block at a time, so that those of one block share its state.

const (
	blocksAtOnce = 4
	// locateAtOnce is how many transactions are looked up together, unless a block has more.
	locateAtOnce = 100
)

// A candidate is a row that may be a trade.
type candidate struct {
	row *engine.Row
	tx  locatedTx
	// done is set once no other endpoint could add anything.
	done bool
	// failure is the first endpoint's, and reported is set if any gave a report.
	failure  error
	reported bool
}

func (c *candidate) fail(err error) { c.failure = cmp.Or(c.failure, err) }

// A batch is the candidates of one chain.
type batch struct {
	*Investigator
	open     []*candidate
	progress func()
}

// InvestigateAll investigates the rows of Losses.Todo, and keeps each report as it is made, so that little is lost
// if ctx ends. It calls progress, perhaps concurrently, as each is dealt with.
func (inv *Investigator) InvestigateAll(ctx context.Context, rows []*engine.Row, progress func()) {
	byChain := map[uint64][]*candidate{}
	for _, row := range rows {
		if !inv.Index.wasTried(keyOf(row)) {
			byChain[row.ChainID] = append(byChain[row.ChainID], &candidate{row: row})
		}
	}
	for chainID, candidates := range byChain {
		b := &batch{Investigator: inv, open: candidates, progress: progress}
		err := inv.Pool.OnChain(ctx, chainID, func(conn endpoints.Conn) error { return b.runOn(ctx, conn) })
		if ctx.Err() != nil {
			return
		}
		for _, c := range b.open {
			if !c.reported {
				inv.Index.addFailure(keyOf(c.row), cmp.Or(c.failure, err))
				progress()
			}
		}
	}
}

// runOn fails if another endpoint may do better.
func (b *batch) runOn(ctx context.Context, conn endpoints.Conn) error {
	session := gather.NewSession(conn, b.Trust)
	var workers errgroup.Group
	workers.SetLimit(blocksAtOnce)
	for rest := b.open; len(rest) > 0 && ctx.Err() == nil; {
		end := min(locateAtOnce, len(rest))
		for end < len(rest) && rest[end].row.Result.Block == rest[end-1].row.Result.Block {
			end++
		}
		for _, inBlock := range b.locateAll(ctx, session, rest[:end]) {
			workers.Go(func() error {
				b.investigateBlock(ctx, inBlock)
				return nil
			})
		}
		rest = rest[end:]
	}
	_ = workers.Wait() // failures are in the candidates
	b.open = slices.DeleteFunc(b.open, func(c *candidate) bool { return c.done })
	if len(b.open) > 0 {
		return errors.New("not every trade was replayed")
	}
	return nil
}

// locateAll settles the plain payments, and groups the rest by block.
func (b *batch) locateAll(
	ctx context.Context, session *gather.Session, candidates []*candidate,
) (blocks [][]*candidate) {
	hashes := make([]common.Hash, len(candidates))
	for i, c := range candidates {
		hashes[i] = c.row.Result.Landed
	}
	places := map[common.Hash]int{}
	for i, located := range session.Locate(ctx, hashes...) {
		c := candidates[i]
		c.tx = locatedTx{session.Conn, located}
		switch {
		case located.Err != nil:
			c.fail(located.Err)
		case located.OnlyPaid:
			c.fail(b.keepPayment(c.tx))
			b.report(c, true)
		default:
			hash := located.Receipt.BlockHash
			if _, listed := places[hash]; !listed {
				places[hash] = len(blocks)
				blocks = append(blocks, nil)
			}
			blocks[places[hash]] = append(blocks[places[hash]], c)
		}
	}
	return blocks
}

func (b *batch) report(c *candidate, done bool) {
	c.done = done
	if !c.reported {
		c.reported = true
		b.progress()
	}
}

func (b *batch) investigateBlock(ctx context.Context, candidates []*candidate) {
	// The last one's replay fetches the state of all before it, in the fewest round trips.
	slices.SortFunc(candidates, func(a, b *candidate) int {
		return cmp.Compare(b.tx.Receipt.Index, a.tx.Receipt.Index)
	})
	block, err := b.loadBlock(ctx, candidates[0].tx)
	for _, c := range candidates {
		if err != nil {
			c.fail(err)
		} else {
			b.investigateOne(ctx, block, c)
		}
	}
}

func (b *batch) investigateOne(ctx context.Context, block *replay.Block, c *candidate) {
	options := withRecord(b.Settings, c.row.Case)
	report, err := b.investigateIn(ctx, block, c.tx, options)
	if err != nil {
		c.fail(err)
		return
	}
	summary, kept := losses.Of(report), report
	if summary.Cause == forensics.NotATrade && summary.Loss != nil {
		// Nobody asked about this one, so it is not listed.
		summary.Finding, kept = "", nil
	}
	c.fail(b.keep(summary, kept, options))
	b.report(c, report.ReplayVerified)
}
