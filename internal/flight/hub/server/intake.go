package server

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
)

const (
	maxQueued     = 4096
	maxGroup      = 1024
	commitTimeout = 20 * time.Second
)

// An intake stores the batches of all the requests that are waiting in one transaction, so that they share its sync.
type intake struct {
	ledger *ledger.Ledger
	queue  chan *posting
}

type posting struct {
	batches []hub.Batch
	taken   []hub.Taken
	stored  chan error
}

func newIntake(l *ledger.Ledger) intake { return intake{l, make(chan *posting, maxQueued)} }

// store returns once the batches are on disk.
func (in intake) store(ctx context.Context, batches []hub.Batch) ([]hub.Taken, error) {
	p := &posting{batches: batches, stored: make(chan error, 1)}
	select {
	case in.queue <- p:
	default:
		return nil, &hub.Refusal{
			Status:     http.StatusTooManyRequests,
			Message:    "the hub is busy: post again shortly",
			RetryAfter: time.Second,
		}
	}
	select {
	case err := <-p.stored:
		return p.taken, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (in intake) run(ctx context.Context) {
	for {
		select {
		case first := <-in.queue:
			in.commit(ctx, first)
		case <-ctx.Done():
			return
		}
	}
}

func (in intake) commit(ctx context.Context, first *posting) {
	group := []*posting{first}
	batches := slices.Clone(first.batches)
	for len(in.queue) > 0 && len(batches) < maxGroup {
		p := <-in.queue
		group = append(group, p)
		batches = append(batches, p.batches...)
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout)
	defer cancel()
	taken, err := in.ledger.Append(ctx, batches)
	for _, p := range group {
		if err == nil {
			p.taken = taken[:len(p.batches)]
			taken = taken[len(p.batches):]
		}
		p.stored <- err
	}
}
