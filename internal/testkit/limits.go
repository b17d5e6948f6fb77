package testkit

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Limited is a node that keeps state from a block on, and searches so many blocks of logs at once.
func Limited(stateFrom, logRange uint64) Faults {
	return Faults{Call: func(c Call, _ *Reply) *Reply {
		var block hexutil.Uint64
		var span struct{ FromBlock, ToBlock hexutil.Uint64 }
		switch {
		case c.Method == "eth_getLogs" && c.Param(0, &span) && uint64(span.ToBlock-span.FromBlock) >= logRange:
			return Refusal(-32614, fmt.Sprintf("eth_getLogs is limited to a %d range", logRange))
		case c.Param(1, &block) && uint64(block) < stateFrom:
			return Refusal(-32000, "missing trie node")
		}
		return nil
	}}
}

// Busy makes each empty block list as many transactions as one of mainnet's.
func Busy(faults Faults) Faults {
	full := `"transactions":[` + strings.Repeat(`,"`+common.Hash{1}.Hex()+`"`, 150)[1:] + `]`
	return Faults{Call: func(c Call, reply *Reply) *Reply {
		var whole bool
		if c.Method == "eth_getBlockByNumber" && c.Param(1, &whole) && !whole {
			return Result(strings.Replace(string(reply.Result), `"transactions":[]`, full, 1))
		}
		return faults.Call(c, reply)
	}}
}

// DropsLogs serves each receipt with no logs, and with the bloom of those that it had.
var DropsLogs = Editing("eth_getTransactionReceipt", func(receipt Object) { receipt["logs"] = []any{} })

// LogsUpTo answers a log query as a node whose head is a block does: up to there, with no error.
func LogsUpTo(head uint64, reply *Reply) *Reply {
	var logs []Object
	if json.Unmarshal(reply.Result, &logs) != nil {
		return nil
	}
	afterHead := func(l Object) bool { return hexutil.MustDecodeUint64(l["blockNumber"].(string)) > head }
	logs = slices.DeleteFunc(logs, afterHead)
	text, _ := json.Marshal(logs) // it came from JSON
	return Result(string(text))
}
