package rpc

import (
	"bytes"
	"errors"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A reply that contradicts itself is no evidence. These types have the fields that show it, which are then dropped.

type servedReceipt struct {
	chains.Receipt
	Bloom hexutil.Bytes `json:"logsBloom"`
}

// check passes a receipt with no bloom, or one that is empty or full, which is what some chains serve for all.
func (r servedReceipt) check() (*chains.Receipt, error) {
	var bloom types.Bloom
	isBlank := func(b byte) bool { return bytes.Count(r.Bloom, []byte{b}) == len(bloom) }
	if len(r.Bloom) != len(bloom) || isBlank(0) || isBlank(0xff) {
		return new(r.Receipt), nil
	}
	var scratch [6]byte
	for _, l := range r.Logs {
		bloom.AddWithBuffer(l.Address[:], &scratch)
		for _, topic := range l.Topics {
			bloom.AddWithBuffer(topic[:], &scratch)
		}
	}
	if !bytes.Equal(r.Bloom, bloom[:]) {
		return nil, errors.New("the receipt contradicts itself: its logs do not fit its bloom")
	}
	return new(r.Receipt), nil
}

type servedTx struct {
	chains.SignedTx
	ChainID    *big.Int `json:"chainId"`
	BlobFeeCap *big.Int `json:"maxFeePerBlobGas"`
	Parity     *big.Int `json:"yParity"`
	V          *big.Int `json:"v"`
	R          *big.Int `json:"r"`
	S          *big.Int `json:"s"`
}

// The linter does not see that generic code calls check.
var _ = servedTx.check

// check passes a transaction whose hash cannot be worked out: of an unknown type, unsigned, or served in part.
func (tx servedTx) check() (*chains.Tx, error) {
	signed := tx.signedData()
	if signed == nil || types.NewTx(signed).Hash() == tx.Hash {
		return new(tx.Tx), nil
	}
	return nil, errors.New("the transaction contradicts itself: its fields do not give its hash")
}

// isSigned is false for the token signatures of system transactions, and of a dev node's impersonated ones.
func (tx *servedTx) isSigned() bool {
	const addressBits = 160
	return tx.R != nil && tx.S != nil && tx.R.BitLen() > addressBits
}

func (tx *servedTx) signedData() types.TxData {
	if !tx.isSigned() || tx.Value == nil {
		return nil
	}
	// Some nodes leave out the type, which then reads as the legacy one.
	if tx.Type == types.LegacyTxType && tx.GasPrice != nil && tx.V != nil && tx.V.BitLen() > 1 {
		return &types.LegacyTx{
			Nonce: tx.Nonce, GasPrice: tx.GasPrice, Gas: tx.Gas, To: tx.To, Value: tx.Value, Data: tx.Input,
			V: tx.V, R: tx.R, S: tx.S,
		}
	}
	parity := tx.Parity
	if parity == nil {
		parity = tx.V
	}
	if tx.ChainID == nil || parity == nil || parity.BitLen() > 1 {
		return nil
	}
	if tx.Type == types.AccessListTxType && tx.GasPrice != nil {
		return &types.AccessListTx{
			ChainID: tx.ChainID, Nonce: tx.Nonce, GasPrice: tx.GasPrice, Gas: tx.Gas,
			To: tx.To, Value: tx.Value, Data: tx.Input, AccessList: tx.Accesses(),
			V: parity, R: tx.R, S: tx.S,
		}
	}
	if tx.FeeCap == nil || tx.TipCap == nil {
		return nil
	}
	word := uint256.MustFromBig // the decoder takes no quantity above 256 bits
	switch {
	case tx.Type == types.DynamicFeeTxType:
		return &types.DynamicFeeTx{
			ChainID: tx.ChainID, Nonce: tx.Nonce, GasTipCap: tx.TipCap, GasFeeCap: tx.FeeCap, Gas: tx.Gas,
			To: tx.To, Value: tx.Value, Data: tx.Input, AccessList: tx.Accesses(),
			V: parity, R: tx.R, S: tx.S,
		}
	case tx.Type == types.BlobTxType && tx.To != nil && tx.BlobFeeCap != nil:
		return &types.BlobTx{
			ChainID: word(tx.ChainID), Nonce: tx.Nonce, GasTipCap: word(tx.TipCap), GasFeeCap: word(tx.FeeCap),
			Gas: tx.Gas, To: *tx.To, Value: word(tx.Value), Data: tx.Input, AccessList: tx.Accesses(),
			BlobFeeCap: word(tx.BlobFeeCap), BlobHashes: tx.BlobHashes,
			V: word(parity), R: word(tx.R), S: word(tx.S),
		}
	case tx.Type == types.SetCodeTxType && tx.To != nil && !slices.ContainsFunc(tx.Authorizations, hasOddParity):
		return &types.SetCodeTx{
			ChainID: word(tx.ChainID), Nonce: tx.Nonce, GasTipCap: word(tx.TipCap), GasFeeCap: word(tx.FeeCap),
			Gas: tx.Gas, To: *tx.To, Value: word(tx.Value), Data: tx.Input, AccessList: tx.Accesses(),
			AuthList: tx.Delegations(),
			V:        word(parity), R: word(tx.R), S: word(tx.S),
		}
	}
	return nil
}

// hasOddParity is true where a 27 may be what was signed, or only the node's way to write a 0.
func hasOddParity(a chains.Authorization) bool { return max(a.Parity, a.V) > 1 }
