package reconcile

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// Judge gives an execution its verdict. It sees one execution alone, so it never
// finds a duplicate: [Link] does.
func Judge(e *Execution, ev *Evidence, p Policy) Result {
	return judge(e, ev, p).Result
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

	state   state
	tree    *wrapper.Tree
	steps   []*step
	finding finding
	missing Missing
	units   map[common.Address]unit
	crashed bool
}

func newJudgement(e *Execution, ev *Evidence, p Policy) *judgement {
	if e == nil {
		e = &Execution{}
	}
	if ev == nil {
		ev = &Evidence{Outage: "no evidence was gathered"}
	}
	return &judgement{e: e, ev: ev, policy: p, agents: p.AgentsOf(e), state: state{answers: ev.Answers}}
}

func judge(e *Execution, ev *Evidence, p Policy) *judgement { return newJudgement(e, ev, p).run() }

func (j *judgement) run() (done *judgement) {
	// Anyone can write calldata and logs, so a fault in a decoder must cost one verdict, and not the process.
	defer func() {
		if cause := recover(); cause != nil {
			done = crashedJudgement(j, cause)
		}
	}()
	ev := j.ev
	j.Particulars = &Particulars{Finality: Latest, Explanation: &Explanation{}}
	if ev.Receipt != nil && ev.Outage == "" {
		j.mined()
	} else {
		j.absent()
	}
	j.allowForUnknownStatus()
	j.Claimed = j.describeClaim()
	j.missing.Queries = j.state.open
	if j.missing.Tx || slices.ContainsFunc(j.state.open, func(q Query) bool { return !q.Optional }) {
		j.Result = *NoVerdict("the transaction was found, but not all that is needed to judge it", "not read in full")
	}
	for _, search := range ev.Searches {
		j.note("search", "%s", search)
	}
	j.crossCheck()
	return j
}

