package reconcile

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// The kinds of claim that say that the agent was paid.
const (
	NativeReceive ClaimKind = "native.receive"
	TokenReceive  ClaimKind = "erc20.receive"
)

var nativeReceive = claimKind{
	name: NativeReceive,
	fields: []ClaimField{
		{Name: "value", Alias: "amount", Part: ClaimAmount},
		{Name: "from", Part: ClaimFrom, Optional: true},
	},
	check:           checkIncome,
	askedFor:        func(*Claim, *step) bool { return false },
	describe:        describeClaimedIncome,
	needsInnerValue: true,
	aboutIncome:     true,
}

var tokenReceive = claimKind{
	name: TokenReceive,
	fields: []ClaimField{
		{Name: "token", Part: ClaimToken},
		{Name: "amount", Alias: "value", Part: ClaimAmount},
		{Name: "from", Part: ClaimFrom, Optional: true},
	},
	check:       checkIncome,
	askedFor:    func(*Claim, *step) bool { return false },
	describe:    describeClaimedIncome,
	aboutIncome: true,
}

func describeClaimedIncome(j *judgement, c *Claim) string {
	return j.describeIncomeMove(move{asset: c.Token, from: c.From, amount: c.Amount})
}

// paysAgent reports whether a move is income for one of the wallets that the claim is about.
func (c *Claim) paysAgent(m move, agents accounts) bool {
	if c.To != (common.Address{}) {
		agents = accounts{c.To}
	}
	return m.isPayment() && agents.has(m.to) && m.from != m.to
}

// isIncome reports whether a move is the income that is claimed.
func (c *Claim) isIncome(m move, agents accounts) bool {
	samePayer := !c.has(ClaimFrom) || m.from == c.From
	return c.paysAgent(m, agents) && m.asset == c.Token && m.amount.Cmp(c.Amount) == 0 && samePayer
}

func checkIncome(c *Claim, a activity) finding {
	// A table's "from" may have been taken for the agent.
	if len(a.agents) == 0 || slices.Equal(a.agents, accounts{c.From}) {
		return cannotTell(a.steps, "neither the record nor --agent says who was to be paid")
	}
	if matching := filter(a.effects, func(e effect) bool { return c.isIncome(e.move, a.agents) }); len(matching) > 0 {
		return matchedBy(matching)
	}
	mayPay := filter(a.steps, func(s *step) bool {
		return s.outcome == wrapper.Unknown || (s.outcome == wrapper.Succeeded && (s.opaque() || s.Value.Sign() > 0))
	})
	if c.move().native() && !a.nativeLogged && a.ranCode && len(mayPay) > 0 {
		return cannotTell(mayPay, "a contract may have paid it, and this chain logs no native transfers")
	}
	income := filter(a.effects, func(e effect) bool { return c.paysAgent(e.move, a.agents) })
	if len(income) == 0 {
		return finding{match: movedNothing, steps: a.steps}
	}
	isRounded := func(e effect) bool { return e.asset == c.Token && roundsTo(e.amount, c.Amount) }
	rounded := slices.ContainsFunc(income, isRounded)
	return finding{match: mismatched, steps: a.steps, effects: income, rounded: rounded}
}
