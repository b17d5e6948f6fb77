package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/eas"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

// Verify checks a proof against the chain. onCheck may be nil. It may run beside Follow.
func (e *Engine) Verify(ctx context.Context, p flight.Proof, onCheck func(flight.Check)) *flight.Report {
	v := e.Verifier()
	v.OnCheck = onCheck
	return v.Verify(ctx, p)
}

// Verifier reads anchors and judges claims through the engine's endpoints.
func (e *Engine) Verifier() flight.Verifier {
	return flight.Verifier{Anchors: verifier{e}, Claims: verifier{e}}
}

// verifier is the engine as the flight package sees it.
type verifier struct{ *Engine }

func (v verifier) Witness(ctx context.Context, a flight.Attestation) (w *flight.Witness, err error) {
	contract := cmp.Or(v.options.EAS, chains.Known(a.ChainID).EAS)
	if contract == (common.Address{}) {
		return nil, fmt.Errorf("the anchor is on %s, where no EAS contract is well known: pass the one that you trust as --eas ADDRESS", chains.Known(a.ChainID).Name)
	}
	err = v.OnChain(ctx, a.ChainID, func(s *gather.Session) (err error) {
		w, err = eas.Contract{Client: s.Client, Address: contract}.Witness(ctx, a, s.Tip.Head, func(t time.Time) (uint64, error) { return s.BlockAt(ctx, t) })
		return err
	})
	return w, err
}

func (v verifier) CheckClaim(ctx context.Context, signer common.Address, step flight.Clear, claim []byte) (*flight.Judgement, error) {
	j, _, err := v.judgeStep(ctx, signer, step, claim)
	return j, err
}

// CheckClaimInTime is CheckClaim, and also says whether the step's transaction is known to have been mined within the grace period.
func (v verifier) CheckClaimInTime(ctx context.Context, signer common.Address, step flight.Clear, claim []byte) (*flight.Judgement, bool, error) {
	j, row, err := v.judgeStep(ctx, signer, step, claim)
	if err != nil {
		return nil, false, err
	}
	mined := row.Result.BlockTime
	return j, !mined.IsZero() && !mined.After(step.Time.Add(v.options.Policy.Grace)), nil
}

// judgeStep also returns the reconciler's own row. A claim that cannot be read leaves the status to be judged.
func (e *Engine) judgeStep(ctx context.Context, signer common.Address, step flight.Clear, claim []byte) (*flight.Judgement, *Row, error) {
	x, unreadable := logbook.Execution(step, claim)
	agents := e.options.Policy.Agents
	if !slices.Contains(agents, signer) {
		agents = append([]common.Address{signer}, agents...)
	}
	row, err := e.judgeAlone(ctx, *x, agents)
	if err != nil {
		return nil, nil, err
	}
	r := row.Result
	j := &flight.Judgement{Verdict: flight.Unverifiable, Reason: r.Reason, Claimed: r.Claimed, Actual: r.Actual}
	if a := r.Attribution; a != nil {
		j.Actor, j.SignerTied = a.Agent, a.Agent == signer && a.Strength == reconcile.Proven
	}
	switch {
	case r.Verdict == reconcile.Phantom && x.HasHash() && step.ChainID == 0 && e.options.ChainID == 0:
		j.Reason = fmt.Sprintf("the step names no chain, and %s does not have its transaction: pass --chain if that is the one", chains.Known(row.ChainID).Name)
	case r.Verdict == reconcile.Confirmed && unreadable != nil:
		j.Reason = fmt.Sprintf("the claim cannot be read: %v; as for the status, it was %s", unreadable, r.Reason)
	case r.Verdict == reconcile.Confirmed:
		j.Verdict = flight.Confirmed
	case r.Verdict.State() == reconcile.Divergent:
		j.Verdict = flight.Contradicted
	case r.Verdict == reconcile.Unattributable:
		return j, row, e.judgeForAnyone(ctx, *x, j)
	}
	return j, row, nil
}

// judgeForAnyone is for a transaction that is nobody's whom the verifier knows. Nobody's deed can
// confirm the claim, but a plain transaction that did something else contradicts it.
func (e *Engine) judgeForAnyone(ctx context.Context, x reconcile.Execution, j *flight.Judgement) error {
	row, err := e.judgeAlone(ctx, x, nil)
	if err != nil {
		return err
	}
	r := row.Result
	j.Claimed, j.Actual = r.Claimed, r.Actual
	switch {
	case r.Verdict == reconcile.Contradicted:
		j.Verdict, j.Reason = flight.Contradicted, r.Reason
	case r.Verdict == reconcile.Confirmed && len(r.Path) > 0:
		j.Reason = fmt.Sprintf("the transaction, sent by %s, fits the step, but nothing shows that the signer caused it: if the agent's wallet is another than its key, pass --agent ADDRESS",
			show.Hex(r.Path[0].Address))
	}
	return nil
}

// judgeAlone reconciles one execution as check would, for these agents.
func (e *Engine) judgeAlone(ctx context.Context, x reconcile.Execution, agents []common.Address) (*Row, error) {
	x.ID = fmt.Sprintf("%x", x.TxHash)
	held := record.New("disclosure")
	held.Put(1, &x, time.Time{})
	o := Options{Feeds: []Feed{fixed{held}}, Endpoints: e.options.Endpoints, ChainID: e.options.ChainID, Policy: e.options.Policy, Store: e.options.Store, Now: e.options.Now}
	o.Policy.Agents = agents
	alone, err := New(o)
	if err != nil {
		return nil, err
	}
	s, err := alone.Check(ctx)
	if err != nil {
		return nil, err
	}
	switch row := &s.Rows[0]; {
	case row.Stale != "":
		return nil, errors.New(row.Stale)
	case row.Result.Verdict == reconcile.Unchecked:
		return nil, errors.New(row.Result.Reason)
	default:
		return row, nil
	}
}
