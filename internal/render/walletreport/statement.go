// Package walletreport words statements and risks, for the commands and the console.
package walletreport

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
)

// Period says what a statement covers.
func Period(s *statement.Statement) string {
	blocks := fmt.Sprintf("blocks %s to %s", show.Number(s.Blocks.From), show.Number(s.Blocks.To))
	if s.Since.IsZero() {
		return blocks
	}
	return fmt.Sprintf("%s from %s, %s", show.Age(s.Until.Sub(s.Since)), show.Time(s.Since), blocks)
}

// Outcome says in a sentence whether the books balance.
func Outcome(s *statement.Statement) string {
	var faults []string
	for _, a := range s.Assets {
		if a.Unexplained.Int != nil && a.Unexplained.Sign() != 0 {
			faults = append(faults, signed(a.Unexplained.Int, a.Unit)+" "+a.Symbol)
		}
	}
	switch {
	case len(faults) > 0:
		return "The books do not balance: " + strings.Join(faults, " and ") + " is unexplained."
	case slices.ContainsFunc(s.Assets, func(a statement.Asset) bool { return a.Unexplained.Int == nil }):
		return "The books cannot be balanced, since some balances could not be read."
	case !s.Balanced():
		return "The books balance, but part of the period is not covered."
	}
	return "The books balance to the wei." + netChange(s)
}

func netChange(s *statement.Statement) string {
	if s.NetUSD == nil {
		return ""
	}
	var unpriced []string
	for _, a := range s.Assets {
		if !a.Priced() && a.Net().Sign() != 0 {
			unpriced = append(unpriced, a.Symbol)
		}
	}
	text := " Net change: " + Net(s.NetUSD)
	if len(unpriced) > 0 {
		text += ", without " + strings.Join(unpriced, ", ") + " (no price)"
	}
	return text + "."
}

// Net is the period's change in dollars, or "" if no asset has a price.
func Net(usd *float64) string {
	switch {
	case usd == nil:
		return ""
	case *usd >= 0.005:
		return "+" + show.Dollars(*usd)
	case *usd > -0.005:
		return show.Dollars(0)
	}
	return show.Dollars(*usd)
}

// Change is the period's, in dollars, or else in the first asset that changed.
func Change(s *statement.Statement) string {
	for _, a := range slices.Backward(s.Assets) {
		if net := a.Net(); s.NetUSD == nil && net.Sign() != 0 {
			return signed(net, a.Unit) + " " + a.Symbol
		}
	}
	return cmp.Or(Net(s.NetUSD), "none")
}

// Coin is an amount of the chain's own, in whole units.
func Coin(wei *big.Int) string { return rounded(wei, statement.Unit{Decimals: chains.CoinDecimals}) }

// Range is the least and the most of some amounts.
func Range(u statement.Unit, amounts []*big.Int) (low, high string) {
	least, most := slices.MinFunc(amounts, (*big.Int).Cmp), slices.MaxFunc(amounts, (*big.Int).Cmp)
	return rounded(least, u), rounded(most, u) + " " + u.Symbol
}

// rounded keeps a cell short. The JSON and the CSV are exact.
func rounded(amount *big.Int, u statement.Unit) string {
	const finest = 8
	if amount == nil {
		return "?"
	}
	text := show.Rounded(amount, u.Decimals)
	if whole, fraction, _ := strings.Cut(text, "."); len(fraction) > finest {
		if strings.Trim(fraction[:finest], "0") == "" {
			return "<0.00000001"
		}
		return whole + "." + fraction[:finest]
	}
	return text
}

func signed(amount *big.Int, u statement.Unit) string {
	return map[int]string{1: "+", -1: "-"}[amount.Sign()] + rounded(new(big.Int).Abs(amount), u)
}

func right(text string, style paint.Style, width int) paint.Line {
	return style.S(" " + text).Right(width)
}

