package gather

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/evm/views"
)

// MaxTokens is how many balances a footprint holds besides the well-known ones.
const MaxTokens = 24

var balanceOf = abi.NewFunc("balanceOf(address)")

// A footprint is the state that a wallet's relayed actions change: its wrappers' nonces, and its balances.
// One call reads it all.
type footprint struct {
	message rpc.Message
	// The result has the size of the wallet's code, its ether if it has code, the nonces of wrappers
	// that give an action a hash of its own, and then the rest.
	nonces, words int
}

func (s *Session) footprintOf(wallet common.Address, tokens []common.Address) footprint {
	list := s.policy.Trust.Nonces(wallet)
	nonces := len(list)
	for _, token := range s.watchedTokens(tokens) {
		list = append(list, chains.View{To: token, Data: balanceOf.Encode(wallet)})
	}
	for _, station := range s.policy.Trust.KnownStations() {
		list = append(list, stationView(station, wallet))
	}
	message := rpc.Message{Create: true, Data: views.Reader(wallet, list)}
	return footprint{message: message, nonces: nonces, words: views.ReaderHead + len(list)}
}

// watchedTokens lists the chain's well-known tokens, and some others.
func (s *Session) watchedTokens(others []common.Address) []common.Address {
	chain := chains.Known(s.Tip.ChainID)
	tokens := slices.Concat(slices.Collect(maps.Keys(chain.Tokens)), []common.Address{chain.Wrapped}, others)
	tokens = slices.DeleteFunc(tokens, func(token common.Address) bool { return token == common.Address{} })
	slices.SortFunc(tokens, common.Address.Cmp)
	return slices.Compact(tokens)
}

func (f footprint) counter() *counter {
	return &counter{
		name: fmt.Sprintf("footprint %x", crypto.Keccak256(f.message.Data)[:8]),
		call: func(block uint64) (*rpc.Call, func() int64) {
			var words hexutil.Bytes
			return rpc.Simulate(&words, f.message, rpc.At(block)), func() int64 {
				if len(words) != f.words*common.HashLength {
					return unreadable // the endpoint does not run such code
				}
				return nonNegative(binary.BigEndian.Uint64(crypto.Keccak256(words)))
			}
		},
	}
}

// showsEveryOwnHash reports whether each action with a hash of its own must have changed the footprint or
// the account's nonce: the wallet has no code, or has been seen to use one of these nonces.
func (s *Session) showsEveryOwnHash(ctx context.Context, f footprint) (bool, error) {
	var words hexutil.Bytes
	call := rpc.Simulate(&words, f.message, rpc.Latest)
	s.Client.Do(ctx, call)
	if len(words) != f.words*common.HashLength {
		return false, rpc.Outage(call)
	}
	isSet := func(from, count int) bool {
		part := words[from*common.HashLength : (from+count)*common.HashLength]
		return slices.ContainsFunc(part, func(b byte) bool { return b != 0 })
	}
	return !isSet(0, 1) || isSet(views.ReaderHead, f.nonces), nil
}
