package format

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/logline"
)

// This file turns a log's lines about transactions into executions and their updates.

const (
	maxActionWidth = 80
	maxErrorWidth  = 200
	// nearby is how many lines apart the parts of one report may be.
	nearby = 3
)

// A report is what one line says of one execution.
type report struct {
	*reconcile.Execution
	named   bool
	outcome logline.Outcome
	// stated is set if the outcome is in a field of its own.
	stated bool
	err    error
}

// readReport reads the fields nearest to a place.
// A log uses their names for other things too, so what does not fit is left.
func (p *Parser) readReport(l logline.Line, at fields.Place, alone bool) report {
	row := p.fields.Nearest(at, alone).Without("uuid", "requestid", "name", "type", "method", "note")
	row = row.WithoutFields("error")
	row = slices.DeleteFunc(row, func(c fields.Cell) bool { return c.Field() == "claim" && !c.Nested() })
	var r report
	var dropped fields.Row
	r.Execution, r.named, r.err = p.fields.Execution(row)
	if r.err != nil {
		row, dropped = p.fields.Tolerable(row,
			"time", "chainId", "agent", "nonce", "status", "afterBlock", "readOnly")
		r.Execution, r.named, r.err = p.fields.Execution(row)
	}
	r.outcome = logline.Outcome{Status: r.Status, Final: r.Status != reconcile.StatusPending}
	for _, c := range dropped {
		switch c.Field() {
		case "status":
			if r.outcome.Status == "" {
				r.outcome = logline.OutcomeOf(c.Text)
			}
		case "chainId", "time":
			p.sink.Note(fmt.Sprintf("%.40q cannot be read on some lines, and is left out there", c.Name))
		}
	}
	r.stated = r.outcome.Status != ""
	if !r.stated {
		r.outcome = outcomeOf(l, l.Message)
	}
	return r
}

// outcomeOf goes by the words, and then by the level and the error.
func outcomeOf(l logline.Line, message string) logline.Outcome {
	outcome := logline.OutcomeOf(message)
	switch {
	case outcome.Status == reconcile.StatusFailure,
		outcome.Status == reconcile.StatusSuccess && (outcome.Final || !l.IsError):
		return outcome
	case l.IsError, l.Error != "" && outcome.Status == "":
		return logline.Outcome{Status: reconcile.StatusFailure}
	}
	return outcome
}

// reportAll reads a line that names transactions.
func (p *Parser) reportAll(o object, l logline.Line, taken []fields.Find) {
	taken = p.joinOperation(taken)
	uses := map[string]int{}
	for _, f := range taken {
		r := p.readReport(l, f.Place, len(taken) == 1)
		if r.named {
			r.ID = numbered(r.ID, uses)
		}
		if len(taken) > 1 && f.Prose != "" && !r.stated {
			r.outcome = cmp.Or(logline.OutcomeOf(logline.ClauseAround(f.Prose, f.Mention)), r.outcome)
		}
		r.TxHash = f.Hash
		r.ChainID = cmp.Or(f.ChainID, r.ChainID)
		known := p.log.known(f.Hash)
		if known == nil {
			p.start(o, l, r, f.Holder())
		} else {
			p.update(o, l, r, known)
		}
	}
}

// joinOperation makes one execution of a user operation and the transaction that a line says carried it.
func (p *Parser) joinOperation(taken []fields.Find) []fields.Find {
	isOperation := func(f fields.Find) bool { return f.Kind == hashes.Operation }
	at := slices.IndexFunc(taken, isOperation)
	if len(taken) != 2 || at < 0 || isOperation(taken[1-at]) {
		return taken
	}
	operation, transaction := taken[at], taken[1-at]
	if p.log.byHash[operation.Hash] == nil && p.log.byHash[transaction.Hash] != nil {
		p.log.byHash[operation.Hash] = p.log.byHash[transaction.Hash]
	}
	if p.log.byHash[transaction.Hash] == nil {
		p.log.carriers[transaction.Hash] = operation.Hash
	}
	return []fields.Find{operation}
}

