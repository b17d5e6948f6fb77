// Package chains has what reckon knows of each chain, and the values that chains are made of.
// The types accept what real nodes send: unknown transaction types, missing fields, padded numbers.
package chains

import (
	"bytes"
	"cmp"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// A Tx is a transaction of any type. Its block hash is zero in the mempool.
type Tx struct {
	Hash      common.Hash     `json:"hash"`
	Type      uint64          `json:"type,omitzero"`
	From      common.Address  `json:"from"`
	To        *common.Address `json:"to,omitzero"`
	Nonce     uint64          `json:"nonce"`
	Gas       uint64          `json:"gas"`
	Value     *big.Int        `json:"value,omitzero"`
	Input     hexutil.Bytes   `json:"input"`
	BlockHash common.Hash     `json:"blockHash,omitzero"`
	// Authorizations are a SetCodeTx's. Early releases did not store them.
	Authorizations []Authorization `json:"authorizationList,omitempty"`
}

// Empty reports whether the transaction does nothing but use a nonce, as a cancellation does.
func (tx *Tx) Empty() bool {
	return tx.Readable() && tx.To != nil && len(tx.Input) == 0 &&
		(*tx.To == tx.From || tx.Value == nil || tx.Value.Sign() == 0)
}

// LacksAuthorizations is true of a SetCodeTx as an early release stored it. tx may be nil.
func (tx *Tx) LacksAuthorizations() bool {
	return tx != nil && tx.Type == SetCodeTx && len(tx.Authorizations) == 0
}

// A Receipt is a mined transaction's outcome. Old ones have no status or sender.
type Receipt struct {
	TxHash      common.Hash     `json:"transactionHash"`
	BlockHash   common.Hash     `json:"blockHash"`
	BlockNumber uint64          `json:"blockNumber"`
	Index       uint64          `json:"transactionIndex"`
	From        common.Address  `json:"from,omitzero"`
	To          *common.Address `json:"to,omitzero"`
	Status      *uint64         `json:"status,omitzero"`
	GasUsed     uint64          `json:"gasUsed"`
	Logs        []Log           `json:"logs"`

	GasPrice     *big.Int `json:"effectiveGasPrice,omitzero"`
	BlobGasUsed  uint64   `json:"blobGasUsed,omitzero"`
	BlobGasPrice *big.Int `json:"blobGasPrice,omitzero"`

	// L1Gas is the part of GasUsed that paid for data on L1, on a Nitro chain.
	L1Gas *uint64 `json:"gasUsedForL1,omitzero"`

	// These are the OP stack's fees, which are paid besides gas.
	L1Fee               *big.Int `json:"l1Fee,omitzero"`
	OperatorFeeScalar   uint64   `json:"operatorFeeScalar,omitzero"`
	OperatorFeeConstant uint64   `json:"operatorFeeConstant,omitzero"`
	// DAFootprintScalar marks the Jovian fork, which rescaled the operator fee.
	DAFootprintScalar *uint64 `json:"daFootprintGasScalar,omitzero"`
}

// Fee is all that the sender paid for inclusion, or nil if the receipt omits the price.
func (r *Receipt) Fee() *big.Int {
	if r.GasPrice == nil {
		return nil
	}
	fee := times(r.GasUsed, r.GasPrice)
	if r.BlobGasPrice != nil {
		fee.Add(fee, times(r.BlobGasUsed, r.BlobGasPrice))
	}
	return fee.Add(fee, r.RollupFee(r.GasUsed))
}

// RollupFee is what an OP-stack chain charges besides gas, for so much gas: the L1 fee and the operator's.
func (r *Receipt) RollupFee(gas uint64) *big.Int {
	fee := times(gas, new(big.Int).SetUint64(r.OperatorFeeScalar))
	if r.DAFootprintScalar != nil {
		fee = times(100, fee)
	} else {
		fee.Quo(fee, big.NewInt(1e6))
	}
	fee.Add(fee, new(big.Int).SetUint64(r.OperatorFeeConstant))
	if r.L1Fee != nil {
		fee.Add(fee, r.L1Fee)
	}
	return fee
}

func times(n uint64, by *big.Int) *big.Int { return new(big.Int).Mul(new(big.Int).SetUint64(n), by) }

// A Log is an event as a receipt holds it.
type Log struct {
	Address common.Address `json:"address"`
	Topics  []common.Hash  `json:"topics"`
	Data    hexutil.Bytes  `json:"data"`
}

// Is reports whether the log has this first topic and this many topics in all.
func (l Log) Is(topic common.Hash, topics int) bool {
	return len(l.Topics) == topics && l.Topics[0] == topic
}

// Equal reports whether two logs have the same emitter and content.
func (l Log) Equal(other Log) bool {
	return l.Address == other.Address && slices.Equal(l.Topics, other.Topics) && bytes.Equal(l.Data, other.Data)
}

// Party reads topic i as an address.
func (l Log) Party(i int) common.Address { return common.BytesToAddress(l.Topics[i][:]) }

// A Match is an event found by eth_getLogs.
type Match struct {
	Log
	TxHash      common.Hash `json:"transactionHash"`
	BlockNumber uint64      `json:"blockNumber"`
	Removed     bool        `json:"removed"`
}

// A Header is a block's place in the chain.
type Header struct {
	Number    uint64      `json:"number"`
	Hash      common.Hash `json:"hash"`
	Timestamp uint64      `json:"timestamp"`
}

// lastSecond ends the year 9999, after which JSON has no times.
const lastSecond = 253402300799

// Time is when the block was made.
func (h Header) Time() time.Time { return time.Unix(int64(min(h.Timestamp, lastSecond)), 0).UTC() }

// TxForm is how a block lists its transactions: by hash, or in full.
type TxForm interface{ common.Hash | Tx }

// A Block is a header with its transactions.
type Block[T TxForm] struct {
	Header
	Transactions []T `json:"transactions"`
}

// A Span is a range of blocks, both ends included.
type Span struct {
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

// Len is the number of blocks in the span.
func (s Span) Len() uint64 { return s.To - s.From + 1 }

// Has reports whether a block is in the span.
func (s Span) Has(block uint64) bool { return s.From <= block && block <= s.To }

// Including is the smallest span that holds both.
func (s Span) Including(other Span) Span {
	return Span{From: min(s.From, other.From), To: max(s.To, other.To)}
}

// Merge sorts spans, and joins those that touch.
func Merge(spans []Span) (merged []Span) {
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.From, b.From) })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.From <= merged[last].To+1 {
			merged[last].To = max(merged[last].To, s.To)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// Count sums the lengths of spans.
func Count(spans []Span) (blocks uint64) {
	for _, s := range spans {
		blocks += s.Len()
	}
	return blocks
}

// Without is the parts of spans that lie outside another.
func Without(spans []Span, other Span) (rest []Span) {
	for _, s := range spans {
		if s.From < other.From {
			rest = append(rest, Span{From: s.From, To: min(s.To, other.From-1)})
		}
		if s.To > other.To {
			rest = append(rest, Span{From: max(s.From, other.To+1), To: s.To})
		}
	}
	return rest
}

// A View is a call that changes nothing, and returns one word.
type View struct {
	To   common.Address
	Data []byte
}

// A Filter selects logs. An empty list, of addresses or at a topic's place, matches all.
type Filter struct {
	Addresses []common.Address
	Topics    [][]common.Hash
}

// SearchTerms are what the outcome of a search depended on, besides the chain.
type SearchTerms struct {
	// Endpoint is set if its limits had a say in how far, or in what way, the search went.
	Endpoint string `json:"endpoint,omitzero"`
	// Thorough is set if all logs were read, whatever they cost.
	Thorough bool `json:"thorough,omitzero"`
	// Skipped are transactions that were passed over, being other executions'.
	Skipped []common.Hash `json:"skipped,omitzero"`
	// GoesOnFrom, unless zero, is the block from which newer logs could still hold a match.
	GoesOnFrom uint64 `json:"goesOnFrom,omitzero"`
}
