package wrapper

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/orders"
	"github.com/reckon/reckon/internal/render/show"
)

const via3009 = "eip-3009"

// authorizedTransfer is EIP-3009, by which x402 payments settle.
var authorizedTransfer = descriptor{
	name:       "EIP-3009",
	routes:     []Route{{Via: via3009, CarrierIsTarget: true}},
	decodeCall: decodeAuthorization,
	decodeLog:  decodeAuthorizationEvent,
	events:     []event{{topic: authorizationUsed, wallet: inTopic1, successOnly: true}},
}

// Each form takes the signed fields, and then the signature: as v, r and s, or as bytes.
const (
	authorizationParams = "address,address,uint256,uint256,uint256,bytes32"
	authorizationFields = "(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
)

var (
	authorizationUsed  = abi.Topic("AuthorizationUsed(address,bytes32)")
	authorizationForms = []abi.Func{
		abi.NewFunc("transferWithAuthorization(" + authorizationParams + ",uint8,bytes32,bytes32)"),
		abi.NewFunc("transferWithAuthorization(" + authorizationParams + ",bytes)"),
		abi.NewFunc("receiveWithAuthorization(" + authorizationParams + ",uint8,bytes32,bytes32)"),
		abi.NewFunc("receiveWithAuthorization(" + authorizationParams + ",bytes)"),
	}
)

func decodeAuthorization(t *Tree, f frame) []*Action {
	for _, form := range authorizationForms {
		if args, ok := form.Decode(f.Data); ok {
			return []*Action{authorizedPayment(t, f, form.Name, args)}
		}
	}
	return nil
}

func authorizedPayment(t *Tree, f frame, funcName string, args abi.Value) *Action {
	payer := args.At(0).Address()
	to := args.At(1).Address()
	amount := args.At(2).Int()
	nonce := args.At(5).Hash()
	a := &Action{
		Actor: payer, Via: via3009, Carrier: f.To, Role: "token", Outcome: f.outcome, Logs: f.logs, Shared: f.shared,
		Calls: []*Call{{To: f.To, Value: new(big.Int), Data: abi.Transfer.Encode(to, amount)}},
		Order: crypto.Keccak256Hash(f.To[:], payer[:], nonce[:]),
		Terms: orders.Authorization(f.To, payer, nonce, args.At(4).Int()),
		Proof: proof(RelayedCalldata, Named,
			"the authorization names the agent as payer, but no signature of its own binds it to %s", show.Name(f.To)),
	}
	event, used := t.takeEvent(f, func(l Log) bool {
		return l.Address == f.To && l.Is(authorizationUsed, 3) && l.Party(1) == payer && l.Topics[2] == nonce
	})
	if f.outcome == Unknown {
		a.Outcome = outcomeOf(used)
		a.OutcomeSource = fmt.Sprintf("the token logged the authorization as used: %t", used)
	}
	a.Undelivered = a.Outcome == Failed
	if !t.isAgent(payer) {
		return a
	}
	typeText := strings.ToUpper(funcName[:1]) + funcName[1:] + authorizationFields
	message := abi.HashStruct(typeText, payer, to, amount, args.At(3).Int(), args.At(4).Int(), nonce)
	domains, signature := t.tokenDomains(f.To), authorizationSignature(args)
	isAccepted := func(d abi.Domain) bool { return t.accepts(payer, d.Digest(message), signature) }
	switch {
	case signedUnder(domains, payer, signature, message):
		a.Proof = proof(RelayedCalldata, Proven,
			"the authorization's EIP-712 signature recovers to the agent, and is bound to token %s", show.Name(f.To))
	case used && t.trusts(f.To):
		a.Proof = authorizationProof(event)
	case slices.ContainsFunc(domains, isAccepted):
		a.Proof = proof(RelayedCalldata, Proven,
			"the agent's own account accepts the authorization's signature, which is bound to token %s",
			show.Name(f.To))
	}
	return a
}

func authorizationProof(event Log) Proof {
	return proof(RelayedLogs, Proven,
		"log %d is AuthorizationUsed from %s, the claimed token or a well-known one, with the agent as payer",
		event.Index, show.Name(event.Address))
}

// decodeAuthorizationEvent finds a payment behind a facilitator's own contract.
func decodeAuthorizationEvent(t *Tree, around []Log, event Log) *Action {
	if !event.Is(authorizationUsed, 3) {
		return nil
	}
	token := event.Address
	payer := event.Party(1)
	nonce := event.Topics[2]
	if !t.trusts(token) {
		t.rejectEmitter(event, payer, "the claimed token or a well-known one")
		return nil
	}
	a := &Action{
		Actor: payer, Via: via3009, Carrier: token, Outcome: Succeeded, Proof: authorizationProof(event),
		Order: crypto.Keccak256Hash(token[:], payer[:], nonce[:]), Logs: []Log{event}, picked: true,
	}
	// Most tokens log the transfer just after the event, and some just before.
	before, after := splitAt(around, event)
	isPayment := func(x transfer) bool { return x.asset == token && x.from == payer }
	payment := t.freeTransfers(after[:min(1, len(after))], isPayment)
	if len(payment) == 0 {
		payment = t.freeTransfers(before[max(1, len(before))-1:], isPayment)
	}
	t.pick(a, payment)
	for _, x := range payment {
		a.Calls = []*Call{{To: token, Value: new(big.Int), Data: abi.Transfer.Encode(x.to, x.amount)}}
	}
	return a
}

func authorizationSignature(args abi.Value) []byte {
	if len(args.Items()) == 7 {
		return args.At(6).Bytes()
	}
	v := args.At(6).Int()
	r := args.At(7).Hash()
	s := args.At(8).Hash()
	return slices.Concat(r[:], s[:], []byte{byte(v.Uint64())})
}
