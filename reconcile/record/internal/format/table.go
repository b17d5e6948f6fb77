package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// A table is a header, to which rows are fitted.
type table struct {
	header []string
	// used is the number of columns up to the last that means something.
	used      int
	hasStatus bool
	// adjust is set for a known export.
	adjust func(*fields.Reader, fields.Row) fields.Row
}

func (p *Parser) newTable(header []string) *table {
	t := &table{header: slices.Clone(header), hasStatus: p.fields.Gives("status")}
	hasTime := p.fields.Gives("time")
	var names fields.Row
	for i, name := range header {
		names = append(names, p.fields.Cell(name, ""))
		field := p.fields.Means(name)
		t.hasStatus = t.hasStatus || field == "status"
		hasTime = hasTime || field == "time"
		if field != "" && field != "error" && field != "action" && !strings.HasPrefix(field, "claim.") {
			t.used = i + 1
		}
	}
	if timed := slices.IndexFunc(header, timeLike.MatchString); timed >= 0 && !hasTime {
		const advice = "the column %.40q is not read: if it has the times, " +
			"name it with --map time=COLUMN, and pass --zone"
		p.sink.Note(fmt.Sprintf(advice, header[timed]))
	}
	if i := slices.IndexFunc(exports, func(e export) bool { return e.matches(names) }); i >= 0 {
		t.adjust = exports[i].adjust
		p.summary.Format = exports[i].name
	}
	return t
}

var timeLike = regexp.MustCompile(`(?i)^\s*(time|timestamp|date|datetime)\b`)

// isHeader wants a column of hashes or of statuses, and a second known one unless the first is beyond doubt.
func (p *Parser) isHeader(cells []string) bool {
	known := 0
	hasVital, isSure := false, false
	for _, cell := range cells {
		if _, _, err := fields.ParseHash(cell); err == nil {
			return false
		}
		field := p.columnField(cell)
		if field == "" {
			continue
		}
		known++
		hasVital = hasVital || field == "txHash" || field == "status"
		isNamed := strings.Contains(fields.Key(cell), "hash") || p.fields.Gives("txHash")
		isSure = isSure || (isNamed && p.fields.Means(cell) == "txHash")
	}
	// A whole line that is one cell may be a header of another delimiter.
	return hasVital && (known > 1 || isSure) && (len(cells) > 1 || !strings.ContainsAny(cells[0], "\t;,|"))
}

// maxColumnName is the length of the longest name that a column is known by.
const maxColumnName = 100

// columnField also knows names such as "Swap Tx".
func (p *Parser) columnField(name string) string {
	if len(name) >= maxColumnName {
		return ""
	}
	field := p.fields.Means(name)
	if words := hashes.Words(name); field == "" && len(words) <= 3 && hashes.KindOf(words) == hashes.Transaction {
		return "txHash"
	}
	return field
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }

func (p *Parser) tableRow(t *table, line int, cells []string) {
	if isBlank(cells) || slices.Equal(cells, t.header) {
		return
	}
	o := object{line: line, text: []byte(strings.Join(cells, ",")), table: t}
	if len(cells) < t.used || (len(cells) > len(t.header) && !isBlank(cells[len(t.header):])) {
		const advice = "the row has %d cells, and the header %d: a separator is missing, or one in a cell is not quoted"
		p.reject(line, o.text, fmt.Errorf(advice, len(cells), len(t.header)))
		return
	}
	o.row = make(fields.Row, min(len(cells), len(t.header)))
	for i := range o.row {
		o.row[i] = p.fields.Cell(t.header[i], cells[i])
	}
	if t.adjust != nil && !p.fields.HasPaths() {
		o.row = t.adjust(p.fields, o.row)
	}
	p.entry(o)
}