// Assets is the books as a table, under a line of column names.
func Assets(s *statement.Statement, width int) []paint.Line {
	const symbolWidth, maxCell = 10, 16
	cell := min(maxCell, (width-symbolWidth)/5)
	row := func(style paint.Style, symbol string, cells ...string) paint.Line {
		line := style.S(symbol).Fit(symbolWidth)
		for _, text := range cells {
			line = paint.Join(line, right(text, style, cell))
		}
		return line
	}
	lines := []paint.Line{row(paint.Muted, "", "opening", "in", "out", "fees", "closing")}
	for _, a := range s.Assets {
		var cells []string
		for _, amount := range []statement.Amount{a.Opening, a.In, a.Out, a.Fees, a.Closing} {
			cells = append(cells, rounded(amount.Int, a.Unit))
		}
		lines = append(lines, row(paint.Text, a.Symbol, cells...))
	}
	return lines
}

// Remarks says what was set aside or could not be covered.
func Remarks(s *statement.Statement) (remarks []string) {
	for _, m := range s.Unswept() {
		const text = "%s %s was taken by someone else's call, in %s"
		remarks = append(remarks, fmt.Sprintf(text, rounded(m.Amount.Int, m.Unit), m.Symbol, show.Hex(m.TxHash)))
	}
	for _, a := range s.Assets {
		if a.Rebases {
			remarks = append(remarks, a.Symbol+" rebases or yields, so its balance changes with no transfer")
		}
	}
	if len(s.Spam) > 0 {
		remarks = append(remarks, show.Count(len(s.Spam), "spam token")+" set aside")
	}
	for _, gap := range s.Gaps {
		blocks := fmt.Sprintf("blocks %s to %s", show.Number(gap.From), show.Number(gap.To))
		if gap.Len() == 1 {
			blocks = "block " + show.Number(gap.From)
		}
		remarks = append(remarks, blocks+": "+gap.Reason)
	}
	return remarks
}

// Movement is one line: when, how much, with whom, and what for.
func Movement(s *statement.Statement, m statement.Movement, main, minor paint.Style, width int) paint.Line {
	const amountWidth, partyWidth = 22, 18
	amount := signed(m.Signed(), m.Unit) + " " + m.Symbol
	if m.TokenID != "" {
		amount = fmt.Sprintf("%s #%.8s", amount, m.TokenID)
	}
	party := "gas"
	if m.Direction != statement.Fee {
		party = partyName(s, m.Counterparty)
	}
	what := cmp.Or(m.Action, m.Text)
	if m.Verdict != "" && m.Verdict != "confirmed" && m.Verdict != "observed" {
		what = string(m.Verdict) + ": " + what
	}
	return paint.Join(
		minor.S(m.Time.UTC().Format("01-02 15:04")), right(amount, main, amountWidth), paint.Gap(2),
		main.S(party).Fit(partyWidth), minor.S(" "+what),
	).Clip(width)
}

func partyName(s *statement.Statement, party common.Address) string {
	if party == (common.Address{}) {
		return ""
	}
	return cmp.Or(show.NameOf(party), chains.Known(s.ChainID).NameOf(party), show.Short(party))
}

// Total is one line for a counterparty, a day or an action.
func Total(t statement.Total, main, minor paint.Style, width int) paint.Line {
	const nameWidth, usdWidth = 26, 13
	var nets []string
	for _, f := range t.Assets {
		if net := f.Net(); net.Sign() != 0 {
			nets = append(nets, signed(net, f.Unit)+" "+f.Symbol)
		}
	}
	name, usd := main.S(t.Name).Fit(nameWidth), right(Net(t.NetUSD), main, usdWidth)
	return paint.Join(name, usd, minor.S("  "+strings.Join(nets, ", "))).Clip(width)
}

// Whose names a wallet and its chain.
func Whose(chainID uint64, wallet common.Address) string {
	return show.Name(wallet) + " on " + chains.Known(chainID).Name
}
