package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

// This file has the rules by which one execution repeats another that had already landed.

const (
	// retryWindow is how soon after a false failure an equal claim or call counts as its
	// retry, and not as the next of a recurring payment.
	retryWindow = time.Hour
	// hintWindow is how close two unrelated equal payments must be to get a hint.
	hintWindow = 10 * time.Minute
)

// none stands for no case.
const none = -1

// A retryIndex holds the cases that have landed so far, by what a retry would share with them.
type retryIndex struct {
	// byID has every attempt, and byIntent the first landing.
	byID     map[attemptKey][]int
	byIntent map[intentKey]int
	// byClaim has the latest landing. So has byCalls, but only if it was reported as a failure.
	byClaim map[requestKey]int
	byCalls map[requestKey]int
	// byReference has the latest landing.
	byReference map[referenceKey]int
}

func newRetryIndex(cases []Case) retryIndex {
	claims := 0
	for _, c := range reported(cases) {
		if c.Execution.Claim != nil {
			claims++
		}
	}
	return retryIndex{
		byID:        map[attemptKey][]int{},
		byIntent:    map[intentKey]int{},
		byClaim:     make(map[requestKey]int, claims),
		byCalls:     map[requestKey]int{},
		byReference: map[referenceKey]int{},
	}
}

type (
	// An attemptKey's request, like a requestKey's, is the digest of a claim or of calls.
	attemptKey struct {
		source, id string
		request    common.Hash
	}
	intentKey struct {
		agent  common.Address
		intent string
	}
	requestKey struct {
		chainID uint64
		actor   common.Address
		request common.Hash
	}
)

// linkRetry links case i with an earlier landing of the same intent, id, claim, calls or reference.
func (l *linker) linkRetry(i int) {
	// Each of these also adds case i to its index, so all are called.
	sameID := l.earlierAttempt(i)
	sameIntent := l.earlierIntent(i)
	sameClaim := l.previousClaim(i)
	sameCalls := l.previousFailedCalls(i)
	sameReference := l.previousForReference(i)

	switch {
	case sameIntent != none:
		l.linkDuplicate(sameIntent, i, "intent")
	case sameID != none:
		l.linkDuplicate(sameID, i, "id")
	case l.retriesFailure(sameClaim, i):
		l.linkFailure(sameClaim, i)
	case l.retriesFailure(sameCalls, i):
		l.linkFailure(sameCalls, i)
	case sameReference != none:
		l.linkReference(sameReference, i)
	case sameClaim != none && len(l.cases[i].Result.facts().Payments) > 0 && l.within(hintWindow, sameClaim, i):
		l.hint(sameClaim, i)
	}
}

func (l *linker) hint(earlier, later int) {
	const text = " made an equal payment at about the same time; nothing else links them"
	l.relate(earlier, later, RelationSimilar, "", text)
}

// hintAtEqualCalls is for a wallet with no record, where nothing else could show that a payment was a retry.
func (l *linker) hintAtEqualCalls() {
	latest := map[requestKey]int{}
	for i, c := range l.cases {
		if c.Execution == nil || c.Result == nil || c.Result.Verdict != Observed {
			continue
		}
		facts := c.Result.facts()
		if len(facts.Payments) == 0 || facts.Calls == (common.Hash{}) {
			continue
		}
		key := c.requestKey(facts.Calls)
		k, paid := latest[key]
		latest[key] = i
		if paid && mayBeRetry(l.cases[k], c) && l.within(hintWindow, k, i) {
			l.hint(k, i)
		}
	}
}

// earlierAttempt finds the first landing under case i's id with the same claim or calls.
// The id alone is not enough: one may run several transactions, such as an approval and a swap.
func (l *linker) earlierAttempt(i int) int {
	c := l.cases[i]
	if !c.Execution.hasOtherAttempts() {
		return none
	}
	first := none
	for _, request := range []common.Hash{c.metClaim(), c.Result.facts().Calls} {
		if request == (common.Hash{}) {
			continue
		}
		key := attemptKey{c.Execution.Source, c.Execution.ID, request}
		attempts := l.retries.byID[key]
		l.retries.byID[key] = append(attempts, i)
		at := slices.IndexFunc(attempts, func(k int) bool { return !sameAction(l.cases[k].Result, c.Result) })
		if at >= 0 && (first == none || attempts[at] < first) {
			first = attempts[at]
		}
	}
	return first
}

// earlierIntent finds the first landing of case i's intent. An intent belongs to one agent. A line that names
// no agent shares its intents with the other such lines, and with the wallet that turned out to have acted.
func (l *linker) earlierIntent(i int) int {
	e, r := l.cases[i].Execution, l.cases[i].Result
	if e.Intent == "" {
		return none
	}
	first := none
	for _, agent := range []common.Address{e.Agent, cmp.Or(e.Agent, r.facts().Actor)} {
		key := intentKey{agent, e.Intent}
		k, landed := l.retries.byIntent[key]
		if !landed {
			l.retries.byIntent[key] = i
			continue
		}
		earlier := l.cases[k]
		sameID := earlier.Execution.Source == e.Source && earlier.Execution.ID == e.ID
		if !sameID && !sameAction(earlier.Result, r) && (first == none || k < first) {
			first = k
		}
	}
	return first
}

// previousClaim finds the latest landing of case i's claim.
func (l *linker) previousClaim(i int) int {
	c := l.cases[i]
	claim := c.metClaim()
	// Equal payments from payers that are not named are a seller's ordinary day.
	if claim == (common.Hash{}) || (c.Result.facts().Income && !c.Execution.Claim.has(ClaimFrom)) {
		return none
	}
	key := c.requestKey(claim)
	k, landed := l.retries.byClaim[key]
	l.retries.byClaim[key] = i
	if !landed || !mayBeRetry(l.cases[k], c) {
		return none
	}
	return k
}

