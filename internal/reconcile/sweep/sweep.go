// Package sweep searches a chain for all that some agents did, and keeps its place between runs.
// It knows nothing of records: which actions are unreported is for reconcile to say.
package sweep

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// Options are a Sweeper's settings.
type Options struct {
	gather.Options
	Store    *store.Store
	Problems *problems.List
	// Cache spares fetching what the record's verdicts already hold.
	Cache gather.Cache

	// FromBlock, unless nil, is where to start, whatever the plan says.
	FromBlock *uint64
	// Since, unless zero, is how far back to go when nothing else says.
	Since time.Time
	// Refresh searches everything again, in place of going on from what is stored.
	Refresh bool
	// Dated sets each Coverage.Since.
	Dated bool
	// Bookmarks is nil except in the watcher.
	Bookmarks Bookmarks
}

// Bookmarks know where a watcher had got to.
type Bookmarks interface {
	// Bookmark is the first block of an agent's that has yet to be dealt with.
	Bookmark(ctx context.Context, s *gather.Session, agent common.Address) (uint64, error)
}

// A Plan is what the record says about where to sweep one chain.
type Plan struct {
	Agents []common.Address
	// FirstBlock is nil, and FirstTime zero, if the record does not show where it begins.
	FirstBlock *uint64
	FirstTime  time.Time
	// Tokens are those that the record's executions claim to have moved.
	Tokens []common.Address
	// Early is set while some execution has yet to be checked once.
	Early bool
	// Recorded are the record's mined and attributed results.
	Recorded []*reconcile.Result
}

// Found is given actions as they are found, or read from the store. It may be given one again.
type Found func(Key, []gather.Action)

// A Sweeper is safe for concurrent use, with one Run at a time on each chain.
type Sweeper struct {
	options Options

	mu       sync.Mutex
	sweeps   map[Key]*agentSweep
	coverage map[Key]Coverage
}

// New makes a Sweeper.
func New(options Options) *Sweeper {
	return &Sweeper{options: options, sweeps: map[Key]*agentSweep{}, coverage: map[Key]Coverage{}}
}

// Coverage lists the sweeps, by chain and agent. All the actions in what it reports have been given to Found.
func (s *Sweeper) Coverage() []Coverage {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.coverage), func(a, b Coverage) int {
		return cmp.Or(cmp.Compare(a.ChainID, b.ChainID), a.Agent.Cmp(b.Agent))
	})
}

// Restore gives found what earlier sweeps of a chain instance found. It asks no endpoint.
func (s *Sweeper) Restore(chainID uint64, instance int64, plan Plan, found Found) {
	from := cmp.Or(s.options.FromBlock, plan.FirstBlock)
	if from == nil {
		return
	}
	for _, agent := range plan.Agents {
		actions, err := s.options.Store.SweptActions(instance, agent, *from)
		s.options.Problems.StoreRead(err)
		found(Key{chainID, agent}, actions)
	}
}

// Run brings each agent's sweep of a chain up to its head. Called again, it does only what has become due.
func (s *Sweeper) Run(ctx context.Context, set *endpoints.Set, plan Plan, found Found) {
	set = set.Freshest()
	plan.FirstBlock = cmp.Or(s.options.FromBlock, plan.FirstBlock)
	var gatherer *gather.Gatherer
	if set.Served() {
		gatherer = gather.New(set, s.options.Options)
		gatherer.Cache = s.options.Cache
	}
	for _, agent := range plan.Agents {
		r := round{
			Options:    s.options,
			agentSweep: s.sweepOf(Key{set.ChainID, agent}),
			set:        set,
			gatherer:   gatherer,
			plan:       plan,
			found:      found,
			report:     s.report,
		}
		r.runIfDue(ctx)
	}
}

func (s *Sweeper) sweepOf(key Key) *agentSweep {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sweeps[key] == nil {
		s.sweeps[key] = &agentSweep{Coverage: Coverage{Key: key}, examined: map[common.Hash]uint64{}}
	}
	return s.sweeps[key]
}

func (s *Sweeper) report(c Coverage) {
	c.Complete = c.Reached && c.Error == "" && !c.HasGaps()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.coverage[c.Key] = c
}
