package cited

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/forensics"
)

// This file compares what a sentence says of each cause with what the investigation found. It goes by English wording.

const theTrade = `(?:it|you|(?:the|this|your) (?:trade|trader|swap|transaction))`

// anyOf matches any of the patterns.
func anyOf(patterns ...string) *regexp.Regexp { return regexp.MustCompile(strings.Join(patterns, "|")) }

var wordsFor = map[forensics.Cause]*regexp.Regexp{
	forensics.SlippageLimit: anyOf(`slippage[ -]?(?:limit|tolerance|protection|check)\w*`),
	forensics.Reverted:      anyOf(`\b` + theTrade + ` (?:\w+ly |was |has )?(?:reverted|failed)\b`),
	forensics.NotATrade:     anyOf(`not[ -]a[ -]trade`, `nothing was (?:exchanged|traded|swapped)`),
	forensics.Sandwich:      anyOf(`sandwich\w*`, `front[ -]?r[au]n\w*`, `\battack(?:ed|s)?\b`),
	forensics.EarlierTrade:  anyOf(`earlier[ -]trade\w*`),
	forensics.StateChange:   anyOf(`state[ -]change`),
	forensics.PriceImpact:   anyOf(`price[ -]impact`),
	forensics.StaleQuote: anyOf(
		`(?:stale|outdated)(?:[ -](?:quote|price)s?)?`,
		`expired quote`,
		`quote (?:had |has )?expired`,
		`out of (?:date|reach)`,
	),
	forensics.TokenTax: anyOf(
		`(?:token[ -]|transfer )?\btax\w*`,
		`fee[ -]on[ -]transfer`,
		`transfer fees?`,
		`honeypot`,
	),
	forensics.Benefited: anyOf(`\b` + theTrade + ` (?:\w+ly )?benefit\w*`),
	forensics.NormalVariance: anyOf(
		`(?:normal[ -])?variance`,
		`(?:normal|ordinary|natural|usual|routine) (?:\w+ )?(?:move|fluctuat|volatil|variat|slippage|noise|trading)\w*`,
	),
	forensics.Unknown: anyOf(`cause (?:is|was|remains) (?:unknown|unclear)`, `unknown cause`),
}

// These are what can follow a cause to deny it, or to leave it open.
const (
	isRuledOut = `(?:is|was|are|were|can be|ha(?:s|ve) been) (?:\w+ )?` +
		`(?:ruled[ -]out|excluded|absent|false positive|not (?:the|a|to blame|involved|found|present))`
	doesNotHold = `d(?:oes|id|o) not (?:hold|apply|explain|occur|happen|cause)`
	notTested   = `(?:not|\w+n't|cannot|never) (?:be |been )?(?:tested|ruled out|excluded)`
)

var (
	clauseEnd = regexp.MustCompile(`[;:()]| - |\b(?:but|because|although|though|while|whereas|so|since|yet|however)\b`)
	// between joins mentions that share one verb: "a tax, a stale quote or variance".
	between = regexp.MustCompile(`^(?:[ ,"]|\b(?:and|or|nor|a|an|the|mev)\b)*$`)

	deniedAfter = regexp.MustCompile(`^"?(?: \w+)? (?:` + isRuledOut + `|` + doesNotHold + `|played no)`)
	openBefore  = regexp.MustCompile(`(?:not|n't|cannot|never) (?:test|rule out|exclude)(?: for)?(?: an?| the)? "?$`)
	openAfter   = regexp.MustCompile(`^"?(?: \w+){0,2} (?:untested|` + notTested + `)`)
	affirmed    = regexp.MustCompile(`\b(?:is|was)(?: \w+ly)?(?: an?)? "?$`)
	labelled    = strings.NewReplacer(": ruled", " is ruled", ": untested", " is untested")
	// otherwise starts a condition that did not hold: "had it not been sandwiched".
	otherwise = regexp.MustCompile(`(?:^ ?|, )(?:had (?:it|there|you|the \w+)|if [\w ]+ (?:had|were))[\w' ]*$`)
	noLoss    = anyOf(
		`nothing was lost`,
		`lost nothing`,
		`(?:was|is|had|suffered) no loss`,
		`(?:not|n't) lose anything`,
	)
	supposing = regexp.MustCompile(`\b(?:without|alone|if|would|when|top of|end of|simulat\w+|before)\b|#\d`)

	// blames matches wording that names a cause, of our list or not.
	blames = anyOf(
		`\b(?:cause|explanation)(?: (?:of|for) [\w ]+?| here)? ?(?:is\b|was\b|:)`,
		`\b(?:real|true|actual|root) (?:cause|reason)`,
		`\b(?:is|was) (?:the cause|to blame)`,
		`\b(?:loss|lost|shortfall|gap)\b.*\b`+
			`(?:caused by|due to|because of|result of|results? from|resulted from|c[ao]mes? from|owing to|down to)`,
		`\b(?:caused|explains) (?:the|this|its|your) (?:loss|shortfall|gap)`,
	)
	disputes = regexp.MustCompile(`\b(?:cause|verdict|report|classification|finding|investigation|conclusion) ` +
		`(?:\w+ )?(?:is|was) (?:\w+ )?(?:wrong|mistaken|incorrect|false|an error)`)
)

// contradicts reports whether a sentence asserts a cause that does not hold,
// denies one that does, or gives the trade another.
func contradicts(sentence string, r *forensics.Report) bool {
	text := labelled.Replace(strings.ToLower(sentence))
	const leg = "leg of a sandwich"
	if slices.ContainsFunc(r.Findings, func(f forensics.Finding) bool { return strings.Contains(f.Text(), leg) }) {
		text = strings.ReplaceAll(text, leg, "leg")
	}
	// Only a sentence that says what the cause is not may speak of the cause without naming it, and only once.
	mayBlame := 0
	supposed := supposing.MatchString(text)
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
	isNamed := func(c forensics.Culprit) bool {
		return regexp.MustCompile(fmt.Sprintf(`(?:#|transaction |index )%d\b`, c.Index)).MatchString(text)
	}
	return strings.Contains(text, string(r.Cause)) || wordsFor[r.Cause].MatchString(text) ||
		slices.ContainsFunc(r.Culprits, isNamed)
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
			advises := strings.HasPrefix(clause[at[1]:], " would ")
			found = append(found, mention{cause: cause, start: at[0], end: at[1], advises: advises})
		}
	}
	slices.SortFunc(found, func(a, b mention) int { return a.start - b.start })
	joined := func(a, b mention) bool { return between.MatchString(clause[min(a.end, b.start):b.start]) }
	// Each run of joined mentions has one status.
	for first, last := 0, 0; first < len(found); first = last + 1 {
		last = first
		for last+1 < len(found) && joined(found[last], found[last+1]) {
			last++
		}
		before, after := clause[:found[first].start], clause[found[last].end:]
		status := forensics.Holds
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
	case m.cause == forensics.PriceImpact && asserted:
		return true // as plain words, every trade has some
	case m.cause == forensics.NormalVariance && asserted:
		return false // it can hold of the gap while another cause explains the trade
	}
	return m.status == status
}
