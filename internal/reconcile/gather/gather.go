// Package gather collects from endpoints the evidence that reconcile judges. It does the I/O, and has no rules.
//
// An execution is looked up by its hash (lookup.go), and judging says what more it needs (complete.go).
// What the hash did not lead to is searched for (search.go), through the wallet's history (history.go).
package gather

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/reconcile"
)

const (
	chunkSize     = 200
	usualInFlight = 1600
)

// A Question asks for one execution's evidence.
type Question struct {
	Execution *reconcile.Execution
	// Fresh ignores what is stored.
	Fresh bool
	// CrossCheck asks a second endpoint whatever the verdict.
	CrossCheck bool
	// WithTx fetches the transaction even if the receipt is enough for a verdict.
	WithTx bool
	// WithWords fetches all that says what the action did, but never at the cost of a stored verdict.
	WithWords bool
	// Known, unless nil, is evidence of its transaction that a sweep has just gathered.
	Known *reconcile.Evidence
	// Unstored spares the cache a look-up: it is known to have nothing under this execution.
	Unstored bool
}

// A Finding answers a question.
type Finding struct {
	Question
	Evidence *reconcile.Evidence
	Result   *reconcile.Result
	// Instance is the chain instance that the evidence is from, or zero if no chain was asked.
	Instance int64
}

// NewFinding judges the evidence.
func NewFinding(q Question, ev *reconcile.Evidence, instance int64, policy reconcile.Policy) Finding {
	return Finding{Question: q, Evidence: ev, Result: new(reconcile.Judge(q.Execution, ev, policy)), Instance: instance}
}

// A Cache holds the evidence of earlier passes. It is called concurrently.
type Cache interface {
	// Evidence returns, for each question, evidence from this chain instance: the execution's own,
	// or else that of a transaction with its hash, or nil.
	Evidence(instance int64, questions []Question) []*reconcile.Evidence
	// WasReported reports whether another line of an execution's record named a transaction, before it was
	// rotated away.
	WasReported(tx common.Hash, besides *reconcile.Execution) bool
}

// A Gatherer works on one chain, for one pass.
type Gatherer struct {
	// Cache may be nil.
	Cache Cache
	// Peers are the record's executions, so that no search takes another's transaction.
	Peers *Peers
	// MaxInFlight is how many executions may be worked on at once, if the endpoint can take more than usual.
	MaxInFlight int

	// sessions are in order of preference.
	sessions []*Session
	policy   reconcile.Policy
	doubt    string
}

// Options are a gatherer's settings.
type Options struct {
	Policy reconcile.Policy
	// Thorough reads all logs, where a search would otherwise go by state to save calls.
	Thorough bool
	// Tokens are those whose balances such a search watches, besides the chain's well-known ones.
	Tokens []common.Address
	// Terse asks only what bears on whether an action landed.
	Terse bool
	Now   func() time.Time
}

// New makes a gatherer for a chain that is served.
func New(set *endpoints.Set, o Options) *Gatherer {
	g := &Gatherer{Peers: NewPeers(nil), policy: o.Policy, doubt: set.Doubt}
	for _, conn := range set.Conns {
		g.sessions = append(g.sessions, newSession(conn, o))
	}
	return g
}

// Primary is the session on the preferred endpoint.
func (g *Gatherer) Primary() *Session { return g.sessions[0] }

// NeedsEndpoint reports whether the chain could have anything to say about e.
func NeedsEndpoint(e *reconcile.Execution, p reconcile.Policy) bool {
	return e.HasHash() || canSearchByClaim(e, p) || canSearchByNonce(e, p) || namesOrder(e)
}

// Gather answers every question, calling found, concurrently, as answers come.
// What one endpoint cannot answer goes to the next.
func (g *Gatherer) Gather(ctx context.Context, questions []Question, found func([]Finding)) {
	var f failover
	for i, s := range g.sessions {
		isLast := i == len(g.sessions)-1
		g.gatherOn(ctx, s, questions, func(items []*item) {
			s.nameClaimedTokens(ctx, items)
			var answers []Finding
			for _, it := range items {
				if answer, ok := f.offer(g.findingOf(s, it), g.policy, isLast); ok {
					answers = append(answers, answer)
				}
			}
			g.crossCheck(ctx, answers)
			g.addOrderStates(ctx, answers)
			found(answers) // first, since it may change the results, and searches read those of peers
			g.Peers.learn(answers)
		})
		questions = where(questions, f.isOpen)
		if len(questions) == 0 {
			return
		}
	}
}

func (g *Gatherer) findingOf(s *Session, it *item) Finding {
	if g.doubt != "" && it.Execution.ChainID == 0 && it.Execution.HasHash() && it.unknown() {
		it.ev.Blind = g.doubt
	}
	// An endpoint that has pruned it must not take the place of good evidence.
	if it.wasFinal && it.unknown() && it.ev.Blind != "" {
		s.fail(errors.New("it no longer has the transaction: "+it.ev.Blind), it)
	}
	return NewFinding(it.Question, it.ev, s.Instance, g.policy)
}

// gatherOn uses one endpoint: first for all that a hash leads to, and then for the searches.
func (g *Gatherer) gatherOn(ctx context.Context, s *Session, questions []Question, done func([]*item)) {
	var mu sync.Mutex
	var toSearch []*item
	var group errgroup.Group
	// Most of a chunk's time goes on other things than its receipts, so it takes several to keep a connection busy.
	group.SetLimit(max(usualInFlight, min(g.MaxInFlight, 3*s.Client.Capacity())) / chunkSize)
	for len(questions) > 0 {
		chunk := questions[:min(len(questions), s.chunkSize())]
		questions = questions[len(chunk):]
		group.Go(func() error {
			items := g.fetch(ctx, s, chunk, briefly)
			done(where(items, func(it *item) bool { return !it.wantsSearch() }))
			mu.Lock()
			defer mu.Unlock()
			toSearch = append(toSearch, where(items, (*item).wantsSearch)...)
			return nil
		})
	}
	_ = group.Wait() // failures are in the evidence
	// Of two executions with equal claims to one payment, the earlier line has it.
	slices.SortStableFunc(toSearch, func(a, b *item) int { return g.Peers.compare(a.Execution, b.Execution) })
	search{Session: s, peers: g.Peers, cache: g.Cache, done: done}.all(ctx, toSearch)
}

// chunkSize is small on a slow endpoint, so that verdicts keep coming, and a run that is cut short loses little.
func (s *Session) chunkSize() int {
	if rate := s.Client.Rate(); rate > 0 {
		return min(chunkSize, 1+int(rate/4))
	}
	return chunkSize
}

// fetch gets all that each question's hash leads to, and that the cache lacks.
func (g *Gatherer) fetch(ctx context.Context, s *Session, questions []Question, rounds rounds) []*item {
	items := g.fromCache(s, questions)
	s.lookUp(ctx, items, rounds)
	for _, it := range items {
		it.useFallback()
	}
	s.fetchMissingTxs(ctx, where(items, func(it *item) bool { return it.WithTx || (it.WithWords && !it.stored) }))
	s.addToStored(ctx, where(items, func(it *item) bool { return it.WithWords && it.stored }))
	s.complete(ctx, items)
	return items
}
