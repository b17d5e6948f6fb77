package wrapper

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	viaStation = "gas-station"
	via7702    = "eip-7702"
)

// station is an order for Turnkey's gas delegate, sent through a station or straight to the delegating wallet.
var station = descriptor{
	name:         "Turnkey gas station",
	routes:       []Route{{Via: viaStation}, {Via: via7702}},
	decodeCall:   decodeStationCall,
	sweptByNonce: true,
	isContract:   isStation,
	signedForms:  slices.Concat(singleOrder.atStation, approvingOrder.atStation),
}

// Stations are Turnkey's gas stations, the current one first.
var Stations = []common.Address{
	common.HexToAddress("0x5af5194b4b0909eb978e3cf1e25333852277f07d"),
	common.HexToAddress("0x1cbbd58e521e1133f09e2ba207e3e75c4db404d5"),
	common.HexToAddress("0x00000000008c57a1ce37836a5e9d36759d070d8c"),
}

func isStation(env Env, a common.Address) bool {
	return slices.Contains(Stations, a) || slices.Contains(env.Stations, a)
}

// An order's last argument starts with a header: a signature, a nonce and a deadline.
const (
	nonceOffset    = 65
	deadlineOffset = 81
	headerSize     = 85
)

// An order is what a wallet signed for its EIP-7702 delegate to do.
type order struct {
	header   []byte
	calls    []*Call
	typeText string
	fields   []any // the signed fields that follow the nonce and deadline
}

func (o order) nonce() *big.Int { return new(big.Int).SetBytes(o.header[nonceOffset:deadlineOffset]) }

func (o order) signedBy(t *Tree, wallet common.Address) bool {
	deadline := new(big.Int).SetBytes(o.header[deadlineOffset:])
	message := abi.HashStruct(o.typeText, append([]any{o.nonce(), deadline}, o.fields...)...)
	return abi.SignedBy(wallet, t.domain(wallet, "TKGasDelegate", "1.1").Digest(message), o.header[:nonceOffset])
}

// An orderForm is one of the delegate's functions. A station takes the same
// arguments after the wallet's address.
type orderForm struct {
	atStation, atWallet []abi.Func
	read                func(args []abi.Value, data []byte) order
}

var (
	singleOrder    = newOrderForm("execute", "address,uint256", readSingleOrder)
	batchOrder     = newOrderForm("executeBatch", "(address,uint256,bytes)[]", readBatchOrder)
	approvingOrder = newOrderForm("approveThenExecute", "address,uint256,address,address,uint256", readApprovingOrder)
)

func newOrderForm(name, params string, read func([]abi.Value, []byte) order) orderForm {
	form := orderForm{read: read}
	for _, name := range []string{name, name + "Returns"} {
		form.atStation = append(form.atStation, abi.NewFunc(name+"(address,"+params+",bytes)"))
		form.atWallet = append(form.atWallet, abi.NewFunc(name+"("+params+",bytes)"))
	}
	return form
}

func (form orderForm) parse(args []abi.Value) (order, bool) {
	packed := args[len(args)-1].Bytes()
	if len(packed) < headerSize {
		return order{}, false
	}
	o := form.read(args, packed[headerSize:])
	o.header = packed[:headerSize]
	return o, true
}

func readSingleOrder(args []abi.Value, data []byte) order {
	call := &Call{To: args[0].Address(), Value: args[1].Int(), Data: data}
	return order{
		calls:    []*Call{call},
		typeText: "Execution(uint128 nonce,uint32 deadline,address to,uint256 value,bytes data)",
		fields:   []any{call.To, call.Value, data},
	}
}

func readBatchOrder(args []abi.Value, _ []byte) order {
	const callType = "Call(address to,uint256 value,bytes data)"
	calls := callsOf(args[0])
	hashes := []byte{}
	for _, call := range calls {
		hashes = append(hashes, abi.HashStruct(callType, call.To, call.Value, call.Data).Bytes()...)
	}
	return order{
		calls:    calls,
		typeText: "BatchExecution(uint128 nonce,uint32 deadline,Call[] calls)" + callType,
		fields:   []any{hashes},
	}
}

func readApprovingOrder(args []abi.Value, data []byte) order {
	call := &Call{To: args[0].Address(), Value: args[1].Int(), Data: data}
	token := args[2].Address()
	spender := args[3].Address()
	amount := args[4].Int()
	approve := &Call{To: token, Value: new(big.Int), Data: abi.Approve.Encode(spender, amount)}
	return order{
		calls: []*Call{approve, call},
		typeText: "ApproveThenExecute(uint128 nonce,uint32 deadline,address erc20Contract,address spender," +
			"uint256 approveAmount,address to,uint256 value,bytes data)",
		fields: []any{token, spender, amount, call.To, call.Value, data},
	}
}

func decodeStationCall(t *Tree, f frame) []*Action {
	for _, form := range []orderForm{singleOrder, batchOrder, approvingOrder} {
		if args, ok := decodeAny(f.Data, form.atStation...); ok {
			return decodeSponsored(t, f, form, args.At(0).Address(), args.Items()[1:])
		}
		if args, ok := decodeAny(f.Data, form.atWallet...); ok {
			return decodeDelegated(t, f, form, args.Items())
		}
	}
	if isStation(t.env, f.To) && len(f.Data) > 22 && f.Data[21] == 0 {
		a := t.unloggedAction(f, "station", common.BytesToAddress(f.Data[1:21]), nil)
		a.Via = viaStation
		a.Proof = unsignedProof(a, "the station's packed calldata names the wallet at bytes 1-20")
		return []*Action{a}
	}
	return nil
}

func decodeSponsored(t *Tree, f frame, form orderForm, wallet common.Address, args []abi.Value) []*Action {
	o, ok := form.parse(args)
	if !ok {
		return nil
	}
	signed := t.isAgent(wallet) && o.signedBy(t, wallet)
	if !isStation(t.env, f.To) {
		if signed {
			t.reject(RelayedCalldata, "the calldata holds an order signed by the agent, "+
				"but %s is not a known gas sponsor, and signed calldata can be copied", show.Name(f.To))
		}
		return nil
	}
	a := orderAction(t, f, "station", wallet, o)
	a.Via = viaStation
	a.Proof = unsignedProof(a,
		"the station's first argument names the wallet, but the signature does not recover to it")
	if signed {
		a.Proof = proof(RelayedCalldata, Proven,
			"bytes 4-35 name the agent, the EIP-712 signature for nonce %s recovers to it, "+
				"and %s is a known gas sponsor",
			o.nonce(), show.Name(f.To))
	}
	return []*Action{a}
}

// decodeDelegated needs the signature whoever the wallet is: plain accounts share these selectors.
func decodeDelegated(t *Tree, f frame, form orderForm, args []abi.Value) []*Action {
	o, ok := form.parse(args)
	if !ok || !o.signedBy(t, f.To) {
		return nil
	}
	a := orderAction(t, f, "wallet", f.To, o)
	a.Via = via7702
	a.Proof = proof(RelayedCalldata, Proven,
		"the EIP-712 signature for nonce %s recovers to the agent, and was sent to the wallet that it was signed for",
		o.nonce())
	return []*Action{a}
}

func orderAction(t *Tree, f frame, role string, wallet common.Address, o order) *Action {
	a := t.unloggedAction(f, role, wallet, o.calls)
	a.Order = crypto.Keccak256Hash(o.header)
	a.Undelivered = f.outcome == Failed
	return a
}
