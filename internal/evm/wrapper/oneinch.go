package wrapper

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

const via1inch = "1inch"

var oneInchRoute = Route{Via: via1inch, SenderRole: "resolver", CarrierRole: "1inch router"}

// oneInch is a Fusion or limit order at router 6. Its event has only the order's hash, so the
// maker is read from the order in the calldata that has that hash.
var oneInch = descriptor{
	name:            "1inch router 6",
	routes:          []Route{oneInchRoute},
	decodeLog:       decodeOrderFilled,
	sweptByTransfer: true,
	ownHash:         &ownHash{topics: []common.Hash{orderFilled}, read: orderFilledHash, unindexed: true},
}

// oneInch5 is the same at router 5, whose event names the maker.
var oneInch5 = descriptor{
	name:      "1inch router 5",
	routes:    []Route{oneInchRoute},
	decodeLog: decodeOrderFilled5,
	events:    []event{{topic: orderFilled5, wallet: inTopic1, successOnly: true}},
	ownHash: &ownHash{
		topics:   []common.Hash{orderFilled5},
		read:     orderFilledHash5,
		emitters: func(Env) []common.Address { return []common.Address{oneInchRouter5} },
	},
}

var (
	oneInchRouters = addresses(
		"0x111111125421cA6dc452d289314280a0f8842A65",
		"0x5a705de8982235a7fa45bb83dcacf03a211389c7", // Robinhood
		"0x5281602adc446a94eb48d055f514a6d8d5bee176", // HyperEVM
	)
	oneInchRouter5 = common.HexToAddress("0x1111111254EEB25477B68fb85Ed929f73A960582")

	orderFilled  = abi.Topic("OrderFilled(bytes32,uint256)")
	orderFilled5 = abi.Topic("OrderFilled(address,bytes32,uint256)")

	limitOrderType = abi.Topic("Order(uint256 salt,address maker,address receiver,address makerAsset," +
		"address takerAsset,uint256 makingAmount,uint256 takingAmount,uint256 makerTraits)")
)

// A limitOrder is the eight words that limitOrderType lists.
type limitOrder []byte

const (
	limitOrderSize = 8 * common.HashLength
	// makerOffset is where the maker's address starts in an order.
	makerOffset = 2*common.HashLength - common.AddressLength
)

// The bits of an order's makerTraits.
const (
	unwrapsBit         = 247
	postInteractionBit = 251
)

func (o limitOrder) word(i int) []byte            { return o[i*common.HashLength : (i+1)*common.HashLength] }
func (o limitOrder) address(i int) common.Address { return common.BytesToAddress(o.word(i)) }
func (o limitOrder) number(i int) *big.Int        { return new(big.Int).SetBytes(o.word(i)) }

func (o limitOrder) maker() common.Address      { return o.address(1) }
func (o limitOrder) receiver() common.Address   { return cmp.Or(o.address(2), o.maker()) }
func (o limitOrder) makerAsset() common.Address { return o.address(3) }
func (o limitOrder) takerAsset() common.Address { return o.address(4) }
func (o limitOrder) makingAmount() *big.Int     { return o.number(5) }
func (o limitOrder) has(trait int) bool         { return o.number(7).Bit(trait) == 1 }

func orderFilledHash(l chains.Log) common.Hash {
	if !l.Is(orderFilled, 1) || len(l.Data) != 64 || !slices.Contains(oneInchRouters, l.Address) {
		return common.Hash{}
	}
	return common.Hash(l.Data)
}

func decodeOrderFilled(t *Tree, around []Log, event Log) *Action {
	hash := orderFilledHash(event.Log)
	if hash == (common.Hash{}) {
		return nil
	}
	before, _ := splitAt(around, event)
	o := t.findLimitOrder(event.Address, hash, before)
	if o == nil {
		return t.indicatedMaker(before, event, hash)
	}
	a := filledOrder(via1inch, "an OrderFilled", event, o.maker(), hash)
	a.Proof.Detail += ", which the calldata holds"

	sold := t.freeTransfers(before, func(x transfer) bool { return x.from == o.maker() && x.asset == o.makerAsset() })
	// Fills nest, so among one maker's the last transfer need not be the last event's.
	whole := slices.DeleteFunc(slices.Clone(sold), func(x transfer) bool { return x.amount.Cmp(o.makingAmount()) != 0 })
	if len(whole) > 0 {
		sold = whole
	}
	sold = lastOf(sold)
	t.pickSold(a, sold)
	if len(sold) > 0 {
		_, before = splitAt(before, sold[0].Log)
	}
	t.pickTakersPayment(a, o, before)
	return a
}

