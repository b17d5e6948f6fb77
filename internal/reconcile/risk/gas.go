package risk

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// This file has the risks that keep the wallet from acting: a stuck transaction, and too little gas.

// StuckAfter is how long a transaction that offers enough may wait.
const StuckAfter = 5 * time.Minute

// assessMempool names the wallet's first waiting transaction, since all later ones wait for that.
func (a *assessment) assessMempool() {
	state := a.state
	a.noteWait()
	waiting := slices.DeleteFunc(slices.Clone(state.Waiting), func(tx *chains.SignedTx) bool {
		return tx.From != a.Wallet || tx.Nonce < state.Nonce
	})
	if len(waiting) == 0 {
		a.assessUnreadMempool()
		return
	}
	slices.SortFunc(waiting, func(x, y *chains.SignedTx) int { return cmp.Compare(x.Nonce, y.Nonce) })
	waiting = slices.CompactFunc(waiting, func(x, y *chains.SignedTx) bool { return x.Nonce == y.Nonce })
	first := waiting[0]
	offer := cmp.Or(first.FeeCap, first.GasPrice, new(big.Int))
	r := Risk{Kind: Stuck, rank: rankStuck, TxHash: first.Hash, Since: a.sentAt(first.Nonce, first.Hash)}
	behind := max(len(waiting)-1, int(state.PendingNonce)-int(first.Nonce)-1)

	var cause string
	warning := resends
	if !canResend(first) {
		warning = cancels
	}
	switch {
	case state.HasPendingNonce && first.Nonce > max(state.Nonce, state.PendingNonce):
		missing := max(state.Nonce, state.PendingNonce)
		cause = fmt.Sprintf("no transaction has nonce %d", missing)
		warning = ""
		r.command = a.cancel(missing, nil)
	case state.BaseFee != nil && offer.Cmp(state.BaseFee) < 0:
		cause = fmt.Sprintf("it offers %s, and the base fee is %s", gwei(offer), gwei(state.BaseFee))
		r.command = a.replace(first)
	case a.hasWaitedLong(r.Since):
		const text = "its %s covers the base fee of %s, so its tip may be too low, or it may not have been passed on"
		cause = fmt.Sprintf(text, gwei(offer), gwei(cmp.Or(state.BaseFee, new(big.Int))))
		r.command = a.replace(first)
	default:
		return
	}
	r.Text = fmt.Sprintf("Nonce %d %s: %s.", first.Nonce, a.waits(r.Since), cause)
	r.Text += a.whatItPays(first) + behindIt(behind) + warning
	a.add(r, first.Nonce)
}

// noteWait keeps the time at which the wallet's next nonce was first seen to wait.
func (a *assessment) noteWait() {
	if a.state.PendingNonce <= a.state.Nonce {
		return
	}
	a.wait = Wait{Nonce: a.state.Nonce, Since: a.now, Unnamed: len(a.Pending) == 0}
	if a.Waited.Nonce == a.wait.Nonce {
		a.wait.Since = cmp.Or(a.Waited.Since, a.now)
	}
}

// whatItPays is a sentence for a plain payment, so that nobody signs its calldata unread, and else "".
func (a *assessment) whatItPays(tx *chains.SignedTx) string {
	var payment string
	args, isTransfer := abi.Transfer.Decode(tx.Input)
	switch {
	case tx.To == nil:
		return ""
	case len(tx.Input) == 0 && tx.Value != nil && tx.Value.Sign() > 0:
		payment = a.coin(tx.Value) + " to " + a.name(*tx.To)
	case isTransfer && a.state.Tokens[*tx.To].Symbol != "":
		token := a.state.Tokens[*tx.To]
		amount := show.Units(args.At(1).Int(), token.Decimals)
		payment = amount + " " + token.Symbol + " to " + a.name(args.At(0).Address())
	default:
		return ""
	}
	for _, e := range a.Pending {
		if e.TxHash == tx.Hash && e.Reference != "" {
			return " It sends " + payment + ", for " + e.Reference + "."
		}
	}
	return " It sends " + payment + "."
}

// assessUnreadMempool is for a transaction that is known only by its nonce.
func (a *assessment) assessUnreadMempool() {
	nonce := a.state.Nonce
	since := a.sentAt(nonce, common.Hash{})
	if a.state.PendingNonce > nonce && a.hasWaitedLong(since) {
		const text = "Nonce %d %s, and its fee cannot be read.%s"
		r := Risk{Kind: Stuck, rank: rankStuck, Since: since, command: a.cancel(nonce, nil)}
		r.Text = fmt.Sprintf(text, nonce, a.waits(since), behindIt(int(a.state.PendingNonce-nonce-1))+cancels)
		a.add(r, nonce)
	}
}

// sentAt is when the record says that a waiting transaction was sent, or else when an earlier look saw it, or zero.
func (a *assessment) sentAt(nonce uint64, hash common.Hash) time.Time {
	for _, e := range a.Pending {
		if (e.HasHash() && e.TxHash == hash) || (e.Nonce != nil && *e.Nonce == nonce) {
			return cmp.Or(e.Began, e.Time)
		}
	}
	if a.Waited.Nonce == nonce {
		return a.Waited.Since
	}
	return time.Time{}
}

