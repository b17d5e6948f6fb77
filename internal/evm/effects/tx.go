package effects

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/chains"
)

// This file has the effects that leave no log.

// Delegations lists the EIP-7702 authorizations that are signed for this chain. One with a stale nonce is among
// them, though it changed nothing: only the account's code tells.
func Delegations(tx *chains.Tx, chainID uint64) (list []Effect) {
	for _, a := range tx.Delegations() {
		signer, err := a.Authority()
		if err == nil && (a.ChainID.IsZero() || a.ChainID.CmpUint64(chainID) == 0) {
			list = append(list, Effect{Kind: Delegation, From: signer, To: a.Address})
		}
	}
	return list
}

// Created is the deployment that a transaction with no recipient makes.
func Created(tx *chains.Tx) Effect {
	return Effect{Kind: Deploy, From: tx.From, To: crypto.CreateAddress(tx.From, tx.Nonce)}
}

// create2Factory takes a salt and then the code. Foundry and Hardhat deploy through it.
var create2Factory = common.HexToAddress("0x4e59b44847b379578588920cA78FbF26c0B4956C")

// OfCall is what a call that succeeded is known to be from its calldata alone: a deployment, or just a call.
func OfCall(from, to common.Address, data []byte) Effect {
	if to == create2Factory && len(data) > 32 {
		created := crypto.CreateAddress2(to, [32]byte(data), crypto.Keccak256(data[32:]))
		return Effect{Kind: Deploy, From: from, To: created}
	}
	return Effect{Kind: Call, From: from, To: to}
}
