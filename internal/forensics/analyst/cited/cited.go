// Package cited keeps those of a model's sentences that their evidence bears out. It does no I/O.
// docs/analyst.md gives the rules, and what they cannot catch.
package cited

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
)

// An Answer is what may be shown of a model's reply to one question.
type Answer struct {
	Question  string     `json:"question"`
	Model     string     `json:"model"`
	Sentences []Sentence `json:"sentences"`
	// Dropped is the number of sentences that failed, and Reasons divides it.
	Dropped int            `json:"dropped"`
	Reasons map[Reason]int `json:"droppedFor"`
	// ToolCalls counts those that failed too. AtLimit is set if no more were allowed.
	ToolCalls int  `json:"toolCalls"`
	AtLimit   bool `json:"atLimit"`
}

// A Sentence is the model's words, with its citations set apart.
type Sentence struct {
	Text  string   `json:"text"`
	Cites []string `json:"cites"`
}

// A Reason is the first check that a sentence failed.
type Reason string

// The reasons.
const (
	Uncited     Reason = "uncited"
	NoSuchCite  Reason = "no-such-evidence"
	Unsupported Reason = "unsupported"
	OtherCause  Reason = "other-cause"
	Parroted    Reason = "outside-text"
	Uncheckable Reason = "uncheckable"
)

// A Reply is a model's text, unchecked.
type Reply struct {
	Text string
	// CutShort is set if the model was stopped, perhaps in the middle of a figure.
	CutShort bool
}

// Check sifts a reply against a lab's report. The first own steps of its trail are the investigation's.
// The model chose the inputs of the rest, so those prove nothing.
func Check(reply Reply, r *forensics.Report, own int) Answer {
	a := Answer{Reasons: map[Reason]int{}}
	known := gather(r, own)
	sentences := split(reply.Text)
	for i, text := range sentences {
		s, reason := known.check(text)
		if reply.CutShort && i == len(sentences)-1 {
			reason = Uncheckable
		}
		if reason == "" {
			a.Sentences = append(a.Sentences, s)
		} else {
			a.Dropped++
			a.Reasons[reason]++
		}
	}
	return a
}

const maxSentence = 800

var link = regexp.MustCompile(`(?i)://|\bwww\.|\w@\w|[a-z0-9](\.|\[\.\]| dot )[a-z]{2,}\b`)

// check reads exactly the text that would be shown.
func (k *knowledge) check(text string) (Sentence, Reason) {
	s := takeCitations(text)
	if len(s.Cites) == 0 {
		return s, Uncited
	}
	if len(s.Text) > maxSentence {
		return s, Uncheckable
	}
	var cited facts
	for _, id := range s.Cites {
		f, exists := k.evidence[id]
		if !exists {
			return s, NoSuchCite
		}
		cited.merge(f)
	}
	said := read(s.Text, k.symbols)
	for _, quotation := range said.quotations {
		if evidenceID.MatchString(quotation) {
			return s, Parroted
		}
		if !strings.Contains(cited.text, strings.ToLower(strings.Trim(quotation, " .,"))) {
			return s, Unsupported
		}
		said.merge(read(quotation, k.symbols).claims)
	}
	switch {
	case link.MatchString(s.Text), k.parrots(said.words):
		return s, Parroted
	case said.odd:
		return s, Uncheckable
	case !all(said.figures, cited.hasFigure), !all(said.hashes, cited.hasHash), !all(said.names, k.hasName):
		return s, Unsupported
	case contradicts(s.Text, k.report):
		return s, OtherCause
	}
	return s, ""
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}
