package logview

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// Rule is the view's first line.
func (m *Model) Rule(width int) paint.Line {
	f := m.Log()
	if f == nil {
		return paint.Divider(paint.Text.S("Flight"), nil, width)
	}
	title := paint.Join(paint.Text.S("Flight log"), paint.Muted.S("  "+filepath.Base(f.Dir())))
	if len(m.logs) > 1 {
		title = paint.Join(title, paint.Muted.F("  %d of %d", m.log+1, len(m.logs)))
	}
	return paint.Divider(title, paint.Muted.S("signed by "+show.Short(f.Agent())), width)
}

// View is the log's standing over a page of one list.
func (m *Model) View(width, height int, now time.Time) []paint.Line {
	f := m.Log()
	if f == nil {
		return empty(width)
	}
	lines := standing(f, now)
	if height >= 16 && len(f.Steps) > 0 {
		lines = slices.Concat(lines, []paint.Line{nil}, m.timeline(width))
	}
	lines = append(lines[:max(0, min(len(lines), height-5))], nil, m.tabLine(width))
	room := max(1, height-len(lines))
	count := m.count(m.tab)
	lines = append(lines, paint.Rows(&m.offsets[m.tab], m.cursor[m.tab], room, count, func(i int, main, minor paint.Style) paint.Line { return m.row(i, width-2, main, minor) })...)
	if count == 0 {
		lines = append(lines, paint.Hang(paint.Gap(2), paint.Muted.Wrap(nothingIn[m.tab], width-2))...)
	}
	return lines
}

var nothingIn = [tabs]string{
	"No steps yet. They appear here as reckon flight record takes them.",
	"Nothing is sealed yet. A running recorder seals by count and by time, and reckon flight flush does it now.",
	"Nothing is anchored yet. reckon flight anchor writes the batches' root to a chain.",
	"The audit has found no edited, dropped or reordered step, no gap and no equivocation.",
}

func empty(width int) []paint.Line {
	command := func(text, purpose string) paint.Line {
		return paint.Join(paint.Gap(2), paint.Text.S(text).Fit(41), paint.Muted.S(purpose))
	}
	return slices.Concat([]paint.Line{nil}, paint.Strong.Wrap("Prove one step of an agent's work to a stranger.", width), []paint.Line{nil},
		paint.Muted.Wrap("To check someone's disclosure, paste it here, or press : and type its file's name. To keep a log of your own:", width),
		[]paint.Line{nil, command("agent | reckon flight record --dir log", "record its steps"), command("reckon flight anchor --dir log", "put their root on a chain"),
			command("reckon log", "browse it here"), command("reckon --hub URL", "browse what others publish")})
}

func standing(f *engine.Flight, now time.Time) []paint.Line {
	label := func(text string) paint.Line { return paint.Muted.S(text).Fit(9) }
	audit := paint.Muted.S("· reading…")
	if f.Faults() > 0 {
		audit = paint.Join(flightreport.Mark(reconcile.Divergent), paint.Strong.S(show.Count(f.Faults(), "fault")), paint.Text.S(": "+f.Audit.Findings[0].Text))
	} else if f.Audit != nil {
		audit = paint.Join(flightreport.Mark(reconcile.Agrees), paint.Text.S("clean"), paint.Muted.S(": no gap, no equivocation, no altered step"))
	}
	anchored := paint.Join(flightreport.Mark(reconcile.Agrees), paint.Text.S("every step is anchored"))
	if text := flightreport.Unanchored(f, now, 0); text != "" {
		anchored = paint.Join(flightreport.Mark(reconcile.Undetermined), paint.Text.S(text))
	} else if len(f.Steps) == 0 {
		anchored = paint.Muted.S("nothing to anchor")
	}
	// A rating means little without the share of the log that it rests on.
	rating := paint.Text.S("none")
	if s := f.Summary; s.Verifiable > 0 {
		rating = paint.Join(paint.Strong.S(show.Percent(float64(s.Count(reconcile.Agrees))/float64(s.Verifiable))+" confirmed"),
			paint.Muted.F(" (%s of %s)", show.Number(s.Count(reconcile.Agrees)), show.Number(s.Verifiable)))
	}
	rating = paint.Join(rating, paint.Text.F(", with %s of %s opened", show.Percent(float64(f.Summary.Total)/float64(max(1, len(f.Steps)))), show.Count(len(f.Steps), "step")))
	shared := "no step"
	if n := f.Disclosed(); n > 0 {
		shared = show.Count(n, "step")
	}
	return []paint.Line{
		paint.Join(label("audit"), audit), paint.Join(label("anchor"), anchored), paint.Join(label("rating"), rating),
		paint.Join(label("shared"), paint.Text.S(shared), paint.Muted.S(" disclosed")),
	}
}