// crashedJudgement keeps only what the receipt says of where the transaction is.
func crashedJudgement(was *judgement, cause any) *judgement {
	j := newJudgement(was.e, was.ev, was.policy)
	j.crashed = true
	j.Result = *NoVerdict(fmt.Sprintf("reckon failed while reading it, which is a bug in reckon: %v", cause), "not read")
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

// rule applies one row of the verdict table. A reported pending takes the column that the chain supports.
func (j *judgement) rule(ifSuccess, ifFailure Verdict, tookEffect bool) {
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

func (j *judgement) note(kind, format string, args ...any) {
	j.Evidence = append(j.Evidence, Fact{kind, fmt.Sprintf(format, args...)})
}

func (j *judgement) inGrace() bool {
	return !j.e.Time.IsZero() && j.ev.At.Before(j.e.Time.Add(j.policy.Grace))
}

// absent judges an execution for which there is no mined transaction.
func (j *judgement) absent() {
	e, ev := j.e, j.ev
	switch {
	case !e.HasHash() && e.ReadOnly:
		j.Verdict, j.Chain = Unverifiable, "nothing to look up"
		j.explain("it was read-only, so there is no transaction to check")
	case ev.Outage != "":
		j.Verdict, j.Chain, j.Finality = Unchecked, "no answer", ""
		j.explain("%s", ev.Outage)
	case !e.HasHash():
		j.Chain = "no hash to look up"
		if e.Claim != nil && len(ev.Searches) > 0 {
			j.Chain = "no matching action found"
		}
		j.neverSeen(e.Status == StatusPending && j.inGrace(), "it names no transaction")
		if ev.Blind != "" {
			j.Reason += "; the search for its claim was incomplete: " + ev.Blind
		}
	case ev.Tx != nil && ev.Tx.BlockHash == (common.Hash{}):
		j.Verdict, j.Chain = Pending, "in the mempool"
		j.explain("the transaction is in the mempool, with nonce %d", ev.Tx.Nonce)
	case ev.Tx != nil:
		j.Verdict, j.Chain = Unverifiable, "mined, with no receipt"
		if j.inGrace() {
			j.Verdict = Pending
		}
		j.explain("the transaction is mined, but %s has no receipt for it", ev.Endpoint)
	case ev.Successor != nil && (!j.inGrace() || ev.Successor.Retry || ev.Successor.Empty):
		j.cancelled()
	case ev.Blind != "" && !j.inGrace():
		j.Verdict, j.Chain = Unverifiable, "unknown to this endpoint"
		j.explain("%s does not know the hash, but that proves nothing: %s", ev.Endpoint, ev.Blind)
	default:
		j.Chain = "no such transaction"
		j.neverSeen(j.inGrace(), "the chain has no such transaction")
	}
}

func (j *judgement) neverSeen(mayYetLand bool, clause string) {
	j.rule(Phantom, Unverifiable, false)
	switch {
	case mayYetLand:
		j.Verdict = Pending
		j.explain("%s yet; the grace period ends at %s", clause, j.e.Time.Add(j.policy.Grace).UTC().Format("15:04:05 UTC"))
	case j.Verdict == Phantom:
		j.explain("%s", clause)
	default:
		j.explain("reported %s, and %s, so there is nothing to check", j.e.Status, clause)
	}
}

func (j *judgement) cancelled() {
	next := j.ev.Successor
	j.Finality = next.Finality
	j.note("nonce", "its nonce went to %s, in block %s", show.Hex(next.TxHash), show.Number(next.Block))
	if next.Retry {
		j.Verdict, j.Chain = Confirmed, "replaced by its retry"
		j.Reason = fmt.Sprintf("it was replaced by its own retry, %s, which is judged on its own line", show.Short(next.TxHash))
		return
	}
	if j.Chain = "cancelled"; next.Empty {
		j.CancelledBy = next.TxHash
	}
	j.rule(Phantom, Confirmed, false)
	j.explain("it was cancelled: its nonce went to a different call, %s", show.Short(next.TxHash))
}

func (j *judgement) env() wrapper.Env {
	env := j.policy.Trust.env(j.agents)
	env.ChainID = j.ev.ChainID
	env.State = &j.state
	return env
}

// receiptSuffices halves the calls for the commonest execution: a plain success
// from the agent itself, with nothing claimed and nothing to compare it with.
func (j *judgement) receiptSuffices() bool {
	receipt := j.ev.Receipt
	return !j.e.NeedsTx() && receipt.Status != nil && *receipt.Status == 1 &&
		(len(j.agents) == 0 || slices.Contains(j.agents, receipt.From)) && wrapper.Plain(j.env(), receipt)
}

func (j *judgement) mined() {
	if j.receiptOnly() && !j.receiptSuffices() {
		j.missing.Tx = true
		return
	}
	j.tree = wrapper.Unwrap(j.env(), j.ev.Tx, j.ev.Receipt)
	j.ActionFacts = &actionFacts{}
	j.describeReceipt()

	own := j.ownActions()
	if len(own) == 0 || (len(j.agents) > 0 && j.policy.Strict && own[0].Proof.Strength < wrapper.Proven) {
		j.unattributed(own)
		return
	}
	j.steps = stepsOf(own)
	if j.tree.Root.Outcome == wrapper.Unknown {
		j.finding = finding{standing: unsettled, steps: j.steps, why: j.tree.Root.OutcomeSource}
	} else {
		nativeLogged := j.nativeLogged()
		effects := effectsOf(j.steps, nativeLogged)
		j.finding = assess(j.e.Claim, j.steps, effects, nativeLogged)
		if j.finding.standing == unsettled {
			if replayed, ok := j.replayedEffects(); ok {
				effects, j.finding = replayed, assess(j.e.Claim, j.steps, replayed, true)
			}
		}
		j.allowForUnreadableType()
		j.describeAction(effects)
		j.recordEffects(effects)
	}
	key := j.finding.steps[0]
	j.Path = j.path(key)
	if len(j.agents) == 0 {
		j.note("attribution", "skipped: neither the record nor --agent names the agent")
	} else {
		j.Attribution, j.Tried = attribution(key.top), j.trials(key.top, true)
	}
	j.recordPlace()
	j.conclude()
}

// nativeLogged reports whether every native transfer must have left a log.
func (j *judgement) nativeLogged() bool {
	logs := j.ev.Receipt.Logs
	// The schedule is not believed of a receipt with no logs, since a dev chain may borrow an id.
	scheduled := chains.Known(j.ev.ChainID).LogsTransfersAt(j.ev.BlockTime) && len(logs) > 0
	return scheduled || slices.ContainsFunc(logs, func(l chains.Log) bool { return l.Address == chains.TransferLogger })
}

// allowForUnreadableType withdraws a finding that rests on what the transaction did not do, if its calls cannot be read.
func (j *judgement) allowForUnreadableType() {
	tx := j.ev.Tx
	if tx == nil || tx.Readable() {
		return
	}
	if s := j.finding.standing; s == unsettled || s == movedNothing || s == differs {
		why := fmt.Sprintf("it is of type %#x, whose calls reckon cannot read", tx.Type)
		j.finding = finding{standing: unsettled, steps: j.steps, why: why}
	}
}

func (j *judgement) unattributed(weak []*wrapper.Action) {
	var indicated *wrapper.Action
	if len(weak) > 0 {
		indicated = weak[0]
	}
	root := j.tree.Root
	j.Tried = j.trials(indicated, false)
	j.Path = j.path(&step{Call: root.Calls[0], by: root, meant: meantBy(root.Actor, root.Calls[0])})
	j.Verdict = Unattributable
	j.ActionFacts.Target = root.Calls[0].To
	switch {
	case root.Outcome == wrapper.Failed:
		j.rule(FalsePositive, Unattributable, false)
		j.explain("the transaction reverted, and nothing shows that the agent caused it")
	case j.ev.NoTx:
		j.Verdict = Unverifiable
		j.explain("%s has the receipt but not the transaction, so who caused it cannot be read", j.ev.Endpoint)
	case indicated != nil:
		j.explain("the agent's part in it is only indicated, and strict mode wants proof")
	default:
		j.explain("the transaction is on chain, but nothing shows that the agent caused it")
	}
}

// conclude applies the rows of the table that are about the action itself.
func (j *judgement) conclude() {
	f := j.finding
	where := j.inBlock() + routeClause[j.ev.Route]
	var clause string
	switch f.standing {
	case failed:
		j.rule(FalsePositive, Confirmed, false)
		clause = j.describeFailure(where)
		j.wantDelivery(f.steps[0])
	case partlyFailed:
		j.rule(FalsePositive, Unverifiable, false)
		j.Chain = "partly failed " + j.inBlock()
		clause = fmt.Sprintf("%d of its %d calls failed %s, while the others took effect", len(f.steps), len(j.steps), where)
	case unsettled:
		j.Verdict = Unverifiable
		clause = fmt.Sprintf("it was mined %s, but %s", where, f.why)
	case movedNothing:
		j.rule(Contradicted, Confirmed, false)
		j.Chain = "moved nothing " + j.inBlock()
		clause = "it moved nothing " + where
	case differs:
		j.rule(Contradicted, FalseNegative, true)
		clause = fmt.Sprintf("it %s, where the claim is that it %s", j.Actual, j.describeClaim())
		if j.Verdict == Contradicted && j.e.Claim.roundedIn(f) {
			j.Verdict = Unverifiable
			clause += fmt.Sprintf("; the amount on line %d is what a spreadsheet or a float rounds that to, so write it as text", j.e.Line)
		}
	case holds:
		j.rule(Confirmed, FalseNegative, true)
		clause = "it succeeded " + where
	}
	if swept := j.e.Swept; swept != nil {
		if j.Verdict = Observed; swept.NoRecord {
			clause = "the wallet did this: " + clause
		} else {
			j.Verdict, clause = Unreported, "the agent did this, and no execution reports it: "+clause
		}
	}
	j.explain("%s", clause)
}

var routeClause = map[Route]string{
	ByOwnHash:    ", found by its wallet's own hash",
	ByNonce:      ", as a replacement with the same nonce",
	ByOtherRelay: ", through another relayer",
	ByClaim:      ", found by searching for its claim",
}

// wantDelivery notes a signed order that failed without being used up.
func (j *judgement) wantDelivery(s *step) {
	for a := s.by; a != nil && j.ev.Route == "" && j.e.Swept == nil; a = a.Parent {
		if (a.Undelivered || a.Outcome == wrapper.Unknown) && a.Order != (common.Hash{}) && (a.Actor == s.top.Actor || a.SamePrincipal) {
			j.missing.Order, j.missing.Signer = a.Order, a.Actor
		}
	}
}
