package wrapper

import (
	"bytes"
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

// permit2Spender is a signed transfer behind a spender's own contract. What the owner signed cannot be
// rebuilt, but Permit2 remembers each nonce that it has used.
var permit2Spender = descriptor{
	name:            "a spender of Permit2",
	routes:          []Route{permit2Route},
	decodeTransfer:  decodeSpentPermit,
	sweptByTransfer: true,
}

var nonceBitmap = abi.NewFunc("nonceBitmap(address,uint256)")

func decodeSpentPermit(t *Tree, around []Log, sent transfer) *Action {
	for _, p := range permitsFor(sent, t.Root.Calls[0].Data) {
		if !t.usedInBlock(sent.from, p.nonce) {
			continue
		}
		a := &Action{
			Actor: sent.from, Via: viaPermit2, Carrier: permit2Contract, Outcome: Succeeded, picked: true,
			Order: permitOrder(sent.from, p.nonce),
			Proof: proof(RelayedCalldata, Proven,
				"the calldata holds a permit whose nonce Permit2 used for the agent in this block, "+
					"and log %d shows %s leaving it",
				sent.Index, show.Short(sent.asset)),
		}
		t.pick(a, t.freeTransfers(around, func(x transfer) bool {
			return (x.from == a.Actor && x.asset == sent.asset) || x.to == a.Actor
		}))
		return a
	}
	return nil
}

// permitsFor lists what, at any byte of the calldata, reads as a permit that allows the transfer.
func permitsFor(sent transfer, data []byte) (permits []permit) {
	// Each costs a call or two.
	const maxPermits = 4
	earliestDeadline := big.NewInt(1_600_000_000)
	token := abi.AddressTopic(sent.asset)
	for len(permits) < maxPermits {
		at := bytes.Index(data, token[:])
		if at < 0 || at+permitSize > len(data) {
			break
		}
		if p := permitAt(data[at:]); p.amount.Cmp(sent.amount) >= 0 && p.deadline.Cmp(earliestDeadline) > 0 {
			permits = append(permits, p)
		}
		data = data[at+common.HashLength:]
	}
	return permits
}

// usedInBlock is false unless the endpoint has the state on both sides of the transaction's block.
func (t *Tree) usedInBlock(owner common.Address, nonce *big.Int) bool {
	const bitsInWord = 256
	word, bit := new(big.Int).DivMod(nonce, big.NewInt(bitsInWord), new(big.Int))
	question := nonceBitmap.Encode(owner, word)
	is := func(want uint, bitmap []byte) bool {
		return len(bitmap) == common.HashLength && new(big.Int).SetBytes(bitmap).Bit(int(bit.Int64())) == want
	}
	if before, _ := t.env.State.ViewBefore(permit2Contract, question); !is(0, before) {
		return false
	}
	after, _ := t.env.State.ViewAfter(permit2Contract, question)
	return is(1, after)
}
