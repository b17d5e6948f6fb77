package risk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/reconcile"
)

// An Exposure is what a wallet's executions show may put it at risk.
type Exposure struct {
	ChainID uint64
	Wallet  common.Address
	// Friends are the operator's wallets. To give one of them a contract is no risk.
	Friends []common.Address

	Grants []Grant
	// Pending are the executions that wait in the mempool.
	Pending []*reconcile.Execution
	// Waited is what an earlier look found in the mempool.
	Waited Wait

	executions int
	takings    []taking
	// calls are those to addresses with no code, and delegations the wallet's own.
	calls, delegations []event
	// paidGas are the results for which the wallet paid a fee.
	paidGas []*reconcile.Result
}

// An origin is the transaction that something came from.
type origin struct {
	txHash common.Hash
	at     time.Time
	// execution is nil unless the record has it.
	execution *reconcile.Execution
}

type taking struct {
	reconcile.Case
	// approvedIn is the record's execution that gave the taker an approval, or nil.
	approvedIn *reconcile.Execution
}

type event struct {
	reconcile.Effect
	origin
}

// A Grant is power over the wallet's assets that someone may still hold.
type Grant struct {
	grantKey
	// amount is the last that was granted, or nil if the grant is only suspected.
	amount *big.Int
	origin
}

type grantKey struct {
	kind effects.Kind
	// Asset is the token, collection or contract. Party holds the power.
	Asset, Party common.Address
	// holder has the assets. It is the wallet, or an account that the wallet commands, such as its Safe.
	holder  common.Address
	tokenID string
	permit2 bool
	// isMember is set if Party is one of several owners of the wallet itself.
	isMember bool
}

// Add takes in one of the wallet's executions. Those of one chain must come in order.
func (x *Exposure) Add(c reconcile.Case) {
	r := c.Result
	x.executions++
	if r.Landing == reconcile.LandedPending {
		x.Pending = append(x.Pending, c.Execution)
	}
	from := origin{txHash: r.Landed, at: r.BlockTime}
	if c.Execution.Swept == nil {
		from.execution = c.Execution
	}
	if r.Verdict == reconcile.Taken {
		x.addTaking(c)
	}
	if r.OwnFee != "" {
		x.paidGas = append(x.paidGas, r)
	}
	for _, e := range r.Effects {
		switch kind := effects.Kind(e.Kind); {
		case e.Mark == "no-contract":
			x.calls = append(x.calls, event{e, from})
		case kind == effects.Delegation:
			x.delegations = append(x.delegations, event{e, from})
		case kind == effects.Owner:
			x.addGrant(e, from)
		case (kind == effects.Approval || kind == effects.Operator) && (e.From == x.Wallet || r.Attribution != nil):
			x.addGrant(e, from)
		}
	}
}

// addTaking goes by the grants as they stood before it.
func (x *Exposure) addTaking(c reconcile.Case) {
	t := taking{Case: c}
	suspects := x.suspects(c.Result)
	for _, g := range x.Open() {
		if slices.Contains(suspects, g.grantKey) {
			t.approvedIn = cmp.Or(t.approvedIn, g.execution)
		}
	}
	x.takings = append(x.takings, t)
	// Whatever allowed it may be older than the executions.
	for _, suspect := range suspects {
		x.Keep(Grant{grantKey: suspect})
	}
}

func (x *Exposure) addGrant(e reconcile.Effect, from origin) {
	key := grantKey{kind: effects.Kind(e.Kind), Asset: common.HexToAddress(e.Asset), Party: e.To, holder: e.From}
	key.tokenID, key.permit2 = e.TokenID, e.Permit2
	if key.kind == effects.Owner {
		key.holder = x.Wallet
		key.isMember = key.Asset == x.Wallet && e.From == common.Address{}
		wasGivenAway := key.isMember || e.From == x.Wallet || key.Asset == x.Wallet
		if !wasGivenAway || e.To == x.Wallet || slices.Contains(x.Friends, e.To) {
			return
		}
	}
	x.Grants = slices.DeleteFunc(x.Grants, func(g Grant) bool { return g.grantKey == key })
	amount, hasAmount := new(big.Int).SetString(e.Amount, 10)
	if !hasAmount {
		amount = common.Big1
	}
	x.Grants = append(x.Grants, Grant{key, amount, from})
}

// Keep adds a grant from an earlier look, unless the executions have a later word on it.
func (x *Exposure) Keep(old Grant) {
	if !slices.ContainsFunc(x.Grants, func(g Grant) bool { return g.grantKey == old.grantKey }) {
		x.Grants = append(x.Grants, old)
	}
}

// suspects lists the grants by which a transaction's sender, or the contract that it called, could
// have taken what it did.
func (x *Exposure) suspects(r *reconcile.Result) (keys []grantKey) {
	for _, e := range r.Effects {
		if effects.Kind(e.Kind) != effects.Transfer || e.From != x.Wallet || e.Asset == "native" {
			continue
		}
		key := grantKey{kind: effects.Approval, Asset: common.HexToAddress(e.Asset), holder: x.Wallet}
		if e.TokenID != "" {
			key.kind = effects.Operator
		}
		for _, hop := range r.Path {
			key.Party = hop.Address
			if key.Party != key.Asset && key.Party != x.Wallet {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Digest changes when the chain should be asked again at once.
func (x *Exposure) Digest() [32]byte {
	text := fmt.Appendln(nil, len(x.takings), len(x.calls), len(x.delegations))
	for _, g := range x.Grants {
		text = fmt.Appendln(text, g.grantKey, g.txHash)
	}
	for _, e := range x.Pending {
		text = fmt.Appendln(text, e.Key(), e.TxHash)
	}
	return sha256.Sum256(text)
}