// previousFailedCalls finds the latest landing of case i's calls, if that was reported as a failure.
// Where both have a claim, the claims decide instead: the same call may pay someone else each time.
func (l *linker) previousFailedCalls(i int) int {
	c := l.cases[i]
	calls := c.Result.facts().Calls
	if calls == (common.Hash{}) {
		return none
	}
	key := c.requestKey(calls)
	k, failed := l.retries.byCalls[key]
	isRetry := failed && mayBeRetry(l.cases[k], c)
	switch {
	case c.Result.Verdict == FalseNegative:
		l.retries.byCalls[key] = i
	case isRetry:
		delete(l.retries.byCalls, key) // the agent has had its success, so the next one is a new payment
	}
	if !isRetry || (c.Execution.Claim != nil && l.cases[k].Execution.Claim != nil) {
		return none
	}
	return k
}

// metClaim is the digest of the case's claim, or zero unless the action bore it out.
func (c Case) metClaim() common.Hash {
	if c.Execution.Claim == nil || len(c.Result.facts().Effects) == 0 {
		return common.Hash{}
	}
	return c.Execution.Claim.digest()
}

func (c Case) requestKey(request common.Hash) requestKey {
	facts := c.Result.facts()
	return requestKey{facts.ChainID, facts.Actor, request}
}

// sameAction is false for two operations that only share a bundle.
func sameAction(a, b *Result) bool {
	return a.Landed == b.Landed && slices.ContainsFunc(a.facts().Paths, b.touches)
}

// mayBeRetry is false for two transfers of one batch, and for two different intents.
func mayBeRetry(a, b Case) bool {
	return !sameAction(a.Result, b.Result) && (a.Execution.Intent == "" || b.Execution.Intent == "")
}

func (l *linker) retriesFailure(original, retry int) bool {
	if original == none {
		return false
	}
	return l.cases[original].Result.Verdict == FalseNegative && l.within(retryWindow, original, retry)
}

func (l *linker) within(window time.Duration, a, b int) bool {
	return minedWithin(window, l.cases[a].Result, l.cases[b].Result)
}

func minedWithin(window time.Duration, a, b *Result) bool {
	return a.BlockTime.Sub(b.BlockTime).Abs() <= window
}

func (l *linker) linkDuplicate(original, retry int, shared string) {
	clause := l.linkTwice(original, retry)
	l.markDuplicate(retry, fmt.Sprintf("the same %s had already landed as %s: %s", shared, l.id(original), clause))
}

// linkFailure leaves the retry's verdict alone, since the agent reported it truly.
func (l *linker) linkFailure(original, retry int) {
	clause := l.linkTwice(original, retry)
	l.edit(retry).Reason += fmt.Sprintf("; it retried %s, which had landed: %s", l.id(original), clause)
}

// linkTwice relates a retry to its original, adds what it paid again to the totals, and says what happened.
func (l *linker) linkTwice(original, retry int) (clause string) {
	kind := RelationDoneTwice
	clause = "it was done twice"
	before, facts := l.cases[original].Result.facts().Payments, l.cases[retry].Result.facts()
	for _, p := range facts.Payments {
		at := slices.IndexFunc(before, func(q payment) bool { return q.Unit.Asset == p.Unit.Asset && q.To == p.To })
		if at < 0 {
			continue
		}
		if p.Unit.Symbol == "" {
			p.Unit = before[at].Unit // a result from a receipt alone has not asked for the token's name
		}
		l.overpaid.add(facts.ChainID, p)
		kind = RelationPaidTwice
		clause = cmp.Or(p.Name, show.Short(p.To)) + " was paid twice"
	}
	l.relate(original, retry, kind, clause+", by this and by ", "")
	if r := l.cases[original].Result; r.Verdict == FalseNegative && len(r.Related) == 1 {
		r.Reason += fmt.Sprintf("; its retry %s landed too: %s", l.id(retry), clause)
	}
	return clause
}

// NeedCalldata lists the cases whose transaction [Link] needs, as indexes in order. A plain success is judged
// from its receipt, which shows neither value nor calldata. These are the few that may be a retry: they called
// the same account as a reported failure that had landed, within an hour of it, or as another case
// with their reference.
//
// For each one, set [Evidence].Tx, or NoTx if the endpoint has none, answer [Needs], and [Judge] it again.
// It is then no longer listed. The cases may already have been linked.
func NeedCalldata(cases []Case) (indexes []int) {
	failures := map[calleeKey]*Result{}
	sharing := sharingAReference(cases)
	for i, c := range reported(cases) {
		r, facts := c.Result, c.Result.facts()
		switch {
		case r.Verdict == FalseNegative:
			for _, callee := range []common.Address{facts.Target, facts.TxTo} {
				failures[r.calleeKey(callee, false)] = r
				// Two plain token transfers can be compared by their logs.
				if !facts.CallsLogged {
					failures[r.calleeKey(callee, true)] = r
				}
			}
		case facts.ReceiptOnly:
			failure := failures[r.calleeKey(facts.TxTo, facts.CallsLogged)]
			followsFailure := failure != nil && minedWithin(retryWindow, failure, r)
			if followsFailure || (sharing[i] && !facts.CallsLogged) {
				indexes = append(indexes, i)
			}
		}
	}
	return indexes
}

// A calleeKey is what a receipt shows of a possible retry.
type calleeKey struct {
	chainID        uint64
	actor, callee  common.Address
	loggedTransfer bool
}

func (r *Result) calleeKey(callee common.Address, loggedTransfer bool) calleeKey {
	return calleeKey{r.facts().ChainID, r.facts().Actor, callee, loggedTransfer}
}
