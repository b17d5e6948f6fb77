package abi

import (
	"bytes"
	_ "embed"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
)

//go:embed signatures.txt
var shippedText string

var shipped = sync.OnceValue(func() index {
	all := index{}
	for line := range strings.Lines(shippedText) {
		line = strings.TrimSpace(line)
		if line != "" && line[0] != '#' {
			all.add(parseDeclaration(line))
		}
	}
	return all
})

// An index has every signature that shares a key.
type index map[key][]*signature

// add keeps the first of two that differ only in the names of their parameters.
func (x index) add(d declaration) {
	s := newSignature(d)
	if !slices.ContainsFunc(x[s.key], func(other *signature) bool { return other.shape == s.shape }) {
		x[s.key] = append(x[s.key], s)
	}
}

// A Dictionary puts calls, events and errors into words. It goes by their selectors alone, so a proxy reads like
// its implementation. The zero one has the signatures that reckon ships, and [Load] adds the operator's.
type Dictionary struct{ given index }

var configured atomic.Pointer[Dictionary]

func init() { Configure(Dictionary{}) }

// Configure sets the dictionary for the whole process.
func Configure(d Dictionary) { configured.Store(&d) }

// Known is the dictionary that was configured.
func Known() Dictionary { return *configured.Load() }

func eventKey(topics []common.Hash) key {
	return key{kind: kindEvent, id: topics[0], indexed: len(topics) - 1}
}

// A reading is bytes as one signature decodes them.
type reading struct {
	*signature
	args []argument
	// body is the arguments that are not in topics, for encoding them again.
	body   abi.Arguments
	values []any
}

// An argument is a decoded value, with its parameter.
type argument struct {
	param
	typ   *abi.Type
	value reflect.Value
}

// readSelected reads calldata or revert data. It is nil if the dictionary cannot.
func (d Dictionary) readSelected(kind string, data []byte) *reading {
	if len(data) < 4 {
		return nil
	}
	return d.read(selectorKey(kind, data), nil, data[4:])
}

// readStart reads the arguments of a call that come before the first of variable size, or is nil. It is for routers
// such as 0x's Settler, which pack the rest more tightly than the ABI allows.
func (d Dictionary) readStart(calldata []byte) *reading {
	if len(calldata) < 4 {
		return nil
	}
	k := selectorKey(kindFunction, calldata)
	signatures := slices.Concat(d.given[k], shipped()[k])
	collides := func(s *signature) bool { return s.shape != signatures[0].shape }
	if len(signatures) == 0 || slices.ContainsFunc(signatures, collides) {
		return nil
	}
	start := *signatures[0]
	types := start.types()
	fixed := slices.IndexFunc(types, func(t abi.Type) bool { return isDynamic(&t) })
	if fixed < 1 {
		return nil
	}
	start.Inputs = start.Inputs[:fixed]
	start.types = func() []abi.Type { return types[:fixed] }
	return start.read(nil, calldata[4:])
}

// read settles a collision. A signature that gives exactly these bytes beats one that only can read them, and then
// the operator's beat those shipped. It is nil if two are still level, since either could mislead.
func (d Dictionary) read(k key, topics []common.Hash, data []byte) *reading {
	given, own := readAll(d.given[k], topics, data), readAll(shipped()[k], topics, data)
	tiers := [][]*reading{given, own}
	if len(given)+len(own) > 1 {
		tiers = [][]*reading{exact(given, data), exact(own, data), given, own}
	}
	for _, level := range tiers {
		switch {
		case len(level) == 1:
			return level[0]
		case len(level) > 1:
			return nil
		}
	}
	return nil
}

func readAll(signatures []*signature, topics []common.Hash, data []byte) (readings []*reading) {
	for _, s := range signatures {
		if r := s.read(topics, data); r != nil {
			readings = append(readings, r)
		}
	}
	return readings
}

func exact(readings []*reading, data []byte) (kept []*reading) {
	for _, r := range readings {
		if again, err := r.body.Pack(r.values...); err == nil && bytes.Equal(again, data) {
			kept = append(kept, r)
		}
	}
	return kept
}

// read takes an event's topics after the first. It is nil if the bytes do not fit.
func (s *signature) read(topics []common.Hash, data []byte) *reading {
	types := s.types()
	if len(types) != len(s.Inputs) {
		return nil
	}
	inTopic := func(p param) bool { return s.Kind == kindEvent && p.Indexed }
	r := &reading{signature: s}
	for i, p := range s.Inputs {
		if !inTopic(p) {
			r.body = append(r.body, abi.Argument{Type: types[i]})
		}
	}
	decoded, ok := Types{r.body}.Decode(data)
	if !ok {
		return nil
	}
	r.values = decoded.v.Interface().([]any)
	values := r.values
	for i, p := range s.Inputs {
		arg := argument{param: p, typ: &types[i]}
		if inTopic(p) {
			if !arg.readTopic(topics[0]) {
				return nil
			}
			topics = topics[1:]
		} else {
			arg.value = reflect.ValueOf(values[0])
			values = values[1:]
		}
		r.args = append(r.args, arg)
	}
	return r
}

var hashType = NewTypes("(bytes32)").args[0].Type

// readTopic reports whether the topic can hold the argument's type. One that is no single word is logged as its hash.
func (a *argument) readTopic(topic common.Hash) bool {
	switch a.typ.T {
	case abi.StringTy, abi.BytesTy, abi.SliceTy, abi.ArrayTy, abi.TupleTy:
		a.typ = &hashType
	case abi.AddressTy:
		if [12]byte(topic[:]) != [12]byte{} {
			return false
		}
	}
	values, err := abi.Arguments{{Type: *a.typ}}.Unpack(topic[:])
	if err != nil {
		return false
	}
	a.value = reflect.ValueOf(values[0])
	return true
}
