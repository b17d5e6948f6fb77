package eas

import (
	"context"
	"crypto/ecdsa"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/evm/send"
	"github.com/reckon/reckon/internal/render/show"
)

var (
	getSchemaRegistry = abi.NewFunc("getSchemaRegistry()")
	getSchema         = abi.NewFunc("getSchema(bytes32)")
	register          = abi.NewFunc("register(string,address,bool)")
	attest            = abi.NewFunc("attest((bytes32,(address,uint64,bool,bytes32,bytes,uint256)))")
	addressType       = abi.NewTypes("(address)")
	schemaType        = abi.NewTypes("((bytes32,address,bool,string))")
)

// A Notary is a flight.Notary that pays with a key of its own.
type Notary struct {
	Contract
	ChainID uint64
	Key     *ecdsa.PrivateKey
	// Registry, unless zero, must be the one that the contract uses.
	Registry common.Address
	// Wait is as in send.Sender.
	Wait func(context.Context)
}

// progress is what an interrupted Attest resumes from.
type progress struct {
	Schema      send.Journal `json:"schema,omitzero"`
	SchemaTx    common.Hash  `json:"schemaTxHash,omitzero"`
	Attestation send.Journal `json:"attestation,omitzero"`
}

// Destination implements flight.Notary.
func (n *Notary) Destination() (uint64, common.Address) { return n.ChainID, n.Address }

// Attest implements flight.Notary. It first registers the schema, if nobody has.
func (n *Notary) Attest(
	ctx context.Context, e flight.Epoch, saved stdjson.RawMessage, save func(stdjson.RawMessage) error,
) (flight.Receipt, error) {
	var p progress
	if saved != nil {
		if err := json.Unmarshal(saved, &p); err != nil {
			return flight.Receipt{}, fmt.Errorf("cannot read how far the last anchoring got: %w", err)
		}
	}
	sender := send.Sender{Client: n.Client, ChainID: n.ChainID, Key: n.Key, Wait: n.Wait, Save: func() error {
		text, err := json.Marshal(p)
		if err != nil {
			return err
		}
		return save(text)
	}}
	if err := n.ensureSchema(ctx, sender, &p); err != nil {
		return flight.Receipt{}, err
	}
	request := []any{flight.SchemaUID(), []any{common.Address{}, uint64(0), false, common.Hash{}, e.Data(), 0}}
	receipt, err := sender.Deliver(ctx, rpc.Message{To: n.Address, Data: attest.Encode(request)}, &p.Attestation)
	if err != nil {
		return flight.Receipt{}, fmt.Errorf("cannot attest: %w", err)
	}
	a, err := n.attestationIn(ctx, receipt, e)
	if err != nil {
		return flight.Receipt{}, err
	}
	return flight.Receipt{
		Attestation:  a,
		EAS:          n.Address,
		Block:        receipt.BlockNumber,
		TxHash:       receipt.TxHash,
		SchemaTxHash: p.SchemaTx,
	}, nil
}

// attestationIn reads back the attestation that a transaction made.
func (n *Notary) attestationIn(ctx context.Context, r *chains.Receipt, e flight.Epoch) (flight.Attestation, error) {
	var none flight.Attestation
	tx, contract := show.Hex(r.TxHash), show.Hex(n.Address)
	at := slices.IndexFunc(r.Logs, func(l chains.Log) bool { return l.Address == n.Address && l.Is(attested, 4) })
	if at < 0 {
		return none, fmt.Errorf("%s made no attestation: %s is not an EAS contract", tx, contract)
	}
	h, err := n.read(ctx, common.BytesToHash(r.Logs[at].Data))
	if err != nil {
		return none, err
	}
	if h == nil {
		const text = "%s was mined, but %s does not show its attestation yet: run this again"
		return none, fmt.Errorf(text, tx, n.Client.Name())
	}
	// EAS numbers identical attestations of one second. The first always exists, so it is the one that is named.
	a := e.Attestation(h.attester, h.time)
	if has, err := n.Has(ctx, a.UID); err != nil || !has {
		return none, errors.Join(err, fmt.Errorf("the contract at %s does not name attestations as EAS does", contract))
	}
	return a, nil
}

func (n *Notary) ensureSchema(ctx context.Context, sender send.Sender, p *progress) error {
	answer, err := n.view(ctx, n.Address, "EAS contract", getSchemaRegistry.Encode(), addressType)
	if err != nil {
		return err
	}
	registry := answer.Address()
	if n.Registry != (common.Address{}) && n.Registry != registry {
		const text = "the EAS at %s uses the registry at %s, and not %s"
		return fmt.Errorf(text, show.Hex(n.Address), show.Hex(registry), show.Hex(n.Registry))
	}
	registered := func() (bool, error) {
		schema, err := n.view(ctx, registry, "schema registry", getSchema.Encode(flight.SchemaUID()), schemaType)
		return err == nil && schema.At(0).Hash() == flight.SchemaUID(), err
	}
	// A registration of our own that is under way is seen through, since it holds a nonce.
	if done, err := registered(); err != nil || (done && (!p.Schema.Begun() || p.SchemaTx != common.Hash{})) {
		return err
	}
	registration := rpc.Message{To: registry, Data: register.Encode(flight.Schema, common.Address{}, false)}
	receipt, err := sender.Deliver(ctx, registration, &p.Schema)
	if receipt != nil {
		p.SchemaTx = receipt.TxHash
	}
	if err == nil {
		return nil
	}
	// Someone else may have been first.
	if done, _ := registered(); done && errors.Is(err, send.ErrReverted) {
		return nil
	}
	return fmt.Errorf("cannot register the schema: %w", err)
}
