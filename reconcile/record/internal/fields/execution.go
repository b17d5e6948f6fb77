package fields

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
)

// A Reader reads the rows of one record.
type Reader struct {
	Options
	// Note is told of what was assumed or passed over. It may be told the same thing many times.
	Note func(string)

	seen map[string]meaning
	// found has the fields whose mapped path some row has had.
	found map[string]bool
}

// NewReader starts on a record.
func NewReader(o Options, note func(string)) *Reader {
	return &Reader{Options: o, Note: note, seen: map[string]meaning{}, found: map[string]bool{}}
}

// NoteUnusedRules is for when the whole record has been read.
func (r *Reader) NoteUnusedRules() {
	for _, field := range slices.Sorted(maps.Keys(r.sources)) {
		if path := r.sources[field].path; path != "" && !r.found[field] {
			r.Note(fmt.Sprintf("no line has %.60q, which --map gives for %s", path, field))
		}
	}
}

// A reading is one row being read. It keeps the first problem.
type reading struct {
	*Reader
	row     Row
	problem error
}

// Execution reads a row. If the row has no id, named is false and the id is a hash of its content.
func (r *Reader) Execution(row Row) (e *reconcile.Execution, named bool, err error) {
	x := &reading{Reader: r, row: row}
	e = &reconcile.Execution{
		ID: x.text("id"), Time: x.time(), Began: read(x, "began", x.parseTime), ChainID: read(x, "chainId", parseChain), Agent: x.agent(),
		Action: x.text("action"), Status: x.status(), Error: x.text("error"), Nonce: read(x, "nonce", parseNonce), Intent: x.text("intent"),
		AfterBlock: read(x, "afterBlock", parseBlock), ReadOnly: read(x, "readOnly", parseBool), Claim: x.claim(), ExpectedOut: x.quote(),
	}
	if e.Error == "false" {
		e.Error = ""
	}
	if action := x.text("swept"); strings.HasPrefix(action, sweptPrefix) {
		e.Swept = &reconcile.Swept{Action: strings.TrimPrefix(action, sweptPrefix)}
	}
	x.hash(e)
	if named = e.ID != ""; !named {
		e.ID = contentID(row)
	}
	return e, named, x.problem
}

// sweptPrefix starts the place of an action that an export found on chain, and in no record.
const sweptPrefix = "action:"

// contentID is the same for a row however its file was saved.
func contentID(row Row) string {
	var parts []string
	for _, c := range row {
		if !c.blank() {
			parts = append(parts, c.key+"\x00"+c.Text)
		}
	}
	slices.Sort(parts)
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x01")))
	return hex.EncodeToString(sum[:8])
}

// cells are those that give a field a value, the surest first.
func (x *reading) cells(field string) (found Row) {
	s, mapped := x.sources[field]
	if s.constant != "" {
		return Row{{Name: field, Text: s.constant}}
	} else if mapped && s.path == "" {
		return nil
	} else if mapped {
		if c, ok := x.find(x.row, s.path); ok {
			x.found[field] = true
			return slices.DeleteFunc(Row{{Name: s.path, Text: c.Text, meaning: meaning{key: c.key}}}, Cell.blank)
		}
	}
	for at := range x.row {
		c := &x.row[at]
		// A rule may be meant for another of the files, so a field's own name still counts.
		if c.field != field || c.blank() || (mapped && c.key != Key(field)) || (len(x.sources) > 0 && !mapped && x.Means(c.Name) != field) {
			continue
		}
		if i := slices.IndexFunc(found, func(other Cell) bool { return other.key == c.key }); i >= 0 && found[i].Text != c.Text && !c.loose {
			x.fail(*c, fmt.Errorf("it is given twice, also as %.40q", found[i].Name))
		}
		found = append(found, *c)
	}
	slices.SortStableFunc(found, func(a, b Cell) int { return cmp.Compare(a.rank, b.rank) })
	return found
}

