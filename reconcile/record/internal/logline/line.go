// Package logline reads one line of an application's log: its time, level and message,
// what it says of a transaction's outcome, and the wallet or chain that it announces.
package logline

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-logfmt/logfmt"

	"github.com/reckon/reckon/internal/evm/hashes"
	"github.com/reckon/reckon/reconcile/record/internal/fields"
)

// A Line is a log's line, in whichever syntax.
type Line struct {
	// Row has its fields, its time among them.
	Row     fields.Row
	Message string
	// Error is the text of the error that it carries, if any.
	Error string
	// HasLevel is set if it has a level, and IsError if that is "error" or worse.
	HasLevel, IsError bool
	// IsText is set unless it is JSON. Text is then what follows the time and the level, up to any JSON.
	IsText bool
	Text   string
}

var (
	levelKeys   = hashes.VocabularyOf(`level lvl levelname loglevel severity`)
	messageKeys = hashes.VocabularyOf(`msg message event log`)
	// eventKeys name or describe an event, in a log that has no messages.
	eventKeys = hashes.VocabularyOf(`eventtype eventname type kind phase stage step detail details text note`)

	errorLevels = hashes.VocabularyOf(`error err erro fatal ftl critical crit panic dpanic alert emerg severe`)
	otherLevels = hashes.VocabularyOf(`trace trc debug dbg debu verbose silly http info inf notice warn wrn warning
		log`)
)

// pinoError is the number that pino and bunyan give an error.
const pinoError = 50

// FromRow reads a line of JSON.
func FromRow(r *fields.Reader, row fields.Row) Line {
	l := Line{Row: row}
	var messages, events []string
	for _, c := range row {
		switch {
		case c.Blank():
		case levelKeys[c.Key()]:
			l.setLevel(c.Text)
		case c.Field() == "error" || c.Key() == "exception" || c.Key() == "excinfo":
			l.setError(r, c)
		case !messageKeys[c.Key()] && !eventKeys[c.Key()], r.Children(c) != nil:
		case messageKeys[c.Key()]:
			messages = append(messages, c.Text)
		default:
			events = append(events, c.Text)
		}
	}
	l.Message = strings.Join(append(messages, events...), ": ")
	return l
}

func (l *Line) setLevel(text string) {
	name := strings.ToLower(text)
	number, err := strconv.Atoi(text)
	isNumber := err == nil && number >= 10 && number%5 == 0
	l.HasLevel = l.HasLevel || isNumber || errorLevels[name] || otherLevels[name]
	l.IsError = l.IsError || errorLevels[name] || (isNumber && number >= pinoError)
}

func (l *Line) setError(r *fields.Reader, c fields.Cell) {
	inner := r.Children(c)
	switch {
	case c.Text == "false", c.Text == "0":
	case inner == nil:
		l.Error = c.Text
	default:
		message := cmp.Or(inner.Get("shortmessage"), inner.Get("message"))
		l.Error = cmp.Or(message, inner.Get("reason"), inner.Get("code"), "error")
	}
}

const clock = `\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:Z|UTC|GMT)\b|(?: ?\+|-)\d\d:?\d\d)?`

var (
	// relay is what journalctl and docker compose put before a program's own line.
	relay = regexp.MustCompile(`^(?:(?:[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d(?:\.\d+)?|(\d{4}-\S+)) ` +
		`\S+ [\w.@-]+\[\d+\]:|[\w.-]+[-_]\d+ +\|) *`)
	stamp = regexp.MustCompile(`^[\[(*\s]*(?:(\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\d\d?[-/.]\d{4})(?:T|,? +|_)?)?` +
		`(` + clock + `)?[\])*]*`)
	// A level comes first, or after a logger's name. It is in capitals, in brackets, or before a colon or a tab.
	levelTag = regexp.MustCompile(`^(?:[\s|:-]*[\w.\[\]():]+[\s|:-]+)??[\s|:-]*` +
		`(?:\[ *(?i:(` + levelNames + `)) *\]|` +
		`(` + strings.ToUpper(levelNames) + `)\b|(` + levelNames + `)[:\t])[\s|:-]*`)
	bullet = regexp.MustCompile(`^(?:[-*+•>]|#+|\d+[.)]) +`)
)

const levelNames = `trace|debug|verbose|info|notice|warning|warn|error|fatal|critical|panic|inf|dbg|wrn|err`

