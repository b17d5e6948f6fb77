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
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/view"
)

// listWords are each list's name, what enter does in it, and what it says when it has no rows.
var listWords = [listCount]struct{ name, enter, empty string }{
	steps: {"Steps", "disclose", "No steps yet. They appear here as reckon flight record takes them."},
	batches: {"Batches", "its steps", "Nothing is sealed in a signed batch yet. " +
		"A running recorder seals by count and by time, and reckon flight flush does it now."},
	anchors: {"Anchors", "its batches",
		"Nothing is anchored yet. reckon flight anchor writes the batches' root to a chain."},
	findings: {"Findings", "evidence",
		"The audit has found no altered step, no missing batch and none signed in two versions."},
}

// Draw implements [view.View].
func (v *View) Draw() view.Page {
	if v.Log() == nil {
		return v.ui.Page(v.ui.Heading("Flight", nil), noLog(v.ui.Window.Inner()))
	}
	return v.ui.Page(v.heading(), v.body(v.ui.Window.Inner(), v.ui.Window.PageHeight()))
}

func (v *View) heading() paint.Line {
	log := v.Log()
	title := paint.Join(paint.Text.S("Flight log"), paint.Muted.S("  "+filepath.Base(log.Dir())))
	if count := len(v.logs()); count > 1 {
		title = paint.Join(title, paint.Muted.F("  %d of %d", v.log+1, count))
	}
	return paint.Divider(title, paint.Muted.S("signed by "+show.Name(log.Agent())), v.ui.Window.Inner())
}

// body is the log's summary over one of its lists.
func (v *View) body(width, height int) []paint.Line {
	const timelineFrom = 16
	log := v.Log()
	lines := summary(log, v.ui.Now()).Lines(width, height/2)
	if height >= timelineFrom && len(log.Steps) > 0 {
		lines = append(lines, nil)
		lines = append(lines, timeline(log, v.cursors[steps].Row, width)...)
	}
	var names []string
	for l := range listCount {
		names = append(names, listWords[l].name+" "+show.Number(v.count(l)))
	}
	lines = listing.OverTabs(lines, names, int(v.list), width, height)
	if v.count(v.list) == 0 {
		return append(lines, listing.Empty(listWords[v.list].empty, width)...)
	}
	room := max(1, height-len(lines))
	cursor := &v.cursors[v.list]
	if v.list != findings {
		return append(lines, cursor.Draw(room, v.count(v.list), v.row)...)
	}
	detail := paint.Sentence(log.Audit.Findings[cursor.Row].Text)
	return append(lines, cursor.DrawOverDetail(width, room, v.count(findings), v.row, detail)...)
}

func noLog(width int) []paint.Line {
	const advice = "To check someone's disclosure, paste it here, or press : and type its file's name. " +
		"To keep a log of your own:"
	command := func(text, purpose string) paint.Line {
		return paint.Join(paint.Gap(2), paint.Text.S(text).Fit(41), paint.Muted.S(purpose))
	}
	commands := []paint.Line{
		command("agent | reckon flight record --dir log", "record its steps"),
		command("reckon flight anchor --dir log", "put their root on a chain"),
		command("reckon log", "browse it here"),
		command("reckon --hub URL", "browse what others publish"),
	}
	title := paint.Strong.Wrap("Prove one step of an agent's work to a stranger.", width)
	blank := []paint.Line{nil}
	return slices.Concat(blank, title, blank, paint.Muted.Wrap(advice, width), blank, commands)
}

func (v *View) row(i int, main, minor paint.Style) paint.Line {
	log := v.Log()
	switch v.list {
	case batches:
		return batchRow(log, log.Batches[i], main, minor)
	case anchors:
		return anchorRow(log, i, main, minor)
	case findings:
		finding := log.Audit.Findings[i]
		mark := flightreport.Mark(reconcile.Divergent)
		return paint.Join(mark, main.S(flightreport.FaultLabel(finding.Fault)).Fit(14), main.S(finding.Text))
	}
	return stepRow(log, log.Steps[i], v.ui.Window.Inner()-listing.MarkerWidth, main, minor)
}

// badge is a step's verdict, or nil if it has none.
func badge(log *engine.Flight, seq uint64) paint.Line {
	verdict, judged := log.Verdicts[seq]
	switch {
	case !judged:
		return nil
	case log.Acknowledged(seq):
		return paint.AckedBadge(verdict)
	}
	return paint.Badge(verdict)
}

func batchRow(log *engine.Flight, b flight.Batch, main, minor paint.Style) paint.Line {
	state := "not anchored"
	if a := log.AnchorOf(b.Index); a != nil {
		state = "anchored in block " + show.Number(a.Block)
	}
	return paint.Join(
		minor.F("%d", b.Index).Fit(6),
		main.S(flightreport.Range("step", "steps", b.FirstSeq, b.LastSeq)).Fit(24),
		minor.S(show.Short(b.ID())).Fit(13),
		minor.S(string(b.Scheme)).Fit(8),
		main.S(state),
	)
}

func anchorRow(log *engine.Flight, i int, main, minor paint.Style) paint.Line {
	a := log.Anchors[i]
	return paint.Join(
		minor.S(time.Unix(int64(a.Time), 0).UTC().Format("01-02 15:04")).Fit(13),
		main.S(flightreport.Range("batch", "batches", a.FirstBatch, a.FirstBatch+a.Size-1)).Fit(22),
		minor.S(show.Short(a.TxHash)).Fit(13),
		main.F("%s #%s", chains.Known(a.ChainID).Name, show.Number(a.Block)),
	)
}

func stepRow(log *engine.Flight, s logbook.Brief, width int, main, minor paint.Style) paint.Line {
	state := paint.Muted.S("  " + string(s.Kind))
	if verdict := badge(log, s.Seq); verdict != nil {
		state = verdict
	} else if s.Status != flight.Success {
		state = paint.Muted.F("  %s %s", s.Kind, s.Status)
	}
	lastSeq := log.Steps[len(log.Steps)-1].Seq
	left := paint.Join(
		minor.F("%d", s.Seq).Fit(len(fmt.Sprint(lastSeq))+2),
		minor.S(s.Time.Format("15:04")).Fit(7),
		state.Fit(18),
	)
	var right paint.Line
	if width >= 70 {
		stage, _, _ := log.Place(s.Seq)
		hash := flightreport.ShortOrNone(s.TxHash)
		right = paint.Join(paint.Gap(2), minor.S(string(stage)).Fit(10), minor.S(hash).Fit(11))
	}
	// A wide window has what the chain shows beside the step's name.
	const effectFrom = 60
	room := width - left.Width() - right.Width()
	middle := main.S(s.Name)
	if row := log.Rows[s.Seq]; row != nil && room >= effectFrom {
		middle = paint.Join(middle.Fit(room*2/5), paint.Gap(2), minor.S(row.Result.Did()))
	}
	return paint.Join(left, middle.Fit(room), right)
}
