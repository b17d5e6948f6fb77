package reconcile

import (
	"cmp"
	"math/big"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/ethereum/go-ethereum/common"
)

// A Result is a verdict with all that explains it. Its text may quote the
// record, a contract or an endpoint, and must be sanitised for a terminal.
//
// A result means the same after a round trip through JSON. Its methods are safe on the zero Result.
type Result struct {
	Verdict Verdict `json:"verdict"`
	// Particulars is never nil in a result from this package.
	*Particulars
	// Attribution is nil when it failed, or was skipped because no agent is named.
	Attribution *Attribution `json:"attribution"`

	// Landed is the mined transaction that was judged, which may not be the reported one.
	Landed    common.Hash `json:"landedTxHash,omitzero"`
	Block     uint64      `json:"block,omitzero"`
	BlockTime time.Time   `json:"blockTime,omitzero"`
}

// Particulars are the part of a result that a list shows, or is filtered by.
type Particulars struct {
	// Reason is one sentence.
	Reason   string   `json:"reason"`
	GasUsed  uint64   `json:"gasUsed,omitzero"`
	Finality Finality `json:"finality,omitzero"`

	Landing Landing `json:"landed,omitzero"`
	// Claimed and Actual put the claim beside what the action did, each in one line.
	Claimed string `json:"claimed,omitzero"`
	Actual  string `json:"actual,omitzero"`

	// Explanation is never nil in a result from this package.
	*Explanation
	Related []Relation `json:"related"`

	// ActionFacts is what [Link], [Covers] and the result's methods read. It is exported only so that it
	// survives JSON: do not use its contents. Reports leave it out, and a result that is decoded from
	// one knows whether it took effect and what it called, but not what it paid.
	ActionFacts *actionFacts `json:"actionFacts,omitzero"`
}

// An Explanation is the part of a result that is read one execution at a time.
type Explanation struct {
	// Chain is what became of the action, in a few words.
	Chain  string `json:"outcome"`
	Revert string `json:"revertReason,omitzero"`
	// CancelledBy is the empty transaction that cancelled it, which is no action of its own.
	CancelledBy common.Hash `json:"cancelledBy,omitzero"`
	// Fee is what the transaction's sender paid, in wei.
	Fee string `json:"fee,omitzero"`
	// FeeText is what the action's own gas cost, with who paid if the agent did not.
	FeeText string `json:"feeText,omitzero"`
	// OwnFee is what the agent itself paid, in wei: as the sender, or for its user operations.
	OwnFee string `json:"ownFee,omitzero"`

	// Effects has each transfer to or from the agent, unnetted, and all else that the action did.
	Effects []Effect `json:"effects"`
	// Expected is the execution's ExpectedOut in words. Shortfall is what came, if that was less.
	Expected  string `json:"expected,omitzero"`
	Shortfall string `json:"shortfall,omitzero"`

	// Path leads from the transaction's sender to what the action called.
	Path []Hop `json:"path"`
	// Tried has each method of attribution, in order, up to the one that held.
	Tried    []Trial `json:"tried"`
	Evidence []Fact  `json:"evidence"`
}

// Clone is a copy whose fields and particulars may be set. It shares all that lies deeper.
func (r *Result) Clone() *Result {
	var own Result
	if r != nil {
		own = *r
	}
	own.Particulars = new(*cmp.Or(own.Particulars, &Particulars{}))
	if own.Explanation == nil {
		own.Explanation = &Explanation{}
	}
	return &own
}

// shareText keeps one copy of each text that repeats within a result or from one to the next,
// since a long record's results are all held in memory.
func (r *Result) shareText() {
	texts := []*string{&r.Reason, &r.Chain, &r.Claimed, &r.Actual, &r.Fee, &r.OwnFee, &r.FeeText}
	for i := range r.Effects {
		texts = append(texts, &r.Effects[i].Asset, &r.Effects[i].Text)
	}
	payments := r.facts().Payments
	for i := range payments {
		texts = append(texts, &payments[i].Unit.Symbol)
	}
	for _, text := range texts {
		*text = unique.Make(*text).Value()
	}
}

// NoVerdict is the result of an execution that could not be checked. outcome is for [Explanation.Chain].
func NoVerdict(reason, outcome string) *Result {
	particulars := &Particulars{Reason: reason, Landing: LandedUnknown, Explanation: &Explanation{Chain: outcome}}
	return &Result{Verdict: Unchecked, Particulars: particulars}
}

