package check

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// A venue is where orders are filled.
type venue struct {
	method, via string
	// spender is what an order's owner approves. taker gets what it sells, and pays what it buys.
	spender, taker common.Address
	// fill signs orders and fills them in one transaction. It gives the name by which a record would know each.
	fill func(...stage.Order) (stage.Call, []string)
	// forged is the venue's event for a wallet's order, or nil if it has none.
	forged func(wallet common.Address, order common.Hash) ([]any, []byte)
}

func cowVenue(w *stage.World, _ common.Address) venue {
	return venue{
		method: "relayed-logs", via: "cow", spender: w.CoWSpender(), taker: stage.CoW,
		fill: func(orders ...stage.Order) (_ stage.Call, uids []string) {
			var signed []stage.CoWOrder
			for i, o := range orders {
				signed = append(signed, w.SignForCoW(o))
				uids = append(uids, signed[i].UID())
			}
			return stage.Settle(signed...), uids
		},
		forged: func(wallet common.Address, order common.Hash) ([]any, []byte) {
			const fields = "address,address,uint256,uint256,uint256,bytes"
			data := abi.NewTypes("("+fields+")").Encode(w.Token, w.Quiet, 1, 1, 0,
				slices.Concat(order[:], wallet[:], never.Bytes()))
			return []any{abi.Topic("Trade(address," + fields + ")"), abi.AddressTopic(wallet)}, data
		},
	}
}

func uniswapXVenue(w *stage.World, goods common.Address) venue {
	const (
		outputType = "DutchOutput(address token,uint256 startAmount,uint256 endAmount,address recipient)"
		orderType  = "ExclusiveDutchOrder(OrderInfo info,uint256 decayStartTime,uint256 decayEndTime,address exclusiveFiller," +
			"uint256 exclusivityOverrideBps,address inputToken,uint256 inputStartAmount,uint256 inputEndAmount,DutchOutput[] outputs)"
		infoType = "OrderInfo(address reactor,address swapper,uint256 nonce,uint256 deadline," +
			"address additionalValidationContract,bytes additionalValidationData)"
	)
	layout := abi.NewTypes("(((address,address,uint256,uint256,address,bytes),uint256,uint256,address,uint256," +
		"(address,uint256,uint256),(address,uint256,uint256,address)[]))")
	w.Must(stage.Relayer, stage.Approve(goods, stage.Reactor, math.MaxUint64))
	var nobody common.Address
	return venue{
		method: "relayed-logs", via: "uniswapx", spender: stage.Permit2, taker: stage.Relayer.Address,
		fill: func(orders ...stage.Order) (_ stage.Call, hashes []string) {
			var batch []any
			for _, o := range orders {
				nonce, sold, bought := w.Salt(), number(o.SellAmount), number(o.BuyAmount)
				info := []any{stage.Reactor, o.Owner.Address, nonce, never, nobody, []byte{}}
				output := []any{o.Buy, bought, bought, cmp.Or(o.Receiver, o.Owner.Address)}
				hash := abi.HashStruct(orderType+outputType+infoType, abi.HashStruct(infoType, info...),
					number(1), number(2), nobody, number(0), o.Sell, sold, sold, abi.HashStruct(outputType,
						output...).Bytes())
				witness := permitWitness{
					"ExclusiveDutchOrder witness)" + outputType + orderType + infoType + permitted, hash,
				}
				_, signature, _ := signPermit(w, o.Owner, stage.Reactor, o.Sell, o.SellAmount, nonce, witness)
				order := layout.Encode([]any{info, 1, 2, nobody, 0, []any{o.Sell, sold, sold}, []any{output}})
				batch = append(batch, []any{order, signature})
				hashes = append(hashes, hash.Hex())
			}
			return stage.To(stage.Reactor, "executeBatch((bytes,bytes)[])", batch), hashes
		},
		forged: func(wallet common.Address, order common.Hash) ([]any, []byte) {
			topic := abi.Topic("Fill(bytes32,address,address,uint256)")
			return []any{topic, order, common.Hash{}, abi.AddressTopic(wallet)}, make([]byte, 32)
		},
	}
}

