package effects

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// A Ledger is transfers of fungible assets, by which to add up who gained and lost what. Gas is not in it.
type Ledger []Effect

// LedgerOf picks those transfers from a list.
func LedgerOf(list []Effect) (l Ledger) {
	for _, e := range list {
		if e.Kind == Transfer && e.TokenID == nil {
			l = append(l, e)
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
	b[asset] = new(big.Int).Add(b.Of(asset), amount)
	if b[asset].Sign() == 0 {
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
