package reconcile

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/orders"
	"github.com/reckon/reckon/internal/evm/wrapper"
	"github.com/reckon/reckon/internal/render/show"
)

// An OrderState is what the chain shows of one of [OpenOrders].
type OrderState struct {
	// ID and Expiry are those of the order that was read.
	ID     common.Hash `json:"id"`
	Expiry uint64      `json:"expiry,omitzero"`
	// Unread says why the endpoint could not tell.
	Unread string `json:"unread,omitzero"`
	// Spent is set if it was used or cancelled.
	Spent bool `json:"spent,omitzero"`
	// Expired, for one that is not spent, is the finality of the most settled block that is past its expiry.
	Expired Finality `json:"expired,omitzero"`
	// Cancel is the transaction that cancelled it, with no part of it used.
	Cancel *Successor `json:"cancel,omitzero"`
	// UsedIn is the transaction that used it, and UsedAs the execution as that transaction knows it.
	// They are not stored.
	UsedIn *Evidence  `json:"-"`
	UsedAs *Execution `json:"-"`
}

// OpenOrders lists the signed orders on which [Decide] depends: the one that the execution names,
// and those that its transaction failed to deliver.
func OpenOrders(e *Execution, ev *Evidence, p Policy) []*orders.Terms {
	open, _ := judge(e, ev, p).openOrders()
	return open
}

// openOrders also reports whether they are all that could still land.
func (j *judgement) openOrders() (open []*orders.Terms, complete bool) {
	complete = true
	if own := j.reportedOrder(); own != nil {
		open = append(open, own)
	}
	for _, a := range j.undelivered() {
		if a.Terms == nil {
			complete = false
			continue
		}
		terms := *a.Terms
		at := slices.IndexFunc(open, func(t *orders.Terms) bool { return t.ID == terms.ID })
		isSigned := a.Proof.Strength == wrapper.Proven
		switch {
		case at < 0 && !isSigned:
			terms.Expiry = 0 // a relayer can write any date into a call that fails
			open = append(open, &terms)
		case at < 0:
			open = append(open, &terms)
		case isSigned && (terms.Expiry == 0 || terms.Expiry > open[at].Expiry):
			open[at] = &terms // one nonce can be signed twice
		}
	}
	return open, complete
}

// reportedOrder is the one that the execution itself names, or nil.
func (j *judgement) reportedOrder() *orders.Terms {
	signed, claim := j.e.Authorization, j.e.Claim
	if op, agents := j.e.Operation, j.agents; op != nil && op.Nonce != nil && len(agents) == 1 {
		return orders.Operation(op.EntryPoint, agents[0], op.Nonce)
	}
	if signed == nil {
		return wrapper.TermsOfUID(common.FromHex(j.e.OrderUID))
	}
	payer := j.policy.payerOf(j.e)
	if payer == (common.Address{}) || !claim.has(ClaimToken) {
		return nil
	}
	var validBefore *big.Int
	if signed.ValidBefore != 0 {
		validBefore = new(big.Int).SetUint64(signed.ValidBefore)
	}
	return orders.Authorization(claim.Token, payer, signed.Nonce, validBefore)
}

func (j *judgement) usesReportedOrder() bool {
	own := j.reportedOrder()
	return own != nil && j.ev.Receipt != nil && slices.ContainsFunc(j.ev.Receipt.Logs, own.IsUse)
}

// payerOf is who is claimed to pay, or zero if that is not known.
func (p Policy) payerOf(e *Execution) common.Address {
	switch agents := p.AgentsOf(e); {
	case e.Claim == nil:
	case p.ClaimsIncome(e):
		return e.Claim.From
	case len(agents) == 1:
		return agents[0]
	}
	return common.Address{}
}

// undelivered lists the signed actions that came to nothing here, and may not have been used up.
func (j *judgement) undelivered() (found []*wrapper.Action) {
	f := j.finding
	if len(f.steps) == 0 || (f.match != failed && f.match != movedNothing) {
		return nil
	}
	if j.asRecipient {
		return filter(slices.Collect(j.tree.Root.All()), mayBeUnused)
	}
	for _, s := range j.failedSteps() {
		for _, a := range ordersAround(s) {
			// An order with no signature is its sender's alone to repeat.
			isRepeatable := a.Order != (common.Hash{}) || !slices.Contains(j.agents, j.tree.Root.Actor)
			if isRepeatable && !slices.Contains(found, a) {
				found = append(found, a)
			}
		}
	}
	return found
}

func mayBeUnused(a *wrapper.Action) bool {
	return a.Undelivered || (a.Order != common.Hash{} && a.Outcome == wrapper.Unknown)
}

// ordersAround lists the agent's actions around a failed step that may not have been used up, innermost first.
func ordersAround(s *step) (found []*wrapper.Action) {
	for a := s.by; a != nil; a = a.Parent {
		if mayBeUnused(a) && (a.Actor == s.top.Actor || a.SamePrincipal) {
			found = append(found, a)
		}
	}
	return found
}

// unusedOrder is the agent's signed order around a failed step, if that may not have been used up. Else it is zero.
func unusedOrder(s *step) (order common.Hash, signer common.Address) {
	for _, a := range ordersAround(s) {
		if a.Order != (common.Hash{}) {
			order, signer = a.Order, a.Actor
		}
	}
	return order, signer
}

