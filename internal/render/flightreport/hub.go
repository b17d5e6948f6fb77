package flightreport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/audit"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file draws a hub's audit, the same way in the console and in the plain report.

// A HubList is one list of a hub's page. Row is drawn in two styles, which the cursor makes strong.
type HubList struct {
	Name, Empty string
	Len         int
	Row         func(i, width int, main, minor paint.Style) paint.Line
	// Detail is the whole of what a row may have to cut short, and Divergent whether it needs attention.
	Detail    func(i int) string
	Divergent func(i int) bool
}

// A HubPage is a hub's front page, or an agent's.
type HubPage struct {
	Title    string
	Standing []paint.Line
	Lists    []HubList
	// Findings are the rows of the last list.
	Findings []HubFinding
}

func standingLine(label string, state reconcile.State, head, rest string) paint.Line {
	style := paint.Text
	if state == reconcile.Divergent {
		style = paint.Strong
	}
	return paint.Join(paint.Muted.S(label).Fit(9), Mark(state), style.S(head), paint.Muted.S(rest))
}

func honesty(f audit.Findings, checked string) paint.Line {
	switch {
	case len(f.Lies) > 0:
		return standingLine("hub", reconcile.Divergent, show.Count(len(f.Lies), "false statement"), ": "+f.Lies[0].Text)
	case len(f.Unchecked) > 0:
		return standingLine("hub", reconcile.Undetermined, "not all could be checked", ": "+f.Unchecked[0])
	}
	return standingLine("hub", reconcile.Agrees, "nothing false found", ": "+checked)
}

// A HubFinding is a row of a page's last list.
type HubFinding struct {
	State      reconcile.State
	Kind, Text string
	Evidence   *flight.Evidence
}

// hubFindings puts what is held against the hub first. a may be nil.
func hubFindings(f audit.Findings, a *audit.Agent) (found []HubFinding) {
	for _, lie := range f.Lies {
		found = append(found, HubFinding{reconcile.Divergent, "false " + lie.About, lie.Text, nil})
	}
	if a != nil {
		for _, e := range a.Equivocations {
			text := e.Conflict() + ". Only the key's holder can have done this"
			found = append(found, HubFinding{reconcile.Divergent, string(e.Fault), text, e})
		}
		for _, g := range a.Gaps {
			found = append(found, HubFinding{reconcile.Undetermined, "gap", "the hub lacks " + Range("batch", "batches", g.First, g.Last) + ". That blames nobody: ask the agent", nil})
		}
	}
	for _, text := range f.Unchecked {
		found = append(found, HubFinding{reconcile.Undetermined, "unchecked", text, nil})
	}
	for _, text := range f.Notes {
		found = append(found, HubFinding{reconcile.Undetermined, "note", text, nil})
	}
	return found
}

func findingList(found []HubFinding) HubList {
	return HubList{
		Name: "Findings", Empty: "Nothing was found against the hub.", Len: len(found),
		Row: func(i, _ int, main, _ paint.Style) paint.Line {
			return paint.Join(Mark(found[i].State), main.S(found[i].Kind).Fit(20), main.S(found[i].Text))
		},
		Detail: func(i int) string { return paint.Sentence(found[i].Text) }, Divergent: func(i int) bool { return found[i].State == reconcile.Divergent },
	}
}

func reading(r audit.Reading, a *flight.Attestation, style paint.Style) paint.Line {
	switch r.Outcome {
	case flight.Holds:
		return paint.Join(Mark(reconcile.Agrees), style.F("in block %s of %s", show.Number(r.Block), chains.Known(a.ChainID).Name))
	case flight.Failed:
		return paint.Join(Mark(reconcile.Divergent), paint.Strong.S("false anchor"))
	case flight.Undecided:
		return paint.Join(Mark(reconcile.Undetermined), style.S("not anchored"))
	}
	return paint.Join(Mark(reconcile.Undetermined), style.S("anchor not read from the chain"))
}

