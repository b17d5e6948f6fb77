package format

import (
	"cmp"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
	"github.com/reckon/reckon/reconcile/record/internal/logline"
)

// A logState is what a log's earlier lines mean for its later ones.
type logState struct {
	// active is set while the file is read as a log, and certain once a line has had a level or a message.
	active, certain bool

	wallet announced[common.Address]
	role   logline.Role
	chain  announced[uint64]
	// date is that of a diary's last heading.
	date string

	byHash map[common.Hash]*logged
	byID   map[string]*logged
	// carriers lead from a transaction to the user operation that it carried.
	carriers map[common.Hash]common.Hash
	// last is the transaction most recently spoken of, and beforeLast the one before.
	last, beforeLast *logged
	// templates has the messages that have come with a field for the hash.
	templates map[string]bool
	secrets   map[common.Hash]bool
	recent    recentLines
	// lastUnbacked is the last line that spoke of a success and had no transaction to go with it.
	lastUnbacked int
	// lastUnclear is the last line with a hash that was not taken for the agent's.
	lastUnclear int
}

// A logged is an execution as the log has reported it so far.
type logged struct {
	id    string
	named bool
	hash  common.Hash
	logline.Outcome
	// line is the last that spoke of it.
	line int
	// closed is set once the log has gone on to something else.
	closed bool
	// fromMessage is set if it was first reported in words, and not by a line with a record's fields.
	fromMessage bool
}

func (t *logged) isFromMessage() bool { return t != nil && t.fromMessage }

func (l *logState) isFromMessage(f fields.Find) bool { return l.byHash[f.Hash].isFromMessage() }

// known is the execution that a hash belongs to, or nil.
func (l *logState) known(hash common.Hash) *logged {
	return cmp.Or(l.byHash[hash], l.byHash[l.carriers[hash]])
}

func newLogState() *logState {
	return &logState{
		byHash:    map[common.Hash]*logged{},
		byID:      map[string]*logged{},
		carriers:  map[common.Hash]common.Hash{},
		templates: map[string]bool{},
		secrets:   map[common.Hash]bool{},
	}
}

func (l *logState) succeed(earlier *logState) {
	l.wallet.value, l.wallet.seen = earlier.wallet.value, earlier.wallet.seen
	l.chain.value, l.chain.seen = earlier.chain.value, earlier.chain.seen
	l.role = earlier.role
	l.byHash = earlier.byHash
	l.byID = earlier.byID
	l.carriers = earlier.carriers
	l.templates = earlier.templates
	l.secrets = earlier.secrets
}

// remember notes an execution that has been handed on.
func (l *logState) remember(line int, e *reconcile.Execution, named bool) {
	if !l.active {
		return
	}
	t := l.byHash[e.TxHash]
	if !e.HasHash() {
		t = l.byID[e.ID]
	}
	if t == nil {
		t = &logged{id: e.ID, named: named, hash: e.TxHash}
		l.byID[e.ID] = t
	}
	if e.HasHash() {
		l.byHash[e.TxHash] = t
	}
	if e.Status != "" {
		t.Outcome = logline.Outcome{Status: e.Status, Final: e.Status != reconcile.StatusPending}
	}
	t.line = line
	t.closed = false
	if t != l.last {
		l.last, l.beforeLast = t, l.last
	}
}

// listenFor is how many lines after a transaction one with no hash may still be about it.
const listenFor = 20

func (t *logged) isWithin(lines, of int) bool { return t != nil && !t.closed && of-t.line <= lines }

func (l *logState) isListening(line int) bool { return l.last.isWithin(listenFor, line) }

const maxTemplates = 1000

func (l *logState) learnTemplate(line logline.Line, taken []fields.Find) {
	if !line.IsText && len(taken) > 0 && taken[0].Prose == "" && len(l.templates) < maxTemplates {
		l.templates[templateOf(line)] = true
	}
}

func templateOf(line logline.Line) string {
	return logline.Template(line.Message + " " + line.Row.Get("action"))
}

// An announced is a wallet or a chain that holds for the lines after the one that named it.
type announced[T comparable] struct {
	// value is zero while it is in doubt.
	value    T
	seen     bool
	line     int
	template string
}

