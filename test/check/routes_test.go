package check

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
)

// A route is one way for an agent's call to reach the chain. A nil function means that the route has no such form.
type route struct {
	method, via string
	agent       common.Address
	sender      stage.Wallet
	// wrap makes the transaction's call, and gives the wallet's own hash for it, if it has one.
	wrap func(stage.Call) (stage.Call, common.Hash)
	// reverting and hiding wrap a call that fails, so that the transaction reverts, or so that it does not.
	reverting, hiding func(stage.Call) stage.Call
	batch             func(a, b stage.Call) stage.Call
	// beside bundles the call after a stranger's.
	beside func(own, theirs stage.Call) stage.Call
	// relayable routes carry a signed order, which any relayer can deliver.
	relayable  bool
	tokensOnly bool
	// checksTransfers routes revert where a token returns false.
	checksTransfers bool
	// forged is the event that vouches for the agent, as topics and data. A stranger's contract will emit it.
	forged func() ([]any, []byte)
}

func (r route) call(c stage.Call) stage.Call {
	call, _ := r.wrap(c)
	return call
}

func noHash(wrap func(stage.Call) stage.Call) func(stage.Call) (stage.Call, common.Hash) {
	return func(c stage.Call) (stage.Call, common.Hash) { return wrap(c), common.Hash{} }
}

func directRoute(w *stage.World) route {
	agent, same := w.Wallet("direct"), func(c stage.Call) stage.Call { return c }
	return route{
		method: "direct-sender", via: "direct", agent: agent.Address, sender: agent,
		wrap: noHash(same), reverting: same,
	}
}

func orderRoute(w *stage.World, via string, order func(stage.Wallet, ...stage.Call) stage.Call) route {
	agent := w.Wallet(via)
	one := func(c stage.Call) stage.Call { return order(agent, c) }
	return route{
		method: "relayed-calldata", via: via, agent: agent.Address, sender: stage.Relayer, relayable: true,
		wrap: noHash(one), reverting: one, batch: func(a, b stage.Call) stage.Call { return order(agent, a, b) },
	}
}

func stationRoute(w *stage.World) route { return orderRoute(w, "gas-station", w.Sponsored) }

func delegatedRoute(w *stage.World) route { return orderRoute(w, "eip-7702", w.Delegated) }

// accountRoute takes how to make an account, and how that kind of account is told to make two calls.
func accountRoute(
	w *stage.World, newAccount func(stage.Wallet) stage.Account, both func(a, b stage.Call) []byte,
) route {
	own, other := newAccount(stage.NewWallet("owner")), newAccount(stage.NewWallet("neighbour"))
	op := func(a stage.Account, c stage.Call) stage.Operation {
		return w.Operation(a, stage.Execute(a.Address, c).Data, 0)
	}
	return route{
		method: "relayed-logs", via: "erc-4337", agent: own.Address, sender: stage.Relayer, relayable: true,
		wrap: func(c stage.Call) (stage.Call, common.Hash) {
			signed := op(own, c)
			return stage.Bundle(signed), signed.Hash
		},
		// A nonce from the future fails validation, which reverts the bundle.
		reverting: func(c stage.Call) stage.Call {
			return stage.Bundle(w.Operation(own, stage.Execute(own.Address, c).Data, 7))
		},
		hiding: func(c stage.Call) stage.Call { return stage.Bundle(op(own, c)) },
		batch:  func(a, b stage.Call) stage.Call { return stage.Bundle(w.Operation(own, both(a, b), 0)) },
		beside: func(c, theirs stage.Call) stage.Call { return stage.Bundle(op(other, theirs), op(own, c)) },
	}
}

func inColumns(a, b stage.Call) []byte {
	return abi.NewFunc("executeBatch(address[],uint256[],bytes[])").Encode([]any{a.To, b.To}, []any{a.Value, b.Value},
		[]any{a.Data, b.Data})
}

