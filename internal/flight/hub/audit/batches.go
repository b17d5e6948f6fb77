package audit

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
)

// A Batch is one that the agent did sign.
type Batch struct {
	hub.Batch
	Reading Reading `json:"reading"`
}

func (r *Agent) takeBatches(t hubAnswers) {
	seen := map[common.Hash]bool{}
	for _, b := range t.batches {
		if b.Agent != r.Address || b.Verify() != nil || b.ID() != b.BatchID {
			r.lie("batch", "it lists a batch %d that the agent did not sign", b.Index)
			continue
		}
		if seen[b.BatchID] {
			r.lie("batch", "it lists batch %d twice", b.Index)
			continue
		}
		reading := Reading{Outcome: flight.Skipped}
		seen[b.BatchID] = true
		if b.Anchor == nil {
			reading.Outcome = flight.Undecided
		} else if err := b.Anchor.Verify(b.BatchID); err != nil {
			reading.Outcome = flight.Failed
			r.lie("anchor", "it says that batch %d is anchored, but %v", b.Index, err)
		}
		r.Batches = append(r.Batches, Batch{b, reading})
		r.NextIndex = max(r.NextIndex, b.Index+1)
		r.Steps = max(r.Steps, b.LastSeq+1)
	}
	slices.SortStableFunc(r.Batches, func(a, b Batch) int { return cmp.Compare(a.Index, b.Index) })
	r.Counts.Batches = uint64(len(r.Batches))
}

// attestations are those of the latest batches whose paths hold.
func (r *Agent) attestations() (found []flight.Attestation) {
	for _, b := range slices.Backward(r.Batches) {
		if b.Reading.Outcome != flight.Skipped || slices.Contains(found, b.Anchor.Attestation) {
			continue
		}
		if len(found) == maxAnchors {
			anchors := show.Count(maxAnchors, "anchor")
			r.note("only the latest %s were read from the chain, besides those of published steps", anchors)
			break
		}
		found = append(found, b.Anchor.Attestation)
	}
	return found
}

func (r *Agent) findGaps(t hubAnswers) {
	next := t.from
	for _, b := range r.Batches {
		if b.Index > next {
			g := hub.Gap{First: next, Last: b.Index - 1}
			r.Gaps = append(r.Gaps, g)
			r.Counts.Missing += b.Index - next
			covers := func(listed hub.Gap) bool { return listed.First <= g.First && listed.Last >= g.First }
			// Gaps from NextIndex on have opened since the hub listed its own.
			admitted := g.First >= t.NextIndex || slices.ContainsFunc(t.gaps, covers)
			if !admitted && t.whole {
				r.lie("gap", "it shows no signed batch %d, and does not list that as a gap", g.First)
			}
		}
		next = b.Index + 1
	}
}

func (r *Agent) findConflicts(t hubAnswers) {
	admitted := map[uint64]bool{}
	for _, e := range t.conflicts {
		if e == nil || !blames(e, r.Address) {
			r.lie("equivocation", "it accuses the agent of a conflict that its evidence does not show")
			continue
		}
		r.Equivocations = append(r.Equivocations, e)
		for _, b := range e.Batches {
			admitted[b.Index] = true
		}
	}
	for i, b := range r.Batches {
		var earlier *flight.Batch
		if i > 0 {
			earlier = &r.Batches[i-1].Batch.Batch
		}
		// After a fork, a batch need follow only one of the two.
		forked := i > 1 && r.Batches[i-2].Index == earlier.Index && earlier.Index != b.Index
		if e := flight.Conflict(earlier, b.Batch.Batch); e != nil && !forked && !admitted[b.Index] {
			r.Equivocations = append(r.Equivocations, e)
			admitted[b.Index] = true
			if t.whole {
				r.lie("equivocation", "it holds a batch %d that conflicts with another, and does not say so", b.Index)
			}
		}
	}
	r.Counts.Equivocations = uint64(len(r.Equivocations))
}

// blames is false for a gap or an altered copy, of which anyone can make evidence.
func blames(e *flight.Evidence, agent common.Address) bool {
	v := flight.Verify(e)
	return v.Valid && v.Signer == agent && e.Fault != flight.Gap && e.Fault != flight.Altered
}
