package mcpproxy

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/flight/internal/limit"
	"github.com/reckon/reckon/flight/mcpproxy/internal/lax"
	"github.com/reckon/reckon/flight/mcpproxy/internal/txhash"
)

// A peer must not be able to make a step that the recorder refuses.
const (
	// room is for a step's arguments and result. The rest is its note's.
	room      = flight.MaxEntry - 16<<10
	maxReason = 1024
	// maxRepeated is the room in each further step of an answer with several transactions.
	maxRepeated = 64 << 10
	maxPicks    = 1000
)

// A note is what the proxy itself says of a step, in its prompt.
type note struct {
	// Call is the seq of the step that this is an outcome of.
	Call    *uint64 `json:"call,omitzero"`
	Outcome string  `json:"outcome,omitzero"`
	Reason  string  `json:"reason,omitzero"`
	Unsure  bool    `json:"unsure,omitzero"`
	// Whole says that args has the whole message.
	Whole bool `json:"whole,omitzero"`
	// Quoted and Digested name the fields that hold their value's text in a string, or only its digest.
	Quoted   []flight.Field `json:"quoted,omitzero"`
	Digested []flight.Field `json:"digested,omitzero"`
}

func callStep(c *call, m message) flight.Entry {
	clear := flight.Clear{Name: stepName(c.tool), Status: flight.Pending}
	if m.disputed || clear.Name != c.tool {
		return note{Whole: true}.step(clear, m.raw, nil, room)
	}
	return note{}.step(clear, c.args, nil, room)
}

func unreadableStep(text []byte) flight.Entry {
	n := note{Whole: true, Quoted: []flight.Field{flight.Args}}
	return n.step(flight.Clear{Name: "(unreadable message)", Status: flight.Pending}, text, nil, room)
}

func stepName(tool string) string { return cmp.Or(cut(tool, limit.Name), "(unnamed tool)") }

func cut(text string, size int) string { return strings.ToValidUTF8(text[:min(len(text), size)], "") }

// stepsOf gives an outcome a step for each transaction that it sent, or else one. Each repeats
// the call's arguments, so that it can be disclosed alone.
func (t *tap) stepsOf(o outcome) (steps []flight.Entry) {
	n := note{Call: &o.call.seq, Outcome: o.kind, Reason: cut(o.reason, maxReason), Unsure: o.unsure}
	picks := t.picks(o)
	if len(picks) == 0 {
		picks = []txhash.Pick{{}}
	}
	status, space := o.status, room
	if len(picks) > 1 && status == flight.Failure {
		status = flight.Pending // an approval may have landed before the swap failed
	}
	for _, pick := range picks {
		clear := flight.Clear{
			Name:    stepName(o.call.tool),
			Status:  cmp.Or(pick.Status, status),
			TxHash:  pick.Hash,
			ChainID: pick.ChainID,
		}
		if len(picks) == 1 && status == flight.Failure {
			clear.Status = status // whatever else it says, the client was told that the call failed
		}
		steps = append(steps, n.step(clear, o.call.args, o.answer, space))
		space = maxRepeated
	}
	return steps
}

func (t *tap) picks(o outcome) []txhash.Pick {
	sends := matches(t.Sends, o.call.tool)
	if o.status == flight.Pending || matches(t.Reads, o.call.tool) || (o.readOnly && !sends) {
		return nil
	}
	picks := txhash.Call{Tool: o.call.tool, Args: o.call.args, Sends: sends, ChainID: t.ChainID}.In(o.answer)
	if len(picks) > maxPicks {
		const format = "the answer to step %d names %d transactions, which is taken for a listing: none gets a step"
		t.Warn(fmt.Sprintf(format, o.call.seq, len(picks)))
		return nil
	}
	return picks
}

func matches(patterns []string, tool string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, tool) // a malformed one matches only itself
		return matched || pattern == tool
	})
}

// step fits the values into so much space.
// The result has the first claim on it, as the call's own step has the arguments.
func (n note) step(clear flight.Clear, args, result []byte, space int) flight.Entry {
	e := flight.Entry{Clear: clear}
	e.Result = n.fit(flight.Result, result, space)
	e.Args = n.fit(flight.Args, args, space-len(e.Result))
	if prompt, _ := json.Marshal(n); string(prompt) != "{}" { // its text is valid, so it cannot fail
		e.Prompt = prompt
	}
	return e
}

func (n *note) fit(field flight.Field, value []byte, space int) []byte {
	if len(value) == 0 {
		return nil
	}
	if len(value) <= space {
		if tooDeep(value) && !slices.Contains(n.Quoted, field) {
			n.Quoted = append(n.Quoted, field)
		}
		kept := value
		if slices.Contains(n.Quoted, field) {
			kept = quote(value)
		}
		kept = escapeInvalid(kept)
		if len(kept) <= space {
			return kept
		}
	}
	n.Quoted = slices.DeleteFunc(n.Quoted, func(f flight.Field) bool { return f == field })
	n.Digested = append(n.Digested, field)
	return fmt.Appendf(nil, `{"sha256":"%x","bytes":%d}`, sha256.Sum256(value), len(value))
}

func tooDeep(value []byte) bool {
	if bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) <= limit.Depth {
		return false
	}
	for in := lax.NewDecoder(bytes.NewBuffer(value)); in.StackDepth() <= limit.Depth; {
		if _, err := in.ReadToken(); err != nil {
			return false
		}
	}
	return true
}

// quote differs from a library's in leaving invalid bytes for escapeInvalid.
func quote(text []byte) []byte {
	quoted := append(make([]byte, 0, len(text)+16), '"')
	for _, b := range text {
		switch {
		case b == '"' || b == '\\':
			quoted = append(quoted, '\\', b)
		case b < ' ':
			quoted = fmt.Appendf(quoted, `\u%04x`, b)
		default:
			quoted = append(quoted, b)
		}
	}
	return append(quoted, '"')
}

// escapeInvalid writes each byte that is not UTF-8 as half a surrogate pair,
// as Python's surrogateescape does, so that none is lost.
func escapeInvalid(value []byte) (escaped []byte) {
	if utf8.Valid(value) {
		return value
	}
	for len(value) > 0 {
		r, size := utf8.DecodeRune(value)
		if r == utf8.RuneError && size == 1 {
			escaped = fmt.Appendf(escaped, `\udc%02x`, value[0])
		} else {
			escaped = append(escaped, value[:size]...)
		}
		value = value[size:]
	}
	return escaped
}
