package effects

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// A shape is an event's signature and its number of topics, by which ERC-20 and ERC-721 differ.
type shape struct {
	topic  common.Hash
	topics int
}

// A reader is given only logs of its shape, with at least so many words of data.
type reader struct {
	words int
	read  func(chains.Log) []Effect
}

func event(signature string, indexed int) shape { return shape{abi.Topic(signature), 1 + indexed} }

// MultiTokenTopics are ERC-1155's transfers. They have the payer as topic 2, and the payee as topic 3.
var MultiTokenTopics = []common.Hash{
	abi.Topic("TransferSingle(address,address,address,uint256,uint256)"),
	abi.Topic("TransferBatch(address,address,address,uint256[],uint256[])"),
}

// readers has the events that are effects by themselves. Those of wrapped ether are in wrapped.go.
var readers = map[shape]reader{
	{abi.TransferTopic, 3}: {1, fungible(Transfer)},
	{abi.ApprovalTopic, 3}: {1, fungible(Approval)},
	{abi.TransferTopic, 4}: {0, oneNFT(Transfer)},
	{abi.ApprovalTopic, 4}: {0, oneNFT(Approval)},

	{MultiTokenTopics[0], 4}:                         {2, transferSingle},
	{MultiTokenTopics[1], 4}:                         {4, transferBatch},
	event("ApprovalForAll(address,address,bool)", 2): {1, approvalForAll},

	event("Approval(address,address,address,uint160,uint48)", 3):      {2, permit2Approval},
	event("Permit(address,address,address,uint160,uint48,uint48)", 3): {3, permit2Approval},
	event("Lockdown(address,address,address)", 1):                     {2, permit2Lockdown},

	event("OwnershipTransferred(address,address)", 2):     {0, ownership(false)},
	event("OwnershipTransferStarted(address,address)", 2): {0, ownership(true)},

	// A Safe indexes the address since 1.4.
	event("AddedOwner(address)", 0):     {1, addedOwner},
	event("AddedOwner(address)", 1):     {0, addedOwner},
	event("RemovedOwner(address)", 0):   {1, removedOwner},
	event("RemovedOwner(address)", 1):   {0, removedOwner},
	event("EnabledModule(address)", 0):  {1, module(1)},
	event("EnabledModule(address)", 1):  {0, module(1)},
	event("DisabledModule(address)", 0): {1, module(0)},
	event("DisabledModule(address)", 1): {0, module(0)},

	{chains.PolygonTransferLog, 4}: {5, polygonTransfer},
}

// InLog lists the effects that one log shows by itself. Anyone can write a log, so it speaks only for its emitter.
func InLog(l chains.Log) []Effect {
	if len(l.Topics) == 0 {
		return nil
	}
	r, known := readers[shape{l.Topics[0], len(l.Topics)}]
	if !known || len(l.Data) < 32*r.words {
		return nil
	}
	return r.read(l)
}

func word(l chains.Log, i int) []byte { return l.Data[32*i : 32*(i+1)] }

func number(l chains.Log, i int) *big.Int { return new(big.Int).SetBytes(word(l, i)) }

// fungible reads ERC-20's events, and a native transfer's under EIP-7708.
func fungible(kind Kind) func(chains.Log) []Effect {
	return func(l chains.Log) []Effect {
		if len(l.Data) != 32 {
			return nil
		}
		e := Effect{Kind: kind, Asset: l.Address, From: l.Party(1), To: l.Party(2), Amount: number(l, 0)}
		if e.Asset == chains.TransferLogger {
			e.Asset = Native
		}
		return []Effect{e}
	}
}

func oneNFT(kind Kind) func(chains.Log) []Effect {
	return func(l chains.Log) []Effect {
		id := l.Topics[3].Big()
		e := Effect{Kind: kind, Asset: l.Address, From: l.Party(1), To: l.Party(2), TokenID: id, Amount: common.Big1}
		return []Effect{e}
	}
}

func multiToken(l chains.Log, id, amount *big.Int) Effect {
	return Effect{Kind: Transfer, Asset: l.Address, From: l.Party(2), To: l.Party(3), TokenID: id, Amount: amount}
}

func transferSingle(l chains.Log) []Effect {
	return []Effect{multiToken(l, number(l, 0), number(l, 1))}
}

var idsAndAmounts = abi.NewTypes("(uint256[],uint256[])")

func transferBatch(l chains.Log) (list []Effect) {
	lists, ok := idsAndAmounts.Decode(l.Data)
	if !ok {
		return nil
	}
	ids, amounts := lists.At(0).Items(), lists.At(1).Items()
	for i := range min(len(ids), len(amounts)) {
		list = append(list, multiToken(l, ids[i].Int(), amounts[i].Int()))
	}
	return list
}

func approvalForAll(l chains.Log) []Effect {
	granted := big.NewInt(int64(number(l, 0).Sign()))
	return []Effect{{Kind: Operator, Asset: l.Address, From: l.Party(1), To: l.Party(2), Amount: granted}}
}

// Permit2 is at this address on every chain.
var Permit2 = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")

func permit2Approval(l chains.Log) []Effect {
	return permit2Allowance(l, l.Party(2), l.Party(3), number(l, 0))
}

func permit2Lockdown(l chains.Log) []Effect {
	return permit2Allowance(l, common.BytesToAddress(word(l, 0)), common.BytesToAddress(word(l, 1)), new(big.Int))
}

// permit2Allowance believes only Permit2 itself, since its events name a token that did not emit them.
func permit2Allowance(l chains.Log, token, spender common.Address, amount *big.Int) []Effect {
	if l.Address != Permit2 {
		return nil
	}
	return []Effect{{Kind: Approval, Asset: token, From: l.Party(1), To: spender, Amount: amount, Permit2: true}}
}

func ownership(offered bool) func(chains.Log) []Effect {
	return func(l chains.Log) []Effect {
		return []Effect{{Kind: Owner, Asset: l.Address, From: l.Party(1), To: l.Party(2), Offered: offered}}
	}
}

// onlyAddress reads an event's one field, whether or not that is indexed.
func onlyAddress(l chains.Log) common.Address {
	if len(l.Topics) > 1 {
		return l.Party(1)
	}
	return common.BytesToAddress(word(l, 0))
}

func addedOwner(l chains.Log) []Effect {
	return []Effect{{Kind: Owner, Asset: l.Address, To: onlyAddress(l)}}
}

func removedOwner(l chains.Log) []Effect {
	return []Effect{{Kind: Owner, Asset: l.Address, From: onlyAddress(l)}}
}

func module(enabled int64) func(chains.Log) []Effect {
	return func(l chains.Log) []Effect {
		e := Effect{Kind: Operator, Asset: l.Address, From: l.Address, To: onlyAddress(l), Amount: big.NewInt(enabled)}
		return []Effect{e}
	}
}

func polygonTransfer(l chains.Log) []Effect {
	if !chains.IsPolygonLog(l) {
		return nil
	}
	return []Effect{Payment(l.Party(2), l.Party(3), number(l, 0))}
}