// TookEffect reports whether the agent's action is known to have succeeded.
func (r *Result) TookEffect() bool {
	if facts := r.facts(); facts != &noFacts {
		return facts.TookEffect
	}
	// It was decoded from a report, where only the verdict and the outcome tell.
	switch r := r.Clone(); r.Verdict {
	case FalseNegative, Duplicate:
		return true
	case Confirmed, Contradicted, Unreported, Observed:
		return strings.HasPrefix(r.Chain, outcomeSucceeded)
	}
	return false
}

// outcomeSucceeded starts the outcome of an action that succeeded. Saved reports depend on the word.
const outcomeSucceeded = "succeeded"

// Unworded reports whether more evidence would add to Actual and Effects: the transaction of a plain success,
// which [Needs] does not ask for, or an answer that it does.
func (r *Result) Unworded() bool { return r.facts().Unworded }

// OnlyPaid reports whether the action is known to have done nothing but pay or approve, and so to be no trade.
func (r *Result) OnlyPaid() bool { return r.facts().OnlyPaid }

// Reached reports whether the action called or paid an account that is wanted.
func (r *Result) Reached(wanted func(common.Address) bool) bool {
	facts := r.facts()
	if facts == &noFacts {
		path := r.Clone().Path
		return len(path) > 0 && wanted(path[len(path)-1].Address)
	}
	return wanted(facts.Target) || slices.ContainsFunc(facts.Payments, func(p payment) bool { return wanted(p.To) })
}

// Paid is how much of an asset the action is known to have paid. The native one is zero.
func (r *Result) Paid(asset common.Address) *big.Int {
	sum := new(big.Int)
	for _, p := range r.facts().Payments {
		if p.Unit.Asset == asset {
			sum.Add(sum, p.amount())
		}
	}
	return sum
}

// Moved reports whether the action paid in a token that is wanted.
func (r *Result) Moved(wanted func(common.Address) bool) bool {
	return slices.ContainsFunc(r.facts().Payments, func(p payment) bool { return wanted(p.Unit.Asset) })
}

// An Attribution says how the agent is known to have caused an action.
type Attribution struct {
	Method   string         `json:"method"`
	Via      string         `json:"via"`
	Strength string         `json:"strength"`
	Agent    common.Address `json:"agent"`
}

// The strengths of attribution.
const (
	Proven    = "proven"
	Indicated = "indicated"
)

// A Hop is one account on the way from sender to target.
type Hop struct {
	Role    string         `json:"role"`
	Address common.Address `json:"address"`
	// Name is the address's, if the policy has one.
	Name string `json:"name,omitzero"`
}

// A Trial is one method of attribution, with the bytes or log that decided it.
type Trial struct {
	Method string `json:"method"`
	Holds  bool   `json:"holds"`
	Detail string `json:"detail"`
}

// A Fact is one piece of evidence, in words.
type Fact struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
}

// A Relation points at another execution.
type Relation struct {
	// Kind is one of the Relation constants.
	Kind   string      `json:"kind"`
	ID     string      `json:"id"`
	TxHash common.Hash `json:"txHash"`
	Text   string      `json:"text"`
}

// The kinds of relation.
const (
	// RelationSameEffect is between two reports of one action.
	RelationSameEffect = "same-effect"
	// RelationPaidTwice is between a payment and its retry, which both landed. RelationDoneTwice is for other actions.
	RelationPaidTwice = "paid-twice"
	RelationDoneTwice = "done-twice"
	// RelationRepeats points at an earlier equal payment for the same reference, and RelationRepeated at a later one.
	RelationRepeats  = "repeats"
	RelationRepeated = "repeated"
	// RelationSimilar is between equal payments that nothing but their time links.
	RelationSimilar = "similar"
)

// RelayedFor is the innermost wallet on whose behalf a wrapper made the call, or zero if there is no wrapper.
func (r *Result) RelayedFor() common.Address { return r.facts().RelayedFor }

// Did is Actual, after what the action tried to do if it failed.
func (r *Result) Did() string {
	actual := r.Clone().Actual
	if attempt := r.facts().Attempt; attempt != "" {
		return attempt + "; " + actual
	}
	return actual
}
