// Package format tells what kind of file a record is from its content, and reads it as a stream.
package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// A Sink takes what is read.
type Sink interface {
	// Execution is told whether the id is the record's own, and not made up from the content.
	Execution(line int, e *reconcile.Execution, named bool)
	// Update is for a line that matters only if an earlier one had its id.
	Update(line int, e *reconcile.Execution)
	Reject(line int, content []byte, reason string)
	// Note says what was assumed or passed over. It may be told the same thing many times.
	Note(text string)
	// Unread is told of a hash that a line was not read for. Another line may be.
	Unread(Unread)
	// Summarise is called whenever the parser pauses, and at the end.
	Summarise(Summary)
}

// A layout is a way in which a file's text is laid out.
type layout struct {
	name string
	// starts reports whether the record begins at the line that the sniffer is on.
	starts func(*sniffer) bool
	// read takes the whole text. A layout that has line instead is read a line at a time, and so can be followed.
	read func(p *Parser, text io.Reader, f finding) error
	line func(p *Parser, number int, line []byte)
}

// A dialect is the JSON of one tool.
type dialect interface {
	name() string
	// read reports whether the object was the tool's.
	read(*Parser, object) bool
}

// An object is a JSON object or a table's row.
type object struct {
	line int
	text []byte
	row  fields.Row
	// around has the members of the objects that hold it, the outermost first.
	around []fields.Row
	// arrays and hashLines are known for a document's outermost object, whose text has lost its line breaks.
	arrays    []*array
	hashLines map[common.Hash]int
	table     *table
}

// maxRejected stops a large file that is no record from filling memory with its lines.
const maxRejected = 100_000

// A Parser reads one file, once.
type Parser struct {
	// Growing holds back a last line that has no newline yet.
	Growing bool
	// Live is set for a pipe, which may have nothing more to say for hours.
	Live bool

	sink Sink
	// probe is for looking at a row without taking it, and so notes nothing.
	fields, probe *fields.Reader
	dialects      []dialect
	rejected      int
	first         error
	summary       Summary

	entryState
	log *logState
}

// NewParser starts on a file.
func NewParser(sink Sink, options fields.Options) *Parser {
	return &Parser{
		sink:       sink,
		fields:     fields.NewReader(options, sink.Note),
		probe:      fields.NewReader(options, func(string) {}),
		dialects:   dialects(),
		entryState: newEntryState(),
		log:        newLogState(),
	}
}

// Succeed carries what a log has announced and reported over to the file that took its place. earlier may be nil.
func (p *Parser) Succeed(earlier *Parser) {
	if earlier != nil {
		p.log.succeed(earlier.log)
	}
}

func (p *Parser) reject(line int, content []byte, err error) {
	p.rejected++
	if p.first == nil {
		p.first = fmt.Errorf("line %d: %w", line, err)
	}
	p.sink.Reject(line, content, err.Error())
	p.leaveText(line, content, Rejected)
}

func (p *Parser) failure() error {
	if p.rejected > maxRejected {
		return fmt.Errorf("more than 100,000 of its lines cannot be read, starting with %w", p.first)
	}
	return nil
}

// emit hands on an execution.
func (p *Parser) emit(o object, e *reconcile.Execution, named bool) {
	p.executions++
	delete(p.outside, e.TxHash)
	p.log.remember(o.line, e, named)
	p.sample(o, string(e.Status))
	p.sink.Execution(o.line, e, named)
}

// put reads a row, lets adjust finish the execution, and hands it on.
func (p *Parser) put(o object, row fields.Row, adjust func(*reconcile.Execution) error) {
	e, named, err := p.fields.Execution(row)
	if err == nil {
		err = adjust(e)
	}
	if err != nil {
		p.reject(o.line, o.text, err)
		return
	}
	p.emit(o, e, named)
}

// readDialect reports whether an object was some tool's own.
func (p *Parser) readDialect(o object) bool {
	for _, d := range p.dialects {
		if d.read(p, o) {
			p.summary.Format = d.name()
			return true
		}
	}
	return false
}

// Read reads a whole file, of any format.
func (p *Parser) Read(raw io.Reader) error {
	text, err := decode(raw)
	if err != nil {
		return err
	}
	f, text, err := p.sniff(text)
	if err != nil {
		return err
	}
	if f.layout == nil {
		p.sink.Note("it is empty")
		return nil
	}
	p.begin(f)
	if f.layout.line != nil {
		err = p.eachLine(text, func(number int, line []byte) { f.layout.line(p, number, line) })
	} else {
		err = f.layout.read(p, text, f)
	}
	if err == nil {
		p.rejectIfNothingWasRead()
		p.fields.NoteUnusedRules()
	}
	p.summarise()
	return err
}

func (p *Parser) begin(f finding) {
	p.summary.Format = f.layout.name
	p.log.active = f.layout == textLog || f.isBannered
	p.log.certain = p.log.active
}

// rejectIfNothingWasRead keeps a file from passing as clean if it is no record, or a log that never has a hash.
func (p *Parser) rejectIfNothingWasRead() {
	switch {
	case p.executions+p.rejected > 0, p.summary.PassedOver == 0:
	case p.summary.Unbacked > 0:
		const problem = "it says that something succeeded, and no line of the log has an EVM transaction's hash"
		p.reject(p.summary.UnbackedLine, []byte(problem), errors.New(problem))
	case !p.log.certain:
		first := p.summary.Samples[0]
		p.reject(first.Line, []byte(first.Text), errors.New("nothing in the file has a transaction's hash or a status"))
	}
}
