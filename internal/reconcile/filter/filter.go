// Package filter picks executions by words and fields. docs/triage.md gives the language.
package filter

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Filter reports whether a row matches.
type Filter func(*engine.Row) bool

// A Context is what a filter's words may refer to.
type Context struct {
	Names map[common.Address]string
	Now   time.Time
	// KeepUnchecked keeps a row with no verdict if it might match once it has one, so that no filter hides an outage.
	// KeepUnexplained does the same for a row with no replayed cause.
	KeepUnchecked, KeepUnexplained bool
}

// A quote that is still open is being typed.
var term = regexp.MustCompile(`(!?)(?:([A-Za-z]+):)?(?:"([^"]*)"?|([^\s"]*))`)

// Parse returns nil for a text with no terms. A term that is only begun, such as "verdict:", is left out.
func Parse(text string, c Context) (Filter, error) {
	var terms []Filter
	for _, m := range term.FindAllStringSubmatch(text, -1) {
		f, err := c.parseTerm(m[1] != "", strings.ToLower(m[2]), m[3], m[4])
		if err != nil {
			return nil, err
		}
		if f != nil {
			terms = append(terms, f)
		}
	}
	if len(terms) == 0 {
		return nil, nil
	}
	return func(row *engine.Row) bool {
		fails := func(f Filter) bool { return !f(row) }
		return !slices.ContainsFunc(terms, fails)
	}, nil
}

// parseTerm takes a value that is either quoted or bare. It returns nil if both are empty.
func (c Context) parseTerm(negated bool, field, quoted, bare string) (Filter, error) {
	value := quoted + bare
	values := []string{value}
	if field == "http" || field == "https" {
		values = []string{field + ":" + value}
		field = "tx"
	} else if field != "" && quoted == "" {
		values = strings.Split(value, ",")
	}
	parse := fields[field]
	if field == "" && quoted == "" && flags[strings.ToLower(value)] != nil {
		parse = fields["is"]
	}
	if parse == nil {
		names := strings.Join(slices.Sorted(maps.Keys(fields))[1:], ", ") // the first is "", for plain words
		return nil, fmt.Errorf("%.20q is no field: give one of %s, or put the words in quotes", field, names)
	}
	var choices []Filter
	for _, value := range values {
		if value == "" {
			continue
		}
		choice, err := parse(strings.ToLower(value), c)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", field, err)
		}
		choices = append(choices, choice)
	}
	if len(choices) == 0 {
		return nil, nil
	}
	return func(row *engine.Row) bool {
		matches := slices.ContainsFunc(choices, func(f Filter) bool { return f(row) })
		return matches != negated || c.excuses(field, row)
	}, nil
}

// excuses reports whether a row is kept because a term on this field cannot yet be decided for it.
func (c Context) excuses(field string, row *engine.Row) bool {
	switch field {
	case "since", "until", "chain", "id", "record", "status":
		return false
	case "cause":
		if c.KeepUnexplained && (row.Trade == nil || row.Trade.Loss == nil) {
			return true
		}
	}
	return c.KeepUnchecked && row.Result.Verdict == reconcile.Unchecked
}

func state(s reconcile.State) Filter {
	return func(row *engine.Row) bool { return row.Result.Verdict.State() == s }
}

var flags = map[string]Filter{
	"acked":        func(row *engine.Row) bool { return row.Ack != nil },
	"open":         (*engine.Row).Open,
	"risky":        func(row *engine.Row) bool { return len(row.Risks) > 0 },
	"divergent":    state(reconcile.Divergent),
	"undetermined": state(reconcile.Undetermined),
	"indicated": func(row *engine.Row) bool {
		return row.Result.Attribution != nil && row.Result.Attribution.Strength == reconcile.Indicated
	},
}

type parser func(value string, c Context) (Filter, error)

var fields = map[string]parser{
	"": words,
	"is": func(value string, _ Context) (Filter, error) {
		if flags[value] == nil {
			return nil, errors.New("give " + strings.Join(slices.Sorted(maps.Keys(flags)), ", "))
		}
		return flags[value], nil
	},
	"verdict": oneOf(reconcile.Verdicts(), func(row *engine.Row) reconcile.Verdict { return row.Result.Verdict }),
	"status": oneOf([]reconcile.Status{reconcile.StatusSuccess, reconcile.StatusFailure, reconcile.StatusPending},
		func(row *engine.Row) reconcile.Status { return row.Execution.Status }),
	"landed": oneOf(landings, func(row *engine.Row) reconcile.Landing { return row.Result.Landing }),
	"effect": parseEffect,
	"cause": oneOf(forensics.Causes(), func(row *engine.Row) forensics.Cause {
		if row.Trade == nil {
			return ""
		}
		return row.Trade.Cause
	}),
	"via": containing(func(row *engine.Row) string {
		if a := row.Result.Attribution; a != nil {
			return a.Via
		}
		return "none"
	}),
	"method": containing(func(row *engine.Row) string {
		if a := row.Result.Attribution; a != nil {
			return a.Method
		}
		return "none"
	}),
	"record": containing(func(row *engine.Row) string { return row.Execution.Source }),
	"note":   containing(noteOf),
	"id": func(value string, _ Context) (Filter, error) {
		return func(row *engine.Row) bool { return strings.EqualFold(row.Execution.ID, value) }, nil
	},
	"chain": func(value string, _ Context) (Filter, error) {
		id, err := chains.ParseID(value)
		return func(row *engine.Row) bool { return row.ChainID == id }, err
	},
	"since": moment(func(t, bound time.Time) bool { return !t.Before(bound) }),
	"until": moment(time.Time.Before),
	"tx": func(value string, _ Context) (Filter, error) {
		if hash, _, ok := chains.ParseTx(value); ok {
			value = hash.Hex()
		}
		p, ok := parsePattern(value)
		if !ok {
			return nil, errors.New("give a hash, its start, or its link")
		}
		return p.inHashes, nil
	},
	"to":    address(recipient),
	"agent": address(agent),
	"token": address(token),
}

