package export

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

func sampleClaim(kind reconcile.ClaimKind, withOptional bool) *reconcile.Claim {
	c := &reconcile.Claim{Kind: kind}
	for _, field := range kind.Fields() {
		switch {
		case field.Optional && !withOptional:
		case field.Part == reconcile.ClaimToken:
			c.Token = common.Address{1}
		case field.Part == reconcile.ClaimTo:
			c.To = common.Address{2}
		case field.Part == reconcile.ClaimAmount:
			c.Amount = big.NewInt(3)
		case field.Part == reconcile.ClaimData:
			c.Data = []byte{4}
		}
	}
	return c
}

func TestEveryKindOfClaimIsReadAsItWasWritten(t *testing.T) {
	for _, kind := range reconcile.ClaimKinds() {
		for _, withOptional := range []bool{false, true} {
			want := sampleClaim(kind, withOptional)
			text, err := json.Marshal(ClaimOf(want))
			testkit.Must(t, err)
			got, err := record.ParseClaim(text)
			if err != nil || got.Fingerprint() != want.Fingerprint() {
				t.Errorf("%s is read as %+v (%v): is each of %+v in claimMembers?", text, got, err, kind.Fields())
			}
		}
	}
}
