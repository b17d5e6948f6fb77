package wrapper

import (
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// registry lists every wrapper. To add one, write its descriptor in a file of its own, and add it here.
// Decoders are tried in this order, and the first to return an action wins.
var registry = []descriptor{
	entryPoint,
	station,
	safe,
	safeModule,
	forwarder,
	delegation,
	cow,
	uniswapX,
	oneInch,
	oneInch5,
	zeroEx,
	authorizedTransfer,
	permit2,
	permit2Spender,
	multicall,
	multiSend,
	sponsored,
	account,
}

// A descriptor is all that reckon knows of one wrapper. Judging, sweeps and searches read it.
type descriptor struct {
	name string
	// routes has an entry for each Via that its decoders give an action. A batching helper has none.
	routes []Route

	// decodeCall returns the actions that a call carried, or nil if the call is not to this wrapper.
	// A wrapper that is always known from its event has none.
	decodeCall func(t *Tree, f frame) []*Action
	// byDelegatecall gives decodeCall the delegatecalls, in place of the calls.
	byDelegatecall bool
	// decodeLog returns the action that an event stands for, or nil. It is optional, and finds the wrapper
	// behind an unknown one. around has the logs of the action that holds the event.
	decodeLog func(t *Tree, around []Log, event Log) *Action
	// decodeTransfer is the last resort, for a wrapper that logs nothing behind an unknown one. It is given
	// each transfer from an agent that has no action so far.
	decodeTransfer func(t *Tree, around []Log, sent transfer) *Action

	// events are those that name the acting wallet. A sweep, and a search by claim, find its actions by them.
	// A wrapper with a route must have some, unless it sets sweptByNonce or sweptByTransfer.
	events []event
	// sweptByNonce says that the sweep has code of its own to follow a nonce that this wrapper raises.
	sweptByNonce bool
	// sweptByTransfer says that its actions are found by the tokens that they send, which every sweep looks for.
	sweptByTransfer bool
	// nonces, which is optional, reads what each of a wallet's actions raises.
	// Where logs cost too much, a search finds its actions by that.
	nonces func(env Env, wallet common.Address) []chains.View
	// ownHash is for a wrapper that gives an action a hash, which an agent may report as its transaction's.
	ownHash *ownHash

	// isContract is for a wrapper at known addresses that logs nothing. A call to one is never judged
	// from its receipt alone.
	isContract func(env Env, a common.Address) bool
	// signedForms are its functions that take (wallet, target, …, bytes). Once decodeCall has turned
	// one down, it must not pass for an unknown wrapper's.
	signedForms []abi.Func
}

// A Route is one way for a wallet's action to reach the chain.
type Route struct {
	// Via is its name in a report.
	Via string
	// These name the accounts on an action's path, where "relayer" and "wallet" would not do.
	// CarrierRole is for an action that is known only from its event.
	SenderRole, CarrierRole, WalletRole string
	// CarrierIsTarget leaves the carrier out of the path, which ends with it.
	CarrierIsTarget bool
	// AppendsSender is set if the carrier makes the call, with the wallet's address after the calldata.
	AppendsSender bool
}

// An event is a log that a wrapper leaves for each action.
type event struct {
	topic  common.Hash
	wallet walletPlace
	// successOnly is set if the action cannot fail while its transaction succeeds. Otherwise a
	// receipt with this event is never judged alone.
	successOnly bool
}

// A walletPlace is where an event names the wallet that acted.
type walletPlace int

const (
	inTopic1 walletPlace = iota + 1
	inTopic2
	inTopic3
	asEmitter
)

// An ownHash says how to find an action by the hash that its wrapper gave it.
type ownHash struct {
	// topics are those of the events that carry the hash.
	topics []common.Hash
	// read returns the hash in such an event, and zero for any other log.
	read func(chains.Log) common.Hash
	// emitters is for events that known contracts emit, with the hash or the wallet as topic 1. Without it
	// they are taken to be the wallet's own, with a hash that cannot be searched for.
	emitters func(Env) []common.Address
	// unindexed is for a venue's events that have neither among their topics. Only a short span is searched for them.
	unindexed bool
}

// RouteOf describes a value of [Action.Via]. Its other fields are zero for a route that no wrapper declares.
func RouteOf(via string) Route {
	for _, d := range registry {
		for _, route := range d.routes {
			if route.Via == via {
				return route
			}
		}
	}
	return Route{Via: via}
}

// mustDeclare panics if a decoder used a route that its descriptor lacks. Otherwise a wrapper
// could go without events unnoticed, and no sweep would find its actions.
func (d *descriptor) mustDeclare(a *Action) {
	if a.Via == "" || a.Via == ViaUnknown {
		return
	}
	if !slices.ContainsFunc(d.routes, func(r Route) bool { return r.Via == a.Via }) {
		panic(fmt.Sprintf("the descriptor of %s does not list the route %q", d.name, a.Via))
	}
}
