package rpc

import (
	"errors"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A Call is one JSON-RPC call. After Client.Do, either Err is set or the result
// is in the variable that the call was made with.
type Call struct {
	Err *Error

	method string
	params []any
	decode func(result []byte) error
	// optional calls are not worth waiting for once the endpoint itself has declined them.
	optional, declined bool
	// wide is set on a log query that an endpoint may fail on, for its range, without saying so.
	wide bool
	// missed, if set, reports whether the answer was a null that another node behind the endpoint might not give.
	missed func() bool
}

// Optional marks a call whose error is not worth waiting out, and returns it.
func (c *Call) Optional() *Call {
	c.optional = true
	return c
}

func (c *Call) worthRepeating(attempts int) bool {
	switch {
	case c.Err == nil || c.Err.Lasting():
		return false
	case c.Err.overRate:
		return attempts < maxAttempts
	case c.optional && c.declined:
		return false
	case c.mayBeTooWide():
		return attempts < 2 && !c.Err.timedOut
	case c.Err.Kind == Transient && !c.Err.refused:
		return attempts < maxAttempts
	}
	return attempts < fewAttempts
}

// mayBeTooWide reports whether a call's error, which gives no other cause, may come from its range.
func (c *Call) mayBeTooWide() bool {
	err := c.Err
	if !c.wide || err == nil {
		return false
	}
	hasOtherCause := err.Lasting() || err.overRate || err.refused || isLagging.MatchString(err.Message)
	return !hasOtherCause
}

// NewCall makes a call whose result must not be null.
func NewCall[T any](into *T, method string, params ...any) *Call {
	return &Call{method: method, params: params, decode: func(result []byte) error {
		var v *T
		if err := chains.Unmarshal(result, &v); err != nil {
			return err
		}
		if v == nil {
			return errors.New("null")
		}
		*into = *v
		return nil
	}}
}

// lookup makes a call that leaves nil for null. accept takes the value from the reply, or refuses it.
func lookup[Served, T any](into **T, accept func(*Served) (*T, error), method string, params ...any) *Call {
	return &Call{method: method, params: params, decode: func(result []byte) (err error) {
		var served *Served
		if err := chains.Unmarshal(result, &served); err != nil {
			return err
		}
		*into = nil
		if served != nil {
			*into, err = accept(served)
		}
		return err
	}}
}

var errNotAsked = errors.New("it is not what was asked for")

// A Ref names a block, by tag or number.
type Ref string

// The tags, in order of certainty.
const (
	Pending   Ref = "pending"
	Latest    Ref = "latest"
	Safe      Ref = "safe"
	Finalized Ref = "finalized"
)

// At names a block by number.
func At(number uint64) Ref { return Ref(hexutil.EncodeUint64(number)) }

func (r Ref) fits(h *chains.Header) bool {
	return h.Hash != (common.Hash{}) && (r[0] != '0' || r == At(h.Number))
}

// GetChainID asks which chain the endpoint serves.
func GetChainID(into *uint64) *Call { return NewCall(into, "eth_chainId") }

// checked makes a look-up whose reply is also tested against itself, unless the fields that this takes are unreadable.
func checked[Served interface{ check() (*T, error) }, T any](
	into **T, hashOf func(*T) common.Hash, method string, hash common.Hash,
) *Call {
	isAsked := func(value *T) (*T, error) {
		if hashOf(value) != hash {
			return nil, errNotAsked
		}
		return value, nil
	}
	unchecked := lookup(into, isAsked, method, hash)
	return &Call{method: method, params: unchecked.params, decode: func(result []byte) error {
		var served *Served
		if chains.Unmarshal(result, &served) != nil || served == nil {
			return unchecked.decode(result)
		}
		*into = nil
		value, err := (*served).check()
		if err == nil {
			*into, err = isAsked(value)
		}
		return err
	}}
}

// GetReceipt looks up a receipt.
func GetReceipt(into **chains.Receipt, hash common.Hash) *Call {
	hashOf := func(r *chains.Receipt) common.Hash { return r.TxHash }
	return checked[servedReceipt](into, hashOf, "eth_getTransactionReceipt", hash)
}

// GetTx looks up a transaction, mined or in the mempool.
func GetTx(into **chains.Tx, hash common.Hash) *Call {
	hashOf := func(tx *chains.Tx) common.Hash { return tx.Hash }
	return checked[servedTx](into, hashOf, "eth_getTransactionByHash", hash)
}

// GetBlockReceipts fetches all of a block's receipts. One that contradicts itself is left nil.
func GetBlockReceipts(into *[]*chains.Receipt, block common.Hash) *Call {
	var served []*servedReceipt
	call := NewCall(&served, "eth_getBlockReceipts", block)
	decodeServed := call.decode
	call.decode = func(result []byte) error {
		if err := decodeServed(result); err != nil {
			return err
		}
		*into = make([]*chains.Receipt, len(served))
		for i, receipt := range served {
			if receipt != nil {
				(*into)[i], _ = receipt.check()
			}
		}
		return nil
	}
	return call
}

// GetHeader looks up a block's header.
func GetHeader(into **chains.Header, at Ref) *Call {
	return blockLookup(into, at.fits, at, false)
}

// GetBlock looks up a block with its transactions.
func GetBlock[T chains.TxForm](into **chains.Block[T], at Ref) *Call {
	_, full := any(new(T)).(*chains.Tx)
	return blockLookup(into, func(b *chains.Block[T]) bool { return at.fits(&b.Header) }, at, full)
}

func blockLookup[T any](into **T, isAsked func(*T) bool, at Ref, full bool) *Call {
	accept := func(block *T) (*T, error) {
		if !isAsked(block) {
			return nil, errNotAsked
		}
		return block, nil
	}
	call := lookup(into, accept, "eth_getBlockByNumber", at, full)
	call.missed = func() bool { return call.Err == nil && *into == nil && !call.optional }
	return call
}

// GetNonce asks for an account's nonce after a block.
func GetNonce(into *uint64, account common.Address, at Ref) *Call {
	return NewCall(into, "eth_getTransactionCount", account, at)
}

// GetBalance asks for an account's balance after a block.
func GetBalance(into *big.Int, account common.Address, at Ref) *Call {
	return NewCall(into, "eth_getBalance", account, at)
}

// GetCode asks for an account's code after a block.
func GetCode(into *hexutil.Bytes, account common.Address, at Ref) *Call {
	return NewCall(into, "eth_getCode", account, at)
}

// A Message is what eth_call runs.
type Message struct {
	From, To common.Address
	Value    *big.Int
	Data     []byte
	// Create runs Data as the code that creates a contract, in place of calling To.
	Create bool
}

// Simulate runs a message on the state after a block.
func Simulate(into *hexutil.Bytes, m Message, at Ref) *Call {
	return NewCall(into, "eth_call", m.args(), at)
}

// EstimateGas asks how much gas a message needs now.
func EstimateGas(into *uint64, m Message) *Call { return NewCall(into, "eth_estimateGas", m.args()) }

func (m Message) args() map[string]any {
	args := map[string]any{"data": hexutil.Bytes(m.Data)}
	if !m.Create {
		args["to"] = m.To
	}
	if m.From != (common.Address{}) {
		args["from"] = m.From
	}
	if m.Value != nil && m.Value.Sign() > 0 {
		args["value"] = (*hexutil.Big)(m.Value)
	}
	return args
}

// GetOperationTx asks a bundler's index which transaction carried a user operation. It leaves nil if it has none.
// Few endpoints have that index, and its word is only a hint.
func GetOperationTx(into **common.Hash, operation common.Hash) *Call {
	type reply struct {
		Receipt struct {
			TxHash common.Hash `json:"transactionHash"`
		} `json:"receipt"`
	}
	accept := func(r *reply) (*common.Hash, error) { return &r.Receipt.TxHash, nil }
	return lookup(into, accept, "eth_getUserOperationReceipt", operation).Optional()
}
