package reconcile

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// judgeMined finds the agent's action in a mined transaction, checks it, and gives the verdict.
func (j *judgement) judgeMined() {
	if j.receiptOnly() && !j.receiptSuffices() {
		j.missing.Tx = true
		return
	}
	j.tree = wrapper.Unwrap(j.env(), j.ev.Tx, j.ev.Receipt)
	j.ActionFacts = &actionFacts{}
	j.describeReceipt()

	own := j.ownActions()
	switch {
	case j.e.Swept != nil && j.e.Swept.Action == takenPath:
		j.judgeTaken()
		return
	case j.wasPaidByOthers(own):
		j.judgeAsRecipient()
		return
	case len(own) == 0:
		j.judgeUnattributed(nil)
		return
	case len(j.agents) > 0 && j.policy.Strict && own[0].Proof.Strength < wrapper.Proven:
		j.judgeUnattributed(own[0])
		return
	}
	j.steps = stepsOf(own)
	j.checkAction()
	j.describeAttribution()
	j.recordPlace()
	j.conclude()
	j.noteEvents()
}

func (j *judgement) env() wrapper.Env {
	env := j.policy.Trust.env(j.agents)
	env.ChainID = j.ev.ChainID
	env.State = &j.state
	env.TrustsAsset = j.trustsAsset
	env.Reported = j.ownHash()
	return env
}

// receiptOnly reports whether the execution is being judged without asking for its transaction.
func (j *judgement) receiptOnly() bool { return j.ev.Tx == nil && !j.ev.NoTx }

// receiptSuffices halves the calls for the commonest execution: a plain success
// from the agent itself, with nothing claimed and nothing to compare it with.
func (j *judgement) receiptSuffices() bool {
	receipt := j.ev.Receipt
	succeeded := receipt.Status != nil && *receipt.Status == 1
	sentByAgent := len(j.agents) == 0 || slices.Contains(j.agents, receipt.From)
	return !j.e.NeedsTx() && succeeded && sentByAgent && wrapper.Plain(j.env(), receipt) && j.quoteIsLogged()
}

// checkAction makes the finding: from logs, or where they cannot tell, from a replay.
func (j *judgement) checkAction() {
	if root := j.tree.Root; root.Outcome == wrapper.Unknown {
		j.finding = cannotTell(j.steps, root.OutcomeSource)
		j.Actual = "mined, with no sign of whether it succeeded"
		return
	}
	a := j.activityOf(j.steps)
	j.finding = j.check(a)
	d := j.deedsIn(a)
	expectsEther := j.mayHaveUnloggedReturn(a, d)
	if j.finding.match == inconclusive || expectsEther {
		if replayed, ok := j.replayedEffects(j.kind.needsInnerValue || expectsEther); ok {
			a.effects, a.nativeLogged = replayed, true
			j.finding = j.check(a)
			d = j.deedsIn(a)
		}
	}
	j.allowForUnreadableType()
	j.allowForNoCode()
	j.describeAction(a, d)
	j.checkQuote(a, d)
	j.recordEffects(a.effects)
}

func (j *judgement) activityOf(steps []*step) activity {
	a := activity{steps: steps, nativeLogged: j.nativeLogged(), agents: j.agents}
	a.effects = effectsOf(steps, a.nativeLogged)
	a.ranCode = j.ev.Receipt.GasUsed != params.TxGas
	return a
}

// deedsIn is nil if only the receipt is read. Naming its tokens would cost the calls that this saved.
func (j *judgement) deedsIn(a activity) *deeds {
	switch {
	case j.receiptOnly():
		return nil
	case j.asRecipient:
		return j.deedsOfOthers(a)
	}
	return j.deedsOf(a)
}

// nativeLogged reports whether every native transfer must have left a log.
func (j *judgement) nativeLogged() bool {
	logs := j.ev.Receipt.Logs
	// The schedule is not believed of a receipt with no logs, since a dev chain may borrow an id.
	scheduled := chains.Known(j.ev.ChainID).LogsTransfersAt(j.ev.BlockTime) && len(logs) > 0
	return scheduled || slices.ContainsFunc(logs, func(l chains.Log) bool { return l.Address == chains.TransferLogger })
}

