package wrapper

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

const via2771 = "erc-2771"

// forwarder is OpenZeppelin's ERC-2771 forwarder, and its 4.x MinimalForwarder.
// The latter logs nothing, so a sweep finds only those of its actions that move a token.
var forwarder = descriptor{
	name:        "ERC-2771",
	routes:      []Route{{Via: via2771, CarrierRole: "forwarder", AppendsSender: true}},
	decodeCall:  decodeForward,
	decodeLog:   decodeForwardEvent,
	events:      []event{{topic: executedForward, wallet: inTopic1}},
	nonces:      forwarderNonces,
	signedForms: []abi.Func{forwardOne, forwardMinimal},
}

const (
	// A request is (from, to, value, gas, deadline, data, signature).
	forwardRequest = "(address,address,uint256,uint256,uint48,bytes,bytes)"

	forwardType = "ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce," +
		"uint48 deadline,bytes data)"
	minimalType = "ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,bytes data)"
)

var (
	forwardOne     = abi.NewFunc("execute(" + forwardRequest + ")")
	forwardBatch   = abi.NewFunc("executeBatch(" + forwardRequest + "[],address)")
	forwardMinimal = abi.NewFunc("execute((address,address,uint256,uint256,uint256,bytes),bytes)")
	forwardNonces  = abi.NewFunc("nonces(address)")

	executedForward = abi.Topic("ExecutedForwardRequest(address,uint256,bool)")
	forwardedData   = abi.NewTypes("(uint256,bool)")
)

func decodeForward(t *Tree, f frame) (actions []*Action) {
	if args, ok := forwardMinimal.Decode(f.Data); ok {
		return decodeMinimalForward(t, f, args.At(0), args.At(1).Bytes())
	}
	var requests []abi.Value
	if args, ok := forwardOne.Decode(f.Data); ok {
		requests = args.Items()
	} else if args, ok := forwardBatch.Decode(f.Data); ok {
		requests = args.At(0).Items()
	}
	for _, request := range requests {
		a := requestAction(t, f, request)
		if a == nil {
			continue
		}
		a.Role = "forwarder"
		a.Order = crypto.Keccak256Hash(request.At(6).Bytes())
		a.Calls = []*Call{requestedCall(request)}
		actions = append(actions, a)
	}
	return actions
}

// requestedCall reads either forwarder's request.
func requestedCall(request abi.Value) *Call {
	return &Call{To: request.At(1).Address(), Value: request.At(2).Int(), Data: request.At(5).Bytes()}
}

// requestAction is nil for a request that has neither an event nor a signature of the agent's.
func requestAction(t *Tree, f frame, request abi.Value) *Action {
	signer := request.At(0).Address()
	isEvent := func(l Log) bool { return l.Address == f.To && forwardedNonce(l) != nil && l.Party(1) == signer }
	f.shared = true // requests log in order, so each takes the first event that fits
	var domains []abi.Domain
	domainKnown := false
	if t.isAgent(signer) {
		domains, domainKnown = t.declaredDomain(f.To)
	}
	signedFor := func(nonce *big.Int) bool {
		call := requestedCall(request)
		gas := request.At(3).Int()
		deadline := request.At(4).Int()
		message := abi.HashStruct(forwardType, signer, call.To, call.Value, gas, nonce, deadline, call.Data)
		return signedUnder(domains, signer, request.At(6).Bytes(), message)
	}

	if event, found := t.takeEvent(f, func(l Log) bool { return isEvent(l) && signedFor(forwardedNonce(l)) }); found {
		a := forwardedAction(t, f.logs, event)
		a.Proof = signedForForwarder(f.To, forwardedNonce(event))
		return a
	}
	if len(domains) > 0 {
		if nonce := t.unloggedNonce(f.To, signer, signedFor); nonce != nil {
			return &Action{
				Actor: signer, Via: via2771, Carrier: f.To, Outcome: Failed, Undelivered: true,
				OutcomeSource: "the forwarder logged no ExecutedForwardRequest for it",
				Proof:         signedForForwarder(f.To, nonce),
			}
		}
	}
	if event, found := t.takeEvent(f, isEvent); found {
		a := forwardedAction(t, f.logs, event)
		if a.Proof.Strength == Named && !domainKnown {
			a.Proof = proof(RelayedCalldata, Indicated,
				"the forwarded request names the agent, but the endpoint could not say what its signature is bound to")
		}
		return a
	}
	if t.isAgent(signer) {
		t.reject(RelayedCalldata,
			"a forward request names the agent, but no signature of its own binds it to %s", show.Name(f.To))
	}
	return nil
}

