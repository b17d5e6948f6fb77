package wrapper

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

// multicall is Multicall3, which makes its calls in its own name.
var multicall = descriptor{name: "Multicall3", decodeCall: decodeMulticall, isContract: isMulticall}

var multicall3 = common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")

func isMulticall(env Env, a common.Address) bool {
	return a == multicall3 || slices.Contains(env.Multicalls, a)
}

var (
	aggregate3      = abi.NewFunc("aggregate3((address,bool,bytes)[])")
	aggregate3Value = abi.NewFunc("aggregate3Value((address,bool,uint256,bytes)[])")
	aggregate       = []abi.Func{
		abi.NewFunc("aggregate((address,bytes)[])"),
		abi.NewFunc("blockAndAggregate((address,bytes)[])"),
	}
	tryAggregate = []abi.Func{
		abi.NewFunc("tryAggregate(bool,(address,bytes)[])"),
		abi.NewFunc("tryBlockAndAggregate(bool,(address,bytes)[])"),
	}
)

func decodeMulticall(t *Tree, f frame) []*Action {
	if !isMulticall(t.env, f.To) {
		return nil
	}
	var calls []*Call
	add := func(to, data abi.Value, value *big.Int, mayFail bool) {
		calls = append(calls, &Call{To: to.Address(), Value: value, Data: data.Bytes(), MayFail: mayFail})
	}
	if args, ok := aggregate3.Decode(f.Data); ok {
		for _, c := range args.At(0).Items() {
			add(c.At(0), c.At(2), new(big.Int), c.At(1).Bool())
		}
	} else if args, ok := aggregate3Value.Decode(f.Data); ok {
		for _, c := range args.At(0).Items() {
			add(c.At(0), c.At(3), c.At(2).Int(), c.At(1).Bool())
		}
	} else if args, ok := decodeAny(f.Data, aggregate...); ok {
		for _, c := range args.At(0).Items() {
			add(c.At(0), c.At(1), new(big.Int), false)
		}
	} else if args, ok := decodeAny(f.Data, tryAggregate...); ok {
		for _, c := range args.At(1).Items() {
			add(c.At(0), c.At(1), new(big.Int), !args.At(0).Bool())
		}
	}
	return t.batchAction(f, "Multicall3", f.To, calls)
}
