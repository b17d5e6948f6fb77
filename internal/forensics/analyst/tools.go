package analyst

import (
	"context"
	"fmt"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/llm"
)

const beforeProperty = `"before":{"type":"integer","description":"A place in the block: just before the transaction with this index. 0 is the state after the previous block, and the number of transactions is the end. The default is the trade's own place."}`

// tools are all that the model can do. Each reads the lab's copy of one block, and none can send anything.
func (a *Analyst) tools() []llm.Tool {
	type simulation struct {
		Before  *int  `json:"before"`
		Without []int `json:"without"`
	}
	type listing struct {
		From    *int `json:"from"`
		InPools bool `json:"in_pools"`
	}
	type tracing struct {
		Index *int `json:"index"`
	}
	type pool struct {
		Address common.Address `json:"address"`
		Before  *int           `json:"before"`
	}
	return []llm.Tool{
		tool(a, "get_trade", "reading the trade", "The trade's parties, time, gas, swaps and culprits, and its amounts beside those it would have had alone.",
			`{}`, func(context.Context, struct{}) error {
				a.lab.Trade()
				return nil
			}),
		tool(a, "simulate", "simulating the trade", "Runs the trade at another place in its block, or without some of the transactions before it, and compares that with what really happened.",
			`{`+beforeProperty+`,"without":{"type":"array","items":{"type":"integer"},"description":"Indexes of transactions to leave out."}}`,
			func(ctx context.Context, in simulation) error { return a.lab.Simulate(ctx, in.Before, in.Without) }),
		tool(a, "list_transactions", "listing the block", "Lists a page of the block's transactions, with their senders and swaps.",
			`{"from":{"type":"integer","description":"The index to start at. The default is a page around the trade."},"in_pools":{"type":"boolean","description":"Only those that touch a pool of the trade's."}}`,
			func(_ context.Context, in listing) error { return a.lab.List(in.From, in.InPools) }),
		tool(a, "trace_transaction", "tracing a transaction", "The calls, transfers and swaps of one transaction of the block, as it really ran. Long lists are cut.",
			`{"index":{"type":"integer","description":"Its index in the block."}},"required":["index"]`, func(ctx context.Context, in tracing) error {
				if in.Index == nil {
					return fmt.Errorf("%w: index is required", forensics.ErrArgument)
				}
				return a.lab.Trace(ctx, *in.Index)
			}),
		tool(a, "read_pool", "reading a pool", "The price, and the reserves or liquidity, of a Uniswap v2 or v3 pool that is swapped in within the block.",
			`{"address":{"type":"string","description":"The pool's whole address."},`+beforeProperty+`},"required":["address"]`,
			func(ctx context.Context, in pool) error { return a.lab.Pool(ctx, in.Address, in.Before) }),
	}
}

// tool takes its schema from "properties" on, and refuses input that does not fit In.
func tool[In any](a *Analyst, name, doing, description, properties string, run func(context.Context, In) error) llm.Tool {
	return llm.Tool{
		Name: name, Description: description, Schema: []byte(`{"type":"object","additionalProperties":false,"properties":` + properties + `}`),
		Run: func(ctx context.Context, input []byte) (string, error) {
			var in In
			if err := json.Unmarshal(input, &in, json.RejectUnknownMembers(true)); err != nil {
				return "", llm.Mistake("the input does not fit the tool's schema: " + err.Error())
			}
			return a.look(doing, func() error { return run(ctx, in) })
		},
	}
}
