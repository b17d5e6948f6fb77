package flightreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// ProofJSON is a proof, laid out to be read, and safe to print.
func ProofJSON(p flight.Proof) ([]byte, error) {
	text, err := json.Marshal(p, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(safetext.JSON(text), '\n'), err
}

// SaveProof writes a proof to a folder.
func SaveProof(dir string, p flight.Proof) (path string, err error) {
	text, err := ProofJSON(p)
	if err != nil {
		return "", err
	}
	var name string
	switch p := p.(type) {
	case *flight.Disclosure:
		name = fmt.Sprint("step-", p.Step.Seq)
	case *flight.Evidence:
		name = fmt.Sprint(p.Fault, "-batch-", p.Batches[len(p.Batches)-1].Index)
	}
	return report.Save(dir, name, ".json", text)
}

// A Verification is a proof with its checks. It is drawn the same way in the console and in the plain report.
type Verification struct {
	Proof flight.Proof
	*flight.Report
	// Running is set while checks are still to come.
	Running bool
}

// ExitCode sums it up.
func (v Verification) ExitCode() int {
	switch {
	case v.Has(flight.Failed):
		return report.ExitDivergent
	case v.Has(flight.Unchecked):
		return report.ExitUnchecked
	}
	return report.ExitOK
}

// JSON is the verification for scripts.
func (v Verification) JSON() any {
	doc := struct {
		Version int    `json:"version"`
		Kind    string `json:"kind"`
		*flight.Report
		Fault    flight.Fault                    `json:"fault,omitzero"`
		Anchored bool                            `json:"anchored"`
		Step     *flight.Stub                    `json:"step,omitzero"`
		Opened   map[flight.Field]jsontext.Value `json:"opened"`
		Sealed   []flight.Field                  `json:"sealed"`
	}{
		Version:  report.Version,
		Kind:     "disclosure",
		Report:   v.Report,
		Anchored: v.Witness != nil,
		Opened:   map[flight.Field]jsontext.Value{},
	}
	switch p := v.Proof.(type) {
	case *flight.Evidence:
		doc.Kind, doc.Fault = "evidence", p.Fault
	case *flight.Disclosure:
		doc.Step = &p.Step
		for _, f := range flight.Fields() {
			if o, opened := p.Opened[f]; opened {
				doc.Opened[f] = valueOf(o)
			} else {
				doc.Sealed = append(doc.Sealed, f)
			}
		}
	}
	return doc
}

// canEmbed bounds the brackets, since an encoder limits how deep a document may be.
func canEmbed(text string) bool {
	const maxBrackets = 5000
	return jsontext.Value(text).IsValid() && strings.Count(text, "[")+strings.Count(text, "{") < maxBrackets
}

// valueOf is an opened field as JSON. What is not strictly valid JSON is given as a string.
func valueOf(o flight.Opening) jsontext.Value {
	text := o.Text
	switch {
	case o.JSON != nil && canEmbed(*o.JSON):
		return jsontext.Value(*o.JSON)
	case o.JSON != nil:
		text = o.JSON
	case text == nil:
		return jsontext.Value("null")
	}
	quoted, _ := jsontext.AppendQuote(nil, *text) // a proof's strings are valid UTF-8
	return quoted
}

const labelWidth = 10

func labelled(label string, style paint.Style, text string, width int) []paint.Line {
	return paint.Hang(paint.Muted.S(label).Fit(labelWidth), style.Wrap(text, width-labelWidth))
}

// Plain puts the conclusion last, where a terminal leaves it in view.
func (v Verification) Plain(width int) []paint.Line {
	var shown []paint.Line
	if content := v.Content(width); len(content) > 0 {
		shown = append(content, nil)
	}
	return slices.Concat(shown, v.CheckLines(width), []paint.Line{nil}, v.Conclusion(width))
}

// Conclusion is what a reader in a hurry needs.
func (v Verification) Conclusion(width int) []paint.Line {
	say := func(state reconcile.State, head, rest string) []paint.Line {
		heading := paint.Hang(Mark(state), paint.Strong.Wrap(head, width-2))
		return append(heading, paint.Hang(paint.Gap(2), paint.Text.Wrap(rest, width-2))...)
	}
	d, isDisclosure := v.Proof.(*flight.Disclosure)
	switch {
	case v.Running:
		return []paint.Line{paint.Muted.S("checking…")}
	case !v.Valid:
		head := "The proof fails at its " + CheckLabel(v.Failure().Name)
		return say(reconcile.Divergent, head, "Believe nothing that it shows.")
	case !isDisclosure:
		signer := show.NameAndHex(v.Signer)
		return say(reconcile.Agrees, "The evidence holds", "It is about the log signed by "+signer+".")
	}
	about := "Signed by " + show.NameAndHex(v.Signer) + "." + v.attribution(d) + v.dating(d)
	if claim := v.ClaimInWords(); claim != "" {
		about = "The claim is that it " + claim + ". " + about
	}
	switch {
	case v.Has(flight.Failed):
		return say(reconcile.Divergent, "The proof is sound, and the chain contradicts the step", about)
	case v.Has(flight.Unchecked):
		return say(reconcile.Undetermined, "The proof is sound so far, but the chain could not be asked", about)
	case v.Has(flight.Skipped):
		return say(reconcile.Undetermined, "The proof is sound as far as it can be checked offline", about)
	case v.Claim.Verdict == flight.Confirmed:
		if d.Step.Status != flight.Success {
			about = paint.Sentence(v.Claim.Reason) + " " + about
		}
		return say(reconcile.Agrees, "The proof is sound, and the chain "+Confirmation(d.Step.Status), about)
	}
	return say(reconcile.Undetermined, "The proof is sound; the chain cannot say if the step is true", about)
}

// attribution says whom the chain ties the step's transaction to. It is "" if there is no transaction.
func (v Verification) attribution(d *flight.Disclosure) string {
	claim := v.Claim
	switch {
	case claim == nil || (d.Step.TxHash == common.Hash{} && claim.Actor == common.Address{}):
		return ""
	case claim.SignerTied:
		return " The chain ties that key to the transaction."
	case claim.Actor == v.Signer:
		return " The chain indicates, short of proof, that this key caused the transaction."
	case claim.Actor != common.Address{}:
		actor := show.NameAndHex(claim.Actor)
		return " The chain ties the transaction to " + actor + ", whom you named, and not to that key."
	}
	return " The chain does not tie that key to the transaction."
}

// dating says what the anchor shows of when the step existed.
func (v Verification) dating(d *flight.Disclosure) string {
	switch {
	case v.Witness != nil:
		return " It existed no later than " + blockOn(d.Anchor.ChainID, v.Witness.Block) + "."
	case d.Anchor == nil:
		return " It is not yet anchored."
	}
	return " Its anchor was not read from the chain, so nothing shows when it existed."
}

// CheckLines is each check, with a pointer at the first that fails.
func (v Verification) CheckLines(width int) (lines []paint.Line) {
	const nameWidth = 17
	for _, c := range v.Checks {
		pointer := paint.Gap(2)
		mark := Mark(reconcile.Undetermined)
		style := paint.Text
		switch c.Outcome {
		case flight.Holds:
			mark = Mark(reconcile.Agrees)
		case flight.Failed:
			pointer = paint.Strong.S("→ ")
			mark = Mark(reconcile.Divergent)
			style = paint.Strong
		case flight.Skipped:
			mark = paint.Muted.S("· ")
			style = paint.Muted
		}
		text := c.Text
		if e, ok := v.Proof.(*flight.Evidence); ok && strings.HasPrefix(text, string(e.Fault)+":") {
			text = FaultLabel(e.Fault) + strings.TrimPrefix(text, string(e.Fault))
		}
		if c.Outcome == flight.Unchecked || (c.Outcome == flight.Failed && c.Name != "claim") {
			text = string(c.Outcome) + ": " + text
		}
		name := paint.Join(pointer, mark, style.S(CheckLabel(c.Name))).Fit(nameWidth)
		lines = append(lines, paint.Hang(name, style.Wrap(text, width-nameWidth))...)
	}
	return lines
}

// maxOpened is how much of an opened field is drawn. The proof's JSON has it all.
const maxOpened = 1200

// Content is what a disclosure shows, and what stays hidden.
func (v Verification) Content(width int) (lines []paint.Line) {
	d, ok := v.Proof.(*flight.Disclosure)
	if !ok {
		return nil
	}
	lines = ClearFields(d.Step.Seq, d.Step.Clear, width)
	for _, f := range flight.Fields() {
		style, text := paint.Text, ""
		switch o, opened := d.Opened[f]; {
		case !opened:
			style, text = paint.Muted, "░░░░░░ hidden"
		case o.Text != nil:
			text = `"` + *o.Text + `"`
		case o.JSON != nil:
			text = Spaced([]byte(*o.JSON))
		default:
			style, text = paint.Muted, "disclosed: the step had none"
		}
		if clipped := safetext.Clip(text, maxOpened); clipped != text {
			text = clipped + " (the file has the rest)"
		}
		label := string(f)
		if words := v.ClaimInWords(); f == flight.Claim && words != "" {
			lines = append(lines, labelled(label, paint.Text, words, width)...)
			label, style = "", paint.Muted
		}
		lines = append(lines, labelled(label, style, text, width)...)
	}
	return lines
}

// Spaced is JSON with a space after each comma, so that it wraps between members and not inside an address.
func Spaced(value []byte) string {
	spaced := jsontext.Value(value).Clone()
	if spaced.Compact(jsontext.SpaceAfterComma(true)) != nil {
		return string(value)
	}
	return string(spaced)
}

// ClearFields is what every disclosure of a step shows.
func ClearFields(seq uint64, s flight.Clear, width int) []paint.Line {
	lines := slices.Concat(
		labelled(fmt.Sprint("step ", seq), paint.Strong, s.Name, width),
		labelled("reported", paint.Text, fmt.Sprintf("%s, %s, %s", s.Status, s.Kind, show.Time(s.Time)), width))
	if s.TxHash != (common.Hash{}) {
		lines = append(lines, labelled("hash", paint.Text, show.Hex(s.TxHash), width)...)
	}
	if s.ChainID != 0 {
		lines = append(lines, labelled("chain", paint.Text, chains.Known(s.ChainID).Name, width)...)
	}
	return lines
}
