package wrapper

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

const viaUniswapX = "uniswapx"

// uniswapX is one order that a filler brought to a reactor. Its event names the swapper in a
// place that would cost every sweep another query, and the token that it sells is found anyway.
var uniswapX = descriptor{
	name:            "UniswapX",
	routes:          []Route{{Via: viaUniswapX, SenderRole: "filler", CarrierRole: "UniswapX reactor"}},
	decodeLog:       decodeReactorFill,
	sweptByTransfer: true,
	ownHash: &ownHash{
		topics:   []common.Hash{reactorFill},
		read:     reactorFillHash,
		emitters: func(Env) []common.Address { return reactors },
	},
}

// reactors are those of the registry's chains, as Uniswap's SDK lists them.
var reactors = addresses(
	"0x6000da47483062A0D734Ba3dc7576Ce6A0B645C4", // Dutch
	"0xD6c073F2A3b676B8f9002b276B618e0d8bA84Fad", // Dutch, Sepolia
	"0x00000011F84B9aa48e5f8aA8B9897600006289Be", // Dutch 2, Ethereum
	"0x0e22B6638161A89533940Db590E67A52474bEBcd", // Dutch 2, Sepolia
	"0x1bd1aAdc9E230626C44a139d7E70d842749351eb", // Dutch 2, Arbitrum
	"0x0000000015757c461808EA25Eb309638B62681cf", // Dutch 3, Ethereum
	"0xB274d5F4b833b61B340b654d600A864fB604a87c", // Dutch 3, Arbitrum
	"0x000000008a8330B5d1F43A62Bf4C673A49f27ba0", // Dutch 3, Base
	"0x000000005aF66799D1a6317714D66800f9CA1406", // Dutch 3, Unichain
	"0x000000000923439A92daE8930613568824108631", // Dutch 3, OP
	"0x00000000a55e50C71b70Db3C8B58749cd1E18eB2", // Dutch 3, BNB
	"0x00000000bAB6E234db8AD638B6A6395b7c499Bc4", // Dutch 3, Polygon
	"0x00000000862cCF095823fc7576Fa6C7e6b7385ef", // Dutch 3, Avalanche
	"0x000000007A1C8e570011EeDF86A2A35593013cBA", // Dutch 3, Robinhood
	"0x00000000fc1E66C9f582566EAd00108e55F1c0C6", // Dutch 3, Tempo
	"0x000000001Ec5656dcdB24D90DFa42742738De729", // priority, Base
	"0x00000006021a6Bce796be7ba509BBBA71e956e37", // priority, Unichain
)

// reactorFill has the order's hash, the filler and the swapper as topics.
var reactorFill = abi.Topic("Fill(bytes32,address,address,uint256)")

func reactorFillHash(l chains.Log) common.Hash {
	if !l.Is(reactorFill, 4) || !slices.Contains(reactors, l.Address) {
		return common.Hash{}
	}
	return l.Topics[1]
}

func decodeReactorFill(t *Tree, around []Log, event Log) *Action {
	if !event.Is(reactorFill, 4) {
		return nil
	}
	filler, swapper := event.Party(2), event.Party(3)
	if !slices.Contains(reactors, event.Address) {
		t.rejectEmitter(event, swapper, "a UniswapX reactor")
		return nil
	}
	a := filledOrder(viaUniswapX, "a Fill", event, swapper, event.Topics[1])

	// A reactor takes every order's input, and then pays each one's outputs just before its event.
	before, _ := splitAt(around, event)
	t.pickSold(a, lastOf(t.freeTransfers(before, sentBy(swapper))))
	if len(before) == 0 {
		return a
	}
	outputToken := before[len(before)-1].Address
	// A filler that has just unwrapped its ether pays in that, and no log shows how much.
	outputs := logsBefore(around, event, func(l Log) bool { return l.Address != outputToken || l.Is(unwrapped, 2) })
	paid := t.freeTransfers(outputs, func(x transfer) bool {
		isFromFiller := (x.from == filler && x.to != event.Address) || x.from == event.Address
		return isFromFiller && x.asset != a.Fill.Sold
	})
	// The filler may have paid for its own trade in the same token, just before.
	if own := slices.IndexFunc(paid, paidTo(swapper)); own > 0 {
		paid = paid[own:]
	}
	t.pickBought(a, paid)
	return a
}