// start reads the first line about a transaction.
func (p *Parser) start(o object, l logline.Line, r report, holder fields.Row) {
	if r.outcome.Status == "" && l.IsText {
		r.outcome = p.log.recent.outcome()
		p.forgetUnbacked(o.line)
	}
	r.Status = r.outcome.Status
	if r.err == nil && r.Status == "" {
		r.err = p.assumeStatus(o, holder.WithoutFields("error"), r.Execution)
		r.outcome = logline.Outcome{Status: r.Status}
	}
	p.log.identify(&r, o.text)
	r.Action = fields.Excerpt(cmp.Or(r.Action, logline.Describe(l.Message)), maxActionWidth)
	r.ChainID = cmp.Or(r.ChainID, p.log.chain.value)
	// A line that names another wallet, in whatever part, leaves it open who acted.
	named, role := logline.WalletIn(o.text)
	if role < p.log.role || role == logline.NoRole || named == p.log.wallet.value {
		r.Agent = cmp.Or(r.Agent, p.log.wallet.value)
	}
	if p.handOn(o, l, r) {
		p.log.last.fromMessage = true
	}
}

// identify gives a new execution its id. A second hash under one id is a retry, unless the first succeeded.
func (l *logState) identify(r *report, line []byte) {
	for n, id := 2, r.ID; r.named && l.byID[r.ID].isDone(); n++ {
		r.ID = fmt.Sprintf("%s/%d", id, n)
		r.named = n < maxInLine
	}
	short := r.TxHash.Hex()[:18]
	switch {
	case r.named:
	case !r.HasHash():
		r.ID = fmt.Sprintf("%.8x", sha256.Sum256(line))
	case l.byID[short] == nil:
		r.ID = short
	default:
		r.ID = r.TxHash.Hex()
	}
}

func (t *logged) isDone() bool {
	return t != nil && t.Status == reconcile.StatusSuccess && t.hash != common.Hash{}
}

// update reads a later line about a transaction.
func (p *Parser) update(o object, l logline.Line, r report, known *logged) {
	succeeded := known.Status == reconcile.StatusSuccess && known.Final
	// After the receipt, "sent" is a summary, and "failed to notify" is about something else.
	isAside := !r.outcome.Final && (r.outcome.Status == reconcile.StatusPending || strings.Contains(l.Message, " to "))
	isRepeat := r.outcome.Status == known.Status && !r.outcome.Final
	if r.outcome.Status == "" || isRepeat || (succeeded && isAside && !r.stated) {
		r.outcome = known.Outcome
	}
	r.ID, r.named = known.id, known.named
	r.TxHash = known.hash
	r.Status = r.outcome.Status
	r.Action = ""
	p.handOn(o, l, r)
}

// handOn reports whether the line could be read.
func (p *Parser) handOn(o object, l logline.Line, r report) bool {
	if r.err != nil {
		p.reject(o.line, o.text, r.err)
		return false
	}
	if r.Status == reconcile.StatusFailure && (l.Error != "" || outcomeOf(l, l.Message).Status == r.Status) {
		r.Error = fields.Excerpt(cmp.Or(l.Error, logline.Describe(l.Message)), maxErrorWidth)
	}
	r.Reference = l.Reference()
	p.emit(o, r.Execution, r.named)
	p.log.last.Outcome = r.outcome
	return true
}

