package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/logline"
)

// A Summary says how a file has been read so far.
type Summary struct {
	Format string
	// PassedOver counts the lines and entries that concern no transaction.
	PassedOver int
	// Unbacked counts those of them that speak of an action that succeeded. The first is at UnbackedLine.
	Unbacked, UnbackedLine int
	Samples                []Sample
}

// A Sample is a line, with no secret in it, and the status that it was read as.
type Sample struct {
	Line     int
	As, Text string
}

const (
	passedOver     = "passed over"
	samplesOfAKind = 2
	sampleWidth    = 120
)

func (p *Parser) summarise() {
	summary := p.summary
	if p.log.active && p.log.certain && summary.Format == jsonLines.name {
		summary.Format = "a log in JSON Lines"
	}
	summary.Samples = slices.Clone(summary.Samples)
	p.sink.Summarise(summary)
}

func (p *Parser) passOver(o object) {
	p.summary.PassedOver++
	p.sample(o, passedOver)
}

func (p *Parser) sample(o object, as string) {
	taken := 0
	for _, s := range p.summary.Samples {
		if s.As == as {
			taken++
		}
	}
	if taken < samplesOfAKind && as != "" {
		p.summary.Samples = append(p.summary.Samples, Sample{Line: o.line, As: as, Text: p.sampleText(o)})
	}
}

func (p *Parser) sampleText(o object) string {
	// A secret may be on the line after its label, or in a column whose name is not in the row.
	if hashes.IsSecret(hashes.Words(string(p.log.recent.last()))) {
		return "…"
	}
	text := string(o.text)
	switch {
	case o.table != nil:
		text = knownCells(o.row)
	case p.log.active && len(text) <= maxHeader:
		text = p.withoutHeader(text)
	}
	return fields.Excerpt(strings.Join(strings.Fields(text[:min(len(text), 4*sampleWidth)]), " "), sampleWidth)
}

func knownCells(row fields.Row) string {
	var cells []string
	for _, c := range row {
		if c.Field() != "" && !c.Blank() {
			cells = append(cells, c.Name+"="+c.Text)
		}
	}
	return strings.Join(cells, " ")
}

// withoutHeader is what a log's line says: its text after the time and the level, or the message in its JSON.
func (p *Parser) withoutHeader(line string) string {
	_, rest := logline.CutHeader(line)
	row, _ := p.probe.Object([]byte(rest)) // text has no row, and so no message
	return cmp.Or(logline.FromRow(p.probe, row).Message, rest)
}

// An Unread is a hash that was not made an execution where it stood.
type Unread struct {
	Line int
	// Hex is the hash, or as much of its start as the line has.
	Hex string
	// Path is where it is, with * for places in arrays, or "" in prose.
	Path string
	Why  Reason
}

// A Reason is why a hash was not read.
type Reason int

// The reasons. From Unplaced on, the hash may well be an execution.
const (
	// Unclear has a label that does not make it a transaction of the agent's.
	Unclear Reason = iota
	// Rejected is on a line that was rejected.
	Rejected
	// Unplaced is labelled as a transaction.
	Unplaced
	// Shortened is labelled as one, and is not whole.
	Shortened
	// Withheld is labelled both as a transaction and as a secret.
	Withheld
)

// leave accounts for a find that is not read.
func (p *Parser) leave(line int, f fields.Find, why Reason) {
	if f.Kind == hashes.Secret {
		if !hashes.TransactionWords.AnyOf(f.Words) || f.IsKey && !slices.Contains(f.Words, "hash") {
			return
		}
		why = Withheld
	}
	u := Unread{Line: line, Hex: f.Hash.Hex(), Why: why}
	if f.Prose == "" && f.Kind != hashes.Secret {
		u.Path = fields.Pattern(p.fields.FullPath(f.Place))
	}
	p.sink.Unread(u)
}

// leaveText accounts for the hashes of a text that is not read.
func (p *Parser) leaveText(line int, content []byte, why Reason) {
	text := string(content[:min(len(content), maxHeader)])
	for _, f := range fields.InProse(text, hashes.Scan(text)) {
		if f.MayBeHash() && f.Kind != hashes.Secret {
			p.leave(line, f, why)
		}
	}
}
