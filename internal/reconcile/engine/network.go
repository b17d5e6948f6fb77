package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

const (
	localPoll  = time.Second
	remotePoll = 5 * time.Second
	// stragglerWait is how long a silent endpoint is waited for once another has answered.
	stragglerWait = 2 * time.Second
)

// An endpoint's state is guarded by the engine's lock.
type endpoint struct {
	client *rpc.Client
	// publicFor is the chain that it was chosen for, if the operator named no endpoint.
	publicFor uint64
	started   bool
	// firstHeard is when its first poll ended, one way or the other.
	firstHeard time.Time
	err        error
	link
}

// A link is what is known of an endpoint's chain. It outlasts an outage.
type link struct {
	tip     gather.Tip
	lineage store.Lineage
	reorgs  int
	facts   *sync.Map
}

func (ep *endpoint) up() bool { return !ep.firstHeard.IsZero() && ep.err == nil }

func (ep *endpoint) chainID() uint64 { return cmp.Or(ep.tip.ChainID, ep.publicFor) }

func (e *Engine) pollEvery(ep *endpoint) time.Duration {
	if ep.client.Local() {
		return cmp.Or(e.options.Poll, localPoll)
	}
	return cmp.Or(e.options.Poll, remotePoll)
}

func (e *Engine) unstarted() (endpoints []*endpoint) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, ep := range e.endpoints {
		if !ep.started {
			ep.started, endpoints = true, append(endpoints, ep)
		}
	}
	return endpoints
}

// addPublicEndpoints gives each well-known chain one, if the operator named none at all. The lock is held.
func (e *Engine) addPublicEndpoints() {
	if len(e.options.Endpoints) > 0 {
		return
	}
	for _, id := range e.lanesLocked() {
		if slices.ContainsFunc(e.endpoints, func(ep *endpoint) bool { return ep.publicFor == id }) {
			continue
		}
		if client, err := rpc.New(chains.Known(id).PublicRPC, rpc.Options{}); err == nil {
			e.endpoints = append(e.endpoints, &endpoint{client: client, publicFor: id})
		}
	}
}

func (e *Engine) poll(ctx context.Context, ep *endpoint) {
	for ctx.Err() == nil {
		ep.client.Revive()
		e.refresh(ctx, ep)
		wait.For(ctx, e.pollEvery(ep))
	}
}

// refresh reads an endpoint's tip. Only one refresh of an endpoint runs at a time.
func (e *Engine) refresh(ctx context.Context, ep *endpoint) {
	next, err := e.advance(ctx, ep.client, ep.link)
	if ctx.Err() != nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if fmt.Sprint(err) != fmt.Sprint(ep.err) || ep.firstHeard.IsZero() || (err == nil && next.tip.Head != ep.tip.Head) {
		e.touched.Store(true)
	}
	// An endpoint's chain may be that of the rows that name none.
	if err == nil && next.tip.ChainID != ep.tip.ChainID {
		e.dirty.Store(true)
	}
	if ep.err, ep.firstHeard = err, cmp.Or(ep.firstHeard, time.Now()); err == nil {
		ep.link = next
	}
}

// advance moves a link to the endpoint's present tip, noticing a reorg or another chain.
func (e *Engine) advance(ctx context.Context, client *rpc.Client, old link) (link, error) {
	tip, err := gather.ReadTip(ctx, client)
	if err != nil {
		return old, err
	}
	next := old
	next.tip = tip
	sameChain := old.lineage.ID != 0 && old.tip.ChainID == tip.ChainID
	if sameChain && tip.Head != old.tip.Head {
		holds, err := gather.Holds(ctx, client, old.tip.Head, old.lineage.Anchor)
		if err != nil {
			return old, err
		}
		if !holds[0] {
			next.reorgs++
			sameChain = holds[1]
		}
	}
	if sameChain {
		// One refused tag does not make final blocks less so.
		next.tip.Safe, next.tip.Finalized = cmp.Or(tip.Safe, old.tip.Safe), cmp.Or(tip.Finalized, old.tip.Finalized)
	} else {
		next.facts = &sync.Map{}
	}
	for final := tip.Finalized; ; sameChain = false {
		if !sameChain {
			if next.lineage, err = e.identify(ctx, client, tip); err != nil {
				return old, err
			}
		}
		if final == nil || final.Number <= next.lineage.Anchor.Number {
			return next, nil
		}
		if e.anchor(&next.lineage, *final) {
			return next, nil
		}
	}
}

// anchor moves a lineage on to a final block. It reports false if another
// process moved it first, which may have been along another chain.
func (e *Engine) anchor(l *store.Lineage, final chains.Header) bool {
	if l.ID != unstored {
		moved, err := e.options.Store.Advance(*l, final)
		if e.storeFailed("write", err); err == nil && !moved {
			return false
		}
	}
	l.Anchor = final
	return true
}

// unstored stands for a lineage that the store could not take. No stored evidence is from it.
const unstored = -1

