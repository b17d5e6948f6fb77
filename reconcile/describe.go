package reconcile

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// maxListed bounds how many moves or calls of a batch are put into words.
const maxListed = 3

func (j *judgement) inBlock() string { return "in block " + show.Number(j.Block) }

func statusWords(r *chains.Receipt) string {
	if r.Status == nil {
		return "no status"
	}
	return fmt.Sprint("status ", *r.Status)
}

var outcomeWords = map[wrapper.Outcome]string{
	wrapper.Unknown:   "mined",
	wrapper.Succeeded: outcomeSucceeded,
	wrapper.Failed:    "reverted",
}

func (j *judgement) describeReceipt() {
	r := j.ev.Receipt
	j.Landed = r.TxHash
	j.Block = r.BlockNumber
	j.BlockTime = j.ev.BlockTime
	j.GasUsed = r.GasUsed
	j.Finality = cmp.Or(j.ev.Finality, Latest)
	if fee := r.Fee(); fee != nil {
		j.Fee = fee.String()
	}
	j.Chain = outcomeWords[j.tree.Root.Outcome] + " " + j.inBlock()
	j.note("receipt", "%s and %s, at index %d of block %s, from %s",
		statusWords(r), show.Count(len(r.Logs), "log"), r.Index, show.Short(r.BlockHash), j.ev.Endpoint)
}

// describeAction words what the action did.
func (j *judgement) describeAction(effects []effect) {
	f, claim := j.finding, j.e.Claim
	for a := f.steps[0].by; a != nil; a = a.Parent {
		if a.OutcomeSource != "" {
			j.note("outcome", "%s", a.OutcomeSource)
		}
	}
	switch {
	case f.standing == movedNothing:
		j.Actual = "moved nothing"
		if claim.meantIn(f.steps) && !f.steps[0].by.NoCode {
			j.note("claim", "the call asks for what is claimed and did not revert, "+
				"but the token logged nothing: it returned false, or has no code")
		}
	case f.standing == failed || (claim != nil && claim.Kind == ContractCall):
		j.Actual = j.describeSteps(f.steps)
	case claim == nil && j.receiptOnly():
		// Naming its tokens would cost the calls that reading only the receipt saved.
	default:
		shown := j.reportedEffects(effects)
		j.Actual = cmp.Or(
			j.describeExchange(shown, effects),
			list(shown, func(e effect) string { return j.describeMove(e.move) }),
			j.describeSteps(f.steps),
		)
	}
}

// describeExchange is "" unless nothing was claimed, one asset left the agent, and another came back.
func (j *judgement) describeExchange(sent, all []effect) string {
	actor := j.finding.steps[0].top.Actor
	got := filter(all, func(e effect) bool { return !e.own && !e.approval && e.to == actor && e.amount.Sign() > 0 })
	if j.e.Claim != nil || len(sent) != 1 || len(got) != 1 || sent[0].approval || sent[0].asset == got[0].asset {
		return ""
	}
	return fmt.Sprintf("gave %s for %s", j.unit(sent[0].asset, true).write(sent[0].amount), j.unit(got[0].asset, true).write(got[0].amount))
}

func (j *judgement) describeFailure(where string) string {
	s := j.finding.steps[0]
	clause := "the transaction reverted " + where
	if j.tree.Root.Outcome != wrapper.Failed {
		j.Chain = "failed inside a successful transaction, " + j.inBlock()
		clause = fmt.Sprintf("the agent's action failed %s, inside a transaction that succeeded", where)
	}
	if j.Revert = j.revertReason(s); j.Revert != "" {
		clause += ": " + j.Revert
	}
	return clause
}

// revertReason prefers the chain's own record. A receipt holds none, so failing
// that the call is made again on the state before its block.
func (j *judgement) revertReason(s *step) string {
	for a := s.by; a != nil; a = a.Parent {
		if len(a.Revert) > 0 {
			return abi.RevertReason(a.Revert)
		}
	}
	tx := j.ev.Tx
	if tx == nil || tx.To == nil || !tx.Readable() {
		return ""
	}
	outer := Query{From: tx.From, To: *tx.To, Value: tx.Value, Data: tx.Input, When: BeforeBlock, Optional: true}
	queries := []Query{outer}
	if j.tree.Root.Outcome != wrapper.Failed {
		queries = nil
	}
	// A wrapper often swallows the reason, so the agent's own call is tried first.
	if s.by != j.tree.Root && !s.Hidden && !s.Delegate {
		queries = slices.Insert(queries, 0, Query{From: s.by.Actor, To: s.To, Value: s.Value, Data: s.Data, When: BeforeBlock, Optional: true})
	}
	reason := ""
	for _, q := range queries {
		if a, _ := j.state.ask(q); a.Reverted && reason == "" {
			reason = abi.RevertReason(a.Data)
		}
	}
	switch {
	case reason != "":
		j.note("revert", "%s, when called again on the state before its block", reason)
	case j.tree.Root.Outcome == wrapper.Failed && j.ev.Receipt.GasUsed == tx.Gas:
		reason = "it used all of its gas"
	case j.Verdict.State() == Divergent && len(j.state.open) == 0:
		// It may have failed only because of what ran before it. A replay is dear, so only a divergence gets one.
		q := j.asRun(s)
		q.Optional = true
		if a, _ := j.state.ask(q); len(a.Data) > 0 {
			reason = abi.RevertReason(a.Data)
			j.note("revert", "%s, when its block is replayed", reason)
		}
	}
	return reason
}

