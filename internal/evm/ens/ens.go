// Package ens finds the address of an ENS name, with one eth_call to ENS's Universal Resolver.
package ens

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// Resolver is the Universal Resolver, on both chains. The registry behind it is not asked, since it can be stale.
var Resolver = common.HexToAddress("0xeeeeeeee14d718c2b47d9923deab1335e144eeee")

const (
	mainnet = 1
	sepolia = 11155111
)

var (
	resolve        = abi.NewFunc("resolve(bytes,bytes)")
	resolved       = abi.NewTypes("(bytes,address)")
	addr           = abi.NewFunc("addr(bytes32)")
	offchainLookup = abi.NewFunc("OffchainLookup(address,string[],bytes,bytes4,bytes)")
	notFound       = abi.NewFunc("ResolverNotFound(bytes)")
)

// A Name is normalised.
type Name string

const maxLabelBytes = 255

// plainLabel is what ENSIP-15 allows in ASCII, but for its rule on hyphens.
var plainLabel = regexp.MustCompile(`^_*[A-Za-z0-9$-]*$`)

// Normalise takes only ASCII. Beyond it, a name that is normalised wrongly is someone else's.
// Its error does not quote the text, which may be a URL with a key.
func Normalise(text string) (Name, error) {
	for label := range strings.SplitSeq(text, ".") {
		isPunycode := len(label) >= 4 && label[2:4] == "--"
		if label == "" || len(label) > maxLabelBytes || isPunycode || !plainLabel.MatchString(label) {
			return "", errors.New("reckon reads only ENS names of ASCII letters, digits and hyphens: give the address")
		}
	}
	return Name(strings.ToLower(text)), nil
}

// calldata asks for the name's address, giving the name both in DNS's wire format and as its namehash.
func (n Name) calldata() []byte {
	labels := strings.Split(string(n), ".")
	var wire []byte
	for _, label := range labels {
		wire = append(wire, byte(len(label)))
		wire = append(wire, label...)
	}
	var node common.Hash
	for _, label := range slices.Backward(labels) {
		node = crypto.Keccak256Hash(node[:], crypto.Keccak256([]byte(label)))
	}
	return resolve.Encode(append(wire, 0), addr.Encode(node))
}

// A Service resolves names through the operator's own endpoints. It is for one goroutine.
type Service struct {
	Endpoints []*rpc.Client

	// chainID is zero until the endpoints that serve it have been found.
	chainID uint64
	serving []*rpc.Client
}

// Resolve gives a name's address. An endpoint that does not answer is passed over for the next.
func (s *Service) Resolve(ctx context.Context, name Name) (common.Address, error) {
	if err := s.findEndpoints(ctx); err != nil {
		return common.Address{}, fmt.Errorf("cannot resolve %s: %w", name, err)
	}
	var failures []string
	for _, client := range s.serving {
		var result hexutil.Bytes
		call := rpc.Simulate(&result, rpc.Message{To: Resolver, Data: name.calldata()}, rpc.Latest)
		client.Do(ctx, call)
		switch {
		case call.Err == nil:
			return s.readResult(name, result)
		case call.Err.Kind == rpc.Reverted:
			return common.Address{}, s.explainRevert(name, call.Err.Data)
		}
		failures = append(failures, client.Name()+": "+call.Err.Message)
	}
	return common.Address{}, fmt.Errorf("cannot resolve %s: %s", name, strings.Join(failures, "; "))
}

// findEndpoints takes Sepolia only if no endpoint can be mainnet's, since anyone can have the same name there.
func (s *Service) findEndpoints(ctx context.Context) error {
	if s.chainID != 0 {
		return nil
	}
	byChain := map[uint64][]*rpc.Client{}
	var outage error
	for _, client := range s.Endpoints {
		var id uint64
		call := rpc.GetChainID(&id)
		client.Do(ctx, call)
		if call.Err != nil {
			outage = fmt.Errorf("%s: %w", client.Name(), call.Err)
			continue
		}
		byChain[id] = append(byChain[id], client)
	}
	switch {
	case len(byChain[mainnet]) > 0:
		s.chainID = mainnet
	case outage != nil:
		return outage
	case len(byChain[sepolia]) > 0:
		s.chainID = sepolia
	default:
		return errors.New("ENS is on mainnet and Sepolia, and no endpoint serves either: add one with --rpc URL")
	}
	s.serving = byChain[s.chainID]
	return nil
}

func (s *Service) readResult(name Name, result []byte) (common.Address, error) {
	chain := chains.Known(s.chainID).Name
	values, ok := resolved.Decode(result)
	if !ok {
		return common.Address{}, fmt.Errorf("cannot resolve %s: the endpoint for %s has no ENS resolver", name, chain)
	}
	word := values.At(0).Bytes()
	address := common.BytesToAddress(word)
	if address == (common.Address{}) || !bytes.Equal(word, abi.AddressTopic(address).Bytes()) {
		return common.Address{}, fmt.Errorf("%s has no address on %s", name, chain)
	}
	return address, nil
}

func (s *Service) explainRevert(name Name, data []byte) error {
	chain := chains.Known(s.chainID).Name
	switch {
	case bytes.HasPrefix(data, offchainLookup.Selector):
		return fmt.Errorf("%s is served by a gateway off the chain, which reckon does not ask: give the address", name)
	case bytes.HasPrefix(data, notFound.Selector):
		return fmt.Errorf("%s has no resolver on %s: is it registered?", name, chain)
	}
	return fmt.Errorf("%s does not resolve on %s", name, chain)
}
