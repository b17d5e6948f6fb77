package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"
)

// A Tail reads JSON Lines or a log as they are appended.
type Tail struct {
	parser *Parser
	layout *layout
	lines  lineReader
	source *counter
	// taken is the length of the unfinished last line, if that has been read already.
	taken int
}

// Tail starts on a file, or returns nil if that is packed, or cannot be read a line at a time.
func (p *Parser) Tail(file io.ReaderAt) *Tail {
	whole := func() io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }
	start := make([]byte, 2)
	if _, err := file.ReadAt(start, 0); err != nil || !isPlain(start) {
		return nil
	}
	text, _ := decode(whole()) // plain text has no header to be wrong
	f, _, err := p.sniff(text)
	if err != nil || f.layout == nil || f.layout.line == nil || f.oldMac {
		return nil
	}
	p.begin(f)
	t := &Tail{parser: p, layout: f.layout, source: &counter{Reader: whole()}}
	t.lines.in = bufio.NewReaderSize(t.source, 64<<10)
	return t
}

// Offset is how much of the file has been taken in.
func (t *Tail) Offset() int64 { return t.source.n }

// Unsure reports whether the file so far is one unfinished line, which may yet turn out to start a document.
func (t *Tail) Unsure() bool { return t.lines.number == 0 && t.taken == 0 }

// Read reads at most so many lines, and reports whether there may be more. A half-written last line waits.
func (t *Tail) Read(most int) (more bool, err error) {
	defer t.parser.summarise()
	for range most {
		line, err := t.lines.next()
		if errors.Is(err, io.EOF) {
			t.readUnfinished()
			t.parser.fields.NoteUnusedRules()
			return false, nil
		}
		if err != nil {
			return false, err
		}
		if len(line) > MaxLine {
			t.parser.reject(t.lines.number, line, errLongLine)
		} else {
			t.layout.line(t.parser, t.lines.number, t.rest(line))
		}
		t.taken = 0
		if err := t.parser.failure(); err != nil {
			return false, err
		}
	}
	return true, nil
}

// readUnfinished takes a last line with no newline if it is a whole JSON object, or text that has stopped growing.
func (t *Tail) readUnfinished() {
	rest := t.rest(t.lines.partial)
	if len(rest) == 0 || len(t.lines.partial) > MaxLine {
		return
	}
	isWhole := jsontext.Value(rest).IsValid(lenient)
	if t.parser.log.active && rest[0] != '{' {
		isWhole = !t.parser.Growing
	}
	if isWhole {
		t.layout.line(t.parser, t.lines.number+1, rest)
		t.taken = len(t.lines.partial)
	}
}

func (t *Tail) rest(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line[t.taken:], utf8BOM))
}
