package abi

import (
	"bytes"
	"fmt"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/accounts/abi"
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// A call's arguments are for a row of a list, and an event's for a pane.
	callRoom  = 80
	eventRoom = 160

	maxNameRunes   = 60
	maxStringRunes = 40
	maxWholeBytes  = 8
	maxWholeDigits = 30
	// maxDepth bounds both tuples within tuples, and errors within errors.
	maxDepth = 3
)

// A Namer says how an address is written.
type Namer func(common.Address) string

// Call words calldata as "transferOwnership(newOwner: 0x91c3…7a10)". Long arguments are clipped, so two calls can
// read alike.
func (d Dictionary) Call(data []byte, name Namer) (text string, known bool) {
	w := writer{dictionary: d, name: name}
	if r := d.readSelected(kindFunction, data); r != nil {
		return w.reading(r, callRoom), true
	}
	if r := d.readStart(data); r != nil {
		text = strings.TrimSuffix(w.reading(r, callRoom), ")")
		return strings.TrimSuffix(text, ", …") + ", …)", true
	}
	return "", false
}

// Event words a log as "Staked(user: 0x91c3…7a10, amount: 5)".
func (d Dictionary) Event(topics []common.Hash, data []byte, name Namer) (text string, known bool) {
	if len(topics) == 0 {
		return "", false
	}
	r := d.read(eventKey(topics), topics[1:], data)
	if r == nil {
		return "", false
	}
	return writer{dictionary: d, name: name}.reading(r, eventRoom), true
}

// A writer words decoded values. Each method takes the room left, in runes, and exceeds it by one value at most.
type writer struct {
	dictionary Dictionary
	name       Namer
	// inError leaves out the names of parameters, and reads bytes as the errors of inner calls.
	inError bool
	depth   int
}

func (w writer) reading(r *reading, room int) string {
	args := r.args
	if len(args) == 1 && args[0].typ.T == abi.TupleTy {
		args = args[0].parts() // a router's one struct of parameters
	}
	return safetext.Clip(r.Name, maxNameRunes) + "(" + w.list(args, room) + ")"
}

// parts are a tuple's fields, or an array's items.
func (a argument) parts() (parts []argument) {
	if a.typ.T == abi.TupleTy {
		for i, field := range a.Fields {
			parts = append(parts, argument{field, a.typ.TupleElems[i], a.value.Field(i)})
		}
		return parts
	}
	// No more items than runes can be shown.
	for i := range min(a.value.Len(), maxReasonRunes) {
		parts = append(parts, argument{param{Fields: a.Fields}, a.typ.Elem, a.value.Index(i)})
	}
	return parts
}

func (w writer) list(args []argument, room int) string {
	var words []string
	for i, arg := range args {
		label := ""
		if name := strings.Trim(arg.Name, "_"); name != "" && !w.inError {
			label = safetext.Clip(name, maxNameRunes) + ": "
		}
		word := label + w.value(arg, room-len(label))
		room -= utf8.RuneCountInString(word)
		if room < 0 && i > 0 {
			words = append(words, "…")
			break
		}
		words = append(words, word)
		room -= len(", ")
	}
	return strings.Join(words, ", ")
}

func (w writer) value(a argument, room int) string {
	switch a.typ.T {
	case abi.TupleTy:
		return "(" + w.nested(a, room) + ")"
	case abi.SliceTy, abi.ArrayTy:
		if a.typ.Elem.T == abi.TupleTy {
			return "[" + show.Count(a.value.Len(), "item") + "]"
		}
		return "[" + w.nested(a, room) + "]"
	case abi.AddressTy:
		return w.name(a.value.Interface().(common.Address))
	case abi.StringTy:
		return w.quote(a.value.String(), room)
	case abi.BytesTy:
		return w.bytes(a.value.Bytes(), room)
	case abi.FixedBytesTy, abi.FunctionTy:
		fixed := make([]byte, a.value.Len())
		reflect.Copy(reflect.ValueOf(fixed), a.value)
		if holdsAddress(fixed) {
			return w.name(common.BytesToAddress(fixed))
		}
		return shortHex(fixed)
	}
	if n, isBig := a.value.Interface().(*big.Int); isBig {
		return number(n, a.typ)
	}
	return fmt.Sprint(a.value.Interface())
}

func (w writer) nested(a argument, room int) string {
	w.depth++
	if w.depth > maxDepth {
		return "…"
	}
	return w.list(a.parts(), room-len("(, …)"))
}

// quote escapes quotes and controls, so that a contract's text cannot pass for more arguments.
func (w writer) quote(text string, room int) string {
	limit := maxStringRunes
	if w.inError {
		limit = max(limit, room)
	}
	return strconv.Quote(safetext.Clip(text, limit))
}

// bytes names the call or the error that they hold, if they do.
func (w writer) bytes(data []byte, room int) string {
	w.depth++
	switch {
	case len(data)%32 != 4 || w.depth > maxDepth:
	case w.inError:
		return w.revert(data, room)
	default:
		if inner := w.dictionary.readSelected(kindFunction, data); inner != nil {
			return safetext.Clip(inner.Name, maxNameRunes) + "(…)"
		}
	}
	if len(data) > common.HashLength {
		return show.Count(len(data), "byte")
	}
	return shortHex(data)
}

// holdsAddress reports whether a word is an address padded with zeros, as bridges write one.
func holdsAddress(word []byte) bool {
	size := len(bytes.TrimLeft(word, "\x00"))
	return len(word) == common.HashLength && size <= common.AddressLength && size > common.AddressLength/2
}

func shortHex(data []byte) string {
	if len(data) <= maxWholeBytes {
		return hexutil.Encode(data)
	}
	return fmt.Sprintf("%#x…%x", data[:2], data[len(data)-2:])
}

// number writes the type's largest value, which stands for no limit, as "max".
func number(n *big.Int, t *abi.Type) string {
	if t.T == abi.UintTy && t.Size >= 96 && n.BitLen() == t.Size {
		if next := new(big.Int).Add(n, common.Big1); next.BitLen() > t.Size {
			return "max"
		}
	}
	if digits := n.String(); len(digits) <= maxWholeDigits {
		return digits
	}
	return new(big.Float).SetInt(n).Text('e', 3)
}
