// Package engine follows records, gathers evidence, judges, persists, and
// publishes what changed. The console and check both drive it.
package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// Options say what to reconcile, and against what.
type Options struct {
	// Records are paths of record files and of flight logs' folders. Feeds are other sources, which the engine then owns.
	Records []string
	Feeds   []Feed
	Reading record.Options
	// Endpoints are in order of preference. With none, a well-known chain uses its public one.
	Endpoints []*rpc.Client
	// ChainID is the chain of executions that name none. Zero means the only one that the endpoints serve.
	ChainID   uint64
	Policy    reconcile.Policy
	Forensics forensics.Options
	Store     *store.Store
	// EAS, unless zero, is the contract that anchors are read from, in place of each chain's well-known one.
	EAS common.Address

	// Acks is a file to keep acknowledgements in, or "" for the store. Author signs them.
	Acks, Author string

	// Sweep also looks for actions that no record reports: from FromBlock, or
	// if that is nil from the record's first block.
	Sweep     bool
	FromBlock *uint64
	// Since, unless zero, is how far back a sweep goes when there is neither.
	Since time.Time
	// MaxSwept, unless zero, is the most agents that are swept.
	MaxSwept int

	// Watching is for the store's one watcher: sweeps go on from its bookmarks, and no investigation is held in memory.
	Watching bool

	// Brief keeps the rows' explanations out of memory, to be asked for one at a time by Detail.
	Brief bool
	// OutlineAbove, unless zero, is for Check: with more executions than that, rows lack their particulars too.
	OutlineAbove int

	// Poll is how often Follow asks each endpoint for its head. Zero picks by endpoint.
	Poll time.Duration
	Now  func() time.Time
}

// tick is how often Follow looks at its records, and the most often that anything is published.
const tick = 100 * time.Millisecond

// lookCost is the pause, for each row, between looks for what is due.
const lookCost = 10 * time.Microsecond

// An Engine runs once, by Check or by Follow.
type Engine struct {
	options Options
	feeds   []Feed
	acks    *triage.Book
	books   []*logbook.Book
	briefer reconcile.Briefer
	trades  tradeBook

	snapshot atomic.Pointer[Snapshot]
	changed  chan struct{}
	// dirty is set when the rows have changed, and touched when only the chains have.
	dirty, touched atomic.Bool
	// heldBack is set while a row is waiting for time to pass before it shows.
	heldBack  atomic.Bool
	outlining atomic.Bool

	mu      sync.Mutex
	entries []*entry
	swept   []*entry
	index   index
	// byPlace has each entry by its feed and its place there.
	byPlace   [][]*entry
	sweptIDs  map[string]*entry
	endpoints []*endpoint
	coverage  map[sweepKey]*Coverage
	rejected  []record.Rejection
	notes     []string
	awaited   []string
	// By source: its latest execution's time, and when it last changed.
	latest, modified map[string]time.Time
	// partial is set while a record is known to lack executions, so that nothing can be called missing from it.
	partial     bool
	problems    map[string]string // by what they are about
	loading     bool
	following   bool
	lastChecked *Checked
	// watcher is nil unless one has run on the store, and this engine is not it.
	watcher *WatcherStatus
}

// New opens the records. It reads nothing yet.
func New(options Options) (*Engine, error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	e := &Engine{
		options: options, changed: make(chan struct{}, 1), loading: true,
		index: newIndex(), sweptIDs: map[string]*entry{}, lastChecked: neverChecked, coverage: map[sweepKey]*Coverage{}, problems: map[string]string{},
		latest: map[string]time.Time{}, modified: map[string]time.Time{},
	}
	e.trades.known, e.trades.tried = map[losses.Key]*store.Trade{}, map[losses.Key]string{}
	if options.Acks != "" {
		e.acks = triage.NewBook(triage.NewFile(options.Acks))
	} else {
		e.acks = triage.NewBook(options.Store.Triage())
	}
	if err := e.refreshAcks(); err != nil {
		return nil, err
	}
	if err := e.openFeeds(); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.byPlace = make([][]*entry, len(e.feeds))
	for _, client := range options.Endpoints {
		e.endpoints = append(e.endpoints, &endpoint{client: client})
	}
	e.publish()
	return e, nil
}

// Close releases the records.
func (e *Engine) Close() (err error) {
	for _, feed := range e.feeds {
		err = errors.Join(err, feed.Close())
	}
	return err
}

// Snapshot is the latest published state.
func (e *Engine) Snapshot() *Snapshot { return e.snapshot.Load() }

// Changed signals that there is a newer snapshot. It serves one listener.
func (e *Engine) Changed() <-chan struct{} { return e.changed }

