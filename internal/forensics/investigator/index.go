package investigator

import (
	"sync"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/store"
)

// An Index holds the summary of every stored investigation, by any process. It is safe for concurrent use.
type Index struct {
	store    *store.Store
	problems *problems.List
	settings forensics.Options

	mu    sync.Mutex
	known map[losses.Key]*store.Trade
	// order has them oldest first, with any that have since been replaced.
	order []*store.Trade
	// mark is how far the store has been read.
	mark int64
	// tried has those that this process has investigated, with the error if it failed.
	tried   map[losses.Key]string
	changed bool
}

// newIndex makes one for investigations with these settings. It is empty until Refresh.
func newIndex(s *store.Store, problems *problems.List, settings forensics.Options) *Index {
	return &Index{
		store:    s,
		problems: problems,
		settings: settings,
		known:    map[losses.Key]*store.Trade{},
		tried:    map[losses.Key]string{},
	}
}

// Refresh takes in what has been saved, and reports whether anything has changed since it was last called.
func (x *Index) Refresh() (changed bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.load()
	changed, x.changed = x.changed, false
	return changed
}

// load needs the lock held.
func (x *Index) load() {
	trades, mark, err := x.store.Trades(x.mark)
	x.problems.StoreRead(err)
	x.mark = mark
	for _, t := range trades {
		// Another process may have had other settings.
		_, tried := x.tried[t.Key]
		if own := x.known[t.Key]; !tried || own == nil || own.Settings == t.Settings {
			x.put(t)
		}
	}
}

func (x *Index) put(t *store.Trade) {
	x.known[t.Key] = t
	x.order = append(x.order, t)
	x.changed = true
}

// add takes an investigation by this process. A nil index ignores it.
func (x *Index) add(t *store.Trade) {
	if x == nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.tried[t.Key] = ""
	x.put(t)
}

func (x *Index) addFailure(key losses.Key, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.tried[key] = err.Error()
	x.changed = true
}

func (x *Index) wasTried(key losses.Key) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	_, tried := x.tried[key]
	return tried
}

// RetryTrades makes those that failed, or could not be replayed, wait to be investigated again.
func (inv *Investigator) RetryTrades() {
	x := inv.Index
	x.mu.Lock()
	defer x.mu.Unlock()
	clear(x.tried)
	x.changed = true
}

func keyOf(row *engine.Row) losses.Key {
	return losses.Key{ChainID: row.ChainID, TxHash: row.Result.Landed}
}

// of is the row's investigation, unless that was of another block. The lock is held.
func (x *Index) of(row *engine.Row) *store.Trade {
	t, r := x.known[keyOf(row)], row.Result
	if t == nil || t.Block != r.Block || (!r.BlockTime.IsZero() && !t.Time.Equal(r.BlockTime)) {
		return nil
	}
	return t
}

func (x *Index) hasOwnSettings(t *store.Trade, row *engine.Row) bool {
	return isCurrent(t, withRecord(x.settings, row.Case))
}

// TradeOf is a row's trade, unless that was investigated elsewhere with other settings.
func (x *Index) TradeOf(row *engine.Row) *losses.Trade {
	x.mu.Lock()
	defer x.mu.Unlock()
	t := x.of(row)
	if t == nil || t.Cause == forensics.NotATrade {
		return nil
	}
	if failure, tried := x.tried[t.Key]; (tried && failure == "") || x.hasOwnSettings(t, row) {
		return &t.Trade
	}
	return nil
}
