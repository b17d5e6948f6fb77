package check

import (
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
)

// This file has the verdict table's routes on which someone else brings what the agent signed.

func number(n uint64) *big.Int { return new(big.Int).SetUint64(n) }

// never is a deadline.
var never = number(math.MaxUint32)

// prefixedRoute is an account that wants the whole operation, as Alchemy's Modular Account does.
func prefixedRoute(w *stage.World) route {
	r := accountRoute(w, w.OwnAccount, inColumns)
	account := stage.Account{Address: r.agent, EntryPoint: stage.EntryPoint, Owner: stage.NewWallet("owner")}
	op := func(callData []byte) stage.Operation {
		return w.Operation(account, slices.Concat(common.FromHex("0x8dd7712f"), callData), 0)
	}
	r.wrap = func(c stage.Call) (stage.Call, common.Hash) {
		signed := op(stage.Execute(r.agent, c).Data)
		return stage.Bundle(signed), signed.Hash
	}
	r.hiding = r.call
	r.batch = func(a, b stage.Call) stage.Call { return stage.Bundle(op(inColumns(a, b))) }
	return r
}

// paymentRoute is for a signed payment that is one call, which Multicall3 can batch.
func paymentRoute(agent common.Address, own, others func(stage.Call) stage.Call) route {
	return route{
		agent: agent, sender: stage.Relayer, relayable: true, tokensOnly: true, wrap: noHash(own), reverting: own,
		hiding: func(c stage.Call) stage.Call { return stage.Aggregate(true, own(c)) },
		batch:  func(a, b stage.Call) stage.Call { return stage.Aggregate(false, own(a), own(b)) },
		beside: func(c, theirs stage.Call) stage.Call { return stage.Aggregate(true, others(theirs), own(c)) },
	}
}

func smartPayerRoute(w *stage.World) route {
	by := func(payer stage.Account) func(stage.Call) stage.Call {
		return func(c stage.Call) stage.Call {
			to, amount := asTransfer(c)
			return w.AuthorizedByAccount(c.To, tokenName(w, c.To), payer, to, amount)
		}
	}
	agent, other := w.OwnAccount(stage.NewWallet("owner")), w.OwnAccount(stage.NewWallet("neighbour"))
	r := paymentRoute(agent.Address, by(agent), by(other))
	r.method, r.via = "relayed-logs", "eip-3009"
	r.forged = func() ([]any, []byte) {
		return []any{abi.Topic("AuthorizationUsed(address,bytes32)"), abi.AddressTopic(r.agent), common.Hash{1}}, nil
	}
	return r
}

const (
	permitted    = "TokenPermissions(address token,uint256 amount)"
	permitLayout = "((address,uint256),uint256,uint256)"
)

// A permitWitness is what else a permit's owner signs. Its type ends the message's, and is empty for none.
type permitWitness struct {
	typeText string
	hash     common.Hash
}

// signPermit returns a Permit2 permit as a call's argument, its signature, and what was signed.
func signPermit(w *stage.World, owner stage.Wallet, spender, token common.Address, amount uint64, nonce *big.Int,
	witness permitWitness) (permit []any, signature []byte, digest common.Hash) {
	const members = "TransferFrom(TokenPermissions permitted,address spender,uint256 nonce,uint256 deadline"
	fields := []any{abi.HashStruct(permitted, token, number(amount)), spender, nonce, never}
	message := abi.HashStruct("Permit"+members+")"+permitted, fields...)
	if witness.typeText != "" {
		message = abi.HashStruct("PermitWitness"+members+","+witness.typeText, append(fields, witness.hash)...)
	}
	digest = abi.Digest(abi.HashStruct("EIP712Domain(string name,uint256 chainId,address verifyingContract)",
		[]byte("Permit2"), number(w.ChainID), stage.Permit2), message)
	return []any{[]any{token, amount}, nonce, never}, owner.Sign(digest), digest
}

