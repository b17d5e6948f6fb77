package cited

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
)

// This file holds what a sentence says of each cause to what the investigation found. It goes by English wording.

const theTrade = `(?:it|you|(?:the|this|your) (?:trade|trader|swap|transaction))`

var wordsFor = map[forensics.Cause]*regexp.Regexp{
	forensics.SlippageLimit:  regexp.MustCompile(`slippage[ -]?(?:limit|tolerance|protection|check)\w*`),
	forensics.Reverted:       regexp.MustCompile(`\b` + theTrade + ` (?:\w+ly |was |has )?(?:reverted|failed)\b`),
	forensics.NotATrade:      regexp.MustCompile(`not[ -]a[ -]trade|nothing was (?:exchanged|traded|swapped)`),
	forensics.Sandwich:       regexp.MustCompile(`sandwich\w*|front[ -]?r[au]n\w*|\battack(?:ed|s)?\b`),
	forensics.EarlierTrade:   regexp.MustCompile(`earlier[ -]trade\w*`),
	forensics.StaleQuote:     regexp.MustCompile(`(?:stale|outdated)(?:[ -](?:quote|price)s?)?|expired quote|quote (?:had |has )?expired|out of (?:date|reach)`),
	forensics.TokenTax:       regexp.MustCompile(`(?:token[ -]|transfer )?\btax\w*|fee[ -]on[ -]transfer|transfer fees?|honeypot`),
	forensics.Benefited:      regexp.MustCompile(`\b` + theTrade + ` (?:\w+ly )?benefit\w*`),
	forensics.NormalVariance: regexp.MustCompile(`(?:normal[ -])?variance|(?:normal|ordinary|natural|usual|routine) (?:\w+ )?(?:move|fluctuat|volatil|variat|slippage|noise|trading)\w*`),
	forensics.Unknown:        regexp.MustCompile(`cause (?:is|was|remains) (?:unknown|unclear)|unknown cause`),
}

var (
	clauseEnd = regexp.MustCompile(`[;:()]| - |\b(?:but|because|although|though|while|whereas|so|since|yet|however)\b`)
	// between joins mentions that share one verb: "a tax, a stale quote or variance".
	between = regexp.MustCompile(`^(?:[ ,"]|\b(?:and|or|nor|a|an|the|mev)\b)*$`)

	deniedAfter = regexp.MustCompile(`^"?(?: \w+)? (?:(?:is|was|are|were|can be|ha(?:s|ve) been) (?:\w+ )?(?:ruled[ -]out|excluded|absent|false positive|not (?:the|a|to blame|involved|found|present))|d(?:oes|id|o) not (?:hold|apply|explain|occur|happen|cause)|played no)`)
	openBefore  = regexp.MustCompile(`(?:not|n't|cannot|never) (?:test|rule out|exclude)(?: for)?(?: an?| the)? "?$`)
	openAfter   = regexp.MustCompile(`^"?(?: \w+){0,2} (?:untested|(?:not|\w+n't|cannot|never) (?:be |been )?(?:tested|ruled out|excluded))`)
	affirmed    = regexp.MustCompile(`\b(?:is|was)(?: \w+ly)?(?: an?)? "?$`)
	labelled    = strings.NewReplacer(": ruled", " is ruled", ": untested", " is untested")
	// otherwise starts a condition that did not hold: "had it not been sandwiched".
	otherwise = regexp.MustCompile(`(?:^ ?|, )(?:had (?:it|there|you|the \w+)|if [\w ]+ (?:had|were))[\w' ]*$`)
	noLoss    = regexp.MustCompile(`nothing was lost|lost nothing|(?:was|is|had|suffered) no loss|(?:not|n't) lose anything`)
	supposing = regexp.MustCompile(`\b(?:without|alone|if|would|when|top of|end of|simulat\w+|before)\b|#\d`)

	// blames matches wording that names a cause, of our list or not.
	blames = regexp.MustCompile(`\b(?:cause|explanation)(?: (?:of|for) [\w ]+?| here)? ?(?:is\b|was\b|:)|\b(?:real|true|actual|root) (?:cause|reason)|\b(?:is|was) (?:the cause|to blame)` +
		`|\b(?:loss|lost|shortfall|gap)\b.*\b(?:caused by|due to|because of|result of|results? from|resulted from|c[ao]mes? from|owing to|down to)|\b(?:caused|explains) (?:the|this|its|your) (?:loss|shortfall|gap)`)
	disputes = regexp.MustCompile(`\b(?:cause|verdict|report|classification|finding|investigation|conclusion) (?:\w+ )?(?:is|was) (?:\w+ )?(?:wrong|mistaken|incorrect|false|an error)`)
)

