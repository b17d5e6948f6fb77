package reconcile

import (
	"cmp"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/wrapper"
)

// path leads from the sender to the target of the step.
func (j *judgement) path(s *step) []Hop {
	var actions []*wrapper.Action
	for a := s.by; a != nil; a = a.Parent {
		actions = append(actions, a)
	}
	slices.Reverse(actions)
	root, wrapped := actions[0], actions[1:]

	var hops []Hop
	add := func(role string, address common.Address) {
		if slices.Contains(j.agents, address) {
			role = "agent"
		}
		if len(hops) == 0 || hops[len(hops)-1].Address != address {
			hops = append(hops, Hop{role, address, j.knownName(address)})
		}
	}
	add(senderRole(wrapped), root.Actor)
	for _, a := range wrapped {
		if outer := unknownWrapperAround(a); outer != (common.Address{}) {
			add("unknown wrapper", outer)
		}
		route := wrapper.RouteOf(a.Via)
		if !route.CarrierIsTarget {
			add(cmp.Or(a.Role, route.CarrierRole), a.Carrier)
		}
		add(cmp.Or(route.WalletRole, "wallet"), a.Actor)
	}
	if s.To != (common.Address{}) {
		hops = append(hops, Hop{s.targetRole(), s.To, j.knownName(s.To)})
	}
	return hops
}

func senderRole(wrapped []*wrapper.Action) string {
	if len(wrapped) == 0 || wrapped[0].SamePrincipal {
		return "sender"
	}
	return cmp.Or(wrapper.RouteOf(wrapped[0].Via).SenderRole, "relayer")
}

// unknownWrapperAround is the contract that was called on the way to an action known only from its event, or zero.
func unknownWrapperAround(a *wrapper.Action) common.Address {
	calls := a.Parent.Calls
	if a.Role != "" || len(calls) != 1 || calls[0].To == a.Carrier {
		return common.Address{}
	}
	return calls[0].To
}

func (s *step) targetRole() string {
	switch {
	case len(s.intended) > 0 && !s.intended[0].native():
		return "token"
	case len(s.Data) == 0 && !s.Hidden:
		return "recipient"
	}
	return "target"
}
