package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file is the engine of reckon watch, which keeps its place on the chain, and lets go of what is behind it.

// deep is how many blocks make an action final on a chain that does not say.
const deep = 10_000

// reportedAtOnce bounds how long one Release holds the store.
const reportedAtOnce = 2000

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

// Release stores how far the watcher has got: what the records have accounted for, and each bookmark, up to the first
// block that still matters. It forgets the final actions of wallets with no record that are handled, so that memory stays flat.
func (e *Engine) Release(handled func(Key, *reconcile.Result) bool) error {
	if err := e.rememberReported(); err != nil {
		return err
	}
	e.mu.Lock()
	marks, lineages := map[sweepKey]uint64{}, map[sweepKey]int64{}
	for key, c := range e.coverage {
		if c.Complete && c.Error == "" && c.stored != nil {
			marks[key], lineages[key] = min(c.stored.Covered.To+1, max(c.stored.Final, c.head.Number-min(c.head.Number, deep))), c.lineage
		}
	}
	final, before, accounts := maps.Clone(marks), len(e.swept), e.accounts()
	e.swept = slices.DeleteFunc(e.swept, func(en *entry) bool {
		x := en.execution
		key := sweepKey{x.ChainID, x.Agent}
		if en.sighted >= final[key] || accounts.cover(x.TxHash, x.Swept.Action) {
			return false
		}
		// One that is no row was taken by a reorg, or is another wallet's row. An endpoint can be wrong about the first for a while.
		done := !en.busy && !en.unchecked() && ((en.mined() && en.result.Block < final[key] && handled(keyOf(x), en.result)) || (!en.shown && en.sighted+deep < final[key]))
		if !done {
			marks[key] = min(marks[key], en.sighted)
		}
		if !done || !x.Swept.NoRecord { // a line may yet name it
			return false
		}
		e.index.dropSwept(x)
		delete(e.sweptIDs, x.ID)
		return true
	})
	if len(e.swept) < before {
		e.dirty.Store(true)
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

// rememberReported stores which transactions the records account for, since their lines may be rotated away before a restart.
// A bookmark alone would not do: it waits for finality, and a new file can begin with an update of an old line.
func (e *Engine) rememberReported() error {
	e.mu.Lock()
	accounts, lacking := e.accounts(), map[common.Hash]bool{}
	for _, en := range e.swept {
		if x := en.execution; !accounts.cover(x.TxHash, x.Swept.Action) {
			lacking[x.TxHash] = true
		}
	}
	lineages, lines := map[common.Hash]int64{}, []*entry{}
	for i := len(e.entries) - 1; i >= 0 && len(lines) < reportedAtOnce; i-- {
		en := e.entries[i]
		if en.remembered || !en.mined() || en.result.Attribution == nil || lacking[en.result.Landed] {
			continue
		}
		// Until the sweep has been there, a bundle may hold another action that no line has.
		if c := e.coverage[sweepKey{en.chainID, en.result.Attribution.Agent}]; c != nil && c.Span != nil && c.Span.From <= en.result.Block && en.result.Block <= c.Span.To {
			lineages[en.result.Landed], lines, en.remembered = c.lineage, append(lines, en), true
		}
	}
	e.mu.Unlock()
	if len(lines) == 0 {
		return nil
	}
	err := e.options.Store.SetReported(lineages)
	if err != nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, en := range lines {
			en.remembered = false
		}
	}
	return err
}

// neverReported leaves out the sightings that a record accounts for, or did in an earlier run.
func (e *Engine) neverReported(lineage int64, seen []gather.Sighting) []gather.Sighting {
	e.mu.Lock()
	accounts := e.accounts()
	seen = slices.DeleteFunc(slices.Clone(seen), func(one gather.Sighting) bool { return accounts.cover(one.TxHash, one.Action) })
	e.mu.Unlock()
	return slices.DeleteFunc(seen, func(one gather.Sighting) bool {
		reported, err := e.options.Store.Reported(lineage, one.TxHash)
		e.storeFailed("read", err)
		return reported
	})
}
