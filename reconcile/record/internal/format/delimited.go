package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/render/safetext"
)

var delimited = &layout{name: "CSV", starts: startsDelimited, read: (*Parser).readDelimited}

func startsDelimited(s *sniffer) bool {
	if len(s.text) > maxHeader {
		return false
	}
	for _, delimiter := range "\t;," {
		cells := splitLine(s.text, delimiter)
		// In a log, "Transaction hash:" on a line of its own is a label.
		if s.isHeader(cells) && (len(cells) > 1 || !s.mayBeLog) {
			s.delimiter = delimiter
			return true
		}
	}
	return false
}

func newCSV(in io.Reader, delimiter rune) *csv.Reader {
	r := csv.NewReader(in)
	// People leave bare quotes in cells. One that swallows the rows after it is caught below.
	r.LazyQuotes = true
	r.Comma = delimiter
	r.FieldsPerRecord = -1
	r.ReuseRecord = true
	r.TrimLeadingSpace = delimiter != '\t'
	return r
}

func splitLine(line []byte, delimiter rune) []string {
	cells, err := newCSV(bytes.NewReader(line), delimiter).Read()
	if err != nil {
		return []string{""}
	}
	return cells
}

// hasHash reports whether a text has 32 bytes that may be a transaction's hash.
func hasHash(text string) bool {
	return slices.ContainsFunc(hashes.Scan(text), func(m hashes.Mention) bool { return !m.Bare })
}

// skipTitle reads up to a line, and rejects any before it that has a hash.
func (p *Parser) skipTitle(in *bufio.Reader, first int) error {
	for number := 1; number < first; number++ {
		line, err := readLine(in)
		if err != nil {
			return err
		}
		if hasHash(string(line)) {
			p.reject(number, line, errors.New("it has a hash, and is above the header or in no form that reckon knows"))
		}
	}
	return nil
}

func (p *Parser) readDelimited(text io.Reader, f finding) error {
	in := bufio.NewReaderSize(text, 64<<10)
	if err := p.skipTitle(in, f.line); err != nil {
		return err
	}
	source := &rowSource{in: in, growing: p.Growing}
	rows := newCSV(source, f.delimiter)
	var t *table
	for p.failure() == nil {
		source.size = 0
		cells, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errLongLine):
			const problem = "a row at line %d is longer than %d MiB, or has a quote that is never closed"
			return fmt.Errorf(problem, f.line+source.rowLine, MaxLine>>20)
		case err != nil:
			return err
		}
		line, _ := rows.FieldPos(0)
		line += f.line - 1
		source.rowLine = source.lines
		if t == nil {
			t = p.newTable(cells)
			continue
		}
		for i, cell := range cells {
			cells[i] = safetext.FromCell(cell)
		}
		open := slices.IndexFunc(cells, func(cell string) bool { return swallows(cell, f.delimiter, len(t.header)) })
		switch {
		case open >= 0:
			const problem = "a quote is not closed, so lines %d to %d are read as one cell"
			p.reject(line, []byte(cells[open]), fmt.Errorf(problem, line, f.line-1+source.lines))
		case len(cells) == 1 && isRemark([]byte(cells[0])):
			p.leaveText(line, []byte(cells[0]), Unclear)
		default:
			p.tableRow(t, line, cells)
		}
	}
	return p.failure()
}

// swallows reports whether a cell of several lines holds what looks like another row.
func swallows(cell string, delimiter rune, columns int) bool {
	_, rest, several := strings.Cut(cell, "\n")
	if !several || strings.Count(cell, string(delimiter)) < columns-1 {
		return false
	}
	return hasHash(rest) || strings.HasSuffix(cell, "\n")
}

// A rowSource hands over a line at a time, to bound a row's size and hold back an unfinished last line.
type rowSource struct {
	in      *bufio.Reader
	growing bool
	rest    []byte
	// size is that of the row so far, which started after rowLine of the lines.
	size, lines, rowLine int
}

func (s *rowSource) Read(p []byte) (int, error) {
	if len(s.rest) == 0 {
		line, err := readLine(s.in)
		s.size += len(line)
		if s.size > MaxLine {
			return 0, errLongLine
		}
		if err != nil && (len(line) == 0 || s.growing || !errors.Is(err, io.EOF)) {
			return 0, err
		}
		s.rest = line
		s.lines++
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}
