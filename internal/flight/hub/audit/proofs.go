package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
)

// A Proof is a published step as it was signed, with the verdict of the operator's own endpoints.
type Proof struct {
	hub.Proof
	HubVerdict flight.Verdict `json:"hubVerdict"`
	// Misjudged is set where the hub's verdict is a lie.
	Misjudged bool `json:"misjudged"`
}

// A checkedProof is a listed proof, fetched and verified.
type checkedProof struct {
	listed hub.Proof
	err    error
	step   flight.Clear
	opened []flight.Field
	// failure is the check of the agent's own part that fails, and falseAnchor that of the hub's part.
	failure, falseAnchor *flight.Check
	report               *flight.Report
	bounds
}

func (a Auditor) try(ctx context.Context, agent common.Address, listed hub.Proof) checkedProof {
	d, err := a.Fetch(ctx, agent, listed.BatchID, listed.Seq)
	if err != nil {
		return checkedProof{listed: listed, err: err}
	}
	t := checkedProof{listed: listed, step: d.Step.Clear, opened: d.Open(), bounds: boundsOf(d)}
	if a.Verifier.Claims != nil {
		a.Verifier.Claims = verdictRecorder{a.Verifier.Claims, &t.bounds}
	}
	t.report = a.Verifier.Verify(ctx, d)
	// The anchor is the hub's addition, so a false one leaves the step to be judged.
	t.failure = t.report.Failure()
	if t.failure != nil && t.report.Signer == agent {
		t.falseAnchor = t.failure
		t.failure = nil
		d.Anchor = nil
		t.report = a.Verifier.Verify(ctx, d)
	}
	return t
}

func (r *Agent) takeProofs(said hubAnswers, checked []checkedProof) {
	held, seen := map[common.Hash]bool{}, map[string]bool{}
	for _, b := range r.Batches {
		held[b.BatchID] = true
	}
	for _, t := range checked {
		seq, path := t.listed.Seq, hub.ProofPath(t.listed.BatchID, t.listed.Seq)
		switch {
		case seen[path]:
			r.lie("proof", "it lists step %d twice", seq)
		case errors.Is(t.err, errFalse):
			r.lie("proof", "%v", t.err)
		case t.err != nil:
			r.unchecked(t.err.Error())
		case t.failure != nil:
			r.lie("proof", "its proof of step %d fails the %s check: %s", seq, t.failure.Name, t.failure.Text)
		default:
			if !held[t.listed.BatchID] && said.whole && said.from == 0 {
				r.lie("batch", "it publishes step %d, and does not list the batch that has it", seq)
			}
			r.takeProof(t)
		}
		seen[path] = true
	}
}

func (r *Agent) takeProof(t checkedProof) {
	p := Proof{HubVerdict: t.listed.Verdict, Proof: hub.Proof{
		BatchID: t.listed.BatchID,
		Seq:     t.listed.Seq,
		Clear:   t.step,
		Opened:  t.opened,
		Verdict: hub.Unchecked,
	}}
	for _, c := range t.report.Checks {
		if c.Outcome == flight.Unchecked {
			p.Reason = c.Text
			r.unchecked(c.Text)
		}
	}
	if j := t.report.Claim; j != nil {
		p.Verdict, p.Reason = j.Verdict, j.Reason
	}
	if t.falseAnchor != nil {
		r.lie("anchor", "the anchor in its proof of step %d is false: %s", p.Seq, t.falseAnchor.Text)
	}
	if !describes(t.listed, p.Proof) {
		r.lie("proof", "it describes step %d otherwise than its proof does", p.Seq)
	}
	difference := fmt.Sprintf("calls step %d %.20s, and it is %s: %s", p.Seq, p.HubVerdict, p.Verdict, p.Reason)
	p.Misjudged = t.excludes(p.HubVerdict)
	if p.Misjudged {
		r.lie("verdict", "it %s", difference)
	} else if p.HubVerdict == flight.Contradicted && t.own == flight.Confirmed && t.late {
		r.note("the hub %s; it may have looked before the transaction was mined", difference)
	} else if p.HubVerdict != p.Verdict && p.HubVerdict != hub.Unchecked && p.Verdict != hub.Unchecked {
		r.note("the hub %s", difference)
	}
	r.Proofs = append(r.Proofs, p)
	r.Tally(p.Verdict, 1)
}

// describes reports whether a listing gives a proof's step, and lists no sealed field as open.
// More fields may have been opened since.
func describes(listed, p hub.Proof) bool {
	if listed.Time.Equal(p.Time) {
		listed.Time = p.Time
	}
	isSealed := func(f flight.Field) bool { return !slices.Contains(p.Opened, f) }
	return listed.Clear == p.Clear && !slices.ContainsFunc(listed.Opened, isSealed)
}

// errFalse is returned for a proof that is not the one that was asked for, or is not served though it is listed.
var errFalse = errors.New("the hub lists a proof")

// Fetch gets a published disclosure, and makes sure that it is the one that was named. It does not verify it.
func (a Auditor) Fetch(
	ctx context.Context, agent common.Address, batchID common.Hash, seq uint64,
) (*flight.Disclosure, error) {
	text, err := a.Client.Proof(ctx, batchID, seq)
	if hub.IsAbsent(err) {
		return nil, fmt.Errorf("%w of step %d, and does not serve it", errFalse, seq)
	}
	if err != nil {
		return nil, err
	}
	p, err := flight.ParseProof(text)
	if err != nil {
		return nil, fmt.Errorf("%w of step %d, and serves something else: %w", errFalse, seq, err)
	}
	if d, ok := p.(*flight.Disclosure); ok && d.Batch.Agent == agent && d.Batch.ID() == batchID && d.Step.Seq == seq {
		return d, nil
	}
	return nil, fmt.Errorf("%w of step %d, and serves that of another step or agent", errFalse, seq)
}
