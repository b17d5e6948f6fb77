package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/internal/keeperhub/reply"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/logline"
)

// A log is a stream of events, of which few concern a transaction. This file finds those.
var textLog = &layout{name: "a text log", starts: startsLog, line: (*Parser).streamLine}

func startsLog(s *sniffer) bool {
	if len(s.text) > maxHeader {
		return false
	}
	header, rest := logline.CutHeader(ansi.Strip(string(s.text)))
	l := logline.FromText(s.probe, header, rest)
	isLogfmt := l.HasLevel && l.Row.Names("msg", "message", "event")
	// A title may start with a level's word, but not with a time as well.
	if header.Relayed || isLogfmt || (l.HasLevel && header.Clock != "") {
		return true
	}
	namesTransaction := slices.ContainsFunc(s.findsIn(l), func(f fields.Find) bool {
		return s.kindInLog(f, l) >= hashes.Implied
	})
	s.mayBeLog = s.mayBeLog || l.HasLevel || header.Clock != "" || namesTransaction || logline.ShortenedHash(rest) != ""
	return false
}

// isLogRow tells a log's line from a record's. It has a level, or else an event's name and nothing that a record has.
func (p *Parser) isLogRow(row fields.Row) bool {
	l := logline.FromRow(p.probe, row)
	if l.HasLevel || l.Message == "" {
		return l.HasLevel
	}
	hasInnerStatus := slices.ContainsFunc(row, func(c fields.Cell) bool {
		return c.Nested() && strings.Contains(c.Text, `"status"`)
	})
	hasMessage := row.Names("msg", "event") || (p.log.certain && row.Names("message"))
	if p.probe.StatesStatus(row) {
		// A log's "status" is often HTTP's.
		_, dropped := p.probe.Tolerable(row, "status")
		return hasMessage && len(dropped) > 0 && !p.statusesGiven
	}
	isRecord := row.Has("claim") || p.probe.Gives("claim.kind") || reply.Is(row.Member)
	return !isRecord && (hasMessage || (!row.Has("id") && !hasInnerStatus && !slices.ContainsFunc(row, holdsMore)))
}

// skim passes over a line that plainly concerns no transaction, without parsing it, and reports whether it did.
func (p *Parser) skim(o object) bool {
	// A heading may have a diary's date, and a rule may give any name a meaning.
	if p.log.isListening(o.line) || o.text[0] == '#' || logline.MayHaveHash(o.text) {
		return false
	}
	glance := logline.GlanceAt(o.text)
	mayBeRecord := p.isRecordSoFar() || p.fields.Gives("status") || (p.statusesGiven && glance.MayGiveStatus())
	if glance.MayReport() || (mayBeRecord && o.text[0] == '{') {
		return false
	}
	p.announce(o, glance)
	p.passOver(o)
	return true
}

// textLine reads a line of a log that is not JSON.
func (p *Parser) textLine(o object) {
	header, rest := logline.CutHeader(string(o.text))
	if header.Level == "" && strings.HasPrefix(rest, "{") && isJSON([]byte(rest)) {
		o.text = []byte(rest)
		if err := p.jsonLine(o); err != nil {
			p.reject(o.line, o.text, err)
		}
		return
	}
	// A diary has the date in a heading, and only the time of day on each line.
	if o.text[0] == '#' {
		p.log.date = header.Date
	}
	header.Date = cmp.Or(header.Date, p.log.date)
	p.logLine(o, logline.FromText(p.fields, header, rest))
}

// logLine reads a line of a log, in any syntax.
func (p *Parser) logLine(o object, l logline.Line) {
	p.log.certain = p.log.certain || l.HasLevel || l.Row.Names("msg", "event")
	p.log.active = p.log.active || l.HasLevel || !p.statusesGiven
	taken := p.chooseInLog(o, l)
	switch {
	case p.isRecordLine(l, taken):
		p.log.learnTemplate(l, taken)
		p.entry(o)
		p.log.recent.markUsed(o.line)
	case len(taken) > 0:
		p.log.learnTemplate(l, taken)
		p.reportAll(o, l, taken)
		p.log.recent.markUsed(o.line)
	case p.reportHashless(o, l):
		p.log.recent.markUsed(o.line)
	case l.HasEmptyHash():
		// Its wallet and its chain are its own, and do not hold for later lines.
		p.passOver(o)
	default:
		p.announce(o, logline.GlanceAt(o.text))
		p.passOver(o)
	}
}

// isRecordLine is true of an execution that was written through a logger, with its status and all.
func (p *Parser) isRecordLine(l logline.Line, taken []fields.Find) bool {
	if l.IsText || !p.probe.StatesStatus(l.Row) {
		return false
	}
	e, _, err := p.probe.Execution(l.Row)
	if err != nil {
		return false
	}
	if !e.HasHash() {
		return len(taken) == 0 && !p.log.byID[e.ID].isFromMessage() && p.isHashlessRecord(l, e)
	}
	isOwn := func(f fields.Find) bool { return f.Hash == e.TxHash }
	return slices.ContainsFunc(taken, isOwn) && !slices.ContainsFunc(taken, p.log.isFromMessage)
}

