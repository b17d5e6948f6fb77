package abi

import (
	"encoding/binary"

	"github.com/ethereum/go-ethereum/accounts/abi"
)

// maxGrowth is how many times its own size data may decode to. Offsets can point at the same bytes, which
// a compact encoder uses for empty fields, and a hostile one to make 100 KB decode to millions of items.
const maxGrowth = 2

// An allowance is how many more bytes a value may decode to.
type allowance int

// inProportion reports whether data stays within maxGrowth. It leaves most other faults for the decoder to find.
func inProportion(args abi.Arguments, data []byte) bool {
	left, at := allowance(maxGrowth*len(data)+32*32), 0
	for i := range args {
		at += left.spend(&args[i].Type, data, at)
	}
	return left >= 0
}

// spend charges the allowance for the value whose head is at a place in a frame, and returns that head's size.
func (left *allowance) spend(t *abi.Type, frame []byte, at int) (head int) {
	if !isDynamic(t) {
		return left.spendInPlace(t, frame, at)
	}
	*left -= 32
	left.spendInPlace(t, frame[left.number(frame, at):], 0)
	return 32
}

func (left *allowance) spendInPlace(t *abi.Type, frame []byte, at int) (size int) {
	switch t.T {
	case abi.TupleTy:
		for _, field := range t.TupleElems {
			size += left.spend(field, frame, at+size)
		}
		return size
	case abi.ArrayTy:
		for range t.Size {
			size += left.spend(t.Elem, frame, at+size)
		}
		return size
	case abi.SliceTy:
		for n := left.number(frame, 0); n > 0 && *left >= 0; n-- {
			size += left.spend(t.Elem, frame[32:], size)
		}
	case abi.BytesTy, abi.StringTy:
		*left -= allowance(left.number(frame, 0)+31) / 32 * 32
	}
	*left -= 32
	return 32
}

// number reads an offset or a length. One that does not fit its frame uses up the allowance.
func (left *allowance) number(frame []byte, at int) int {
	if at+32 <= len(frame) && [24]byte(frame[at:]) == [24]byte{} {
		if n := binary.BigEndian.Uint64(frame[at+24:]); n <= uint64(len(frame)) {
			return int(n)
		}
	}
	*left = -1
	return 0
}

func isDynamic(t *abi.Type) bool {
	for _, field := range t.TupleElems {
		if isDynamic(field) {
			return true
		}
	}
	return t.T == abi.SliceTy || t.T == abi.BytesTy || t.T == abi.StringTy || (t.T == abi.ArrayTy && isDynamic(t.Elem))
}
