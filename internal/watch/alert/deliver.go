package alert

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/store"
)

const (
	lookEvery  = 200 * time.Millisecond
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// A burst that never pauses is sent after this many quiet periods.
	maxQuiets = 5
)

// A Courier delivers the outbox to each receiver, in order and at least once.
// Nothing is dropped, however long a receiver fails.
type Courier struct {
	Store     *store.Store
	Receivers []*Receiver
	// Quiet is the pause that ends a burst.
	Quiet time.Duration
	// Report is told how each attempt went.
	Report func(r *Receiver, events int, err error)
}

// Takes reports whether any receiver is for a kind of event.
func (c Courier) Takes(kind string) bool {
	return slices.ContainsFunc(c.Receivers, func(r *Receiver) bool { return r.takes == kind })
}

// Run goes on until ctx ends. One receiver's failure holds up no other.
func (c Courier) Run(ctx context.Context) {
	var running sync.WaitGroup
	started := map[string]bool{}
	for _, r := range c.Receivers {
		if !started[r.id()] {
			started[r.id()] = true
			running.Go(func() { c.serve(ctx, r) })
		}
	}
	running.Wait()
}

func (c Courier) serve(ctx context.Context, r *Receiver) {
	limit := r.maxEvents
	var pause, backoff time.Duration
	for wait.For(ctx, pause) {
		pause = lookEvery
		events, err := c.nextBurst(ctx, r, limit, backoff > 0)
		if err == nil && len(events) == 0 {
			continue
		}
		if err == nil {
			pause, err = c.deliver(ctx, r, events)
		}
		if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusRequestEntityTooLarge {
			limit = max(1, len(events)/2)
		}
		if err == nil {
			backoff = 0
		} else {
			backoff = max(firstRetry, min(2*backoff, lastRetry))
		}
		c.Report(r, len(events), err)
		pause = max(pause, backoff, r.minInterval)
	}
}

// deliver sends events, and notes that the receiver has them. It returns how long the receiver asks us to wait.
func (c Courier) deliver(ctx context.Context, r *Receiver, events []store.Event) (time.Duration, error) {
	ctx, cancel := withGrace(ctx)
	defer cancel()
	pause, err := r.send(ctx, events)
	if err != nil {
		return pause, err
	}
	var sameKind []string
	for _, other := range c.Receivers {
		if other.takes == r.takes {
			sameKind = append(sameKind, other.id())
		}
	}
	return pause, c.Store.MarkDelivered(r.id(), r.takes, events[len(events)-1].Number, sameKind)
}

// nextBurst returns the undelivered events once no more are arriving, or at once for a retry.
func (c Courier) nextBurst(ctx context.Context, r *Receiver, limit int, isRetry bool) ([]store.Event, error) {
	previous := 0
	for quiets := 0; ; quiets++ {
		events, err := c.Store.Undelivered(r.id(), r.takes, limit)
		if err != nil || isRetry || len(events) == previous || len(events) == limit || quiets == maxQuiets {
			return events, err
		}
		previous = len(events)
		if !wait.For(ctx, c.Quiet) {
			return nil, nil // they stay in the outbox
		}
	}
}

// shutdownGrace lets a request that is under way at a stop be answered, so that the next run does not repeat it.
const shutdownGrace = 3 * time.Second

func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
	return lasting, func() { stop(); cancel() }
}
