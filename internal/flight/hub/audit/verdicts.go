package audit

import (
	"context"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
)

// bounds are what limits the verdicts that an honest hub can give a step.
type bounds struct {
	// moot is set if the chain has nothing to say of the step, and confirmable if it shows enough to be confirmed.
	moot, confirmable bool
	// own is our endpoints' verdict on what is open. With a claim that is sealed or in words, that is the status.
	own flight.Verdict
	// sameChain is set unless the step may have been sought on another chain than ours.
	sameChain bool
	// late is set if a reported success may have been missing from the chain after its grace period.
	late bool
}

func boundsOf(d *flight.Disclosure) bounds {
	claim, opened := d.Opened[flight.Claim]
	isCheckable := claim.Text == nil && (claim.JSON != nil || d.Step.TxHash != common.Hash{})
	return bounds{moot: flight.Verify(d).Claim != nil, confirmable: opened && isCheckable}
}

// excludes is true only where no honest endpoint could have led to a verdict. Endpoints differ in what they can decide.
func (b bounds) excludes(said flight.Verdict) bool {
	switch said {
	case flight.Confirmed:
		return b.moot || !b.confirmable || (b.own == flight.Contradicted && b.sameChain)
	case flight.Contradicted:
		return b.moot || (b.own == flight.Confirmed && b.sameChain && !b.late)
	}
	return false
}

// A timedChecker is a flight.ClaimChecker that also knows whether a transaction was mined within the grace period.
type timedChecker interface {
	CheckClaimInTime(
		ctx context.Context, signer common.Address, step flight.Clear, claim []byte,
	) (j *flight.Judgement, inTime bool, err error)
}

// A verdictRecorder notes a checker's own judgement, which the verifier weakens for a claim that cannot be compared.
type verdictRecorder struct {
	checker flight.ClaimChecker
	*bounds
}

func (l verdictRecorder) CheckClaim(
	ctx context.Context, signer common.Address, step flight.Clear, claim []byte,
) (j *flight.Judgement, err error) {
	inTime := true
	if timed, ok := l.checker.(timedChecker); ok {
		j, inTime, err = timed.CheckClaimInTime(ctx, signer, step, claim)
	} else {
		j, err = l.checker.CheckClaim(ctx, signer, step, claim)
	}
	if err == nil {
		l.own = j.Verdict
		l.late = !inTime && step.Status == flight.Success
		l.sameChain = step.ChainID != 0 || (step.TxHash != common.Hash{} && hub.Found(j))
	}
	return j, err
}
