// Package statement accounts for a wallet's money over a period. The two balances come from the chain and all else from
// effects, so the difference is proof of whether anything was missed. It does no I/O: gather fills in the [Books].
package statement

import (
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/reconcile"
)

// Books are the evidence for a statement.
type Books struct {
	ChainID uint64
	Wallet  common.Address
	// Span is the blocks that it covers, from the time of the first to that of the last.
	Span     chains.Span
	From, To time.Time
	Postings []*Posting
	Opening  Holdings
	Closing  Holdings
	Tokens   map[common.Address]chains.Token
	// Named are the tokens that the operator or the registry names, and so are no spam.
	Named []common.Address
	// Drifting are the tokens whose balance was seen to change with no transfer.
	Drifting []common.Address
	// WeiUSD is the dollars that a wei is worth at the end, or 0.
	WeiUSD float64
	Gaps   []Gap
}

// A Gap is blocks that could not be accounted for, and why.
type Gap struct {
	chains.Span
	Reason string `json:"reason"`
}

// Holdings are a wallet's balances after a block. An asset that is missing could not be read.
type Holdings struct {
	Balances map[common.Address]*big.Int `json:"balances"`
	// Deposit is the ether that the EntryPoints keep for the wallet's gas.
	Deposit *big.Int `json:"deposit"`
}

// Of counts the deposit with the ether, since gas is paid from both. It is nil for an asset that was not read.
func (h Holdings) Of(asset common.Address) *big.Int {
	if amount := h.Balances[asset]; asset != effects.Native || amount == nil {
		return amount
	}
	return new(big.Int).Add(h.Balances[asset], h.Deposit)
}

// A Posting is what one transaction did to the wallet, or what a block did with none.
type Posting struct {
	Block, Index uint64
	Time         time.Time
	TxHash       common.Hash
	// Result is the transaction judged as the wallet's, or nil.
	Result *reconcile.Result
	// Transfers are those to or from the wallet. Fee is the gas that it paid itself.
	Transfers []effects.Effect
	Fee       *big.Int
	// MayMoveEther is set if a contract ran, and the chain logged none of its payments.
	MayMoveEther bool
	// Cause says what a posting with no transaction was.
	Cause string
	// crowd has, for each token, how many transfers of it the transaction made.
	crowd map[common.Address]int
}

// Post reads a transaction for the wallet. What passes between it and the EntryPoints stays its own, as its deposit.
func Post(wallet common.Address, ev *reconcile.Evidence, r *reconcile.Result, entryPoints []common.Address) *Posting {
	receipt, chain := ev.Receipt, chains.Known(ev.ChainID)
	p := &Posting{
		Block: receipt.BlockNumber, Index: receipt.Index, Time: ev.BlockTime, TxHash: receipt.TxHash, Result: r,
	}
	p.Fee = amountOf(r.OwnFee)
	p.crowd = map[common.Address]int{}
	succeeded := receipt.Status == nil || *receipt.Status == 1
	var payments []effects.Effect
	isWrapped := map[common.Address]bool{chain.Wrapped: true}
	for _, e := range r.Effects {
		if e.Asset == "native" && e.Mark != "inferred" {
			payments = append(payments, effects.Payment(e.From, e.To, amountOf(e.Amount)))
		} else if asset := common.HexToAddress(e.Asset); e.From == asset || e.To == asset {
			isWrapped[asset] = true
		}
	}
	if tx := ev.Tx; succeeded && tx != nil && tx.To != nil && tx.Value != nil && tx.Readable() {
		if value := effects.Payment(tx.From, *tx.To, tx.Value); !slices.ContainsFunc(payments, value.SameMove) {
			payments = append(payments, value)
		}
	}
	wraps := func(token common.Address) bool { return isWrapped[token] }
	for _, e := range effects.Read(receipt.Logs, payments, wraps) {
		p.crowd[e.Asset]++
		withEntryPoint := slices.Contains(entryPoints, e.From) || slices.Contains(entryPoints, e.To)
		isDeposit := e.Asset == effects.Native && withEntryPoint
		isEmptyCall := e.Kind == effects.Transfer && e.Asset == effects.Native && e.Amount.Sign() == 0
		if e.Kind == effects.Transfer && (e.From == wallet) != (e.To == wallet) && !isDeposit && !isEmptyCall {
			p.Transfers = append(p.Transfers, e)
		}
	}
	const plainTransferGas = 21_000
	isPlainTransfer := receipt.GasUsed == plainTransferGas && ev.Tx != nil && ev.Tx.Type != chains.OPDepositTx
	p.MayMoveEther = succeeded && !isPlainTransfer
	return p
}

func amountOf(text string) *big.Int {
	amount, _ := new(big.Int).SetString(cmp.Or(text, "0"), 10)
	return amount
}

// AddEther books ether that the wallet's balance shows the transaction to have moved, with no log.
func (p *Posting) AddEther(wallet common.Address, change *big.Int) {
	var party common.Address
	if r := p.Result; r != nil && len(r.Path) > 0 {
		party = r.Path[len(r.Path)-1].Address
		for _, e := range r.Effects {
			if e.Mark == "inferred" {
				party = e.From
			}
		}
	}
	payment := effects.Payment(party, wallet, change)
	if change.Sign() < 0 {
		payment = effects.Payment(wallet, party, new(big.Int).Neg(change))
	}
	payment.Inferred = p.Result != nil
	p.Transfers = append(p.Transfers, payment)
}

// Booked is the change that the postings explain, after one block and up to another.
func (b *Books) Booked(after, upTo uint64) effects.Balances {
	sum := effects.Balances{}
	for _, p := range b.Postings {
		if p.Block <= after || p.Block > upTo {
			continue
		}
		for asset, amount := range effects.LedgerOf(p.Transfers).Net(b.Wallet) {
			sum.Add(asset, amount)
		}
		sum.Add(effects.Native, new(big.Int).Neg(p.Fee))
	}
	return sum
}

// Moved lists the fungible tokens that the postings have, in order of address.
func (b *Books) Moved() (tokens []common.Address) {
	for _, p := range b.Postings {
		for _, e := range effects.LedgerOf(p.Transfers) {
			if e.Asset != effects.Native {
				tokens = append(tokens, e.Asset)
			}
		}
	}
	slices.SortFunc(tokens, common.Address.Cmp)
	return slices.Compact(tokens)
}
