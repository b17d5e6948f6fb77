package wrapper

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
)

// multiSend is the batch that a Safe runs, in its own name, by delegatecall.
var multiSend = descriptor{name: "MultiSend", decodeCall: decodeMultiSend, byDelegatecall: true}

var multiSendFunc = abi.NewFunc("multiSend(bytes)")

func decodeMultiSend(t *Tree, f frame) []*Action {
	args, ok := multiSendFunc.Decode(f.Data)
	if !ok {
		return nil
	}
	// Each entry is operation (1 byte), to (20), value (32), length (32), data.
	const toAt, valueAt, lengthAt, dataAt = 1, 21, 53, 85
	var calls []*Call
	for rest := args.At(0).Bytes(); len(rest) > 0; {
		if len(rest) < dataAt {
			return nil
		}
		length := new(big.Int).SetBytes(rest[lengthAt:dataAt])
		if length.Cmp(big.NewInt(int64(len(rest)-dataAt))) > 0 {
			return nil
		}
		end := dataAt + int(length.Int64())
		calls = append(calls, &Call{
			Delegate: rest[0] != 0,
			To:       common.BytesToAddress(rest[toAt:valueAt]),
			Value:    new(big.Int).SetBytes(rest[valueAt:lengthAt]),
			Data:     rest[dataAt:end],
		})
		rest = rest[end:]
	}
	return t.batchAction(f, "MultiSend", f.caller, calls)
}
