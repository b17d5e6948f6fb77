package fields

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/render/safetext"
)

// maxDepth is how deeply JSON may nest.
const maxDepth = 200

// errTooDeep is returned beyond maxDepth.
var errTooDeep = fmt.Errorf("the JSON is nested more than %d deep", maxDepth)

// A Cell is a named value. An object or an array is its JSON.
type Cell struct {
	Name, Text string
	meaning
}

// A Row is the cells of one execution.
type Row []Cell

// Nested is true of an object or an array.
func (c Cell) Nested() bool { return c.Text != "" && (c.Text[0] == '{' || c.Text[0] == '[') }

// Blank is true also of the ways in which tables write "nothing".
func (c Cell) Blank() bool {
	if len(c.Text) > len("undefined") {
		return false
	}
	return slices.Contains(blanks, strings.ToLower(c.Text))
}

var blanks = []string{
	"", "-", "--", "–", "—", "n/a", "#n/a", "na", "nan", "nat", "none", "null", "nil", "<nil>", "undefined", `\n`,
}

// Key is the cell's name without its case, spacing and punctuation.
func (c Cell) Key() string { return c.key }

// Field is what the cell's name stands for, or "".
func (c Cell) Field() string { return c.field }

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// Object reads a JSON object's members. Null is absent.
func (r *Reader) Object(text []byte) (row Row, err error) {
	if TooDeep(text) {
		return nil, errTooDeep
	}
	in := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(in)
	in.Reset(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	if in.PeekKind() != '{' {
		return nil, fmt.Errorf("not a JSON object: %q", Excerpt(string(text), 30))
	}
	row = make(Row, 0, min(bytes.Count(text, []byte(`":`)), 32))
	for _, err = in.ReadToken(); err == nil && in.PeekKind() != '}'; {
		var name jsontext.Token
		name, err = in.ReadToken()
		if err != nil {
			break
		}
		cell := r.Cell(name.String(), "")
		var value jsontext.Value
		value, err = in.ReadValue()
		cell.Text = textOf(value)
		row = append(row, cell)
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	if err != nil {
		return nil, syntaxError(err)
	}
	if _, err := in.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not valid JSON: something follows the object")
	}
	return row, nil
}

// TooDeep reports whether JSON nests beyond maxDepth.
func TooDeep(text []byte) bool {
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= maxDepth {
		return false
	}
	in := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true))
	for in.StackDepth() <= maxDepth {
		if _, err := in.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

func textOf(value jsontext.Value) string {
	switch value.Kind() {
	case 0, 'n':
		return ""
	case '"':
		value, _ = jsontext.AppendUnquote(nil, value) // invalid UTF-8 is replaced, and is all that can be wrong here
	}
	return strings.TrimSpace(string(value))
}

// syntaxError words a JSON decoder's error.
func syntaxError(err error) error {
	syntax, ok := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case !ok:
		return fmt.Errorf("not valid JSON: %w", err)
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("the field %q is given twice", safetext.Clip(syntax.JSONPointer.LastToken(), 40))
	}
	return fmt.Errorf("not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
}

// maxNames bounds the memory of names, which a file can make all different.
const maxNames = 1000

// Cell names a value.
func (r *Reader) Cell(name, text string) Cell {
	m, known := r.seen[name]
	if !known {
		m = meanings[Key(name)]
		m.key = Key(name)
		if len(r.seen) < maxNames && len(name) < 100 {
			r.seen[name] = m
		}
	}
	return Cell{name, strings.TrimSpace(text), m}
}

// Get is the text of the first cell with a key, or "".
func (row Row) Get(key string) string {
	if i := slices.IndexFunc(row, func(c Cell) bool { return c.key == key }); i >= 0 {
		return row[i].Text
	}
	return ""
}

// Member is the text of the cell with exactly this name, or "".
func (row Row) Member(name string) string {
	if i := slices.IndexFunc(row, func(c Cell) bool { return c.Name == name }); i >= 0 {
		return row[i].Text
	}
	return ""
}

// Has reports whether any cell stands for a field, and has a value.
func (row Row) Has(field string) bool {
	return slices.ContainsFunc(row, func(c Cell) bool { return c.field == field && !c.loose && !c.Blank() })
}

// Children opens a cell that holds JSON. An array's items are named by their places, from 0.
func (r *Reader) Children(c Cell) Row {
	if !c.Nested() {
		return nil
	}
	if c.Text[0] == '{' {
		row, _ := r.Object([]byte(c.Text))
		return row
	}
	var items []jsontext.Value
	if json.Unmarshal([]byte(c.Text), &items, jsontext.AllowInvalidUTF8(true)) != nil {
		return nil
	}
	row := make(Row, len(items))
	for i, item := range items {
		row[i] = r.Cell(strconv.Itoa(i), textOf(item))
	}
	return row
}

// Names reports whether any cell has one of these keys, even with no value.
func (row Row) Names(keys ...string) bool {
	return slices.ContainsFunc(row, func(c Cell) bool { return slices.Contains(keys, c.key) })
}

// Without is a copy that lacks the cells with these keys.
func (row Row) Without(keys ...string) Row {
	return slices.DeleteFunc(slices.Clone(row), func(c Cell) bool { return slices.Contains(keys, c.key) })
}

// WithoutFields is a copy that lacks the cells that stand for these fields.
func (row Row) WithoutFields(fields ...string) Row {
	return slices.DeleteFunc(slices.Clone(row), func(c Cell) bool { return slices.Contains(fields, c.field) })
}

// maxExcerpted bounds the work of redacting a line, which may have megabytes.
const maxExcerpted = 2000

// Excerpt is the start of a record's text, with no secret in it.
func Excerpt(text string, width int) string {
	return safetext.Clip(hashes.Redact(text[:min(len(text), maxExcerpted)]), width)
}