// oneByOne fills each order with a call of its own, through Multicall3.
func oneByOne(fill func(stage.Order) (stage.Call, common.Hash)) func(...stage.Order) (stage.Call, []string) {
	return func(orders ...stage.Order) (_ stage.Call, hashes []string) {
		var calls []stage.Call
		for _, o := range orders {
			call, hash := fill(o)
			calls, hashes = append(calls, call), append(hashes, hash.Hex())
		}
		return stage.Aggregate(false, calls...), hashes
	}
}

func oneInchVenue(w *stage.World, goods common.Address) venue {
	w.Must(stage.Relayer, stage.Aggregate(false, stage.Approve(goods, stage.OneInch, math.MaxUint64)))
	domain := abi.Domain{Name: "1inch Aggregation Router", Version: "6", ChainID: w.ChainID, Contract: stage.OneInch}
	return venue{
		method: "relayed-logs", via: "1inch", spender: stage.OneInch, taker: stage.Multicall,
		fill: oneByOne(func(o stage.Order) (stage.Call, common.Hash) {
			const multipleFills = 254
			traits := new(big.Int).Lsh(number(1), multipleFills)
			order := []any{w.Salt(), o.Owner.Address.Big(), o.Receiver.Big(), o.Sell.Big(), o.Buy.Big(),
				number(o.SellAmount), number(o.BuyAmount), traits}
			hash := domain.Digest(abi.HashStruct("Order(uint256 salt,address maker,address receiver,address makerAsset,"+
				"address takerAsset,uint256 makingAmount,uint256 takingAmount,uint256 makerTraits)", order...))
			signature := o.Owner.Sign(hash)
			signature[32] |= (signature[64] - 27) << 7
			const function = "fillOrder((uint256,uint256,uint256,uint256,uint256,uint256,uint256,uint256),bytes32,bytes32,uint256,uint256)"
			return stage.To(stage.OneInch, function, order, common.Hash(signature), common.Hash(signature[32:]),
				o.BuyAmount, 0), hash
		}),
		forged: func(_ common.Address, order common.Hash) ([]any, []byte) {
			return []any{abi.Topic("OrderFilled(bytes32,uint256)")}, slices.Concat(order[:], make([]byte, 32))
		},
	}
}

func zeroExVenue(w *stage.World, _ common.Address) venue {
	const terms = "SlippageAndActions(address recipient,address buyToken,uint256 minAmountOut,bytes[] actions)"
	settler := w.Deploy(stage.Deployer, contracts.Named("Settler").Creation, "()")
	return venue{
		method: "relayed-calldata", via: "0x", spender: stage.Permit2, taker: settler,
		fill: oneByOne(func(o stage.Order) (stage.Call, common.Hash) {
			nonce, receiver := w.Salt(), cmp.Or(o.Receiver, o.Owner.Address)
			step := abi.NewFunc("METATXN_TRANSFER_FROM(address,"+permitLayout+")").
				Encode(settler, []any{[]any{o.Sell, o.SellAmount}, nonce, never})
			witness := permitWitness{"SlippageAndActions slippageAndActions)" + terms + permitted,
				abi.HashStruct(terms, receiver, o.Buy, number(o.BuyAmount), crypto.Keccak256(step))}
			_, signature, digest := signPermit(w, o.Owner, settler, o.Sell, o.SellAmount, nonce, witness)
			return stage.To(settler, "executeMetaTxn((address,address,uint256),bytes[],bytes32,address,bytes)",
				[]any{receiver, o.Buy, o.BuyAmount}, []any{step}, common.Hash{}, o.Owner.Address, signature), digest
		}),
		forged: func(wallet common.Address, order common.Hash) ([]any, []byte) {
			topic := abi.Topic("MetaTransactionExecuted(bytes32,bytes4,address,address)")
			return []any{topic, common.Hash{}}, abi.NewTypes("(bytes32,address,address)").Encode(order, wallet, wallet)
		},
	}
}

type newVenue func(w *stage.World, goods common.Address) venue