func (x *reading) fail(c Cell, err error) {
	switch {
	case x.problem != nil:
	case c.Text == "":
		x.problem = fmt.Errorf("%q is missing: %w", c.Name, err)
	default:
		x.problem = fmt.Errorf("%q is %q: %w", safetext.Clip(c.Name, 40), safetext.Clip(c.Text, 70), err)
	}
}

func (x *reading) text(field string) string {
	for _, c := range x.cells(field) {
		if !c.loose || !c.nested() {
			return strings.ToValidUTF8(c.Text, "\ufffd")
		}
	}
	return ""
}

func read[T any](x *reading, field string, parse func(string) (T, error)) (zero T) {
	for _, c := range x.cells(field) {
		value, err := parse(c.Text)
		if err == nil {
			return value
		}
		if !c.loose {
			x.fail(c, err)
		}
	}
	return zero
}

var clockOnly = regexp.MustCompile(`^\d{1,2}:\d\d`)

// time joins a date and a time of day that are in columns of their own.
func (x *reading) time() time.Time {
	cells := x.cells("time")
	if len(cells) > 0 && strings.HasSuffix(cells[0].key, "utc") {
		return read(x, "time", func(text string) (time.Time, error) { return x.parseTimeIn(x.dated(text, cells), time.UTC) })
	}
	return read(x, "time", func(text string) (time.Time, error) { return x.parseTime(x.dated(text, cells)) })
}

func (x *reading) dated(text string, cells Row) string {
	if date := cmp.Or(cells.Get("date"), cells.Get("dateutc")); date != "" && clockOnly.MatchString(text) {
		return date + " " + text
	}
	return text
}

// agent passes over a name such as "trader-1", and refuses what was meant as an address and is not one.
func (x *reading) agent() common.Address {
	var bad []Cell
	for _, c := range x.cells("agent") {
		if x.AgentGiven && c.field != "" && (strings.HasPrefix(c.key, "from") || c.key == "sender") {
			continue
		}
		address, err := parseAddress(c.Text)
		if err == nil && len(bad) == 0 {
			return address
		}
		if lower := strings.ToLower(c.Text); err != nil && (c.field == "" || strings.HasPrefix(lower, "0x") || strings.HasSuffix(lower, ".eth") || scientific.MatchString(lower)) {
			bad = append(bad, c)
			x.fail(c, err)
		}
	}
	return common.Address{}
}

// status requires that all the fields which give one agree.
func (x *reading) status() (status reconcile.Status) {
	var first Cell
	for _, c := range x.cells("status") {
		s, known := x.statusOf(c)
		switch {
		case !known && !c.loose && status == "":
			x.fail(c, fmt.Errorf(`give "success", "failure" or "pending", or say which it means, as in --map status.%s=pending`, safetext.Clip(Key(c.Text), 30)))
		case !known:
		case status == "":
			status, first = s, c
		// A call that is still pending has not succeeded, and says so.
		case s != status && status != reconcile.StatusPending:
			x.fail(c, fmt.Errorf("that disagrees with %.40q, which is %.20q: choose one with --map status=FIELD", first.Name, first.Text))
		}
	}
	return status
}

func (r *Reader) statusOf(c Cell) (reconcile.Status, bool) {
	key := statusKey(c.Text)
	if s, ok := r.words[key]; ok {
		return s, true
	}
	s, known := statusWords[key]
	_, err := parseBool(key)
	switch negative := c.key == "failed" || c.key == "iserror" || c.key == "reverted"; {
	case negative && err == nil:
		return map[reconcile.Status]reconcile.Status{reconcile.StatusSuccess: reconcile.StatusFailure, reconcile.StatusFailure: reconcile.StatusSuccess}[s], true
	// A result of 0 or false is more likely what a call returned than how it went.
	case negative, c.loose && (c.key == "result" || c.key == "state") && (err == nil || strings.HasPrefix(key, "0x")):
		return "", false
	}
	return s, known
}

