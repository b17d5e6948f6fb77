// Package abi encodes and decodes calls, events, revert data and EIP-712
// messages, given only their signatures.
package abi

import (
	"bytes"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// Topic is the first topic of the event with this signature.
func Topic(signature string) common.Hash { return crypto.Keccak256Hash([]byte(signature)) }

// AddressTopic is an address as an indexed event field.
func AddressTopic(a common.Address) common.Hash { return common.BytesToHash(a[:]) }

// Types is a list of ABI types, as in an event's data or a function's result.
type Types struct{ args abi.Arguments }

// NewTypes parses a list such as "(address,(uint256,bytes)[])". The list is
// the programmer's, so a malformed one panics.
func NewTypes(list string) Types {
	selector, err := abi.ParseSelector("f" + list)
	if err != nil {
		panic(err)
	}
	var t Types
	for _, in := range selector.Inputs {
		typ, err := abi.NewType(in.Type, "", in.Components)
		if err != nil {
			panic(err)
		}
		t.args = append(t.args, abi.Argument{Type: typ})
	}
	return t
}

// Decode reads data from outside. It reports false if the data is malformed, or would decode to far more than its size.
func (t Types) Decode(data []byte) (Value, bool) {
	if !inProportion(t.args, data) {
		return Value{}, false
	}
	values, err := t.args.Unpack(data)
	return Value{reflect.ValueOf(values)}, err == nil
}

// Encode packs values of the programmer's choosing, and panics on a mismatch.
// Tuples and arrays are []any.
func (t Types) Encode(values ...any) []byte {
	typed := make([]any, len(values))
	for i, v := range values {
		typed[i] = convert(t.args[i].Type, v).Interface()
	}
	data, err := t.args.Pack(typed...)
	if err != nil {
		panic(err)
	}
	return data
}

func convert(t abi.Type, v any) reflect.Value {
	out := reflect.New(t.GetType()).Elem()
	switch t.T {
	case abi.TupleTy:
		for i, field := range v.([]any) {
			out.Field(i).Set(convert(*t.TupleElems[i], field))
		}
	case abi.SliceTy:
		for _, item := range v.([]any) {
			out = reflect.Append(out, convert(*t.Elem, item))
		}
	default:
		given := reflect.ValueOf(v)
		if out.Kind() == reflect.Pointer && given.Kind() != reflect.Pointer {
			given = reflect.ValueOf(new(big.Int).SetUint64(given.Convert(reflect.TypeFor[uint64]()).Uint()))
		}
		out.Set(given.Convert(out.Type()))
	}
	return out
}

// A Func is a contract function or custom error.
type Func struct {
	Name     string
	Selector []byte
	inputs   Types
}

// NewFunc parses a signature such as "transfer(address,uint256)".
func NewFunc(signature string) Func {
	open := strings.IndexByte(signature, '(')
	return Func{signature[:open], Topic(signature).Bytes()[:4], NewTypes(signature[open:])}
}

// Decode returns the arguments of calldata, if it is a well-formed call to f.
func (f Func) Decode(calldata []byte) (Value, bool) {
	data, ok := bytes.CutPrefix(calldata, f.Selector)
	if !ok {
		return Value{}, false
	}
	return f.inputs.Decode(data)
}

// Encode builds calldata. See Types.Encode.
func (f Func) Encode(args ...any) []byte { return slices.Concat(f.Selector, f.inputs.Encode(args...)) }

// A Value is a decoded argument list, tuple, array or scalar. Its accessors
// must match the types that it was decoded with.
type Value struct{ v reflect.Value }

// At is the i-th argument, field or item.
func (v Value) At(i int) Value {
	if v.v.Kind() == reflect.Struct {
		return Value{v.v.Field(i)}
	}
	return Value{reflect.ValueOf(v.v.Index(i).Interface())}
}

// Items lists an array's items, or the arguments.
func (v Value) Items() []Value {
	items := make([]Value, v.v.Len())
	for i := range items {
		items[i] = v.At(i)
	}
	return items
}

// Address reads an address.
func (v Value) Address() common.Address { return v.v.Interface().(common.Address) }

// Hash reads a bytes32.
func (v Value) Hash() common.Hash { return v.v.Interface().([32]byte) }

// Bytes reads dynamic bytes.
func (v Value) Bytes() []byte { return v.v.Bytes() }

// Text reads a string.
func (v Value) Text() string { return v.v.String() }

// Bool reads a bool.
func (v Value) Bool() bool { return v.v.Bool() }

// Int reads an unsigned integer of any width.
func (v Value) Int() *big.Int {
	if v.v.CanUint() {
		return new(big.Int).SetUint64(v.v.Uint())
	}
	return v.v.Interface().(*big.Int)
}
