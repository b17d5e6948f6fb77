// Package hub is what a flight hub and its clients say to each other, and the client.
package hub

import (
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
)

// Version is that of every reply, and Prefix the start of every route but the health check and the page.
const (
	Version = 1
	Prefix  = "/v1/flight"
)

// The limits on one request.
const (
	MaxPosted = 256
	MaxBody   = 1 << 20
	MaxPage   = 500
)

// DefaultPage is the length of a page for which no limit is given.
const DefaultPage = 100

// A Taken says what became of a posted batch.
type Taken struct {
	BatchID common.Hash    `json:"batchId"`
	Agent   common.Address `json:"agent"`
	Index   uint64         `json:"index"`
	// New is false if the hub had it already.
	New bool `json:"new"`
	// Missing and Equivocations are the agent's counts, with this batch.
	Missing       uint64 `json:"missing"`
	Equivocations uint64 `json:"equivocations"`
}

// Roots is the reply to posted batches.
type Roots struct {
	Version int     `json:"version"`
	Batches []Taken `json:"batches"`
}

// Published is the reply to a posted disclosure.
type Published struct {
	Version int         `json:"version"`
	BatchID common.Hash `json:"batchId"`
	Seq     uint64      `json:"seq"`
	Path    string      `json:"path"`
	// Opened is all that is now public of the step, and New whether this post added to it.
	Opened []flight.Field `json:"opened"`
	New    bool           `json:"new"`
}

// ProofPath is the route of a published disclosure.
func ProofPath(batchID common.Hash, seq uint64) string {
	return fmt.Sprintf("%s/proofs/%s/%d", Prefix, batchID.Hex(), seq)
}

// A Batch is a signed header as a hub holds it.
type Batch struct {
	BatchID common.Hash `json:"batchId"`
	flight.Batch
	Received time.Time `json:"received"`
	// Anchor is nil until the hub has anchored it.
	Anchor *flight.AnchorProof `json:"anchor,omitzero"`
}

// A Gap is a run of batch indexes that a hub lacks, below one that it holds.
type Gap struct {
	First uint64 `json:"first"`
	Last  uint64 `json:"last"`
}

// Unchecked is the verdict on a step that no endpoint has been asked about.
const Unchecked flight.Verdict = "unchecked"

// Found reports whether a judgement, which may be nil, rests on a transaction and not on its absence.
func Found(j *flight.Judgement) bool {
	return j != nil && (j.Actual != "" || j.Actor != common.Address{})
}

// A Proof is a published step, without what it opens.
type Proof struct {
	BatchID common.Hash `json:"batchId"`
	Seq     uint64      `json:"seq"`
	flight.Clear
	Opened  []flight.Field `json:"opened"`
	Verdict flight.Verdict `json:"verdict"`
	Reason  string         `json:"reason"`
}

// Counts are the lengths of an agent's lists, but for Missing, which is the indexes in its gaps.
type Counts struct {
	Batches       uint64 `json:"batches"`
	Missing       uint64 `json:"missing"`
	Equivocations uint64 `json:"equivocations"`
	Proofs        uint64 `json:"proofs"`
}

// Verdicts counts those on an agent's published steps.
type Verdicts struct {
	Confirmed    uint64 `json:"confirmed"`
	Contradicted uint64 `json:"contradicted"`
	Unverifiable uint64 `json:"unverifiable"`
	Unchecked    uint64 `json:"unchecked"`
	// Coverage is the share of the agent's steps that are published. The agent chose them.
	Coverage float64 `json:"coverage"`
}

// A Standing sums an agent up.
type Standing struct {
	Address common.Address `json:"address"`
	// NextIndex and Steps are one more than the highest index and seq that are signed.
	NextIndex uint64   `json:"nextIndex"`
	Steps     uint64   `json:"steps"`
	Counts    Counts   `json:"counts"`
	Verdicts  Verdicts `json:"verdicts"`
}

// Tally adds n published steps with a verdict. Steps must be set.
func (s *Standing) Tally(v flight.Verdict, n uint64) {
	switch v {
	case flight.Confirmed:
		s.Verdicts.Confirmed += n
	case flight.Contradicted:
		s.Verdicts.Contradicted += n
	case flight.Unverifiable:
		s.Verdicts.Unverifiable += n
	default:
		s.Verdicts.Unchecked += n
	}
	s.Counts.Proofs += n
	s.Verdicts.Coverage = min(1, float64(s.Counts.Proofs)/float64(max(1, s.Steps)))
}

// A Page is part of a list. Next, unless empty, is the "after" that goes on with it.
type Page[T any] struct {
	Items []T
	Next  string
}

// An Agent is a standing, with the first page of each list.
type Agent struct {
	Version int `json:"version"`
	Standing
	Batches       []Batch            `json:"batches"`
	Gaps          []Gap              `json:"gaps"`
	Equivocations []*flight.Evidence `json:"equivocations"`
	Proofs        []Proof            `json:"proofs"`
	// Next has a cursor for each list that goes on.
	Next map[string]string `json:"next"`
}

// Health is what one hub says of itself.
type Health struct {
	Version int    `json:"version"`
	Status  string `json:"status"`
	// Anchoring and Judging say what it is set up for, and Notes what it is not, or is failing at.
	Anchoring bool     `json:"anchoring"`
	Judging   bool     `json:"judging"`
	Notes     []string `json:"notes"`
	// Batches are all that are held, of which Waiting are not yet anchored.
	Batches uint64 `json:"batches"`
	Waiting uint64 `json:"waiting"`
}

// A Refusal is a reply that is no success.
type Refusal struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	// RetryAfter is zero unless the hub asks for a pause.
	RetryAfter time.Duration `json:"-"`
}

func (r *Refusal) Error() string { return r.Message }