// Recheck gathers these executions afresh, ignoring stored evidence. With no
// keys, it asks again about all whose evidence is not final.
func (e *Engine) Recheck(keys ...Key) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, en := range slices.Concat(e.entries, e.swept) {
		if len(keys) == 0 {
			en.due = en.due || !en.settled
		} else if slices.Contains(keys, keyOf(en.execution)) {
			en.due, en.fresh = true, true
		}
	}
	if len(keys) == 0 {
		for _, book := range e.books {
			book.AuditAgain()
		}
	}
	e.dirty.Store(true)
}

// Check reads the records to their ends, and reconciles them once. Until it returns there is only Progress to show.
func (e *Engine) Check(ctx context.Context) (*Snapshot, error) {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()

	probe := func() {
		for _, ep := range e.unstarted() {
			background.Go(func() { e.refresh(ctx, ep) })
		}
	}
	probe()
	if err := e.readAll(); err != nil {
		return nil, err
	}
	probe()

	for ctx.Err() == nil && !e.connected() {
		wait.For(ctx, time.Millisecond)
	}
	var lanes sync.WaitGroup
	for _, chainID := range e.lanes() {
		lanes.Go(func() {
			e.reconcile(ctx, chainID, false)
			// A stored find may now have turned out to be another execution's.
			e.reconcile(ctx, chainID, false)
			e.sweep(ctx, chainID)
			e.reconcile(ctx, chainID, false)
			if len(e.options.Endpoints) > 1 {
				e.deepen()
				e.publish() // linking shows the duplicates, which then want their own second opinion
			}
			e.reconcile(ctx, chainID, false)
		})
	}
	lanes.Wait()
	e.deepen()
	return e.publish(), ctx.Err()
}

func (e *Engine) readAll() error {
	if !e.Snapshot().Loading {
		return nil
	}
	for _, feed := range e.feeds {
		if err := feed.ReadAll(); err != nil {
			return err
		}
	}
	e.load()
	e.refreshTrades()
	return nil
}

// Recall reads the records, and gives each execution its stored verdict. It asks no endpoint, and Check may follow it.
// What earlier sweeps found is brought back too, whether or not it is to sweep.
func (e *Engine) Recall(ctx context.Context) (*Snapshot, error) {
	if err := e.readAll(); err != nil {
		return nil, err
	}
	e.restoreSwept()
	for _, chainID := range e.lanes() {
		e.reconcile(ctx, chainID, false)
	}
	return e.publish(), ctx.Err()
}

// Follow keeps the verdicts current, as the records and the chains grow, until ctx ends.
// It fails only if a record cannot be read at the start.
func (e *Engine) Follow(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()
	e.mu.Lock()
	e.following = true
	e.mu.Unlock()
	background.Go(func() { e.publishChanges(ctx) })

	// A long sweep must not hold up verdicts, nor one chain another.
	type job struct {
		chainID uint64
		sweep   bool
	}
	var running sync.Map
	launch := func(j job, work func()) {
		if _, busy := running.LoadOrStore(j, true); !busy {
			background.Go(func() {
				defer running.Delete(j)
				work()
			})
		}
	}
	var looked, heard time.Time
	for first := true; ctx.Err() == nil; first = false {
		for _, ep := range e.unstarted() {
			background.Go(func() { e.poll(ctx, ep) })
		}
		for _, feed := range e.feeds {
			err := feed.Poll(e.options.Now())
			if err != nil && first {
				return err
			}
			e.setProblem(feed.Held().Source(), err)
		}
		e.setProblem("acknowledgements", e.refreshAcks())
		// Looking for what is due takes as long as the record is, so a long one is looked through less often.
		gained, behind, loading := e.load()
		if e.refreshTrades(); !e.options.Watching && time.Since(heard) > max(reliefEvery, time.Duration(len(e.Snapshot().Rows))*lookCost) {
			e.hearWatcher()
			heard = time.Now()
		}
		if !loading && (gained || time.Since(looked) > time.Duration(len(e.Snapshot().Rows))*lookCost) && e.connected() {
			looked = time.Now()
			for _, chainID := range e.lanes() {
				launch(job{chainID, false}, func() { e.reconcile(ctx, chainID, true) })
				launch(job{chainID, true}, func() { e.sweep(ctx, chainID) })
			}
		}
		if !behind {
			wait.For(ctx, tick)
		}
	}
	return nil
}

// setProblem shows a fault that does not stop the engine, or with nil clears it.
func (e *Engine) setProblem(about string, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	before := e.problems[about]
	if err == nil {
		delete(e.problems, about)
	} else {
		e.problems[about] = err.Error()
	}
	if e.problems[about] != before {
		e.dirty.Store(true)
	}
}
