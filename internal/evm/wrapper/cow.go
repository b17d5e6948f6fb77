package wrapper

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/orders"
	"github.com/reckon/reckon/internal/render/show"
)

const viaCoW = "cow"

// cow is one order of a CoW Protocol settlement.
var cow = descriptor{
	name:      "CoW Protocol",
	routes:    []Route{{Via: viaCoW, SenderRole: "solver", CarrierRole: "CoW settlement"}},
	decodeLog: decodeTrade,
	events:    []event{{topic: cowTrade, wallet: inTopic1, successOnly: true}},
	ownHash: &ownHash{
		topics:   []common.Hash{cowTrade},
		read:     tradeHash,
		emitters: func(Env) []common.Address { return []common.Address{cowSettlement} },
	},
}

var (
	cowSettlement = common.HexToAddress("0x9008D19f58AAbD9eD0D60971565AA8510560ab41")
	// ethFlows own the orders that are paid in ether: the current contract, and the one before it.
	ethFlows = addresses("0xbA3cB449bD2B4ADddBc894D8697F5170800EAdeC", "0x40A50cf069e992AA4536211B23F286eF88752187")

	cowTrade      = abi.Topic("Trade(address,address,address,uint256,uint256,uint256,bytes)")
	cowTradeData  = abi.NewTypes("(address,address,uint256,uint256,uint256,bytes)")
	cowSettle     = abi.Topic("settle(" + cowTradeParams + ",(address,uint256,bytes)[][3])").Bytes()[:4]
	cowTrades     = abi.NewTypes("(" + cowTradeParams + ")")
	ethFlowOrders = abi.NewFunc("orders(bytes32)")
)

// cowTradeParams are settle's first: the tokens, their prices, and the trades.
const cowTradeParams = "address[],uint256[]," +
	"(uint256,uint256,address,uint256,uint256,uint32,bytes32,uint256,uint256,uint256,bytes)[]"

const cowOrderType = "Order(address sellToken,address buyToken,address receiver,uint256 sellAmount," +
	"uint256 buyAmount,uint32 validTo,bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable," +
	"string sellTokenBalance,string buyTokenBalance)"

// TermsOfUID is nil unless the id is CoW's. No other venue's says when its order expires.
func TermsOfUID(uid []byte) *orders.Terms { return orders.CoW(cowSettlement, uid) }

// readTrade is false for any log but a well-formed Trade, whoever emitted it.
func readTrade(l chains.Log) (data abi.Value, hash common.Hash, ok bool) {
	if !l.Is(cowTrade, 2) {
		return abi.Value{}, common.Hash{}, false
	}
	data, ok = cowTradeData.Decode(l.Data)
	if !ok || len(data.At(5).Bytes()) < common.HashLength {
		return abi.Value{}, common.Hash{}, false
	}
	// An order's uid is its hash, its owner and its expiry.
	return data, common.Hash(data.At(5).Bytes()), true
}

func tradeHash(l chains.Log) common.Hash {
	if l.Address != cowSettlement {
		return common.Hash{}
	}
	_, hash, _ := readTrade(l)
	return hash
}

func decodeTrade(t *Tree, around []Log, event Log) *Action {
	data, hash, ok := readTrade(event.Log)
	if !ok {
		return nil
	}
	owner := event.Party(1)
	if event.Address != cowSettlement {
		t.rejectEmitter(event, owner, "CoW's settlement contract")
		return nil
	}
	a := filledOrder(viaCoW, "a Trade", event, owner, hash)
	fill := a.Fill
	fill.Sold = data.At(0).Address()
	fill.SoldAmount = data.At(2).Int()
	fill.Bought = assetOf(data.At(1).Address())
	fill.BoughtAmount = data.At(3).Int()

	// A settlement logs all its trades, and then takes what each sold, and then pays what each bought.
	_, after := splitAt(around, event)
	t.pickPayout(a, after)
	if slices.Contains(ethFlows, owner) {
		t.findPlacer(a, event)
		return a
	}
	t.pick(a, lastOf(t.freeTransfers(after, func(x transfer) bool {
		return x.from == owner && x.to == cowSettlement && x.asset == fill.Sold && x.amount.Cmp(fill.SoldAmount) == 0
	})))
	return a
}

