package reconcile

import (
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
)

// This file has the rule for equal payments that name one invoice, order or job. They are only pointed out,
// since an invoice may be paid in equal parts.

// hasNumberedReference is false of a reference such as "payouts", which names a job that recurs.
func (e *Execution) hasNumberedReference() bool {
	return strings.ContainsAny(e.Reference, "0123456789")
}

// A referenceKey is a reference with the digest of the calls that were made for it.
type referenceKey struct {
	requestKey
	reference string
}

// previousForReference finds the latest landing that made case i's payment for the same reference.
func (l *linker) previousForReference(i int) int {
	c := l.cases[i]
	facts := c.Result.facts()
	if !c.Execution.hasNumberedReference() || len(facts.Payments) == 0 || facts.Calls == (common.Hash{}) {
		return none
	}
	key := referenceKey{c.requestKey(facts.Calls), c.Execution.Reference}
	k, paid := l.retries.byReference[key]
	l.retries.byReference[key] = i
	if !paid || !mayBeRetry(l.cases[k], c) {
		return none
	}
	return k
}

func (l *linker) linkReference(earlier, later int) {
	reference := l.cases[later].Execution.Reference
	l.addRelation(later, earlier, RelationRepeats, "", " had already made an equal payment for "+reference)
	l.addRelation(earlier, later, RelationRepeated, "", " later made an equal payment for "+reference)
}

// sharingAReference has the cases that called the same account as another did for the same reference.
func sharingAReference(cases []Case) map[int]bool {
	type key struct {
		calleeKey
		reference string
	}
	first := map[key]int{}
	sharing := map[int]bool{}
	for i, c := range reported(cases) {
		facts := c.Result.facts()
		if !c.Execution.hasNumberedReference() || !facts.TookEffect {
			continue
		}
		for _, callee := range slices.Compact([]common.Address{facts.Target, facts.TxTo}) {
			k := key{c.Result.calleeKey(callee, false), c.Execution.Reference}
			if other, found := first[k]; found {
				sharing[other] = true
				sharing[i] = true
			} else {
				first[k] = i
			}
		}
	}
	return sharing
}