func rating(s hub.Standing) (head, rest string) {
	v := s.Verdicts
	if head = "none"; v.Confirmed+v.Contradicted > 0 {
		head = show.Percent(float64(v.Confirmed)/float64(v.Confirmed+v.Contradicted)) + " confirmed"
		rest = fmt.Sprintf(" (%s of %s)", show.Number(v.Confirmed), show.Number(v.Confirmed+v.Contradicted))
	}
	return head, rest + fmt.Sprintf(", with %s of %s published", show.Percent(v.Coverage), show.Count(s.Steps, "step"))
}

// HubOverview is a hub's front page.
func HubOverview(o *audit.Overview) HubPage {
	h := o.Health
	duty := cmp.Or(strings.Join(h.Notes, "; "), "it is anchoring, and judging claims")
	flagged := func(i int) bool { return o.Agents[i].Counts.Equivocations+o.Agents[i].Verdicts.Contradicted > 0 }
	agents := HubList{Name: "Agents", Empty: "No agent has posted yet. reckon flight flush --hub URL posts a log's headers.", Len: len(o.Agents), Divergent: flagged}
	agents.Row = func(i, width int, main, minor paint.Style) paint.Line {
		s, name := o.Agents[i], main.S(show.Short(o.Agents[i].Address)).Fit(13)
		if width >= 116 {
			name = main.S(show.Hex(s.Address)).Fit(44)
		}
		// No colour: until an agent is opened, this is only the hub's word.
		said := []string{countBatches(int(s.Counts.Batches)), show.Count(s.Steps, "step")}
		for _, part := range []struct {
			n    uint64
			word string
		}{{s.Counts.Equivocations, "in conflict"}, {s.Verdicts.Contradicted, "contradicted"}, {s.Verdicts.Confirmed, "confirmed"}, {s.Counts.Missing, "missing"}} {
			if part.n > 0 {
				said = append(said, show.Number(part.n)+" "+part.word)
			}
		}
		return paint.Join(name, minor.S(said[0]).Fit(14), minor.S(said[1]).Fit(15), main.S(strings.Join(said[2:], ", ")))
	}
	anchors := HubList{Name: "Anchors", Empty: "The hub has anchored nothing yet.", Len: len(o.Anchors)}
	anchors.Row = func(i, _ int, main, minor paint.Style) paint.Line {
		a := o.Anchors[i]
		return paint.Join(minor.S(time.Unix(int64(a.Time), 0).UTC().Format("01-02 15:04")).Fit(13), main.S(countBatches(int(a.Size))).Fit(17), minor.S(show.Short(a.UID)).Fit(13), reading(a.Reading, &a.Attestation, main))
	}
	anchors.Divergent = func(i int) bool { return o.Anchors[i].Reading.Outcome == flight.Failed }
	found := hubFindings(o.Findings, nil)
	for _, note := range h.Notes {
		found = append(found, HubFinding{reconcile.Undetermined, "the hub says", note, nil})
	}
	return HubPage{
		Standing: []paint.Line{
			honesty(o.Findings, show.Count(len(o.Anchors), "anchor")+" read from the chain"),
			paint.Join(paint.Muted.S("it says").Fit(9), paint.Text.S(duty)),
			paint.Join(paint.Muted.S("holds").Fit(9), paint.Text.F("%s, %s not yet anchored", countBatches(int(h.Batches)), show.Number(h.Waiting))),
			paint.Join(paint.Muted.S("agents").Fit(9), paint.Muted.S("each one's figures are the hub's word until it is checked")),
		},
		Lists: []HubList{agents, anchors, findingList(found)}, Findings: found,
	}
}