// allowForUnreadableType withdraws a finding that rests on what the transaction did not do,
// if its calls cannot be read.
func (j *judgement) allowForUnreadableType() {
	tx := j.ev.Tx
	if tx == nil || tx.Readable() {
		return
	}
	switch j.finding.match {
	case inconclusive, movedNothing, mismatched:
		j.finding = cannotTell(j.steps, fmt.Sprintf("it is of type %#x, whose calls reckon cannot read", tx.Type))
	}
}

// judgeUnattributed takes the action that strict mode refused, if there is one.
func (j *judgement) judgeUnattributed(indicated *wrapper.Action) {
	root := j.tree.Root
	call := root.Calls[0]
	j.Tried = j.trials(indicated, false)
	j.Path = j.path(&step{Call: call, by: root, intended: intendedMoves(root.Actor, call)})
	j.Verdict = Unattributable
	j.ActionFacts.Target = call.To
	j.describeBystander(j.deedsOfOthers(j.activityOf(stepsOf([]*wrapper.Action{root}))))
	switch {
	case root.Outcome == wrapper.Failed:
		j.applyRow(FalsePositive, Unattributable, false)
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

// conclude applies the rows of the verdict table that are about the action itself.
func (j *judgement) conclude() {
	f := j.finding
	where := j.inBlock() + routeClause[j.ev.Route]
	if j.ev.Route == ByOwnHash && f.steps[0].by.Fill != nil {
		where = j.inBlock() + ", found by its order's hash"
	}
	var clause string
	switch f.match {
	case failed:
		j.applyRow(FalsePositive, Confirmed, false)
		clause = j.describeFailure(where)
		j.sayReverted()
		j.noteUndeliveredOrder(f.steps[0])
	case partlyFailed:
		j.applyRow(FalsePositive, Unverifiable, false)
		j.Chain = "partly failed " + j.inBlock()
		clause = fmt.Sprintf("%d of its %d calls failed %s, while the others took effect",
			len(f.steps), len(j.steps), where)
	case inconclusive:
		j.Verdict = Unverifiable
		clause = fmt.Sprintf("it was mined %s, but %s", where, f.why)
	case movedNothing:
		j.applyRow(Contradicted, Confirmed, false)
		j.Chain = "moved nothing " + j.inBlock()
		clause = "it " + j.Actual + " " + where
		if j.asRecipient || j.kind.aboutIncome {
			j.Chain = "did not pay the agent, " + j.inBlock()
		}
	case mismatched:
		j.applyRow(Contradicted, FalseNegative, true)
		clause = fmt.Sprintf("it %s, where the claim is that it %s", j.Actual, j.describeClaim())
		if j.Verdict == Contradicted && f.rounded {
			j.Verdict = Unverifiable
			clause += fmt.Sprintf("; the amount on line %d is what a spreadsheet or a float rounds that to, "+
				"so write it as text", j.e.Line)
		}
	case matched:
		j.applyRow(Confirmed, FalseNegative, true)
		clause = "it succeeded " + where
		if f.mayBePaid {
			j.Verdict = Unverifiable
			clause += ", but " + f.unpaid
		} else if f.unpaid != "" {
			j.Verdict = Contradicted
			clause = f.unpaid + ", " + where
		}
	}
	switch swept := j.e.Swept; {
	case swept == nil:
		j.explain("%s", clause)
	case swept.NoRecord:
		j.Verdict = Observed
		j.explain("the wallet did this: %s", clause)
	default:
		j.Verdict = Unreported
		j.explain("the agent did this, and no execution reports it: %s", clause)
	}
}

var routeClause = map[Route]string{
	ByOwnHash:    ", found by its wallet's own hash",
	ByNonce:      ", as a replacement with the same nonce",
	ByOtherRelay: ", through another relayer",
	ByClaim:      ", found by searching for its claim",
}

// noteUndeliveredOrder asks for a search if a signed order failed here without being used up,
// since another relayer may have delivered it.
func (j *judgement) noteUndeliveredOrder(s *step) {
	if j.ev.Route != "" || j.e.Swept != nil || j.asRecipient {
		return // this transaction was itself found by a search, or the order is not the agent's
	}
	j.missing.Order, j.missing.Signer = unusedOrder(s)
}