// identify finds the stored lineage that the endpoint's chain continues, or starts one.
func (e *Engine) identify(ctx context.Context, client *rpc.Client, tip gather.Tip) (store.Lineage, error) {
	lineages, err := e.options.Store.Lineages(tip.ChainID)
	e.storeFailed("read", err)
	anchors := make([]chains.Header, len(lineages))
	for i, l := range lineages {
		anchors[i] = l.Anchor
	}
	holds, err := gather.Holds(ctx, client, anchors...)
	if err != nil {
		return store.Lineage{}, err
	}
	if i := slices.Index(holds, true); i >= 0 {
		return lineages[i], nil
	}
	anchor := *cmp.Or(tip.Finalized, &tip.Head)
	id, err := e.options.Store.NewLineage(tip.ChainID, anchor)
	if e.storeFailed("write", err); err != nil {
		id = unstored
	}
	return store.Lineage{ID: id, Anchor: anchor}, nil
}

// connected reports whether enough has been heard from the endpoints to begin.
func (e *Engine) connected() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.ContainsFunc(e.endpoints, func(ep *endpoint) bool { return ep.firstHeard.IsZero() }) {
		return true
	}
	served := func(id uint64) bool {
		return slices.ContainsFunc(e.endpoints, func(ep *endpoint) bool {
			return ep.up() && ep.tip.ChainID == id && time.Since(ep.firstHeard) > stragglerWait
		})
	}
	// A live console goes on without a chain, and picks it up when it answers.
	lanes := e.lanesLocked()
	if e.following {
		return slices.ContainsFunc(lanes, served)
	}
	return len(lanes) > 0 && !slices.ContainsFunc(lanes, func(id uint64) bool { return !served(id) })
}

// defaultChain is the chain of executions that name none, or 0. doubt is set
// while an endpoint that might serve another has not said. The lock is held.
func (e *Engine) defaultChain() (id uint64, doubt string) {
	if e.options.ChainID != 0 || len(e.options.Endpoints) == 0 {
		return e.options.ChainID, ""
	}
	for _, ep := range e.endpoints {
		switch served := ep.chainID(); {
		case served == 0:
			doubt = fmt.Sprintf("the execution names no chain, and may be on that of %s, which has not answered", ep.client.Name())
		case id != 0 && served != id:
			return 0, ""
		default:
			id = served
		}
	}
	return id, doubt
}

// lane is the chain that an execution is checked on, or 0 if that is not known.
func lane(x *reconcile.Execution, defaultChain uint64) uint64 { return cmp.Or(x.ChainID, defaultChain) }

func (e *Engine) lanes() []uint64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.lanesLocked()
}

// lanesLocked lists the chains that there is work on.
func (e *Engine) lanesLocked() (ids []uint64) {
	add := func(id uint64) {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	defaultChain, _ := e.defaultChain()
	for _, en := range e.entries {
		add(lane(en.execution, defaultChain))
	}
	if (len(ids) == 0 || e.options.Watching) && e.options.Sweep && len(e.options.Policy.Agents) > 0 {
		for _, ep := range e.endpoints {
			if e.options.ChainID == 0 && ep.chainID() != 0 {
				add(ep.chainID())
			}
		}
		if len(ids) == 0 || e.options.ChainID != 0 {
			add(defaultChain)
		}
	}
	return ids
}

// A view is the endpoints of one chain, as they stand for one pass.
type view struct {
	chainID  uint64
	sessions []*gather.Session
	// outage says why there are no sessions.
	outage string
	// doubt is as from defaultChain.
	doubt  string
	reorgs int
	poll   time.Duration
	// relieved is set while a watcher does this engine's work.
	relieved bool
}

// view needs the lock held.
func (e *Engine) view(chainID uint64) *view {
	v := &view{chainID: chainID, relieved: e.relieved()}
	_, v.doubt = e.defaultChain()
	var down, elsewhere []string
	for _, ep := range e.endpoints {
		name := ep.client.Name()
		switch {
		case ep.up() && ep.tip.ChainID == chainID:
			if len(v.sessions) == 0 {
				v.poll = e.pollEvery(ep)
			}
			v.reorgs += ep.reorgs
			v.sessions = append(v.sessions, &gather.Session{Client: ep.client, Tip: ep.tip, Lineage: ep.lineage.ID, Facts: ep.facts, Now: e.options.Now})
		case ep.chainID() != 0 && ep.chainID() != chainID:
			elsewhere = append(elsewhere, name+" serves "+chains.Known(ep.chainID()).Name)
		case ep.err != nil:
			down = append(down, name+": "+ep.err.Error())
		default:
			down = append(down, name+": no answer yet")
		}
	}
	switch {
	case len(v.sessions) > 0:
	case len(down) > 0:
		v.outage = "no endpoint answered: " + strings.Join(down, "; ")
	case chainID == 0 && len(elsewhere) > 0:
		v.outage = "it names no chain, and the endpoints serve several: pass --chain"
	case chainID == 0:
		v.outage = "it names no chain, and no endpoint is given: pass --rpc URL or --chain NAME"
	default:
		v.outage = "no endpoint serves " + chains.Known(chainID).Name
		if len(elsewhere) > 0 && len(e.options.Endpoints) > 0 {
			v.outage += " (" + strings.Join(elsewhere, ", ") + ")"
		}
		v.outage += ": pass --rpc URL"
	}
	return v
}
