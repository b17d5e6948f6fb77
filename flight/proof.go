package flight

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight/internal/limit"
)

// MaxProof is the size of the largest proof: a step of [MaxEntry] in which every byte is escaped.
const MaxProof = 6*MaxEntry + 1<<20

// A Proof is a [*Disclosure] or [*Evidence].
type Proof interface {
	// validate refuses a value that could be changed with no check noticing.
	validate() error
}

// ErrNotAProof is returned for a document that does not claim to be a proof.
var ErrNotAProof = errors.New("it is not a flight disclosure, nor an audit's evidence")

// ParseProof reads a proof's JSON. Layout and the order of keys are free, but each
// value has one spelling, and a member that is unknown, repeated or missing is refused.
func ParseProof(text []byte) (Proof, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	if len(text) > MaxProof {
		return nil, fmt.Errorf("it is larger than %d MiB, which no proof is", MaxProof>>20)
	}
	var kind struct {
		Format  string         `json:"format"`
		Version jsontext.Value `json:"version"`
	}
	if err := json.Unmarshal(text, &kind); err != nil {
		if jsontext.Value(text).Kind() != '{' {
			return nil, ErrNotAProof
		}
		return nil, explain(err)
	}
	var p Proof
	switch kind.Format {
	case disclosureFormat:
		p = &Disclosure{}
	case evidenceFormat:
		p = &Evidence{}
	default:
		return nil, ErrNotAProof
	}
	if string(kind.Version) != fmt.Sprint(Version) {
		return nil, fmt.Errorf("its version is %.20s, and this program knows only %d: upgrade it",
			kind.Version, Version)
	}
	if err := decode(text, p); err != nil {
		return nil, explain(err)
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	return p, sameSpelling(text, p)
}

func explain(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		if errors.Is(err, json.ErrUnknownName) {
			return fmt.Errorf("it has a member %.80q, which is no part of the format", e.JSONPointer)
		}
		return fmt.Errorf("its member %.80q has the wrong form", e.JSONPointer)
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not valid JSON at byte %d: %w", e.ByteOffset+1, e.Err)
	}
	return err
}

func sameSpelling(text []byte, p Proof) error {
	written, err := json.Marshal(p)
	if err != nil {
		return err
	}
	given, want := jsontext.Value(text).Clone(), jsontext.Value(written)
	if err := errors.Join(given.Canonicalize(), want.Canonicalize()); err != nil || bytes.Equal(given, want) {
		return err
	}
	a, b := jsontext.NewDecoder(bytes.NewReader(given)), jsontext.NewDecoder(bytes.NewReader(want))
	for {
		x, errGiven := a.ReadToken()
		y, errWanted := b.ReadToken()
		if errGiven != nil || errWanted != nil || x.Kind() != y.Kind() || x.String() != y.String() {
			return fmt.Errorf("near %.80q a member is missing, empty or misspelled: "+
				"hex is in lower case, and nothing is null",
				"/"+strings.TrimPrefix(string(b.StackPointer()), "/"))
		}
	}
}

func (d *Disclosure) validate() error {
	if d.Format != disclosureFormat || d.Version != Version {
		return ErrNotAProof
	}
	for f, o := range d.Opened {
		if err := f.validate(); err != nil {
			return err
		}
		if o.Text != nil && o.JSON != nil {
			return fmt.Errorf("the opening of %s has both text and json", f)
		}
	}
	if _, offset := d.Step.Time.Zone(); offset != 0 {
		return errors.New("the step's time is not in UTC")
	}
	a := d.Anchor
	anchorTooLarge := a != nil && max(a.Index, a.Size, a.ChainID, a.Time) > limit.Number
	if d.Step.Seq > limit.Number || anchorTooLarge {
		return errors.New("a number is larger than JSON keeps exact")
	}
	return d.Step.validate()
}
