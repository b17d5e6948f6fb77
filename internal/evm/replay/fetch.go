package replay

import (
	"context"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A query is one call for state. keep puts its answer in the base.
type query struct {
	call *rpc.Call
	keys []key
	keep func()
}

func (b *Block) parent() rpc.Ref { return rpc.At(max(b.Number, 1) - 1) }

// fetch settles every key. It fails only if the endpoint gives no answer.
func (b *Block) fetch(ctx context.Context, keys map[key]bool) error {
	var queries []query
	for k := range keys {
		if !b.base.settled(k) {
			queries = append(queries, b.queryOf(k))
		}
	}
	return b.ask(ctx, queries)
}

func (b *Block) ask(ctx context.Context, queries []query) error {
	calls := make([]*rpc.Call, len(queries))
	for i, q := range queries {
		calls[i] = q.call
	}
	b.client.Do(ctx, calls...)
	for _, q := range queries {
		switch err := q.call.Err; {
		case err == nil:
			q.keep()
			b.base.grown = true
		case err.Lasting():
			b.base.refused[q.keys[0]] = err.Message
		}
	}
	return rpc.Outage(calls...)
}

// queryOf asks for one key, by a standard method.
func (b *Block) queryOf(k key) query {
	var (
		number big.Int
		code   hexutil.Bytes
		header *chains.Header
	)
	q := query{keys: []key{k}, keep: func() { b.base.words[k] = common.BigToHash(&number) }}
	switch k.kind {
	case slotKey:
		q.call = rpc.NewCall(&number, "eth_getStorageAt", k.address, k.slot, b.parent())
	case balanceKey:
		q.call = rpc.GetBalance(&number, k.address, b.parent())
	case nonceKey:
		q.call = rpc.NewCall(&number, "eth_getTransactionCount", k.address, b.parent())
	case blockHashKey:
		q.call = rpc.GetHeader(&header, rpc.At(k.slot.Big().Uint64()))
		q.keep = func() {
			if header == nil {
				b.base.refused[k] = "an earlier block is not served"
				return
			}
			b.base.words[k] = header.Hash
		}
	default:
		q.call = rpc.GetCode(&code, k.address, b.parent())
		q.keep = func() { b.base.words[k] = b.base.addCode(code) }
	}
	return q
}

// inferNonces saves asking for the senders' nonces: the chain took each one's first transaction at its opening nonce.
// That holds until an authorization, which can use up any account's nonce.
func (b *Block) inferNonces() {
	seen := map[common.Address]bool{}
	for _, tx := range b.Txs {
		if !seen[tx.From] && tx.Type <= chains.SetCodeTx {
			b.base.words[nonceKey.of(tx.From)] = wordOf(tx.Nonce)
		}
		seen[tx.From] = true
		for _, authority := range authorities(tx) {
			seen[authority] = true
		}
	}
}

// authorities lists who signed a transaction's EIP-7702 authorizations.
func authorities(tx *Tx) (signers []common.Address) {
	for _, authorization := range tx.Delegations() {
		if signer, err := authorization.Authority(); err == nil {
			signers = append(signers, signer)
		}
	}
	return signers
}
