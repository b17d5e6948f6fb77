package flightreport

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/audit"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file draws a hub's audit, the same way in the console and in the plain report.

// A HubList is one list of a hub's page. Row takes a main and a minor style, which the cursor makes strong.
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
	Standing Summary
	Lists    []HubList
	// Findings are the rows of the last list.
	Findings []HubFinding
}

// hubState says whether the hub was caught in a false statement. checked says what was looked at.
func hubState(f audit.Findings, checked string) Fact {
	switch {
	case len(f.Lies) > 0:
		return StateFact("hub", reconcile.Divergent, show.Count(len(f.Lies), "false statement"), ": "+f.Lies[0].Text)
	case len(f.Unchecked) > 0:
		return StateFact("hub", reconcile.Undetermined, "not all could be checked", ": "+f.Unchecked[0])
	}
	return StateFact("hub", reconcile.Agrees, "nothing false found", ": "+checked)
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
		kind := "false " + FaultLabel(flight.Fault(lie.About))
		found = append(found, HubFinding{reconcile.Divergent, kind, lie.Text, nil})
	}
	if a != nil {
		for _, e := range a.Equivocations {
			text := e.Conflict() + ". Only the key's holder can have done this"
			found = append(found, HubFinding{reconcile.Divergent, FaultLabel(e.Fault), text, e})
		}
		for _, g := range a.Gaps {
			batches := Range("batch", "batches", g.First, g.Last)
			text := "the hub lacks " + batches + ". That blames nobody: ask the agent"
			found = append(found, HubFinding{reconcile.Undetermined, "gap", text, nil})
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
		Name:  "Findings",
		Empty: "Nothing was found against the hub.",
		Len:   len(found),
		Row: func(i, _ int, main, _ paint.Style) paint.Line {
			return paint.Join(Mark(found[i].State), main.S(found[i].Kind).Fit(20), main.S(found[i].Text))
		},
		Detail:    func(i int) string { return paint.Sentence(found[i].Text) },
		Divergent: func(i int) bool { return found[i].State == reconcile.Divergent },
	}
}

// anchorState is what reading an anchor from the chain showed.
func anchorState(r audit.Reading, a *flight.Attestation, style paint.Style) paint.Line {
	switch r.Outcome {
	case flight.Holds:
		return paint.Join(Mark(reconcile.Agrees), style.S("in "+blockOn(a.ChainID, r.Block)))
	case flight.Failed:
		return paint.Join(Mark(reconcile.Divergent), paint.Strong.S("false anchor"))
	case flight.Undecided:
		return paint.Join(Mark(reconcile.Undetermined), style.S("not anchored"))
	}
	return paint.Join(Mark(reconcile.Undetermined), style.S("anchor not read from the chain"))
}

func rating(s hub.Standing) (head, rest string) {
	v := s.Verdicts
	head = "none"
	if judged := v.Confirmed + v.Contradicted; judged > 0 {
		head = show.Percent(float64(v.Confirmed)/float64(judged)) + " confirmed"
		rest = fmt.Sprintf(" (%s of %s)", show.Number(v.Confirmed), show.Number(judged))
	}
	return head, rest + fmt.Sprintf(", with %s of %s published", show.Percent(v.Coverage), show.Count(s.Steps, "step"))
}

// timeLayout is for the rows of a list.
const timeLayout = "01-02 15:04"

// HubOverview is a hub's front page.
func HubOverview(o *audit.Overview) HubPage {
	h := o.Health
	found := hubFindings(o.Findings, nil)
	for _, note := range h.Notes {
		found = append(found, HubFinding{reconcile.Undetermined, "the hub says", note, nil})
	}
	status := cmp.Or(strings.Join(h.Notes, "; "), "it is anchoring, and judging claims")
	holdings := fmt.Sprintf("%s, %s not yet anchored", countBatches(int(h.Batches)), show.Number(h.Waiting))
	return HubPage{
		Standing: Summary{
			hubState(o.Findings, show.Count(len(o.Anchors), "anchor")+" read from the chain"),
			PlainFact("it says", paint.Text, status, ""),
			PlainFact("holds", paint.Text, holdings, ""),
			PlainFact("agents", paint.Muted, "each one's figures are the hub's word until it is checked", ""),
		},
		Lists:    []HubList{agentList(o.Agents), anchorList(o), findingList(found)},
		Findings: found,
	}
}

// agentList has no colour: until an agent is opened, its figures are only the hub's word.
func agentList(agents []hub.Standing) HubList {
	return HubList{
		Name:  "Agents",
		Empty: "No agent has posted yet. reckon flight flush --hub URL posts a log's headers.",
		Len:   len(agents),
		Row: func(i, width int, main, minor paint.Style) paint.Line {
			s := agents[i]
			name := main.S(show.Name(s.Address)).Fit(13)
			if width >= 116 {
				name = main.S(cmp.Or(show.NameOf(s.Address), show.Hex(s.Address))).Fit(44)
			}
			batches := minor.S(countBatches(int(s.Counts.Batches))).Fit(14)
			steps := minor.S(show.Count(s.Steps, "step")).Fit(15)
			return paint.Join(name, batches, steps, main.S(agentCounts(s)))
		},
		Divergent: func(i int) bool { return agents[i].Counts.Equivocations+agents[i].Verdicts.Contradicted > 0 },
	}
}

// agentCounts lists those that are not zero, the worst first.
func agentCounts(s hub.Standing) string {
	var parts []string
	add := func(n uint64, word string) {
		if n > 0 {
			parts = append(parts, show.Number(n)+" "+word)
		}
	}
	add(s.Counts.Equivocations, "in conflict")
	add(s.Verdicts.Contradicted, "contradicted")
	add(s.Verdicts.Confirmed, "confirmed")
	add(s.Counts.Missing, "missing")
	return strings.Join(parts, ", ")
}

