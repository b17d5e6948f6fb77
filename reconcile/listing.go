package reconcile

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// This file words each effect by itself, for a result's list of them.

// An Effect is one thing that a transaction did to the agent's wallet, or that the agent did to a contract.
type Effect struct {
	// Kind is "transfer", "approval", "operator", "owner", "delegation", "deploy" or "call".
	Kind string `json:"kind"`
	// Asset is a contract's address, or "native". The last three kinds have none.
	Asset   string         `json:"asset,omitzero"`
	TokenID string         `json:"tokenId,omitzero"`
	From    common.Address `json:"from"`
	To      common.Address `json:"to"`
	// Amount is in base units. An operator's is 1, or 0 once it is revoked.
	Amount string `json:"amount,omitzero"`
	Text   string `json:"text"`
	// Permit2 is set on an allowance that Permit2 keeps, and not the token.
	Permit2 bool `json:"permit2,omitzero"`
	// Mark is "look-alike", "zero-value", "inferred" or "no-contract" on one that must not be taken at face value.
	Mark string `json:"mark,omitzero"`
}

func (j *judgement) listEffects(d *deeds) (list []Effect) {
	// The calls are in the order of their steps.
	called := filter(d.steps, (*step).ranUnseen)
	for _, e := range slices.Concat(d.list, d.aside) {
		item := Effect{Kind: string(e.Kind), From: e.From, To: e.To, Permit2: e.Permit2}
		switch e.Kind {
		case effects.Call:
			item.Text = j.describeCall(e.To, called[0].Data, nil)
			if j.ranNothing(called[0]) {
				item.Text += ", which has no code"
				item.Mark = "no-contract"
			}
			called = called[1:]
		case effects.Deploy:
			item.Text = "deployed " + show.Hex(e.To)
			called = called[1:]
		case effects.Delegation:
			item.Text = j.describeEffect(d, e)
		default:
			item.Asset = show.Asset(e.Asset)
			item.Text = j.describeEffect(d, e)
			item.Mark = j.markOf(e)
		}
		if e.Amount != nil {
			item.Amount = e.Amount.String()
		}
		if e.TokenID != nil {
			item.TokenID = e.TokenID.String()
		}
		list = append(list, item)
	}
	return list
}

func (j *judgement) markOf(e effects.Effect) string {
	isFungible := (e.Kind == effects.Transfer || e.Kind == effects.Approval) && e.TokenID == nil
	switch {
	case isFungible && j.unit(e.Asset, true).LookAlike:
		return "look-alike"
	case e.Kind == effects.Transfer && e.Amount.Sign() == 0:
		return "zero-value"
	case e.Inferred:
		return "inferred"
	}
	return ""
}

// describeEffect words any effect but a call, from the agent's side.
func (j *judgement) describeEffect(d *deeds, e effects.Effect) string {
	switch e.Kind {
	case effects.Transfer:
		return j.describeTransfer(d, e)
	case effects.Approval:
		return j.describeApproval(e)
	case effects.Operator:
		return j.describeOperator(e)
	case effects.Owner:
		return j.describeOwner(d, e)
	case effects.Deploy:
		return "deployed " + j.name(e.To)
	}
	if e.To == (common.Address{}) {
		return "removed its EIP-7702 delegation"
	}
	return "delegated its account to " + j.name(e.To) + " (EIP-7702)"
}

func (j *judgement) describeTransfer(d *deeds, e effects.Effect) string {
	var nobody common.Address
	isIncoming := d.holders.has(e.To) && !d.holders.has(e.From)
	switch what := j.describeAmount(e); {
	case e.Amount.Sign() == 0 && isIncoming:
		return "got a zero-value transfer from " + j.name(e.From)
	case e.Amount.Sign() == 0:
		return "made a zero-value transfer to " + j.name(e.To)
	case e.Inferred:
		return fmt.Sprintf("likely received %s, which %s unwrapped", what, j.name(e.From))
	case isIncoming && e.From == nobody:
		return "received " + what + ", newly minted"
	case isIncoming:
		return "received " + what + " from " + j.name(e.From)
	case e.To == nobody && e.Asset != effects.Native:
		return "burnt " + what
	case d.steps == nil:
		return what + " left the wallet for " + j.name(e.To)
	case !d.holders.has(e.From):
		return fmt.Sprintf("%s paid %s to %s", j.name(e.From), what, j.name(e.To))
	default:
		return "sent " + what + " to " + j.name(e.To)
	}
}

func (j *judgement) describeAmount(e effects.Effect) string {
	if e.TokenID == nil {
		return j.unit(e.Asset, true).write(e.Amount)
	}
	const maxDigits = 12
	id := e.TokenID.String()
	if len(id) > maxDigits {
		id = id[:4] + "…" + id[len(id)-4:]
	}
	nft := j.collection(e.Asset) + " #" + id
	if e.Amount.Cmp(common.Big1) != 0 {
		return show.Units(e.Amount, 0) + " of " + nft
	}
	return nft
}

func (j *judgement) describeApproval(e effects.Effect) string {
	if e.TokenID != nil && e.To == (common.Address{}) {
		return "revoked the approval of " + j.describeAmount(e)
	}
	if e.TokenID != nil {
		return "approved " + j.describeAmount(e) + " for " + j.name(e.To)
	}
	text := j.describeMove(move{approval: true, asset: e.Asset, to: e.To, amount: e.Amount})
	if e.Permit2 {
		text += " in Permit2"
	}
	return text
}

func (j *judgement) describeOperator(e effects.Effect) string {
	operator := j.name(e.To)
	switch isModule, granted := e.Asset == e.From, e.Amount.Sign() > 0; {
	case isModule && granted:
		return "enabled " + operator + " as a module, with full control of " + j.name(e.From)
	case isModule:
		return "disabled the module " + operator
	case granted:
		return "approved all its " + j.collection(e.Asset) + " NFTs for " + operator
	}
	return "revoked the approval of all its " + j.collection(e.Asset) + " NFTs for " + operator
}

func (j *judgement) describeOwner(d *deeds, e effects.Effect) string {
	var nobody common.Address
	contract := j.name(e.Asset)
	switch {
	case e.Offered && e.To == nobody:
		return "withdrew the offer of ownership of " + contract
	case e.Offered:
		return "offered ownership of " + contract + " to " + j.name(e.To)
	case d.holders.has(e.To):
		return "became an owner of " + contract
	case e.From == nobody:
		return "made " + j.name(e.To) + " an owner of " + contract
	case e.To == nobody && d.holders.has(e.From):
		return "gave up ownership of " + contract
	case e.To == nobody:
		return "removed " + j.name(e.From) + " as an owner of " + contract
	}
	return "gave ownership of " + contract + " to " + j.name(e.To)
}
