// Package watch runs the engine with nobody at the keyboard: it investigates each new trade, and says what it finds.
//
// It holds nothing that it cannot work out again. What it has said and what it has yet to do
// are in the store, so it may be killed at any moment.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
)

// Options say what to tell, and whom.
type Options struct {
	Receivers []*alert.Receiver
	// Quiet is the pause that ends a burst of alerts.
	Quiet time.Duration
	// OnStart also alerts when an investigation that nobody asked for starts.
	OnStart bool
	// MaxAge is how long a record may have nothing new, or zero for ever. DownAfter is how long an endpoint may fail.
	MaxAge, DownAfter time.Duration
	// Keep, unless nil, picks the rows to investigate and alert on.
	Keep func(*engine.Row) bool
	// Listener is nil to serve nothing. Token is what its callers must bear.
	Listener net.Listener
	Token    string
	Log      *slog.Logger
}

// A Watcher runs once.
type Watcher struct {
	Options
	engine  *engine.Engine
	store   *store.Store
	grace   time.Duration
	courier alert.Courier
	metrics *metrics
	// since is when the store was first watched, and started when this run began.
	since, started time.Time

	// queued is rung when there is a new job, and spoke when there is a new event.
	queued, spoke bell

	mu       sync.Mutex
	problems map[string]string
	status   store.Watcher
}

// New takes the options of the engine that it will run.
func New(e engine.Options, o Options) (w *Watcher, err error) {
	w = &Watcher{Options: o, store: e.Store, grace: e.Policy.Grace, started: time.Now(), problems: map[string]string{}}
	// The place is kept before any endpoint is asked, since none may answer before the next restart.
	w.since, err = w.store.WatchedSince("", w.started)
	for _, agent := range e.Policy.Agents {
		_, failure := w.store.WatchedSince(show.Hex(agent), w.started)
		err = errors.Join(err, failure)
	}
	if err := errors.Join(err, w.store.HurryJobs(w.started)); err != nil {
		return nil, err
	}
	e.Watching, e.Brief = true, true
	if w.engine, err = engine.New(e); err != nil {
		return nil, err
	}
	s := w.engine.Snapshot()
	w.status = store.Watcher{PID: os.Getpid(), Started: w.started.UTC().Truncate(time.Second), Setup: w.engine.Setup(), Records: s.Sources, Wallets: s.Wallets}
	w.courier, w.metrics = alert.Courier{Store: w.store, Receivers: o.Receivers, Quiet: o.Quiet, Report: w.delivered}, newMetrics(w)
	return w, nil
}

// Snapshot is the engine's.
func (w *Watcher) Snapshot() *engine.Snapshot { return w.engine.Snapshot() }

// Run goes on until ctx ends. It fails only if a record cannot be read at the start, or it cannot serve.
func (w *Watcher) Run(ctx context.Context) error {
	defer w.engine.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.engine.Follow(ctx) })
	for _, duty := range []func(context.Context){w.observe, w.work, w.beat, w.courier.Run} {
		group.Go(func() error { duty(ctx); return nil })
	}
	if w.Listener != nil {
		group.Go(func() error { return w.serve(ctx) })
	}
	err := group.Wait()
	status := w.refreshStatus()
	status.Stopped = true
	return errors.Join(err, w.store.SaveWatcher(&status))
}

// report logs when something starts to fail, fails differently, or works again.
func (w *Watcher) report(what string, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if before, was := w.problems[what]; err == nil && was {
		delete(w.problems, what)
		w.Log.Info("working again", "what", what)
	} else if err != nil && before != what+": "+err.Error() {
		w.problems[what] = what + ": " + err.Error()
		w.Log.Warn("failing", "what", what, "error", err)
	}
}

func (w *Watcher) delivered(to *alert.Receiver, events int, err error) {
	outcome := "failed"
	if w.report("delivering to "+to.String(), err); err == nil {
		outcome = "delivered"
		w.Log.Info("delivered", "to", to.String(), "events", events)
	}
	w.metrics.deliveries.WithLabelValues(outcome).Inc()
}

func (w *Watcher) beat(ctx context.Context) {
	for ; ctx.Err() == nil; wait.For(ctx, store.Heartbeat) {
		status := w.refreshStatus()
		w.report(writing, w.store.SaveWatcher(&status))
	}
}

// writing is the problem that makes the watcher useless.
const writing = "writing to the store"

func (w *Watcher) refreshStatus() store.Watcher {
	s, lineages := w.engine.Snapshot(), w.engine.Lineages()
	queued, undelivered, err := w.store.Backlog()
	w.report("reading the store", err)
	w.mu.Lock()
	defer w.mu.Unlock()
	status := &w.status
	status.Seen, status.Queued, status.Undelivered, status.Lag = time.Now().UTC(), queued, undelivered, lag(s)
	status.Online = len(s.Endpoints) > 0 && allUp(s) && !s.SweepFailed() && s.UncheckedCause == ""
	status.Lineages, status.Problems = lineages, slices.Sorted(maps.Values(w.problems))
	return *status
}

func allUp(s *engine.Snapshot) bool {
	return !slices.ContainsFunc(s.Endpoints, func(ep engine.EndpointStatus) bool { return !ep.Up })
}

// lag is the most blocks by which any sweep trails its chain.
func lag(s *engine.Snapshot) (blocks uint64) {
	for _, c := range s.Sweeps {
		for _, ep := range s.Endpoints {
			if ep.ChainID == c.ChainID && c.Span != nil && ep.Head > c.Span.To {
				blocks = max(blocks, ep.Head-c.Span.To)
			}
		}
	}
	return blocks
}

// A bell wakes all who are waiting for it.
type bell struct {
	mu   sync.Mutex
	rung chan struct{}
}

// next is closed at the next ring. Take it before looking, and no ring is missed.
func (b *bell) next() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung == nil {
		b.rung = make(chan struct{})
	}
	return b.rung
}

func (b *bell) ring() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.rung != nil {
		close(b.rung)
		b.rung = nil
	}
}
