package chains

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/holiman/uint256"
)

// A SignedTx is a transaction with all that its sender signed.
type SignedTx struct {
	Tx
	GasPrice   *big.Int `json:"gasPrice"`
	FeeCap     *big.Int `json:"maxFeePerGas"`
	TipCap     *big.Int `json:"maxPriorityFeePerGas"`
	AccessList []struct {
		Address common.Address `json:"address"`
		Keys    []common.Hash  `json:"storageKeys"`
	} `json:"accessList"`
	BlobHashes []common.Hash `json:"blobVersionedHashes"`
	// Mint is the ether that an OP-stack deposit brings from L1.
	Mint *big.Int `json:"mint"`
}

// An Authorization is EIP-7702's. Nodes name its signature's parity in two ways.
type Authorization struct {
	ChainID big.Int        `json:"chainId"`
	Address common.Address `json:"address"`
	Nonce   uint64         `json:"nonce"`
	Parity  uint64         `json:"yParity"`
	V       uint64         `json:"v,omitzero"`
	R       big.Int        `json:"r"`
	S       big.Int        `json:"s"`
}

// Accesses is the access list as go-ethereum has it.
func (tx *SignedTx) Accesses() (list types.AccessList) {
	for _, entry := range tx.AccessList {
		list = append(list, types.AccessTuple{Address: entry.Address, StorageKeys: entry.Keys})
	}
	return list
}

// Delegations is the authorization list as go-ethereum has it.
func (tx *Tx) Delegations() (list []types.SetCodeAuthorization) {
	for _, a := range tx.Authorizations {
		list = append(list, types.SetCodeAuthorization{
			ChainID: *uint256.MustFromBig(&a.ChainID),
			Address: a.Address,
			Nonce:   a.Nonce,
			V:       uint8(max(a.Parity, a.V) % 27),
			R:       *uint256.MustFromBig(&a.R),
			S:       *uint256.MustFromBig(&a.S),
		})
	}
	return list
}
