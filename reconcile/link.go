package reconcile

import (
	"fmt"
	"iter"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

// A Case is an execution with its result.
type Case struct {
	Execution *Execution
	Result    *Result
}

// Link finds duplicates among cases in record order, and totals what was paid
// twice. A case that it changes gets a new Result; the old one is left as it was.
//
// It takes time in step with the number of cases. To find every retry it needs
// the transactions that [NeedCalldata] asks for.
func Link(cases []Case) []Overpayment {
	l := linker{
		cases:     cases,
		copied:    map[int]bool{},
		unchecked: map[sharedKey]int{},
		sharedTxs: sharedTxs(cases),
		holders:   map[effectKey]int{},
		retries:   newRetryIndex(cases),
	}
	for i, c := range reported(cases) {
		switch {
		case c.Result.Verdict == Unchecked:
			for _, key := range sharedKeys(c.Execution) {
				l.unchecked[key] = i
			}
		case !c.Result.facts().TookEffect:
		case !l.takeEffect(i, nil):
			l.linkSameEffect(i)
		default:
			l.linkRetry(i)
			l.withholdIfOriginalUnchecked(i)
		}
	}
	l.hintAtEqualCalls()
	return l.overpaid.list()
}

// reported yields the cases that come from a record and have a result.
func reported(cases []Case) iter.Seq2[int, Case] {
	return func(yield func(int, Case) bool) {
		for i, c := range cases {
			if c.Execution == nil || c.Result == nil || c.Execution.Swept != nil {
				continue
			}
			if !yield(i, c) {
				return
			}
		}
	}
}

// sharedTxs has the transactions in which more than one case landed. Sorting takes far less memory than a map of all.
func sharedTxs(cases []Case) map[common.Hash]bool {
	landed := make([]*common.Hash, 0, len(cases))
	for _, c := range reported(cases) {
		if c.Result.facts().TookEffect {
			landed = append(landed, &c.Result.Landed)
		}
	}
	slices.SortFunc(landed, func(a, b *common.Hash) int { return a.Cmp(*b) })
	shared := map[common.Hash]bool{}
	for i := 1; i < len(landed); i++ {
		if *landed[i] == *landed[i-1] {
			shared[*landed[i]] = true
		}
	}
	return shared
}

// A linker is the working state of one call to Link. Its maps hold indexes into cases.
type linker struct {
	cases []Case
	// copied has the cases whose Result is the linker's own to change.
	copied    map[int]bool
	unchecked map[sharedKey]int
	sharedTxs map[common.Hash]bool
	// holders has the case that each effect of a shared transaction has been given to.
	holders  map[effectKey]int
	retries  retryIndex
	overpaid overpayments
}

// A sharedKey is one thing that a duplicate could share with its original: a hash, an id or an intent.
type sharedKey struct {
	hash               common.Hash
	source, id, intent string
}

func sharedKeys(e *Execution) (keys []sharedKey) {
	if e.HasHash() {
		keys = append(keys, sharedKey{hash: e.TxHash})
	}
	if e.hasOtherAttempts() {
		keys = append(keys, sharedKey{source: e.Source, id: e.ID})
	}
	if e.Intent != "" {
		keys = append(keys, sharedKey{intent: e.Intent})
	}
	return keys
}

// withholdIfOriginalUnchecked keeps a duplicate from passing because an outage hid its original.
func (l *linker) withholdIfOriginalUnchecked(i int) {
	if len(l.unchecked) == 0 || l.cases[i].Result.Verdict != Confirmed {
		return
	}
	for _, key := range sharedKeys(l.cases[i].Execution) {
		if original, ok := l.unchecked[key]; ok {
			r := l.edit(i)
			r.Verdict = Unchecked
			r.Reason = fmt.Sprintf("it succeeded, but may repeat %s, which could not be checked", l.id(original))
		}
	}
}

// An effectKey identifies one effect of one transaction.
type effectKey struct {
	chainID uint64
	tx      common.Hash
	name    string
}

func (r *Result) effectKey(name string) effectKey {
	return effectKey{r.facts().ChainID, r.Landed, name}
}

// takeEffect gives case i an effect of its own, if need be by moving earlier cases to other effects that
// fit them. It reports false if earlier cases hold all that fit. tried has the effects already tried.
func (l *linker) takeEffect(i int, tried map[string]bool) bool {
	r := l.cases[i].Result
	fitting := r.facts().Effects
	if len(fitting) == 0 {
		return true // its claim is wrong, so it takes nothing from another
	}
	if !l.sharedTxs[r.Landed] {
		return true
	}
	for _, name := range fitting {
		key := r.effectKey(name)
		if _, held := l.holders[key]; !held {
			l.holders[key] = i
			return true
		}
	}
	if tried == nil {
		tried = map[string]bool{}
	}
	for _, name := range fitting {
		if tried[name] {
			continue
		}
		tried[name] = true
		key := r.effectKey(name)
		if l.takeEffect(l.holders[key], tried) {
			l.holders[key] = i
			return true
		}
	}
	return false
}

// linkSameEffect links case i with the earlier case that holds its effect.
func (l *linker) linkSameEffect(i int) {
	e, r := l.cases[i].Execution, l.cases[i].Result
	holder := l.holders[r.effectKey(r.facts().Effects[0])]
	earlier := l.cases[holder].Execution
	if earlier.ID == e.ID || (earlier.Intent != "" && earlier.Intent == e.Intent) {
		return // one execution, known by two hashes or held by two records
	}
	l.relate(holder, i, RelationSameEffect, "", " claims the same effect; it happened once")
	l.markDuplicate(i, fmt.Sprintf("%s already claims this effect, and it happened once", earlier.ID))
}

func (l *linker) markDuplicate(i int, clause string) {
	r := l.edit(i)
	if r.Verdict != Confirmed {
		r.Reason += "; " + clause
		return
	}
	r.Verdict = Duplicate
	r.Reason = clause
}

// maxRelated bounds the links of one result, which a looping agent could multiply.
const maxRelated = 20

// relate links two cases both ways. Each one's text has the other's name between before and after.
func (l *linker) relate(a, b int, kind, before, after string) {
	l.addRelation(a, b, kind, before, after)
	l.addRelation(b, a, kind, before, after)
}

func (l *linker) addRelation(from, to int, kind, before, after string) {
	r := l.edit(from)
	if len(r.Related) >= maxRelated {
		return
	}
	id, tx := l.id(to), l.cases[to].Result.Landed
	text := fmt.Sprintf("%s%s (%s)%s", before, id, show.Short(tx), after)
	r.Related = append(r.Related, Relation{Kind: kind, ID: id, TxHash: tx, Text: text})
}

// edit returns case i's result, having first replaced it with a copy.
func (l *linker) edit(i int) *Result {
	if !l.copied[i] {
		own := l.cases[i].Result.Clone()
		own.Related = slices.Clone(own.Related)
		l.cases[i].Result = own
		l.copied[i] = true
	}
	return l.cases[i].Result
}

func (l *linker) id(i int) string { return l.cases[i].Execution.ID }