// set takes a line that names a value. It reports whether that puts the value in doubt.
func (a *announced[T]) set(value T, o object) (doubt bool) {
	if value == a.value {
		return false
	}
	text := string(o.text[:min(len(o.text), maxContext*5)])
	template := logline.Template(text)
	isInList := a.line == o.line-1 && template == a.template
	a.line, a.template = o.line, template
	doubt = a.seen && (isInList || !logline.Announces(text))
	a.seen = true
	a.value = value
	if doubt {
		var none T
		a.value = none
	}
	return doubt
}

// announce takes the wallet and the chain from a line that concerns no transaction.
func (p *Parser) announce(o object, glance logline.Glance) {
	l := p.log
	if glance.ChainID != 0 && !p.fields.Ignores("chainId") {
		p.announceChain(o, glance.ChainID)
	}
	wallet, role := logline.WalletIn(o.text)
	// A signer may be a relayer's, and gives way to the operator's word.
	isOverruled := p.fields.Ignores("agent") || (role == logline.Signer && p.fields.AgentGiven)
	if role != logline.NoRole && role >= l.role && !isOverruled {
		p.announceWallet(o, wallet, role)
	}
}

// isDetail is for the first line to name a wallet or a chain. Just below a transaction, it is about that one alone.
func (l *logState) isDetail(o object) bool {
	return l.isListening(o.line) && !logline.IsOpening(string(o.text))
}

func (p *Parser) announceChain(o object, chainID uint64) {
	if !p.log.chain.seen && p.log.isDetail(o) {
		return
	}
	if p.log.chain.set(chainID, o) {
		p.sink.Note("the log names several chains, so a transaction that names none may be left without one")
	}
}

func (p *Parser) announceWallet(o object, wallet common.Address, role logline.Role) {
	l := p.log
	if !l.wallet.seen && l.isDetail(o) {
		return
	}
	if role > l.role {
		l.wallet.seen = false
	}
	l.role = role
	if l.wallet.set(wallet, o) {
		p.sink.Note("the log names several wallets, so a transaction that names none may be left without an agent")
	}
}

// recentLines are the last few, since a label or an outcome may stand above its hash.
type recentLines struct {
	lines [5]struct {
		text   []byte
		number int
		// used is set if it was about a transaction already.
		used bool
	}
	count int
}

func (r *recentLines) add(number int, text []byte) {
	line := &r.lines[r.count%len(r.lines)]
	line.text = append(line.text[:0], text[:min(len(text), maxContext*5)]...)
	line.number = number
	line.used = false
	r.count++
}

// above is the line so many before the current one, or nil.
func (r *recentLines) above(n int) (text []byte, used bool) {
	if n >= r.count || n >= len(r.lines) {
		return nil, false
	}
	line := &r.lines[(r.count-1-n)%len(r.lines)]
	return line.text, line.used
}

func (r *recentLines) last() []byte {
	text, _ := r.above(1)
	return text
}

func (r *recentLines) markUsed(number int) {
	if line := &r.lines[max(r.count-1, 0)%len(r.lines)]; line.number == number {
		line.used = true
	}
}

// context has the words of the lines above, and those of the nearest alone.
// A line that is only a hash does not count, so that the heading of a list of them does.
func (r *recentLines) context() (all, nearest []string) {
	for n := 1; n < len(r.lines); n++ {
		text, _ := r.above(n)
		words := hashes.Words(logline.Template(string(text)))
		if nearest == nil {
			nearest = words
		}
		all = append(words, all...)
	}
	return all, nearest
}

// outcome is that of the nearest line above that gives one for a transaction yet to be named.
func (r *recentLines) outcome() logline.Outcome {
	for n := 1; n < len(r.lines); n++ {
		text, used := r.above(n)
		_, message := logline.CutHeader(strings.TrimSpace(string(text)))
		outcome := logline.OutcomeOf(message)
		switch {
		case used:
			return logline.Outcome{}
		case outcome.Status != "" && (logline.IsAboutTransaction(message) || logline.IsOnlyOutcome(message)):
			return outcome
		}
	}
	return logline.Outcome{}
}

func (r *recentLines) dropLast() { r.count = max(r.count-1, 0) }
