package walletreport

import (
	"encoding/csv"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Wallet is a statement with the wallet's risks.
type Wallet struct {
	*statement.Statement
	Risks []engine.Risk `json:"risks"`
}

func (w Wallet) hasOpenRisk() bool {
	return slices.ContainsFunc(w.Risks, func(r engine.Risk) bool { return r.Ack == nil })
}

// A Report is what the statement command writes.
type Report struct {
	Version int      `json:"version"`
	Wallets []Wallet `json:"wallets"`
	Calls   int64    `json:"rpcCalls"`
	// Overpaid is what the record shows to have been paid twice.
	Overpaid []reconcile.Overpayment `json:"overpaid"`
	// Notes are about what is not yet a risk.
	Notes []string `json:"notes"`
	// Uncovered says what else could not be looked at.
	Uncovered []string `json:"uncovered"`
}

// Add takes the wallet's risks from a snapshot.
func (r *Report) Add(s *statement.Statement, snapshot *engine.Snapshot) {
	isOthers := func(r engine.Risk) bool { return r.ChainID != s.ChainID || r.Agent != s.Address }
	r.Wallets = append(r.Wallets, Wallet{s, slices.DeleteFunc(slices.Clone(snapshot.Risks), isOthers)})
}

// ExitCode is 1 on an open risk or a taking that has none, and else 3 if anything is unexplained or uncovered.
func (r *Report) ExitCode() int {
	code := report.ExitOK
	if len(r.Uncovered) > 0 {
		code = report.ExitUnchecked
	}
	for _, w := range r.Wallets {
		if len(w.Unswept()) > 0 || w.hasOpenRisk() {
			return report.ExitDivergent
		}
		if !w.Balanced() {
			code = report.ExitUnchecked
		}
	}
	return code
}

// Lines is the report for people. Unless all is set, it has only the largest totals and no movements.
func (r *Report) Lines(all bool) (lines []paint.Line) {
	const width, maxTotals = 100, 5
	var risks []engine.Risk
	for _, w := range r.Wallets {
		risks = append(risks, w.Risks...)
		title := paint.Strong.S(show.NameAndHex(w.Address) + " on " + chains.Known(w.ChainID).Name)
		lines = append(lines, title, paint.Muted.S(Period(w.Statement)), nil)
		lines = append(lines, Assets(w.Statement, 80)...)
		lines = append(lines, nil, paint.Strong.S(Outcome(w.Statement)))
		for _, remark := range Remarks(w.Statement) {
			lines = append(lines, paint.Text.S(paint.Sentence(remark)))
		}
		totals := func(heading string, list []statement.Total) {
			shown := list
			if !all {
				shown = list[:min(len(list), maxTotals)]
			}
			if len(list) > 1 || all {
				lines = append(lines, nil, paint.Strong.S(heading))
				for _, t := range shown {
					lines = append(lines, Total(t, paint.Text, paint.Muted, width))
				}
			}
			if more := len(list) - len(shown); more > 0 {
				const text = "and %s more (--all lists them, and each movement)"
				lines = append(lines, paint.Muted.F(text, show.Number(more)))
			}
		}
		totals("By counterparty", w.Counterparties)
		totals("By action", w.Actions)
		totals("By day", w.Days)
		if all {
			lines = append(lines, nil, paint.Strong.S("Movements"))
			for _, m := range w.Movements {
				lines = append(lines, Movement(w.Statement, m, paint.Text, paint.Muted, 2*width))
			}
		}
		for _, risk := range w.Risks {
			lines = append(append(lines, nil), Risk(risk, "")...)
		}
		lines = append(lines, nil)
	}
	if hint := SignerHint(risks...); hint != "" {
		lines = append(lines, paint.Muted.S(hint))
	}
	for _, o := range r.Overpaid {
		lines = append(lines, paint.Strong.S("Paid twice: "+Overpayment(o)+"."))
	}
	for _, text := range slices.Concat(r.Notes, r.Uncovered) {
		lines = append(lines, paint.Text.S(paint.Sentence(text)))
	}
	return lines
}

// CSV has a row for each movement, between each asset's opening and closing balances. Amounts are exact and signed.
func (r *Report) CSV(out io.Writer) error {
	w := csv.NewWriter(out)
	_ = w.Write(strings.Fields("time chainId wallet block txHash kind symbol amount usd asset tokenId baseUnits " +
		"counterparty name id action verdict text")) // Error reports it
	for _, s := range r.Wallets {
		row := func(m statement.Movement, amount *big.Int) {
			if amount != nil {
				_ = w.Write(cellsOf(s.Statement, m, amount))
			}
		}
		for _, a := range s.Assets {
			first := statement.Movement{Time: s.Since, Block: s.Blocks.From, Direction: "opening", Unit: a.Unit}
			row(first, a.Opening.Int)
		}
		for _, m := range s.Movements {
			row(m, m.Signed())
		}
		for _, a := range s.Assets {
			last := statement.Movement{Time: s.Until, Block: s.Blocks.To, Direction: "unexplained", Unit: a.Unit}
			if a.Unexplained.Int != nil && a.Unexplained.Sign() != 0 {
				row(last, a.Unexplained.Int)
			}
			last.Direction = "closing"
			row(last, a.Closing.Int)
		}
	}
	w.Flush()
	return w.Error()
}

// cellsOf leaves amount and usd as numbers, for a spreadsheet to add up. baseUnits is text, and so stays exact.
func cellsOf(s *statement.Statement, m statement.Movement, amount *big.Int) []string {
	outside := func(text string) string { return safetext.Cell(safetext.Line(text)) }
	sign := map[bool]string{true: "-"}[amount.Sign() < 0]
	units := sign + strings.ReplaceAll(show.Units(new(big.Int).Abs(amount), m.Decimals), ",", "")
	var hash, usd, party string
	if m.TxHash != (common.Hash{}) {
		hash = m.TxHash.Hex()
	}
	if m.USD != nil {
		usd = fmt.Sprintf("%s%.2f", sign, *m.USD)
	}
	if m.Counterparty != (common.Address{}) {
		party = show.Hex(m.Counterparty)
	}
	return []string{
		m.Time.UTC().Format(time.RFC3339), fmt.Sprint(s.ChainID), show.Hex(s.Address), fmt.Sprint(m.Block), hash,
		string(m.Direction), outside(m.Symbol), units, usd,
		m.Asset, safetext.Cell(m.TokenID), safetext.Cell(amount.String()),
		party, outside(partyName(s, m.Counterparty)),
		outside(m.ID), outside(m.Action), string(m.Verdict), outside(m.Text),
	}
}
