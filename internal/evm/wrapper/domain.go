package wrapper

import (
	"bytes"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

// A contract is asked only for its name and version. The chain and address in a
// domain are the real ones, or a contract could pose as the one that was signed for.

var (
	askDomain  = abi.NewFunc("eip712Domain()").Selector
	askName    = abi.NewFunc("name()").Selector
	askVersion = abi.NewFunc("version()").Selector

	domainResult = abi.NewTypes("(bytes1,string,string,uint256,address,bytes32,uint256[])")
	textResult   = abi.NewTypes("(string)")
)

// declaredDomain is the contract's EIP-5267 domain, if it has one.
func (t *Tree) declaredDomain(contract common.Address) (domains []abi.Domain, known bool) {
	result, known := t.env.State.View(contract, askDomain)
	if d, ok := domainResult.Decode(result); ok {
		domains = append(domains, t.domain(contract, d.At(1).Text(), d.At(2).Text()))
	}
	return domains, known
}

// tokenDomains are those that a token may sign under. Many publish a name alone.
func (t *Tree) tokenDomains(token common.Address) []abi.Domain {
	domains, _ := t.declaredDomain(token)
	nameResult, _ := t.env.State.View(token, askName)
	versionResult, _ := t.env.State.View(token, askVersion)
	versions := []string{"2", "1"}
	if version, ok := textResult.Decode(versionResult); ok {
		versions = []string{version.At(0).Text()}
	}
	if name, ok := textResult.Decode(nameResult); ok {
		for _, version := range versions {
			domains = append(domains, t.domain(token, name.At(0).Text(), version))
		}
	}
	return domains
}

func (t *Tree) domain(contract common.Address, name, version string) abi.Domain {
	return abi.Domain{Name: name, Version: version, ChainID: t.env.ChainID, Contract: contract}
}

func signedUnder(domains []abi.Domain, signer common.Address, signature []byte, message common.Hash) bool {
	return slices.ContainsFunc(domains, func(d abi.Domain) bool {
		return abi.SignedBy(signer, d.Digest(message), signature)
	})
}

var isValidSignature = abi.NewFunc("isValidSignature(bytes32,bytes)")

// signs reports whether a signature is the wallet's: by its key, or else by the word of its code.
func (t *Tree) signs(wallet common.Address, digest common.Hash, signature []byte) bool {
	return abi.SignedBy(wallet, digest, expandCompact(signature)) || t.accepts(wallet, digest, signature)
}

// accepts asks a smart wallet whether a signature is its own, by ERC-1271.
func (t *Tree) accepts(wallet common.Address, digest common.Hash, signature []byte) bool {
	result, _ := t.env.State.View(wallet, isValidSignature.Encode(digest, signature))
	return len(result) == common.HashLength && bytes.HasPrefix(result, isValidSignature.Selector)
}

// expandCompact turns an EIP-2098 signature into r, s and v, and leaves any other as it is.
func expandCompact(signature []byte) []byte {
	if len(signature) != 64 {
		return signature
	}
	full := append(slices.Clone(signature), signature[32]>>7)
	full[32] &= 0x7f
	return full
}
