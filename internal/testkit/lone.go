package testkit

import (
	"cmp"
	"encoding/json"
	"maps"
	"math/big"
	"os"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
)

// A LoneTx is a transaction with its receipt and its block's header, to be served as the only one of that block.
// It stands in for a chain of which there is no node here.
type LoneTx struct {
	ChainID             uint64
	Tx, Receipt, Header Object
	// State is the same at every block. An account that it lacks is empty.
	State types.GenesisAlloc
}

// ReadLoneTx reads a real one from data/txs.
func ReadLoneTx(t testing.TB, name string) *LoneTx {
	text, err := os.ReadFile(Shared(t, "data/txs/"+name+".json"))
	Must(t, err)
	l := &LoneTx{State: types.GenesisAlloc{}}
	Must(t, json.Unmarshal(text, l))
	return l
}

// Hash is the transaction's.
func (l *LoneTx) Hash() common.Hash { return common.HexToHash(l.Tx["hash"].(string)) }

// Change sets fields of the transaction, and drops the signature, which no longer fits them.
func (l *LoneTx) Change(fields Object) {
	maps.Copy(l.Tx, fields)
	for _, name := range []string{"r", "s", "v", "yParity"} {
		delete(l.Tx, name)
	}
	l.Receipt["to"] = l.Tx["to"]
}

// Logs are the receipt's.
func (l *LoneTx) Logs() []any { return l.Receipt["logs"].([]any) }

// SetLogs replaces the receipt's logs, and drops the bloom, which no longer fits them.
func (l *LoneTx) SetLogs(logs ...any) {
	l.Receipt["logs"] = append([]any{}, logs...)
	delete(l.Receipt, "logsBloom")
}

// Serve starts an endpoint, and returns its URL.
func (l *LoneTx) Serve(t testing.TB) string {
	l.Tx["transactionIndex"] = "0x0"
	l.Receipt["transactionIndex"] = "0x0"
	proxy := NewProxy(t, "")
	proxy.Set(Faults{Call: func(call Call, _ *Reply) *Reply {
		result, known := l.answer(call)
		if !known {
			return nil
		}
		text, err := json.Marshal(result)
		Must(t, err)
		return Result(string(text))
	}})
	return proxy.URL
}

func (l *LoneTx) answer(call Call) (result any, known bool) {
	var address common.Address
	call.Param(0, &address)
	account := l.State[address]
	switch call.Method {
	case "eth_chainId":
		return hexutil.Uint64(l.ChainID), true
	case "eth_getBlockByNumber", "eth_getBlockByHash":
		var full bool
		block := maps.Clone(l.Header)
		block["transactions"] = []any{l.Tx["hash"]}
		if call.Param(1, &full) && full {
			block["transactions"] = []any{l.Tx}
		}
		return block, true
	case "eth_getTransactionByHash":
		return l.Tx, true
	case "eth_getTransactionReceipt":
		return l.Receipt, true
	case "eth_getLogs":
		return []any{}, true
	case "eth_getBalance":
		return (*hexutil.Big)(cmp.Or(account.Balance, new(big.Int))), true
	case "eth_getTransactionCount":
		return hexutil.Uint64(account.Nonce), true
	case "eth_getCode":
		return hexutil.Bytes(account.Code), true
	case "eth_getStorageAt":
		var slot common.Hash
		call.Param(1, &slot)
		return account.Storage[slot], true
	}
	return nil, false
}
