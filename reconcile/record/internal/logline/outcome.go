package logline

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile"
)

// An Outcome is what a message says of how a transaction went. Status is "" if it says nothing.
type Outcome struct {
	Status reconcile.Status
	// Final is set if it speaks of a receipt, and not of sending or waiting.
	Final bool
}

var (
	// These are said of transactions and of little else.
	minedWords    = hashes.VocabularyOf(`confirmed mined included landed finalized finalised settled`)
	revertedWords = hashes.VocabularyOf(`reverted revert reverts`)

	successWords = hashes.VocabularyOf(`success successful successfully succeeded succeed ok okay`)
	// These report a success, unless the message also says that it is only sent.
	doneWords = hashes.VocabularyOf(`done complete completed finished executed filled verified paid transferred swapped
		approved deployed minted bridged staked deposited withdrawn bought sold claimed tick`)
	failureWords = hashes.VocabularyOf(`failed fail fails failure failing error errored exception rejected dropped
		aborted unsuccessful unsuccessfully cancelled canceled expired abandoned abandoning exhausted unable cross`)
	timeoutWords = hashes.VocabularyOf(`timeout timedout timeouts deadline`)
	pendingWords = hashes.VocabularyOf(`sent resent submitted resubmitted broadcast broadcasted rebroadcast pending
		queued unconfirmed sending submitting broadcasting confirming signed initiated stuck published publishing`)
	// After these, a word of success is a hope and not a report.
	waitingWords = hashes.VocabularyOf(`waiting wait awaiting await polling checking until will should if whether
		expecting watching`)
	negations = hashes.VocabularyOf(`not no never without cannot`)
	// These are negated to say that nothing came of it.
	goalWords = hashes.VocabularyOf(`confirm mine land send submit execute complete through`)
)

// phrases become single words. The order matters.
var phrases = strings.NewReplacer(
	"n't", " not", "n’t", " not",
	"✅", " tick ", "✓", " tick ", "✔", " tick ", "[x]", " tick ",
	"❌", " cross ", "✗", " cross ", "✘", " cross ",
	"⏳", " pending ",
)

var (
	noise = regexp.MustCompile(`https?://\S+|(?i:\b(0x)?[0-9a-f]{40,}\b)`)
	// A receipt's status, in prose or in a printed object.
	statusCode = regexp.MustCompile(`(?i)\bstatus["']?(?: code)?\s*(?:[:=]|is|was)?\s*["']?` +
		`(?:0x)?([01]|true|false)n?\b(?:[^.]|\.\D|\.?$)`)
	// These name a setting, a count or a flag that is off, and report nothing.
	settings = regexp.MustCompile(`(?i)\b(timeout|deadline)["']?(\s*[:=]\s*| of | )\d[\w.]*|\b\d\w* timeout\b|` +
		`\b(errors?|failed|failures?|reverted|pending)["']?\s*[:=]\s*(0|false|null|none|nil|<nil>|undefined)\b|` +
		`\b0 (errors?|failed|failures?|pending)\b`)
	flagOff    = regexp.MustCompile(`(?i)\b(success|ok|confirmed|mined)["']?\s*[:=]\s*(false|no)\b`)
	clauseEnds = regexp.MustCompile(`(?i)\b(but|then|finally|eventually|however)\b|->|→`)
)

// OutcomeOf reads a message. Where it tells of several steps, the last counts.
func OutcomeOf(message string) Outcome {
	message = noise.ReplaceAllString(message[:min(len(message), maxMessage)], " ")
	if m := statusCode.FindStringSubmatch(message + " "); m != nil {
		return Outcome{Status: receiptStatuses[strings.ToLower(m[1])], Final: true}
	}
	message = flagOff.ReplaceAllString(phrases.Replace(message), "not $1")
	outcome := lastOutcome(settings.ReplaceAllString(message, " "))
	if outcome.Status == "" {
		// With nothing else beside it, "timeout 60s" is what happened.
		if timeoutWords.AnyOf(hashes.Words(message)) {
			outcome.Status = reconcile.StatusFailure
		}
	}
	return outcome
}