// contradicts reports whether a sentence asserts a cause that does not hold, denies one that does, or gives the trade another.
func contradicts(sentence string, r *forensics.Report) bool {
	text := labelled.Replace(strings.ToLower(sentence))
	const leg = "leg of a sandwich"
	if slices.ContainsFunc(r.Findings, func(f forensics.Finding) bool { return strings.Contains(f.Text(), leg) }) {
		text = strings.ReplaceAll(text, leg, "leg")
	}
	// Only a sentence that says what the cause is not may speak of the cause without naming it, and only once.
	mayBlame, supposed := 0, supposing.MatchString(text)
	if r.Loss != nil && r.Loss.Share > 0 && !supposed && noLoss.MatchString(text) {
		return true
	}
	for _, clause := range clauseEnd.Split(text, -1) {
		for _, m := range mentions(clause) {
			if m.status == forensics.RuledOut && otherwise.MatchString(clause[:m.start]) {
				m.status = forensics.Holds
			}
			if !m.fits(r, supposed) {
				return true
			}
			if m.status != forensics.Holds {
				mayBlame = 1
			}
		}
	}
	return disputes.MatchString(text) || (len(blames.FindAllString(text, 2)) > mayBlame && !namesTheCause(text, r))
}

func namesTheCause(text string, r *forensics.Report) bool {
	return strings.Contains(text, string(r.Cause)) || wordsFor[r.Cause].MatchString(text) || slices.ContainsFunc(r.Culprits, func(c forensics.Culprit) bool {
		return regexp.MustCompile(fmt.Sprintf(`(?:#|transaction |index )%d\b`, c.Index)).MatchString(text)
	})
}

// A mention is a cause in a clause, with the status that the clause gives it.
type mention struct {
	cause      forensics.Cause
	start, end int
	status     string
	// advises is set in "a tighter limit would have stopped it".
	advises bool
}

func mentions(clause string) (found []mention) {
	for cause, words := range wordsFor {
		for _, at := range words.FindAllStringIndex(clause, -1) {
			found = append(found, mention{cause: cause, start: at[0], end: at[1], advises: strings.HasPrefix(clause[at[1]:], " would ")})
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return a.start - b.start })
	for first, last := 0, 0; first < len(found); first = last + 1 {
		for last = first; last+1 < len(found) && between.MatchString(clause[min(found[last].end, found[last+1].start):found[last+1].start]); {
			last++
		}
		before, after, status := clause[:found[first].start], clause[found[last].end:], forensics.Holds
		switch {
		case affirmed.MatchString(before) && !endsInDenial(before):
		case openBefore.MatchString(before), openAfter.MatchString(after):
			status = forensics.Untested
		case endsInDenial(before), deniedAfter.MatchString(after):
			status = forensics.RuledOut
		}
		for i := first; i <= last; i++ {
			found[i].status = status
		}
	}
	return found
}

var (
	isNegation = oneOf("not no nobody never neither nor rather instead out")
	// After these, a negation is about something else: "no doubt a tax", "it would not lose without the sandwich".
	isBarrier = oneOf("doubt question only just merely without except other and until identify name")
)

// endsInDenial reports whether one of the last few words negates what follows them.
func endsInDenial(before string) bool {
	words := strings.Fields(strings.ReplaceAll(before, `"`, ""))
	for i := len(words) - 1; i >= max(0, len(words)-5); i-- {
		switch w := words[i]; {
		case isBarrier(w), strings.HasSuffix(w, ","), w == "out" && (i == 0 || !strings.HasPrefix(words[i-1], "rule")):
			return false
		case isNegation(w), strings.HasSuffix(w, "n't"):
			return true
		}
	}
	return false
}

func (m mention) fits(r *forensics.Report, supposed bool) bool {
	status := forensics.RuledOut
	if i := slices.IndexFunc(r.Hypotheses, func(h forensics.Hypothesis) bool { return h.Cause == m.cause }); i >= 0 {
		status = r.Hypotheses[i].Status
	}
	switch asserted := m.status == forensics.Holds; {
	case m.cause == r.Cause:
		return asserted
	case m.cause == forensics.Reverted && asserted:
		return r.Reverted || supposed
	case m.cause == forensics.SlippageLimit && asserted && m.advises:
		return true
	case m.cause == forensics.EarlierTrade && asserted && len(r.Culprits) > 0:
		return true // as plain words, it is any culprit
	case m.cause == forensics.NormalVariance && asserted:
		return false // it can hold of the gap while another cause explains the trade
	}
	return m.status == status
}
