package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/hub"
	"github.com/reckon/reckon/internal/show"
)

// An Agent is what a hub holds of one, less whatever does not verify. Every figure is counted here.
type Agent struct {
	Hub string `json:"hub"`
	hub.Standing
	Batches       []Batch            `json:"batches"`
	Gaps          []hub.Gap          `json:"gaps"`
	Equivocations []*flight.Evidence `json:"equivocations"`
	Proofs        []Proof            `json:"proofs"`
	Findings
}

// Diverges reports whether the agent has signed a conflict or a step that the chain contradicts, or the hub has lied.
func (a *Agent) Diverges() bool {
	return len(a.Lies)+len(a.Equivocations) > 0 || a.Verdicts.Contradicted > 0
}

// told is what the hub says of an agent.
type told struct {
	hub.Standing
	proofs    []hub.Proof
	gaps      []hub.Gap
	batches   []hub.Batch
	conflicts []*flight.Evidence
	// from is the first index that was asked for. whole is set if no list was cut short, and still if the standing stayed the same throughout.
	from         uint64
	whole, still bool
}

// ask reads in an order that a busy hub cannot be misjudged by: a proof's batch is held before it, a gap only
// shrinks, and a conflict is noted with its batch. So each list must account for what the one before it showed.
func (a Auditor) ask(ctx context.Context, agent common.Address) (t told, err error) {
	if t.Standing, err = a.Client.Standing(ctx, agent); err != nil {
		return t, err
	}
	path, after, whole := hub.AgentPath(agent), "", [4]bool{}
	if t.Counts.Batches > maxListed && t.NextIndex > maxListed/2 {
		t.from = t.NextIndex - maxListed/2
		after = fmt.Sprint(t.from - 1)
	}
	if t.proofs, whole[0], err = hub.List[hub.Proof](ctx, a.Client, path+"/proofs", "", maxListed); err != nil {
		return t, err
	}
	if t.gaps, whole[1], err = hub.List[hub.Gap](ctx, a.Client, path+"/gaps", "", maxListed); err != nil {
		return t, err
	}
	if t.batches, whole[2], err = hub.List[hub.Batch](ctx, a.Client, path+"/batches", after, maxListed); err != nil {
		return t, err
	}
	if t.conflicts, whole[3], err = hub.List[*flight.Evidence](ctx, a.Client, path+"/equivocations", "", maxListed); err != nil {
		return t, err
	}
	again, err := a.Client.Standing(ctx, agent)
	t.whole, t.still = !slices.Contains(whole[:], false), again == t.Standing
	return t, err
}

// Agent checks everything that the hub holds of one.
func (a Auditor) Agent(ctx context.Context, address common.Address, progress func(done, total int)) (*Agent, error) {
	t, err := a.ask(ctx, address)
	if err != nil {
		return nil, err
	}
	r := &Agent{Hub: a.Client.Name(), Standing: hub.Standing{Address: address}}
	if !t.whole {
		r.unchecked(fmt.Sprintf("a list of the hub's goes on beyond the %s entries that are read", show.Number(maxListed)))
	} else if t.from > 0 {
		r.note("only the batches from number %s on were read", show.Number(t.from))
	}
	r.takeBatches(t)
	r.findGaps(t)
	r.findConflicts(t)

	onChain := &readings{reader: a.Verifier.Anchors}
	a.Verifier.Anchors = onChain
	attestations, listed := r.attestations(), t.proofs[max(0, len(t.proofs)-maxProofs):]
	if len(listed) < len(t.proofs) {
		r.note("only the latest %s of %s published steps were checked", show.Number(len(listed)), show.Number(len(t.proofs)))
	}
	var jobs []func()
	for _, at := range attestations {
		jobs = append(jobs, onChain.job(ctx, at))
	}
	trials := make([]trial, len(listed))
	for i, p := range listed {
		jobs = append(jobs, func() { trials[i] = a.try(ctx, address, p) })
	}
	if err := each(ctx, jobs, progress); err != nil {
		return nil, err
	}
	read := map[flight.Attestation]Reading{}
	for _, at := range attestations {
		read[at] = onChain.read(ctx, at, &r.Findings)
	}
	for i, b := range r.Batches {
		if b.Reading.Outcome == flight.Skipped {
			r.Batches[i].Reading = cmp.Or(read[b.Anchor.Attestation], b.Reading)
		}
	}
	r.takeProofs(t, trials)
	t.checkCounts(r)
	return r, nil
}

// checkCounts holds the hub's summary to its own lists.
func (t told) checkCounts(r *Agent) {
	if !t.whole || !t.still {
		return
	}
	listed := hub.Standing{Address: r.Address, Steps: t.Steps, Counts: hub.Counts{Batches: t.Counts.Batches, Equivocations: uint64(len(t.conflicts))}}
	if t.from == 0 {
		listed.Counts.Batches = uint64(len(t.batches))
	}
	var steps uint64
	for _, b := range t.batches {
		listed.NextIndex, steps = max(listed.NextIndex, b.Index+1), max(steps, b.LastSeq+1)
	}
	if len(t.conflicts) == 0 {
		listed.Steps = steps
	}
	for _, g := range t.gaps {
		listed.Counts.Missing += g.Last - g.First + 1
	}
	for _, p := range t.proofs {
		listed.Tally(p.Verdict, 1)
	}
	if listed.Verdicts != t.Verdicts {
		r.lie("count", "it sums its verdicts up as %d confirmed and %d contradicted, with %s of the steps published; it lists %d and %d, with %s",
			t.Verdicts.Confirmed, t.Verdicts.Contradicted, show.Percent(t.Verdicts.Coverage), listed.Verdicts.Confirmed, listed.Verdicts.Contradicted, show.Percent(listed.Verdicts.Coverage))
	} else if listed != t.Standing {
		r.lie("count", "its counts of the agent's batches, steps, gaps or equivocations are not those of its own lists")
	}
}
