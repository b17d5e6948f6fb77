package reconcile

import (
	"slices"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

// maxShared bounds each of a Briefer's tables. A full one starts again.
const maxShared = 1 << 14

var (
	unexplained Explanation
	unanswered  = Explanation{Chain: "no answer"}
)

// A Briefer makes results small enough to keep by the hundred thousand. The zero value is ready, and safe for concurrent use.
// What it returns shares memory with other results and with the execution, so nothing in it may be changed.
// Judging again brings back what it dropped.
type Briefer struct {
	mu           sync.Mutex
	texts        map[string]string
	attributions map[Attribution]*Attribution
	roles        map[roleKey]*role
	wordings     map[wording]*wording
	outlines     map[outlineKey]*Particulars
}

type (
	roleKey struct {
		chainID          uint64
		actions, effects string
		actor, target    common.Address
		landed, plain    bool
	}
	outlineKey struct {
		role            *role
		explanation     *Explanation
		reason, claimed string
	}
)

// Brief is the result with only Revert and CancelledBy of its explanation. One that is unchecked loses nothing.
func (b *Briefer) Brief(e *Execution, whole *Result) *Result {
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.copy(whole)
	if r.Verdict == Unchecked {
		if len(r.Evidence) == 0 && r.Chain == unanswered.Chain {
			r.Particulars = b.outline(outlineKey{explanation: &unanswered, reason: r.Reason, claimed: r.Claimed})
		}
		return r
	}
	r.Particulars = new(*r.Particulars)
	if r.Explanation = &unexplained; whole.Revert != "" || whole.CancelledBy != (common.Hash{}) {
		r.Explanation = &Explanation{Revert: whole.Revert, CancelledBy: whole.CancelledBy}
	}
	for _, text := range []*string{&r.Reason, &r.Claimed, &r.Actual, (*string)(&r.Finality)} {
		*text = share(&b.texts, *text, *text)
	}
	if r.deed.role != nil {
		r.deed.role = b.role(r.deed.role)
	}
	r.deed.paid = slices.Clone(r.deed.paid)
	for i := range r.deed.paid {
		p := &r.deed.paid[i]
		if p.wording = share(&b.wordings, *p.wording, p.wording); e.Claim != nil && e.Claim.Amount != nil && e.Claim.Amount.Cmp(p.amount) == 0 {
			p.amount = e.Claim.Amount
		}
	}
	return r
}

// Outline is smaller still, to keep by the million. Of the particulars it has only what [Covers] and [Result.Claims]
// read, so it is not for [Link]. It is nil for the few results that need more: those take Brief.
func (b *Briefer) Outline(whole *Result) *Result {
	part := *whole.role()
	if whole.Verdict == Unchecked || whole.CancelledBy != (common.Hash{}) || (whole.Claimed != "" && len(part.effects) > 1) {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	r := b.copy(whole)
	part.actor, part.target = common.Address{}, common.Address{}
	r.Particulars = b.outline(outlineKey{role: b.role(&part), explanation: &unexplained})
	return r
}

func (b *Briefer) copy(whole *Result) *Result {
	r := *whole
	if r.Attribution != nil {
		r.Attribution = share(&b.attributions, *r.Attribution, r.Attribution)
	}
	return &r
}

func (b *Briefer) role(own *role) *role {
	return share(&b.roles, roleKey{own.chainID, joined(own.actions), joined(own.effects), own.actor, own.target, own.landed, own.plain}, own)
}

// joined tells no names from one that is empty.
func joined(names []string) string {
	return strings.Repeat("\n", len(names)) + strings.Join(names, "\n")
}

func (b *Briefer) outline(key outlineKey) *Particulars {
	if shared := b.outlines[key]; shared != nil {
		return shared
	}
	return share(&b.outlines, key, &Particulars{Reason: key.reason, Claimed: key.claimed, Explanation: key.explanation, deed: deed{role: key.role}})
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
