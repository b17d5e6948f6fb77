package flight

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight/internal/limit"
)

// MaxEntry is the most bytes that a step's hidden fields may hold together.
const MaxEntry = 16 << 20

// foreign reads an agent's JSON as it is. A repeated key or half of a surrogate pair is its own business.
var foreign = json.JoinOptions(
	jsontext.AllowDuplicateNames(true),
	jsontext.AllowInvalidUTF8(true),
	jsontext.PreserveRawStrings(true),
)

// ParseEntry reads a JSON object with the fields of an [Entry]. It refuses a field
// that it does not know, which would otherwise be lost. Null means absent, and defaults are filled in.
func ParseEntry(line []byte) (e Entry, err error) {
	members, err := membersOf(bytes.TrimPrefix(line, []byte("\ufeff")))
	if err != nil {
		return e, err
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		value := members[name]
		if i := slices.Index(fields[:], Field(name)); i >= 0 {
			*e.values()[i] = []byte(value)
		} else if err := e.set(name, value); err != nil {
			return e, err
		}
	}
	checked, err := e.draft(time.Now())
	return checked.Entry, err
}

func membersOf(object []byte) (map[string]jsontext.Value, error) {
	if !utf8.Valid(object) {
		return nil, errors.New("it is not valid UTF-8")
	}
	if jsontext.Value(object).Kind() != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	members := map[string]jsontext.Value{}
	err := eachMember(object, func(name string, value jsontext.Value) error {
		if _, repeated := members[name]; repeated {
			return fmt.Errorf("%.40q is given twice", name)
		}
		members[name] = value.Clone()
		return nil
	})
	return members, err
}

func (c *Clear) set(name string, value jsontext.Value) (err error) {
	if value.Kind() == 'n' {
		return nil
	}
	var text string
	isText := json.Unmarshal(value, &text) == nil
	want := "give a string of valid Unicode"
	switch name {
	case "kind":
		c.Kind = Kind(text)
	case "name":
		c.Name = text
	case "status":
		c.Status = Status(text)
	case "time":
		c.Time, err = time.Parse(time.RFC3339Nano, text)
		want = "give a time with its zone, such as 2026-12-01T09:30:00Z"
	case "txHash":
		// Some wallets print these when they have no hash.
		want = "a hash is 0x and 64 hex digits"
		if text != "" && text != "0x" {
			err = c.TxHash.UnmarshalText([]byte(text))
		}
	case "chainId":
		digits, base := cmp.Or(text, string(value)), 10
		if hex, ok := strings.CutPrefix(digits, "0x"); ok {
			digits, base = hex, 16
		}
		c.ChainID, err = strconv.ParseUint(digits, base, 64)
		want, isText = "give a chain's number", true
	default:
		return fmt.Errorf("a step has no field %.40q: put it inside args or result", name)
	}
	if err != nil || !isText {
		return fmt.Errorf("%q is %.70s: %s", name, value, want)
	}
	return nil
}

// draft checks an entry, fills in its defaults and gives it fresh salts.
func (e Entry) draft(now time.Time) (Step, error) {
	size := 0
	for i, value := range e.values() {
		compact, err := compacted(*value)
		if err != nil {
			return Step{}, fmt.Errorf("%q %w", fields[i], err)
		}
		*value = compact
		size = size + len(compact)
	}
	if size > MaxEntry {
		return Step{}, fmt.Errorf("the step is larger than %d MiB: record a digest of so large a value", MaxEntry>>20)
	}
	kind := ToolCall
	if e.TxHash != (common.Hash{}) || e.Claim != nil {
		kind = Transaction
	}
	e.Kind = cmp.Or(e.Kind, kind)
	e.Status = cmp.Or(e.Status, Success)
	if e.Time.IsZero() {
		e.Time = now
	}
	e.Time = e.Time.UTC().Truncate(time.Millisecond)
	s := Step{Entry: e}
	for i := range s.salts {
		rand.Read(s.salts[i][:]) // it never fails
	}
	return s, e.validate()
}

// compacted is a value without white space and otherwise unchanged, or nil for none.
func compacted(value []byte) ([]byte, error) {
	if len(value) == 0 {
		return nil, nil
	}
	compact := jsontext.Value(value).Clone()
	if err := compact.Compact(foreign); err != nil || !utf8.Valid(value) {
		return nil, errors.New("is not valid JSON in UTF-8")
	}
	if len(compact) > 2*limit.Depth {
		for in := jsontext.NewDecoder(bytes.NewBuffer(compact), foreign); in.PeekKind() != 0; {
			if _, err := in.ReadToken(); err != nil || in.StackDepth() > limit.Depth {
				return nil, fmt.Errorf("is nested more than %d deep", limit.Depth)
			}
		}
	}
	if compact.Kind() == 'n' {
		return nil, nil
	}
	return compact, nil
}
