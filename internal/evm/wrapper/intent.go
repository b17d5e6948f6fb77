package wrapper

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

// This file has what the decoders of signed orders share. A batch mixes its orders' logs,
// so each order picks its own, and marks them used.

// A Fill is what one order traded. A zero asset is the native coin.
//
// It repeats what the action's logs show, and adds what they cannot: ether that moved with no log.
// An amount is nil where nothing shows it, and then its asset, and for Bought the Receiver, are unknown too.
type Fill struct {
	Sold, Bought             common.Address
	SoldAmount, BoughtAmount *big.Int
	// Receiver got Bought.
	Receiver common.Address
}

// unwrapped is the wrapped coin's event for ether that is taken out.
var unwrapped = abi.Topic("Withdrawal(address,uint256)")

// assetOf is zero for either address that stands for the native coin.
func assetOf(token common.Address) common.Address {
	if token == effects.NativePlaceholder || token == chains.TransferLogger {
		return common.Address{}
	}
	return token
}

// A transfer is an ERC-20 event, or a native transfer's under EIP-7708.
type transfer struct {
	Log
	asset, from, to common.Address
	amount          *big.Int
}

// freeTransfers lists those of more than nothing that no order has picked.
func (t *Tree) freeTransfers(logs []Log, wanted func(transfer) bool) (transfers []transfer) {
	for _, l := range logs {
		if t.used[l.Index] || !l.Is(abi.TransferTopic, 3) || len(l.Data) != 32 {
			continue
		}
		next := transfer{l, assetOf(l.Address), l.Party(1), l.Party(2), new(big.Int).SetBytes(l.Data)}
		if next.amount.Sign() > 0 && wanted(next) {
			transfers = append(transfers, next)
		}
	}
	return transfers
}

func sentBy(wallet common.Address) func(transfer) bool {
	return func(x transfer) bool { return x.from == wallet }
}

func paidTo(wallet common.Address) func(transfer) bool {
	return func(x transfer) bool { return x.to == wallet }
}

func firstOf(transfers []transfer) []transfer { return transfers[:min(len(transfers), 1)] }

// lastOf suits events, which are decoded from the last to the first.
func lastOf(transfers []transfer) []transfer { return transfers[max(len(transfers), 1)-1:] }

// splitAt gives the logs on either side of one.
func splitAt(logs []Log, event Log) (before, after []Log) {
	at := slices.IndexFunc(logs, func(l Log) bool { return l.Index == event.Index })
	return logs[:at], logs[at+1:]
}

// filledOrder starts the action of an order whose venue logged its fill.
func filledOrder(via, eventName string, event Log, owner common.Address, hash common.Hash) *Action {
	return &Action{
		Actor: owner, Via: via, Carrier: event.Address, Hash: hash, Fill: &Fill{},
		Outcome:       Succeeded,
		OutcomeSource: fmt.Sprintf("log %d is the fill of order %s", event.Index, show.Hex(hash)),
		Proof: proof(RelayedLogs, Proven,
			"log %d is %s from %s, for an order of the agent's", event.Index, eventName, show.Name(event.Address)),
		Logs:   []Log{event},
		picked: true,
	}
}

// rejectEmitter notes an event that names an agent and is from no contract that can vouch for it.
func (t *Tree) rejectEmitter(event Log, named common.Address, expected string) {
	if t.isAgent(named) {
		t.reject(RelayedLogs, "log %d names the agent, but its emitter %s is not %s",
			event.Index, show.Name(event.Address), expected)
	}
}

// pick makes transfers the action's own.
func (t *Tree) pick(a *Action, transfers []transfer) {
	for _, x := range transfers {
		t.used[x.Index] = true
		a.Logs = append(a.Logs, x.Log)
	}
	sortLogs(a.Logs)
}

func sortLogs(logs []Log) {
	slices.SortFunc(logs, func(a, b Log) int { return cmp.Compare(a.Index, b.Index) })
}

// pickSold picks transfers, of which those of the first one's asset are what was sold.
func (t *Tree) pickSold(a *Action, transfers []transfer) {
	if len(transfers) == 0 {
		return
	}
	t.pick(a, transfers)
	a.Fill.Sold = transfers[0].asset
	a.Fill.SoldAmount = total(transfers, func(x transfer) bool { return x.asset == a.Fill.Sold })
}

// pickBought picks transfers. The first that is not of the sold asset says what was bought, and for whom.
func (t *Tree) pickBought(a *Action, transfers []transfer) {
	t.pick(a, transfers)
	fill := a.Fill
	i := slices.IndexFunc(transfers, func(x transfer) bool { return fill.SoldAmount == nil || x.asset != fill.Sold })
	if i < 0 {
		return
	}
	fill.Bought = transfers[i].asset
	fill.Receiver = transfers[i].to
	fill.BoughtAmount = total(transfers, func(x transfer) bool {
		return x.asset == fill.Bought && x.to == fill.Receiver
	})
}

// pickOwners is for logs that are known to be one order's.
func (t *Tree) pickOwners(a *Action, logs []Log) {
	t.pickSold(a, t.freeTransfers(logs, sentBy(a.Actor)))
	t.pickBought(a, t.freeTransfers(logs, paidTo(a.Actor)))
}

func total(transfers []transfer, counts func(transfer) bool) *big.Int {
	sum := new(big.Int)
	for _, x := range transfers {
		if counts(x) {
			sum.Add(sum, x.amount)
		}
	}
	return sum
}

// addStrayTransfers gives each agent's order the agent's transfers that belong to no action: a token's
// tax, a second token that mirrors the first, or a hook's. Several orders share them.
func (t *Tree) addStrayTransfers() {
	for _, agent := range t.env.Agents {
		var orders, others []*Action
		for a := range t.Root.All() {
			switch {
			case a.Actor != agent:
			case a.Fill != nil:
				orders = append(orders, a)
			default:
				others = append(others, a)
			}
		}
		if len(orders) == 0 {
			continue
		}
		strays := t.freeTransfers(t.Root.Logs, func(x transfer) bool {
			isOthers := slices.ContainsFunc(others, func(a *Action) bool { return a.spans(x.Log) })
			return (x.from == agent || x.to == agent) && !isOthers
		})
		for _, a := range orders {
			t.pick(a, slices.DeleteFunc(slices.Clone(strays), func(x transfer) bool { return a.spans(x.Log) }))
			a.Shared = a.Shared || (len(orders) > 1 && len(strays) > 0)
		}
	}
}

func addresses(hex ...string) (list []common.Address) {
	for _, text := range hex {
		list = append(list, common.HexToAddress(text))
	}
	return list
}