func anchorList(o *audit.Overview) HubList {
	return HubList{
		Name:  "Anchors",
		Empty: "The hub has anchored nothing yet.",
		Len:   len(o.Anchors),
		Row: func(i, _ int, main, minor paint.Style) paint.Line {
			a := o.Anchors[i]
			return paint.Join(
				minor.S(time.Unix(int64(a.Time), 0).UTC().Format(timeLayout)).Fit(13),
				main.S(countBatches(int(a.Size))).Fit(17),
				minor.S(show.Short(a.UID)).Fit(13),
				anchorState(a.Reading, &a.Attestation, main),
			)
		},
		Divergent: func(i int) bool { return o.Anchors[i].Reading.Outcome == flight.Failed },
	}
}

// HubAgent is an agent's page.
func HubAgent(a *audit.Agent) HubPage {
	head, rest := rating(a.Standing)
	found := hubFindings(a.Findings, a)
	return HubPage{
		Title: show.NameAndHex(a.Address),
		Standing: Summary{
			hubState(a.Findings, "all that is below was checked here"),
			logState(a),
			anchoringState(a),
			PlainFact("rating", paint.Strong, head, rest),
		},
		Lists:    []HubList{proofList(a.Proofs), batchList(a), findingList(found)},
		Findings: found,
	}
}

func logState(a *audit.Agent) Fact {
	batches := countBatches(len(a.Batches))
	switch {
	case len(a.Equivocations) > 0:
		conflicts := show.Count(len(a.Equivocations), "conflict")
		return StateFact("log", reconcile.Divergent, conflicts, " among "+batches+" that its key signed")
	case a.Counts.Missing > 0 || len(a.Batches) == 0:
		return StateFact("log", reconcile.Undetermined, batches, ", and "+show.Number(a.Counts.Missing)+" missing")
	}
	return StateFact("log", reconcile.Agrees, batches, ": each is signed, with no gap and no conflict")
}

func anchoringState(a *audit.Agent) Fact {
	anchored := 0
	for _, b := range a.Batches {
		if b.Reading.Outcome == flight.Holds {
			anchored++
		}
	}
	if anchored > 0 && anchored == len(a.Batches) {
		return StateFact("anchor", reconcile.Agrees, "every batch is anchored", "")
	}
	text := fmt.Sprintf("%s of %s found on chain", show.Number(anchored), countBatches(len(a.Batches)))
	return StateFact("anchor", reconcile.Undetermined, text, "")
}

func batchList(a *audit.Agent) HubList {
	return HubList{
		Name:  "Batches",
		Empty: "The hub shows no batch that the agent signed.",
		Len:   len(a.Batches),
		Row: func(i, _ int, main, minor paint.Style) paint.Line {
			b := a.Batches[i]
			attestation := &flight.Attestation{}
			if b.Anchor != nil {
				attestation = &b.Anchor.Attestation
			}
			return paint.Join(
				minor.F("%d", b.Index).Fit(7),
				main.S(Range("step", "steps", b.FirstSeq, b.LastSeq)).Fit(24),
				minor.S(show.Short(b.BatchID)).Fit(13),
				anchorState(b.Reading, attestation, main),
			)
		},
		Divergent: func(i int) bool { return a.Batches[i].Reading.Outcome == flight.Failed },
	}
}

func proofList(proofs []audit.Proof) HubList {
	return HubList{
		Name:  "Published",
		Empty: "No step is published. reckon flight disclose --hub URL publishes one.",
		Len:   len(proofs),
		Row: func(i, width int, main, minor paint.Style) paint.Line {
			p := proofs[i]
			seqWidth := len(fmt.Sprint(proofs[len(proofs)-1].Seq)) + 2
			left := paint.Join(
				minor.F("%d", p.Seq).Fit(seqWidth),
				minor.S(p.Time.Format(timeLayout)).Fit(13),
				paint.Badge(reconcile.Verdict(p.Verdict)).Fit(16),
			)
			right := minor.S(ShortOrNone(p.TxHash))
			if p.Misjudged {
				right = paint.Join(Mark(reconcile.Divergent), paint.Strong.F("hub says %s", p.HubVerdict))
			}
			nameWidth := max(0, min(width, 96)-left.Width()-right.Width()-2)
			return paint.Join(left, main.S(p.Name).Fit(nameWidth), paint.Gap(2), right)
		},
		Detail: func(i int) string {
			return paint.Sentence(proofs[i].Reason) + " Disclosed: " + Fields(proofs[i].Opened) + "."
		},
		Divergent: func(i int) bool { return proofs[i].Misjudged || proofs[i].Verdict == flight.Contradicted },
	}
}

// plainRows is how much of a list the plain report has, besides every row that needs attention.
const plainRows = 20

// Plain ends with the summary, where a terminal leaves it in view.
func (p HubPage) Plain(width int) (lines []paint.Line) {
	for _, l := range p.Lists {
		if l.Len == 0 {
			continue
		}
		lines = append(lines, paint.Strong.S(l.Name))
		omitted := 0
		for i := range l.Len {
			if i < plainRows || l.Divergent(i) {
				lines = append(lines, paint.Join(paint.Gap(2), l.Row(i, width-2, paint.Text, paint.Muted)))
			} else {
				omitted++
			}
		}
		if omitted > 0 {
			lines = append(lines, paint.Muted.F("  and %s more, which --json lists", show.Number(omitted)))
		}
		lines = append(lines, nil)
	}
	if p.Title != "" {
		lines = append(lines, PlainFact("agent", paint.Text, p.Title, "").line())
	}
	for _, fact := range p.Standing {
		lines = append(lines, fact.line())
	}
	return lines
}
