package wrapper

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

var (
	authorizationUsed  = abi.Topic("AuthorizationUsed(address,bytes32)")
	authorizationForms = []abi.Func{
		abi.NewFunc("transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)"),
		abi.NewFunc("transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,bytes)"),
		abi.NewFunc("receiveWithAuthorization(address,address,uint256,uint256,uint256,bytes32,uint8,bytes32,bytes32)"),
		abi.NewFunc("receiveWithAuthorization(address,address,uint256,uint256,uint256,bytes32,bytes)"),
	}
)

// authorizedTransfer decodes EIP-3009, by which x402 payments settle.
type authorizedTransfer struct{}

func (w authorizedTransfer) unwrap(t *Tree, f frame) []*Action {
	for _, form := range authorizationForms {
		if args, ok := form.Decode(f.Data); ok {
			return []*Action{w.payment(t, f, form.Name, args)}
		}
	}
	return nil
}

func (authorizedTransfer) payment(t *Tree, f frame, name string, args abi.Value) *Action {
	payer, to, amount, nonce := args.At(0).Address(), args.At(1).Address(), args.At(2).Int(), args.At(5).Hash()
	a := &Action{
		Actor: payer, Via: Via3009, Carrier: f.To, Role: "token", Outcome: f.outcome, Logs: f.logs, Shared: f.shared,
		Calls: []*Call{{To: f.To, Value: new(big.Int), Data: abi.Transfer.Encode(to, amount)}},
		Order: crypto.Keccak256Hash(f.To[:], payer[:], nonce[:]),
		Proof: Proof{RelayedCalldata, Named, "the authorization names the agent as payer, but no signature of its own binds it to " + show.Short(f.To)},
	}
	if f.outcome == Unknown {
		_, used := t.take(f, func(l Log) bool {
			return l.Address == f.To && l.Is(authorizationUsed, 3) && l.Party(1) == payer && l.Topics[2] == nonce
		})
		a.Outcome, a.Reading = outcomeOf(used), fmt.Sprintf("the token logged the authorization as used: %t", used)
	}
	a.Undelivered = a.Outcome == Failed
	if !t.cares(payer) {
		return a
	}
	typeText := strings.ToUpper(name[:1]) + name[1:] + "(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)"
	message := abi.HashStruct(typeText, payer, to, amount, args.At(3).Int(), args.At(4).Int(), nonce)
	if signedUnder(t.tokenDomains(f.To), payer, authorizationSignature(args), message) {
		a.Proof = Proof{RelayedCalldata, Proven, "the authorization's EIP-712 signature recovers to the agent, and is bound to token " + show.Short(f.To)}
	}
	return a
}

func authorizationSignature(args abi.Value) []byte {
	if len(args.Items()) == 7 {
		return args.At(6).Bytes()
	}
	return slices.Concat(args.At(7).Hash().Bytes(), args.At(8).Hash().Bytes(), []byte{byte(args.At(6).Int().Uint64())})
}
