// Package orders says, for each kind of signed order, where the chain shows whether it can still be used.
// An order is anything that its signer leaves for someone else to deliver.
package orders

import (
	"bytes"
	"encoding/binary"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// Terms are one order's.
type Terms struct {
	// ID is equal for orders of which at most one can be used.
	ID common.Hash
	// Noun is what a sentence calls it.
	Noun   string
	Signer common.Address
	// Expiry is the first timestamp at which it is no longer valid, or zero if there is none.
	Expiry uint64

	// View returns a word from which IsSpent tells whether the order was used or cancelled. Spent stays spent.
	View    chains.View
	IsSpent func(word *big.Int) bool
	// Forgets is set if the contract may clear that word once the order has expired.
	Forgets bool

	// Logs selects the events that IsUse and IsCancel accept. It has no topics if a use logs nothing.
	Logs            chains.Filter
	IsUse, IsCancel func(chains.Log) bool
	// Partial is set if it can be cancelled after a part of it was used.
	Partial bool
}

// lastExpiry is the end of the year 9999. A later one is a way to say never.
const lastExpiry = 253402300799

func expiry(timestamp *big.Int, offset int64) uint64 {
	if timestamp == nil || timestamp.Cmp(big.NewInt(lastExpiry)) >= 0 {
		return 0
	}
	return max(1, uint64(timestamp.Int64()+offset))
}

func isSet(word *big.Int) bool { return word.Sign() != 0 }

func noLog(chains.Log) bool { return false }

func eventsOf(contract common.Address, topics ...[]common.Hash) chains.Filter {
	return chains.Filter{Addresses: []common.Address{contract}, Topics: topics}
}

var (
	authorizationState    = abi.NewFunc("authorizationState(address,bytes32)")
	authorizationUsed     = abi.Topic("AuthorizationUsed(address,bytes32)")
	authorizationCanceled = abi.Topic("AuthorizationCanceled(address,bytes32)")
)

// Authorization is an EIP-3009 payment's. validBefore is nil if it is not known.
func Authorization(token, payer common.Address, nonce common.Hash, validBefore *big.Int) *Terms {
	is := func(topic common.Hash) func(chains.Log) bool {
		return func(l chains.Log) bool {
			return l.Address == token && l.Is(topic, 3) && l.Party(1) == payer && l.Topics[2] == nonce
		}
	}
	events := []common.Hash{authorizationUsed, authorizationCanceled}
	return &Terms{
		ID:       crypto.Keccak256Hash(token[:], payer[:], nonce[:]),
		Noun:     "authorization",
		Signer:   payer,
		Expiry:   expiry(validBefore, 0),
		View:     chains.View{To: token, Data: authorizationState.Encode(payer, nonce)},
		IsSpent:  isSet,
		Logs:     eventsOf(token, events, []common.Hash{abi.AddressTopic(payer)}, []common.Hash{nonce}),
		IsUse:    is(authorizationUsed),
		IsCancel: is(authorizationCanceled),
	}
}

var nonceBitmap = abi.NewFunc("nonceBitmap(address,uint256)")

// Permit is a signed transfer's, at Permit2. Its use logs nothing, so it cannot be told from its cancellation.
func Permit(contract, owner common.Address, nonce, deadline *big.Int) *Terms {
	word := common.BigToHash(nonce)
	return &Terms{
		ID:       crypto.Keccak256Hash(contract[:], owner[:], word[:]),
		Noun:     "permit",
		Signer:   owner,
		Expiry:   expiry(deadline, 1),
		View:     chains.View{To: contract, Data: nonceBitmap.Encode(owner, new(big.Int).Rsh(nonce, 8))},
		IsSpent:  func(bits *big.Int) bool { return bits.Bit(int(word[common.HashLength-1])) == 1 },
		IsUse:    noLog,
		IsCancel: noLog,
	}
}

var (
	getNonce       = abi.NewFunc("getNonce(address,uint192)")
	operationEvent = abi.Topic("UserOperationEvent(bytes32,address,address,uint256,bool,uint256,uint256)")
)

// Operation is a user operation's. Any operation with its nonce is a use.
func Operation(entryPoint, sender common.Address, nonce *big.Int) *Terms {
	word := common.BigToHash(nonce)
	// A nonce is a key, and then 64 bits that count within that key.
	key, count := new(big.Int).Rsh(nonce, 64), countOf(nonce)
	return &Terms{
		ID:      crypto.Keccak256Hash(entryPoint[:], sender[:], word[:]),
		Noun:    "user operation",
		Signer:  sender,
		View:    chains.View{To: entryPoint, Data: getNonce.Encode(sender, key)},
		IsSpent: func(next *big.Int) bool { return countOf(next) > count },
		Logs:    eventsOf(entryPoint, []common.Hash{operationEvent}, nil, []common.Hash{abi.AddressTopic(sender)}),
		IsUse: func(l chains.Log) bool {
			isSenders := l.Address == entryPoint && l.Is(operationEvent, 4) && l.Party(2) == sender
			return isSenders && len(l.Data) >= common.HashLength && common.Hash(l.Data) == word
		},
		IsCancel: noLog,
	}
}

func countOf(nonce *big.Int) uint64 {
	return binary.BigEndian.Uint64(common.BigToHash(nonce).Bytes()[common.HashLength-8:])
}

var (
	filledAmount    = abi.NewFunc("filledAmount(bytes)")
	cowTrade        = abi.Topic("Trade(address,address,address,uint256,uint256,uint256,bytes)")
	cowTradeData    = abi.NewTypes("(address,address,uint256,uint256,uint256,bytes)")
	cowInvalidated  = abi.Topic("OrderInvalidated(address,bytes)")
	invalidatedData = abi.NewTypes("(bytes)")
)

// CoW is the order's with this uid, which is its hash, its owner and its last valid second.
// It is nil for any other id.
func CoW(settlement common.Address, uid []byte) *Terms {
	const ownerEnd = common.HashLength + common.AddressLength
	if len(uid) != ownerEnd+4 {
		return nil
	}
	owner := common.Address(uid[common.HashLength:])
	is := func(topic common.Hash, types abi.Types, uidAt int) func(chains.Log) bool {
		return func(l chains.Log) bool {
			if l.Address != settlement || !l.Is(topic, 2) {
				return false
			}
			data, ok := types.Decode(l.Data)
			return ok && bytes.Equal(data.At(uidAt).Bytes(), uid)
		}
	}
	return &Terms{
		ID:       common.Hash(uid),
		Noun:     "order",
		Signer:   owner,
		Expiry:   expiry(new(big.Int).SetBytes(uid[ownerEnd:]), 1),
		View:     chains.View{To: settlement, Data: filledAmount.Encode(uid)},
		IsSpent:  isSet,
		Forgets:  true,
		Logs:     eventsOf(settlement, []common.Hash{cowTrade, cowInvalidated}, []common.Hash{abi.AddressTopic(owner)}),
		IsUse:    is(cowTrade, cowTradeData, 5),
		IsCancel: is(cowInvalidated, invalidatedData, 0),
		Partial:  true,
	}
}
