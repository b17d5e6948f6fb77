package cited

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	citationPattern   = `[\[(] *E\d+(?:(?:[ ,;&-]|and)+E\d+)* *[\])]`
	trailingCitations = `(?: *` + citationPattern + `)*`
)

var (
	evidenceID = regexp.MustCompile(`\bE\d+\b`)
	// citations also matches quotations, in which nothing is a citation.
	citations = regexp.MustCompile(`"[^"]*"| *` + citationPattern + `|\bE\d+\b`)

	guillemets = regexp.MustCompile(`«"?([^«»\n]*?)"?»`)
	// Typographers group digits with these spaces.
	groupedDigits = regexp.MustCompile(`(\d)[\x{2009}\x{202f}\x{a0}_](\d{3})`)
	plain         = strings.NewReplacer(
		"*", "", "`", "",
		"“", `"`, "”", `"`, "‘", "'", "’", "'",
		"−", "-", "–", "-", "‑", "-", "—", " - ",
		"≈", "~", "→", " to ", "×", "x",
	)
	bullet = regexp.MustCompile(`^(?:(?:[-+•>]|#+|\d{1,2}[.)]) )+`)

	// ending is a stop, with the citations that trail it. It too matches quotations, to pass over them.
	ending       = anyOf(`"[^"]*"`+trailingCitations, `[.!?]+\)?`+trailingCitations+`\.?`)
	quotedStop   = regexp.MustCompile(`^"[^"]*[.!?]"`)
	abbreviation = regexp.MustCompile(`(?i)\b(e\.g|i\.e|vs|approx|cf)$`)
	substance    = regexp.MustCompile(`[\pL\pN]`)
)

// split gives a reply's sentences as plain text. A line break ends one too.
func split(reply string) (sentences []string) {
	reply = plain.Replace(guillemets.ReplaceAllString(reply, `"$1"`))
	for groupedDigits.MatchString(reply) {
		reply = groupedDigits.ReplaceAllString(reply, "$1,$2")
	}
	isLineBreak := func(r rune) bool { return strings.ContainsRune("\n\r\v\f\u0085\u2028\u2029", r) }
	for line := range strings.FieldsFuncSeq(reply, isLineBreak) {
		line = bullet.ReplaceAllString(strings.Join(strings.Fields(line), " "), "")
		start := 0
		for _, at := range ending.FindAllStringIndex(line, -1) {
			if endsSentence(line[:at[0]], line[at[0]:at[1]], line[at[1]:]) {
				sentences = append(sentences, line[start:at[1]])
				start = at[1]
			}
		}
		sentences = append(sentences, line[start:])
	}
	saysNothing := func(s string) bool { return !substance.MatchString(evidenceID.ReplaceAllString(s, "")) }
	return slices.DeleteFunc(sentences, saysNothing)
}

func endsSentence(before, stop, after string) bool {
	next := strings.TrimPrefix(after, " ")
	capital := next != "" && unicode.IsUpper(rune(next[0]))
	switch {
	case stop[0] == '"':
		return quotedStop.MatchString(stop) && capital
	case abbreviation.MatchString(before[max(0, len(before)-8):]):
		return false
	case strings.HasPrefix(stop, ".."):
		return next != after && capital // or it shortens a hash
	}
	return next != after || capital
}

// takeCitations removes those in brackets. One that is part of the wording stays.
func takeCitations(text string) (s Sentence) {
	s.Text = strings.TrimSpace(citations.ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '"' {
			return match
		}
		for _, id := range evidenceID.FindAllString(match, -1) {
			if !slices.Contains(s.Cites, id) {
				s.Cites = append(s.Cites, id)
			}
		}
		if match[0] == 'E' {
			return match
		}
		return ""
	}))
	// What the removal has brought together may be a citation in its turn.
	if s.Text != strings.TrimSpace(text) {
		again := takeCitations(s.Text)
		isKnown := func(id string) bool { return slices.Contains(s.Cites, id) }
		s.Text = again.Text
		s.Cites = append(s.Cites, slices.DeleteFunc(again.Cites, isKnown)...)
	}
	return s
}
