package wrapper

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

var multicall3 = common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")

func (t *Tree) isMulticall(a common.Address) bool {
	return a == multicall3 || slices.Contains(t.env.Multicalls, a)
}

var (
	aggregate3      = abi.NewFunc("aggregate3((address,bool,bytes)[])")
	aggregate3Value = abi.NewFunc("aggregate3Value((address,bool,uint256,bytes)[])")
	aggregate       = []abi.Func{abi.NewFunc("aggregate((address,bytes)[])"), abi.NewFunc("blockAndAggregate((address,bytes)[])")}
	tryAggregate    = []abi.Func{abi.NewFunc("tryAggregate(bool,(address,bytes)[])"), abi.NewFunc("tryBlockAndAggregate(bool,(address,bytes)[])")}
	multiSendFunc   = abi.NewFunc("multiSend(bytes)")
)

// multicall decodes Multicall3, which makes its calls in its own name.
type multicall struct{}

func (multicall) unwrap(t *Tree, f frame) []*Action {
	if !t.isMulticall(f.To) {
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
	return helper(t, f, "Multicall3", f.To, calls)
}

// multiSend decodes the batch that a Safe runs, in its own name, by delegatecall.
type multiSend struct{}

func (multiSend) unwrap(t *Tree, f frame) []*Action {
	args, ok := multiSendFunc.Decode(f.Data)
	if !ok {
		return nil
	}
	// Each entry is operation (1 byte), to (20), value (32), length (32), data.
	const head = 85
	var calls []*Call
	for rest := args.At(0).Bytes(); len(rest) > 0; {
		if len(rest) < head {
			return nil
		}
		length := new(big.Int).SetBytes(rest[53:head])
		if length.Cmp(big.NewInt(int64(len(rest)-head))) > 0 {
			return nil
		}
		end := head + int(length.Int64())
		call := &Call{To: common.BytesToAddress(rest[1:21]), Value: new(big.Int).SetBytes(rest[21:53]), Data: rest[head:end], Delegate: rest[0] != 0}
		calls, rest = append(calls, call), rest[end:]
	}
	return helper(t, f, "MultiSend", f.caller, calls)
}

func helper(t *Tree, f frame, role string, actor common.Address, calls []*Call) []*Action {
	if len(calls) == 0 {
		return nil
	}
	a := t.silent(f, role, actor, calls)
	a.Obeys = true
	return []*Action{a}
}
