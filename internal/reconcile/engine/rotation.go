package engine

import (
	"path/filepath"
	"regexp"
	"slices"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// formerAccounts has what the open records accounted for before they were rotated, in those of the
// actions' transactions that the current accounts lack.
func (e *Engine) formerAccounts(sources []string, actions []gather.Action, current reconcile.Accounts) reconcile.Accounts {
	if len(sources) == 0 || len(actions) == 0 {
		return nil
	}
	e.cache.index()
	former := reconcile.Accounts{}
	for _, a := range actions {
		if current[a.TxHash] != nil || former[a.TxHash] != nil {
			continue
		}
		bySource, err := e.options.Store.Accounts(a.TxHash)
		e.problems.StoreRead(err)
		// A file may have been read under two names, so only the one with the most lines counts.
		for source, accounts := range bySource {
			if e.isEarlierRecord(source, sources) && len(accounts) > len(former[a.TxHash]) {
				former[a.TxHash] = accounts
			}
		}
	}
	return former
}

// isEarlierRecord reports whether a source may be one of the open ones, as it was before a rotation.
// Any other file could be an export of the wallet's history, which accounts for everything.
func (e *Engine) isEarlierRecord(source string, open []string) bool {
	if source == store.AnyRecord || (e.options.isWatcher() && e.wasWatched(source)) {
		return true
	}
	return source != record.Stdin && slices.ContainsFunc(open, func(other string) bool {
		return source == other || (filepath.IsAbs(source) && seriesOf(source) == seriesOf(other))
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
