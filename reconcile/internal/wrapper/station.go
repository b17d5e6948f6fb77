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

// Stations are Turnkey's gas stations, the current one first.
var Stations = []common.Address{
	common.HexToAddress("0x5af5194b4b0909eb978e3cf1e25333852277f07d"),
	common.HexToAddress("0x1cbbd58e521e1133f09e2ba207e3e75c4db404d5"),
	common.HexToAddress("0x00000000008c57a1ce37836a5e9d36759d070d8c"),
}

func (t *Tree) isStation(a common.Address) bool {
	return slices.Contains(Stations, a) || slices.Contains(t.env.Stations, a)
}

// An order's last argument starts with a signature, a nonce and a deadline.
const (
	nonceOffset    = 65
	deadlineOffset = 81
	headerSize     = 85
)

// An order is what a wallet signed for its EIP-7702 delegate to do.
type order struct {
	calls    []*Call
	typeText string
	fields   []any // the signed fields that follow the nonce and deadline
}

// An orderForm is one of the delegate's functions. A station takes the same
// arguments after the wallet's address.
type orderForm struct {
	atStation, atWallet []abi.Func
	read                func(args []abi.Value, data []byte) order
}

func newOrderForm(name, params string, read func([]abi.Value, []byte) order) orderForm {
	form := orderForm{read: read}
	for _, name := range []string{name, name + "Returns"} {
		form.atStation = append(form.atStation, abi.NewFunc(name+"(address,"+params+",bytes)"))
		form.atWallet = append(form.atWallet, abi.NewFunc(name+"("+params+",bytes)"))
	}
	return form
}

const callType = "Call(address to,uint256 value,bytes data)"

var orderForms = []orderForm{
	newOrderForm("execute", "address,uint256", func(args []abi.Value, data []byte) order {
		call := &Call{To: args[0].Address(), Value: args[1].Int(), Data: data}
		return order{[]*Call{call}, "Execution(uint128 nonce,uint32 deadline,address to,uint256 value,bytes data)",
			[]any{call.To, call.Value, data}}
	}),
	newOrderForm("executeBatch", "(address,uint256,bytes)[]", func(args []abi.Value, _ []byte) order {
		calls, hashes := callsOf(args[0]), []byte{}
		for _, call := range calls {
			hashes = append(hashes, abi.HashStruct(callType, call.To, call.Value, call.Data).Bytes()...)
		}
		return order{calls, "BatchExecution(uint128 nonce,uint32 deadline,Call[] calls)" + callType, []any{hashes}}
	}),
	newOrderForm("approveThenExecute", "address,uint256,address,address,uint256", func(args []abi.Value, data []byte) order {
		call := &Call{To: args[0].Address(), Value: args[1].Int(), Data: data}
		token, spender, amount := args[2].Address(), args[3].Address(), args[4].Int()
		approve := &Call{To: token, Value: new(big.Int), Data: abi.Approve.Encode(spender, amount)}
		return order{[]*Call{approve, call},
			"ApproveThenExecute(uint128 nonce,uint32 deadline,address erc20Contract,address spender,uint256 approveAmount,address to,uint256 value,bytes data)",
			[]any{token, spender, amount, call.To, call.Value, data}}
	}),
}

// station decodes orders for Turnkey's gas delegate, sent through a station or
// straight to the delegating wallet.
type station struct{}

func (s station) unwrap(t *Tree, f frame) []*Action {
	for _, form := range orderForms {
		if args, ok := decodeAny(f.Data, form.atStation...); ok {
			return s.sponsored(t, f, form, args.At(0).Address(), args.Items()[1:])
		}
		if args, ok := decodeAny(f.Data, form.atWallet...); ok {
			return s.delegated(t, f, form, args.Items())
		}
	}
	if t.isStation(f.To) && len(f.Data) > 22 && f.Data[21] == 0 {
		a := t.silent(f, "station", common.BytesToAddress(f.Data[1:21]), nil)
		a.Via, a.Proof = ViaStation, acceptedBy(a, "the station's packed calldata names the wallet at bytes 1-20")
		return []*Action{a}
	}
	return nil
}

func (station) sponsored(t *Tree, f frame, form orderForm, wallet common.Address, args []abi.Value) []*Action {
	o, header, ok := form.parse(args)
	if !ok {
		return nil
	}
	signed := t.cares(wallet) && o.signedBy(wallet, t.env.ChainID, header)
	if !t.isStation(f.To) {
		if signed {
			t.doubt(RelayedCalldata, "the calldata holds an order signed by the agent, but %s is not a known station, and signed calldata can be copied", show.Short(f.To))
		}
		return nil
	}
	a := orderAction(t, f, "station", wallet, o, header)
	a.Via, a.Proof = ViaStation, acceptedBy(a, "the station's first argument names the wallet, but the signature does not recover to it")
	if signed {
		a.Proof = Proof{RelayedCalldata, Proven, fmt.Sprintf(
			"bytes 4-35 name the agent, the EIP-712 signature for nonce %s recovers to it, and %s is a known station",
			header.nonce(), show.Short(f.To))}
	}
	return []*Action{a}
}

// delegated needs the signature whoever the wallet is: plain accounts share these selectors.
func (station) delegated(t *Tree, f frame, form orderForm, args []abi.Value) []*Action {
	o, header, ok := form.parse(args)
	if !ok || !o.signedBy(f.To, t.env.ChainID, header) {
		return nil
	}
	a := orderAction(t, f, "wallet", f.To, o, header)
	a.Via, a.Proof = Via7702, Proof{RelayedCalldata, Proven, fmt.Sprintf(
		"the EIP-712 signature for nonce %s recovers to the agent, and was sent to the wallet that it was signed for", header.nonce())}
	return []*Action{a}
}

func orderAction(t *Tree, f frame, role string, wallet common.Address, o order, header orderHeader) *Action {
	a := t.silent(f, role, wallet, o.calls)
	a.Order, a.Undelivered = crypto.Keccak256Hash(header), f.outcome == Failed
	return a
}

// acceptedBy weighs a name without a signature: a known station succeeds only
// if the wallet accepted the order.
func acceptedBy(a *Action, detail string) Proof {
	if a.Outcome == Succeeded && !a.Inert {
		return Proof{RelayedCalldata, Indicated, detail}
	}
	return Proof{RelayedCalldata, Named, detail}
}

type orderHeader []byte

func (h orderHeader) nonce() *big.Int { return new(big.Int).SetBytes(h[nonceOffset:deadlineOffset]) }

func (form orderForm) parse(args []abi.Value) (order, orderHeader, bool) {
	packed := args[len(args)-1].Bytes()
	if len(packed) < headerSize {
		return order{}, nil, false
	}
	return form.read(args, packed[headerSize:]), packed[:headerSize], true
}

func (o order) signedBy(wallet common.Address, chainID uint64, h orderHeader) bool {
	fields := append([]any{h.nonce(), new(big.Int).SetBytes(h[deadlineOffset:])}, o.fields...)
	domain := abi.Domain{Name: "TKGasDelegate", Version: "1.1", ChainID: chainID, Contract: wallet}
	return abi.SignedBy(wallet, domain.Digest(abi.HashStruct(o.typeText, fields...)), h[:nonceOffset])
}
