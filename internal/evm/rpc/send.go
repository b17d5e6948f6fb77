package rpc

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
)

const (
	maxAttempts = 10
	// fewAttempts is for failures that rarely pass, such as a refused connection.
	fewAttempts  = 3
	asksForBlock = 4
)

// Do settles every call with a result or an error. One failure spoils no other call.
// A block is taken to be missing only after several nulls.
func (c *Client) Do(ctx context.Context, calls ...*Call) {
	for asked := 0; len(calls) > 0 && asked < asksForBlock; asked++ {
		c.inBatches(ctx, calls, c.batch())
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool {
			return call.missed == nil || !call.missed()
		})
	}
}

func (c *Client) inBatches(ctx context.Context, calls []*Call, size int) {
	var wg sync.WaitGroup
	for batch := range slices.Chunk(calls, size) {
		wg.Go(func() { c.settle(ctx, batch) })
	}
	wg.Wait()
}

// An outcome is what to do after an attempt at a request.
type outcome int

const (
	// Each call has its own result or error, and some may be worth repeating.
	answered outcome = iota
	hopeless
	// The calls have yet to be sent, since they no longer fit in one request.
	tooMany
	// The request was refused whole, for its size or for one call in it.
	refusedWhole
)

// settle sends one batch, again and again, until no call in it is worth repeating.
func (c *Client) settle(ctx context.Context, calls []*Call) {
	began := time.Now()
	refusals := 0
	for attempt := 1; ; attempt++ {
		switch c.attempt(ctx, calls) {
		case hopeless:
			return
		case tooMany:
			c.inBatches(ctx, calls, c.batch())
			return
		case refusedWhole:
			refusals++
			// A refusal that gives no reason may be a stray.
			if calls[0].Err.Kind == Unclear && refusals == 1 {
				continue
			}
			c.inBatches(ctx, calls, c.smallerBatch(len(calls), calls[0].Err))
			return
		}
		open := slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return !call.worthRepeating(attempt) })
		if len(open) == 0 {
			if err := calls[0].Err; err != nil && !calls[0].mayBeTooWide() {
				c.health.exhausted(err, began)
			}
			return
		}
		if len(open) < len(calls) {
			attempt = 1
		}
		calls = open
		if len(calls) <= c.batch() && !wait.For(ctx, c.backoff(attempt)) {
			return
		}
	}
}

// attempt sends calls once.
func (c *Client) attempt(ctx context.Context, calls []*Call) outcome {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
	}
	if ctx.Err() == nil && c.health.isUp() {
		fits := len(calls) <= c.batch() && c.pacer.wait(ctx, len(calls))
		if !fits && ctx.Err() == nil {
			return tooMany
		}
	}
	timeout, err := c.health.admit(ctx, c.options.Timeout)
	if err == nil {
		err = c.options.Budget.spend(len(calls))
	}
	if err != nil {
		failAll(calls, err)
		return hopeless
	}

	sent := time.Now()
	err = c.exchange(ctx, timeout, calls)
	if err != nil {
		failAll(calls, err)
	}
	c.count(calls)
	switch {
	case err == nil:
		c.health.answered()
		c.noteBatch(calls)
	case ctx.Err() != nil:
		failAll(calls, errInterrupted)
		return hopeless
	case err.Kind != Transient && len(calls) > 1:
		return refusedWhole
	case err.Kind != Transient:
		c.health.answered()
	case slices.ContainsFunc(calls, (*Call).mayBeTooWide):
		// The query may be at fault, and not the endpoint.
	case c.health.failed(err, sent):
		return hopeless
	}
	return answered
}

func (c *Client) noteBatch(calls []*Call) {
	size := int64(len(calls))
	if size > c.largestBatch.Load() && FirstError(calls...) == nil {
		c.largestBatch.Store(size)
	}
}

// smallerBatch is the size to try after a refusal. It becomes the endpoint's limit unless one call was the cause.
func (c *Client) smallerBatch(refused int, err *Error) int {
	size, life := uint64(refused/2), guessedLife
	if stated := statedLimit(err.Message, uint64(refused)); stated > 0 && err.Kind == batchTooLarge {
		size, life = stated, statedLife
	}
	hasTakenAsMany := int64(refused) <= c.largestBatch.Load()
	if err.Kind == batchTooLarge || (err.Kind == Unclear && !hasTakenAsMany) {
		c.limits.learn(func(l *limits) { l.Batch.lower(size, life) })
	}
	return int(size)
}

func failAll(calls []*Call, err *Error) {
	for _, call := range calls {
		call.Err = err
		call.declined = false
	}
}
