package format

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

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

// readMarkdown reads every table that has transactions, and passes over the prose.
func (p *Parser) readMarkdown(text io.Reader) error {
	var t *markdownTable
	var previous []byte
	found := false
	prose := func() {
		if anyHash.Match(previous) {
			p.sink.Note("hashes outside its tables are not read")
		}
	}
	err := p.eachLine(text, func(number int, line []byte) {
		switch {
		case t != nil && bytes.ContainsRune(line, '|'):
			found = p.markdownRow(t, markdownRow{number, splitCells(string(line))}) || found
		case isRule(line) && bytes.ContainsRune(previous, '|'):
			header := splitCells(string(previous))
			t, previous = &markdownTable{table: p.newTable(header)}, nil
			t.column = slices.IndexFunc(header, func(name string) bool { return p.isHeader([]string{name}) })
			found = found || t.column >= 0
		default:
			prose()
			t, previous = nil, append(previous[:0], line...)
		}
	})
	if prose(); err == nil && !found {
		return errUnknown
	}
	return err
}

func (p *Parser) markdownRow(t *markdownTable, row markdownRow) (isRecord bool) {
	if t.column < 0 {
		if len(t.waiting) < maxWaiting {
			t.waiting = append(t.waiting, row)
		}
		if t.column = slices.IndexFunc(row.cells[:min(len(row.cells), len(t.header))], hasTransaction); t.column < 0 {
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
		links = slices.DeleteFunc(fields.Link.FindAllString(row.cells[t.column], -1), func(link string) bool { return !hasTransaction(link) })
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

func hasTransaction(cell string) bool {
	if link := fields.Link.FindString(cell); link != "" {
		cell = link
	}
	hash, _, err := fields.ParseHash(cell)
	return (err == nil && hash.Big().Sign() != 0) || (strings.Contains(cell, "/tx/") && anyHash.MatchString(cell))
}

var escaped = regexp.MustCompile(`\\([[:punct:]])`)

// splitCells takes a cell out of its code span or its emphasis, and leaves links as they are.
func splitCells(line string) (cells []string) {
	const pipe = "\x00"
	line = strings.ReplaceAll(strings.ReplaceAll(line, pipe, ""), `\|`, pipe)
	for cell := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(line, "|"), "|"), "|") {
		cell = strings.TrimSpace(strings.ReplaceAll(cell, pipe, "|"))
		if fence := cell[:len(cell)-len(strings.TrimLeft(cell, "`"))]; fence != "" && len(cell) > 2*len(fence) && strings.HasSuffix(cell, fence) {
			cell = cell[len(fence) : len(cell)-len(fence)]
		} else if len(cell) > 4 && strings.HasPrefix(cell, "**") && strings.HasSuffix(cell, "**") {
			cell = cell[2 : len(cell)-2]
		} else {
			cell = escaped.ReplaceAllString(cell, "$1")
		}
		cells = append(cells, strings.TrimSpace(cell))
	}
	return cells
}
