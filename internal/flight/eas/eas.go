// Package eas makes and reads a flight log's anchors at an Ethereum Attestation Service contract.
package eas

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
)

var (
	getAttestation  = abi.NewFunc("getAttestation(bytes32)")
	attestationType = abi.NewTypes("((bytes32,bytes32,uint64,uint64,uint64,bytes32,address,address,bool,bytes))")
	attested        = abi.Topic("Attested(address,address,bytes32,bytes32)")
)

// asksForMissing is how often a missing attestation is asked for: nodes behind one endpoint differ in height.
const asksForMissing = 3

// A Contract is one EAS, through one endpoint.
type Contract struct {
	Client  *rpc.Client
	Address common.Address
}

// view calls a contract, and returns its first result. what names the contract for an error.
func (c Contract) view(
	ctx context.Context, at common.Address, what string, data []byte, result abi.Types,
) (abi.Value, error) {
	var answer hexutil.Bytes
	call := rpc.Simulate(&answer, rpc.Message{To: at, Data: data}, rpc.Latest)
	c.Client.Do(ctx, call)
	if call.Err != nil && call.Err.Kind != rpc.Reverted {
		return abi.Value{}, fmt.Errorf("%s: %w", c.Client.Name(), call.Err)
	}
	values, ok := result.Decode(answer)
	if !ok {
		const advice = "check the address and the chain"
		return abi.Value{}, fmt.Errorf("%s finds no %s at %s: %s", c.Client.Name(), what, show.Hex(at), advice)
	}
	return values.At(0), nil
}

// A storedAttestation is an attestation as the contract has it.
type storedAttestation struct {
	schema   common.Hash
	time     uint64
	attester common.Address
	data     []byte
	// lasting is set if it can neither expire nor be revoked.
	lasting bool
}

func (h *storedAttestation) matches(a flight.Attestation) bool {
	return h.schema == flight.SchemaUID() && h.time == a.Time && h.attester == a.Attester &&
		bytes.Equal(h.data, a.Data()) && h.lasting
}

func (c Contract) read(ctx context.Context, uid common.Hash) (*storedAttestation, error) {
	for ask := 1; ; ask++ {
		a, err := c.view(ctx, c.Address, "EAS contract", getAttestation.Encode(uid), attestationType)
		if err != nil {
			return nil, err
		}
		if a.At(0).Hash() == uid {
			expires := a.At(3).Int().Sign() != 0
			revoked := a.At(4).Int().Sign() != 0
			revocable := a.At(8).Bool()
			return &storedAttestation{
				schema:   a.At(1).Hash(),
				time:     a.At(2).Int().Uint64(),
				attester: a.At(7).Address(),
				data:     a.At(9).Bytes(),
				lasting:  !expires && !revoked && !revocable,
			}, nil
		}
		if ask == asksForMissing || !c.Client.Pause(ctx, ask) {
			return nil, ctx.Err()
		}
	}
}

// Has reports whether the contract holds an attestation.
func (c Contract) Has(ctx context.Context, uid common.Hash) (bool, error) {
	h, err := c.read(ctx, uid)
	return h != nil, err
}

// Witness is flight.AnchorReader's method. blockAt finds the first block at or after a time, or else the head.
func (c Contract) Witness(
	ctx context.Context, a flight.Attestation, head chains.Header, blockAt func(time.Time) (uint64, error),
) (*flight.Witness, error) {
	at := time.Unix(int64(a.Time), 0)
	h, err := c.read(ctx, a.UID)
	switch {
	case err != nil:
		return nil, err
	case h == nil && head.Timestamp < a.Time:
		const text = "the last block at %s is from before the anchor's time, %s"
		return nil, fmt.Errorf(text, c.Client.Name(), show.Time(at))
	case h == nil || !h.matches(a):
		return nil, nil
	}
	// The attestation is in a block of its own second, of which a fast chain has several.
	first, err := blockAt(at)
	if err != nil {
		return nil, err
	}
	after, err := blockAt(at.Add(time.Second))
	if err != nil {
		return nil, err
	}
	if head.Timestamp <= a.Time {
		// The chain may have moved on since its head was read.
		var now *chains.Header
		call := rpc.GetHeader(&now, rpc.Latest)
		c.Client.Do(ctx, call)
		if now == nil || now.Timestamp < a.Time {
			return nil, fmt.Errorf("%s holds the anchor, but does not serve its block yet", c.Client.Name())
		}
		after = now.Number
	}
	w := &flight.Witness{EAS: c.Address, Block: after}
	filter := chains.Filter{
		Addresses: []common.Address{c.Address},
		Topics:    [][]common.Hash{{attested}, nil, {abi.AddressTopic(a.Attester)}},
	}
	// Where logs are pruned, the later block is still a true bound.
	logs, _ := c.Client.Logs(ctx, filter, chains.Span{From: min(first, after), To: after}, 4)
	for _, log := range logs {
		if bytes.Equal(log.Data, a.UID[:]) {
			w.Block = log.BlockNumber
		}
	}
	return w, nil
}