// Doubts is for a table with no status column. It says why a row cannot be taken for a success, or returns nil.
func (r *Reader) Doubts(row Row) error {
	for _, c := range row {
		_, notBool := parseBool(c.Text)
		s, known := statusWords[statusKey(c.Text)]
		if !c.blank() && (c.field == "error" || ((c.field == "" || c.field == "txHash") && startsWithFailure(c.Text)) || (known && s != reconcile.StatusSuccess && c.field == "" && (notBool != nil || len(c.Text) > 1) && !strings.HasPrefix(c.Text, "0x"))) {
			return fmt.Errorf("the table has no status column, but %.40q is %.40q: name the column with --map status=NAME, or pass --map status==success", c.Name, c.Text)
		}
	}
	return nil
}

// startsWithFailure is true of such cells as "reverted: out of gas", leaving aside any link in them.
func startsWithFailure(text string) bool {
	words := strings.FieldsFunc(besideWords.ReplaceAllString(text, " "), func(r rune) bool { return !unicode.IsLetter(r) })
	return strings.Contains(text, "❌") || (len(words) > 0 && len(words[0]) > len("no") && statusWords[Key(words[0])] == reconcile.StatusFailure)
}

var besideWords = regexp.MustCompile(`\[[^\]]*\]\([^)]*\)|https?://\S+|0[xX][0-9a-fA-F]+`)

func (x *reading) hash(e *reconcile.Execution) {
	cells := x.cells("txHash")
	for _, c := range cells {
		hash, chainID, err := ParseHash(c.Text)
		switch {
		case err != nil && !e.HasHash() && (!c.loose || strings.HasPrefix(strings.ToLower(c.Text), "0x") || errors.Is(err, errOtherLabel)):
			x.fail(c, err)
		case err != nil, e.HasHash() && hash != e.TxHash:
		case chainID != 0 && e.ChainID != 0 && chainID != e.ChainID:
			x.fail(c, fmt.Errorf("the link is to %s, and the line names %s", chains.Known(chainID).Name, chains.Known(e.ChainID).Name))
		default:
			e.TxHash, e.ChainID = hash, cmp.Or(e.ChainID, chainID)
		}
	}
	for _, c := range x.row {
		if e.HasHash() && len(c.Text) > 2*common.HashLength && (c.field == "" || c.loose) && c.key != "data" && c.key != "input" && !notATransaction.MatchString(c.key) {
			if other, _, err := ParseHash(c.Text); err == nil && other != e.TxHash && other.Big().BitLen() > 200 && !x.Gives("txHash") {
				x.Note(fmt.Sprintf("the hashes under %.60q are not checked: if they are transactions too, run again with --map 'txHash=%.60s'", c.Name, c.Name))
			}
		}
	}
	// A hash that is overlooked would turn an honest success into a phantom.
	if s, mapped := x.sources["txHash"]; !e.HasHash() && !x.found["txHash"] && (!mapped || s.path != "") && x.problem == nil {
		if path := x.strayHash(x.row, 0); path != "" {
			x.problem = fmt.Errorf("a hash is under %.60q: pass --map 'txHash=%.60s' if that is the transaction's, or --map txHash= if there is none", path, path)
		}
	}
}

var notATransaction = regexp.MustCompile(`foundas|block|salt|sha\d|root|key|secret|topic|digest|signature|checksum|prompt|content`)

// StrayHash is the path to a hash that is under no known name, or "".
func (r *Reader) StrayHash(row Row) string { return (&reading{Reader: r, row: row}).strayHash(row, 0) }

func (x *reading) strayHash(row Row, depth int) string {
	for _, c := range row {
		switch {
		case len(c.Text) < 2*common.HashLength, depth == 0 && c.field != "" && !c.loose, strings.HasPrefix(c.field, "claim"), notATransaction.MatchString(c.key):
		case c.nested() && !strings.Contains(c.Text, "]("):
			if depth < 6 {
				if path := x.strayHash(x.children(c), depth+1); path != "" {
					return c.Name + "." + path
				}
			}
		case c.key == "data" || c.key == "input" || c.key == "calldata":
		default:
			// Without its 0x, 64 digits could be any digest.
			if hash, _, err := ParseHash(c.Text); err == nil && hash.Big().BitLen() > 200 && (len(c.Text) > 2*common.HashLength || c.field == "txHash") {
				return c.Name
			}
		}
	}
	return ""
}