// findLimitOrder looks wherever the calldata has the address of an agent, or of an account that sent a token.
// Resolvers wrap their calls in contracts of their own, so an order can be at any byte.
func (t *Tree) findLimitOrder(router common.Address, hash common.Hash, before []Log) limitOrder {
	const maxMakers, maxPlaces = 64, 32
	makers := slices.Clone(t.env.Agents)
	for _, x := range slices.Backward(t.freeTransfers(before, func(transfer) bool { return true })) {
		if len(makers) < maxMakers+len(t.env.Agents) && !slices.Contains(makers, x.from) {
			makers = append(makers, x.from)
		}
	}
	domain := t.domain(router, "1inch Aggregation Router", "6")
	data := t.Root.Calls[0].Data
	for _, maker := range makers {
		for at, tries := 0, 0; tries < maxPlaces && at+limitOrderSize <= len(data); at, tries = at+1, tries+1 {
			skip := bytes.Index(data[at+makerOffset:], maker[:])
			at += skip
			if skip < 0 || at+limitOrderSize > len(data) {
				break
			}
			o := data[at : at+limitOrderSize]
			if domain.Digest(crypto.Keccak256Hash(limitOrderType[:], o)) == hash {
				return o
			}
		}
	}
	return nil
}

// indicatedMaker is for a resolver that packs its calldata, so that no order can be read from it.
func (t *Tree) indicatedMaker(before []Log, event Log, hash common.Hash) *Action {
	sold := lastOf(t.freeTransfers(before, func(x transfer) bool {
		return t.isAgent(x.from) && (t.trusts(x.Address) || hash == t.env.Reported)
	}))
	if len(sold) == 0 {
		return nil
	}
	a := filledOrder(via1inch, "an OrderFilled", event, sold[0].from, hash)
	a.Proof = proof(RelayedLogs, Indicated,
		"log %d is an OrderFilled from %s, after a token left the agent, "+
			"but the calldata does not show whose order it is",
		event.Index, show.Name(event.Address))
	t.pickSold(a, sold)
	_, since := splitAt(before, sold[0].Log)
	t.pickBought(a, lastOf(t.freeTransfers(since, paidTo(a.Actor))))
	return a
}

// pickTakersPayment reads the logs between the maker's payment and the event.
func (t *Tree) pickTakersPayment(a *Action, o limitOrder, logs []Log) {
	asset, receiver := o.takerAsset(), o.receiver()
	wantsEther := o.has(unwrapsBit) && chains.Known(t.env.ChainID).IsWrapped(asset)
	if wantsEther {
		asset = common.Address{}
	}
	paid := lastOf(t.freeTransfers(logs, func(x transfer) bool { return x.asset == asset && x.to == receiver }))
	// Such a receiver is a contract that takes Fusion's fees, and passes the rest on last.
	mayPassOn := receiver != o.maker() && o.has(postInteractionBit)
	if mayPassOn && len(paid) > 0 {
		_, later := splitAt(logs, paid[0].Log)
		passed := t.freeTransfers(later, func(x transfer) bool { return x.asset == asset && x.from == receiver })
		if len(passed) > 0 {
			paid = lastOf(passed)
		}
	}
	t.pickBought(a, paid)
	if !wantsEther || len(paid) > 0 || mayPassOn {
		return
	}
	for _, l := range logs {
		if l.Address == o.takerAsset() && l.Is(unwrapped, 2) && l.Party(1) == a.Carrier && len(l.Data) == 32 {
			a.Fill.BoughtAmount = new(big.Int).SetBytes(l.Data)
			a.Fill.Receiver = receiver
		}
	}
}

func orderFilledHash5(l chains.Log) common.Hash {
	if !l.Is(orderFilled5, 2) || len(l.Data) != 64 || l.Address != oneInchRouter5 {
		return common.Hash{}
	}
	return common.Hash(l.Data)
}

func decodeOrderFilled5(t *Tree, around []Log, event Log) *Action {
	if !event.Is(orderFilled5, 2) {
		return nil
	}
	maker, hash := event.Party(1), orderFilledHash5(event.Log)
	if hash == (common.Hash{}) {
		t.rejectEmitter(event, maker, "1inch's router")
		return nil
	}
	a := filledOrder(via1inch, "an OrderFilled", event, maker, hash)
	// This router logs before anything moves, and later events have picked theirs already.
	_, after := splitAt(around, event)
	t.pickSold(a, t.freeTransfers(after, sentBy(maker)))
	t.pickBought(a, firstOf(t.freeTransfers(after, paidTo(maker))))
	return a
}
