// Package format tells what kind of file a record is from its content, and reads it as a stream.
package format

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// A Sink takes what is read.
type Sink interface {
	// Execution is told whether the id is the record's own, and not a hash of the content.
	Execution(line int, e *reconcile.Execution, named bool)
	Reject(line int, content []byte, reason string)
	// Note says what was assumed or passed over. It may be told the same thing many times.
	Note(text string)
}

// maxRejected stops a large file that is no record from filling memory with its lines.
const maxRejected = 100_000

// A Parser reads one file, once.
type Parser struct {
	// Growing holds back a last line that has no newline yet.
	Growing bool

	sink Sink
	// probe is for looking at a row without taking it, and so notes nothing.
	fields, probe *fields.Reader
	rejected      int
	first         error
}

// NewParser starts on a file.
func NewParser(sink Sink, options fields.Options) *Parser {
	return &Parser{sink: sink, fields: fields.NewReader(options, sink.Note), probe: fields.NewReader(options, func(string) {})}
}

func (p *Parser) reject(line int, content []byte, err error) {
	if p.rejected++; p.first == nil {
		p.first = fmt.Errorf("line %d: %w", line, err)
	}
	p.sink.Reject(line, content, err.Error())
}

func (p *Parser) failure() error {
	if p.rejected > maxRejected {
		return fmt.Errorf("more than 100,000 of its lines cannot be read, starting with %w", p.first)
	}
	return nil
}

// put reads a row. A status is assumed only where that is given.
func (p *Parser) put(line int, content []byte, row fields.Row, adjust func(*reconcile.Execution) error) {
	e, named, err := p.fields.Execution(row)
	if err == nil && adjust != nil {
		err = adjust(e)
	}
	if err != nil {
		p.reject(line, content, err)
	} else {
		p.sink.Execution(line, e, named)
	}
}

// Read reads a whole file, of any format.
func (p *Parser) Read(raw io.Reader) error {
	text, err := decode(raw)
	if err != nil {
		return err
	}
	f, text, err := p.sniff(text)
	switch {
	case err != nil:
	case f.kind == empty:
		p.sink.Note("it is empty")
	case f.kind == jsonLines:
		err = p.eachLine(text, p.jsonLine)
	case f.kind == jsonDocument:
		err = p.readJSON(text, f.line)
	case f.kind == delimited:
		err = p.readDelimited(text, f)
	case f.kind == markdown:
		err = p.readMarkdown(text)
	case f.kind == list:
		err = p.readList(text, f.line)
	}
	if err == nil && f.kind != empty {
		p.fields.NoteUnusedRules()
	}
	return err
}

// A kind is a format.
type kind int

const (
	empty kind = iota
	jsonLines
	jsonDocument
	delimited
	markdown
	list
)

// A finding is a format, and the line that showed it.
type finding struct {
	kind
	line      int
	delimiter rune
	// oldMac is set if lines end in a carriage return alone.
	oldMac bool
}

// How far a file is searched for the start of its record, below its title or its prose.
const (
	maxPreambleLines = 5000
	maxPreamble      = MaxLine + 1<<20
)

// errUnknown is returned for a text in which no record was found.
var errUnknown = errors.New("it is not a record that reckon knows: give JSON Lines, JSON, a list of hashes, or a CSV or Markdown table with a column of hashes or statuses " +
	"(--map txHash=COLUMN names one)")

// sniff reads no further than it must, since a pipe may have no more yet. It returns the whole text again.
func (p *Parser) sniff(text io.Reader) (f finding, again io.Reader, err error) {
	in := bufio.NewReaderSize(text, 64<<10)
	if _, err := in.Peek(1); err == nil {
		start, _ := in.Peek(in.Buffered())
		if err := refuseBinary(start); err != nil {
			return f, nil, err
		}
		if f.oldMac = bytes.Contains(start[:len(start)-1], []byte("\r")) && !bytes.Contains(start, []byte("\n")); f.oldMac {
			in = bufio.NewReaderSize(crToLF{in}, 64<<10)
		}
	}
	var seen, earlier []byte
	for blank := true; f.kind == empty; {
		from := len(seen)
		line, err := readLine(in)
		if err != nil && !errors.Is(err, io.EOF) {
			return f, nil, err
		}
		seen, f.line = append(seen, line...), f.line+1
		if line = bytes.TrimSpace(seen[from:]); len(line) > 0 {
			f.kind, f.delimiter = p.kindOf(line, earlier, blank)
			earlier, blank = line, blank && isRemark(line)
			if f.kind == jsonDocument && line[0] == '{' && len(line) > 1 && err == nil && len(line) <= MaxLine {
				// A first line that was cut short also starts an object. What follows tells them apart.
				next, _ := readLine(in)
				if seen = append(seen, next...); !startsJSON(seen) {
					f.kind = jsonLines
				}
			} else if f.kind == jsonDocument && line[0] == '{' && err != nil {
				f.kind = jsonLines
			}
		}
		if f.kind == empty && (err != nil || f.line > maxPreambleLines || len(seen) > maxPreamble) {
			if blank && err != nil {
				break
			}
			return f, nil, errUnknown
		}
	}
	return f, io.MultiReader(bytes.NewReader(seen), in), nil //nolint:nilerr // the only error left is the end of the text
}

func refuseBinary(start []byte) error {
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")), bytes.HasPrefix(start, []byte("\xd0\xcf\x11\xe0")):
		return errors.New("it is a spreadsheet or an archive: save the sheet as CSV, or unpack it")
	case bytes.IndexByte(start[:min(len(start), 16)], 0) >= 0:
		return errors.New("it is not text, or is UTF-16 without a byte order mark: save it as UTF-8")
	}
	return nil
}

func (p *Parser) kindOf(line, earlier []byte, first bool) (kind, rune) {
	if opens := line[0] == '{' || line[0] == '['; opens {
		switch whole := jsontext.Value(line).IsValid(lenient); {
		case line[0] == '{' && whole:
			return jsonLines, 0
		case first && line[0] == '{' && len(line) > MaxLine:
			return jsonDocument, 0
		case first && (whole || startsJSON(line) || fields.TooDeep(line)), len(line) == 1 && line[0] == '[':
			return jsonDocument, 0
		case line[0] == '{' && (first || bytes.HasPrefix(line, []byte(`{"`))):
			return jsonLines, 0
		}
	}
	if len(line) > 1<<20 {
		return empty, 0
	}
	if isRule(line) && bytes.ContainsRune(earlier, '|') {
		return markdown, 0
	}
	for _, delimiter := range "\t;," {
		if p.isHeader(splitLine(line, delimiter)) {
			return delimited, delimiter
		}
	}
	if hashes, err := hashesIn(line); err == nil && len(hashes) > 0 && !bytes.ContainsRune(line, '|') {
		return list, 0
	}
	return empty, 0
}

// fence is around what was copied from a chat or a document.
const fence = "```"

func isRemark(line []byte) bool {
	return bytes.HasPrefix(line, []byte("#")) || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte(fence))
}

var lenient = jsontext.AllowInvalidUTF8(true)

// startsJSON reports whether text is JSON as far as it goes.
func startsJSON(text []byte) bool {
	for in := jsontext.NewDecoder(bytes.NewBuffer(text), lenient, jsontext.AllowDuplicateNames(true)); ; {
		if _, err := in.ReadToken(); err != nil {
			return errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
		}
	}
}
