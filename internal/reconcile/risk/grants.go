package risk

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// This file has the risks that are somebody's power over the wallet, and what was taken by it.

var (
	allowance        = abi.NewFunc("allowance(address,address)")
	permit2Allowance = abi.NewFunc("allowance(address,address,address)")
	getApproved      = abi.NewFunc("getApproved(uint256)")
	isApprovedForAll = abi.NewFunc("isApprovedForAll(address,address)")
	isModuleEnabled  = abi.NewFunc("isModuleEnabled(address)")
	isOwner          = abi.NewFunc("isOwner(address)")
	getOwner         = abi.NewFunc("owner()")
	pendingOwner     = abi.NewFunc("pendingOwner()")
)

// view asks whether a grant still holds.
func (g Grant) view() chains.View {
	id, isNFT := new(big.Int).SetString(g.tokenID, 10)
	switch {
	case g.permit2:
		return chains.View{To: effects.Permit2, Data: permit2Allowance.Encode(g.holder, g.Asset, g.Party)}
	case isNFT:
		return chains.View{To: g.Asset, Data: getApproved.Encode(id)}
	case g.kind == effects.Approval:
		return chains.View{To: g.Asset, Data: allowance.Encode(g.holder, g.Party)}
	case g.kind == effects.Operator && g.Asset == g.holder:
		return chains.View{To: g.Asset, Data: isModuleEnabled.Encode(g.Party)}
	case g.kind == effects.Operator:
		return chains.View{To: g.Asset, Data: isApprovedForAll.Encode(g.holder, g.Party)}
	case g.isMember:
		return chains.View{To: g.Asset, Data: isOwner.Encode(g.Party)}
	}
	return chains.View{To: g.Asset, Data: getOwner.Selector}
}

// secondView asks how much is exposed, or who has been offered a contract.
func (g Grant) secondView() chains.View {
	if g.kind == effects.Owner {
		return chains.View{To: g.Asset, Data: pendingOwner.Selector}
	}
	return chains.View{To: g.Asset, Data: abi.BalanceOf.Encode(g.holder)}
}

// Open lists the grants that have not been seen to be revoked.
func (x *Exposure) Open() []Grant {
	isRevoked := func(g Grant) bool { return g.amount != nil && g.amount.Sign() == 0 }
	return slices.DeleteFunc(slices.Clone(x.Grants), isRevoked)
}

// Views lists what to ask about the grants.
func (x *Exposure) Views() (views []chains.View) {
	for _, g := range x.Open() {
		views = append(views, g.view(), g.secondView())
	}
	return views
}

// IsToken reports whether the grant's asset has a symbol to ask for.
func (g Grant) IsToken() bool { return g.kind != effects.Owner }

// Live lists the grants that still hold, each with what is left of it.
// One that could not be read stands as it was made.
func (x *Exposure) Live(state *State) (live []Grant) {
	for _, g := range x.Open() {
		answer, known := state.Views[ViewKey(g.view())]
		if known && !g.isOnOffer(state) {
			g.amount = x.whatIsLeft(g, answer, state.Head)
		}
		if g.amount != nil && g.amount.Sign() > 0 {
			live = append(live, g)
		}
	}
	return live
}

// isOnOffer reports whether the grant is the first of two steps that pass a contract on.
func (g Grant) isOnOffer(state *State) bool {
	offeree := common.BytesToAddress(state.Views[ViewKey(g.secondView())])
	return g.kind == effects.Owner && offeree == g.Party && offeree != common.Address{}
}

func (x *Exposure) whatIsLeft(g Grant, answer []byte, head chains.Header) *big.Int {
	answer = common.RightPadBytes(answer, 64)
	first, address := new(big.Int).SetBytes(answer[:32]), common.BytesToAddress(answer[:32])
	holds := true
	switch {
	case g.permit2:
		holds = new(big.Int).SetBytes(answer[32:64]).Uint64() >= head.Timestamp
	case g.tokenID != "":
		holds = address == g.Party
	case g.kind == effects.Owner && !g.isMember:
		// The new owner may have passed it on. It is a risk until the operator has it back.
		first = common.Big1
		holds = address != x.Wallet && !slices.Contains(x.Friends, address)
	}
	if !holds {
		return new(big.Int)
	}
	return first
}