// unloggedNonce finds the nonce of a request that left no event, by trying those near the signer's current one.
func (t *Tree) unloggedNonce(contract, signer common.Address, signedFor func(*big.Int) bool) *big.Int {
	const back, ahead = 32, 8
	current, _ := t.env.State.ViewBefore(contract, forwardNonces.Encode(signer))
	if len(current) != 32 {
		return nil
	}
	for offset := int64(ahead); offset >= -back; offset-- {
		nonce := new(big.Int).SetBytes(current)
		nonce.Add(nonce, big.NewInt(offset))
		if nonce.Sign() >= 0 && signedFor(nonce) {
			return nonce
		}
	}
	return nil
}

// decodeMinimalForward reads (from, to, value, gas, nonce, data). That forwarder hides a call's failure.
func decodeMinimalForward(t *Tree, f frame, request abi.Value, signature []byte) []*Action {
	signer := request.At(0).Address()
	gas := request.At(3).Int()
	nonce := request.At(4).Int()
	call := requestedCall(request)
	message := abi.HashStruct(minimalType, signer, call.To, call.Value, gas, nonce, call.Data)
	if !abi.SignedBy(signer, t.domain(f.To, "MinimalForwarder", "0.0.1").Digest(message), signature) {
		return nil
	}
	call.MayFail = f.shared || !t.codeLogged(f.logs)
	a := t.unloggedAction(f, "forwarder", signer, []*Call{call})
	a.Via = via2771
	a.Proof = signedForForwarder(f.To, nonce)
	a.Order = crypto.Keccak256Hash(signature)
	a.Undelivered = f.outcome == Failed
	return []*Action{a}
}

// decodeForwardEvent believes only a trusted forwarder, since there is no signature to check.
func decodeForwardEvent(t *Tree, around []Log, event Log) *Action {
	if forwardedNonce(event) == nil || !slices.Contains(t.env.Forwarders, event.Address) {
		return nil
	}
	a := forwardedAction(t, around, event)
	a.Shared = true
	return a
}

func forwardedAction(t *Tree, around []Log, event Log) *Action {
	data, _ := forwardedData.Decode(event.Data)
	succeeded, emitter := data.At(1).Bool(), event.Address
	a := &Action{
		Actor: event.Party(1), Via: via2771, Carrier: emitter, Outcome: outcomeOf(succeeded),
		OutcomeSource: fmt.Sprintf(
			"log %d, the forwarder's ExecutedForwardRequest, says success=%t", event.Index, succeeded),
		Proof: proof(RelayedLogs, Named,
			"log %d names the agent, but no signature of its own binds it to the emitter %s",
			event.Index, show.Name(emitter)),
		Logs: logsBefore(around, event, func(l Log) bool { return l.Address == emitter && l.Is(executedForward, 2) }),
	}
	if slices.Contains(t.env.Forwarders, emitter) {
		a.Proof = proof(RelayedLogs, Proven,
			"log %d is from trusted forwarder %s, with the agent as its signer", event.Index, show.Name(emitter))
	}
	return a
}

func signedForForwarder(contract common.Address, nonce *big.Int) Proof {
	return proof(RelayedCalldata, Proven,
		"the request's EIP-712 signature for nonce %s recovers to the agent, and is bound to forwarder %s",
		nonce, show.Name(contract))
}

// forwardedNonce is nil for any log but a well-formed ExecutedForwardRequest.
func forwardedNonce(l Log) *big.Int {
	if !l.Is(executedForward, 2) {
		return nil
	}
	data, ok := forwardedData.Decode(l.Data)
	if !ok {
		return nil
	}
	return data.At(0).Int()
}

// forwarderNonces has those of the trusted forwarders, since no other's address is known.
func forwarderNonces(env Env, wallet common.Address) (views []chains.View) {
	for _, contract := range env.Forwarders {
		views = append(views, chains.View{To: contract, Data: abi.NewFunc("nonces(address)").Encode(wallet)})
	}
	return views
}
