package format

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// A table is a header, to which rows are fitted.
type table struct {
	header []string
	// used is the number of columns up to the last that means something.
	used      int
	hasStatus bool
}

func (p *Parser) newTable(header []string) *table {
	t := &table{header: slices.Clone(header), hasStatus: p.fields.Gives("status")}
	for i, name := range header {
		field := p.fields.Means(name)
		if t.hasStatus = t.hasStatus || field == "status"; field != "" && field != "error" && field != "action" && !strings.HasPrefix(field, "claim.") {
			t.used = i + 1
		}
	}
	timed := slices.IndexFunc(header, timeLike.MatchString)
	if timed >= 0 && !p.fields.Gives("time") && !slices.ContainsFunc(header, func(name string) bool { return p.fields.Means(name) == "time" }) {
		p.sink.Note(fmt.Sprintf("the column %.40q is not read: if it has the times, pass --map 'time=%.40s', and --zone", header[timed], header[timed]))
	}
	return t
}

var timeLike = regexp.MustCompile(`(?i)^\s*(time|timestamp|date|datetime)\b`)

// isHeader wants a column of hashes or of statuses, and a second known one unless the first says what it is beyond doubt.
func (p *Parser) isHeader(cells []string) bool {
	known, vital, sure := 0, false, false
	for _, cell := range cells {
		if field := p.fields.Means(cell); field != "" && len(cell) < 100 {
			known, vital = known+1, vital || field == "txHash" || field == "status"
			sure = sure || (field == "txHash" && (strings.Contains(fields.Key(cell), "hash") || p.fields.Gives("txHash")))
		}
		if _, _, err := fields.ParseHash(cell); err == nil {
			return false
		}
	}
	// A whole line that is one cell may be a header of another delimiter.
	return vital && (known > 1 || sure) && (len(cells) > 1 || !strings.ContainsAny(cells[0], "\t;,|"))
}

func (p *Parser) tableRow(t *table, line int, cells []string) {
	content := []byte(strings.Join(cells, ","))
	isBlank := func(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }
	switch {
	case isBlank(cells), slices.Equal(cells, t.header):
		return
	case len(cells) > len(t.header) && !isBlank(cells[len(t.header):]), len(cells) < t.used:
		p.reject(line, content, fmt.Errorf("the row has %d cells, and the header %d: a separator is missing, or one in a cell is not quoted", len(cells), len(t.header)))
		return
	}
	row := make(fields.Row, min(len(cells), len(t.header)))
	for i := range row {
		row[i] = p.fields.Cell(t.header[i], cells[i])
	}
	p.put(line, content, row, func(e *reconcile.Execution) error {
		if t.hasStatus || e.Swept != nil {
			return nil
		} else if !e.HasHash() {
			return errors.New("the row has no hash, and the table no status")
		}
		e.Status = reconcile.StatusSuccess
		p.sink.Note("the table has no status column, so each row is read as a reported success: --map status=COLUMN names one")
		return p.fields.Doubts(row)
	})
}

func newCSV(in io.Reader, delimiter rune) *csv.Reader {
	r := csv.NewReader(in)
	// People leave bare quotes in cells. One that swallows the rows after it is caught below.
	r.Comma, r.FieldsPerRecord, r.LazyQuotes, r.ReuseRecord, r.TrimLeadingSpace = delimiter, -1, true, true, delimiter != '\t'
	return r
}

func splitLine(line []byte, delimiter rune) []string {
	cells, err := newCSV(bytes.NewReader(line), delimiter).Read()
	if err != nil {
		return []string{""}
	}
	return cells
}

var anyHash = regexp.MustCompile(`0[xX][0-9a-fA-F]{64}\b`)

// skipTitle reads up to a line, and rejects any before it that has a hash.
func (p *Parser) skipTitle(in *bufio.Reader, first int) error {
	for number := 1; number < first; number++ {
		line, err := readLine(in)
		if err != nil {
			return err
		}
		if anyHash.Match(line) {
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
		if errors.Is(err, io.EOF) {
			return nil
		} else if errors.Is(err, errLongLine) {
			return fmt.Errorf("a row at line %d is longer than %d MiB, or has a quote that is never closed", f.line+source.rowLine, MaxLine>>20)
		} else if err != nil {
			return err
		}
		line, _ := rows.FieldPos(0)
		source.rowLine = source.lines
		if line += f.line - 1; t == nil {
			t = p.newTable(cells)
			continue
		}
		for i, cell := range cells {
			cells[i] = safetext.FromCell(cell)
		}
		if i := slices.IndexFunc(cells, func(cell string) bool { return swallows(cell, f.delimiter, len(t.header)) }); i >= 0 {
			p.reject(line, []byte(cells[i]), fmt.Errorf("a quote is not closed, so lines %d to %d are read as one cell", line, f.line-1+source.lines))
		} else if len(cells) > 1 || !isRemark([]byte(cells[0])) {
			p.tableRow(t, line, cells)
		}
	}
	return p.failure()
}

// swallows reports whether a cell of several lines holds what looks like another row.
func swallows(cell string, delimiter rune, columns int) bool {
	_, rest, several := strings.Cut(cell, "\n")
	return several && strings.Count(cell, string(delimiter)) >= columns-1 && (anyHash.MatchString(rest) || strings.HasSuffix(cell, "\n"))
}

// A rowSource hands over a line at a time, so that a row's size can be bounded and an unfinished last line held back.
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
		if s.size += len(line); s.size > MaxLine {
			return 0, errLongLine
		}
		if err != nil && (len(line) == 0 || s.growing || !errors.Is(err, io.EOF)) {
			return 0, err
		}
		s.rest, s.lines = line, s.lines+1
	}
	n := copy(p, s.rest)
	s.rest = s.rest[n:]
	return n, nil
}
