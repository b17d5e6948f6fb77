package reconcile

import "testing"

func TestEveryKindOfClaimIsComplete(t *testing.T) {
	seen := map[ClaimKind]bool{"": true}
	for _, kind := range claimKinds {
		if seen[kind.name] || kind.check == nil || kind.askedFor == nil || kind.describe == nil {
			t.Errorf("%q needs a name of its own, check, askedFor and describe", kind.name)
		}
		seen[kind.name] = true
		free := map[ClaimPart]bool{ClaimToken: true, ClaimTo: true, ClaimAmount: true, ClaimData: true, ClaimFrom: true}
		for _, field := range kind.fields {
			if field.Name == "" || !free[field.Part] {
				t.Errorf("the field %q of %s needs a name, and a part of Claim to itself", field.Name, kind.name)
			}
			free[field.Part] = false
		}
	}
}