// pickPayout finds whom the order paid. A Trade does not say.
func (t *Tree) pickPayout(a *Action, logs []Log) {
	fill := a.Fill
	payouts := t.freeTransfers(logs, func(x transfer) bool {
		return x.from == cowSettlement && x.asset == fill.Bought && x.amount.Cmp(fill.BoughtAmount) == 0
	})
	receiver, known := t.cowReceiver(a.Hash)
	receiver = cmp.Or(receiver, a.Actor)
	if known || slices.ContainsFunc(payouts, paidTo(receiver)) {
		payouts = slices.DeleteFunc(payouts, func(x transfer) bool { return x.to != receiver })
	} else if len(payouts) == 1 {
		receiver = payouts[0].to
	} else {
		fill.Bought, fill.BoughtAmount = common.Address{}, nil
		return
	}
	fill.Receiver = receiver
	t.pick(a, lastOf(payouts))
}

// cowReceiver reads the order with this hash from the calldata, where a solver's own contract may have wrapped it.
// The receiver is zero for the owner.
func (t *Tree) cowReceiver(hash common.Hash) (receiver common.Address, known bool) {
	const maxSettlements = 4
	domain := t.domain(cowSettlement, "Gnosis Protocol", "v2")
	rest := t.Root.Calls[0].Data
	for range maxSettlements {
		_, rest, _ = bytes.Cut(rest, cowSettle)
		args, ok := cowTrades.Decode(rest)
		if !ok {
			continue
		}
		tokens := args.At(0).Items()
		for _, trade := range args.At(2).Items() {
			if domain.Digest(hashCoWOrder(tokens, trade)) == hash {
				return trade.At(2).Address(), true
			}
		}
	}
	return common.Address{}, false
}

// hashCoWOrder is zero for a trade that points outside the list of tokens.
func hashCoWOrder(tokens []abi.Value, trade abi.Value) common.Hash {
	sell := trade.At(0).Int()
	buy := trade.At(1).Int()
	count := big.NewInt(int64(len(tokens)))
	if sell.Cmp(count) >= 0 || buy.Cmp(count) >= 0 {
		return common.Hash{}
	}
	flags := trade.At(8).Int().Uint64()
	kind := []string{"sell", "buy"}[flags&1]
	partiallyFillable := new(big.Int).SetUint64(flags >> 1 & 1)
	sellBalance := []string{"erc20", "erc20", "external", "internal"}[flags>>2&3]
	buyBalance := []string{"erc20", "internal"}[flags>>4&1]
	return abi.HashStruct(cowOrderType,
		tokens[sell.Int64()].Address(), tokens[buy.Int64()].Address(), trade.At(2).Address(),
		trade.At(3).Int(), trade.At(4).Int(), trade.At(5).Int(), trade.At(6).Hash(), trade.At(7).Int(),
		[]byte(kind), partiallyFillable, []byte(sellBalance), []byte(buyBalance))
}

// findPlacer gives an order that the ETH-flow contract owns to the wallet that placed it.
func (t *Tree) findPlacer(a *Action, event Log) {
	contract := a.Actor
	a.Fill.Sold = common.Address{}
	a.Prepaid = true
	// Asking costs a call, which a neighbour's order is not worth.
	isReported := t.env.Reported == a.Hash && len(t.env.Agents) > 0
	if !t.isAgent(a.Fill.Receiver) && !isReported {
		return
	}
	result, known := t.env.State.ViewBefore(contract, ethFlowOrders.Encode(a.Hash))
	var placer common.Address
	if len(result) >= common.HashLength {
		placer = common.BytesToAddress(result[:common.HashLength])
	}
	// A refund overwrites the placer, and the latest state may have answered for one that is gone.
	if known && placer != (common.Address{}) && placer != common.MaxAddress {
		a.Actor = placer
		a.Proof = proof(RelayedLogs, Proven,
			"log %d is a Trade for CoW's ETH-flow contract %s, which has the agent as the order's owner",
			event.Index, show.Name(contract))
	} else if t.isAgent(a.Fill.Receiver) {
		a.Actor = a.Fill.Receiver
		a.Proof = proof(RelayedLogs, Indicated,
			"log %d is a Trade for CoW's ETH-flow contract that pays the agent, "+
				"but the endpoint could not say who placed the order", event.Index)
	}
}
