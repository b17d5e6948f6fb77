package reconcile

import (
	"fmt"
	"slices"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

// maxShared bounds each of a Briefer's tables. A full one starts again.
const maxShared = 1024

var unexplained Explanation

// A Briefer makes results small enough to keep by the hundred thousand. The zero value is ready, and safe for concurrent use.
type Briefer struct {
	mu           sync.Mutex
	texts        map[string]string
	attributions map[Attribution]*Attribution
	roles        map[string]*role
	wordings     map[wording]*wording
}

// Brief is the result with only Revert and CancelledBy of its explanation. Judging again brings back the rest.
// It shares memory with other briefs and with the execution, so nothing that it points to may be changed.
func (b *Briefer) Brief(e *Execution, r Result) *Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	if whole := r.Explanation; whole.Revert == "" && whole.CancelledBy == (common.Hash{}) {
		r.Explanation = &unexplained
	} else {
		r.Explanation = &Explanation{Revert: whole.Revert, CancelledBy: whole.CancelledBy}
	}
	for _, text := range []*string{&r.Reason, &r.Claimed, &r.Actual, (*string)(&r.Finality)} {
		*text = share(&b.texts, *text, *text)
	}
	if r.Attribution != nil {
		r.Attribution = share(&b.attributions, *r.Attribution, r.Attribution)
	}
	if own := r.deed.role; own != nil {
		r.deed.role = share(&b.roles, fmt.Sprintf("%d %q %x %x %q %t %t", own.chainID, own.actions, own.actor, own.target, own.effects, own.landed, own.plain), own)
	}
	r.deed.paid = slices.Clone(r.deed.paid)
	for i := range r.deed.paid {
		p := &r.deed.paid[i]
		if p.wording = share(&b.wordings, *p.wording, p.wording); e.Claim != nil && e.Claim.Amount != nil && e.Claim.Amount.Cmp(p.amount) == 0 {
			p.amount = e.Claim.Amount
		}
	}
	return &r
}

func share[K comparable, V any](table *map[K]V, key K, value V) V {
	if shared, ok := (*table)[key]; ok {
		return shared
	}
	if *table == nil || len(*table) >= maxShared {
		*table = map[K]V{}
	}
	(*table)[key] = value
	return value
}
