package forensics

import (
	"fmt"

	"github.com/reckon/reckon/internal/render/show"
)

// notableFee is the share from which a router's fee is worth a word.
const notableFee = 0.002

const sendBundles = "send races as bundles, so that losing one costs no gas"

// advise is one line on what to do differently.
func (q *inquiry) advise() string {
	r := q.report
	if r.Bid != nil {
		return adviseBidder(r.Bid)
	}
	if r.Role != roleTrade && r.Reverted {
		return sendBundles
	}
	if r.Role != roleTrade {
		if net := r.PnL.RealizedUSD; net != nil && *net < 0 && r.Role == roleArbitrage && r.ReplayVerified {
			return "bid less, or skip a cycle this small: its costs were above its profit"
		}
		return "nothing to change: this is the searcher's side of the trade"
	}
	if q.straddle != nil {
		return "keep the slippage limit tight, and the time of a trade hard to foresee"
	}
	switch r.Cause {
	case Sandwich:
		if q.limitIsLoose() {
			return "set a slippage limit near " + show.Percent(tightLimit) + ", and send trades through a private relay"
		}
		return "send trades through a private relay, and keep the slippage limit tight"
	case EarlierTrade:
		if q.limitIsLoose() {
			return "set a slippage limit near " + show.Percent(tightLimit) + ", so that such a move stops the trade"
		}
		return "tip more to run earlier, and keep the slippage limit tight"
	case SlippageLimit:
		if q.missed > 0 {
			return fmt.Sprintf("quote again and retry; it needed a limit %s wider", finePercent(q.missed))
		}
		if q.alone.known() && !q.exchanges(q.alone) {
			return "another transaction got there first: tip more, or send a bundle so that losing is free"
		}
		return "quote again and retry, with a higher tip if others want the same trade"
	case Reverted:
		if q.missed > 0 {
			return "quote just before sending: the limit was out of reach before this block"
		}
		if q.realized.run.Failure == "out of gas" {
			return "raise the gas limit, or estimate it before sending"
		}
		return "simulate before sending: it would have failed anywhere in the block"
	case StateChange:
		if !r.Significant {
			return "nothing to change, but amounts of this token now count in other units"
		}
		return "check the token and its pool before retrying: they have just changed"
	case StaleQuote:
		return "quote just before sending, and set the slippage limit from that quote"
	case TokenTax:
		return "count the token's tax into each quote, or avoid the token"
	case PriceImpact:
		return "split the trade, or route it through deeper pools"
	case NotATrade:
		if q.movedForOthers() != "" {
			return "if its owner did not agree to that, revoke the approval: reckon statement lists those that stand"
		}
		return "nothing to change: it is no swap, so it has no price to miss"
	case Unknown:
		if !q.alone.known() {
			return "investigate it on an archive endpoint, unless the trail says that none can help"
		}
		return "compare the quote's route and time with the trade's: no one cause stands out"
	}
	return q.adviseOnCosts()
}

func (q *inquiry) limitIsLoose() bool {
	l := q.report.Limit
	return l != nil && l.Allowed != nil && *l.Allowed > 2*tightLimit
}

// adviseOnCosts is for a trade that its block treated fairly.
func (q *inquiry) adviseOnCosts() string {
	r := q.report
	const riskyLimit, notableImpact = 0.03, 0.01
	c := r.Cost
	if c == nil {
		c = &Cost{}
	}
	switch l := r.Limit; {
	case c.RouterFee != nil && c.RouterFee.Share >= notableFee:
		return fmt.Sprintf("use a router that takes no fee: this one took %s", c.RouterFee)
	case l != nil && l.isOpen():
		return "set a slippage limit: with none, a sandwich could have taken nearly all"
	case l != nil && l.Allowed != nil && *l.Allowed >= riskyLimit:
		return fmt.Sprintf("tighten the slippage limit: a sandwich could have taken %s", show.Percent(*l.Allowed))
	case c.PriceImpact != nil && c.PriceImpact.Share >= notableImpact:
		return fmt.Sprintf("split trades of this size: its own impact was %s", c.PriceImpact)
	}
	return "nothing to change was found"
}

func adviseBidder(b *Bid) string {
	winner, breakEven := b.Winner.total(), numberOf(b.BreakEven)
	switch {
	case winner == nil || breakEven == nil:
		return sendBundles
	case winner.Cmp(breakEven) >= 0:
		return "let such races go, or use less gas: the winner bid above your break-even"
	case b.total() != nil && b.total().Cmp(winner) > 0:
		return "reach the builder sooner: the winner bid less than you did"
	}
	return "bid more: there was room between the winner's bid and your break-even"
}
