package flight

import (
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/flight/internal/limit"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/render/show"
)

// MaxBatch is the most steps that one batch holds.
const MaxBatch = 1 << 16

// A Header describes a run of steps. It is all that leaves the agent's machine unasked.
type Header struct {
	Agent common.Address `json:"agent"`
	// Index counts the agent's batches from 0.
	Index    uint64 `json:"index"`
	FirstSeq uint64 `json:"firstSeq"`
	LastSeq  uint64 `json:"lastSeq"`
	// Head is the hash of the last step, and PrevHead that of the step before the first.
	PrevHead common.Hash `json:"prevHead"`
	Head     common.Hash `json:"head"`
	Root     common.Hash `json:"root"`
}

// The domain names no chain, since a log may span several.
var domainSeparator = abi.HashStruct("EIP712Domain(string name,string version)", []byte("reckon flight"), []byte("1"))

// ID is the header's EIP-712 digest. It does not depend on the signature, so one batch never looks like two.
func (h Header) ID() common.Hash {
	number := func(n uint64) *big.Int { return new(big.Int).SetUint64(n) }
	return abi.Digest(domainSeparator, abi.HashStruct(
		"Batch(address agent,uint64 index,uint64 firstSeq,uint64 lastSeq,bytes32 prevHead,bytes32 head,bytes32 root)",
		h.Agent, number(h.Index), number(h.FirstSeq), number(h.LastSeq), h.PrevHead, h.Head, h.Root))
}

// Size is the number of steps in the batch.
func (h Header) Size() uint64 { return h.LastSeq - h.FirstSeq + 1 }

func (h Header) holds(seq uint64) bool { return h.FirstSeq <= seq && seq <= h.LastSeq }

// A Scheme is a way of signing a header.
type Scheme string

// The schemes.
const (
	EIP712 Scheme = "eip712"
	// EIP191 is personal_sign, of a sentence that names the header's ID.
	EIP191 Scheme = "eip191"
)

func (s Scheme) digest(h Header) (common.Hash, error) {
	switch s {
	case EIP712:
		return h.ID(), nil
	case EIP191:
		// Wallets sign bare 32-byte hashes for many other purposes, so the message is not one.
		message := "reckon flight v1 batch " + h.ID().Hex()
		return crypto.Keccak256Hash(fmt.Appendf(nil, "\x19Ethereum Signed Message:\n%d%s", len(message), message)), nil
	}
	return common.Hash{}, fmt.Errorf("%.20q is not a signature scheme: give eip712 or eip191", s)
}

// A Batch is a signed header.
type Batch struct {
	Header
	Scheme Scheme `json:"scheme"`
	// Signature is r, s and v, with a low s and a v of 27 or 28.
	Signature hexutil.Bytes `json:"signature"`
}

func sign(h Header, scheme Scheme, key *ecdsa.PrivateKey) (Batch, error) {
	digest, err := scheme.digest(h)
	if err != nil {
		return Batch{}, err
	}
	signature, err := signDigest(digest, key)
	return Batch{h, scheme, signature}, err
}

func signDigest(digest common.Hash, key *ecdsa.PrivateKey) ([]byte, error) {
	signature, err := crypto.Sign(digest[:], key)
	if err == nil {
		signature[64] += 27
	}
	return signature, err
}

// Verify reports whether the header is well formed, and was signed by its Agent.
func (b Batch) Verify() error {
	if b.LastSeq < b.FirstSeq || b.Size() > MaxBatch || max(b.LastSeq, b.Index) > limit.Number {
		return errors.New("the batch's range of steps is impossible")
	}
	digest, err := b.Scheme.digest(b.Header)
	if err != nil {
		return err
	}
	return signedBy(b.Agent, digest, b.Signature)
}

func signedBy(signer common.Address, digest common.Hash, signature []byte) error {
	if len(signature) != crypto.SignatureLength || (signature[64] != 27 && signature[64] != 28) {
		return errors.New("a signature is 65 bytes, of which the last is 27 or 28")
	}
	r := new(big.Int).SetBytes(signature[:32])
	s := new(big.Int).SetBytes(signature[32:64])
	// Anyone can turn a signature into a second valid one, with a high s.
	if !crypto.ValidateSignatureValues(signature[64]-27, r, s, true) {
		return errors.New("the signature has a high s, or a value out of range")
	}
	if !abi.SignedBy(signer, digest, signature) {
		return fmt.Errorf("the header is not signed by %s", show.Hex(signer))
	}
	return nil
}
