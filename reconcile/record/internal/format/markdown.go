package format

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

var markdown = &layout{name: "Markdown", starts: startsMarkdown, read: (*Parser).readMarkdown}

func startsMarkdown(s *sniffer) bool {
	return len(s.text) <= maxHeader && isRule(s.text) && bytes.ContainsRune(s.earlier, '|')
}

var rulePattern = regexp.MustCompile(`^\|? *:?-+:? *([|+] *:?-+:? *)*\|?$`)

// isRule is true of the line under a table's header.
func isRule(line []byte) bool { return bytes.ContainsAny(line, "|+") && rulePattern.Match(line) }

// maxWaiting is how many rows are kept while none has shown which column has the links.
const maxWaiting = 10_000

// A markdownTable waits, if its header names no column of hashes, for a row with a link.
type markdownTable struct {
	*table
	column  int
	waiting []markdownRow
}

type markdownRow struct {
	line  int
	cells []string
}

// maxProse is how many bytes outside a document's tables are kept, to be read after them.
const maxProse = 32 << 20

// A markdownReader reads every table that has transactions, and keeps the prose.
type markdownReader struct {
	*Parser
	table *markdownTable
	// found is set once a table has had transactions.
	found     bool
	prose     []object
	proseSize int
}

func (p *Parser) readMarkdown(text io.Reader, _ finding) error {
	m := &markdownReader{Parser: p}
	// What the tables report is remembered, so that the prose does not report it again.
	p.log.active = true
	if err := p.eachLine(text, m.line); err != nil {
		return err
	}
	m.endTable()
	m.readProse()
	if !m.found && p.executions == 0 {
		return errUnknown
	}
	return nil
}

func (m *markdownReader) line(number int, line []byte) {
	last := len(m.prose) - 1
	switch {
	case m.table != nil && bytes.ContainsRune(line, '|'):
		m.found = m.markdownRow(m.table, markdownRow{number, splitCells(string(line))}) || m.found
	case isRule(line) && last >= 0 && bytes.ContainsRune(m.prose[last].text, '|'):
		header := splitCells(string(m.prose[last].text))
		m.prose = m.prose[:last]
		m.table = &markdownTable{table: m.newTable(header)}
		m.table.column = slices.IndexFunc(header, func(name string) bool { return m.isHeader([]string{name}) })
		m.found = m.found || m.table.column >= 0
	default:
		m.endTable()
		m.proseSize += len(line) + 1
		if m.proseSize > maxProse || len(m.prose) > maxProseLines {
			m.readProse()
		}
		m.prose = append(m.prose, object{line: number, text: bytes.Clone(line)})
	}
}

const maxProseLines = 100_000

// endTable accounts for the hashes of a table that had no column of transactions.
func (m *markdownReader) endTable() {
	if m.table != nil && m.table.column < 0 {
		for _, row := range m.table.waiting {
			for i, cell := range row.cells[:min(len(row.cells), len(m.table.header))] {
				m.leaveText(row.line, []byte(m.table.header[i]+" "+row.cells[0]+" "+cell), Unclear)
			}
		}
	}
	m.table = nil
}

// readProse reads it as a diary. Beside tables of transactions, only its lines with a new hash count.
func (m *markdownReader) readProse() {
	isNew := func(mention hashes.Mention) bool { return m.log.known(mention.Hash) == nil }
	m.log.last = nil
	for _, o := range m.prose {
		if !m.found || slices.ContainsFunc(hashes.Scan(string(o.text)), isNew) {
			m.streamLine(o.line, o.text)
		} else if len(o.text) > 0 {
			m.log.recent.add(o.line, o.text)
		}
	}
	m.prose = nil
	m.proseSize = 0
}

func (p *Parser) markdownRow(t *markdownTable, row markdownRow) (isRecord bool) {
	if t.column < 0 {
		if len(t.waiting) < maxWaiting {
			t.waiting = append(t.waiting, row)
		}
		t.column = transactionColumn(t.header, row.cells)
		if t.column < 0 {
			return false
		}
		header := slices.Clone(t.header)
		if !p.fields.Gives("txHash") {
			header[t.column] = "txHash"
		}
		t.table = p.newTable(header)
		for _, earlier := range t.waiting {
			p.markdownRow(t, earlier)
		}
		return true
	}
	var links []string
	if t.column < len(row.cells) {
		links = fields.Link.FindAllString(row.cells[t.column], -1)
		links = slices.DeleteFunc(links, func(link string) bool { return !hasTransaction(link) })
	}
	if len(links) < 2 {
		p.tableRow(t.table, row.line, row.cells)
		return true
	}
	// An approval and its swap are often in one cell.
	for _, link := range links {
		row.cells[t.column] = link
		p.tableRow(t.table, row.line, row.cells)
	}
	return true
}

// transactionColumn finds a cell with a link, or with a hash that neither its column nor its row calls something else.
func transactionColumn(header, cells []string) int {
	for i, cell := range cells[:min(len(cells), len(header))] {
		kind := hashes.KindOf(hashes.Words(header[i]))
		isOther := kind == hashes.Secret || kind == hashes.Other || hashes.IsSecret(hashes.Words(cells[0]))
		if hasTransaction(cell) && (!isOther || strings.Contains(cell, "/tx/")) {
			return i
		}
	}
	return -1
}

func hasTransaction(cell string) bool {
	if link := fields.Link.FindString(cell); link != "" {
		cell = link
	}
	hash, _, err := fields.ParseHash(cell)
	return (err == nil && hash.Big().Sign() != 0) || (strings.Contains(cell, "/tx/") && hasHash(cell))
}

var escaped = regexp.MustCompile(`\\([[:punct:]])`)

// splitCells takes a cell out of its code span or its emphasis, and leaves links as they are.
func splitCells(line string) (cells []string) {
	const pipe = "\x00"
	line = strings.ReplaceAll(strings.ReplaceAll(line, pipe, ""), `\|`, pipe)
	for cell := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|") {
		cell = strings.TrimSpace(strings.ReplaceAll(cell, pipe, "|"))
		ticks := cell[:len(cell)-len(strings.TrimLeft(cell, "`"))]
		switch {
		case ticks != "" && len(cell) > 2*len(ticks) && strings.HasSuffix(cell, ticks):
			cell = cell[len(ticks) : len(cell)-len(ticks)]
		case len(cell) > 4 && strings.HasPrefix(cell, "**") && strings.HasSuffix(cell, "**"):
			cell = cell[2 : len(cell)-2]
		default:
			cell = escaped.ReplaceAllString(cell, "$1")
		}
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells
}