func noteOf(row *engine.Row) string {
	var text string
	for _, note := range []*triage.Ack{row.Ack, row.Note} {
		if note != nil {
			text += note.Note.Note + "\n"
		}
	}
	return text
}

// oneOf accepts any prefix of a word.
func oneOf[W ~string](all []W, of func(*engine.Row) W) parser {
	return func(value string, _ Context) (Filter, error) {
		matching := slices.DeleteFunc(slices.Clone(all), func(w W) bool { return !strings.HasPrefix(string(w), value) })
		if len(matching) == 0 {
			list := strings.ReplaceAll(strings.Trim(fmt.Sprint(all), "[]"), " ", ", ")
			return nil, fmt.Errorf("%.20q is none of %s", value, list)
		}
		return func(row *engine.Row) bool { return slices.Contains(matching, of(row)) }, nil
	}
}

func containing(of func(*engine.Row) string) parser {
	return func(value string, _ Context) (Filter, error) {
		return func(row *engine.Row) bool { return contains(of(row), value) }, nil
	}
}

// moment keeps a row that has no time, so that a missing time hides no divergence.
func moment(fits func(t, bound time.Time) bool) parser {
	return func(value string, c Context) (Filter, error) {
		bound, err := show.Since(value, c.Now)
		return func(row *engine.Row) bool { return row.Time().IsZero() || fits(row.Time(), bound) }, err
	}
}

// A role reports whether any address that plays it in a row is wanted.
type role func(row *engine.Row, wanted func(common.Address) bool) bool

func recipient(row *engine.Row, wanted func(common.Address) bool) bool {
	c := row.Execution.Claim
	return (c != nil && wanted(c.To)) || row.Result.Reached(wanted) ||
		anyEffect(row, func(e *reconcile.Effect) bool { return wanted(e.To) })
}

func agent(row *engine.Row, wanted func(common.Address) bool) bool {
	a := row.Result.Attribution
	return wanted(row.Execution.Agent) || (a != nil && wanted(a.Agent))
}

func token(row *engine.Row, wanted func(common.Address) bool) bool {
	c := row.Execution.Claim
	return (c != nil && wanted(c.Token)) || row.Result.Moved(wanted) ||
		anyEffect(row, func(e *reconcile.Effect) bool { return wanted(common.HexToAddress(e.Asset)) })
}

// addresses are those that start so, or whose names have the text. It is nil if there can be none.
func addresses(value string, c Context) func(common.Address) bool {
	if p, ok := parsePattern(value); ok {
		return func(a common.Address) bool { return a != common.Address{} && p.fits(a[:]) }
	}
	var named []common.Address
	for a, name := range c.Names {
		if contains(name, value) {
			named = append(named, a)
		}
	}
	if len(named) == 0 {
		return nil
	}
	return func(a common.Address) bool { return slices.Contains(named, a) }
}

func address(r role) parser {
	return func(value string, c Context) (Filter, error) {
		wanted := addresses(value, c)
		if wanted == nil {
			return nil, errors.New("give an address, its start, or a name from the config")
		}
		return func(row *engine.Row) bool { return r(row, wanted) }, nil
	}
}

func words(value string, c Context) (Filter, error) {
	p, isHex := parsePattern(value)
	wanted := addresses(value, c)
	return func(row *engine.Row) bool {
		e, r := row.Execution, row.Result
		texts := [...]string{
			e.ID, e.Action, e.Reference, e.Error, e.Intent,
			string(r.Verdict), r.Claimed, r.Actual, r.Revert, noteOf(row),
		}
		for _, text := range texts {
			if contains(text, value) {
				return true
			}
		}
		if anyEffect(row, func(e *reconcile.Effect) bool { return contains(e.Text, value) }) {
			return true
		}
		if isHex && p.inHashes(row) {
			return true
		}
		return wanted != nil && (recipient(row, wanted) || agent(row, wanted) || token(row, wanted))
	}, nil
}
