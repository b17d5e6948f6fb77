package engine

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/reconcile"
)

// A Bookmark is the first block of a sweep that a watcher has yet to deal with.
type Bookmark struct {
	sweep.Key
	Instance int64
	Block    uint64
}

// Release says how far a watcher has got, given which rows it has handled. It forgets the handled
// and final actions of wallets with no record, so that memory stays flat.
func (e *Engine) Release(handled func(Key, *reconcile.Result) bool) []Bookmark {
	var bookmarks []Bookmark
	for _, c := range e.sweeper.Coverage() {
		if c.Reached && c.Error == "" {
			bookmarks = append(bookmarks, Bookmark{c.Key, c.Instance, e.release(c, handled)})
		}
	}
	return bookmarks
}

func (e *Engine) release(c sweep.Coverage, handled func(Key, *reconcile.Result) bool) (bookmark uint64) {
	bookmark = min(c.FinalBefore, cmp.Or(c.ShallowFrom, c.FinalBefore))
	for _, gap := range c.Gaps {
		if !e.options.AllowGaps {
			bookmark = min(bookmark, gap.From) // a restart tries it again
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	accounts := e.sweptAccounts()
	rows, _ := e.unreported()
	isRow := map[*entry]bool{}
	for _, en := range rows {
		isRow[en] = true
	}
	e.swept = slices.DeleteFunc(e.swept, func(en *entry) bool {
		x := en.Execution
		isOurs := x.ChainID == c.ChainID && x.Agent == c.Agent
		if !isOurs || en.sweptAt >= c.FinalBefore || accounts.Covers(x.TxHash, x.Swept.Action) {
			return false
		}
		isHandled := en.Mined() && en.Result.Block < c.FinalBefore && handled(keyOf(x), en.Result)
		// One that is no row was taken by a reorg, or is another wallet's row.
		// An endpoint can be wrong about the first for a while.
		isGone := !isRow[en] && en.sweptAt+sweep.FinalDepth < c.FinalBefore
		if en.Busy || en.Unchecked() || (!isHandled && !isGone) {
			bookmark = min(bookmark, en.sweptAt)
			return false
		}
		if !x.Swept.NoRecord {
			return false // a line may yet name it
		}
		delete(e.sweptIDs, x.ID)
		e.markDirty()
		return true
	})
	return bookmark
}
