package engine

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// maxOthers is how many investigations of transactions outside the records are listed.
const maxOthers = 200

// A tradeBook is what is known of investigations, by any process. Its lock comes after the engine's.
type tradeBook struct {
	mu    sync.Mutex
	known map[losses.Key]*store.Trade
	// order has them oldest first, with any that have since been replaced.
	order []*store.Trade
	mark  int64
	// tried has those that this process has investigated, with the error if it failed.
	tried map[losses.Key]string
}

func (b *tradeBook) put(t *store.Trade) { b.known[t.Key], b.order = t, append(b.order, t) }

// refreshTrades takes in what has been saved since it was last called.
func (e *Engine) refreshTrades() {
	if e.options.Watching {
		return
	}
	b := &e.trades
	b.mu.Lock()
	trades, mark, err := e.options.Store.Trades(b.mark)
	if b.mark = mark; len(trades) > 0 {
		e.dirty.Store(true)
	}
	for _, t := range trades {
		// Another process may have had other settings.
		if _, tried := b.tried[t.Key]; !tried || b.known[t.Key] == nil || b.known[t.Key].Settings == t.Settings {
			b.put(t)
		}
	}
	b.mu.Unlock()
	e.storeFailed("read", err)
}

// settingsOf is equal for options that give the same report.
func settingsOf(o forensics.Options) string {
	return fmt.Sprint(o.MinGap, o.MinUSD, o.EtherUSD, o.DollarTokens, o.Trader, o.Quote, o.QuoteAsset)
}

// Replayed reports whether an investigation had all the state that it needed.
func Replayed(t *losses.Trade) bool { return t.Loss != nil && t.Basis != "logs" }

// outdoes reports whether old, which may be nil, is of the same block as t and had state that t lacked.
func outdoes(old, t *store.Trade) bool {
	return old != nil && old.Block == t.Block && old.Time.Equal(t.Time) && ((old.Loss != nil && t.Loss == nil) || (Replayed(&old.Trade) && !Replayed(&t.Trade)))
}

// storedReplay is the report that a full replay of a transaction has given, in this block and with these options, or nil.
func (e *Engine) storedReplay(s sighting, options forensics.Options) (*forensics.Report, error) {
	key := losses.Key{ChainID: s.session.Tip.ChainID, TxHash: s.Receipt.TxHash}
	t, err := e.options.Store.Trade(key)
	if err != nil || t == nil || t.Finding == "" || !Replayed(&t.Trade) || t.Settings != settingsOf(options) {
		return nil, err
	}
	r, err := e.options.Store.Investigation(key)
	if err != nil || r == nil || r.Block != s.Receipt.BlockNumber || uint64(r.Index) != s.Receipt.Index || !r.BlockTime.Equal(s.BlockTime) {
		return nil, err
	}
	// One bundle can hold several wallets' trades.
	if wallet := cmp.Or(options.Wallet, s.Wallet); wallet != (common.Address{}) && !slices.Contains(r.Trader, wallet) {
		return nil, nil
	}
	return r, nil
}

// keep saves an investigation, unless it lacked the state that an earlier one had. report may be nil.
// It fails only for a watcher, which has nowhere else to hold it.
func (e *Engine) keep(gist *losses.Trade, report *forensics.Report, options forensics.Options) error {
	e.refreshTrades()
	b, t := &e.trades, &store.Trade{Trade: *gist, Settings: settingsOf(options)}
	if e.options.Watching {
		if old, err := e.options.Store.Trade(t.Key); err != nil || outdoes(old, t) {
			return err
		}
		return e.options.Store.SaveInvestigation(t, report)
	}
	b.mu.Lock()
	old := b.known[t.Key]
	stands := outdoes(old, t) && old.Settings == t.Settings
	if b.tried[t.Key] = ""; !stands {
		b.put(t) // even if the store cannot take it
	}
	b.mu.Unlock()
	if e.dirty.Store(true); !stands {
		e.storeFailed("write", e.options.Store.SaveInvestigation(t, report))
	}
	return nil
}

func (r *Row) tradeKey() losses.Key { return losses.Key{ChainID: r.ChainID, TxHash: r.Result.Landed} }

// of is the row's investigation, unless that was of another block. The book's lock is held.
func (b *tradeBook) of(row *Row) *store.Trade {
	t, r := b.known[row.tradeKey()], row.Result
	if t == nil || t.Block != r.Block || (!r.BlockTime.IsZero() && !t.Time.Equal(r.BlockTime)) {
		return nil
	}
	return t
}

// attachTrades gives each row its trade, unless that was investigated elsewhere with other settings.
func (e *Engine) attachTrades(rows []Row) {
	b := &e.trades
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := 0; i < len(rows) && len(b.known) > 0; i++ {
		row, t := &rows[i], b.of(&rows[i])
		if t == nil || t.Cause == forensics.NotATrade {
			continue
		}
		if failure, tried := b.tried[t.Key]; (tried && failure == "") || t.Settings == settingsOf(e.optionsFor(row.Case)) {
			row.Trade = &t.Trade
		}
	}
}

