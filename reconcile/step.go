package reconcile

import (
	"fmt"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// A step is one innermost call of the agent's action.
type step struct {
	*wrapper.Call
	// top is the agent's action, and by the part of it that made the call.
	top, by *wrapper.Action
	outcome wrapper.Outcome
	// intended is what the calldata asks to move, if anything.
	intended []move
	// name is unique in the transaction, so that two claims on one step can be told from claims on two.
	name string
}

// stepsOf flattens the agent's actions to their innermost calls.
func stepsOf(tops []*wrapper.Action) (steps []*step) {
	for _, top := range tops {
		steps = appendSteps(steps, top, top)
	}
	return steps
}

// appendSteps follows a wrapper that carries out the agent's order, and not one that the agent relays for others.
func appendSteps(steps []*step, top, a *wrapper.Action) []*step {
	isAgents := func(inner *wrapper.Action) bool {
		return inner.SamePrincipal || (inner.Actor == top.Actor && inner.Proof.Strength > wrapper.Named)
	}
	for i, call := range a.Calls {
		followed := filter(call.Inner, isAgents)
		for _, inner := range followed {
			steps = appendSteps(steps, top, inner)
		}
		if len(followed) == 0 {
			steps = append(steps, &step{
				Call:     call,
				top:      top,
				by:       a,
				outcome:  a.OutcomeOf(call),
				intended: intendedMoves(a.Actor, call),
				name:     fmt.Sprint(a.Path, i),
			})
		}
	}
	return steps
}

// intendedMoves lists what a call asks to move: a token first, and then native value.
func intendedMoves(caller common.Address, call *wrapper.Call) (moves []move) {
	if call.Delegate || call.Create {
		return nil
	}
	addToken := func(approval bool, from common.Address, to, amount abi.Value) {
		moves = append(moves, move{approval, call.To, from, to.Address(), amount.Int()})
	}
	if args, ok := abi.Transfer.Decode(call.Data); ok {
		addToken(false, caller, args.At(0), args.At(1))
	} else if args, ok := abi.TransferFrom.Decode(call.Data); ok {
		addToken(false, args.At(0).Address(), args.At(1), args.At(2))
	} else if args, ok := abi.Approve.Decode(call.Data); ok {
		addToken(true, caller, args.At(0), args.At(1))
	}
	if call.Value.Sign() > 0 || (len(call.Data) == 0 && !call.Hidden) {
		moves = append(moves, move{from: caller, to: call.To, amount: call.Value})
	}
	return moves
}

// opaque reports whether the step may have done more than its calldata shows.
func (s *step) opaque() bool {
	isTokenCall := len(s.intended) > 0 && !s.intended[0].native()
	return s.Hidden || s.Create || (len(s.Data) > 0 && !isTokenCall)
}

// actsFor reports whether the account is the agent or one that carried out its order.
func (s *step) actsFor(account common.Address) bool {
	for a := s.by; ; a = a.Parent {
		if a.Actor == account {
			return true
		}
		if a == s.top {
			return false
		}
	}
}

// ownsLogs reports whether nobody else's action could have made the step's logs.
func (s *step) ownsLogs() bool { return !s.top.Shared && (!s.by.Shared || s.by.SamePrincipal) }

// etherBought is the ether that the step's order is known to have paid out.
func (s *step) etherBought() (paid move, known bool) {
	fill := s.by.Fill
	if fill == nil || fill.BoughtAmount == nil || fill.Bought != (common.Address{}) {
		return move{}, false
	}
	return move{from: s.by.Carrier, to: fill.Receiver, amount: fill.BoughtAmount}, true
}

// boughtUnseen reports whether the step is an order for which nothing shows what it got.
func (s *step) boughtUnseen() bool { return s.by.Fill != nil && s.by.Fill.BoughtAmount == nil }
