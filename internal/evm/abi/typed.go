package abi

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// A Domain is the EIP-712 domain that binds a signature to one contract on one chain.
type Domain struct {
	Name, Version string
	ChainID       uint64
	Contract      common.Address
}

// Digest is what is signed for a message with this struct hash.
func (d Domain) Digest(message common.Hash) common.Hash {
	return Digest(HashStruct("EIP712Domain(string name,string version,uint256 chainId,address verifyingContract)",
		[]byte(d.Name), []byte(d.Version), new(big.Int).SetUint64(d.ChainID), d.Contract), message)
}

// Digest is Domain.Digest for a domain of any shape, given as its struct hash.
func Digest(separator, message common.Hash) common.Hash {
	return crypto.Keccak256Hash([]byte{0x19, 0x01}, separator[:], message[:])
}

// HashStruct is EIP-712's hashStruct. A nested struct is given as its hash, and
// an array of structs as the bytes of their hashes.
func HashStruct(typeText string, fields ...any) common.Hash {
	encoded := Topic(typeText).Bytes()
	for _, field := range fields {
		var word common.Hash
		switch v := field.(type) {
		case common.Hash:
			word = v
		case common.Address:
			word = AddressTopic(v)
		case *big.Int:
			word = common.BigToHash(v)
		case []byte:
			word = crypto.Keccak256Hash(v)
		default:
			panic(fmt.Sprintf("solidity: cannot hash a %T", field))
		}
		encoded = append(encoded, word[:]...)
	}
	return crypto.Keccak256Hash(encoded)
}

// SignedBy reports whether signature, as r, s, v, is signer's over digest.
func SignedBy(signer common.Address, digest common.Hash, signature []byte) bool {
	if len(signature) != crypto.SignatureLength {
		return false
	}
	signature = slices.Clone(signature)
	if signature[64] >= 27 {
		signature[64] -= 27
	}
	if signature[64] > 1 {
		return false
	}
	key, err := crypto.SigToPub(digest[:], signature)
	return err == nil && crypto.PubkeyToAddress(*key) == signer
}
