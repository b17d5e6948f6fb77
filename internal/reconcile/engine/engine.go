// Package engine keeps the verdicts on some records current: it follows them, schedules
// what is to be gathered, stores it, and publishes snapshots. The console, check and watch all drive it.
package engine

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// Options say what to reconcile, and against what.
type Options struct {
	// Records are paths of record files and of flight logs' folders.
	// Feeds are other sources, which the engine then owns.
	Records []string
	Feeds   []Feed
	Reading record.Options

	Pool   *endpoints.Pool
	Policy reconcile.Policy
	Store  *store.Store
	// Problems, unless nil, is a list to share with other parts of the process.
	Problems *problems.List
	// Trades, unless nil, gives each row its investigation.
	Trades Trades

	// Acks is a file to keep acknowledgements in, or "" for the store. Author signs them.
	Acks, Author string

	// Refresh fetches again what is stored as final. CrossCheck puts every verdict to a second endpoint.
	Refresh, CrossCheck bool

	// Brief leaves a plain success that is confirmed without its words and effects, which halves its calls.
	Brief bool

	// Risks reads what puts the wallets at risk. AllRisks does so however many agents the record has.
	Risks, AllRisks bool

	// Thorough is as in gather.Options. Tokens are the operator's dollar tokens, which searches watch too.
	Thorough bool
	Tokens   []common.Address
	// EtherUSD, unless zero, is the operator's price for statements.
	EtherUSD float64

	// Sweep also looks for actions that no record reports: from FromBlock, or
	// if that is nil from the record's first block.
	Sweep     bool
	FromBlock *uint64
	// Since, unless zero, is how far back a sweep goes when there is neither.
	Since time.Time
	// SweepGrace is how long an agent has to report an action.
	SweepGrace time.Duration
	// AllowGaps accepts a sweep that the endpoint could not serve in full.
	AllowGaps bool
	// MaxSwept, unless zero, is the most agents that are swept.
	MaxSwept int
	// Bookmarks is set by the store's one watcher, whose sweeps go on from them.
	Bookmarks sweep.Bookmarks

	Now func() time.Time
}

// HasRecord reports whether there is anything to read.
func (o Options) HasRecord() bool { return len(o.Records)+len(o.Feeds) > 0 }

// HasWork reports whether there is a record to read, or a wallet to follow.
func (o Options) HasWork() bool { return o.HasRecord() || (o.Sweep && len(o.Policy.Agents) > 0) }

func (o Options) gathering() gather.Options {
	return gather.Options{Policy: o.Policy, Thorough: o.Thorough, Tokens: o.Tokens, Now: o.Now}
}

func (o Options) isWatcher() bool { return o.Bookmarks != nil }

// Trades knows the investigations.
type Trades interface {
	// Refresh reports whether there are any new ones, from this process or another.
	Refresh() (changed bool)
	// TradeOf is nil unless the row has been investigated, and is a trade.
	TradeOf(row *Row) *losses.Trade
}

// An Engine runs once, by Check or by Follow.
type Engine struct {
	options  Options
	tracker  *endpoints.Tracker
	sweeper  *sweep.Sweeper
	cache    *cache
	acks     *triage.Book
	problems *problems.List

	snapshot atomic.Pointer[Snapshot]
	changed  chan struct{}
	// dirty is set when the rows may differ from the snapshot's.
	dirty atomic.Bool
	// watcher is nil unless one has run on the store, and this engine is not it.
	watcher atomic.Pointer[WatcherStatus]

	mu      sync.Mutex
	records *records
	// entries are the records' executions, in order, and swept those that a sweep found.
	entries  []*entry
	swept    []*entry
	sweptIDs map[string]*entry
	// rotated has the swept actions that only an earlier version of a record accounts for.
	rotated   map[string]bool
	standings map[sweep.Key]standing
	results   latestResults
}

// New opens the records. It reads nothing yet.
func New(o Options) (*Engine, error) {
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Problems == nil {
		o.Problems = &problems.List{StorePath: o.Store.Path()}
	}
	e := &Engine{
		options:  o,
		tracker:  endpoints.NewTracker(o.Pool, o.Store, o.Problems),
		cache:    &cache{store: o.Store, problems: o.Problems, policy: o.Policy, chainID: o.Pool.ChainID},
		acks:     newAckBook(o),
		problems: o.Problems,
		changed:  make(chan struct{}, 1),
		sweptIDs: map[string]*entry{},
		rotated:  map[string]bool{},

		standings: map[sweep.Key]standing{},
		results:   latestResults{},
	}
	e.sweeper = sweep.New(sweep.Options{
		Options:   o.gathering(),
		Store:     o.Store,
		Problems:  o.Problems,
		Cache:     e.cache,
		FromBlock: o.FromBlock,
		Since:     o.Since,
		Refresh:   o.Refresh,
		Dated:     !o.HasRecord(),
		Bookmarks: o.Bookmarks,
	})
	if err := e.refreshAcks(); err != nil {
		return nil, err
	}
	var err error
	e.records, err = openRecords(o, e.markDirty)
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.Publish()
	return e, nil
}

// Close releases the records.
func (e *Engine) Close() error { return e.records.close() }

// Snapshot is the latest published state.
func (e *Engine) Snapshot() *Snapshot { return e.snapshot.Load() }

// Changed signals that there is a newer snapshot. It serves one listener.
func (e *Engine) Changed() <-chan struct{} { return e.changed }

func (e *Engine) markDirty() { e.dirty.Store(true) }

// Recheck gathers these executions afresh, ignoring stored evidence. With no
// keys, it asks again about all whose evidence is not final, and reads the risks again.
func (e *Engine) Recheck(keys ...Key) {
	e.tracker.PollNow()
	e.mu.Lock()
	defer e.mu.Unlock()
	for en := range e.allEntries {
		if len(keys) == 0 && !en.settled {
			en.due = true
		} else if slices.Contains(keys, keyOf(en.Execution)) {
			en.askAfresh()
		}
	}
	if len(keys) == 0 {
		for _, book := range e.records.books {
			book.AuditAgain()
		}
		for key, s := range e.standings {
			s.readAt = time.Time{}
			e.standings[key] = s
		}
	}
	e.markDirty()
}

// allEntries needs the lock held.
func (e *Engine) allEntries(yield func(*entry) bool) {
	for _, list := range [][]*entry{e.entries, e.swept} {
		for _, en := range list {
			if !yield(en) {
				return
			}
		}
	}
}
