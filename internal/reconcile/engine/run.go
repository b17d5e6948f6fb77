package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/reconcile"
)

const (
	// tick is how often Follow looks at its records, and the most often that anything is published.
	tick = 100 * time.Millisecond
	// scanCost is the pause, for each row, between scans for what is due.
	scanCost = 10 * time.Microsecond
)

// Check reads the records to their ends, and reconciles them once. Until it returns there is only Progress to show.
func (e *Engine) Check(ctx context.Context) (*Snapshot, error) {
	defer e.tracker.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	e.tracker.PollOnce(ctx)
	if err := e.readAll(); err != nil {
		return nil, err
	}
	e.tracker.PollOnce(ctx) // the records may have called for public endpoints
	for ctx.Err() == nil && !e.tracker.Ready(e.chains()...) {
		wait.For(ctx, time.Millisecond)
	}
	var checks sync.WaitGroup
	for _, chainID := range e.chains() {
		checks.Go(func() { e.checkChain(ctx, chainID) })
	}
	checks.Wait()
	return e.Publish(), ctx.Err()
}

func (e *Engine) checkChain(ctx context.Context, chainID uint64) {
	e.runPass(ctx, chainID, once)
	// What a search found in an earlier run may now have turned out to be another execution's.
	e.runPass(ctx, chainID, once)
	e.sweep(ctx, chainID)
	e.runPass(ctx, chainID, once)
	// Linking shows whose calldata is needed to find a retry, and then which duplicates want words or a second opinion.
	for _, isNeeded := range []bool{e.mayHaveRetry(), len(e.options.Pool.Clients) > 1 || e.sharesAHash()} {
		if isNeeded {
			e.Publish()
			e.runPass(ctx, chainID, once)
		}
	}
	e.assessRisks(ctx, chainID)
}

// mayHaveRetry reports whether there is anything that a plain success could be found to repeat.
func (e *Engine) mayHaveRetry() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.ContainsFunc(e.entries, func(en *entry) bool {
		return en.Mined() && (en.Result.Verdict == reconcile.FalseNegative || en.Execution.Reference != "")
	})
}

// sharesAHash reports whether a plain success may be a duplicate.
func (e *Engine) sharesAHash() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := map[common.Hash]bool{}
	for _, en := range e.entries {
		if !en.Mined() {
			continue
		}
		if seen[en.Result.Landed] {
			return true
		}
		seen[en.Result.Landed] = true
	}
	return false
}

func (e *Engine) readAll() error {
	if !e.Snapshot().Loading {
		return nil
	}
	for _, feed := range e.records.feeds {
		if err := feed.ReadAll(); err != nil {
			return err
		}
	}
	e.restore(e.load())
	if e.options.Sweep {
		e.restoreSwept()
	}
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
	for _, chainID := range e.chains() {
		e.runPass(ctx, chainID, once)
	}
	return e.Publish(), ctx.Err()
}

// Follow keeps the verdicts current, as the records and the chains grow, until ctx ends.
// It fails only if a record cannot be read at the start.
func (e *Engine) Follow(ctx context.Context) error {
	var jobs backgroundJobs
	defer e.tracker.Wait()
	defer jobs.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	jobs.Go(func() { e.publishChanges(ctx) })
	if !e.options.isWatcher() {
		jobs.Go(func() { e.followWatcher(ctx) })
	}

	var scanned time.Time
	for first := true; ctx.Err() == nil; first = false {
		e.tracker.KeepPolling(ctx)
		gained, err := e.pollRecords(first)
		if err != nil {
			return err
		}
		e.problems.Set("acknowledgements", e.refreshAcks())
		e.refreshTrades()
		// A scan takes as long as the record is, so a long one is scanned less often.
		scanDue := gained || time.Since(scanned) > time.Duration(len(e.Snapshot().Rows))*scanCost
		if scanDue && !e.records.loading {
			scanned = time.Now()
			e.startJobs(ctx, &jobs)
		}
		if !e.records.behind {
			wait.For(ctx, tick)
		}
	}
	return nil
}

// pollRecords takes in what has been written, and reports whether there was anything.
func (e *Engine) pollRecords(first bool) (gained bool, err error) {
	for _, feed := range e.records.feeds {
		err := feed.Poll(e.options.Now())
		if err != nil && first {
			return false, err
		}
		e.problems.Set(feed.Held().Source(), err)
	}
	wasLoading := e.records.loading
	changed := e.load()
	if first {
		e.Publish() // the rows show before the store is read
	}
	e.restore(changed)
	if wasLoading && !e.records.loading && e.options.Sweep {
		e.restoreSwept()
	}
	return len(changed) > 0, nil
}

// startJobs keeps a long sweep from holding up verdicts, and one chain another.
func (e *Engine) startJobs(ctx context.Context, jobs *backgroundJobs) {
	chainIDs := e.chains()
	// A live console goes on without a chain, and picks it up when it answers.
	isReady := func(id uint64) bool { return e.tracker.Ready(id) }
	if !slices.ContainsFunc(chainIDs, isReady) {
		return
	}
	for _, id := range chainIDs {
		jobs.startUnlessRunning(job{"pass", id}, func() { e.runPass(ctx, id, live) })
		jobs.startUnlessRunning(job{"sweep", id}, func() { e.sweep(ctx, id) })
		jobs.startUnlessRunning(job{"risks", id}, func() {
			e.assessRisks(ctx, id)
			wait.For(ctx, time.Second) // each look goes through all the rows
		})
	}
}

type job struct {
	kind    string
	chainID uint64
}

type backgroundJobs struct {
	sync.WaitGroup
	running sync.Map
}

func (b *backgroundJobs) startUnlessRunning(j job, work func()) {
	if _, running := b.running.LoadOrStore(j, true); running {
		return
	}
	b.Go(func() {
		defer b.running.Delete(j)
		work()
	})
}

func (e *Engine) refreshTrades() {
	if e.options.Trades != nil && e.options.Trades.Refresh() {
		e.markDirty()
	}
}

// chains lists those that there is work on. Zero stands for a chain that is not known.
func (e *Engine) chains() (ids []uint64) {
	add := func(id uint64) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	o, defaultChain := e.options, e.tracker.DefaultChain()
	e.mu.Lock()
	for _, en := range e.entries {
		add(cmp.Or(en.Execution.ChainID, defaultChain))
	}
	e.mu.Unlock()

	// Wallets are swept wherever there is an endpoint, unless a record says where they act.
	sweepsWallets := o.Sweep && len(o.Policy.Agents) > 0 && (len(ids) == 0 || o.isWatcher())
	if !sweepsWallets {
		return ids
	}
	for _, status := range e.tracker.Statuses() {
		if o.Pool.ChainID == 0 && status.ChainID != 0 {
			add(status.ChainID)
		}
	}
	if len(ids) == 0 || o.Pool.ChainID != 0 {
		add(defaultChain)
	}
	return ids
}