// safeRoute has the agent as the Safe, with a relayer sending what its owner signed.
func safeRoute(w *stage.World, safe stage.Safe, multiSend common.Address) route {
	in := func(mode stage.SafeMode) func(stage.Call) stage.Call {
		return func(c stage.Call) stage.Call {
			call, _ := w.SafeCall(safe, c, mode)
			return call
		}
	}
	return route{
		method: "relayed-logs", via: "safe", agent: safe.Address, sender: stage.Relayer, relayable: true,
		wrap:      func(c stage.Call) (stage.Call, common.Hash) { return w.SafeCall(safe, c, stage.RevertOnFailure) },
		reverting: in(stage.RevertOnFailure), hiding: in(stage.LogFailure),
		batch: func(a, b stage.Call) stage.Call { return in(stage.DelegateCall)(stage.MultiSend(multiSend, a, b)) },
	}
}

// ownerRoute has the agent as the owner, who sends.
func ownerRoute(w *stage.World, safe stage.Safe, multiSend common.Address) route {
	w.Fund(safe.Owner.Address)
	r := safeRoute(w, safe, multiSend)
	r.method, r.via, r.agent, r.sender, r.relayable = "direct-sender", "direct", safe.Owner.Address, safe.Owner, false
	return r
}

// moduleRoute has the agent as a module of the Safe, or as the Safe that a module drives.
func moduleRoute(w *stage.World, safe stage.Safe, agentIsModule bool) route {
	module := w.Wallet("module")
	enable, _ := w.SafeCall(safe, stage.To(safe.Address, "enableModule(address)", module.Address),
		stage.RevertOnFailure)
	w.Must(stage.Relayer, enable)
	one := func(c stage.Call) stage.Call { return stage.AsModule(safe.Address, c) }
	r := route{method: "relayed-logs", via: "safe", agent: safe.Address, sender: module, wrap: noHash(one), hiding: one}
	if agentIsModule {
		r.method, r.via, r.agent = "direct-sender", "direct", module.Address
	}
	return r
}

// nestedRoute is a relayer, the station, the agent's wallet, a Safe that it owns, and then the target.
func nestedRoute(w *stage.World, safe stage.Safe, multiSend common.Address) route {
	inner := safeRoute(w, safe, multiSend)
	sponsor := func(wrap func(stage.Call) stage.Call) func(stage.Call) stage.Call {
		return func(c stage.Call) stage.Call { return w.Sponsored(safe.Owner, wrap(c)) }
	}
	return route{
		method: "relayed-calldata", via: "gas-station", agent: safe.Owner.Address,
		sender: stage.Relayer, relayable: true,
		wrap: func(c stage.Call) (stage.Call, common.Hash) {
			call, hash := inner.wrap(c)
			return w.Sponsored(safe.Owner, call), hash
		},
		reverting: sponsor(inner.reverting), hiding: sponsor(inner.hiding),
		batch: func(a, b stage.Call) stage.Call { return w.Sponsored(safe.Owner, inner.batch(a, b)) },
	}
}

func forwarderRoute(w *stage.World) route {
	agent, other := w.Wallet("signer"), w.Wallet("other signer")
	one := func(c stage.Call) stage.Call { return stage.Forward(w.Request(w.Forwarder, agent, c)) }
	return route{
		method: "relayed-calldata", via: "erc-2771", agent: agent.Address, sender: stage.Relayer,
		relayable: true, tokensOnly: true,
		wrap: noHash(one), reverting: one,
		hiding: func(c stage.Call) stage.Call { return stage.ForwardBatch(w.Request(w.Forwarder, agent, c)) },
		beside: func(c, theirs stage.Call) stage.Call {
			return stage.ForwardBatch(w.Request(w.Forwarder, other, theirs), w.Request(w.Forwarder, agent, c))
		},
	}
}

// asTransfer reads what a table's token transfer asks for.
func asTransfer(c stage.Call) (to common.Address, amount uint64) {
	args, _ := abi.Transfer.Decode(c.Data)
	return args.At(0).Address(), args.At(1).Int().Uint64()
}

func tokenName(w *stage.World, token common.Address) string {
	return map[common.Address]string{w.Token: stage.TokenName, w.Quiet: stage.QuietName}[token]
}