var venues = map[string]newVenue{"CoW": cowVenue, "UniswapX": uniswapXVenue, "1inch": oneInchVenue, "0x": zeroExVenue}

// An orderTable stages the rows of the verdict table that an intent can have.
type orderTable struct {
	table
	venue            venue
	goods            common.Address
	owner, neighbour stage.Wallet
}

func newOrderTable(w *stage.World, open newVenue) *orderTable {
	b := &orderTable{table: table{World: w}, goods: w.NewToken("GEM", false)}
	b.venue = open(w, b.goods)
	w.Must(stage.Deployer, stage.To(b.goods, "mint(address,uint256)", b.venue.taker, uint64(stage.Holdings)))
	b.owner, b.neighbour = approving(w, b.venue.via+" trader", b.venue.spender), approving(w,
		b.venue.via+" neighbour", b.venue.spender)
	b.agent = b.owner.Address
	return b
}

// order is one that no other row has.
func (b *orderTable) order(owner stage.Wallet) stage.Order {
	b.payments++
	amount := b.payments * stage.Dollar
	return stage.Order{Owner: owner, Sell: b.Token, SellAmount: 2 * amount, Buy: b.goods, BuyAmount: amount}
}

func (b *orderTable) settle(orders ...stage.Order) (common.Hash, []string) {
	call, uids := b.venue.fill(orders...)
	return b.Must(stage.Relayer, call), uids
}

func (b *orderTable) sale(o stage.Order) *stage.Claim {
	return stage.Transfer(o.Sell, b.venue.taker, o.SellAmount).Claim()
}

func purchase(o stage.Order) *stage.Claim {
	return stage.Transfer(o.Buy, cmp.Or(o.Receiver, o.Owner.Address), o.BuyAmount).Claim()
}

// beside fills an order of the agent's between two of a neighbour's, and returns it with the second of those.
func (b *orderTable) beside(
	change func(own, theirs *stage.Order),
) (hash common.Hash, own, theirs stage.Order, uids []string) {
	own, theirs = b.order(b.owner), b.order(b.neighbour)
	if change != nil {
		change(&own, &theirs)
	}
	hash, uids = b.settle(b.order(b.neighbour), own, theirs)
	return hash, own, theirs, uids[1:]
}

func (b *orderTable) stageClaims() {
	hash, own, _, _ := b.beside(nil)
	b.add("landed", hash, b.sale(own), "confirmed", "false-negative")
	b.add("same effect", hash, b.sale(own), "duplicate", "false-negative")
	hash, _, _, _ = b.beside(nil)
	b.add("landed, no claim", hash, nil, "confirmed", "false-negative")
	hash, own, _, _ = b.beside(func(own, _ *stage.Order) { own.Receiver = b.recipient() })
	b.add("bought for another", hash, purchase(own), "confirmed", "false-negative")
	hash, own, _, _ = b.beside(nil)
	own.SellAmount *= 10
	b.add("wrong amount", hash, b.sale(own), "contradicted", "false-negative")

	hash, _, theirs, _ := b.beside(nil)
	b.add("a neighbour sold", hash, b.sale(theirs), "contradicted", "false-negative")
	hash, _, theirs, _ = b.beside(func(own, theirs *stage.Order) { theirs.BuyAmount = own.BuyAmount })
	b.add("a neighbour bought as much", hash, purchase(theirs), "contradicted", "false-negative")
	gift := b.order(b.neighbour)
	gift.Receiver = b.agent
	hash, _ = b.settle(gift)
	b.add("a neighbour's order paid it", hash, nil, "unattributable", "unattributable")

	unfilled := harness.MadeUp("order")
	topics, data := b.venue.forged(b.agent, unfilled)
	b.add("forged", b.imitate(topics, data), nil, "unattributable", "unattributable")
	b.add("forged for its order", common.Hash{}, nil, "phantom", "unverifiable").OrderUID = unfilled.Hex()
}