func (a *assessment) assessGrants() {
	for _, g := range a.Live(a.state) {
		var r Risk
		switch {
		case g.kind == effects.Approval && g.tokenID == "":
			r = a.allowanceRisk(g)
		case g.kind == effects.Owner:
			r = a.ownerRisk(g)
		default:
			r = a.operatorRisk(g)
		}
		if g.holder != a.Wallet {
			r.Text = "At the wallet's account " + a.name(g.holder) + ": " + r.Text
		}
		r.TxHash, r.Since = g.txHash, g.at
		usedIt := func(t taking) bool { return slices.Contains(a.suspects(t.Result), g.grantKey) }
		if slices.ContainsFunc(a.takings, usedIt) {
			r.Text += ". It has taken from the wallet already"
			r.rank = rankUsedToTake
		}
		r.Text += "."
		a.add(r, g.grantKey, g.txHash)
	}
}

// party says who holds a grant, and whether that is a known contract.
func (a *assessment) party(address common.Address) string {
	switch hasCode, known := a.state.HasCode[address]; {
	case a.chain.NameOf(address) != "":
		return a.name(address) + " (a known contract)"
	case known && !hasCode:
		return a.name(address) + " (no contract)"
	}
	return a.name(address) + " (an unknown contract)"
}

func (a *assessment) symbol(asset common.Address) string {
	return cmp.Or(a.state.Tokens[asset].Symbol, a.name(asset))
}

func (a *assessment) held(g Grant) (*big.Int, bool) {
	answer, known := a.state.Views[ViewKey(g.secondView())]
	return new(big.Int).SetBytes(answer), known
}

func (a *assessment) allowanceRisk(g Grant) Risk {
	write := func(amount *big.Int) string {
		return show.Rounded(amount, a.state.Tokens[g.Asset].Decimals) + " " + a.symbol(g.Asset)
	}
	r := Risk{Kind: Allowance, rank: rankLimited, command: g.revoke()}
	limit := write(g.amount)
	if effects.Unlimited(g.amount) {
		limit = "unlimited " + a.symbol(g.Asset)
		r.rank = rankUnlimited
		if a.chain.NameOf(g.Party) != "" {
			r.rank = rankUnlimitedToKnown
		}
	}
	if g.permit2 {
		limit += " through Permit2"
	}
	r.Text = fmt.Sprintf("%s may spend %s", a.party(g.Party), limit)
	if held, known := a.held(g); known {
		r.Text += ", so " + write(slices.MinFunc([]*big.Int{held, g.amount}, (*big.Int).Cmp)) + " is exposed"
	}
	return r
}

func (a *assessment) operatorRisk(g Grant) Risk {
	r := Risk{Kind: Operator, rank: rankOperator, command: g.revoke()}
	held, _ := a.held(g)
	switch {
	case g.tokenID != "":
		r.Kind, r.rank = Allowance, rankLimited
		r.Text = fmt.Sprintf("%s may move %s #%.20s", a.party(g.Party), a.symbol(g.Asset), g.tokenID)
	case g.Asset == g.holder:
		r.Text = a.party(g.Party) + " is a module of the wallet, and may do anything with it"
	case held.Sign() > 0:
		r.Text = fmt.Sprintf("%s may move all the wallet's %s NFTs, of which it has %s",
			a.party(g.Party), a.symbol(g.Asset), show.Units(held, 0))
	default:
		r.Text = fmt.Sprintf("%s may move all the wallet's %s NFTs", a.party(g.Party), a.symbol(g.Asset))
	}
	return r
}

func (a *assessment) ownerRisk(g Grant) Risk {
	r := Risk{Kind: Owner, rank: rankOwner, command: cast("call", g.Asset, "'owner()(address)'")}
	switch {
	case g.isOnOffer(a.state):
		const text = "Ownership of %s is offered to %s, who may accept it at any time"
		r.Text = fmt.Sprintf(text, a.name(g.Asset), a.name(g.Party))
		r.command = sendFrom(g.holder, g.Asset, "'transferOwnership(address)'", g.holder)
	case g.isMember:
		r.Text = a.name(g.Party) + " was made an owner of the wallet"
		r.command = cast("call", g.Asset, "'getOwners()(address[])'")
	case g.Party == common.Address{}:
		r.Text = "Ownership of " + a.name(g.Asset) + " was given up, for good"
	default:
		const text = "Ownership of %s was given to %s, and only its owner can give it back"
		r.Text = fmt.Sprintf(text, a.name(g.Asset), a.name(g.Party))
	}
	return r
}

