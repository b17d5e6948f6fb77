package effects

import (
	"fmt"
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

func emit(emitter common.Address, signature string, data []byte, indexed ...common.Address) chains.Log {
	log := chains.Log{Address: emitter, Topics: []common.Hash{abi.Topic(signature)}, Data: data}
	for _, party := range indexed {
		log.Topics = append(log.Topics, abi.AddressTopic(party))
	}
	return log
}

func words(numbers ...int64) (data []byte) {
	for _, n := range numbers {
		data = append(data, common.BigToHash(big.NewInt(n)).Bytes()...)
	}
	return data
}

func TestInLog(t *testing.T) {
	const permit = "Permit(address,address,address,uint160,uint48,uint48)"
	const batch = "TransferBatch(address,address,address,uint256[],uint256[])"
	n, seven := big.NewInt, common.Address{19: 7}
	bobsWord := abi.AddressTopic(bob).Bytes()
	for name, c := range map[string]struct {
		log  chains.Log
		want []Effect
	}{
		"an NFT": {emit(token, "Transfer(address,address,uint256)", nil, alice, bob, seven),
			[]Effect{{Kind: Transfer, Asset: token, From: alice, To: bob, TokenID: n(7), Amount: n(1)}}},
		"ERC-1155": {emit(token, "TransferSingle(address,address,address,uint256,uint256)", words(7, 3),
			carol, alice, bob),
			[]Effect{{Kind: Transfer, Asset: token, From: alice, To: bob, TokenID: n(7), Amount: n(3)}}},
		"a batch": {emit(token, batch, idsAndAmounts.Encode([]any{7, 8}, []any{3, 4}), carol, alice, bob), []Effect{
			{Kind: Transfer, Asset: token, From: alice, To: bob, TokenID: n(7), Amount: n(3)},
			{Kind: Transfer, Asset: token, From: alice, To: bob, TokenID: n(8), Amount: n(4)}}},
		"a broken batch": {emit(token, batch, words(999, 999, 1, 1), carol, alice, bob), nil},
		"an operator, revoked": {emit(token, "ApprovalForAll(address,address,bool)", words(0), alice, bob),
			[]Effect{{Kind: Operator, Asset: token, From: alice, To: bob, Amount: n(0)}}},
		"a permit": {emit(Permit2, permit, words(5, 0, 0), alice, token, bob),
			[]Effect{{Kind: Approval, Asset: token, From: alice, To: bob, Amount: n(5), Permit2: true}}},
		"a forged permit": {emit(carol, permit, words(5, 0, 0), alice, token, bob), nil},
		"a lockdown": {
			emit(Permit2, "Lockdown(address,address,address)",
				slices.Concat(abi.AddressTopic(token).Bytes(), bobsWord), alice),
			[]Effect{{Kind: Approval, Asset: token, From: alice, To: bob, Amount: n(0), Permit2: true}}},
		"an offer of ownership": {emit(token, "OwnershipTransferStarted(address,address)", nil, alice, bob),
			[]Effect{{Kind: Owner, Asset: token, From: alice, To: bob, Offered: true}}},
		"an owner of a Safe 1.3": {
			emit(alice, "AddedOwner(address)", bobsWord), []Effect{{Kind: Owner, Asset: alice, To: bob}},
		},
		"an owner of a Safe 1.4": {
			emit(alice, "AddedOwner(address)", nil, bob), []Effect{{Kind: Owner, Asset: alice, To: bob}},
		},
		"Polygon's coin": {
			emit(chains.PolygonLogger, "LogTransfer(address,address,address,uint256,uint256,uint256,uint256,uint256)",
				words(5, 0, 0, 0, 0), chains.PolygonLogger, alice, bob),
			[]Effect{Payment(alice, bob, n(5))}},
	} {
		if got := InLog(c.log); fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestEveryEventSurvivesDataOfAnyLength(t *testing.T) {
	for s, r := range readers {
		log := chains.Log{Address: Permit2, Topics: make([]common.Hash, s.topics)}
		log.Topics[0] = s.topic
		for size := range 6 * 32 {
			log.Data = make([]byte, size)
			if got := InLog(log); size < 32*r.words && got != nil {
				t.Errorf("%x with %d bytes gives %v", s.topic, size, got)
			}
		}
	}
}

func TestUnlimited(t *testing.T) {
	allOnes := func(bits uint) *big.Int { return new(big.Int).Sub(new(big.Int).Lsh(common.Big1, bits), common.Big1) }
	for bits, want := range map[uint]bool{64: false, 96: true, 112: false, 128: true, 159: true, 256: true} {
		if Unlimited(allOnes(bits)) != want {
			t.Errorf("%d bits: want %t", bits, want)
		}
	}
	if Unlimited(new(big.Int).Lsh(common.Big1, 95)) {
		t.Error("40 billion tokens are not unlimited")
	}
}

// The address is that of the first example in EIP-1014.
func TestADeploymentThroughTheFactory(t *testing.T) {
	old := create2Factory
	defer func() { create2Factory = old }()
	create2Factory = common.Address{}
	got := OfCall(alice, create2Factory, make([]byte, 33))
	if got.Kind != Deploy || got.To != common.HexToAddress("0x4D1A2e2bB4F88F0250f26Ffff098B0b30B26BF38") {
		t.Errorf("got %+v", got)
	}
}