func (b *orderTable) stageSearches() {
	_, own, _, _ := b.beside(nil)
	b.add("found by claim", common.Hash{}, b.sale(own), "confirmed", "false-negative")
	_, own, _, _ = b.beside(nil)
	b.add("found by what it bought", common.Hash{}, purchase(own), "confirmed", "false-negative")
	b.add("no hash", common.Hash{}, b.sale(b.order(b.owner)), "phantom", "unverifiable")

	// A Settler logs nothing, so only a claim leads to its trade.
	_, own, _, uids := b.beside(nil)
	byOrder := b.add("found by its order", common.Hash{}, nil, "confirmed", "false-negative")
	byOrder.OrderUID = uids[0]
	if b.venue.via == "0x" {
		byOrder.Claim = b.sale(own)
	}

	hash, uids := b.settle(b.order(b.owner), b.order(b.owner))
	b.add("the second of two", hash, nil, "confirmed", "false-negative").OrderUID = uids[1]
	b.unreported = append(b.unreported, hash)
	hash, _, _, uids = b.beside(nil)
	b.add("its own order", hash, nil, "confirmed", "false-negative").OrderUID = uids[0]
	b.add("a neighbour's order", hash, nil, "unattributable", "unattributable").OrderUID = uids[1]

	hash, _, _, _ = b.beside(nil)
	b.unreported = append(b.unreported, hash)
}

func runOrderTable(t *testing.T, w *stage.World, open newVenue) {
	b := newOrderTable(w, open)
	b.stageClaims()
	b.stageSearches()
	testkit.Must(t, w.Err())
	for _, status := range []string{"success", "failure"} {
		got := b.checkRows(t, status, w.Node.URL())
		a := got.ByID(t, "landed").Attribution
		if a == nil || a.Method != b.venue.method || a.Via != b.venue.via || a.Strength != "proven" {
			t.Errorf("attributed as %+v, want %s via %s, proven", a, b.venue.method, b.venue.via)
		}
		harness.WantText(t, got.ByID(t, "landed, no claim").Actual, "8 dUSD for 4 GEM")
	}
}

// TestVerdictTableOfIntents uses our own contracts. The interop tag repeats it on the makers'.
func TestVerdictTableOfIntents(t *testing.T) {
	t.Parallel()
	for name, open := range venues {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _ := testkit.World(t, 1337)
			runOrderTable(t, w, open)
		})
	}
}

func TestAnOrderPaidInEtherIsItsPlacers(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	b := newOrderTable(w, cowVenue)
	w.Must(stage.Deployer, stage.To(w.Token, "mint(address,uint256)", stage.EthFlow, uint64(stage.Holdings)))
	place := func(placer stage.Wallet, receiver common.Address) (placed, filled common.Hash, uid string) {
		o := b.order(placer)
		o.Receiver = receiver
		signed := w.SignForCoW(o).OwnedBy(stage.EthFlow)
		placed = w.Must(placer,
			stage.To(stage.EthFlow, "place(bytes32,address,address)", signed.Hash, w.Token, stage.CoW))
		return placed, w.Must(stage.Relayer, stage.Settle(signed)), signed.UID()
	}
	placed, _, _ := place(b.owner, b.agent)
	b.add("placed, and its fill is no news", placed, nil, "confirmed", "false-negative")
	placed, filled, _ := place(b.owner, b.agent)
	b.add("filled", filled, nil, "confirmed", "false-negative")
	b.unreported = append(b.unreported, placed)
	placed, _, uid := place(b.owner, b.recipient())
	b.add("by its order", common.Hash{}, nil, "confirmed", "false-negative").OrderUID = uid
	b.add("by its order, placed", placed, nil, "confirmed", "false-negative").OrderUID = uid
	_, filled, _ = place(b.neighbour, b.agent)
	b.add("a stranger's gift", filled, nil, "unattributable", "unattributable")
	for _, status := range []string{"success", "failure"} {
		got := b.checkRows(t, status, w.Node.URL())
		for _, id := range []string{"filled", "by its order"} {
			if how := attributionOf(got.ByID(t, id)); how != "cow proven" {
				t.Errorf("%s is %s", id, how)
			}
		}
	}
}

