package wrapper

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
)

const via0x = "0x"

// zeroEx is a gasless trade: at a Settler, or before those at the Exchange Proxy.
var zeroEx = descriptor{
	name:            "0x",
	routes:          []Route{{Via: via0x, CarrierRole: "0x Exchange Proxy"}},
	decodeCall:      decodeSettlerCall,
	decodeLog:       decodeProxyEvent,
	sweptByTransfer: true,
	signedForms:     []abi.Func{executeMetaTxn, executeSwap},
	ownHash:         &ownHash{topics: []common.Hash{metaTransaction, otcOrderFilled}, read: proxyHash, unindexed: true},
}

var (
	exchangeProxies = addresses(
		"0xDef1C0ded9bec7F1a1670819833240f027b25EfF",
		"0xDEF1ABE32c034e558Cdd535791643C58a13aCC10", // OP
	)

	metaTransaction     = abi.Topic("MetaTransactionExecuted(bytes32,bytes4,address,address)")
	metaTransactionData = abi.NewTypes("(bytes32,address,address)")
	otcOrderFilled      = abi.Topic("OtcOrderFilled(bytes32,address,address,address,address,uint128,uint128)")
	otcOrderData        = abi.NewTypes("(bytes32,address,address,address,address,uint128,uint128)")
	transformed         = abi.Topic("TransformedERC20(address,address,address,uint256,uint256)")
	transformedData     = abi.NewTypes("(address,address,uint256,uint256)")

	// executeMetaTxn takes (receiver, bought token, least amount), the steps, a tag, the signer and its signature.
	executeMetaTxn = abi.NewFunc("executeMetaTxn((address,address,uint256),bytes[],bytes32,address,bytes)")
	// executeSwap is a trade that its taker sends. Its first address, too, is only who is paid.
	executeSwap = abi.NewFunc("execute((address,address,uint256),bytes[],bytes32)")
)

const (
	slippageType           = "Slippage(address recipient,address buyToken,uint256 minAmountOut)"
	slippageAndActionsType = "SlippageAndActions(" +
		"address recipient,address buyToken,uint256 minAmountOut,bytes[] actions)"
)

func proxyHash(l chains.Log) common.Hash {
	isOrders := l.Is(metaTransaction, 2) || l.Is(otcOrderFilled, 1)
	if !isOrders || len(l.Data) < common.HashLength || !slices.Contains(exchangeProxies, l.Address) {
		return common.Hash{}
	}
	return common.Hash(l.Data)
}

func decodeProxyEvent(t *Tree, around []Log, event Log) *Action {
	var a *Action
	if data, ok := eventData(event, metaTransaction, 2, metaTransactionData); ok {
		a = filledOrder(via0x, "a MetaTransactionExecuted", event, data.At(1).Address(), data.At(0).Hash())
	} else if data, ok := eventData(event, otcOrderFilled, 1, otcOrderData); ok && t.isAgent(data.At(2).Address()) {
		// A taker that is not the agent may be a contract on the way of someone's trade.
		a = filledOrder(via0x, "an OtcOrderFilled", event, data.At(2).Address(), data.At(0).Hash())
	} else {
		return nil
	}
	if !slices.Contains(exchangeProxies, event.Address) {
		t.rejectEmitter(event, a.Actor, "0x's Exchange Proxy")
		return nil
	}
	isMetaTransaction := func(l Log) bool { return l.Address == event.Address && l.Is(metaTransaction, 2) }
	logs := logsBefore(around, event, isMetaTransaction)
	t.pickOwners(a, logs)
	for _, l := range logs {
		if l.Address != event.Address {
			continue
		}
		if l.Is(otcOrderFilled, 1) && event.Is(metaTransaction, 2) {
			t.used[l.Index] = true // a step of this trade
		}
		data, ok := eventData(l, transformed, 2, transformedData)
		if ok && l.Party(1) == a.Actor && data.At(1).Address() == effects.NativePlaceholder {
			a.Fill.Bought = common.Address{}
			a.Fill.BoughtAmount = data.At(3).Int()
			a.Fill.Receiver = a.Actor
		}
	}
	return a
}

