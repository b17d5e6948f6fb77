package flight

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/go-json-experiment/json/jsontext"
)

// A Field is one of the hidden parts of a step.
type Field string

// The hidden fields.
const (
	Prompt Field = "prompt"
	Args   Field = "args"
	Result Field = "result"
	Claim  Field = "claim"
)

var fields = [...]Field{Prompt, Args, Result, Claim}

// Fields lists the hidden fields, in the order in which a step's hash has them.
func Fields() []Field { return slices.Clone(fields[:]) }

func (f Field) validate() error {
	if !slices.Contains(fields[:], f) {
		return fmt.Errorf("%.20q is not a hidden field: give prompt, args, result or claim", f)
	}
	return nil
}

// A Salt keeps a field from being guessed from its commitment.
type Salt [16]byte

// MarshalText writes it as hex.
func (s Salt) MarshalText() ([]byte, error) { return hexutil.Bytes(s[:]).MarshalText() }

// UnmarshalText reads it from hex.
func (s *Salt) UnmarshalText(text []byte) error {
	return hexutil.UnmarshalFixedText("salt", text, s[:])
}

// Commitments has one for each hidden field, present or not.
type Commitments struct {
	Prompt common.Hash `json:"prompt"`
	Args   common.Hash `json:"args"`
	Result common.Hash `json:"result"`
	Claim  common.Hash `json:"claim"`
}

func (c *Commitments) list() [len(fields)]*common.Hash {
	return [...]*common.Hash{&c.Prompt, &c.Args, &c.Result, &c.Claim}
}

// An Opening reveals a hidden field. With neither Text nor JSON, the step did not have it.
type Opening struct {
	Salt Salt `json:"salt"`
	// Text is the value, if that was a string.
	Text *string `json:"text,omitzero"`
	// JSON is any other value, spelled as it was recorded. It is kept in a string so
	// that no tool which passes the proof on rounds a number or reorders a key.
	JSON *string `json:"json,omitzero"`
}

// The forms of a value, as a commitment has them.
const (
	absent byte = iota
	asText
	asJSON
)

func formOf(value []byte) (form byte, content []byte) {
	if len(value) == 0 {
		return absent, nil
	}
	if value[0] == '"' {
		// A string with half of a surrogate pair has no text form.
		if text, err := jsontext.AppendUnquote(nil, value); err == nil {
			return asText, text
		}
	}
	return asJSON, value
}

func open(salt Salt, value []byte) Opening {
	o := Opening{Salt: salt}
	switch form, content := formOf(value); form {
	case asText:
		o.Text = new(string(content))
	case asJSON:
		o.JSON = new(string(content))
	}
	return o
}

func (o Opening) commitment(f Field) common.Hash {
	switch {
	case o.Text != nil:
		return commit(f, o.Salt, asText, []byte(*o.Text))
	case o.JSON != nil:
		return commit(f, o.Salt, asJSON, []byte(*o.JSON))
	}
	return commit(f, o.Salt, absent, nil)
}

func commitTo(f Field, salt Salt, value []byte) common.Hash {
	form, content := formOf(value)
	return commit(f, salt, form, content)
}

func commit(f Field, salt Salt, form byte, content []byte) common.Hash {
	data := append(make([]byte, 0, 512), "reckon-flight-v1 field\x00"...)
	data = append(append(data, f...), 0)
	data = append(append(data, salt[:]...), form)
	return sha256.Sum256(append(data, content...))
}
