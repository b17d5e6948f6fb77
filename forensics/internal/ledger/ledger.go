// Package ledger adds up who gained and lost what in one transaction.
package ledger

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
)

// Native stands for the chain's own coin among assets.
var Native common.Address

var (
	deposit    = abi.Topic("Deposit(address,uint256)")
	withdrawal = abi.Topic("Withdrawal(address,uint256)")
)

// A Move is one transfer.
type Move struct {
	Asset, From, To common.Address
	Amount          *big.Int
}

// A Ledger is a transaction's moves, gas apart.
type Ledger []Move

// New reads token moves from logs, and native ones from calls. isWrapped
// recognises wrapped ether where no call shows the ether going in or out.
func New(logs []chains.Log, calls []replay.Call, isWrapped func(common.Address) bool) (l Ledger) {
	for _, c := range calls {
		if c.Value != nil && c.Value.Sign() > 0 && !c.Undone {
			l = append(l, Move{Native, c.From, c.To, c.Value})
		}
	}
	// Wrapped ether logs no Transfer when it is made or redeemed.
	wraps := func(token common.Address, m Move) bool {
		logged := slices.ContainsFunc(logs, func(log chains.Log) bool {
			return log.Address == token && log.Is(abi.TransferTopic, 3) && (log.Party(1) == Native || log.Party(2) == Native)
		})
		return !logged && (isWrapped(token) || slices.ContainsFunc(l, func(o Move) bool {
			return o.Asset == Native && o.From == m.From && o.To == m.To && o.Amount.Cmp(m.Amount) == 0
		}))
	}
	for _, log := range logs {
		if len(log.Data) != 32 || log.Address == chains.TransferLogger {
			continue
		}
		switch token, amount := log.Address, new(big.Int).SetBytes(log.Data); {
		case log.Is(abi.TransferTopic, 3):
			l = append(l, Move{token, log.Party(1), log.Party(2), amount})
		case log.Is(deposit, 2) && wraps(token, Move{From: log.Party(1), To: token, Amount: amount}):
			l = append(l, Move{token, token, log.Party(1), amount})
		case log.Is(withdrawal, 2) && wraps(token, Move{From: token, To: log.Party(1), Amount: amount}):
			l = append(l, Move{token, log.Party(1), token, amount})
		}
	}
	return l
}

// Balances are signed amounts by asset. A missing asset is zero.
type Balances map[common.Address]*big.Int

// Of is never nil.
func (b Balances) Of(asset common.Address) *big.Int {
	if amount := b[asset]; amount != nil {
		return amount
	}
	return new(big.Int)
}

// Add adds a signed amount, and drops an asset that comes to zero.
func (b Balances) Add(asset common.Address, amount *big.Int) {
	if b[asset] = new(big.Int).Add(b.Of(asset), amount); b[asset].Sign() == 0 {
		delete(b, asset)
	}
}

// Has reports whether some asset has this sign.
func (b Balances) Has(sign int) bool {
	for _, amount := range b {
		if amount.Sign() == sign {
			return true
		}
	}
	return false
}

// Net is what some accounts gained and lost together. A flash loan nets to its fee.
func (l Ledger) Net(accounts ...common.Address) Balances {
	net := Balances{}
	for _, m := range l {
		if slices.Contains(accounts, m.To) {
			net.Add(m.Asset, m.Amount)
		}
		if slices.Contains(accounts, m.From) {
			net.Add(m.Asset, new(big.Int).Neg(m.Amount))
		}
	}
	return net
}

// Gainer is the account that gained most of an asset, and how much, leaving out
// those for which skip is true. The amount is zero if none did.
func (l Ledger) Gainer(asset common.Address, skip func(common.Address) bool) (who common.Address, most *big.Int) {
	most = new(big.Int)
	for _, m := range l {
		if m.Asset == asset && m.To != who && !skip(m.To) {
			if gained := l.Net(m.To).Of(asset); gained.Cmp(most) > 0 {
				who, most = m.To, gained
			}
		}
	}
	return who, most
}

// PaidTo is the ether that an account was sent.
func (l Ledger) PaidTo(account common.Address) *big.Int {
	paid := new(big.Int)
	for _, m := range l {
		if m.Asset == Native && m.To == account {
			paid.Add(paid, m.Amount)
		}
	}
	return paid
}
