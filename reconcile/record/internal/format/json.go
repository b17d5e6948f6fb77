package format

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

const (
	// maxHeld is how much of a document is kept to see what it is.
	// An array that goes beyond is taken for the record, and streamed.
	maxHeld = 32 << 20
	// maxWrapping is how many objects deep an array of executions is looked for.
	maxWrapping = 4
)

var jsonDocument = &layout{name: "JSON", starts: startsDocument, read: (*Parser).readJSON}

func startsDocument(s *sniffer) bool {
	line := s.text
	switch {
	case s.mayBeLog && !bytes.HasPrefix(s.earlier, []byte(fence)), line[0] != '{' && line[0] != '[':
		return false
	case string(line) == "[":
		return true
	case s.hasPreamble:
		return false
	case line[0] == '[':
		return startsJSON(line) || fields.TooDeep(line)
	case s.ended, jsontext.Value(line).IsValid(lenient):
		return false
	case len(line) > MaxLine, len(line) == 1:
		return true
	case !startsJSON(line) && !fields.TooDeep(line):
		return false
	}
	// A first line that was cut short also starts an object. What follows tells them apart.
	next, _ := readLine(s.in)
	s.seen = append(s.seen, next...)
	return startsJSON(slices.Concat(line, []byte("\n"), next))
}

func (p *Parser) readJSON(text io.Reader, f finding) error {
	in := bufio.NewReader(text)
	if err := p.skipTitle(in, f.line); err != nil {
		return err
	}
	d := p.newDocument(in)
	d.lines.passed = f.line - 1
	return d.read()
}

// A document is JSON values, one after another, in which the executions are to be found.
type document struct {
	*Parser
	in    *jsontext.Decoder
	lines *lineCounter

	// The rest is about the top-level value that is being read.
	arrays []*array
	// hashLines has the lines of the hashes outside its arrays.
	hashLines map[common.Hash]int
	// held is how many of its bytes are kept, and streamed is set once an array's items are read as they come.
	held     int
	streamed bool
}

type array struct {
	path  string
	items []item
	// around is the members of the objects that hold it.
	around []*fields.Row
}

type item struct {
	line int
	text jsontext.Value
}

func (p *Parser) newDocument(text io.Reader) *document {
	d := &document{Parser: p, lines: &lineCounter{Reader: text}}
	// A repeated name spoils only its own item, which is read again by itself.
	d.in = jsontext.NewDecoder(d.lines, lenient, jsontext.AllowDuplicateNames(true))
	return d
}

func (d *document) read() error {
	for {
		err := d.value()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return errors.New("its JSON ends early, so the file is cut short or still being written")
		}
		if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			return fmt.Errorf("its JSON breaks off at line %d: %w", d.lines.at(syntax.ByteOffset), syntax.Err)
		}
		if err := cmp.Or(d.lines.refusal, err, d.failure()); err != nil {
			return err
		}
	}
}

// value reads a top-level value, and returns io.EOF if there is none.
func (d *document) value() error {
	d.arrays = nil
	d.hashLines = map[common.Hash]int{}
	d.held = 0
	d.streamed = false
	switch d.in.PeekKind() {
	case '[':
		_, err := d.array(&array{}, true)
		return err
	case '{':
		return d.topObject()
	}
	it, err := d.item()
	if err != nil && string(bytes.TrimSpace(d.in.UnreadBuffer())) == fence {
		return io.EOF
	}
	if err == nil {
		d.element(it, &array{})
	}
	return err
}

func (d *document) item() (item, error) {
	text, err := d.in.ReadValue()
	if err != nil {
		return item{}, err
	}
	it := item{d.lines.at(d.in.InputOffset() - int64(len(text))), text}
	d.lines.at(d.in.InputOffset())
	return it, nil
}

// members reads an object, noting its arrays, and returns its JSON.
func (d *document) members(path string, around []*fields.Row) (line int, text []byte, err error) {
	if _, err := d.in.ReadToken(); err != nil {
		return 0, nil, err
	}
	row := new(fields.Row)
	around = append(slices.Clip(around), row)
	line = d.lines.at(d.in.InputOffset())
	text = []byte("{")
	for d.in.PeekKind() != '}' {
		token, err := d.in.ReadToken()
		if err != nil {
			return 0, nil, err
		}
		name := token.String()
		var inner item
		switch kind := d.in.PeekKind(); {
		case kind == '[':
			a := &array{path: path + name, around: around}
			inner.text, err = d.array(a, d.fields.ListPath != "" && d.fields.IsListed(strings.Split(a.path, ".")))
		case kind == '{' && len(around) < maxWrapping:
			_, inner.text, err = d.members(path+name+".", around)
		default:
			inner, err = d.item()
			if slices.Contains(inherited, d.fields.Means(name)) {
				*row = append(*row, d.fields.Cell(name, strings.Trim(string(inner.text), `"`)))
			}
			addHashLines(d.hashLines, inner.line, inner.text)
			d.held += len(name) + len(inner.text)
		}
		if err == nil && d.held > 2*maxHeld {
			err = fmt.Errorf("it has more than %d MiB of JSON outside its array of executions", 2*maxHeld>>20)
		}
		if err != nil {
			return 0, nil, err
		}
		if len(text) > 1 {
			text = append(text, ',')
		}
		text, _ = jsontext.AppendQuote(text, name) // invalid UTF-8 is replaced
		text = append(append(text, ':'), inner.text...)
	}
	_, err = d.in.ReadToken()
	return line, append(text, '}'), err
}

// inherited are the fields that an object around the executions may give for them all.
var inherited = []string{"chainId", "agent", "time", "status"}

// array holds the items and returns their JSON, until it is told to stream them or they grow too large.
func (d *document) array(a *array, stream bool) (jsontext.Value, error) {
	if _, err := d.in.ReadToken(); err != nil {
		return nil, err
	}
	// Beside a named array, the others are of no interest.
	skip := d.fields.ListPath != "" && !stream
	for d.in.PeekKind() != ']' && d.failure() == nil {
		it, err := d.item()
		if err != nil {
			return nil, err
		}
		if skip {
			d.leaveItem(it, a)
			continue
		}
		a.items = append(a.items, item{it.line, it.text.Clone()})
		d.held += len(it.text)
		stream = stream || d.held > maxHeld
		if stream {
			for _, it := range a.items {
				d.element(it, a)
				d.held -= len(it.text)
			}
			a.items = a.items[:0]
		}
	}
	if err := d.failure(); err != nil {
		return nil, err
	}
	text := []byte("[")
	for _, it := range a.items {
		text = append(append(text, it.text...), ',')
	}
	d.arrays = append(d.arrays, a)
	d.streamed = d.streamed || stream
	_, err := d.in.ReadToken()
	return append(bytes.TrimSuffix(text, []byte(",")), ']'), err
}