// isHashlessRecord tells an execution that has a status and no hash from another event that has a status.
func (p *Parser) isHashlessRecord(l logline.Line, e *reconcile.Execution) bool {
	switch {
	case e.Claim != nil, e.ReadOnly:
		return true
	case e.Status == "", logline.IsRoutine(l.Message), p.log.last.isFromMessage():
		return false
	}
	isIdentified := (l.Row.Has("id") && !l.Row.Names("requestid")) || e.Intent != ""
	return p.isRecordSoFar() || p.log.templates[templateOf(l)] || (p.statusesGiven && isIdentified)
}

// isRecordSoFar is true while every line has been an execution with a status.
func (p *Parser) isRecordSoFar() bool {
	return p.summary.PassedOver == 0 && !p.log.last.isFromMessage()
}

func (p *Parser) findsIn(l logline.Line) []fields.Find {
	finds := p.probe.Finds(l.Row, common.Hash{})
	for _, f := range fields.InProse(l.Text, hashes.Scan(l.Text)) {
		f.Holders = []fields.Row{l.Row}
		isMapped := f.IsKey && p.probe.Gives("txHash") && p.probe.Means(strings.Join(f.Words, "")) == "txHash"
		if isMapped && f.Kind != hashes.Secret {
			f.Kind = hashes.Transaction
		}
		if f.MayBeHash() || (f.Bare && f.Kind == hashes.Unknown && len(f.Words) == 0) {
			finds = append(finds, f)
		}
	}
	return finds
}

// chooseInLog picks the finds of a line that are the agent's transactions, and accounts for the others.
func (p *Parser) chooseInLog(o object, l logline.Line) (taken []fields.Find) {
	finds := p.findsIn(l)
	fields.ShareChains(finds)
	for i, f := range finds {
		finds[i].Kind = p.kindInLog(f, l)
		finds[i].Elsewhere = f.Elsewhere || logline.IsAboutOthers(l.Message)
		if p.probe.IsMapped(f) {
			p.fields.Finds(l.Row, common.Hash{}) // so that the rule counts as used
		}
		if finds[i].Kind == hashes.Secret && len(p.log.secrets) < maxSecrets {
			p.log.secrets[f.Hash] = true
		}
	}
	// Beside a hash that is named as a transaction's, one that is only implied is something else.
	least := hashes.Implied
	if slices.ContainsFunc(finds, func(f fields.Find) bool { return f.Kind >= hashes.Operation && !f.Elsewhere }) {
		least = hashes.Operation
	}
	for _, f := range finds {
		isKnown := p.log.known(f.Hash) != nil
		switch {
		case f.Kind == hashes.Secret:
			p.leave(o.line, f, Withheld)
		case p.log.secrets[f.Hash], !f.MayBeHash(), p.fields.Ignores("txHash"):
		case f.Elsewhere && !isKnown:
			p.leaveInLog(o, f)
		case f.Elsewhere && hashes.IsElsewhere(f.Words):
		case f.Kind < least && !isKnown && (!f.IsKey || f.Kind < hashes.Implied || len(f.Path) == 0):
			p.leaveInLog(o, f)
		case !slices.ContainsFunc(taken, func(other fields.Find) bool { return other.Hash == f.Hash }):
			taken = append(taken, f)
		}
		if len(taken) == maxInLine {
			p.leaveText(o.line, o.text, Unplaced)
			break
		}
	}
	return taken
}

// leaveInLog accounts for a find that is not taken.
func (p *Parser) leaveInLog(o object, f fields.Find) {
	p.leave(o.line, f, Unclear)
	if f.Kind >= hashes.SomeHash {
		p.log.lastUnclear = o.line
	}
}

const (
	maxSecrets = 10_000
	maxInLine  = 1000
)

// kindInLog settles by its surroundings what a hash is, where its own label does not.
func (p *Parser) kindInLog(f fields.Find, l logline.Line) hashes.Kind {
	if f.Kind != hashes.SomeHash && (f.Kind != hashes.Unknown || f.IsKey) {
		return f.Kind
	}
	var context []string
	if f.IsKey || f.Prose == "" {
		context = hashes.Words(logline.Template(l.Message))
	} else {
		context = hashes.Words(logline.Template(f.Prose[max(0, f.Start-maxContext):f.Start]))
	}
	isLabelled := f.Kind == hashes.SomeHash || len(f.Words) == 0
	kind := hashes.Nearest(context)
	switch {
	case kind == hashes.Other && isLabelled && slices.ContainsFunc(context, logline.IsDone):
		// In "swapped on the pool, hash: 0x…" the pool may be only the place, so the hash must be counted.
		return f.Kind
	case kind != hashes.Unknown && (isLabelled || kind != hashes.Implied):
		return kind
	}
	// What stands alone, or after a bare "hash:", belongs to the line above.
	if l.IsText && len(context) <= 1 && isLabelled {
		above, nearest := p.log.recent.context()
		if hashes.IsSecret(nearest) {
			return hashes.Secret
		}
		if f.Kind == hashes.Unknown {
			above = nearest
		}
		if kind := hashes.Nearest(above); kind != hashes.Unknown && logline.OutcomeOf(l.Message).Status == "" {
			return kind
		}
	}
	switch {
	case f.Bare:
		return f.Kind
	case logline.OutcomeOf(l.Message).Status != "" && (isLabelled || logline.OutcomeBeside(f.Prose, f.Mention)):
		return hashes.Implied
	case f.Kind == hashes.SomeHash && (!l.IsText || p.probe.StatesStatus(l.Row) || logline.HasAddress(l.Text)):
		return hashes.Implied
	}
	return f.Kind
}

// maxContext is how far before a hash its sentence is read.
const maxContext = 200