// HubAgent is an agent's page.
func HubAgent(a *audit.Agent) HubPage {
	signed := standingLine("log", reconcile.Agrees, countBatches(len(a.Batches)), ": each is signed, with no gap and no conflict")
	if n := len(a.Equivocations); n > 0 {
		signed = standingLine("log", reconcile.Divergent, show.Count(n, "conflict"), " among "+countBatches(len(a.Batches))+" that its key signed")
	} else if a.Counts.Missing > 0 || len(a.Batches) == 0 {
		signed = standingLine("log", reconcile.Undetermined, countBatches(len(a.Batches)), fmt.Sprintf(", and %s missing", show.Number(a.Counts.Missing)))
	}
	read := len(a.Batches)
	for _, b := range a.Batches {
		if b.Reading.Outcome != flight.Holds {
			read--
		}
	}
	anchored := standingLine("anchor", reconcile.Agrees, "every batch is anchored", "")
	if read < len(a.Batches) || read == 0 {
		anchored = standingLine("anchor", reconcile.Undetermined, fmt.Sprintf("%s of %s found on chain", show.Number(read), countBatches(len(a.Batches))), "")
	}
	head, rest := rating(a.Standing)
	found := hubFindings(a.Findings, a)
	batches := HubList{Name: "Batches", Empty: "The hub shows no batch that the agent signed.", Len: len(a.Batches), Divergent: func(i int) bool { return a.Batches[i].Reading.Outcome == flight.Failed }}
	batches.Row = func(i, _ int, main, minor paint.Style) paint.Line {
		b, at := a.Batches[i], &flight.Attestation{}
		if b.Anchor != nil {
			at = &b.Anchor.Attestation
		}
		return paint.Join(minor.F("%d", b.Index).Fit(7), main.S(Range("step", "steps", b.FirstSeq, b.LastSeq)).Fit(24), minor.S(show.Short(b.BatchID)).Fit(13), reading(b.Reading, at, main))
	}
	return HubPage{
		Title: show.Hex(a.Address),
		Standing: []paint.Line{
			honesty(a.Findings, "all that is below was checked here"), signed, anchored,
			paint.Join(paint.Muted.S("rating").Fit(9), paint.Strong.S(head), paint.Text.S(rest)),
		},
		Lists: []HubList{proofList(a.Proofs), batches, findingList(found)}, Findings: found,
	}
}

func proofList(proofs []audit.Proof) HubList {
	return HubList{
		Name: "Published", Empty: "No step is published. reckon flight disclose --hub URL publishes one.", Len: len(proofs),
		Row: func(i, width int, main, minor paint.Style) paint.Line {
			p := proofs[i]
			left := paint.Join(minor.F("%d", p.Seq).Fit(len(fmt.Sprint(proofs[len(proofs)-1].Seq))+2), minor.S(p.Time.Format("01-02 15:04")).Fit(13), paint.Badge(reconcile.Verdict(p.Verdict)).Fit(16))
			right := minor.S(ShortOrNone(p.TxHash))
			if p.Misjudged {
				right = paint.Join(Mark(reconcile.Divergent), paint.Strong.F("hub says %s", p.HubVerdict))
			}
			return paint.Join(left, main.S(p.Name).Fit(max(0, min(width, 96)-left.Width()-right.Width()-2)), paint.Gap(2), right)
		},
		Detail: func(i int) string {
			return paint.Sentence(proofs[i].Reason) + " It opens " + Fields(proofs[i].Opened) + "."
		},
		Divergent: func(i int) bool { return proofs[i].Misjudged || proofs[i].Verdict == flight.Contradicted },
	}
}

// plainRows is how much of a list the plain report has, besides every row that needs attention.
const plainRows = 20

// Plain ends with the standing, where a terminal leaves it in view.
func (p HubPage) Plain(width int) (lines []paint.Line) {
	for _, l := range slices.DeleteFunc(slices.Clone(p.Lists), func(l HubList) bool { return l.Len == 0 }) {
		lines = append(lines, paint.Strong.S(l.Name))
		left := l.Len
		for i := range l.Len {
			if i < plainRows || l.Divergent(i) {
				lines, left = append(lines, paint.Join(paint.Gap(2), l.Row(i, width-2, paint.Text, paint.Muted))), left-1
			}
		}
		if left > 0 {
			lines = append(lines, paint.Muted.F("  and %s more, which --json lists", show.Number(left)))
		}
		lines = append(lines, nil)
	}
	if p.Title != "" {
		lines = append(lines, paint.Join(paint.Muted.S("agent").Fit(9), paint.Text.S(p.Title)))
	}
	return append(lines, p.Standing...)
}