// A Header is what stands before a line's message.
type Header struct {
	Date, Clock, Level string
	// Relayed is set for a line that came through journalctl or docker compose.
	Relayed bool
}

// IsLog reports whether the header is beyond doubt that of a log.
func (h Header) IsLog() bool { return h.Relayed || h.Level != "" }

// CutHeader takes the header off a line of text.
func CutHeader(text string) (h Header, rest string) {
	if m := relay.FindStringSubmatch(text); m != nil {
		h.Relayed = true
		h.cutStamp(m[1])
		text = text[len(m[0]):]
	}
	text = h.cutStamp(bullet.ReplaceAllString(text, ""))
	text = h.cutStamp(text) // docker logs -t adds a time of its own
	if m := levelTag.FindStringSubmatch(text[:min(len(text), 100)]); m != nil {
		h.Level = m[1] + m[2] + m[3]
		text = h.cutStamp(text[len(m[0]):])
	}
	return h, strings.TrimLeft(text, " \t|:-–—")
}

func (h *Header) cutStamp(text string) string {
	m := stamp.FindStringSubmatch(text[:min(len(text), 60)])
	if m[1] == "" && m[2] == "" {
		return text
	}
	if h.Date == "" {
		h.Date, h.Clock = m[1], m[2]
	}
	return text[len(m[0]):]
}

// colonPair is a field in prose, as in "sent, id: p1". After another word, as in "chain id: 1", it is something else.
var colonPair = regexp.MustCompile(`[,(|{] ?['"]?(?i:(id|execution[_ ]?id|nonce))['"]?: ?['"]?([\w-]+)`)

// FromText reads a line of logfmt or plain text, which may end in a JSON object.
func FromText(r *fields.Reader, h Header, text string) Line {
	var row fields.Row
	if start := strings.Index(text, `{"`); start >= 0 {
		if members, err := r.Object([]byte(text[start:])); err == nil {
			row = members
			text = strings.TrimSpace(text[:start])
		}
	}
	pairs, words := splitPairs(r, text)
	row = append(row, pairs...)
	for _, m := range colonPair.FindAllStringSubmatch(words, -1) {
		row = append(row, r.Cell(m[1], m[2]))
	}
	if t := pairs.Get("t"); t != "" && pairs.Names("lvl") { // go-ethereum's logger
		row = append(row, r.Cell("time", t))
	}
	if h.Date != "" && h.Clock != "" && !row.Has("time") {
		row = append(row, r.Cell("time", h.Date+" "+h.Clock))
	}
	l := FromRow(r, row)
	l.setLevel(h.Level)
	l.IsText = true
	l.Text = text
	l.Message = strings.TrimSpace(words + " " + l.Message)
	// The hashes among the pairs are found in the text, with the words before them.
	l.Row = slices.DeleteFunc(row, func(c fields.Cell) bool {
		return hashes.HasHex(c.Text, 64) && slices.Contains(pairs, c)
	})
	return l
}

// splitPairs parts a text's key=value pairs from its other words.
func splitPairs(r *fields.Reader, text string) (pairs fields.Row, rest string) {
	if !strings.Contains(text, "=") {
		return nil, text
	}
	var words []string
	in := logfmt.NewDecoderSize(strings.NewReader(text), len(text)+1)
	for in.ScanRecord() {
		for in.ScanKeyval() {
			if in.Value() == nil {
				words = append(words, string(in.Key()))
			} else {
				pairs = append(pairs, r.Cell(string(in.Key()), strings.Trim(string(in.Value()), ",;()'")))
			}
		}
	}
	// Prose has quotes and equals signs where logfmt allows none.
	if in.Err() != nil {
		return pairs, text
	}
	return pairs, strings.Join(words, " ")
}

// IsAboutTransaction reports whether a line with no hash speaks of a transaction.
func (l Line) IsAboutTransaction() bool {
	return IsAboutTransaction(l.Message + " " + l.Row.Get("action"))
}

var hashInMessage = regexp.MustCompile(`(?i)\[[^\]]*\]\(http[^)]*\)|https?://\S+/tx/\S+|(0x)?[0-9a-f]{64}\b`)

// Describe is a message's first line without its hashes, which are shown apart.
func Describe(message string) string {
	message, _, _ = strings.Cut(message[:min(len(message), maxMessage)], "\n")
	words := strings.Fields(hashInMessage.ReplaceAllString(message, ""))
	return strings.Trim(strings.Join(words, " "), " :=-(),`")
}
