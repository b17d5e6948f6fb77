package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/reckon/reckon/internal/gather"
	"github.com/reckon/reckon/internal/show"
	"github.com/reckon/reckon/reconcile"
)

// This file is the engine of reckon watch, which keeps its place on the chain, and lets go of what is behind it.

// deep is how many blocks make an action final on a chain that does not say.
const deep = 10_000

// bookmark is where the watch on an agent has got to. A new one starts where the chain was when the agent was first watched.
func (e *Engine) bookmark(ctx context.Context, s *gather.Session, c *Coverage) (uint64, error) {
	if block, err := e.options.Store.Bookmark(s.Lineage, c.Agent); err != nil || block != nil {
		return *cmp.Or(block, new(uint64)), err
	}
	since, err := e.options.Store.WatchedSince(show.Hex(c.Agent), e.options.Now())
	if err != nil {
		return 0, err
	}
	block, _, err := s.StartAt(ctx, since)
	if err != nil {
		return 0, err
	}
	return block, e.options.Store.SetBookmark(s.Lineage, c.Agent, block)
}

// Release forgets the final actions of wallets with no record that are handled, so that
// memory stays flat, and moves each bookmark up to the first block that still matters.
func (e *Engine) Release(handled func(Key, *reconcile.Result) bool) error {
	if len(e.feeds) > 0 {
		return nil // a line may yet name any of them
	}
	e.mu.Lock()
	marks := map[sweepKey]uint64{}
	for key, c := range e.coverage {
		if c.Complete && c.Error == "" && c.stored != nil {
			marks[key] = min(c.stored.Covered.To+1, max(c.stored.Final, c.head.Number-min(c.head.Number, deep)))
		}
	}
	final, before := maps.Clone(marks), len(e.swept)
	e.swept = slices.DeleteFunc(e.swept, func(en *entry) bool {
		x := en.execution
		key := sweepKey{x.ChainID, x.Agent}
		if en.sighted >= final[key] {
			return false
		}
		// One that is no row was taken by a reorg, or is another wallet's row. An endpoint can be wrong about the first for a while.
		done := !en.busy && !en.unchecked() && ((en.mined() && en.result.Block < final[key] && handled(keyOf(x), en.result)) || (!en.shown && en.sighted+deep < final[key]))
		if done {
			delete(e.entryOf, x)
			delete(e.sweptIDs, x.ID)
		} else {
			marks[key] = min(marks[key], en.sighted)
		}
		return done
	})
	if len(e.swept) < before {
		e.dirty.Store(true)
	}
	lineages := map[sweepKey]int64{}
	for key := range marks {
		lineages[key] = e.coverage[key].lineage
	}
	e.mu.Unlock()
	for key, block := range marks {
		old, err := e.options.Store.Bookmark(lineages[key], key.agent)
		if err == nil && old != nil && block > *old {
			err = e.options.Store.SetBookmark(lineages[key], key.agent, block)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