func (j *judgement) describeClaim() string {
	switch c := j.e.Claim; {
	case c == nil:
		return ""
	case c.problem() != "":
		return "made a claim that cannot be checked"
	case c.Kind == ContractCall:
		return j.describeCall(c.To, c.Data, c.Amount)
	default:
		return j.describeMove(c.move())
	}
}

func (j *judgement) describeSteps(steps []*step) string {
	return list(steps, func(s *step) string {
		switch {
		case s.Create:
			return "deployed a contract"
		case s.Hidden:
			return "made a call that the transaction does not show"
		case s.outcome == wrapper.Failed && len(s.meant) > 0 && !s.opaque():
			return "tried to " + j.wordMove(s.meant[0], "send", "approve")
		}
		return j.describeCall(s.To, s.Data, s.Value)
	})
}

func (j *judgement) describeCall(to common.Address, data []byte, value *big.Int) string {
	text := "called " + j.policy.name(to)
	if len(data) > 0 {
		text += fmt.Sprintf(" with %#x", data[:min(4, len(data))])
	}
	if len(data) > 4 {
		// The digest tells apart two calls that differ only in their arguments.
		text += fmt.Sprintf("… (%d bytes, digest %x)", len(data), crypto.Keccak256(data)[:3])
	}
	if value != nil && value.Sign() > 0 {
		text += ", paying " + j.unit(common.Address{}, true).write(value)
	}
	return text
}

func (j *judgement) describeMove(m move) string { return j.wordMove(m, "sent", "approved") }

func (j *judgement) wordMove(m move, send, approve string) string {
	unit := j.unit(m.asset, true)
	to := j.policy.name(m.to)
	// Shortening would hide just the differences that an imitation is made to have.
	if c := j.e.Claim; c != nil && c.Kind != ContractCall {
		if m.to != c.To && to == show.Short(c.To) {
			to = show.Hex(m.to)
		}
		if m.asset != c.Token && !m.native() && unit.Symbol != "" {
			unit.Symbol += " (" + show.Short(m.asset) + ")"
		}
	}
	if m.approval {
		return fmt.Sprintf("%s %s for %s", approve, unit.write(m.amount), to)
	}
	return fmt.Sprintf("%s %s to %s", send, unit.write(m.amount), to)
}

func list[T any](items []T, describe func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), maxListed)] {
		words = append(words, describe(item))
	}
	if more := len(items) - maxListed; more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, ", ")
}

// A unit writes an asset's amounts. Without a symbol they are base units.
type unit struct {
	Asset    common.Address `json:"asset"`
	Symbol   string         `json:"symbol,omitempty"`
	Decimals int            `json:"decimals"`
}

func (u unit) write(amount *big.Int) string {
	switch {
	case u.Symbol != "" && amount.BitLen() == 256:
		return "unlimited " + u.Symbol
	case u.Symbol != "":
		return show.Units(amount, u.Decimals) + " " + u.Symbol
	case u.Asset == common.Address{}:
		return show.Units(amount, 0) + " wei"
	}
	return show.Units(amount, 0) + " base units of " + show.Short(u.Asset)
}

// unit finds how an asset is written, asking the token itself if mayAsk.
func (j *judgement) unit(asset common.Address, mayAsk bool) unit {
	chain := chains.Known(cmp.Or(j.ev.ChainID, j.e.ChainID))
	if asset == (common.Address{}) {
		return unit{asset, chain.Coin, chains.CoinDecimals}
	}
	if token, known := chain.Tokens[asset]; known || !mayAsk {
		return unit{asset, token.Symbol, token.Decimals}
	}
	if u, asked := j.units[asset]; asked {
		return u
	}
	decimalsResult, _ := j.state.view(Query{To: asset, Data: abi.Decimals.Selector, Optional: true})
	symbolResult, _ := j.state.view(Query{To: asset, Data: abi.Symbol.Selector, Optional: true})
	symbol, decimals, _ := abi.TokenName(asset, decimalsResult, symbolResult)
	if j.units == nil {
		j.units = map[common.Address]unit{}
	}
	j.units[asset] = unit{asset, symbol, decimals}
	return j.units[asset]
}