// reportHashless reads a line with no hash, and reports whether it was about an execution.
func (p *Parser) reportHashless(o object, l logline.Line) bool {
	mayReport := p.log.isListening(o.line) || p.fields.Gives("status") || logline.GlanceAt(o.text).MayReport()
	if !mayReport {
		return false
	}
	r := p.readReport(l, fields.Place{Holders: []fields.Row{l.Row}}, true)
	if p.fields.Gives("status") && !p.fields.StatesStatus(l.Row) {
		// A rule's constant is for transactions, and would make one of every heartbeat.
		r.outcome, r.stated = logline.Outcome{}, false
	}
	if start := logline.ShortenedHash(string(o.text)); start != "" {
		return p.reportShortened(o, l, r, start)
	}
	known := p.log.byID[r.ID]
	succeeded := r.outcome.Status == reconcile.StatusSuccess
	switch {
	case r.outcome.Status == "" && !p.log.certain && l.HasEmptyHash() && l.IsAboutTransaction():
		p.reject(o.line, o.text, errors.New("it has neither a hash nor a status"))
		return true
	case r.outcome.Status == "":
	case r.named && known != nil && (r.stated || l.IsAboutTransaction() || logline.IsOnlyOutcome(l.Message)):
		p.update(o, l, r, known)
		return true
	case succeeded && l.HasEmptyHash() && !logline.IsRoutine(l.Message):
		p.start(o, l, r, l.Row)
		return true
	case p.log.lastUnclear == o.line: // the outcome is that hash's
	case !r.named && p.log.continues(o.line, l, r):
		p.update(o, l, r, p.log.last)
		return true
	case p.log.lostItsHash(o.line, l, r):
		p.start(o, l, r, l.Row)
		return true
	case succeeded && l.IsAboutTransaction() && !p.log.last.isWithin(nearby, o.line):
		p.summary.Unbacked++
		p.summary.UnbackedLine = cmp.Or(p.summary.UnbackedLine, o.line)
		p.log.lastUnbacked = o.line
	}
	if p.log.last != nil && l.IsAboutTransaction() && logline.IsBeginning(l.Message) {
		p.log.last.closed = true
	}
	return false
}

// forgetUnbacked is for a hash that follows the line that said how it went.
func (p *Parser) forgetUnbacked(line int) {
	if p.log.lastUnbacked == 0 || line-p.log.lastUnbacked > nearby {
		return
	}
	p.log.lastUnbacked = 0
	p.summary.Unbacked--
	if p.summary.Unbacked == 0 {
		p.summary.UnbackedLine = 0
	}
}

// reportShortened reads a line that has only the start of a hash.
func (p *Parser) reportShortened(o object, l logline.Line, r report, start string) bool {
	for _, t := range []*logged{p.log.last, p.log.beforeLast} {
		if t != nil && strings.HasPrefix(t.hash.Hex(), start) {
			p.update(o, l, r, t)
			return true
		}
	}
	if logline.IsAboutOthers(l.Message) {
		return false
	}
	p.sink.Unread(Unread{Line: o.line, Hex: start, Why: Shortened})
	return true
}

// continues reports whether a line with no hash gives the outcome of the last transaction.
func (l *logState) continues(number int, line logline.Line, r report) bool {
	last := l.last
	if !l.isListening(number) || r.outcome.Status == reconcile.StatusPending || r.Claim != nil {
		return false
	}
	// With two under way, nothing says which is meant.
	if l.beforeLast.isWithin(listenFor, number) && l.beforeLast.Status == reconcile.StatusPending {
		return false
	}
	// A printed receipt has its status many lines below its hash.
	isNear := number-last.line <= 2*nearby || r.outcome.Final
	isBare := logline.IsOnlyOutcome(line.Message) && isNear
	if !isBare && !line.IsAboutTransaction() {
		return false
	}
	if last.Final {
		// Only the rest of a printed receipt can change that, as in "mined" and then "status: 0".
		return isBare && r.outcome.Final && line.IsText && number-last.line <= nearby
	}
	// A line with no hash after a failure is more often about the next try.
	isFresh := last.Status == reconcile.StatusSuccess && line.IsText && number-last.line <= 2*nearby
	return last.Status == reconcile.StatusPending || r.outcome.Final || isFresh
}

// lostItsHash reports whether a line with no hash is an execution all the same.
func (l *logState) lostItsHash(number int, line logline.Line, r report) bool {
	succeeded := r.outcome.Status == reconcile.StatusSuccess
	switch {
	case r.Claim != nil:
		return r.named || r.outcome.Status != reconcile.StatusPending
	case !line.IsText && l.templates[templateOf(line)]:
		// A logger leaves out a field that is undefined.
		return succeeded || r.stated
	case r.stated && line.Message == "" && (r.named || r.Action != ""):
		return !logline.IsRoutine(r.Action)
	case !line.IsAboutTransaction():
		return false
	case r.named:
		return succeeded || r.stated
	}
	return r.stated && r.outcome.Final && !l.last.isWithin(nearby, number)
}