func (a *assessment) hasWaitedLong(since time.Time) bool {
	return !since.IsZero() && a.now.Sub(since) > StuckAfter
}

func (a *assessment) waits(since time.Time) string {
	if since.IsZero() {
		return "is stuck"
	}
	return "has been stuck for " + show.Age(a.now.Sub(since))
}

func behindIt(count int) string {
	switch {
	case count == 1:
		return " 1 more waits behind it."
	case count > 1:
		return fmt.Sprintf(" %d more wait behind it.", count)
	}
	return ""
}

func gwei(wei *big.Int) string {
	if wei.Cmp(big.NewInt(100_000)) < 0 {
		return show.Units(wei, 0) + " wei"
	}
	return show.Rounded(wei, 9) + " gwei"
}

// maxCalldata is the most that a command is made to carry. A longer call is cancelled instead.
const maxCalldata = 1000

// What a stuck transaction's command does.
const (
	resends = " The command sends it again, with a higher fee."
	cancels = " The command cancels it."
)

func canResend(tx *chains.SignedTx) bool {
	return tx.To != nil && tx.Readable() && tx.Type <= 2 && len(tx.Input) <= maxCalldata
}

// replace sends the same call again. Only one of the two can land, since they share a nonce.
func (a *assessment) replace(tx *chains.SignedTx) command {
	if !canResend(tx) {
		return a.cancel(tx.Nonce, tx)
	}
	args := []any{*tx.To}
	if len(tx.Input) > 0 {
		args = append(args, tx.Input.String())
	}
	if tx.Value != nil && tx.Value.Sign() > 0 {
		args = append(args, "--value", tx.Value)
	}
	// An estimate would be made as if the waiting transaction had already run.
	args = append(args, "--gas-limit", tx.Gas, a.outbid(tx.Nonce, tx))
	return sendFrom(a.Wallet, args...)
}

// cancel uses up a nonce with an empty transaction. waiting, which may be nil, is the one that has it now.
func (a *assessment) cancel(nonce uint64, waiting *chains.SignedTx) command {
	return sendFrom(a.Wallet, a.Wallet, a.outbid(nonce, waiting))
}

// outbid offers twice the base fee, and more than the tenth extra that nodes ask of a replacement.
func (a *assessment) outbid(nonce uint64, waiting *chains.SignedTx) string {
	baseFee := cmp.Or(a.state.BaseFee, new(big.Int))
	tip, offer := new(big.Int).Div(baseFee, big.NewInt(10)), new(big.Int)
	if waiting != nil {
		tip = larger(tip, byAQuarter(cmp.Or(waiting.TipCap, waiting.GasPrice, tip)))
		offer = byAQuarter(cmp.Or(waiting.FeeCap, waiting.GasPrice, offer))
	}
	offer = larger(offer, new(big.Int).Add(new(big.Int).Lsh(baseFee, 1), tip))
	return fmt.Sprintf("--nonce %d --gas-price %s --priority-gas-price %s", nonce, offer, tip)
}

func byAQuarter(n *big.Int) *big.Int {
	more := new(big.Int).Add(n, new(big.Int).Rsh(n, 2))
	return more.Add(more, common.Big1)
}

func larger(a, b *big.Int) *big.Int { return slices.MaxFunc([]*big.Int{a, b}, (*big.Int).Cmp) }

// A wallet is low on gas if it cannot pay for a day like its last, or for so many transactions.
const (
	day       = 24 * time.Hour
	fewestTxs = 3
)

// feesSince counts each fee once, though each row of a batch has it.
func (x *Exposure) feesSince(start time.Time) (sum *big.Int, count int64) {
	type fee struct {
		tx  common.Hash
		wei string
	}
	counted := map[fee]bool{}
	sum = new(big.Int)
	for _, r := range x.paidGas {
		wei, isNumber := new(big.Int).SetString(r.OwnFee, 10)
		if key := (fee{r.Landed, r.OwnFee}); isNumber && !r.BlockTime.Before(start) && !counted[key] {
			counted[key] = true
			sum.Add(sum, wei)
		}
	}
	return sum, int64(len(counted))
}

func (a *assessment) assessGas() {
	now := a.state.Head.Time()
	perDay, count := a.feesSince(now.Add(-day))
	if count == 0 || a.state.Gas == nil {
		return
	}
	perTx := new(big.Int).Div(perDay, big.NewInt(count))
	least := new(big.Int).Mul(perTx, big.NewInt(fewestTxs))
	if a.state.Gas.Cmp(larger(perDay, least)) >= 0 {
		return
	}
	txsLeft := new(big.Int).Div(a.state.Gas, larger(perTx, common.Big1)).Uint64()
	week := new(big.Int).Mul(perDay, big.NewInt(7))
	r := Risk{Kind: LowGas, rank: rankLowGas, command: cast("send", a.Wallet, "--value", week)}
	r.Text = fmt.Sprintf("The wallet has %s for gas, enough for about %s, and spent %s in the last day.",
		a.coin(a.state.Gas), show.Count(txsLeft, "more transaction"), a.coin(perDay))
	// Each day's is a new risk, so that one acknowledgement does not silence every later shortage.
	a.add(r, now.Truncate(day).Unix())
}