func (g grantKey) revoke() command {
	var nobody common.Address
	switch {
	case g.permit2:
		return sendFrom(g.holder, effects.Permit2, "'approve(address,address,uint160,uint48)'", g.Asset, g.Party, 0, 0)
	case g.tokenID != "":
		return sendFrom(g.holder, g.Asset, "'approve(address,uint256)'", nobody, g.tokenID)
	case g.kind == effects.Approval:
		return sendFrom(g.holder, g.Asset, "'approve(address,uint256)'", g.Party, 0)
	case g.Asset == g.holder:
		// To disable a module takes the one before it in the Safe's list.
		const listModules = "'getModulesPaginated(address,uint256)(address[],address)'"
		return cast("call", g.Asset, listModules, common.Address{19: 1}, 20)
	}
	return sendFrom(g.holder, g.Asset, "'setApprovalForAll(address,bool)'", g.Party, false)
}

func (a *assessment) assessTakings() {
	live := a.Live(a.state)
	for _, t := range a.takings {
		result, suspects := t.Result, a.suspects(t.Result)
		r := Risk{Kind: Taken, rank: rankTaken, TxHash: result.Landed, Since: result.BlockTime}
		standing := slices.IndexFunc(live, func(g Grant) bool { return slices.Contains(suspects, g.grantKey) })
		r.Revoked = standing < 0 && len(suspects) > 0 && !slices.ContainsFunc(suspects, a.isUnread)
		r.command = cast("run", show.Hex(result.Landed))
		switch {
		case standing >= 0:
			r.Text = result.Actual + ", by an approval that still stands."
			r.command = live[standing].revoke()
		case r.Revoked:
			r.Text = result.Actual + ", by someone else's call. They have no approval now."
		default:
			r.Text = result.Actual + ", by someone else's call."
		}
		r.Text += t.whoApproved()
		if standing < 0 {
			r.Text += " The command traces the taking, and sends nothing."
		}
		a.add(r, result.Landed)
	}
}

// whoApproved is a sentence, or "". It names the action, since the agent may take that again.
func (t taking) whoApproved() string {
	switch e := t.approvedIn; {
	case e == nil:
		return ""
	case e.Action == "":
		return " The agent approved them in " + e.ID + "."
	default:
		return fmt.Sprintf(" The agent approved them in %.60q.", e.Action)
	}
}

// isUnread reports whether a grant was neither seen to be revoked, nor asked about with success.
func (a *assessment) isUnread(key grantKey) bool {
	isOpen := slices.ContainsFunc(a.Open(), func(g Grant) bool { return g.grantKey == key })
	_, answered := a.state.Views[ViewKey(Grant{grantKey: key}.view())]
	return isOpen && !answered
}

// assessCalls names only the latest call to each address.
func (a *assessment) assessCalls() {
	named := map[common.Address]bool{}
	for _, call := range slices.Backward(a.calls) {
		if named[call.To] {
			continue
		}
		named[call.To] = true
		const text = "Calldata was sent to %s, which has no code on %s: " +
			"nothing ran, and the chain may be the wrong one."
		r := Risk{Kind: NoContract, rank: rankNoContract, TxHash: call.txHash, Since: call.at}
		r.command = cast("code", call.To)
		r.Text = fmt.Sprintf(text, a.name(call.To), a.chain.Name)
		a.add(r, call.To, call.txHash)
	}
}

func (a *assessment) assessDelegation() {
	target, isDelegated := types.ParseDelegation(a.state.Code)
	if !isDelegated {
		return
	}
	r := Risk{Kind: Delegation, rank: rankDelegation}
	const text = "The wallet runs the code of %s by EIP-7702, so that code may do anything with it."
	r.Text = fmt.Sprintf(text, a.name(target))
	r.command = sendFrom(a.Wallet, a.Wallet, "--auth", common.Address{})
	for _, made := range a.delegations {
		if made.From == a.Wallet && made.To == target {
			r.TxHash, r.Since = made.txHash, made.at
		}
	}
	a.add(r, target)
}
