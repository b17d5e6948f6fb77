package audit

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
)

// This file checks an agent's page, which is all that most visitors read, against the hub's own lists.

// leadsTo reports whether one standing can become another.
// A hub deletes nothing, and the figures about batches change only with a new batch.
func leadsTo(a, b hub.Standing) bool {
	sameFigures := a.NextIndex == b.NextIndex && a.Steps == b.Steps &&
		a.Counts.Missing == b.Counts.Missing && a.Counts.Equivocations == b.Counts.Equivocations
	noneFell := a.NextIndex <= b.NextIndex && a.Steps <= b.Steps && a.Counts.Batches <= b.Counts.Batches &&
		a.Counts.Equivocations <= b.Counts.Equivocations && a.Counts.Proofs <= b.Counts.Proofs
	return noneFell && (sameFigures || a.Counts.Batches != b.Counts.Batches)
}

// quiet reports whether no batch came in while the lists were read.
func (t hubAnswers) quiet() bool { return t.Counts.Batches == t.after.Counts.Batches }

func (t hubAnswers) checkSummary(r *Agent) {
	if t.shrank {
		r.lie("count", "its counts changed between two readings as no new batch or proof could change them")
	}
	if !t.steady {
		r.unchecked(fmt.Sprintf("the hub's verdicts changed during each of %d readings, "+
			"so what the agent's page says of them could not be checked", maxReadings))
	}
	if !t.whole {
		return
	}
	listed := hub.Standing{Address: r.Address, Steps: t.Steps}
	for _, p := range t.proofs {
		listed.Tally(p.Verdict, 1)
	}
	if t.steady && (listed.Verdicts != t.Verdicts || listed.Counts.Proofs != t.Counts.Proofs) {
		const text = "it sums its verdicts up as %d confirmed and %d contradicted, with %s of the steps published; " +
			"it lists %d and %d, with %s"
		r.lie("count", text,
			t.Verdicts.Confirmed, t.Verdicts.Contradicted, show.Percent(t.Verdicts.Coverage),
			listed.Verdicts.Confirmed, listed.Verdicts.Contradicted, show.Percent(listed.Verdicts.Coverage))
	}
	if !t.countsHold() || t.Address != r.Address {
		r.lie("count", "its counts of the agent's batches, steps, gaps or equivocations are not those of its own lists")
	} else if !t.quiet() {
		r.note("batches came in while the hub was read, so its counts were only held between two readings")
	}
}

// countsHold reports whether the lists lie between the standings before and after them.
// With no new batch, all three are equal.
func (t hubAnswers) countsHold() bool {
	listed := hub.Standing{Counts: hub.Counts{Batches: uint64(len(t.batches)), Equivocations: uint64(len(t.conflicts))}}
	for _, b := range t.batches {
		listed.NextIndex = max(listed.NextIndex, b.Index+1)
		listed.Steps = max(listed.Steps, b.LastSeq+1)
	}
	for _, g := range t.gaps {
		listed.Counts.Missing += g.Last - g.First + 1
	}
	between := func(before, n, after uint64) bool { return before <= n && n <= after }
	before, after := t.Standing, t.after
	indexHolds := between(before.NextIndex, listed.NextIndex, after.NextIndex)
	conflictsHold := between(before.Counts.Equivocations, listed.Counts.Equivocations, after.Counts.Equivocations)
	// Where only the latest batches were read, an earlier one that conflicts may have the highest seq.
	stepsHold := between(before.Steps, listed.Steps, after.Steps) || (t.from > 0 && len(t.conflicts) > 0)
	batchesHold := between(before.Counts.Batches, listed.Counts.Batches, after.Counts.Batches) || t.from > 0
	gapsHold := before.Counts.Missing == listed.Counts.Missing || !t.quiet()
	return indexHolds && conflictsHold && stepsHold && batchesHold && gapsHold
}

// begins reports whether a page is the start of a list, of the usual length, and says so if the list goes on.
func begins[T any](page, list []T, next string, same func(a, b T) bool) bool {
	n := len(page)
	rightLength := n == len(list) || (n < len(list) && n >= hub.DefaultPage && next != "")
	return rightLength && slices.EqualFunc(page, list[:n], same)
}

func sameProof(old, p hub.Proof) bool {
	return old.BatchID == p.BatchID && old.Seq == p.Seq && old.Verdict == p.Verdict && describes(old, p)
}

func sameEvidence(a, b *flight.Evidence) bool { return reflect.DeepEqual(a, b) }

func sameGap(a, b hub.Gap) bool { return a == b }

func sameBatch(a, b hub.Batch) bool { return a.BatchID == b.BatchID }

// checkPage compares the page's own lists with the whole ones, unless those have changed since. Its batches
// are verified separately, since a batch may have been anchored since, or be older than those that were read.
func (t hubAnswers) checkPage(ctx context.Context, r *Agent, onChain *readings) {
	page := t.page
	own := &Agent{Standing: hub.Standing{Address: r.Address}}
	own.takeBatches(hubAnswers{batches: page.Batches[:min(len(page.Batches), hub.MaxPage)]})
	for _, at := range own.attestations() {
		onChain.read(ctx, at, &own.Findings)
	}
	for _, l := range own.Lies {
		if !slices.Contains(r.Lies, l) {
			r.lie(l.About, "on the agent's page, %s", l.Text)
		}
	}
	for _, why := range own.Unchecked {
		r.unchecked(why)
	}
	compare := func(about, name string, agrees bool) {
		if !agrees {
			r.lie(about, "the agent's page has other %s than the hub's own list", name)
		}
	}
	// Conflicts are only ever added, and at the end.
	known := min(uint64(len(t.conflicts)), max(t.Counts.Equivocations, uint64(len(page.Equivocations))))
	conflictsAgree := begins(page.Equivocations, t.conflicts[:known], page.Next["equivocations"], sameEvidence)
	compare("equivocation", "equivocations", conflictsAgree)
	compare("proof", "proofs", !t.steady || begins(page.Proofs, t.proofs, page.Next["proofs"], sameProof))
	compare("gap", "gaps", !t.quiet() || begins(page.Gaps, t.gaps, page.Next["gaps"], sameGap))
	enoughBatches := uint64(len(page.Batches)) >= min(t.Counts.Batches, hub.DefaultPage)
	batchesAgree := !t.quiet() || t.from > 0 || begins(page.Batches, t.batches, page.Next["batches"], sameBatch)
	compare("batch", "batches", enoughBatches && batchesAgree)
}