var strokes = map[logbook.Stage]string{logbook.Anchored: "━", logbook.Sealed: "─", logbook.Unsealed: "╌"}

// timeline is the whole log in one line, with a mark at each divergence and fault, over its key.
func (m *Model) timeline(width int) []paint.Line {
	f := m.Log()
	cellOf := func(seq uint64) int { return min(f.Find(seq), len(f.Steps)-1) * width / len(f.Steps) }
	marked := make([]bool, width)
	for _, seq := range f.Divergent {
		marked[cellOf(seq)] = true
	}
	for i := range m.count(findingsTab) {
		if seq := f.Audit.Findings[i].Seq; seq != nil {
			marked[cellOf(*seq)] = true
		}
	}
	var line paint.Line
	for cell := range width {
		stage, _, _ := f.Place(f.Steps[cell*len(f.Steps)/width].Seq)
		switch {
		case marked[cell]:
			line = append(line, paint.Of(reconcile.Divergent).S(paint.Shape(reconcile.Divergent))...)
		case stage == logbook.Anchored:
			line = append(line, paint.Text.S(strokes[stage])...)
		default:
			line = append(line, paint.Muted.S(strokes[stage])...)
		}
	}
	key := paint.Muted.S("━ anchored  ─ sealed  ╌ unsealed")
	at := cellOf(f.Steps[m.cursor[stepsTab]].Seq)
	pointer := paint.Join(paint.Gap(at), paint.Strong.S("^"))
	if at > key.Width()+1 {
		return []paint.Line{line, paint.Join(key.Fit(at), paint.Strong.S("^"))}
	}
	return []paint.Line{line, paint.Spread(pointer, key, width)}
}

func (m *Model) tabLine(width int) paint.Line {
	names := []string{"Steps", "Batches", "Anchors", "Findings"}
	for tab := range tabs {
		names[tab] += " " + show.Number(m.count(tab))
	}
	return paint.Tabs(names, int(m.tab), width)
}

func (m *Model) row(i, width int, main, minor paint.Style) paint.Line {
	switch f := m.Log(); m.tab {
	case batchesTab:
		b, state := f.Batches[i], "not anchored"
		if a := f.AnchorOf(b.Index); a != nil {
			state = "anchored in block " + show.Number(a.Block)
		}
		return paint.Join(minor.F("%d", b.Index).Fit(6), main.S(flightreport.Range("step", "steps", b.FirstSeq, b.LastSeq)).Fit(24),
			minor.S(show.Short(b.ID())).Fit(13), minor.S(string(b.Scheme)).Fit(8), main.S(state))
	case anchorsTab:
		a := f.Anchors[i]
		return paint.Join(minor.S(time.Unix(int64(a.Time), 0).UTC().Format("01-02 15:04")).Fit(13), main.S(flightreport.Range("batch", "batches", a.FirstBatch, a.FirstBatch+a.Size-1)).Fit(22),
			minor.S(show.Short(a.TxHash)).Fit(13), main.F("%s #%s", chains.Known(a.ChainID).Name, show.Number(a.Block)))
	case findingsTab:
		finding := f.Audit.Findings[i]
		return paint.Join(flightreport.Mark(reconcile.Divergent), main.S(string(finding.Fault)).Fit(14), main.S(finding.Text))
	default:
		return stepRow(f, f.Steps[i], min(width, 96), main, minor)
	}
}

func stepRow(f *engine.Flight, s logbook.Brief, width int, main, minor paint.Style) paint.Line {
	state := paint.Muted.S("  " + string(s.Kind))
	if v, judged := f.Verdicts[s.Seq]; judged {
		state = paint.Badge(v)
	} else if s.Status != flight.Success {
		state = paint.Muted.F("  %s %s", s.Kind, s.Status)
	}
	stage, _, _ := f.Place(s.Seq)
	left := paint.Join(minor.F("%d", s.Seq).Fit(len(fmt.Sprint(f.Steps[len(f.Steps)-1].Seq))+2), minor.S(s.Time.Format("15:04")).Fit(7), state.Fit(18))
	var right paint.Line
	if width >= 70 {
		right = paint.Join(paint.Gap(2), minor.S(string(stage)).Fit(10), minor.S(flightreport.ShortOrNone(s.TxHash)).Fit(11))
	}
	return paint.Join(left, main.S(s.Name).Fit(width-left.Width()-right.Width()), right)
}
