package replay

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A key names one word of state.
type key struct {
	kind    kind
	address common.Address
	slot    common.Hash
}

type kind uint8

// The cache stores these numbers.
const (
	// accountKey is what EXTCODEHASH gives. It is worked out from the account's code, balance and nonce.
	accountKey kind = iota
	balanceKey
	slotKey
	blockHashKey // slot is the block's number
	nonceKey
	codeKey // the code's hash
)

func (k kind) of(address common.Address) key { return key{kind: k, address: address} }

var noCode = types.EmptyCodeHash

// base is the state after the parent block, as far as it has been fetched.
type base struct {
	words map[key]common.Hash
	// codes holds by hash all code that has been fetched, or deployed in a run.
	codes map[common.Hash][]byte
	// refused holds what the endpoint will not serve. It is unknown, and never zero.
	refused map[key]string
	grown   bool
}

func newBase() *base {
	s := &base{words: map[key]common.Hash{}, codes: map[common.Hash][]byte{}, refused: map[key]string{}}
	s.setAccount(viewer, new(big.Int), 0, nil)
	return s
}

func (s *base) settled(k key) bool {
	_, known := s.words[k]
	return known || s.refused[k] != ""
}

// neverUsed reports whether an account is known to have had no code and no nonce, and so no storage to ask for.
func (s *base) neverUsed(address common.Address) bool {
	nonce, known := s.words[nonceKey.of(address)]
	return known && nonce == common.Hash{} && s.words[codeKey.of(address)] == noCode
}

func (s *base) addCode(code []byte) common.Hash {
	hash := crypto.Keccak256Hash(code)
	s.codes[hash] = code
	return hash
}

func (s *base) setAccount(address common.Address, balance *big.Int, nonce uint64, code []byte) {
	s.words[balanceKey.of(address)] = word(balance).Bytes32()
	s.words[nonceKey.of(address)] = wordOf(nonce)
	s.words[codeKey.of(address)] = s.addCode(code)
}

type savedState struct {
	Words []savedWord     `json:"words"`
	Codes []hexutil.Bytes `json:"codes"`
	// Accounts is only read. Earlier releases fetched and saved an account whole.
	Accounts map[common.Address]savedAccount `json:"accounts,omitempty"`
}

type savedWord struct {
	Kind    uint64         `json:"kind"`
	Address common.Address `json:"address"`
	Slot    common.Hash    `json:"slot"`
	Value   common.Hash    `json:"value"`
}

type savedAccount struct {
	Balance *big.Int      `json:"balance"`
	Nonce   uint64        `json:"nonce"`
	Code    hexutil.Bytes `json:"code"`
}

func (s *base) save() ([]byte, error) {
	var saved savedState
	for k, value := range s.words {
		saved.Words = append(saved.Words, savedWord{uint64(k.kind), k.address, k.slot, value})
	}
	for _, code := range s.codes {
		saved.Codes = append(saved.Codes, code)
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
		s.setAccount(address, a.Balance, a.Nonce, a.Code)
	}
	for _, code := range saved.Codes {
		s.addCode(code)
	}
	for _, w := range saved.Words {
		s.words[key{kind(w.Kind), w.Address, w.Slot}] = w.Value
	}
}
