package format

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits on a record.
const (
	// MaxLine leaves room for a claim with the largest calldata that a node accepts.
	MaxLine = 8 << 20
	// A real record packs to a tenth or so, being full of hashes. A bomb is stopped early, by its ratio.
	maxUnpacked = 4 << 30
	maxRatio    = 200
	ratioFrom   = 32 << 20
)

var errLongLine = fmt.Errorf("the line is longer than %d MiB", MaxLine>>20)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	utf8BOM   = []byte("\ufeff")
)

// isPlain reports whether a file that starts so is its own text.
func isPlain(start []byte) bool {
	isUTF16 := bytes.HasPrefix(start, []byte{0xff, 0xfe}) || bytes.HasPrefix(start, []byte{0xfe, 0xff})
	return !isUTF16 && !bytes.HasPrefix(start, gzipMagic)
}

// decode unpacks a stream, and turns it into UTF-8 without a byte order mark.
func decode(raw io.Reader) (io.Reader, error) {
	packed := &counter{Reader: raw}
	in := bufio.NewReaderSize(packed, 64<<10)
	var text io.Reader = in
	if start, _ := in.Peek(len(gzipMagic)); bytes.Equal(start, gzipMagic) {
		unpacked, err := gzip.NewReader(in)
		if err != nil {
			return nil, fmt.Errorf("its gzip data is damaged: %w", err)
		}
		text = &unpacker{counter{Reader: unpacked}, packed}
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

type counter struct {
	io.Reader
	n int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.n += int64(n)
	return n, err
}

type unpacker struct {
	counter
	packed *counter
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.counter.Read(p)
	switch {
	case u.n > maxUnpacked:
		return 0, fmt.Errorf("it unpacks to more than %d GiB", maxUnpacked>>30)
	case u.n > ratioFrom && u.n > maxRatio*u.packed.n:
		return 0, fmt.Errorf("it unpacks to more than %d times its size, which no record does", maxRatio)
	case err != nil && !errors.Is(err, io.EOF):
		// It is not wrapped, so that no reader takes an early end for the end of its own text.
		return n, errors.New("its gzip data is damaged or cut short: " + err.Error())
	}
	return n, err
}

// readLine keeps the newline. Of a line beyond MaxLine it reads only a little more than that, and leaves the rest.
func readLine(in *bufio.Reader) (line []byte, _ error) {
	for len(line) <= MaxLine {
		chunk, err := in.ReadSlice('\n')
		line = append(line, chunk...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return line, nil
}

// A lineReader splits text that may still be growing.
type lineReader struct {
	in     *bufio.Reader
	number int
	// partial is a last line without its newline, of which only the start is kept if it is too long.
	partial []byte
}

// next returns a whole line, valid until the next call. At the end it returns io.EOF, and keeps the unfinished one.
func (l *lineReader) next() (line []byte, err error) {
	for {
		chunk, err := l.in.ReadSlice('\n')
		if len(l.partial) <= MaxLine {
			l.partial = append(l.partial, chunk...)
		}
		if err == nil {
			l.number++
			line, l.partial = l.partial, l.partial[:0]
			return line, nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// eachLine gives visit every line of a text that is complete, without its surrounding space.
func (p *Parser) eachLine(in io.Reader, visit func(number int, line []byte)) error {
	lines := lineReader{in: bufio.NewReaderSize(in, 64<<10)}
	for p.failure() == nil {
		line, err := lines.next()
		if errors.Is(err, io.EOF) && len(lines.partial) > 0 && !p.Growing {
			line, err = lines.partial, nil
			lines.partial = nil
			lines.number++
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case len(line) > MaxLine:
			p.reject(lines.number, line, errLongLine)
		default:
			visit(lines.number, bytes.TrimSpace(bytes.TrimPrefix(line, utf8BOM)))
		}
		if p.Live && lines.in.Buffered() == 0 {
			p.summarise()
		}
	}
	return p.failure()
}

// crToLF is for files whose lines end in a carriage return alone.
type crToLF struct{ io.Reader }

func (c crToLF) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	for i := range p[:n] {
		if p[i] == '\r' {
			p[i] = '\n'
		}
	}
	return n, err
}

// A lineCounter turns offsets, which must not go backwards, into line numbers.
// It also stops one value from growing without end.
type lineCounter struct {
	io.Reader
	// fixed, unless zero, is the line of everything.
	fixed int

	newlines    []int64
	passed      int
	read, asked int64
	refusal     error
}

func (l *lineCounter) Read(p []byte) (int, error) {
	// The decoder reads ahead by up to as much again as it holds.
	if l.read-l.asked > 2*MaxLine {
		l.refusal = fmt.Errorf("a value at line %d is longer than %d MiB", l.passed+1, MaxLine>>20)
		return 0, l.refusal
	}
	n, err := l.Reader.Read(p[:min(len(p), 1<<20)])
	for i, b := range p[:n] {
		if b == '\n' {
			l.newlines = append(l.newlines, l.read+int64(i))
		}
	}
	l.read += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		l.refusal = err
	}
	return n, err
}

func (l *lineCounter) at(offset int64) int {
	n, _ := slices.BinarySearch(l.newlines, offset)
	l.newlines = l.newlines[n:]
	l.passed += n
	l.asked = max(l.asked, offset)
	return cmp.Or(l.fixed, l.passed+1)
}
