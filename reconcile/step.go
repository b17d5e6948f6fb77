package reconcile

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile/internal/wrapper"
)

// A step is one innermost call of the agent's action.
type step struct {
	*wrapper.Call
	// top is the agent's action, and by the part of it that made the call.
	top, by *wrapper.Action
	outcome wrapper.Outcome
	// meant is what the calldata asks to move, if anything.
	meant []move
	// effect names the step's result, so that two claims on it can be told from claims on two.
	effect string
}

// A move is a transfer or an approval. A zero asset is the native one.
type move struct {
	approval        bool
	asset, from, to common.Address
	amount          *big.Int
}

func (m move) native() bool { return m.asset == common.Address{} }

// like ignores the source, which a claim does not state.
func (m move) like(o move) bool {
	return m.approval == o.approval && m.asset == o.asset && m.to == o.to && m.amount.Cmp(o.amount) == 0
}

// An effect is a move that took place.
type effect struct {
	move
	name string
	step *step
	// own is set when the source is the agent, or an account acting for it.
	own bool
}

// stepsOf flattens actions to their innermost calls. It follows a wrapper that
// carries out the agent's order, and not one that the agent relays for others.
func stepsOf(tops []*wrapper.Action) (steps []*step) {
	var descend func(top, a *wrapper.Action)
	descend = func(top, a *wrapper.Action) {
		for i, call := range a.Calls {
			followed := false
			for _, inner := range call.Inner {
				if inner.SamePrincipal || (inner.Actor == top.Actor && inner.Proof.Strength > wrapper.Named) {
					followed = true
					descend(top, inner)
				}
			}
			if !followed {
				steps = append(steps, &step{call, top, a, a.OutcomeOf(call), meantBy(a.Actor, call), fmt.Sprint(a.Path, i)})
			}
		}
	}
	for _, top := range tops {
		descend(top, top)
	}
	return steps
}

func meantBy(caller common.Address, call *wrapper.Call) (moves []move) {
	if call.Delegate || call.Create {
		return nil
	}
	if args, ok := abi.Transfer.Decode(call.Data); ok {
		moves = append(moves, move{false, call.To, caller, args.At(0).Address(), args.At(1).Int()})
	} else if args, ok := abi.TransferFrom.Decode(call.Data); ok {
		moves = append(moves, move{false, call.To, args.At(0).Address(), args.At(1).Address(), args.At(2).Int()})
	} else if args, ok := abi.Approve.Decode(call.Data); ok {
		moves = append(moves, move{true, call.To, caller, args.At(0).Address(), args.At(1).Int()})
	}
	if call.Value.Sign() > 0 || (len(call.Data) == 0 && !call.Hidden) {
		moves = append(moves, move{from: caller, to: call.To, amount: call.Value})
	}
	return moves
}

// opaque reports whether the step may have done more than its calldata shows.
func (s *step) opaque() bool {
	return s.Hidden || s.Create || (len(s.Data) > 0 && (len(s.meant) == 0 || s.meant[0].native()))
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

// effectsOf lists what the steps moved, and settles the outcome of each step
// whose wrapper hides failures but whose token would have logged a success.
func effectsOf(steps []*step, nativeLogged bool) (effects []effect) {
	seen := map[int]bool{}
	for _, s := range steps {
		if s.outcome == wrapper.Failed || s.by.NoCode {
			continue
		}
		for i, meant := range s.meant {
			logged := !meant.native() || (nativeLogged && meant.from != meant.to && meant.amount.Sign() > 0)
			log, found := findLog(s.by.Logs, seen, func(m move) bool { return m.like(meant) && m.from == meant.from })
			switch {
			case found:
				seen[log.Index], s.outcome = true, wrapper.Succeeded
				name := s.effect // the call and its log are one effect
				if i > 0 {
					name = logEffect(log)
				}
				effects = append(effects, effect{meant, name, s, true})
			case logged && s.outcome == wrapper.Unknown && !logsAny(s.by.Logs, seen, meant):
				s.outcome = wrapper.Failed
			case !logged && s.outcome == wrapper.Succeeded:
				effects = append(effects, effect{meant, s.effect, s, true})
			}
		}
	}
	for _, s := range steps {
		if s.outcome == wrapper.Failed {
			continue
		}
		for _, log := range s.by.Logs {
			m, ok := moveIn(log)
			if own := s.actsFor(m.from); ok && !seen[log.Index] && (own || s.ownsLogs()) {
				seen[log.Index] = true
				effects = append(effects, effect{m, logEffect(log), s, own})
			}
		}
	}
	return effects
}

// ownsLogs reports whether nobody else's action could have made the step's logs.
func (s *step) ownsLogs() bool { return !s.top.Shared && (!s.by.Shared || s.by.SamePrincipal) }

// logsAny allows for a token that takes a fee, and so logs another amount.
func logsAny(logs []wrapper.Log, seen map[int]bool, meant move) bool {
	_, found := findLog(logs, seen, func(m move) bool {
		return !m.native() && m.approval == meant.approval && m.asset == meant.asset && m.from == meant.from && m.to == meant.to &&
			m.amount.Cmp(meant.amount) < 0
	})
	return found
}

func findLog(logs []wrapper.Log, seen map[int]bool, matches func(move) bool) (wrapper.Log, bool) {
	i := slices.IndexFunc(logs, func(log wrapper.Log) bool {
		if seen[log.Index] {
			return false
		}
		m, ok := moveIn(log)
		return ok && matches(m)
	})
	if i < 0 {
		return wrapper.Log{}, false
	}
	return logs[i], true
}

func moveIn(log wrapper.Log) (move, bool) {
	approval := log.Is(abi.ApprovalTopic, 3)
	if (!approval && !log.Is(abi.TransferTopic, 3)) || len(log.Data) != 32 {
		return move{}, false
	}
	m := move{approval, log.Address, log.Party(1), log.Party(2), new(big.Int).SetBytes(log.Data)}
	if m.asset == chains.TransferLogger {
		m.asset = common.Address{}
	}
	return m, true
}

func logEffect(log wrapper.Log) string { return fmt.Sprint("log ", log.Index) }
