package audit

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/hub"
)

func TestAVerdictIsALieOnlyIfNoHonestEndpointGivesIt(t *testing.T) {
	const yes, no, unsure = flight.Confirmed, flight.Contradicted, flight.Unverifiable
	for name, c := range map[string]struct {
		said, own            flight.Verdict
		chainID              uint64
		sealed, hashless     bool
		found, wantMisjudged bool
	}{
		"a whitewash":                        {said: yes, own: no, chainID: 1, wantMisjudged: true},
		"a slander":                          {said: no, own: yes, chainID: 1, wantMisjudged: true},
		"no chain, and the same transaction": {said: yes, own: no, found: true, wantMisjudged: true},
		"no chain, and not on ours":          {said: yes, own: no},
		"a better endpoint than ours":        {said: yes, own: unsure, chainID: 1},
		"a worse endpoint than ours":         {said: unsure, own: no, chainID: 1},
		"a sealed claim confirmed":           {said: yes, own: hub.Unchecked, sealed: true, wantMisjudged: true},
		"a sealed claim with a false status": {said: no, own: hub.Unchecked, sealed: true},
		"nothing to contradict":              {said: no, own: unsure, sealed: true, hashless: true, wantMisjudged: true},
	} {
		p, own := Proof{Proof: hub.Proof{Verdict: c.own, Clear: flight.Clear{ChainID: c.chainID}}, HubVerdict: c.said}, &flight.Judgement{}
		if !c.sealed {
			p.Opened = []flight.Field{flight.Claim}
		}
		if !c.hashless {
			p.TxHash = common.Hash{1}
		}
		if c.found {
			own.Actor = common.Address{1}
		}
		if misjudged(p, own) != c.wantMisjudged {
			t.Errorf("%s: want %v", name, c.wantMisjudged)
		}
	}
}
