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
	lookEvery             = 200 * time.Millisecond
	firstRetry, lastRetry = time.Second, 5 * time.Minute
	// A burst that never pauses is sent after so many times the quiet that would end it.
	maxQuiets = 5
)

// A Courier takes what is in the outbox to each receiver, in order and at least once. Nothing is dropped, however long one fails.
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
	var peers []string
	for _, other := range c.Receivers {
		if other.takes == r.takes {
			peers = append(peers, other.id())
		}
	}
	most, retry := r.most, time.Duration(0)
	for rest := time.Duration(0); wait.For(ctx, rest); {
		events, err := c.burst(ctx, r, most, retry > 0)
		if rest = lookEvery; err == nil && len(events) == 0 {
			continue
		} else if err == nil {
			sending, done := withGrace(ctx)
			rest, err = r.send(sending, events)
			done()
		}
		if err == nil {
			err = c.Store.Taken(r.id(), r.takes, events[len(events)-1].Number, peers)
		}
		if no, ok := errors.AsType[*refusal](err); ok && no.status == http.StatusRequestEntityTooLarge {
			most = max(1, len(events)/2)
		}
		if retry = max(firstRetry, min(2*retry, lastRetry)); err == nil {
			retry = 0
		}
		c.Report(r, len(events), err)
		rest = max(rest, retry, r.pace)
	}
}

// burst waits until no more is arriving, unless what there is has waited already.
func (c Courier) burst(ctx context.Context, r *Receiver, most int, late bool) ([]store.Event, error) {
	for quiets, had := 0, 0; ; quiets++ {
		events, err := c.Store.Untaken(r.id(), r.takes, most)
		if err != nil || late || len(events) == had || len(events) == most || quiets == maxQuiets {
			return events, err
		}
		if had = len(events); !wait.For(ctx, c.Quiet) {
			return nil, nil // they stay in the outbox
		}
	}
}

// partingPatience lets a request that is under way at a stop be answered, so that the next run does not repeat it.
const partingPatience = 3 * time.Second

func withGrace(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(partingPatience, cancel) })
	return lasting, func() { stop(); cancel() }
}
