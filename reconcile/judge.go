package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// Judge gives an execution its verdict. It sees one execution alone, so it never
// finds a duplicate: [Link] does.
func Judge(e *Execution, ev *Evidence, p Policy) Result {
	r := judge(e, ev, p).Result
	r.shareText()
	return r
}

// Needs says what more Judge wants to know of a mined transaction. Answers can
// raise further questions, so ask until nothing is missing.
func Needs(e *Execution, ev *Evidence, p Policy) Missing {
	j := newJudgement(e, ev, p)
	if j.ev.Receipt != nil && j.receiptOnly() && j.receiptSuffices() {
		return Missing{}
	}
	return j.run().missing
}

// A judgement is the working state of one call to Judge.
type judgement struct {
	Result
	e      *Execution
	ev     *Evidence
	policy Policy
	agents []common.Address
	// kind is the claim's. It is zero if there is none, or if claimErr says why that cannot be checked.
	kind     claimKind
	claimErr error

	state   state
	tree    *wrapper.Tree
	steps   []*step
	finding finding
	// asRecipient is set if the steps are not the agent's, but those of whoever it says paid it.
	asRecipient bool
	missing     Missing
	units       map[common.Address]unit
	crashed     bool
}

func newJudgement(e *Execution, ev *Evidence, p Policy) *judgement {
	if e == nil {
		e = &Execution{}
	}
	if ev == nil {
		ev = &Evidence{Outage: "no evidence was gathered"}
	}
	j := &judgement{e: e, ev: ev, policy: p, agents: p.AgentsOf(e), state: state{answers: ev.Answers}}
	if e.Claim != nil {
		j.kind, j.claimErr = e.Claim.kind()
	}
	return j
}

func judge(e *Execution, ev *Evidence, p Policy) *judgement { return newJudgement(e, ev, p).run() }

func (j *judgement) run() (done *judgement) {
	// Anyone can write calldata and logs, so a fault in a decoder must cost one verdict, and not the process.
	defer func() {
		if cause := recover(); cause != nil {
			done = crashedJudgement(j, cause)
		}
	}()
	j.Particulars = &Particulars{Finality: Latest, Explanation: &Explanation{}}
	if j.ev.Receipt != nil && j.ev.Outage == "" {
		j.judgeMined()
	} else {
		j.judgeUnmined()
	}
	j.allowForUnknownStatus()
	j.Claimed = j.describeClaim()
	j.missing.Queries = j.state.open
	if j.missing.Tx || slices.ContainsFunc(j.state.open, func(q Query) bool { return !q.Optional }) {
		j.Result = *NoVerdict("the transaction was found, but not all that is needed to judge it", "not read in full")
	}
	for _, search := range j.ev.Searches {
		j.note("search", "%s", search)
	}
	j.crossCheck()
	j.recordLanding()
	if facts := j.ActionFacts; facts != nil {
		facts.Unworded = j.receiptOnly() || len(j.state.open) > 0 || j.ev.Tx.LacksAuthorizations()
	}
	return j
}

// crashedJudgement keeps only what the receipt says of where the transaction is.
func crashedJudgement(was *judgement, cause any) *judgement {
	j := newJudgement(was.e, was.ev, was.policy)
	j.crashed = true
	reason := fmt.Sprintf("reckon failed while reading it, which is a bug in reckon: %v", cause)
	j.Result = *NoVerdict(reason, "not read")
	j.Verdict = Unverifiable
	if j.ev.Receipt != nil {
		j.Landed = j.ev.Receipt.TxHash
		j.Block = j.ev.Receipt.BlockNumber
		j.BlockTime = j.ev.BlockTime
		j.Finality = j.ev.Finality
	}
	return j
}

// allowForUnknownStatus withdraws a verdict that had no column of the table to go by.
func (j *judgement) allowForUnknownStatus() {
	switch j.e.Status {
	case "", StatusSuccess, StatusFailure, StatusPending:
		return
	}
	if j.Verdict != Unchecked {
		j.Verdict = Unverifiable
		j.explain("its status, %.40q, is not success, failure or pending", j.e.Status)
	}
}

// applyRow applies one row of the verdict table in docs/verdicts.md. A reported pending takes the
// column that the chain supports.
func (j *judgement) applyRow(ifSuccess, ifFailure Verdict, tookEffect bool) {
	j.Verdict = ifFailure
	if j.e.Status == StatusSuccess || (j.e.Status != StatusFailure && tookEffect) {
		j.Verdict = ifSuccess
	}
}

// explain words the reason from what the chain showed, which is a clause.
func (j *judgement) explain(format string, args ...any) {
	clause := fmt.Sprintf(format, args...)
	switch {
	case j.e.Swept != nil || j.Verdict.State() == Undetermined:
		j.Reason = clause
	case j.Verdict == Confirmed:
		j.Reason = fmt.Sprintf("reported %s, and %s", j.e.Status, clause)
	default:
		j.Reason = fmt.Sprintf("reported %s, but %s", j.e.Status, clause)
	}
}

func (j *judgement) chain() *chains.Chain { return chains.Known(cmp.Or(j.ev.ChainID, j.e.ChainID)) }

func (j *judgement) note(kind, format string, args ...any) {
	j.Evidence = append(j.Evidence, Fact{kind, fmt.Sprintf(format, args...)})
}
