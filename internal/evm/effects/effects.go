// Package effects turns a transaction's logs and calls into what it did to every party: transfers, allowances,
// and changes of control. Descriptions, claims and forensics all read a transaction through it.
package effects

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

// Native stands for the chain's own coin among assets.
var Native common.Address

// NativePlaceholder stands for the native coin where a venue wants a token's address.
var NativePlaceholder = common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE")

// A Kind says what an effect's From and To are. Reports use these words.
type Kind string

// The kinds of effect.
const (
	Transfer   Kind = "transfer"   // From paid To
	Approval   Kind = "approval"   // From let To spend an amount, or one NFT
	Operator   Kind = "operator"   // From let To move a whole collection, or made it a module of its account
	Owner      Kind = "owner"      // the contract in Asset passed from From to To, or gained or lost one of its owners
	Delegation Kind = "delegation" // From runs the code of To, by EIP-7702
	Deploy     Kind = "deploy"     // From made the contract To
	Call       Kind = "call"       // From called To
)

// An Effect is one thing that a transaction did.
type Effect struct {
	Kind            Kind
	Asset, From, To common.Address
	// TokenID is nil but for an NFT.
	TokenID *big.Int
	// Amount is in base units. An operator's is 1, or 0 once it is revoked. It is nil for the kinds that have none.
	Amount *big.Int
	// Permit2 is set on an allowance that Permit2 keeps, and not the token.
	Permit2 bool
	// Offered is set on a change of owner that To has yet to accept.
	Offered bool
	// Inferred is set on ether that is only likely to have been paid.
	Inferred bool
}

// Payment is a native transfer.
func Payment(from, to common.Address, wei *big.Int) Effect {
	return Effect{Kind: Transfer, Asset: Native, From: from, To: to, Amount: wei}
}

// IsPayment reports whether it moved some of a fungible asset.
func (e Effect) IsPayment() bool {
	return e.Kind == Transfer && e.TokenID == nil && e.Amount.Sign() > 0
}

// SameMove reports whether two transfers or approvals have the same parties, asset and amount.
func (e Effect) SameMove(o Effect) bool {
	return e.Kind == o.Kind && e.Asset == o.Asset && e.From == o.From && e.To == o.To && e.Amount.Cmp(o.Amount) == 0
}

// Unlimited reports whether an allowance is meant never to run out. No token's supply needs 128 bits,
// and some keep allowances in 96.
func Unlimited(amount *big.Int) bool {
	bits := amount.BitLen()
	isAllOnes := new(big.Int).Add(amount, common.Big1).BitLen() > bits
	return bits >= 128 || (bits == 96 && isAllOnes)
}

// Read lists the effects of some logs, after those of the payments that the calls are known to have made.
// A payment that the chain also logs is listed once. isWrapped recognises the wrapped coin where no
// payment shows the ether going in or out.
func Read(logs []chains.Log, payments []Effect, isWrapped func(common.Address) bool) []Effect {
	list := slices.Clone(payments)
	unlogged := slices.Clone(payments)
	for _, log := range logs {
		if wrapping, ok := wrappingIn(log); ok {
			isReal := isWrapped(log.Address) || slices.ContainsFunc(payments, wrapping.coin.SameMove)
			if isReal && !logsSupply(logs, log.Address) {
				list = append(list, wrapping.token)
			}
			continue
		}
		for _, e := range InLog(log) {
			if i := slices.IndexFunc(unlogged, e.SameMove); i >= 0 {
				unlogged = slices.Delete(unlogged, i, i+1)
			} else {
				list = append(list, e)
			}
		}
	}
	return list
}
