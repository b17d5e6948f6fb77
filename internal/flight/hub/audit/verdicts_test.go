package audit

import (
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/testkit"
)

// An answer with no verdict is an outage.
type answer struct {
	flight.ClaimChecker
	flight.Judgement
	late bool
}

func (a answer) CheckClaimInTime(
	context.Context, common.Address, flight.Clear, []byte,
) (*flight.Judgement, bool, error) {
	if a.Verdict == "" {
		return nil, false, errors.New("no answer")
	}
	return &a.Judgement, !a.late, nil
}

func TestAVerdictIsALieOnlyIfNoHonestEndpointGivesIt(t *testing.T) {
	const yes, no, unsure = flight.Confirmed, flight.Contradicted, flight.Unverifiable
	for name, c := range map[string]struct {
		said, own              flight.Verdict
		chainID                uint64
		claim                  string
		status                 flight.Status
		sealed, hashless, bare bool
		found, late, wantLie   bool
	}{
		"a whitewash":                        {said: yes, own: no, chainID: 1, wantLie: true},
		"a slander":                          {said: no, own: yes, chainID: 1, wantLie: true},
		"no chain, and the same transaction": {said: yes, own: no, found: true, wantLie: true},
		"no chain, and not on ours":          {said: yes, own: no},
		"a better endpoint than ours":        {said: yes, own: unsure, chainID: 1},
		"a worse endpoint than ours":         {said: unsure, own: no, chainID: 1},
		"a sealed claim confirmed":           {said: yes, sealed: true, wantLie: true},
		"a sealed claim with a false status": {said: no, own: no, chainID: 1, sealed: true},
		"a sealed claim in an outage":        {said: no, chainID: 1, sealed: true},
		"a sealed claim with a true status":  {said: no, own: yes, chainID: 1, sealed: true, wantLie: true},
		"words confirmed":                    {said: yes, own: yes, chainID: 1, claim: `"paid"`, wantLie: true},
		"words with a true status":           {said: no, own: yes, chainID: 1, claim: `"paid"`, wantLie: true},
		"nothing to contradict":              {said: no, sealed: true, hashless: true, wantLie: true},
		"a thought contradicted":             {said: no, bare: true, hashless: true, wantLie: true},
		"a thought confirmed":                {said: yes, bare: true, hashless: true, wantLie: true},
		"a status with no claim":             {said: yes, own: yes, chainID: 1, bare: true},
		"a claim that led to its payment":    {said: yes, own: yes, chainID: 1, hashless: true},
		"a success that was mined late":      {said: no, own: yes, chainID: 1, late: true},
		"a failure that was mined late": {
			said: no, own: yes, chainID: 1, late: true, status: flight.Failure, wantLie: true,
		},
	} {
		entry := flight.Entry{Clear: flight.Clear{Name: "step", ChainID: c.chainID, Status: c.status}}
		own := answer{Judgement: flight.Judgement{Verdict: c.own}, late: c.late}
		if !c.bare {
			entry.Claim = []byte(cmp.Or(c.claim, "{}"))
		}
		if !c.hashless {
			entry.TxHash = common.Hash{1}
		}
		if c.found {
			own.Actor = common.Address{1}
		}
		d, err := hubtest.Log(t, stage.NewWallet("agent"), entry).Disclose(0, flight.Claim)
		testkit.Must(t, err)
		if c.sealed {
			clear(d.Opened)
		}
		b := boundsOf(d)
		r := (flight.Verifier{Claims: verdictRecorder{own, &b}}).Verify(t.Context(), d)
		if !r.Valid || b.excludes(c.said) != c.wantLie {
			t.Errorf("%s: want %v, with %+v", name, c.wantLie, b)
		}
	}
}
