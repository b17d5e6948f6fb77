package cited

import (
	"regexp"
	"strings"
)

// This file finds what a text claims. Evidence and sentences are read alike.

// claims are the parts of a text that can be checked.
type claims struct {
	figures []figure
	hashes  []string
	// names are words with digits in them, such as v3, and dates and times.
	names []string
	// odd is set if something could hide a figure: a foreign digit or letter, or a number in a strange form.
	odd bool
}

func (c *claims) merge(o claims) {
	c.figures = append(c.figures, o.figures...)
	c.hashes = append(c.hashes, o.hashes...)
	c.names = append(c.names, o.names...)
	c.odd = c.odd || o.odd
}

// A reading is a text's claims. What it quotes is set aside, unread.
type reading struct {
	claims
	quotations []string
	// words are in lower case.
	words []string
}

type kind int

const (
	nothing kind = iota
	quotation
	hash
	name
	number
	word
	mark
)

// pieces has a group for each kind, in that order.
var pieces = regexp.MustCompile(`(«[^»]*»|"[^"]*")` +
	`|(0[xX][0-9a-fA-F]*(?:(?:…|\.{2,3})[0-9a-fA-F]*)?)` +
	`|(\d{4}-\d\d-\d\d|\d\d:\d\d:\d\d|(?i:erc|eip)-?\d{2,4}\b|[A-Za-z][A-Za-z_]*\d\w*)` +
	`|(\d+(?:[.,'/^:]\d+)*|\B\.\d+)` +
	`|([A-Za-z][A-Za-z_]*(?:'[a-z]+)?)` +
	`|(\S)`)

type piece struct {
	kind
	text, lower string
	// glued is set if no space comes before it.
	glued bool
}

func (p piece) isWordlike() bool { return p.kind != nothing && p.kind != mark && p.kind != quotation }

// A reader goes through a text's pieces.
type reader struct {
	pieces []piece
	next   int
	// taken is the end of the last figure, and inList whether that was an index.
	taken  int
	inList bool
	// symbols maps the tokens' symbols, in lower case, to their units.
	symbols map[string]unit
}

func (r *reader) at(i int) piece {
	if i < 0 || i >= len(r.pieces) {
		return piece{}
	}
	return r.pieces[i]
}

// runsIntoWord reports whether the piece that was just read has a word or a number glued to its end.
func (r *reader) runsIntoWord() bool { return r.at(r.next).glued && r.at(r.next).isWordlike() }

func read(text string, symbols map[string]unit) (found reading) {
	r := &reader{symbols: symbols}
	for _, at := range pieces.FindAllStringSubmatchIndex(text, -1) {
		p := piece{kind: quotation, text: text[at[0]:at[1]], glued: at[0] > 0 && text[at[0]-1] != ' '}
		for at[2*p.kind] < 0 {
			p.kind++
		}
		p.lower = strings.ToLower(p.text)
		if p.kind == word {
			found.words = append(found.words, p.lower)
		}
		r.pieces = append(r.pieces, p)
	}
	for r.next < len(r.pieces) {
		p := r.at(r.next)
		if f, isFigure := r.figure(); isFigure {
			found.odd = found.odd || f.value == nil || r.runsIntoWord()
			if f.value != nil {
				found.figures = append(found.figures, f)
			}
			continue
		}
		r.next++
		switch p.kind {
		case quotation:
			found.quotations = append(found.quotations, unquoted(p.text))
		case hash:
			found.hashes = append(found.hashes, p.lower)
			found.odd = found.odd || r.runsIntoWord()
		case name:
			if !evidenceID.MatchString(p.text) {
				found.names = append(found.names, p.lower)
			}
		case word:
			if vague.MatchString(p.lower) || (fraction.MatchString(p.lower) && r.at(r.next).lower == "of") {
				found.figures = append(found.figures, figure{unit: unstated})
			}
		case mark:
			found.odd = found.odd || p.text == "%" || (p.text != "…" && (p.text[0] < ' ' || p.text[0] > '~'))
		}
	}
	return found
}

func unquoted(text string) string { return strings.Trim(text, `«»"`) }
