// Package watch runs the engine with nobody at the keyboard: it investigates each new trade, and says what it finds.
//
// Its jobs and the alerts that it has sent are in the store, so it may be killed at any moment.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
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
	// Forensics has the thresholds and prices of its investigations.
	Forensics forensics.Options
	// Listener is nil to serve nothing. Token is the bearer token that its callers must send.
	Listener net.Listener
	Token    string
	Log      *slog.Logger
}

// A Watcher runs once.
type Watcher struct {
	Options
	engine       *engine.Engine
	investigator *investigator.Investigator
	bookmarks    bookmarks
	store        *store.Store
	grace        time.Duration
	courier      alert.Courier
	metrics      *metrics
	// since is when the store was first watched, and started when this run began.
	since, started time.Time

	// newJob is rung when there is a new job, and newEvent when there is a new event.
	newJob, newEvent bell

	mu       sync.Mutex
	problems map[string]string
	status   store.Watcher
}

// New takes the options of the engine that it will run.
func New(e engine.Options, o Options) (*Watcher, error) {
	w := &Watcher{
		Options:   o,
		bookmarks: bookmarks{e.Store},
		store:     e.Store,
		grace:     e.Policy.Grace,
		started:   time.Now(),
		problems:  map[string]string{},
	}
	e.Bookmarks = w.bookmarks
	e.Risks = true
	e.Problems = &problems.List{StorePath: e.Store.Path(), StoreRecovers: true}
	var err error
	w.engine, err = engine.New(e)
	if err != nil {
		return nil, err
	}
	s := w.engine.Snapshot()
	// The place is kept before any endpoint is asked, since none may answer before the next restart.
	w.since, err = w.bookmarks.begin(s.Sources, e.Policy.Agents, w.started)
	if err := errors.Join(err, w.store.HurryJobs(w.started)); err != nil {
		return nil, errors.Join(err, w.engine.Close())
	}
	w.investigator = investigator.New(e, o.Forensics)
	w.investigator.Records = w.engine.Snapshot
	w.investigator.Unattended = true
	w.status = store.Watcher{
		PID:     os.Getpid(),
		Started: w.started.UTC().Truncate(time.Second),
		Setup:   setupOf(e, s.Sources),
		Records: s.Sources,
		Wallets: s.Wallets,
	}
	w.courier = alert.Courier{Store: w.store, Receivers: o.Receivers, Quiet: o.Quiet, Report: w.delivered}
	w.metrics = newMetrics(w)
	return w, nil
}

// Snapshot is the engine's.
func (w *Watcher) Snapshot() *engine.Snapshot { return w.engine.Snapshot() }

// Run goes on until ctx ends. It fails only if a record cannot be read at the start, or it cannot serve.
func (w *Watcher) Run(ctx context.Context) error {
	defer w.engine.Close()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.engine.Follow(ctx) })
	for _, duty := range []func(context.Context){w.observe, w.work, w.heartbeat, w.courier.Run} {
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
	before, wasFailing := w.problems[what]
	if err == nil {
		if wasFailing {
			delete(w.problems, what)
			w.Log.Info("working again", "what", what)
		}
		return
	}
	if problem := what + ": " + err.Error(); problem != before {
		w.problems[what] = problem
		w.Log.Warn("failing", "what", what, "error", err)
	}
}

func (w *Watcher) delivered(to *alert.Receiver, events int, err error) {
	outcome := "failed"
	w.report("delivering to "+to.String(), err)
	if err == nil {
		outcome = "delivered"
		w.Log.Info("delivered", "to", to.String(), "events", events)
	}
	w.metrics.deliveries.WithLabelValues(outcome).Inc()
}
