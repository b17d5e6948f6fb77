package wrapper

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

const via7710 = "erc-7710"

// delegation is MetaMask's ERC-7710 manager, which has a delegator's account make the calls that a delegate asks for.
// The agent may be either.
var delegation = descriptor{
	name:       "ERC-7710",
	routes:     []Route{{Via: via7710, CarrierRole: "delegation manager", WalletRole: "delegator"}},
	decodeCall: decodeRedemption,
	decodeLog:  decodeRedemptionEvent,
	events:     []event{{topic: redeemed, wallet: inTopic1}},
}

// A delegation is (delegate, delegator, authority, caveats, salt, signature).
const delegationFields = "(address,address,bytes32,(address,bytes,bytes)[],uint256,bytes)"

var (
	delegationManager = common.HexToAddress("0xdb9B1e94B5b69Df7e401DDbedE43491141047dB3")

	redeemDelegations = abi.NewFunc("redeemDelegations(bytes[],bytes32[],bytes[])")
	delegationChain   = abi.NewTypes("(" + delegationFields + "[])")
	// redeemed has the root delegator and the redeemer as topics. Each link of a chain logs one, after all the calls.
	redeemed    = abi.Topic("RedeemedDelegation(address,address," + delegationFields + ")")
	triedInVain = abi.Topic("TryExecuteUnsuccessful(uint256,bytes)")
)

// decodeRedemption gives each delegator one action, with all its calls.
func decodeRedemption(t *Tree, f frame) (actions []*Action) {
	args, ok := redeemDelegations.Decode(f.Data)
	if !ok || f.To != delegationManager {
		return nil
	}
	contexts := args.At(0).Items()
	modes := args.At(1).Items()
	executions := args.At(2).Items()
	if len(modes) != len(contexts) || len(executions) != len(contexts) {
		return nil
	}
	for i, context := range contexts {
		chain, ok := delegationChain.Decode(context.Bytes())
		if !ok {
			return nil
		}
		delegator := f.caller // an empty chain has the caller act for itself
		if links := chain.At(0).Items(); len(links) > 0 {
			delegator = links[len(links)-1].At(1).Address()
		}
		calls := modalCalls(modes[i].Hash(), executions[i].Bytes())
		if len(calls) == 0 {
			calls = hiddenCall()
		}
		at := slices.IndexFunc(actions, func(a *Action) bool { return a.Actor == delegator })
		if at < 0 {
			at = len(actions)
			actions = append(actions, t.redemption(f, delegator))
		}
		actions[at].Calls = append(actions[at].Calls, calls...)
	}
	for _, a := range actions {
		a.Shared = f.shared || len(actions) > 1
	}
	return actions
}

func (t *Tree) redemption(f frame, delegator common.Address) *Action {
	a := t.unloggedAction(f, "delegation manager", delegator, nil)
	a.SamePrincipal = true
	if delegator == f.caller {
		t.takeRedemptions(f.logs, delegator)
		return a
	}
	a.Via = via7710
	event, found := t.takeRedemptions(f.logs, delegator)
	switch {
	case found:
		a.Proof = redemptionProof(event)
		// With siblings, the event may be for another call that names this delegator.
		if !f.shared {
			a.Outcome = Succeeded
		}
	case a.NoCode:
		a.Proof = proof(RelayedCalldata, Named,
			"the call names the agent as delegator, but the manager has no code here")
	default:
		a.Outcome = Failed
		a.Undelivered = true
		a.Proof = proof(RelayedCalldata, Indicated,
			"the call redeems a delegation in the agent's name, but it reverted, so no event vouches for it")
	}
	return a
}

// takeRedemptions marks a delegator's events used, and returns the first. That may have been used already.
func (t *Tree) takeRedemptions(logs []Log, delegator common.Address) (first Log, found bool) {
	for _, l := range slices.Backward(logs) {
		if l.Address == delegationManager && l.Is(redeemed, 3) && l.Party(1) == delegator {
			t.used[l.Index] = true
			first, found = l, true
		}
	}
	return first, found
}

func redemptionProof(event Log) Proof {
	return proof(RelayedLogs, Proven,
		"log %d is the manager's RedeemedDelegation, with the agent as delegator and %s as redeemer",
		event.Index, show.Name(event.Party(2)))
}

func decodeRedemptionEvent(t *Tree, around []Log, event Log) *Action {
	if !event.Is(redeemed, 3) {
		return nil
	}
	delegator := event.Party(1)
	if event.Address != delegationManager {
		t.rejectEmitter(event, delegator, "MetaMask's delegation manager")
		return nil
	}
	t.takeRedemptions(around, delegator)
	before, _ := splitAt(around, event)
	a := &Action{
		Actor: delegator, Via: via7710, Carrier: delegationManager, Outcome: Succeeded, Proof: redemptionProof(event),
		Calls: hiddenCall(), Logs: before, Shared: true,
	}
	a.Calls[0].MayFail = slices.ContainsFunc(before, func(l Log) bool {
		return l.Address == delegator && l.Is(triedInVain, 1)
	})
	return a
}
