// Package stepcheck checks a flight log's steps against the chain: their anchors, and their claims.
package stepcheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/flight/eas"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Checker keeps nothing from one check to the next. It is safe for concurrent use.
type Checker struct {
	Pool   *endpoints.Pool
	Policy reconcile.Policy
	// EAS, unless zero, is the contract that anchors are read from, in place of each chain's well-known one.
	EAS common.Address
}

// Verify checks a proof against the chain. onCheck may be nil.
func (c *Checker) Verify(ctx context.Context, p flight.Proof, onCheck func(flight.Check)) *flight.Report {
	v := c.Verifier()
	v.OnCheck = onCheck
	return v.Verify(ctx, p)
}

// Verifier reads anchors and judges claims through the pool.
func (c *Checker) Verifier() flight.Verifier { return flight.Verifier{Anchors: c, Claims: c} }

// Witness reads an attestation.
func (c *Checker) Witness(ctx context.Context, a flight.Attestation) (w *flight.Witness, err error) {
	chain := chains.Known(a.ChainID)
	address := cmp.Or(c.EAS, chain.EAS)
	if address == (common.Address{}) {
		return nil, fmt.Errorf("the anchor is on %s, where no EAS contract is well known: "+
			"pass the one that you trust as --eas ADDRESS", chain.Name)
	}
	err = c.Pool.OnChain(ctx, a.ChainID, func(conn endpoints.Conn) (err error) {
		session := gather.NewSession(conn, c.Policy.Trust)
		blockAt := func(t time.Time) (uint64, error) {
			number, _, err := session.BlockAt(ctx, t)
			return number, err
		}
		w, err = eas.Contract{Client: conn.Client, Address: address}.Witness(ctx, a, conn.Tip.Head, blockAt)
		return err
	})
	return w, err
}

// CheckClaim judges a step as check would. It fails only if the chain cannot be asked.
func (c *Checker) CheckClaim(
	ctx context.Context, signer common.Address, step flight.Clear, claim []byte,
) (*flight.Judgement, error) {
	j, _, err := c.judgeStep(ctx, signer, step, claim)
	return j, err
}

// CheckClaimInTime is CheckClaim, and also says whether the step's transaction
// is known to have been mined within the grace period.
func (c *Checker) CheckClaimInTime(
	ctx context.Context, signer common.Address, step flight.Clear, claim []byte,
) (*flight.Judgement, bool, error) {
	j, found, err := c.judgeStep(ctx, signer, step, claim)
	if err != nil {
		return nil, false, err
	}
	mined := found.Result.BlockTime
	return j, !mined.IsZero() && !mined.After(step.Time.Add(c.Policy.Grace)), nil
}

// judgeStep also returns what it went by. A claim that cannot be read leaves the status to be judged.
func (c *Checker) judgeStep(
	ctx context.Context, signer common.Address, step flight.Clear, claim []byte,
) (*flight.Judgement, gather.Finding, error) {
	x, unreadable := logbook.Execution(step, claim)
	policy := c.Policy
	if !slices.Contains(policy.Agents, signer) {
		policy.Agents = append([]common.Address{signer}, policy.Agents...)
	}
	found, err := gather.Alone(ctx, c.Pool, x, policy)
	if err != nil {
		return nil, found, err
	}
	r := found.Result
	j := &flight.Judgement{Verdict: flight.Unverifiable, Reason: r.Reason, Claimed: r.Claimed, Actual: r.Actual}
	if a := r.Attribution; a != nil {
		j.Actor = a.Agent
		j.SignerTied = a.Agent == signer && a.Strength == reconcile.Proven
	}
	chainIsGuessed := step.ChainID == 0 && c.Pool.ChainID == 0
	switch {
	case r.Verdict == reconcile.Phantom && x.HasHash() && chainIsGuessed:
		const text = "the step names no chain, and %s does not have its transaction: pass --chain if that is the one"
		j.Reason = fmt.Sprintf(text, chains.Known(found.Evidence.ChainID).Name)
	case r.Verdict == reconcile.Confirmed && unreadable != nil:
		j.Reason = fmt.Sprintf("the claim cannot be read: %v; as for the status, it was %s", unreadable, r.Reason)
	case r.Verdict == reconcile.Confirmed:
		j.Verdict = flight.Confirmed
	case r.Verdict.State() == reconcile.Divergent:
		j.Verdict = flight.Contradicted
	case r.Verdict == reconcile.Unattributable:
		err = c.judgeWithoutAgent(ctx, x, j)
	}
	return j, found, err
}

// judgeWithoutAgent checks the claim when the verifier has no wallet to attribute the transaction to.
// That cannot confirm it, but a plain transaction that did something else contradicts it.
func (c *Checker) judgeWithoutAgent(ctx context.Context, x *reconcile.Execution, j *flight.Judgement) error {
	policy := c.Policy
	policy.Agents = nil
	found, err := gather.Alone(ctx, c.Pool, x, policy)
	if err != nil {
		return err
	}
	r := found.Result
	j.Claimed = r.Claimed
	j.Actual = r.Actual
	switch {
	case r.Verdict == reconcile.Contradicted:
		j.Verdict = flight.Contradicted
		j.Reason = r.Reason
	case r.Verdict == reconcile.Confirmed && len(r.Path) > 0:
		const text = "the transaction, sent by %s, fits the step, but nothing shows that the signer caused it: " +
			"if the agent's wallet is another than its key, pass --agent ADDRESS"
		j.Reason = fmt.Sprintf(text, show.Hex(r.Path[0].Address))
	}
	return nil
}
