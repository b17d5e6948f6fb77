package analyst

import (
	"context"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/llm"
)

// These are JSON Schema for the tools' inputs.
const (
	beforeProperty = `"before":{"type":"integer","description":"A place in the block: ` +
		`just before the transaction with this index. 0 is the state after the previous block, ` +
		`and the number of transactions is the end. The default is the trade's own place."}`
	withoutProperty = `"without":{"type":"array","items":{"type":"integer"},` +
		`"description":"Indexes of transactions to leave out."}`
	fromProperty = `"from":{"type":"integer",` +
		`"description":"The index to start at. The default is a page around the trade."}`
	inPoolsProperty = `"in_pools":{"type":"boolean","description":"Only those that touch a pool of the trade's."}`
	indexProperty   = `"index":{"type":"integer","description":"Its index in the block."}`
	addressProperty = `"address":{"type":"string","description":"The pool's whole address."}`
)

// A toolSpec describes a tool to the model, and with doing to the operator.
type toolSpec struct {
	name, doing, description string
	properties               []string
	// required names the one property that must be given, or is empty.
	required string
}

func (s toolSpec) schema() []byte {
	schema := `{"type":"object","additionalProperties":false,"properties":{` + strings.Join(s.properties, ",") + `}`
	if s.required != "" {
		schema += `,"required":["` + s.required + `"]`
	}
	return []byte(schema + `}`)
}

var (
	getTrade = toolSpec{
		name:  "get_trade",
		doing: "reading the trade",
		description: "The trade's parties, time, gas, swaps and culprits, " +
			"and its amounts beside those it would have had alone.",
	}
	simulate = toolSpec{
		name:  "simulate",
		doing: "simulating the trade",
		description: "Runs the trade at another place in its block, or without some of the transactions before it, " +
			"and compares that with what really happened.",
		properties: []string{beforeProperty, withoutProperty},
	}
	listTransactions = toolSpec{
		name:        "list_transactions",
		doing:       "listing the block",
		description: "Lists a page of the block's transactions, with their senders and swaps.",
		properties:  []string{fromProperty, inPoolsProperty},
	}
	traceTransaction = toolSpec{
		name:  "trace_transaction",
		doing: "tracing a transaction",
		description: "The calls, transfers and swaps of one transaction of the block, as it really ran. " +
			"Long lists are cut.",
		properties: []string{indexProperty},
		required:   "index",
	}
	readPool = toolSpec{
		name:  "read_pool",
		doing: "reading a pool",
		description: "The price, and the reserves or liquidity, " +
			"of a Uniswap v2 or v3 pool that is swapped in within the block.",
		properties: []string{addressProperty, beforeProperty},
		required:   "address",
	}
)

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
		tool(a, getTrade, func(context.Context, struct{}) error {
			a.lab.Trade()
			return nil
		}),
		tool(a, simulate, func(ctx context.Context, in simulation) error {
			return a.lab.Simulate(ctx, in.Before, in.Without)
		}),
		tool(a, listTransactions, func(_ context.Context, in listing) error { return a.lab.List(in.From, in.InPools) }),
		tool(a, traceTransaction, func(ctx context.Context, in tracing) error {
			if in.Index == nil {
				return fmt.Errorf("%w: index is required", forensics.ErrArgument)
			}
			return a.lab.Trace(ctx, *in.Index)
		}),
		tool(a, readPool, func(ctx context.Context, in pool) error { return a.lab.Pool(ctx, in.Address, in.Before) }),
	}
}

// tool refuses input that does not fit In.
func tool[In any](a *Analyst, spec toolSpec, run func(context.Context, In) error) llm.Tool {
	return llm.Tool{
		Name:        spec.name,
		Description: spec.description,
		Schema:      spec.schema(),
		Run: func(ctx context.Context, input []byte) (string, error) {
			var in In
			if err := json.Unmarshal(input, &in, json.RejectUnknownMembers(true)); err != nil {
				return "", llm.Mistake("the input does not fit the tool's schema: " + err.Error())
			}
			return a.runTool(spec.doing, func() error { return run(ctx, in) })
		},
	}
}
