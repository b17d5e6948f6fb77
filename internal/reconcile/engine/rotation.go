package engine

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// formerAccounts has what the open records accounted for before they were rotated, in those of the
// actions' transactions that the current accounts lack. firstBlock is where the open records begin, or nil.
func (e *Engine) formerAccounts(
	actions []gather.Action, current reconcile.Accounts, firstBlock *uint64,
) reconcile.Accounts {
	e.cache.index()
	former := reconcile.Accounts{}
	for _, action := range actions {
		tx := action.TxHash
		if current[tx] != nil || former[tx] != nil {
			continue
		}
		accounts, err := e.options.Store.Accounts(tx)
		e.problems.StoreRead(err)
		bySource := map[string][]reconcile.Account{}
		for _, a := range accounts {
			if e.isEarlierRecord(a.Source, firstBlock == nil || action.Block <= *firstBlock) {
				bySource[a.Source] = append(bySource[a.Source], a.Account)
			}
		}
		// A file may have been read under two names, so only the one with the most lines counts.
		for _, accounts := range bySource {
			if len(accounts) > len(former[tx]) {
				former[tx] = accounts
			}
		}
	}
	return former
}

// isEarlierRecord reports whether a source may be one of the open ones, as it was before a rotation. Another file
// could be an export of the wallet's history, which accounts for everything, so one with a similar name
// counts only for what is from before the open ones begin.
func (e *Engine) isEarlierRecord(source string, isBeforeThem bool) bool {
	if source == store.AnyRecord || (e.options.isWatcher() && e.wasWatched(source)) {
		return true
	}
	return slices.ContainsFunc(e.records.sources(), func(open string) bool {
		return isInSeries(source, open) && (source == open || isBeforeThem)
	})
}

func isInSeries(a, b string) bool {
	return a != record.Stdin && (a == b || (filepath.IsAbs(a) && seriesOf(a) == seriesOf(b)))
}

// WasReported implements gather.Cache.
func (c *cache) WasReported(tx common.Hash, besides *reconcile.Execution) bool {
	accounts, err := c.store.Accounts(tx)
	c.problems.StoreRead(err)
	return slices.ContainsFunc(accounts, func(a store.Account) bool {
		return a.Named && a.Key != besides.Key() && isInSeries(a.Source, besides.Source)
	})
}

func (e *Engine) wasWatched(source string) bool {
	watched, err := e.options.Store.WasWatched(source)
	e.problems.StoreRead(err)
	return watched
}

var rotationMark = regexp.MustCompile(`[-_.]?\d+`)

// seriesOf is equal for the names that rotation gives one log, such as bot.log, bot.log.1 and bot-2026-12-28.log.
func seriesOf(path string) string {
	folder, name := filepath.Split(path)
	return folder + rotationMark.ReplaceAllString(name, "")
}