var receiptStatuses = map[string]reconcile.Status{
	"0": reconcile.StatusFailure, "false": reconcile.StatusFailure,
	"1": reconcile.StatusSuccess, "true": reconcile.StatusSuccess,
}

// maxMessage is how much of a message is read for its outcome. A stack trace may follow.
const maxMessage = 1000

func lastOutcome(message string) (outcome Outcome) {
	for _, clause := range clauseEnds.Split(message, -1) {
		words := hashes.Words(clause)
		next := clauseOutcome(words)
		// In "confirmed, but failed to notify", something else failed.
		isAside := outcome.Status == reconcile.StatusSuccess && !next.Final && slices.Contains(words, "to")
		if next.Status != "" && !isAside {
			outcome = next
		}
	}
	return outcome
}

// signs are what the words of a clause point to.
type signs struct{ mined, reverted, success, done, failure, pending, submitted bool }

func clauseOutcome(words []string) Outcome {
	var s signs
	waiting := false
	for i, word := range words {
		// What "confirmed after a timeout" came after is past.
		if (word == "after" || word == "despite") && (s.mined || s.success || s.done) {
			break
		}
		waiting = waiting || waitingWords[word]
		switch {
		case isNegated(words, i):
			s.addNegated(word, slices.Contains(words, "yet") || slices.Contains(words, "still") || waiting)
		case waiting && (minedWords[word] || successWords[word] || doneWords[word]):
			s.pending = true
		default:
			s.add(word, words[i+1:])
		}
	}
	switch {
	case s.reverted, s.failure:
		return Outcome{Status: reconcile.StatusFailure, Final: s.reverted}
	// In "submitted successfully" only the submitting has succeeded.
	case s.mined, s.success && !s.submitted:
		return Outcome{Status: reconcile.StatusSuccess, Final: s.mined}
	case s.pending, waiting:
		return Outcome{Status: reconcile.StatusPending}
	case s.done:
		return Outcome{Status: reconcile.StatusSuccess}
	}
	return Outcome{}
}

// fillers may stand between a negation and its word.
var fillers = hashes.VocabularyOf(`yet be been being get got go a an any to have has was it in the transaction tx`)

func isNegated(words []string, i int) bool {
	for _, word := range slices.Backward(words[:i]) {
		isAdverb := strings.HasSuffix(word, "ly") && word != "only"
		if !fillers[word] && !isAdverb {
			return negations[word]
		}
	}
	return false
}

func (s *signs) add(word string, rest []string) {
	next := ""
	if len(rest) > 0 {
		next = rest[0]
	}
	gaveUp := next == "up" && (word == "gave" || word == "giving" || word == "give" || word == "given")
	timedOut := timeoutWords[word] || (next == "out" && (word == "timed" || word == "time"))
	s.mined = s.mined || minedWords[word]
	s.reverted = s.reverted || revertedWords[word]
	s.success = s.success || successWords[word]
	s.done = s.done || doneWords[word]
	s.failure = s.failure || failureWords[word] || gaveUp || timedOut
	s.pending = s.pending || pendingWords[word]
	s.submitted = s.submitted || (pendingWords[word] && word != "sent")
}

// addNegated takes forNow for "not yet".
func (s *signs) addNegated(word string, forNow bool) {
	isGoal := minedWords[word] || successWords[word] || doneWords[word] || goalWords[word] || word == "sent"
	isMissing := word == "receipt" || word == "found" || word == "confirmation" || word == "chain"
	switch {
	case isGoal && !forNow:
		s.failure = true
	case isGoal, word == "found", isMissing && forNow:
		s.pending = true
	case isMissing:
		s.failure = true
	}
}

