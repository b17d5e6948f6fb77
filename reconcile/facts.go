package reconcile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/math"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// actionFacts are what Link, Covers and a Result's methods need to know of a mined action.
// They are never changed once Judge has returned, so results may share them.
type actionFacts struct {
	ChainID uint64         `json:"chainId"`
	Actor   common.Address `json:"actor"`
	// Target is what the action called. TxTo is what the transaction called, which may be a wrapper.
	Target     common.Address `json:"target"`
	TxTo       common.Address `json:"txTo"`
	RelayedFor common.Address `json:"relayedFor,omitzero"`
	// Attempt is what a failed action tried to do.
	Attempt string `json:"attempt,omitzero"`
	// Paths are the actions in the transaction that the execution resolves to.
	Paths []string `json:"paths,omitempty"`
	// Effects names the effects that would each satisfy the execution.
	Effects  []string  `json:"effects,omitempty"`
	Payments []payment `json:"payments,omitempty"`
	// Calls is equal for actions that made the same innermost calls, and zero if those are not known.
	Calls common.Hash `json:"calls"`

	TookEffect bool `json:"tookEffect"`
	OnlyPaid   bool `json:"onlyPaid"`
	// Income is set if the action is somebody else's payment to Actor.
	Income bool `json:"income,omitzero"`
	// Disputed is set if two endpoints disagree, and then nothing else is.
	Disputed bool `json:"disputed,omitzero"`
	// CallsLogged is set if the logs alone give Calls, as they do for a plain token transfer.
	CallsLogged bool `json:"callsLogged"`
	// ReceiptOnly is set if the transaction itself was not asked for.
	ReceiptOnly bool `json:"receiptOnly"`
	Unworded    bool `json:"unworded,omitzero"`
}

// A payment is a transfer that the action made, with how to write it.
type payment struct {
	To     common.Address   `json:"to"`
	Name   string           `json:"name,omitempty"`
	Amount *math.Decimal256 `json:"amount"`
	Unit   unit             `json:"unit"`
}

func (p payment) amount() *big.Int {
	if p.Amount == nil {
		return new(big.Int)
	}
	return (*big.Int)(p.Amount)
}

var noFacts actionFacts

// facts is never nil, and is for reading only.
func (r *Result) facts() *actionFacts {
	if r == nil || r.Particulars == nil || r.ActionFacts == nil {
		return &noFacts
	}
	return r.ActionFacts
}

// recordPlace notes where in its transaction the action is.
func (j *judgement) recordPlace() {
	facts, first := j.ActionFacts, j.finding.steps[0]
	facts.ChainID = j.ev.ChainID
	facts.Actor = first.top.Actor
	facts.Target = first.To
	facts.TxTo = j.tree.Root.Calls[0].To
	for _, s := range j.finding.steps {
		if !slices.Contains(facts.Paths, s.top.Path) {
			facts.Paths = append(facts.Paths, s.top.Path)
		}
	}
	// To a sweep, what went through an unknown wrapper looks taken.
	if first.top.Proof.Strength < wrapper.Proven {
		facts.Paths = append(facts.Paths, takenPath)
	}
}

// recordEffects notes what an action did, if it took effect.
func (j *judgement) recordEffects(effects []effect) {
	facts, f := j.ActionFacts, j.finding
	if f.match != matched && f.match != mismatched {
		return
	}
	facts.TookEffect = true
	facts.ReceiptOnly = j.receiptOnly()
	facts.OnlyPaid = !slices.ContainsFunc(j.steps, (*step).opaque) &&
		!slices.ContainsFunc(effects, func(e effect) bool { return !e.own })
	if f.match == matched {
		facts.Effects = f.effectNames()
	}

	if j.asRecipient {
		facts.OnlyPaid = true
	} else {
		logged := loggedCallDigest(f.steps, effects)
		facts.Calls = cmp.Or(callsDigest(f.steps), logged)
		facts.CallsLogged = logged != common.Hash{} && logged == facts.Calls
	}

	for i, e := range j.reportedEffects(effects) {
		if !e.isPayment() {
			continue
		}
		// Naming a token would cost the calls that reading only the receipt saved.
		unit := j.unit(e.asset, i < maxListed && !j.receiptOnly())
		amount := new(big.Int).Set(e.amount) // a decoded number has room for 256 bits and more
		p := payment{To: e.to, Name: j.knownName(e.to), Amount: (*math.Decimal256)(amount), Unit: unit}
		facts.Payments = append(facts.Payments, p)
	}
}

// reportedEffects picks, from all of the action's effects, those that the execution is about.
func (j *judgement) reportedEffects(effects []effect) []effect {
	f := j.finding
	switch {
	case j.kind.aboutCalls:
		return filter(effects, func(e effect) bool { return e.own && slices.Contains(f.steps, e.step) })
	case len(f.effects) == 0:
		return filter(effects, func(e effect) bool { return e.own && e.amount.Sign() > 0 })
	case f.match == matched:
		return f.effects[:1]
	}
	return f.effects
}

// effectNames names the effects that a finding rests on, or its steps if it rests on none.
func (f finding) effectNames() (names []string) {
	for _, e := range f.effects {
		names = append(names, e.name)
	}
	if len(names) > 0 {
		return names
	}
	for _, s := range f.steps {
		names = append(names, s.name)
	}
	return names
}

// callsDigest is zero if the transaction does not show one of the calls.
func callsDigest(steps []*step) common.Hash {
	var text []byte
	for _, s := range steps {
		if s.Hidden {
			return common.Hash{}
		}
		text = appendCall(text, s.To, s.Value, s.Data)
	}
	return sha256.Sum256(text)
}

// loggedCallDigest is the digest of the plain token transfer that the logs show: one call, to a token
// that logged one transfer from the agent. It is zero for anything else.
func loggedCallDigest(steps []*step, effects []effect) common.Hash {
	if len(steps) != 1 {
		return common.Hash{}
	}
	own := filter(effects, func(e effect) bool { return e.own && e.step == steps[0] && e.asset == steps[0].To })
	if len(own) != 1 || own[0].approval || own[0].native() {
		return common.Hash{}
	}
	calldata := abi.Transfer.Encode(own[0].to, own[0].amount)
	return sha256.Sum256(appendCall(nil, own[0].asset, new(big.Int), calldata))
}

func appendCall(text []byte, to common.Address, value *big.Int, data []byte) []byte {
	return fmt.Appendf(text, "%x %v %x;", to[:], value, data)
}
