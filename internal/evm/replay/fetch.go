package replay

import (
	"context"
	"maps"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// fetch settles every key, as a rule in one round trip. It fails only if the endpoint gives no answer.
func (b *Block) fetch(ctx context.Context, wanted map[key]bool) error {
	support := bulkSupportOf(b.client)
	var words, single []key
	for k := range wanted {
		switch {
		case b.base.settled(k):
		case canReadInBulk(k) && !support.givenUp():
			words = append(words, k)
		default:
			single = append(single, k)
		}
	}
	// An endpoint is asked both ways until its bulk reads are proven, so that finding out costs no round trip.
	trusted := support.proven.Load()
	if !trusted {
		single = append(single, words...)
		words = words[:min(len(words), maxBulk)]
	}
	var reads []*bulkRead
	var calls []*rpc.Call
	for chunk := range slices.Chunk(words, maxBulk) {
		r := newBulkRead(chunk, b.parent())
		if !trusted {
			r.call.Optional()
		}
		reads = append(reads, r)
		calls = append(calls, r.call)
	}
	if err := b.fetchEach(ctx, single, calls...); err != nil {
		return err
	}
	for _, r := range reads {
		if values := r.values(); trusted && values != nil {
			maps.Copy(b.base.words, values)
			b.base.grown = true
			continue
		}
		if err := b.fetchEach(ctx, r.keys); err != nil {
			return err
		}
		support.judge(r, b.base.words)
	}
	return nil
}

func (b *Block) parent() rpc.Ref { return rpc.At(max(b.Number, 1) - 1) }

// fetchEach settles keys by standard methods, a call for each. Other calls may share the round trip.
func (b *Block) fetchEach(ctx context.Context, keys []key, calls ...*rpc.Call) (outage error) {
	queries := map[key]query{}
	for _, k := range keys {
		if !b.base.settled(k) {
			queries[k] = b.queryOf(k)
			calls = append(calls, queries[k].call)
		}
	}
	b.client.Do(ctx, calls...)
	for k, q := range queries {
		switch err := q.call.Err; {
		case err == nil:
			q.keep()
			b.base.grown = true
		case err.Lasting():
			b.base.refused[k] = err.Message
		default:
			outage = err
		}
	}
	return outage
}

// A query is one call for state. keep puts its answer in the base.
type query struct {
	call *rpc.Call
	keep func()
}

// queryOf asks for one key, by a standard method.
func (b *Block) queryOf(k key) query {
	var (
		number big.Int
		code   hexutil.Bytes
		header *chains.Header
	)
	parent := b.parent()
	q := query{keep: func() { b.base.words[k] = common.BigToHash(&number) }}
	switch k.kind {
	case slotKey:
		q.call = rpc.NewCall(&number, "eth_getStorageAt", k.address, k.slot, parent)
	case balanceKey:
		q.call = rpc.GetBalance(&number, k.address, parent)
	case nonceKey:
		q.call = rpc.NewCall(&number, "eth_getTransactionCount", k.address, parent)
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
		q.call = rpc.GetCode(&code, k.address, parent)
		q.keep = func() { b.base.words[k] = b.base.addCode(code) }
	}
	return q
}

// inferNonces saves asking for the senders' nonces: a sender's first transaction has its opening nonce,
// unless an authorization of its own came before.
func (b *Block) inferNonces() {
	seen := map[common.Address]bool{}
	for i, tx := range b.Txs {
		if !seen[tx.From] && tx.Type <= chains.SetCodeTx {
			b.base.words[nonceKey.of(tx.From)] = wordOf(tx.Nonce)
		}
		for _, signer := range b.footprints[i].signers {
			seen[signer] = true
		}
	}
}