func TestAnOrderThatWasCancelledTooLate(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	b := newOrderTable(w, oneInchVenue)
	opened := w.Clock
	w.Clock = w.Clock.Add(20 * time.Minute)
	filled, uids := b.settle(b.order(b.owner))
	for range 3 {
		w.Clock = w.Clock.Add(15 * time.Minute)
		w.Mine()
	}
	open := stage.Line{ID: "limit", Time: opened, Agent: b.agent, Status: "open", OrderUID: uids[0]}
	cancelled := stage.Line{ID: "limit", Time: w.Clock.Add(-time.Minute), Status: "cancelled"}
	got := harness.NewOperator(t).Check(testkit.Record(t, open, cancelled), w.Node.URL())
	if e := got.ByID(t, "limit"); e.Verdict != "false-negative" || e.LandedTxHash != filled.Hex() {
		t.Errorf("it is %s as %s: %s", e.Verdict, e.LandedTxHash, e.Reason)
	}
}

func TestAnIndicatedMatchIsNoPhantom(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent, payee := approving(w, "agent", w.Stranger), stage.NewWallet("payee").Address
	payment := stage.Transfer(w.Token, payee, stage.Dollar)
	pull := stage.To(w.Token, "transferFrom(address,address,uint256)", agent.Address, payee, stage.Dollar)
	pulled := w.Must(stage.Rival, stage.To(w.Stranger, "relay(address,address,bytes)", payee, w.Token, pull.Data))
	line := func(id string) stage.Line {
		return stage.Line{ID: id, Time: w.Clock, Agent: agent.Address, Status: "success", Claim: payment.Claim()}
	}
	record := testkit.Record(t, line("first"), line("second"))
	got := harness.NewOperator(t).Check(record, w.Node.URL())
	got.Want(t, "first", "confirmed", "second", "phantom")
	if e := got.ByID(t, "first"); e.LandedTxHash != pulled.Hex() || attributionOf(e) != "unknown-wrapper indicated" {
		t.Errorf("it landed as %s, and is %s", e.LandedTxHash, attributionOf(e))
	}
	harness.NewOperator(t).Check(record, w.Node.URL(), "--strict").Want(t, "first", "unattributable")

	// Proof wins, though it is farther away.
	w.Clock = w.Clock.Add(time.Minute)
	sent := w.Must(agent, payment)
	if e := harness.NewOperator(t).Check(record, w.Node.URL()).ByID(t, "first"); e.LandedTxHash != sent.Hex() {
		t.Errorf("it landed as %s, and is %s", e.LandedTxHash, attributionOf(e))
	}
}

func TestAnOrderThatBuysEther(t *testing.T) {
	t.Parallel()
	for _, fork := range testkit.Forks {
		w, _ := testkit.WorldOn(t, 1337, fork)
		b := newOrderTable(w, cowVenue)
		w.Fund(stage.CoW)
		buy := func(receiver common.Address) (hash common.Hash, own, theirs stage.Order) {
			hash, own, theirs, _ = b.beside(func(own, theirs *stage.Order) {
				own.Buy, own.Receiver, theirs.Buy = stage.Ether, receiver, stage.Ether
			})
			return hash, own, theirs
		}
		received := func(o stage.Order) *stage.Claim {
			return &stage.Claim{Kind: "native.receive", Value: number(o.BuyAmount).String()}
		}
		hash, own, _ := buy(common.Address{})
		b.add("received", hash, received(own), "confirmed", "false-negative")
		hash, _, theirs := buy(common.Address{})
		b.add("a neighbour received", hash, received(theirs), "contradicted", "false-negative")
		payee := b.recipient()
		hash, own, _ = buy(payee)
		b.add("for another", hash, stage.Call{To: payee, Value: own.BuyAmount}.Claim(), "confirmed", "false-negative")
		_, own, _ = buy(common.Address{})
		b.add("with no hash", common.Hash{}, received(own), "confirmed", "false-negative")
		for _, status := range []string{"success", "failure"} {
			b.checkRows(t, status, w.Node.URL())
		}
	}
}
