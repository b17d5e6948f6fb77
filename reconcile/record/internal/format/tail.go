package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"

	"github.com/go-json-experiment/json/jsontext"
)

// A Tail reads JSON Lines as they are appended.
type Tail struct {
	parser *Parser
	lines  lineReader
	source *counter
	// taken is the length of the unfinished last line, if that was whole JSON and has been read already.
	taken int
}

// Tail starts on a file, or returns nil if that is anything but plain JSON Lines.
func (p *Parser) Tail(file io.ReaderAt) *Tail {
	whole := func() io.Reader { return io.NewSectionReader(file, 0, math.MaxInt64) }
	start := make([]byte, 2)
	if _, err := file.ReadAt(start, 0); err != nil || !isPlain(start) {
		return nil
	}
	text, _ := decode(whole()) // plain text has no header to be wrong
	if f, _, err := p.sniff(text); err != nil || f.kind != jsonLines || f.oldMac {
		return nil
	}
	t := &Tail{parser: p, source: &counter{Reader: whole()}}
	t.lines.in = bufio.NewReaderSize(t.source, 64<<10)
	return t
}

// Offset is how much of the file has been taken in.
func (t *Tail) Offset() int64 { return t.source.n }

// Unsure reports whether the file so far is one unfinished line, which may yet turn out to start a document.
func (t *Tail) Unsure() bool { return t.lines.number == 0 && t.taken == 0 }

// Read reads at most so many lines, and reports whether there may be more. A half-written last line waits.
func (t *Tail) Read(most int) (more bool, err error) {
	for ; most > 0; most-- {
		line, err := t.lines.next()
		if errors.Is(err, io.EOF) {
			if rest := t.rest(t.lines.partial); len(t.lines.partial) <= MaxLine && jsontext.Value(rest).IsValid(lenient) {
				t.parser.jsonLine(t.lines.number+1, rest)
				t.taken = len(t.lines.partial)
			}
			t.parser.fields.NoteUnusedRules()
			return false, nil
		} else if err != nil {
			return false, err
		}
		if len(line) > MaxLine {
			t.parser.reject(t.lines.number, line, errLongLine)
		} else {
			t.parser.jsonLine(t.lines.number, t.rest(line))
		}
		if t.taken = 0; t.parser.failure() != nil {
			return false, t.parser.failure()
		}
	}
	return true, nil
}

func (t *Tail) rest(line []byte) []byte {
	return bytes.TrimSpace(bytes.TrimPrefix(line[t.taken:], utf8BOM))
}
