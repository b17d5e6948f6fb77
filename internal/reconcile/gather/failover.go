package gather

import (
	"slices"
	"sync"

	"github.com/reckon/reckon/reconcile"
)

// A failover keeps the best finding so far on each question that goes on to the next endpoint.
type failover struct {
	mu   sync.Mutex
	open map[*reconcile.Execution]Finding
}

// How much a finding says, from least to most.
const (
	noAnswer = iota
	cannotTell
	notOnChain
	partlyRead
	fullyRead
)

func rank(f Finding, policy reconcile.Policy) int {
	switch ev := f.Evidence; {
	case ev.Outage != "":
		return noAnswer
	case ev.Receipt != nil && (ev.NoTx || lacksNeededAnswer(f.Execution, ev, policy)):
		return partlyRead
	case ev.Receipt != nil:
		return fullyRead
	case ev.Blind != "", ev.Tx != nil && ev.Broadcast == nil:
		return cannotTell
	}
	return notOnChain
}

// offer returns the best finding on a question, and whether that is the answer.
func (f *failover) offer(next Finding, policy reconcile.Policy, isLast bool) (best Finding, isAnswer bool) {
	f.mu.Lock()
	earlier, hasEarlier := f.open[next.Execution]
	f.mu.Unlock()
	if isLast && !hasEarlier {
		return next, true
	}
	best = next
	if hasEarlier && rank(earlier, policy) > rank(next, policy) {
		best = earlier
	}
	isAnswer = isLast || slices.Contains([]int{notOnChain, fullyRead}, rank(best, policy))

	f.mu.Lock()
	defer f.mu.Unlock()
	if isAnswer {
		delete(f.open, next.Execution)
		return best, true
	}
	if f.open == nil {
		f.open = map[*reconcile.Execution]Finding{}
	}
	f.open[next.Execution] = best
	return best, false
}

func (f *failover) isOpen(q Question) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, open := f.open[q.Execution]
	return open
}