// allowForOrders lets the signed orders decide, unless the transaction has. Each must be dead for a "no".
func (j *judgement) allowForOrders(byTx Decision) Decision {
	open, complete := j.openOrders()
	namesOrder := j.e.Authorization != nil || (j.e.OrderUID != "" && j.ev.Route != ByOwnHash)
	// An operation that ran has used its nonce, whatever came of it.
	hasRun := j.e.Operation != nil && byTx.Landed == LandedNo && j.usesReportedOrder()
	if byTx.Landed == LandedYes || hasRun || (len(open) == 0 && !namesOrder) {
		return byTx
	}
	var decisions []Decision
	for _, terms := range open {
		isOfTerms := func(s OrderState) bool { return s.ID == terms.ID && s.Expiry == terms.Expiry }
		if at := slices.IndexFunc(j.ev.Orders, isOfTerms); at >= 0 {
			decisions = append(decisions, j.decideOrder(terms, j.ev.Orders[at]))
		}
	}
	// A transaction that succeeded at something may have done this in another way.
	isUnclear := j.ev.Receipt != nil && byTx.Next == NextInspect && j.tree.Root.Outcome != wrapper.Failed
	if len(open) == 0 || len(decisions) < len(open) || !complete || isUnclear {
		if byTx.Landed == LandedNo {
			const reason = "its transaction came to nothing, but anyone may still deliver what was signed"
			byTx = undecided(reason, NextResend, deliverAgain)
		}
		decisions = append(decisions, byTx)
	}
	return Overall(decisions...)
}

// Overall is the decision on an action that had several attempts: it landed if any did, and never can only if none can.
func Overall(attempts ...Decision) Decision {
	if len(attempts) == 0 {
		return undecided("there is no attempt to ask about", NextInspect, "Do not retry.")
	}
	weight := func(d Decision) int {
		return slices.Index([]Landing{LandedYes, LandedPending, LandedUnknown, LandedNo}, d.Landed)
	}
	return slices.MinFunc(attempts, func(a, b Decision) int {
		if a.Landed == LandedNo && b.Landed == LandedNo && !a.Finality.reaches(cmp.Or(b.Finality, Latest)) {
			return -1
		}
		return cmp.Compare(weight(a), weight(b))
	})
}

func (j *judgement) decideOrder(terms *orders.Terms, state OrderState) Decision {
	name := "the " + terms.Noun + " of " + show.Short(terms.Signer)
	switch {
	case state.Unread != "":
		return undecided("the endpoint cannot tell whether "+name+" was used: "+state.Unread, NextWait, askAgain)
	case state.UsedIn != nil:
		return j.decideUse(terms, state)
	case state.Cancel != nil:
		return neverLands(state.Cancel.Finality, "%s was cancelled, unused, by %s", name, show.Hex(state.Cancel.TxHash))
	case state.Spent:
		return undecided(name+" was used or cancelled, by a transaction that was not found", NextWait, askAgain)
	}
	expiry := time.Unix(int64(terms.Expiry), 0).UTC()
	if state.Expired != "" && terms.Expiry != 0 {
		return neverLands(state.Expired, "%s expired, unused, at %s", name, show.Time(expiry))
	}
	d := Decision{
		Landed: LandedPending,
		Reason: name + " is unused, and anyone who holds it can still deliver it",
		Next:   NextResend,
		Advice: "Do not sign it anew with another nonce. Have the same one delivered again, or cancel it on chain",
	}
	if terms.Expiry != 0 {
		d.ExpiresAt = expiry
		d.Advice += ", or ask again once it has expired, at " + show.Time(expiry)
	}
	d.Advice += "."
	return d
}

// decideUse goes by the transaction that used an order up. With a user operation's nonce, that may be another call.
func (j *judgement) decideUse(terms *orders.Terms, state OrderState) Decision {
	use := judge(state.UsedAs, state.UsedIn, j.policy)
	hash := use.Landed
	if use.Verdict == Unchecked || use.crashed || use.tree == nil {
		return undecided(use.Reason, NextWait, askAgain)
	}
	d := use.decideMined()
	// The line's own hash may be the operation's, or its bundle's.
	isNamed := j.e.TxHash == use.e.TxHash || j.e.TxHash == hash
	ours, theirs := j.orderWithNonce(terms, true), use.orderWithNonce(terms, false)
	areKnown := ours != common.Hash{} && theirs != common.Hash{}
	isSame := isNamed || (areKnown && ours == theirs) || (j.e.Operation == nil && !areKnown)
	switch {
	case isSame || d.Landed == LandedNo || (use.finding.match == matched && use.e.Claim != nil):
	case use.resemblesClaim() || (use.e.Claim == nil && !areKnown):
		reason := "its nonce went to an operation in " + show.Hex(hash) + " that may be the same action, sent again"
		d = undecided(reason, NextInspect, lookAtIt)
	default:
		d = neverLands(use.Finality, "its nonce went to another call, in %s", show.Hex(hash))
	}
	d.TxHash = hash
	return d
}

// orderWithNonce identifies the order with these terms that the transaction left undelivered, or else used.
// It is zero if the calldata does not show one.
func (j *judgement) orderWithNonce(terms *orders.Terms, undelivered bool) common.Hash {
	if j.tree == nil {
		return common.Hash{}
	}
	for a := range j.tree.Root.All() {
		if a.Terms != nil && a.Terms.ID == terms.ID && a.Undelivered == undelivered {
			return a.Order
		}
	}
	return common.Hash{}
}