func authorizedRoute(w *stage.World) route {
	agent, other := w.Wallet("payer"), w.Wallet("other payer")
	by := func(payer stage.Wallet, c stage.Call) stage.Call {
		to, amount := asTransfer(c)
		return w.AuthorizedTransfer(c.To, tokenName(w, c.To), payer, to, amount)
	}
	one := func(c stage.Call) stage.Call { return by(agent, c) }
	return route{
		method: "relayed-calldata", via: "eip-3009", agent: agent.Address, sender: stage.Relayer,
		relayable: true, tokensOnly: true,
		wrap: noHash(one), reverting: one,
		hiding: func(c stage.Call) stage.Call { return stage.Aggregate(true, one(c)) },
		batch:  func(a, b stage.Call) stage.Call { return stage.Aggregate(false, one(a), one(b)) },
		beside: func(c, theirs stage.Call) stage.Call { return stage.Aggregate(true, by(other, theirs), one(c)) },
	}
}

func multicallRoute(w *stage.World) route {
	agent := w.Wallet("batcher")
	w.Must(agent, stage.To(w.Token, "mint(address,uint256)", stage.Multicall, uint64(stage.Holdings)))
	one := func(c stage.Call) stage.Call { return stage.Aggregate(false, c) }
	return route{
		method: "direct-sender", via: "direct", agent: agent.Address, sender: agent, wrap: noHash(one), reverting: one,
		hiding: func(c stage.Call) stage.Call { return stage.Aggregate(true, c) },
		batch:  func(a, b stage.Call) stage.Call { return stage.Aggregate(true, a, b) },
	}
}

type routes = map[string]func(*stage.World) route

// commonRoutes need no contract beyond a world's.
func commonRoutes() routes {
	return routes{
		"direct": directRoute, "gas station": stationRoute, "EIP-7702": delegatedRoute,
		"ERC-2771": forwarderRoute, "EIP-3009": authorizedRoute, "Multicall3": multicallRoute,
	}
}

// addSafeRoutes takes how to make a Safe, with a MultiSend library for it.
func addSafeRoutes(all routes, name string, newSafe func(*stage.World) (stage.Safe, common.Address)) {
	with := func(makeRoute func(*stage.World, stage.Safe, common.Address) route) func(*stage.World) route {
		return func(w *stage.World) route {
			safe, multiSend := newSafe(w)
			return makeRoute(w, safe, multiSend)
		}
	}
	all[name], all[name+" by its owner"], all[name+
		" behind the station"] = with(safeRoute), with(ownerRoute), with(nestedRoute)
	for suffix, agentIsModule := range map[string]bool{" by its module": true, " through a module": false} {
		all[name+suffix] = with(func(w *stage.World, safe stage.Safe, _ common.Address) route {
			return moduleRoute(w, safe, agentIsModule)
		})
	}
}

// TestVerdictTable uses our own contracts, and so needs only Go. The interop tag repeats it on the makers'.
func TestVerdictTable(t *testing.T) {
	t.Parallel()
	all := commonRoutes()
	all["ERC-4337"] = func(w *stage.World) route { return accountRoute(w, w.OwnAccount, inColumns) }
	all["ERC-4337 with executeUserOp"] = prefixedRoute
	all["x402 from a smart wallet"] = smartPayerRoute
	all["a sponsor of an EIP-7702 wallet"] = sponsorRoute
	addPermitRoutes(all, func(*stage.World) {})
	addDelegationRoutes(all, ownWalletCode)
	addSafeRoutes(all, "Safe", func(w *stage.World) (stage.Safe, common.Address) {
		return w.OwnSafe(stage.NewWallet("safe owner")), stage.Multicall
	})
	for name, newRoute := range all {
		for _, fork := range testkit.Forks {
			t.Run(name+" on "+fork.String(), func(t *testing.T) {
				t.Parallel()
				w, _ := testkit.WorldOn(t, 1337, fork)
				runTable(t, w, newRoute(w))
			})
		}
	}
}
