package hub

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	firstRetry = 250 * time.Millisecond
	lastRetry  = 30 * time.Second
	// shutdownGrace is how long a recorder that is ending waits for the hub.
	shutdownGrace = 5 * time.Second
)

// A Poster keeps a hub supplied with a log's signed headers, and nothing else. The log is
// its only queue: after an outage or a restart, it asks the hub what that lacks.
type Poster struct {
	client *Client
	warn   func(string)
	wake   chan struct{}

	mu     sync.Mutex
	sealed []flight.Batch

	// inSync is set while the hub is known to have all but those in sealed.
	inSync, warnedOfConflict bool
}

// NewPoster posts nothing yet.
func NewPoster(c *Client, warn func(string)) *Poster {
	return &Poster{client: c, warn: warn, wake: make(chan struct{}, 1)}
}

// Sealed tells a running poster of a batch that is in the log. It never waits.
func (p *Poster) Sealed(b flight.Batch) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sealed = append(p.sealed, b)
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// Start posts in the background, through outages. stop makes a last try.
func (p *Poster) Start(log *flight.Log) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { p.run(ctx, log) })
	return func() {
		cancel()
		running.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		if _, err := p.CatchUp(ctx, log); err != nil {
			const advice = "the log is whole, and the next flush or recorder with --hub posts what the hub lacks"
			p.warn(err.Error() + "\n" + advice)
		}
	}
}

func (p *Poster) run(ctx context.Context, log *flight.Log) {
	for pause := time.Duration(0); ; {
		wake, retry := p.wake, (<-chan time.Time)(nil)
		switch _, err := p.CatchUp(ctx, log); {
		case ctx.Err() != nil:
		case err != nil:
			if pause == 0 {
				p.warn(err.Error() + "\nrecording goes on, and the hub will be caught up")
			}
			pause = max(firstRetry, min(2*pause, lastRetry))
			wake = nil
			retry = time.After(pause)
		case pause > 0:
			p.warn("the hub " + p.client.Name() + " is caught up")
			pause = 0
		}
		select {
		case <-wake:
		case <-retry:
		case <-ctx.Done():
			return
		}
	}
}

// CatchUp returns once the hub has every batch of the log, and counts those that were new to it.
func (p *Poster) CatchUp(ctx context.Context, log *flight.Log) (posted int, err error) {
	p.mu.Lock()
	batches := p.sealed
	p.sealed = nil
	p.mu.Unlock()
	if p.inSync {
		var missing uint64
		// A hub that has lost its database says so by what it is missing.
		posted, missing, err = p.post(ctx, batches)
		if err == nil && missing == 0 {
			return posted, nil
		}
	}
	if err == nil {
		batches, err = p.lacking(ctx, log)
	}
	if err == nil {
		var more int
		more, _, err = p.post(ctx, batches)
		posted += more
	}
	p.inSync = err == nil
	return posted, err
}

// lacking always has the last batch, which shows if the hub holds another in its place.
func (p *Poster) lacking(ctx context.Context, log *flight.Log) ([]flight.Batch, error) {
	batches, err := log.Batches()
	if err != nil {
		return nil, err
	}
	if len(batches) == 0 {
		// A wrong URL is better found now than at the first seal.
		_, err := p.client.Health(ctx)
		return nil, err
	}
	standing, err := p.client.standing(ctx, log.Agent())
	if IsAbsent(err) {
		return batches, nil
	}
	if err != nil {
		return nil, err
	}
	var gaps []Gap
	if standing.Counts.Missing > 0 {
		var whole bool
		gaps, whole, err = List[Gap](ctx, p.client, AgentPath(log.Agent())+"/gaps", "", MaxPage)
		if err != nil || !whole {
			return batches, err
		}
	}
	last := batches[len(batches)-1].Index
	if standing.NextIndex > last+1 {
		// The recorder may have sealed, and posted, since the log was read.
		if now, err := log.Batches(); err == nil && len(now) == len(batches) {
			p.warn(fmt.Sprintf("the hub says that it has this key's batch %d, and the log ends at %d: "+
				"if this is an old copy, whatever it seals is an equivocation", standing.NextIndex-1, last))
		}
	}
	return slices.DeleteFunc(batches, func(b flight.Batch) bool {
		inGap := slices.ContainsFunc(gaps, func(g Gap) bool { return g.First <= b.Index && b.Index <= g.Last })
		return b.Index < min(standing.NextIndex, last) && !inGap
	}), nil
}

func (p *Poster) post(ctx context.Context, batches []flight.Batch) (posted int, missing uint64, err error) {
	for chunk := range slices.Chunk(batches, MaxPosted) {
		taken, err := p.client.PostRoots(ctx, chunk)
		if err != nil {
			return posted, 0, err
		}
		for _, t := range taken {
			missing = t.Missing
			if t.New {
				posted++
			}
			if t.Equivocations > 0 && !p.warnedOfConflict {
				p.warnedOfConflict = true
				p.warn("the hub holds batches of this key that conflict: one key keeps one log. " +
					"reckon hub check " + show.Hex(chunk[0].Agent) + " shows them")
			}
		}
	}
	return posted, missing, nil
}
