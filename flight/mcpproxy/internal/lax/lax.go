// Package lax reads JSON as the most forgiving peer would: with repeated keys, keys in any case, and invalid UTF-8.
package lax

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A Value is JSON as it was written, or nil for none.
type Value []byte

// A Member is one of an object's, or with no name one of an array's.
type Member struct {
	Name  string
	Value Value
}

// Members keeps their order and their repeats.
type Members []Member

// NewDecoder reads a stream of values.
func NewDecoder(in io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(in, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// Split returns the values in text, and whether it holds nothing else. They share its bytes.
func Split(text []byte) (values []Value, whole bool) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	for in := NewDecoder(bytes.NewBuffer(text)); ; {
		value, err := next(in, text)
		if err != nil {
			return values, errors.Is(err, io.EOF)
		}
		values = append(values, value)
	}
}

func next(in *jsontext.Decoder, text []byte) (Value, error) {
	value, err := in.ReadValue()
	end := int(in.InputOffset())
	return text[end-len(value) : end : end], err
}

// Is reports whether the value starts with a byte, such as '{'.
func (v Value) Is(first byte) bool { return len(v) > 0 && v[0] == first }

// Present reports whether there is a value other than null.
func (v Value) Present() bool { return len(v) > 0 && !v.Is('n') }

// Text is a string's content, and "" for any other value.
func (v Value) Text() string {
	if !v.Is('"') {
		return ""
	}
	text, _ := jsontext.AppendUnquote(nil, v) // it replaces what is not Unicode, and says so
	return string(text)
}

// Scalar is a string's content, and any other value as written.
func (v Value) Scalar() string {
	if v.Is('"') {
		return v.Text()
	}
	return string(v)
}

// Members opens an object or an array. Any other value has none.
func (v Value) Members() (members Members) {
	if !v.Is('{') && !v.Is('[') {
		return nil
	}
	in := NewDecoder(bytes.NewBuffer(v))
	for _, err := in.ReadToken(); err == nil && in.PeekKind() != '}' && in.PeekKind() != ']'; {
		var name, value Value
		if v.Is('{') {
			name, _ = next(in, v) // reading the value fails too
		}
		if value, err = next(in, v); err == nil {
			members = append(members, Member{name.Text(), value})
		}
	}
	return members
}

// Get is the last value with exactly this name, which is the one that most readers take, or else the last in any case.
func (m Members) Get(name string) (value Value) {
	exact := false
	for _, member := range m {
		if member.Name == name || (!exact && strings.EqualFold(member.Name, name)) {
			value, exact = member.Value, member.Name == name
		}
	}
	return value
}

// Disputed reports whether readers could differ on one of these names: it is repeated, or is in another case.
func (m Members) Disputed(names ...string) bool {
	for _, name := range names {
		seen := false
		for _, member := range m {
			if strings.EqualFold(member.Name, name) {
				if seen || member.Name != name {
					return true
				}
				seen = true
			}
		}
	}
	return false
}
