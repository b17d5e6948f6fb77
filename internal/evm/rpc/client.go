// Package rpc is the JSON-RPC client: batches, retries, and the limits that an endpoint shows.
package rpc

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/internal/app/httpcall"
	"github.com/reckon/reckon/internal/app/wait"
)

// Options tune a client. A zero field takes a default, which is gentler for a
// remote endpoint than for one on this machine.
type Options struct {
	// Name is shown in place of the URL. The default is the host.
	Name string
	// Timeout bounds one HTTP request. An endpoint that has answered nothing
	// for twice as long is down.
	Timeout time.Duration
	// Backoff is the first pause before asking again; later ones double.
	Backoff     time.Duration
	BatchSize   int
	Concurrency int
}

const (
	maxAttempts = 10
	// fewAttempts is for failures that rarely pass, such as a refused connection.
	fewAttempts  = 3
	maxDoubling  = 5
	asksForBlock = 4
)

// A Client talks to one endpoint. It is safe for concurrent use.
type Client struct {
	address   address
	options   Options
	http      *http.Client
	slots     chan struct{}
	batchSize atomic.Int64
	logSpan   atomic.Uint64 // the widest log query worth trying; 0 until one is refused
	health    health
}

// New prepares a client. It sends nothing.
func New(url string, o Options) (*Client, error) {
	addr, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	batchSize, concurrency := 50, 4
	if addr.loopback {
		batchSize, concurrency = 100, 64
	}
	o.Name = cmp.Or(o.Name, addr.host)
	o.Timeout = cmp.Or(o.Timeout, 8*time.Second)
	o.Backoff = cmp.Or(o.Backoff, 50*time.Millisecond)
	o.BatchSize, o.Concurrency = cmp.Or(o.BatchSize, batchSize), cmp.Or(o.Concurrency, concurrency)

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = o.Concurrency
	transport.DisableCompression = addr.loopback
	c := &Client{address: addr, options: o, slots: make(chan struct{}, o.Concurrency)}
	c.http = &http.Client{Transport: transport, CheckRedirect: httpcall.Stay}
	c.health.patience = 2 * o.Timeout
	c.batchSize.Store(int64(o.BatchSize))
	return c, nil
}

// Name identifies the endpoint without its secrets.
func (c *Client) Name() string { return c.options.Name }

// BatchSize is the most calls sent in one request, and whether that is a cap learned from the endpoint.
func (c *Client) BatchSize() (size int, capped bool) {
	return c.batch(), c.batch() < c.options.BatchSize
}

func (c *Client) batch() int { return int(c.batchSize.Load()) }

// Capacity is how many calls may be under way at once.
func (c *Client) Capacity() int { return c.batch() * c.options.Concurrency }

// Local reports whether the endpoint is on this machine.
func (c *Client) Local() bool { return c.address.loopback }

// Revive lets calls reach an endpoint that was given up on. Until then they
// fail at once, so that one outage is waited for only once.
func (c *Client) Revive() { c.health.revive() }

// Pause waits before the n-th repeat of a question, from 1, and reports whether ctx lives on.
func (c *Client) Pause(ctx context.Context, n int) bool { return wait.For(ctx, 2*c.backoff(n)) }

// Do settles every call with a result or an error. One failure spoils no other call.
// A block is taken to be missing only after several nulls.
func (c *Client) Do(ctx context.Context, calls ...*Call) {
	for asked := 0; len(calls) > 0 && asked < asksForBlock; asked++ {
		c.batched(ctx, calls)
		calls = slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return call.missed == nil || !call.missed() })
	}
}

func (c *Client) batched(ctx context.Context, calls []*Call) {
	var wg sync.WaitGroup
	for batch := range slices.Chunk(calls, c.batch()) {
		wg.Go(func() { c.settle(ctx, batch) })
	}
	wg.Wait()
}

func (c *Client) settle(ctx context.Context, calls []*Call) {
	began := time.Now()
	for attempt := 1; ; attempt++ {
		if len(calls) > c.batch() {
			c.batched(ctx, calls)
			return
		}
		if final := c.attempt(ctx, calls); final {
			return
		}
		open := slices.DeleteFunc(slices.Clone(calls), func(call *Call) bool { return !call.worthRepeating(attempt) })
		if len(open) == 0 {
			if err := calls[0].Err; err != nil {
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

// attempt sends calls once, and reports whether there is no point in sending them again.
func (c *Client) attempt(ctx context.Context, calls []*Call) (final bool) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
	}
	limit, err := c.health.admit(ctx, c.options.Timeout)
	if err != nil {
		failAll(calls, err)
		return true
	}
	sent := time.Now()
	err = c.exchange(ctx, limit, calls)
	if err == nil {
		c.health.answered()
		return false
	}
	if ctx.Err() != nil {
		failAll(calls, errInterrupted)
		return true
	}
	if len(calls) > 1 && err.Kind != Transient {
		// The refusal is of the batch, or of some call in it. Either way smaller batches get further.
		c.lowerBatchSize(len(calls), err)
		failAll(calls, &Error{Kind: Transient, Message: err.Message})
		return false
	}
	failAll(calls, err)
	if err.Kind != Transient {
		c.health.answered()
		return false
	}
	return c.health.failed(err, sent)
}

func (c *Client) lowerBatchSize(refused int, err *Error) {
	size := refused / 2
	if stated := statedLimit(err.Message, uint64(refused)); stated > 0 && err.Kind == batchTooLarge {
		size = int(stated)
	}
	for {
		old := c.batchSize.Load()
		if int64(size) >= old || c.batchSize.CompareAndSwap(old, int64(size)) {
			return
		}
	}
}

func (c *Client) backoff(attempt int) time.Duration {
	d := c.options.Backoff << min(attempt-1, maxDoubling)
	return d - rand.N(d/4+1)
}

func failAll(calls []*Call, err *Error) {
	for _, call := range calls {
		call.Err, call.declined = err, false
	}
}