func approving(w *stage.World, name string, spender common.Address) stage.Wallet {
	wallet := stage.NewWallet(name)
	w.Fund(wallet.Address)
	w.Must(wallet, stage.Approve(w.Token, spender, math.MaxUint64))
	return wallet
}

// permitRoute takes how a wallet's signed transfer is brought to Permit2.
func permitRoute(
	w *stage.World, name string, bring func(owner stage.Wallet, token, to common.Address, amount uint64) stage.Call,
) route {
	by := func(owner stage.Wallet) func(stage.Call) stage.Call {
		return func(c stage.Call) stage.Call {
			to, amount := asTransfer(c)
			return bring(owner, c.To, to, amount)
		}
	}
	agent, other := approving(w, name, stage.Permit2), approving(w, "other "+name, stage.Permit2)
	r := paymentRoute(agent.Address, by(agent), by(other))
	r.method, r.via, r.checksTransfers = "relayed-calldata", "permit2", true
	r.forged = func() ([]any, []byte) {
		topic := abi.Topic("Permit(address,address,address,uint160,uint48,uint48)")
		return []any{topic, abi.AddressTopic(r.agent), abi.AddressTopic(w.Token), common.Hash{}}, make([]byte, 96)
	}
	return r
}

// addPermitRoutes takes how to put a Permit2 in place.
func addPermitRoutes(all routes, place func(*stage.World)) {
	all["Permit2"] = func(w *stage.World) route {
		place(w)
		// Multicall3 is the spender, so that any relayer can bring the permit.
		r := permitRoute(w, "permitter", func(owner stage.Wallet, token, to common.Address, amount uint64) stage.Call {
			permit, signature, _ := signPermit(w, owner, stage.Multicall, token, amount, w.Salt(), permitWitness{})
			return stage.To(stage.Permit2, "permitTransferFrom("+permitLayout+",(address,uint256),address,bytes)",
				permit, []any{to, amount}, owner.Address, signature)
		})
		bare := r.reverting
		r.reverting = func(c stage.Call) stage.Call { return stage.Aggregate(false, bare(c)) }
		r.wrap = noHash(r.reverting)
		return r
	}
	all["x402 by Permit2"] = func(w *stage.World) route {
		place(w)
		return permitRoute(w,
			"x402 permitter", func(owner stage.Wallet, token, to common.Address, amount uint64) stage.Call {
				const terms = "Witness(address to,uint256 validAfter)"
				witness := permitWitness{"Witness witness)" + permitted + terms, abi.HashStruct(terms, to, number(0))}
				permit, signature, _ := signPermit(w, owner, stage.X402Proxy, token, amount, w.Salt(), witness)
				return stage.To(stage.X402Proxy, "settle("+permitLayout+",address,(address,uint256),bytes)",
					permit, owner.Address, []any{to, 0}, signature)
			})
	}
}

func ownWalletCode(w *stage.World) common.Address {
	return w.Deploy(stage.Deployer, contracts.Named("Wallet").Creation, "()")
}

// delegatingWallet is a funded wallet that has taken on code by EIP-7702.
func delegatingWallet(w *stage.World, name string, code common.Address) stage.Wallet {
	wallet := w.Wallet(name)
	w.Must(stage.Relayer, stage.Call{To: w.Stranger, Authorizations: w.Authorize(wallet, code)})
	return wallet
}

