package wrapper

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

const forwardRequest = "(address,address,uint256,uint256,uint48,bytes,bytes)"

var (
	forwardOne     = abi.NewFunc("execute(" + forwardRequest + ")")
	forwardBatch   = abi.NewFunc("executeBatch(" + forwardRequest + "[],address)")
	forwardMinimal = abi.NewFunc("execute((address,address,uint256,uint256,uint256,bytes),bytes)")
	forwardNonces  = abi.NewFunc("nonces(address)")

	executedForward = abi.Topic("ExecutedForwardRequest(address,uint256,bool)")
	forwardedData   = abi.NewTypes("(uint256,bool)")
)

// A request that left no event has no nonce on record, so those near the signer's current one are tried.
const (
	noncesBack  = 32
	noncesAhead = 8
)

// forwarder decodes OpenZeppelin's ERC-2771 forwarders.
type forwarder struct{}

func (w forwarder) unwrap(t *Tree, f frame) (actions []*Action) {
	if args, ok := forwardMinimal.Decode(f.Data); ok {
		return w.minimal(t, f, args.At(0), args.At(1).Bytes())
	}
	var requests []abi.Value
	if args, ok := forwardOne.Decode(f.Data); ok {
		requests = args.Items()
	} else if args, ok := forwardBatch.Decode(f.Data); ok {
		requests = args.At(0).Items()
	}
	for _, request := range requests {
		if a := w.request(t, f, request); a != nil {
			a.Role, a.Order = "forwarder", crypto.Keccak256Hash(request.At(6).Bytes())
			a.Calls = []*Call{{To: request.At(1).Address(), Value: request.At(2).Int(), Data: request.At(5).Bytes()}}
			actions = append(actions, a)
		}
	}
	return actions
}

func (forwarder) request(t *Tree, f frame, request abi.Value) *Action {
	signer := request.At(0).Address()
	isEvent := func(l Log) bool { return l.Address == f.To && forwardedNonce(l) != nil && l.Party(1) == signer }
	f.shared = true // requests log in order
	var domains []abi.Domain
	checkable := false
	if t.cares(signer) {
		domains, checkable = t.declaredDomain(f.To)
	}
	signedFor := func(nonce *big.Int) bool {
		return signedUnder(domains, signer, request.At(6).Bytes(), abi.HashStruct(
			"ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,uint48 deadline,bytes data)",
			signer, request.At(1).Address(), request.At(2).Int(), request.At(3).Int(), nonce, request.At(4).Int(), request.At(5).Bytes()))
	}

	if event, found := t.take(f, func(l Log) bool { return isEvent(l) && signedFor(forwardedNonce(l)) }); found {
		a := forwarded(t, f.logs, event)
		a.Proof = signedForForwarder(f.To, forwardedNonce(event))
		return a
	}
	if nonce := t.unloggedNonce(f.To, signer, len(domains) > 0, signedFor); nonce != nil {
		return &Action{
			Actor: signer, Via: Via2771, Carrier: f.To, Outcome: Failed, Undelivered: true,
			Reading: "the forwarder logged no ExecutedForwardRequest for it", Proof: signedForForwarder(f.To, nonce),
		}
	}
	if event, found := t.take(f, isEvent); found {
		a := forwarded(t, f.logs, event)
		if a.Proof.Strength == Named && !checkable {
			a.Proof = Proof{RelayedCalldata, Indicated, "the forwarded request names the agent, but the endpoint could not say what its signature is bound to"}
		}
		return a
	}
	if t.cares(signer) {
		t.doubt(RelayedCalldata, "a forward request names the agent, but no signature of its own binds it to %s", show.Short(f.To))
	}
	return nil
}

func (t *Tree) unloggedNonce(contract, signer common.Address, worthTrying bool, signedFor func(*big.Int) bool) *big.Int {
	if !worthTrying {
		return nil
	}
	word, _ := t.env.State.ViewBefore(contract, forwardNonces.Encode(signer))
	if len(word) != 32 {
		return nil
	}
	for offset := int64(noncesAhead); offset >= -noncesBack; offset-- {
		nonce := new(big.Int).SetBytes(word)
		if nonce.Add(nonce, big.NewInt(offset)).Sign() >= 0 && signedFor(nonce) {
			return nonce
		}
	}
	return nil
}

// minimal decodes the 4.x MinimalForwarder, which logs nothing and hides failures.
func (forwarder) minimal(t *Tree, f frame, request abi.Value, signature []byte) []*Action {
	signer, nonce := request.At(0).Address(), request.At(4).Int()
	call := &Call{To: request.At(1).Address(), Value: request.At(2).Int(), Data: request.At(5).Bytes()}
	domain := abi.Domain{Name: "MinimalForwarder", Version: "0.0.1", ChainID: t.env.ChainID, Contract: f.To}
	message := abi.HashStruct("ForwardRequest(address from,address to,uint256 value,uint256 gas,uint256 nonce,bytes data)",
		signer, call.To, call.Value, request.At(3).Int(), nonce, call.Data)
	if !abi.SignedBy(signer, domain.Digest(message), signature) {
		return nil
	}
	call.MayFail = f.shared || !t.codeLogged(f.logs)
	a := t.silent(f, "forwarder", signer, []*Call{call})
	a.Via, a.Proof = Via2771, signedForForwarder(f.To, nonce)
	a.Order, a.Undelivered = crypto.Keccak256Hash(signature), f.outcome == Failed
	return []*Action{a}
}

func (forwarder) witness(t *Tree, around []Log, event Log) *Action {
	if forwardedNonce(event) == nil || !slices.Contains(t.env.Forwarders, event.Address) {
		return nil
	}
	a := forwarded(t, around, event)
	a.Shared = true
	return a
}

func forwarded(t *Tree, around []Log, event Log) *Action {
	data, _ := forwardedData.Decode(event.Data)
	succeeded := data.At(1).Bool()
	a := &Action{
		Actor: event.Party(1), Via: Via2771, Carrier: event.Address, Outcome: outcomeOf(succeeded),
		Reading: fmt.Sprintf("log %d, the forwarder's ExecutedForwardRequest, says success=%t", event.Index, succeeded),
		Proof: Proof{RelayedLogs, Named, fmt.Sprintf(
			"log %d names the agent, but no signature of its own binds it to the emitter %s", event.Index, show.Short(event.Address))},
		Logs: since(around, event, func(l Log) bool { return l.Address == event.Address && l.Is(executedForward, 2) }),
	}
	if slices.Contains(t.env.Forwarders, event.Address) {
		a.Proof = Proof{RelayedLogs, Proven, fmt.Sprintf(
			"log %d is from trusted forwarder %s, with the agent as its signer", event.Index, show.Short(event.Address))}
	}
	return a
}

func signedForForwarder(contract common.Address, nonce *big.Int) Proof {
	return Proof{RelayedCalldata, Proven, fmt.Sprintf(
		"the request's EIP-712 signature for nonce %s recovers to the agent, and is bound to forwarder %s", nonce, show.Short(contract))}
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