// decodeSettlerCall needs the agent's signature, since 0x deploys a new Settler every few weeks.
func decodeSettlerCall(t *Tree, f frame) []*Action {
	args, ok := executeMetaTxn.Decode(f.Data)
	if !ok || !t.isAgent(args.At(3).Address()) || len(args.At(1).Items()) == 0 {
		return nil
	}
	owner := args.At(3).Address()
	p, digest := t.signedSettlerPermit(f, args)
	if digest == (common.Hash{}) {
		t.reject(RelayedCalldata,
			"a 0x trade names the agent, but no signature of its own binds it to %s", show.Name(f.To))
		return nil
	}
	a := &Action{
		Actor: owner, Via: via0x, Carrier: f.To, Role: "0x Settler", Fill: &Fill{}, picked: true,
		Hash: digest, Order: digest,
		Proof: proof(RelayedCalldata, Proven,
			"the trade's Permit2 signature is the agent's, and is bound to Settler %s", show.Name(f.To)),
	}
	t.pickSettled(a, f, p, args.At(0))
	// Every trade takes the token that it sells, so a call that took none has not run.
	a.Outcome = outcomeOf(a.Fill.SoldAmount != nil)
	a.Undelivered = a.Outcome == Failed
	return []*Action{a}
}

// pickSettled picks what the permit gave, and what the limit's receiver got.
func (t *Tree) pickSettled(a *Action, f frame, p permit, limit abi.Value) {
	sold := t.freeTransfers(f.logs, func(x transfer) bool {
		// If the call may have failed silently, only the very amount shows that it did not.
		return x.from == a.Actor && x.asset == p.token && (f.outcome != Unknown || x.amount.Cmp(p.amount) == 0)
	})
	if len(sold) == 0 {
		return
	}
	logs := f.logs
	if f.shared {
		_, logs = splitAt(logs, sold[0].Log)
	}
	receiver, asset := limit.At(0).Address(), assetOf(limit.At(1).Address())
	bought := t.freeTransfers(logs, func(x transfer) bool { return x.to == receiver && x.asset == asset })
	// Siblings log in order, so each takes the first that fits.
	if f.shared {
		sold = firstOf(sold)
		bought = firstOf(bought)
	}
	t.pickSold(a, sold)
	t.pickBought(a, bought)
}

// signedSettlerPermit finds the permit among the first step's arguments. Its place varies with the step
// and the release. digest is what the owner signed, and zero if it signed none.
func (t *Tree) signedSettlerPermit(f frame, args abi.Value) (p permit, digest common.Hash) {
	const lastPlace = 8
	owner := args.At(3).Address()
	signature := args.At(4).Bytes()
	limit := args.At(0)
	steps := args.At(1).Items()
	stepHashes := []byte{}
	for _, step := range steps {
		stepHashes = append(stepHashes, crypto.Keccak256(step.Bytes())...)
	}
	terms := []any{limit.At(0).Address(), limit.At(1).Address(), limit.At(2).Int()}
	witnesses := []witness{
		{
			"SlippageAndActions slippageAndActions)" + slippageAndActionsType + tokenPermissionsType,
			abi.HashStruct(slippageAndActionsType, append(slices.Clip(terms), stepHashes)...),
		},
		{"Slippage slippage)" + slippageType + tokenPermissionsType, abi.HashStruct(slippageType, terms...)},
	}
	first := steps[0].Bytes()
	for place := 1; place <= lastPlace && 4+place*common.HashLength+permitSize <= len(first); place++ {
		p = permitAt(first[4+place*common.HashLength:])
		// Asking a smart wallet costs a call, so a place must look like a permit first.
		isSold := func(x transfer) bool { return x.from == owner && x.asset == p.token }
		if place > 1 && len(t.freeTransfers(f.logs, isSold)) == 0 {
			continue
		}
		for _, w := range witnesses {
			digest = t.permitDigest([]permit{p}, false, f.To, w)
			if t.signs(owner, digest, signature) {
				return p, digest
			}
		}
	}
	return permit{}, common.Hash{}
}