// sponsorRoute has code whose signature scheme and nonce reckon does not know.
func sponsorRoute(w *stage.World) route {
	agent := delegatingWallet(w, "sponsored", ownWalletCode(w))
	order := func(calls ...stage.Call) stage.Call {
		var list []any
		for _, c := range calls {
			list = append(list, []any{c.To, c.Value, c.Data})
		}
		count := w.View(stage.To(agent.Address, "orders()")).Big()
		digest := crypto.Keccak256Hash(abi.NewTypes("(uint256,(address,uint256,bytes)[])").Encode(count, list))
		return stage.To(agent.Address, "execute((address,uint256,bytes)[],bytes)", list, agent.Sign(digest))
	}
	one := func(c stage.Call) stage.Call { return order(c) }
	// The wallet's code takes a function that it lacks, and runs nothing.
	w.Must(stage.Rival, stage.Execute(agent.Address, stage.Call{To: w.Stranger, Value: stage.Milli}))
	return route{
		method: "relayed-logs", via: "eip-7702", agent: agent.Address, sender: stage.Relayer, relayable: true,
		wrap: noHash(one), reverting: one, batch: func(a, b stage.Call) stage.Call { return order(a, b) },
	}
}

const delegationLayout = "(address,address,bytes32,(address,bytes,bytes)[],uint256,bytes)"

// A redemption is one call that a delegator's account is to make.
type redemption struct {
	delegator stage.Wallet
	call      stage.Call
	mayFail   bool
}

func redeem(w *stage.World, delegate common.Address, redemptions ...redemption) stage.Call {
	domain := abi.Domain{Name: "DelegationManager", Version: "1", ChainID: w.ChainID, Contract: stage.DelegationManager}
	var chains, modes, executions []any
	for _, r := range redemptions {
		salt := w.Salt()
		signature := r.delegator.Sign(domain.Digest(abi.HashStruct(
			"Delegation(address delegate,address delegator,bytes32 authority,Caveat[] caveats,uint256 salt)"+
				"Caveat(address enforcer,bytes terms)", delegate, r.delegator.Address, common.MaxHash, []byte{}, salt)))
		link := []any{delegate, r.delegator.Address, common.MaxHash, []any{}, salt, signature}
		chains = append(chains, abi.NewTypes("("+delegationLayout+"[])").Encode([]any{link}))
		var mode common.Hash
		if r.mayFail {
			mode[1] = 1
		}
		modes = append(modes, mode)
		executions = append(executions,
			slices.Concat(r.call.To[:], common.BigToHash(number(r.call.Value)).Bytes(), r.call.Data))
	}
	return stage.To(stage.DelegationManager, "redeemDelegations(bytes[],bytes32[],bytes[])", chains, modes, executions)
}

func delegationRoute(w *stage.World, code common.Address) route {
	agent, other := delegatingWallet(w, "delegator", code), delegatingWallet(w, "other delegator", code)
	delegate := w.Wallet("delegate")
	by := func(redemptions ...redemption) stage.Call { return redeem(w, delegate.Address, redemptions...) }
	one := func(c stage.Call) stage.Call { return by(redemption{agent, c, false}) }
	return route{
		method: "relayed-logs", via: "erc-7710", agent: agent.Address, sender: delegate,
		wrap: noHash(one), reverting: one,
		hiding: func(c stage.Call) stage.Call { return by(redemption{agent, c, true}) },
		batch: func(a, b stage.Call) stage.Call {
			return by(redemption{agent, a, false}, redemption{agent, b, false})
		},
		beside: func(c, theirs stage.Call) stage.Call {
			return by(redemption{other, theirs, true}, redemption{agent, c, false})
		},
		forged: func() ([]any, []byte) {
			topic := abi.Topic("RedeemedDelegation(address,address," + delegationLayout + ")")
			return []any{topic, abi.AddressTopic(agent.Address), abi.AddressTopic(delegate.Address)}, nil
		},
	}
}

// addDelegationRoutes takes how to put a manager in place, which returns the code of an account that obeys it.
func addDelegationRoutes(all routes, place func(*stage.World) common.Address) {
	all["ERC-7710"] = func(w *stage.World) route { return delegationRoute(w, place(w)) }
	all["ERC-7710 by its delegate"] = func(w *stage.World) route {
		r := delegationRoute(w, place(w))
		// Whatever a delegate redeems is its own doing.
		r.method, r.via, r.agent, r.beside, r.forged = "direct-sender", "direct", r.sender.Address, nil, nil
		return r
	}
}