var (
	receiptWords = hashes.VocabularyOf(`receipt confirmation confirmations userop`)
	plainWords   = hashes.VocabularyOf(`status result outcome with it was is has been in block gas used not did
		timed out gave giving up after s ms seconds`)
	routineWords = hashes.VocabularyOf(`heartbeat health healthcheck ping keepalive liveness startup shutdown tick
		poll simulation simulated simulate quote estimate dry summary stats total price prices balance idle sleep
		sleeping scan started initialized initialised connected loaded listening`)
	beginningWords = hashes.VocabularyOf(`planning preparing building sending submitting executing starting attempting
		trying retrying resending approving swapping paying deploying processing`)
)

var rpcMethod = regexp.MustCompile(`\beth_[a-z]\w+["']? (succe|ok|returned|complete)`)

// IsAboutTransaction reports whether a message with no hash speaks of a transaction.
func IsAboutTransaction(message string) bool {
	// That a call such as eth_getTransactionReceipt succeeded says nothing of the transaction.
	if rpcMethod.MatchString(message) {
		return false
	}
	words := hashes.Words(message)
	block := slices.Index(words, "block")
	isAboutBlock := block >= 0 && !slices.ContainsFunc(words[:block], hashes.IsAction) && !receiptWords.AnyOf(words)
	if isAboutBlock || routineWords.AnyOf(words) {
		return false
	}
	return slices.ContainsFunc(words, hashes.IsAction) || receiptWords.AnyOf(words)
}

// IsOnlyOutcome is true of such messages as "Success!" and "status: 1", which can only be about what came before.
func IsOnlyOutcome(message string) bool {
	head, _, _ := strings.Cut(message, ": ")
	words := hashes.Words(head)
	isOther := func(word string) bool {
		return !plainWords[word] && !successWords[word] && !timeoutWords[word] && word != "failed" && word != "failure"
	}
	return len(words) > 0 && !slices.ContainsFunc(words, isOther)
}

// IsRoutine is true of a heartbeat, a health check and the like.
func IsRoutine(message string) bool {
	words := hashes.Words(message)
	return routineWords.AnyOf(words) && !slices.ContainsFunc(words, hashes.IsAction)
}

// IsDone reports whether a word says that an action was carried out.
func IsDone(word string) bool { return doneWords[word] }

// IsBeginning reports whether a message starts on something new.
func IsBeginning(message string) bool { return beginningWords.AnyOf(hashes.Words(message)) }

// Template is equal for messages that differ only in their numbers, hashes and links.
func Template(message string) string {
	return strings.Join(hashes.Words(noise.ReplaceAllString(message, " ")), " ")
}

var (
	othersEvents = hashes.VocabularyOf(`victim incoming detected observed simulated simulation simulating unsigned`)
	ownEvents    = hashes.VocabularyOf(`sent submitted confirmed mined reverted revert timeout`)
)

// IsAboutOthers reports whether a message speaks of a transaction that was only seen or simulated.
func IsAboutOthers(message string) bool {
	words := hashes.Words(message[:min(len(message), maxMessage)])
	return othersEvents.AnyOf(words) && (!ownEvents.AnyOf(words) || slices.Contains(words, "incoming"))
}

// OutcomeBeside reports whether the word before a hash or the one after it gives an outcome.
func OutcomeBeside(text string, m hashes.Mention) bool {
	after := hashes.Words(text[m.End:min(len(text), m.End+maxLabel)])
	beside := slices.Concat(m.Words[max(0, len(m.Words)-1):], after[:min(2, len(after))])
	return clauseOutcome(beside).Status != ""
}

// ClauseAround is the part of a text, between commas or the like, that a hash is in.
func ClauseAround(text string, m hashes.Mention) string {
	const breaks = ",;|"
	start := strings.LastIndexAny(text[:m.Start], breaks) + 1
	length := strings.IndexAny(text[m.End:]+",", breaks)
	return text[start : m.End+length]
}