// Losses is what some rows' trades have lost, as far as they have been investigated.
type Losses struct {
	losses.Sums
	Left LeftOut
	// Todo lists, newest first, the rows that may be trades and have yet to be investigated.
	Todo []*Row
	// Others are the latest investigations of transactions that no row has.
	Others []losses.Entry
}

// LeftOut counts the rows that are not among the trades.
type LeftOut struct {
	NotTrades int `json:"notTrades"`
	// NotMined have no transaction, and NotTheAgents have somebody else's.
	NotMined     int `json:"notMined"`
	NotTheAgents int `json:"notTheAgents"`
	Unchecked    int `json:"unchecked"`
	// UnknownHashes are the reported ones among NotMined.
	UnknownHashes []common.Hash `json:"unknownHashes"`
}

// Losses sums up the trades among rows. title says what a row is about. A transaction counts once, however many rows have it.
func (e *Engine) Losses(rows []*Row, title func(*Row) string) *Losses {
	b, l := &e.trades, &Losses{}
	b.mu.Lock()
	defer b.mu.Unlock()
	var entries []losses.Entry
	for _, row := range l.Left.sift(rows) {
		t, r := b.of(row), row.Result
		failure, tried := b.tried[row.tradeKey()]
		current := t != nil && (t.Finding == "" || t.Settings == settingsOf(e.optionsFor(row.Case)))
		entry := losses.Entry{ID: row.Execution.ID, Action: title(row)}
		switch {
		case !tried && (!current || (t.Loss == nil && !t.ReplayVerified)):
			// One that could not be replayed is tried once in each run, since the endpoint may be a better one.
			l.Todo = append(l.Todo, row)
		case t == nil || (!current && failure != ""):
			entry.Trade, entry.Error = &losses.Trade{Key: row.tradeKey(), Block: r.Block, Time: r.BlockTime}, cmp.Or(failure, "it has moved to another block since")
			entries = append(entries, entry)
		case t.Cause == forensics.NotATrade && t.Loss != nil:
			l.Left.NotTrades++
		default:
			entry.Trade = &t.Trade
			entries = append(entries, entry)
		}
	}
	slices.SortStableFunc(l.Todo, func(a, b *Row) int {
		return cmp.Or(b.Result.BlockTime.Compare(a.Result.BlockTime), cmp.Compare(a.ChainID, b.ChainID), cmp.Compare(b.Result.Block, a.Result.Block))
	})
	l.Sums, l.Others = losses.Sum(entries), b.others(e.Snapshot().Rows)
	if l.Summary.USD() == 0 && (l.Left.Unchecked > 0 || l.NoneFound() || e.Snapshot().SweepFailed()) {
		l.Summary.LossUSD = nil // what could not be seen is not zero
	}
	return l
}

// NoneFound reports whether there were hashes and the chain has none of them, as on the wrong chain.
func (l *Losses) NoneFound() bool {
	return len(l.Left.UnknownHashes) > 0 && len(l.Trades)+len(l.Todo)+l.Left.NotTrades+l.Left.NotTheAgents == 0
}

// Suspects has a row for each transaction that may be a trade of the agent's.
func Suspects(rows []*Row) []*Row { return new(LeftOut).sift(rows) }

// sift returns a row for each transaction that may be a trade of the agent's, preferring one with a quote, and counts the rest.
func (left *LeftOut) sift(rows []*Row) (kept []*Row) {
	places := map[losses.Key]int{}
	for _, row := range rows {
		at, repeated := places[row.tradeKey()]
		switch r := row.Result; {
		case r.Verdict == reconcile.Unchecked:
			left.Unchecked++
		case r.Landed == common.Hash{}:
			if left.NotMined++; row.Execution.HasHash() {
				left.UnknownHashes = append(left.UnknownHashes, row.Execution.TxHash)
			}
		case r.Attribution == nil && !row.Agentless:
			left.NotTheAgents++
		case r.OnlyPaid():
			left.NotTrades++
		case !repeated:
			places[row.tradeKey()], kept = len(kept), append(kept, row)
		case kept[at].Execution.ExpectedOut == nil && row.Execution.ExpectedOut != nil:
			kept[at] = row
		}
	}
	return kept
}

func (b *tradeBook) others(rows []Row) (entries []losses.Entry) {
	held := map[*losses.Trade]bool{}
	for i := range rows {
		if t := b.of(&rows[i]); t != nil {
			held[&t.Trade] = true
		}
	}
	for _, t := range slices.Backward(b.order) {
		if b.known[t.Key] == t && t.Finding != "" && !held[&t.Trade] && len(entries) < maxOthers {
			entries = append(entries, losses.Entry{Trade: &t.Trade, Status: t.Standing()})
		}
	}
	return entries
}

// RetryTrades makes those that failed, or could not be replayed, wait to be investigated again.
func (e *Engine) RetryTrades() {
	e.trades.mu.Lock()
	defer e.trades.mu.Unlock()
	clear(e.trades.tried)
	e.dirty.Store(true)
}
