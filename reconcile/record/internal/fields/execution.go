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

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/hashes"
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
	// within is the path of the array whose items are being read, with a last *.
	within []string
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
		ID:          x.text("id"),
		Time:        x.time(),
		Began:       read(x, "began", x.parseTime),
		ChainID:     read(x, "chainId", parseChain),
		Agent:       x.agent(),
		Action:      x.text("action"),
		Status:      x.status(),
		OrderUID:    x.orderUID(),
		Error:       x.text("error"),
		Nonce:       x.accountNonce(),
		Intent:      x.text("intent"),
		AfterBlock:  read(x, "afterBlock", parseBlock),
		ReadOnly:    read(x, "readOnly", parseBool),
		Claim:       x.claim(),
		ExpectedOut: x.quote(),
	}
	e.Authorization = x.authorization()
	e.Operation = x.operation()
	e.Action = hashes.HideSecrets(e.Action)
	e.Error = hashes.HideSecrets(e.Error)
	if e.Error == "false" {
		e.Error = ""
	}
	if action := x.text("swept"); strings.HasPrefix(action, sweptPrefix) {
		e.Swept = &reconcile.Swept{Action: strings.TrimPrefix(action, sweptPrefix)}
	}
	x.hash(e)
	nameByOrder(e)
	named = e.ID != ""
	if !named {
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
		if !c.Blank() {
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
	switch {
	case s.constant != "":
		return Row{{Name: field, Text: s.constant}}
	case mapped && s.path == "":
		return nil
	case mapped:
		if c, ok := x.mappedCell(field); ok {
			x.found[field] = true
			return slices.DeleteFunc(Row{{Name: s.path, Text: c.Text, meaning: meaning{key: c.key}}}, Cell.Blank)
		}
	}
	for at := range x.row {
		c := &x.row[at]
		if c.field != field || c.Blank() || x.isOverruled(c, mapped) {
			continue
		}
		twin := slices.IndexFunc(found, func(other Cell) bool { return other.key == c.key })
		if twin >= 0 && found[twin].Text != c.Text && !c.loose {
			x.fail(*c, fmt.Errorf("it is given twice, also as %.40q", found[twin].Name))
		}
		found = append(found, *c)
	}
	slices.SortStableFunc(found, func(a, b Cell) int { return cmp.Compare(a.rank, b.rank) })
	return found
}

func (x *reading) mappedCell(field string) (Cell, bool) {
	parts := x.pathOf(field)
	// Such a path leads to several hashes, which [Reader.Finds] lists.
	if field == "txHash" && hasStar(parts) {
		return Cell{}, false
	}
	return x.find(x.row, parts)
}

// isOverruled reports whether a rule takes a cell's usual meaning away.
func (x *reading) isOverruled(c *Cell, mapped bool) bool {
	if mapped {
		// The rule may be meant for another of the files, so a field's own name still counts.
		return c.key != Key(c.field)
	}
	return len(x.sources) > 0 && x.Means(c.Name) != c.field
}

func (x *reading) fail(c Cell, err error) {
	switch {
	case x.problem != nil:
	case c.Text == "":
		x.problem = fmt.Errorf("%q is missing: %w", c.Name, err)
	default:
		text := safetext.Clip(hashes.HideSecrets(c.Text), 70)
		x.problem = fmt.Errorf("%q is %q: %w", safetext.Clip(c.Name, 40), text, err)
	}
}

func (x *reading) text(field string) string {
	for _, c := range x.cells(field) {
		if !c.loose || !c.Nested() {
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
	zone := x.Zone
	if len(cells) > 0 && strings.HasSuffix(cells[0].key, "utc") {
		zone = time.UTC
	}
	return read(x, "time", func(text string) (time.Time, error) { return x.parseTimeIn(x.dated(text, cells), zone) })
}

func (x *reading) dated(text string, cells Row) string {
	if date := cmp.Or(cells.Get("date"), cells.Get("dateutc")); date != "" && clockOnly.MatchString(text) {
		return date + " " + text
	}
	return text
}

// agent passes over an unknown name such as "trader-1", and refuses what was meant as an address and is not one.
func (x *reading) agent() common.Address {
	for _, c := range x.cells("agent") {
		isMapped := c.field == ""
		if x.AgentGiven && !isMapped && (strings.HasPrefix(c.key, "from") || c.key == "sender") {
			continue
		}
		address, err := x.parseAddress(c.Text)
		if err == nil {
			return address
		}
		if isMapped || looksLikeAddress(c.Text) {
			c.Text = Excerpt(c.Text, 70) // a wallet's key is sometimes written in its place
			x.fail(c, err)
			break
		}
	}
	return common.Address{}
}

func looksLikeAddress(text string) bool {
	text = strings.ToLower(text)
	return strings.HasPrefix(text, "0x") || strings.HasSuffix(text, ".eth") || scientific.MatchString(text)
}

func (x *reading) hash(e *reconcile.Execution) {
	for _, c := range x.cells("txHash") {
		if c.field == "" && hashes.IsSecret(hashes.Words(c.Name)) {
			c.Text = "…"
			x.fail(c, errors.New("its name says that it is a secret, so it is not looked up"))
			continue
		}
		hash, chainID, err := ParseHash(c.Text)
		meant := !c.loose || strings.HasPrefix(strings.ToLower(c.Text), "0x") || errors.Is(err, errOtherLabel)
		switch {
		case err != nil && !e.HasHash() && meant:
			x.fail(c, err)
		case err != nil, e.HasHash() && hash != e.TxHash:
		case chainID != 0 && e.ChainID != 0 && chainID != e.ChainID:
			linked, named := chains.Known(chainID).Name, chains.Known(e.ChainID).Name
			x.fail(c, fmt.Errorf("the link is to %s, and the line names %s", linked, named))
		default:
			e.TxHash = hash
			e.ChainID = cmp.Or(e.ChainID, chainID)
		}
	}
}

// Tolerable drops the cells of these fields that cannot be read, and returns them apart.
func (r *Reader) Tolerable(row Row, fields ...string) (kept, dropped Row) {
	for _, c := range row {
		if slices.Contains(fields, c.field) && !r.canRead(c) {
			dropped = append(dropped, c)
		} else {
			kept = append(kept, c)
		}
	}
	return kept, dropped
}

func (r *Reader) canRead(c Cell) bool {
	_, _, err := r.Execution(Row{c})
	return err == nil
}

// HasFound reports whether any row has had the path that a rule gives for a field.
func (r *Reader) HasFound(field string) bool { return r.found[field] }
