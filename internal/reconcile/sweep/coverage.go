package sweep

import (
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// A Key names one agent's sweep of one chain.
type Key struct {
	ChainID uint64         `json:"chainId"`
	Agent   common.Address `json:"agent"`
}

// Coverage says how much of a chain was swept for one agent.
type Coverage struct {
	Key
	// Span is nil until something is swept. Its gaps were not, or not fully.
	Span *chains.Span `json:"blocks"`
	Gaps []gather.Gap `json:"gaps"`
	// ByState are the parts whose logs cost too much, and which were searched by nonces and balances.
	ByState []chains.Span `json:"byState"`
	// Since is the time of the span's first block, given only where there is no record.
	Since time.Time `json:"since,omitzero"`
	// Complete is set if every block that was wanted has been searched in full.
	Complete bool `json:"complete"`
	// Cut is set if the endpoint's blocks do not reach back as far as was wanted.
	Cut bool `json:"cut"`
	// Error is why the sweep stopped short of the head.
	Error string `json:"error,omitzero"`

	// From is the first block that is wanted.
	From uint64 `json:"-"`
	// Reached is set once the span goes back as far as it will.
	Reached  bool  `json:"-"`
	Instance int64 `json:"-"`
	// FinalBefore is the first block that a reorg could still change, or that has yet to be swept.
	FinalBefore uint64 `json:"-"`
	// ShallowFrom, unless zero, is the first block whose logs are to be searched again.
	ShallowFrom uint64 `json:"-"`
}

// HasGaps reports whether some blocks that were wanted could not be searched in full.
func (c Coverage) HasGaps() bool { return len(c.Gaps) > 0 || c.Cut }

// Uncovered counts the blocks in the gaps, which may overlap.
func (c Coverage) Uncovered() uint64 { return chains.Count(gather.SpansOf(c.Gaps)) }
