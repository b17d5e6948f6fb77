package replay

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A key names one piece of state.
type key struct {
	kind    kind
	address common.Address
	slot    common.Hash
}

type kind uint8

const (
	accountKey kind = iota // nonce, code, and whether it exists
	balanceKey
	slotKey
	blockHashKey // slot is the block's number
)

type account struct {
	Balance *big.Int      `json:"balance"`
	Nonce   uint64        `json:"nonce"`
	Code    hexutil.Bytes `json:"code"`
	hash    common.Hash
}

func (a *account) empty() bool { return a.Nonce == 0 && len(a.Code) == 0 && a.Balance.Sign() == 0 }

var nobody = &account{Balance: new(big.Int), hash: crypto.Keccak256Hash(nil)}

// base is the state after the parent block, as far as it has been fetched.
type base struct {
	accounts map[common.Address]*account
	words    map[key]common.Hash
	// refused holds what the endpoint will not serve. It is unknown, and never zero.
	refused map[key]string
	grown   bool
}

func newBase() *base {
	return &base{accounts: map[common.Address]*account{viewer: nobody}, words: map[key]common.Hash{}, refused: map[key]string{}}
}

func (s *base) settled(k key) bool {
	_, isWord := s.words[k]
	return isWord || s.refused[k] != "" || (k.kind == accountKey && s.accounts[k.address] != nil)
}

// fetch settles every key, in one round trip. It fails only if the endpoint gives no answer.
func (b *Block) fetch(ctx context.Context, keys map[key]bool) error {
	type wanted struct {
		key
		account account
		word    big.Int
		header  *chains.Header
		calls   []*rpc.Call
	}
	parent := rpc.At(max(b.Number, 1) - 1)
	var list []*wanted
	var calls []*rpc.Call
	for k := range keys {
		if b.base.settled(k) {
			continue
		}
		w := &wanted{key: k, account: account{Balance: new(big.Int)}}
		switch k.kind {
		case slotKey:
			w.calls = []*rpc.Call{rpc.NewCall(&w.word, "eth_getStorageAt", k.address, k.slot, parent)}
		case blockHashKey:
			w.calls = []*rpc.Call{rpc.GetHeader(&w.header, rpc.At(k.slot.Big().Uint64()))}
		default:
			w.calls = []*rpc.Call{
				rpc.NewCall(w.account.Balance, "eth_getBalance", k.address, parent),
				rpc.GetNonce(&w.account.Nonce, k.address, parent), rpc.GetCode(&w.account.Code, k.address, parent),
			}
		}
		list, calls = append(list, w), append(calls, w.calls...)
	}
	if len(calls) == 0 {
		return nil
	}
	b.client.Do(ctx, calls...)
	for _, w := range list {
		for _, call := range w.calls {
			if call.Err != nil && !call.Err.Lasting() {
				return call.Err
			} else if call.Err != nil {
				b.base.refused[w.key] = call.Err.Message
			}
		}
		switch {
		case b.base.refused[w.key] != "":
			continue
		case w.kind == slotKey:
			b.base.words[w.key] = common.BigToHash(&w.word)
		case w.kind == blockHashKey && w.header == nil:
			b.base.refused[w.key] = "an earlier block is not served"
		case w.kind == blockHashKey:
			b.base.words[w.key] = w.header.Hash
		default:
			w.account.hash = crypto.Keccak256Hash(w.account.Code)
			b.base.accounts[w.address] = &w.account
		}
		b.base.grown = true
	}
	return nil
}

type savedState struct {
	Accounts map[common.Address]*account `json:"accounts"`
	Words    []savedWord                 `json:"words"`
}

type savedWord struct {
	Kind    uint64         `json:"kind"`
	Address common.Address `json:"address"`
	Slot    common.Hash    `json:"slot"`
	Value   common.Hash    `json:"value"`
}

func (s *base) save() ([]byte, error) {
	saved := savedState{Accounts: s.accounts}
	for k, value := range s.words {
		saved.Words = append(saved.Words, savedWord{uint64(k.kind), k.address, k.slot, value})
	}
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.MarshalWrite(w, saved), w.Close())
	return packed.Bytes(), err
}

// restore takes all of a saved state, or if it is damaged none.
func (s *base) restore(packed []byte) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return
	}
	var saved savedState
	if text, err := io.ReadAll(r); err != nil || chains.Unmarshal(text, &saved) != nil {
		return
	}
	for address, a := range saved.Accounts {
		a.hash, s.accounts[address] = crypto.Keccak256Hash(a.Code), a
	}
	for _, w := range saved.Words {
		s.words[key{kind(w.Kind), w.Address, w.Slot}] = w.Value
	}
}
