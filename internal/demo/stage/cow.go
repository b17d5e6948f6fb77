package stage

import (
	"math"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/abi"
)

// Ether stands for the native coin in an order.
var Ether = common.HexToAddress("0xEeeeeEeeeEeEeeEeEeEeeEEEeeeeEeeeeeeeEEeE")

// An Order is an intent: what its owner will give, and what it wants for that.
type Order struct {
	Owner                 Wallet
	Sell, Buy             common.Address
	SellAmount, BuyAmount uint64
	// Receiver is zero for the owner.
	Receiver common.Address
}

// A CoWOrder is an order that is signed for CoW's settlement.
type CoWOrder struct {
	Order
	Hash      common.Hash
	salt      common.Hash
	flags     int
	signature []byte
}

// CoWSpender is what an order's owner must have approved.
func (s *Stage) CoWSpender() common.Address {
	return common.BytesToAddress(s.View(To(CoW, "vaultRelayer()")).Bytes())
}

// SignForCoW signs a sell order that is filled whole or not at all.
func (s *Stage) SignForCoW(o Order) CoWOrder {
	salt := common.BigToHash(s.Salt())
	domain := abi.Domain{Name: "Gnosis Protocol", Version: "v2", ChainID: s.ChainID, Contract: CoW}
	const orderType = "Order(address sellToken,address buyToken,address receiver," +
		"uint256 sellAmount,uint256 buyAmount,uint32 validTo," +
		"bytes32 appData,uint256 feeAmount,string kind,bool partiallyFillable," +
		"string sellTokenBalance,string buyTokenBalance)"
	hash := domain.Digest(abi.HashStruct(orderType,
		o.Sell, o.Buy, o.Receiver, number(o.SellAmount), number(o.BuyAmount), number(math.MaxUint32),
		salt, number(0), []byte("sell"), number(0), []byte("erc20"), []byte("erc20")))
	return CoWOrder{Order: o, Hash: hash, salt: salt, signature: o.Owner.Sign(hash)}
}

// OwnedBy is the order as a contract's, which vouches for it by ERC-1271.
func (o CoWOrder) OwnedBy(contract common.Address) CoWOrder {
	const byContract = 2 << 5
	o.Owner = Wallet{Address: contract}
	o.flags = byContract
	o.signature = slices.Concat(contract[:], o.signature)
	return o
}

// UID is what CoW's API calls the order.
func (o CoWOrder) UID() string {
	return hexutil.Encode(slices.Concat(o.Hash[:], o.Owner.Address[:], number(math.MaxUint32).Bytes()))
}

// Settle is what a solver sends to fill orders at their limits, from the tokens that the settlement holds.
func Settle(orders ...CoWOrder) Call {
	var tokens, prices, trades []any
	for i, o := range orders {
		tokens = append(tokens, o.Sell, o.Buy)
		prices = append(prices, o.BuyAmount, o.SellAmount)
		trades = append(trades, []any{
			2 * i, 2*i + 1, o.Receiver, o.SellAmount, o.BuyAmount, math.MaxUint32, o.salt, 0, o.flags, 0, o.signature,
		})
	}
	const params = "address[],uint256[]," +
		"(uint256,uint256,address,uint256,uint256,uint32,bytes32,uint256,uint256,uint256,bytes)[]"
	// Three empty lists of steps are encoded as this tuple is.
	noSteps := []any{[]any{}, []any{}, []any{}}
	args := abi.NewTypes("("+params+",(bytes[],bytes[],bytes[]))").Encode(tokens, prices, trades, noSteps)
	selector := abi.Topic("settle(" + params + ",(address,uint256,bytes)[][3])").Bytes()[:4]
	return Call{To: CoW, Data: slices.Concat(selector, args)}
}
