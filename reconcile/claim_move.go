package reconcile

import (
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// The kinds of claim that are about a transfer or an approval.
const (
	NativeTransfer ClaimKind = "native.transfer"
	TokenTransfer  ClaimKind = "erc20.transfer"
	TokenApproval  ClaimKind = "erc20.approve"
)

var nativeTransfer = claimKind{
	name: NativeTransfer,
	fields: []ClaimField{
		{Name: "to", Part: ClaimTo},
		{Name: "value", Alias: "amount", Part: ClaimAmount},
	},
	check:           checkMove,
	askedFor:        moveAskedFor,
	describe:        describeClaimedMove,
	needsInnerValue: true,
}

var tokenTransfer = claimKind{
	name: TokenTransfer,
	fields: []ClaimField{
		{Name: "token", Part: ClaimToken},
		{Name: "to", Part: ClaimTo},
		{Name: "amount", Alias: "value", Part: ClaimAmount},
	},
	check:    checkMove,
	askedFor: moveAskedFor,
	describe: describeClaimedMove,
}

var tokenApproval = claimKind{
	name: TokenApproval,
	fields: []ClaimField{
		{Name: "token", Part: ClaimToken},
		{Name: "spender", Alias: "to", Part: ClaimTo},
		{Name: "amount", Alias: "value", Part: ClaimAmount},
	},
	check:    checkMove,
	askedFor: moveAskedFor,
	describe: describeClaimedMove,
}

func (c *Claim) move() move {
	return move{approval: c.Kind == TokenApproval, asset: c.Token, to: c.To, amount: c.Amount}
}

func moveAskedFor(c *Claim, s *step) bool { return slices.ContainsFunc(s.intended, c.move().matches) }

func describeClaimedMove(j *judgement, c *Claim) string { return j.describeMove(c.move()) }

func checkMove(c *Claim, a activity) finding {
	claimed := c.move()
	if matching := filter(a.effects, func(e effect) bool { return e.matches(claimed) }); len(matching) > 0 {
		return matchedBy(matching)
	}

	// The move could have come from the steps that ask for it, or else from those that may do anything.
	candidates := filter(a.steps, func(s *step) bool { return moveAskedFor(c, s) })
	askedFor := len(candidates) > 0
	if !askedFor {
		candidates = filter(a.steps, (*step).opaque)
	}
	if len(candidates) > 0 && allFailed(candidates) {
		return finding{match: failed, steps: candidates}
	}

	toRecipient := func(e effect) bool { return e.asset == claimed.asset && e.to == claimed.to }
	moved := filter(a.effects, func(e effect) bool {
		// An allowance is no movement, except to a claim about allowances.
		counts := e.isPayment() || (e.approval && claimed.approval)
		return counts && (e.own || toRecipient(e))
	})
	paysRecipient := slices.ContainsFunc(moved, toRecipient)
	if claimed.native() && !a.nativeLogged {
		ran := filter(candidates, func(s *step) bool { return s.outcome != wrapper.Failed && !s.by.NoCode })
		switch {
		case len(ran) > 0 && askedFor:
			return cannotTell(ran, hiddenFailure)
		case len(ran) > 0 && (!paysRecipient || len(a.steps) > 1):
			return cannotTell(ran, "a contract may have passed the value on, and this chain logs no native transfers")
		}
	}
	// What else moved beside a transfer that came to nothing, such as a paymaster's fee, is not that transfer.
	if len(moved) == 0 || (askedFor && !paysRecipient) {
		return finding{match: movedNothing, steps: a.steps}
	}
	rounded := slices.ContainsFunc(moved, func(e effect) bool {
		return e.approval == claimed.approval && toRecipient(e) && roundsTo(e.amount, claimed.amount)
	})
	return finding{match: mismatched, steps: a.steps, effects: moved, rounded: rounded}
}

// roundsTo reports whether claimed is exact but for the digits that a float64, or a
// spreadsheet's 15, cannot hold. A round amount is taken to be deliberate.
func roundsTo(exact, claimed *big.Int) bool {
	const spreadsheetDigits, fewestDigits = 15, 12
	digits := exact.String()
	if len(digits) <= spreadsheetDigits || len(strings.TrimRight(claimed.String(), "0")) < fewestDigits {
		return false
	}
	float, _ := exact.Float64()
	inSpreadsheet, _ := strconv.ParseFloat(strconv.FormatFloat(float, 'e', spreadsheetDigits-1, 64), 64)
	return slices.Contains([]string{
		strconv.FormatFloat(float, 'f', -1, 64),
		strconv.FormatFloat(float, 'f', 0, 64),
		strconv.FormatFloat(inSpreadsheet, 'f', -1, 64),
		digits[:spreadsheetDigits] + strings.Repeat("0", len(digits)-spreadsheetDigits),
	}, claimed.String())
}
