package gather

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/reconcile"
)

// A Session is one endpoint at one tip. It is safe for concurrent use, and
// should not outlive the pass that it was made for.
type Session struct {
	endpoints.Conn

	policy   reconcile.Policy
	trusted  string
	thorough bool
	terse    bool
	tokens   []common.Address
	now      func() time.Time
	// reasonReplays counts the replays made only for a revert reason.
	reasonReplays atomic.Int32

	mu      sync.Mutex
	headers map[uint64]*chains.Header // nil for a block that is not served
	// readings are counters' values, which searches of the same blocks share.
	readings map[readingKey]int64
}

// NewSession is for work that has no agent.
func NewSession(conn endpoints.Conn, trust reconcile.Trust) *Session {
	return newSession(conn, Options{Policy: reconcile.Policy{Trust: trust}, Now: time.Now})
}

func newSession(conn endpoints.Conn, o Options) *Session {
	return &Session{
		Conn:     conn,
		policy:   o.Policy,
		trusted:  SearchKey(o.Policy.Trust),
		thorough: o.Thorough,
		terse:    o.Terse,
		tokens:   o.Tokens,
		now:      o.Now,
		readings: map[readingKey]int64{},
	}
}

// FinalityAt is how settled the canonical block with this number is.
func FinalityAt(tip endpoints.Tip, block uint64) reconcile.Finality {
	switch {
	case tip.Finalized != nil && block <= tip.Finalized.Number:
		return reconcile.Finalized
	case tip.Safe != nil && block <= tip.Safe.Number:
		return reconcile.Safe
	}
	return reconcile.Latest
}

func (s *Session) newEvidence() *reconcile.Evidence {
	return &reconcile.Evidence{
		At:        s.now(),
		ChainID:   s.Tip.ChainID,
		Endpoint:  s.Client.Name(),
		Validated: true,
		Trusted:   s.trusted,
	}
}

// An item is one execution's evidence in the making, on one session.
type item struct {
	Question
	// hash is the one to look up, which for a lead is not the execution's.
	hash common.Hash
	ev   *reconcile.Evidence
	// stored is set while ev is from an earlier pass.
	stored bool
	// fallback is stored evidence that stands if the endpoint no longer has the transaction.
	fallback *reconcile.Evidence
	// wasFinal is set if it is fetched afresh, and the store has it in a final block.
	wasFinal bool
	missing  reconcile.Missing
	// terms are what its searches have depended on so far, and incomplete is set if one of them fell short.
	terms      chains.SearchTerms
	incomplete bool
}

func (s *Session) newItem(e *reconcile.Execution, hash common.Hash) *item {
	return &item{Question: Question{Execution: e}, hash: hash, ev: s.newEvidence()}
}

func (it *item) mined() bool { return it.ev.Receipt != nil && it.ev.Outage == "" }

func (it *item) unknown() bool { return it.ev.Receipt == nil && it.ev.Tx == nil && it.ev.Outage == "" }

// fail gives each item an outage.
func (s *Session) fail(err error, items ...*item) {
	for _, it := range items {
		it.ev.Outage = s.Client.Name() + ": " + err.Error()
	}
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
