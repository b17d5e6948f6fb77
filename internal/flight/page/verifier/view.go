package verifier

import (
	"fmt"
	"unicode/utf8"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
)

// A View is all that the page shows of one proof.
type View struct {
	Summary
	// Valid is unset if nothing in Facts and Fields is proven.
	Valid  bool    `json:"valid"`
	Facts  []Fact  `json:"facts"`
	Fields []Field `json:"fields"`
	Checks []Check `json:"checks"`
	// Unread says why the chain left a check unanswered. It is nil if it left none.
	Unread Text `json:"unread"`
	// Form is nil if the chain can add nothing.
	Form *Form `json:"form"`
	// Report is what reckon flight verify --json prints.
	Report string `json:"report"`
}

// A Fact is a value with its label.
type Fact struct {
	Label string `json:"label"`
	Text  Text   `json:"text"`
}

// A Field is one of a step's hidden fields.
type Field struct {
	Name   flight.Field `json:"name"`
	Sealed bool         `json:"sealed"`
	Text   Text         `json:"text"`
	// Note is ours, and no part of the value.
	Note string `json:"note"`
}

// A Check is one of flight's, with the question that it answers.
type Check struct {
	Mark
	Name     string        `json:"name"`
	Question string        `json:"question"`
	Text     Text          `json:"text"`
	Climb    *flight.Climb `json:"climb"`
}

// A finding is a verification, and how it was come by.
type finding struct {
	flightreport.Verification
	form  *Form
	asked []*rpc.Client
	// served is the chain of the last of those, and so of a step that names none.
	served   uint64
	namedEAS common.Address
}

var checkWords = map[string]struct{ question, failure string }{
	"opening":     {"Are the disclosed fields the ones that were recorded?", "a field is not what was recorded"},
	"inclusion":   {"Is the step part of the batch?", "the step is not in the signed batch"},
	"signature":   {"Did the agent's key sign?", "its signature does not hold"},
	"epoch":       {"Is the batch part of what was anchored?", "the batch does not fit its anchor"},
	"attestation": {"Does the chain hold that anchor?", "the chain does not hold its anchor"},
	"claim":       {question: "Did the transaction do what the step says?"},
	"fault":       {"Do the signed batches show the fault?", "it does not show the fault that it names"},
}

func (f finding) view() (*View, error) {
	doc, err := safetext.Marshal(f.JSON())
	if err != nil {
		return nil, err
	}
	v := &View{Summary: f.summary(), Valid: f.Valid, Form: f.form, Report: string(doc)}
	for _, c := range f.Checks {
		if c.Outcome == flight.Unchecked && v.Unread == nil {
			v.Unread = sentence(c.Text)
		}
		v.Checks = append(v.Checks, Check{
			Mark:     markOf(c.Outcome),
			Name:     flightreport.CheckLabel(c.Name),
			Question: checkWords[c.Name].question,
			Text:     sentence(c.Text),
			Climb:    c.Climb,
		})
	}
	switch p := f.Proof.(type) {
	case *flight.Disclosure:
		v.Facts = stepFacts(p.Step)
		for _, name := range flight.Fields() {
			v.Fields = append(v.Fields, fieldOf(p, name))
		}
	case *flight.Evidence:
		v.Facts = []Fact{{"Fault", line(safetext.Clip(flightreport.FaultLabel(p.Fault), 40))}}
		for _, b := range p.Batches {
			steps := flightreport.Range("step", "steps", b.FirstSeq, b.LastSeq)
			v.Facts = append(v.Facts, Fact{fmt.Sprint("Batch ", b.Index), line(steps + ", id " + show.Hex(b.ID()))})
		}
	}
	return v, nil
}

func stepFacts(s flight.Stub) []Fact {
	facts := []Fact{
		{fmt.Sprint("Step ", s.Seq), line(s.Name)},
		{"Reported", line(fmt.Sprintf("%s, %s, %s by the agent's clock", s.Kind, s.Status, show.Time(s.Time)))},
	}
	if s.TxHash != (common.Hash{}) {
		facts = append(facts, Fact{"Transaction", line(show.Hex(s.TxHash))})
	}
	if s.ChainID != 0 {
		facts = append(facts, Fact{"Chain", line(chainName(s.ChainID))})
	}
	return facts
}

// maxShown bounds, in characters, the drawing that one field can cause. The report has it all.
const maxShown = 20_000

func fieldOf(d *flight.Disclosure, name flight.Field) Field {
	f, value := Field{Name: name}, ""
	switch o, opened := d.Opened[name]; {
	case !opened:
		f.Sealed, f.Note = true, "hidden"
	case o.JSON != nil:
		value = indented(*o.JSON)
	case o.Text == nil:
		f.Note = "disclosed: the step had none"
	case *o.Text == "":
		f.Note = "disclosed: an empty text"
	default:
		value = *o.Text
	}
	if n := utf8.RuneCountInString(value); n > maxShown {
		value = safetext.Clip(value, maxShown)
		const note = "Only the first %s of %s characters are shown. The saved result has them all."
		f.Note = fmt.Sprintf(note, show.Number(maxShown), show.Number(n))
	}
	f.Text = block(value)
	return f
}

// indented changes nothing but the space between tokens, and not even that if some of the value would then be cut.
func indented(value string) string {
	v := jsontext.Value(value)
	if len(v) > maxShown {
		return value
	}
	if err := v.Indent(jsontext.WithIndent("  ")); err != nil || len(v) > maxShown {
		return value
	}
	return string(v)
}
