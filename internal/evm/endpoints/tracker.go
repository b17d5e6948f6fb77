package endpoints

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

const (
	localPoll  = time.Second
	remotePoll = 5 * time.Second
	// meteredPoll is as slow as still lets an alert come within a minute.
	meteredPoll = 45 * time.Second
	// stragglerWait is how long a silent endpoint is waited for once another has answered.
	stragglerWait = 2 * time.Second
)

// A Tracker knows which chain each of a pool's endpoints serves, and how far that has come.
// It is safe for concurrent use.
type Tracker struct {
	pool       *Pool
	identifier identifier
	polling    sync.WaitGroup

	mu        sync.Mutex
	endpoints []*endpoint
}

type endpoint struct {
	client *rpc.Client
	// publicFor is the chain that it was chosen for, if the operator named no endpoint.
	publicFor uint64
	started   bool
	// wake ends its pause between polls.
	wake chan struct{}
	// firstHeard is when its first poll ended, one way or the other.
	firstHeard time.Time
	err        error
	chainState
}

func (ep *endpoint) heard() bool { return !ep.firstHeard.IsZero() }

func (ep *endpoint) up() bool { return ep.heard() && ep.err == nil }

func (ep *endpoint) chainID() uint64 { return cmp.Or(ep.tip.ChainID, ep.publicFor) }

// NewTracker asks nothing yet. With a nil store, no instance is remembered, and problems may be nil too.
func NewTracker(pool *Pool, store InstanceStore, problems *problems.List) *Tracker {
	t := &Tracker{pool: pool, identifier: identifier{store, problems, &sync.Mutex{}}}
	for _, client := range pool.Clients {
		t.endpoints = append(t.endpoints, &endpoint{client: client})
	}
	return t
}

// AddPublic gives each of these chains its public endpoint, if the operator named none at all.
func (t *Tracker) AddPublic(chainIDs ...uint64) {
	if len(t.pool.Clients) > 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, id := range chainIDs {
		if slices.ContainsFunc(t.endpoints, func(ep *endpoint) bool { return ep.publicFor == id }) {
			continue
		}
		if client := t.pool.publicClient(id); client != nil {
			t.endpoints = append(t.endpoints, &endpoint{client: client, publicFor: id})
		}
	}
}

// PollOnce starts to read the tip of each endpoint that has not been asked yet.
func (t *Tracker) PollOnce(ctx context.Context) {
	t.start(func(ep *endpoint) { t.refresh(ctx, ep) })
}

// KeepPolling is PollOnce, again and again until ctx ends.
func (t *Tracker) KeepPolling(ctx context.Context) {
	t.start(func(ep *endpoint) {
		for ctx.Err() == nil {
			t.refresh(ctx, ep)
			wait.Until(ctx, t.pollInterval(ep), ep.wake)
		}
	})
}

// PollNow has KeepPolling read each endpoint's tip again at once.
func (t *Tracker) PollNow() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ep := range t.endpoints {
		select {
		case ep.wake <- struct{}{}:
		default:
		}
	}
}

// Wait returns once all polling has ended. End its context first.
func (t *Tracker) Wait() { t.polling.Wait() }

func (t *Tracker) start(poll func(*endpoint)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, ep := range t.endpoints {
		if !ep.started {
			ep.started = true
			ep.wake = make(chan struct{}, 1)
			t.polling.Go(func() { poll(ep) })
		}
	}
}

// retryInterval is how soon something that is expected to change is asked about again.
func (t *Tracker) retryInterval(ep *endpoint) time.Duration {
	if ep.client.Local() {
		return cmp.Or(t.pool.Poll, localPoll)
	}
	return cmp.Or(t.pool.Poll, remotePoll)
}

func (t *Tracker) pollInterval(ep *endpoint) time.Duration {
	if ep.client.Metered() && ep.err == nil {
		return cmp.Or(t.pool.Poll, meteredPoll)
	}
	return t.retryInterval(ep)
}

// refresh reads the endpoint's state without the lock, since nothing else writes it.
func (t *Tracker) refresh(ctx context.Context, ep *endpoint) {
	next, err := t.identifier.advance(ctx, ep.client, ep.chainState)
	if ctx.Err() != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	ep.chainState = next
	ep.err = err
	ep.firstHeard = cmp.Or(ep.firstHeard, time.Now())
}

// Ready reports whether work on all of these chains can begin: every endpoint has
// been heard from, or each chain is served and the stragglers have had their time.
func (t *Tracker) Ready(chainIDs ...uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !slices.ContainsFunc(t.endpoints, func(ep *endpoint) bool { return !ep.heard() }) {
		return true
	}
	for _, id := range chainIDs {
		served := slices.ContainsFunc(t.endpoints, func(ep *endpoint) bool {
			return ep.up() && ep.tip.ChainID == id && time.Since(ep.firstHeard) > stragglerWait
		})
		if !served {
			return false
		}
	}
	return len(chainIDs) > 0
}

// DefaultChain is the chain of work that names none, or 0 if that is not known.
func (t *Tracker) DefaultChain() uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	id, _ := t.defaultChain()
	return id
}

// defaultChain also returns a doubt while an endpoint that might serve another has not said. The lock is held.
func (t *Tracker) defaultChain() (id uint64, doubt string) {
	if t.pool.ChainID != 0 || len(t.pool.Clients) == 0 {
		return t.pool.ChainID, ""
	}
	for _, ep := range t.endpoints {
		switch served := ep.chainID(); {
		case served == 0:
			doubt = fmt.Sprintf("the execution names no chain, and may be on that of %s, which has not answered",
				ep.client.Name())
		case id != 0 && served != id:
			return 0, ""
		default:
			id = served
		}
	}
	return id, doubt
}

// A Status is an endpoint as last heard from.
type Status struct {
	Name string `json:"name"`
	// Public is set when reckon chose it, the operator having named none.
	Public  bool   `json:"public"`
	ChainID uint64 `json:"chainId,omitzero"`
	Head    uint64 `json:"head,omitzero"`
	Up      bool   `json:"up"`
	Error   string `json:"error,omitzero"`
	Metered bool   `json:"metered"`
	rpc.Usage
	// Rate is the calls a second that it is kept to, or 0.
	Rate int `json:"-"`
	// Instance is the id of its chain's.
	Instance int64 `json:"-"`
}

// ChainName is the name of the endpoint's chain, or "" while that is not known.
func (s Status) ChainName() string {
	if s.ChainID == 0 {
		return ""
	}
	return chains.Known(s.ChainID).Name
}

// Statuses lists the endpoints in order of preference.
func (t *Tracker) Statuses() []Status {
	t.mu.Lock()
	defer t.mu.Unlock()
	var statuses []Status
	for _, ep := range t.endpoints {
		status := Status{
			Name:     ep.client.Name(),
			Public:   ep.publicFor != 0,
			ChainID:  ep.chainID(),
			Head:     ep.tip.Head.Number,
			Up:       ep.up(),
			Metered:  ep.client.Metered(),
			Usage:    ep.client.Usage(),
			Rate:     int(ep.client.Rate()),
			Instance: ep.instance.ID,
		}
		if ep.err != nil {
			status.Error = ep.err.Error()
		}
		statuses = append(statuses, status)
	}
	return statuses
}
