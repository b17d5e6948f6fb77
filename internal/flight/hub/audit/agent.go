package audit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/show"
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

// A hubAnswers is what the hub says of an agent.
type hubAnswers struct {
	// Standing and page are from before the lists were read, and after is from afterwards.
	hub.Standing
	page      hub.Agent
	after     hub.Standing
	proofs    []hub.Proof
	gaps      []hub.Gap
	batches   []hub.Batch
	conflicts []*flight.Evidence
	// from is the first index that was asked for, and whole is set if no list was cut short.
	from  uint64
	whole bool
	// steady is set if the sums of verdicts stayed the same while the proofs were read, and shrank if a count fell.
	steady, shrank bool
}

// maxReadings is how often the proofs are read, if their verdicts change meanwhile.
const maxReadings = 4

// ask reads in an order that a busy hub cannot be misjudged by: a proof's batch is held before it, a gap only
// shrinks, and a conflict is noted with its batch. So each list must account for what the one before it showed.
func (a Auditor) ask(ctx context.Context, agent common.Address) (t hubAnswers, err error) {
	var latest hub.Agent
	readPage := func() (err error) {
		before := latest.Standing
		latest, err = a.Client.Agent(ctx, agent)
		t.shrank = t.shrank || !leadsTo(before, latest.Standing)
		return err
	}
	if err := readPage(); err != nil {
		return t, err
	}
	path := hub.AgentPath(agent)
	var allProofs bool
	for reading := 0; reading < maxReadings && !t.steady; reading++ {
		t.page = latest
		t.Standing = latest.Standing
		t.proofs, allProofs, err = hub.List[hub.Proof](ctx, a.Client, path+"/proofs", "", maxListed)
		if err != nil {
			return t, err
		}
		if err := readPage(); err != nil {
			return t, err
		}
		sums := latest.Verdicts
		sums.Coverage = t.Verdicts.Coverage // a new batch changes it
		t.steady = sums == t.Verdicts
	}
	var after string
	if t.Counts.Batches > maxListed && t.NextIndex > maxListed/2 {
		t.from = t.NextIndex - maxListed/2
		after = fmt.Sprint(t.from - 1)
	}
	var allGaps, allBatches, allConflicts bool
	t.gaps, allGaps, err = hub.List[hub.Gap](ctx, a.Client, path+"/gaps", "", maxListed)
	if err != nil {
		return t, err
	}
	t.batches, allBatches, err = hub.List[hub.Batch](ctx, a.Client, path+"/batches", after, maxListed)
	if err != nil {
		return t, err
	}
	t.conflicts, allConflicts, err = hub.List[*flight.Evidence](ctx, a.Client, path+"/equivocations", "", maxListed)
	if err != nil {
		return t, err
	}
	t.whole = allProofs && allGaps && allBatches && allConflicts
	err = readPage()
	t.after = latest.Standing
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
		r.unchecked("a list of the hub's goes on beyond the " + show.Number(maxListed) + " entries that are read")
	} else if t.from > 0 {
		r.note("only the batches from number %s on were read", show.Number(t.from))
	}
	r.takeBatches(t)
	r.findGaps(t)
	r.findConflicts(t)

	onChain := &readings{reader: a.Verifier.Anchors}
	a.Verifier.Anchors = onChain
	attestations := r.attestations()
	listed := t.proofs[max(0, len(t.proofs)-maxProofs):]
	if len(listed) < len(t.proofs) {
		checked, published := show.Number(len(listed)), show.Number(len(t.proofs))
		r.note("only the latest %s of %s published steps were checked", checked, published)
	}
	var jobs []func()
	for _, at := range attestations {
		jobs = append(jobs, onChain.job(ctx, at))
	}
	checked := make([]checkedProof, len(listed))
	for i, p := range listed {
		jobs = append(jobs, func() { checked[i] = a.try(ctx, address, p) })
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
	r.takeProofs(t, checked)
	t.checkSummary(r)
	t.checkPage(ctx, r, onChain)
	return r, nil
}
