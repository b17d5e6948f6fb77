// Package rpc is the JSON-RPC client: batches, retries, pacing, and the limits that an endpoint shows.
package rpc

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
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
	// Header is sent with each request. Its values are secrets.
	Header http.Header
	// Timeout bounds one HTTP request. An endpoint that has answered nothing
	// for twice as long is down.
	Timeout time.Duration
	// Backoff is the first pause before asking again; later ones double.
	Backoff     time.Duration
	BatchSize   int
	Concurrency int
	// Metered says that calls cost money. The default is that they do unless the endpoint is on this machine.
	Metered *bool
	Budget  *Budget
	// LimitsDir, unless "", is where learned limits are kept between runs. Relearn ignores those that are there.
	LimitsDir string
	Relearn   bool
}

const (
	maxDoubling = 5
	// pausesInWindow makes the pacer's window a second, at the usual first pause.
	pausesInWindow = 20
)

// A Client talks to one endpoint. It is safe for concurrent use.
type Client struct {
	address address
	options Options
	http    *http.Client
	slots   chan struct{}
	health  health
	pacer   *pacer
	limits  limitBook

	calls, refused atomic.Int64
	// largestBatch is the most calls that it has answered in one request.
	largestBatch atomic.Int64
}

// New prepares a client. It sends nothing.
func New(url string, o Options) (*Client, error) {
	addr, err := parseAddress(url, o.Header)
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
	o.BatchSize = cmp.Or(o.BatchSize, batchSize)
	o.Concurrency = cmp.Or(o.Concurrency, concurrency)
	o.Metered = cmp.Or(o.Metered, new(!addr.loopback))

	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = o.Concurrency
	transport.DisableCompression = addr.loopback
	c := &Client{address: addr, options: o, slots: make(chan struct{}, o.Concurrency)}
	c.http = &http.Client{Transport: transport, CheckRedirect: httpcall.Stay}
	c.health.patience = 2 * o.Timeout

	if o.LimitsDir != "" {
		// The URL and the headers hold the key, so only a digest names the file.
		digest := sha256.Sum256(fmt.Append(nil, addr.url, o.Header))
		c.limits.path = filepath.Join(o.LimitsDir, fmt.Sprintf("%x.json", digest[:8]))
	}
	if o.LimitsDir != "" && !o.Relearn {
		c.limits.load()
	}
	startRate := float64(c.limits.Rate.get())
	if startRate == 0 && *o.Metered {
		startRate = firstRate
	}
	c.pacer = newPacer(startRate, pausesInWindow*o.Backoff)
	if c.limits.Rate.get() > 0 {
		c.pacer.lastLowered = time.Now() // it is known to be near the limit
	}
	return c, nil
}

// Name identifies the endpoint without its secrets.
func (c *Client) Name() string { return c.options.Name }

// Local reports whether the endpoint is on this machine.
func (c *Client) Local() bool { return c.address.loopback }

// Metered reports whether calls cost money.
func (c *Client) Metered() bool { return *c.options.Metered }

// Rate is the calls a second that the client keeps to, or 0 for no limit.
func (c *Client) Rate() float64 { return c.pacer.rate() }

// BatchSize is the endpoint's cap on calls in a request if one is known, and otherwise the most that it has taken.
func (c *Client) BatchSize() (size int, capped bool) {
	if limit := int(c.limits.get().Batch.get()); limit > 0 {
		return limit, true
	}
	return int(c.largestBatch.Load()), false
}

// batch is the most calls to send in one request now.
func (c *Client) batch() int {
	size := c.options.BatchSize
	if limit, capped := c.BatchSize(); capped {
		size = min(size, limit)
	}
	return c.pacer.fit(size)
}

// Capacity is how many calls may be under way at once.
func (c *Client) Capacity() int { return c.batch() * c.options.Concurrency }

// Revive lets calls reach an endpoint that was given up on. Until then they
// fail at once, so that one outage is waited for only once.
func (c *Client) Revive() { c.health.revive() }

// Pause waits before the n-th repeat of a question, from 1, and reports whether ctx lives on.
func (c *Client) Pause(ctx context.Context, n int) bool { return wait.For(ctx, 2*c.backoff(n)) }

func (c *Client) backoff(attempt int) time.Duration {
	d := c.options.Backoff << min(attempt-1, maxDoubling)
	return d - rand.N(d/4+1)
}
