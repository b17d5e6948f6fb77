// Package checkreport words the verdicts on a record, for scripts and for people.
package checkreport

import (
	"bufio"
	"io"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/reconcile"
)

// MaxListed is how many of a crowd with one cause are named, unless all are asked for.
const MaxListed = 10

// Plain is the report for people. The summary comes last, where a terminal leaves it in view.
type Plain struct {
	Painter paint.Painter
	// All lists confirmed executions too, and Quiet only what is behind the exit code.
	All, Quiet bool
}

// Write writes the report.
func (p Plain) Write(w io.Writer, c Check) error {
	s := c.Snapshot
	out := bufio.NewWriter(w)
	section := func(lines ...paint.Line) {
		if len(lines) > 0 {
			_, _ = out.WriteString(p.Painter.Lines(append(lines, nil))) // Flush reports the first error
		}
	}
	section(ShortfallLines(s)...)
	// One outage is one cause, however many executions it leaves unchecked.
	unchecked := map[string][]string{}
	var reasons []string
	var listed []*engine.Row
	for _, state := range []reconcile.State{reconcile.Agrees, reconcile.Undetermined, reconcile.Divergent} {
		for i := range s.Rows {
			switch row, r := &s.Rows[i], s.Rows[i].Result; {
			case r.Verdict.State() != state:
			case p.Quiet && !c.fails(row) && r.Verdict != reconcile.Unchecked && !r.Disputed():
			case r.Verdict == reconcile.Unchecked && !p.All:
				if unchecked[r.Reason] == nil {
					reasons = append(reasons, r.Reason)
				}
				unchecked[r.Reason] = append(unchecked[r.Reason], safetext.Clip(row.Execution.ID, 40))
			case p.All || state != reconcile.Agrees || isNotable(row):
				listed = append(listed, row)
			}
		}
	}
	for _, row := range listed {
		section(entry(row, s.SeveralWallets)...)
	}
	for _, r := range s.Risks {
		if c.failsOn(r) || (!p.Quiet && (r.Ack == nil || p.All)) {
			section(walletreport.Risk(r, walletreport.Whose(r.ChainID, r.Agent))...)
		}
	}
	for _, reason := range reasons {
		ids := strings.Join(p.shorten(unchecked[reason]), ", ")
		section(paint.Join(paint.Badge(reconcile.Unchecked), paint.Text.S("  "+ids)), indented(reason))
	}
	section(p.notes(c)...)
	_, _ = out.WriteString(p.Painter.Lines(totals(s)))
	return out.Flush()
}

// isNotable is true of a row that is listed even if it is confirmed.
func isNotable(row *engine.Row) bool {
	return row.StandIn || row.Note != nil || row.Relates(reconcile.RelationPaidTwice) || row.MayPayTwice()
}

func (p Plain) shorten(items []string) []string {
	if p.All || len(items) <= MaxListed {
		return items
	}
	return append(items[:MaxListed:MaxListed], "and "+show.Number(len(items)-MaxListed)+" more (--all lists them)")
}

func indented(text string) paint.Line { return paint.Join(paint.Gap(4), paint.Text.S(text)) }

func entry(row *engine.Row, sayWhose bool) []paint.Line {
	r := row.Result
	id, title := safetext.Clip(row.Execution.ID, 80), safetext.Clip(Title(row), 200)
	lines := []paint.Line{paint.Join(Badge(row), paint.Strong.S("  "+id), paint.Text.S("  "+title))}
	if sayWhose {
		lines[0] = paint.Join(lines[0], paint.Muted.S("  "+Whose(row)))
	}
	if r.Verdict != reconcile.Observed {
		lines = append(lines, indented(r.Reason))
	}
	if did := OnChain(r); did != "" && (title != r.Did() || r.Shortfall != "") {
		lines = append(lines, indented("on chain: "+did))
	} else if r.FeeText != "" {
		lines = append(lines, indented("fee "+r.FeeText))
	}
	needsAdvice := r.Verdict.State() != reconcile.Agrees || r.SafeToRetry() || row.MayPayTwice()
	if advice := Advice(row); advice != "" && row.Ack == nil && needsAdvice {
		lines = append(lines, indented("→ "+advice))
	}
	for _, note := range NotesOn(row) {
		lines = append(lines, indented(note))
	}
	if hash := row.Hash(); hash != (common.Hash{}) {
		lines = append(lines, paint.Muted.S("    "+show.Hex(hash)))
	}
	if r.Landed != (common.Hash{}) && r.Landed != row.Hash() {
		lines = append(lines, paint.Muted.S("    landed as "+show.Hex(r.Landed)))
	}
	if r.Block != 0 {
		lines = append(lines, paint.Muted.S("    "+whereMined(r)))
	}
	for _, related := range r.Related {
		if related.Kind == reconcile.RelationSimilar || related.Kind == reconcile.RelationRepeats {
			lines = append(lines, paint.Muted.S("    hint: "+related.Text))
		}
	}
	if n := len(row.History); n > 0 {
		was := row.History[n-1]
		const text = "    was %s until %s, at %s"
		lines = append(lines, paint.Muted.F(text, was.Verdict, Change(was.Cause), show.Time(was.Until)))
	}
	return lines
}

// whereMined has who sent it, if that is known, and its block.
func whereMined(r *reconcile.Result) string {
	text := "block " + show.Number(r.Block)
	if !r.BlockTime.IsZero() {
		text += " at " + show.Time(r.BlockTime)
	}
	text += ", " + Finality(r.Finality)
	if r.Attribution == nil {
		return text
	}
	return Attribution(r.Attribution) + "; " + text
}

func (p Plain) notes(c Check) (lines []paint.Line) {
	s := c.Snapshot
	add := func(style paint.Style, prefix string, texts ...string) {
		for _, text := range texts {
			if text != "" {
				lines = append(lines, style.S(prefix+text))
			}
		}
	}
	add(paint.Muted, "", c.Notice)
	for _, ep := range s.Endpoints {
		add(paint.Muted, "", Endpoint(ep))
	}
	for _, c := range s.Sweeps {
		add(paint.Muted, "", Sweep(c)...)
	}
	hinted := 0
	for _, row := range s.Rows {
		if row.Relates(reconcile.RelationSimilar) {
			hinted++
		}
	}
	if hinted > 0 && !p.All {
		executions := show.Count(hinted, "execution")
		add(paint.Muted, "hint: ", executions+" made equal payments close in time; --all shows which")
	}
	if len(s.Sweeps) == 0 && len(s.Rows) > 0 && !p.Quiet {
		const hint = "only the record was checked; --sweep also looks for thefts, stuck transactions and what it lacks"
		add(paint.Muted, "hint: ", hint)
	}
	if s.Skipped > 0 {
		executions := show.Count(s.Skipped, "execution")
		add(paint.Text, "", "attribution was skipped for "+executions+" with no agent: pass --agent ADDRESS")
	}
	add(paint.Muted, "", HeldBack(s)...)
	add(paint.Text, "", Stale(s), OneSided(s))
	add(paint.Text, "", s.Problems...)
	add(paint.Text, "", RisksUnread(s)...)
	add(paint.Text, "", walletreport.Waiting(s)...)
	if !p.Quiet {
		add(paint.Muted, "", walletreport.SignerHint(s.Risks...))
	}
	if len(c.FailOnRisks) > 0 && len(s.Standings) == 0 {
		add(paint.Text, "", "no risks were read: neither the record nor --agent names an agent")
	}
	add(paint.Text, "note: ", s.Notes...)
	for _, f := range s.Flights {
		add(paint.Strong, "", flightreport.FlightFaults(&f))
	}
	var rejected []string
	for _, r := range s.Rejected {
		if r.Ack == nil || !p.Quiet {
			rejected = append(rejected, strings.Join(append([]string{Rejection(r)}, Notes(r.Ack)...), "; "))
		}
	}
	add(paint.Text, "rejected: ", p.shorten(rejected)...)
	for _, o := range s.Overpaid {
		add(paint.Strong, "paid twice: ", walletreport.Overpayment(o))
	}
	add(paint.Strong, "", walletreport.Repeated(s)...)
	for _, silence := range c.Silent {
		add(paint.Strong, "silent: ", silence.text)
	}
	if len(s.Wallets) > 0 && len(s.Rows) > 0 {
		add(paint.Text, "", StartRecord(s, c.Span))
	}
	if s.Hidden > 0 {
		add(paint.Muted, "", show.Count(s.Hidden, "execution")+" left out by --since or --filter")
	}
	return lines
}

func totals(s *engine.Snapshot) []paint.Line {
	comma := paint.Muted.S(", ")
	lines := []paint.Line{paint.Join(Rate(s.Summary), paint.Gap(3), Series(States(s.Summary), paint.Gap(3)))}
	if len(s.Wallets) > 0 {
		lines[0] = Series(WalletCounts(s), paint.Gap(3))
	}
	if len(s.Rejected) > 0 {
		lines[0] = paint.Join(lines[0], paint.Strong.S("   "+show.Count(len(s.Rejected), "line")+" rejected"))
	}
	if open := len(s.OpenRisks()); open > 0 {
		lines[0] = paint.Join(lines[0], paint.Strong.S("   ! "+show.Count(open, "risk")))
	}
	if s.HasGaps() {
		lines[0] = paint.Join(lines[0], paint.Strong.S("   not fully swept"))
	}
	if acked := s.Summary.Divergent - s.Open; acked > 0 {
		counts := paint.Text.F("%s open, %s acknowledged", show.Number(s.Open), show.Number(acked))
		lines = append(lines, paint.Join(paint.Muted.S("triage       "), counts))
	}
	if mix := VerdictMix(s.Summary); len(mix) > 0 && len(s.Wallets) == 0 {
		lines = append(lines, paint.Join(paint.Muted.S("verdicts     "), Series(mix, comma)))
	}
	if mix := AttributionMix(s); len(mix) > 0 {
		lines = append(lines, paint.Join(paint.Muted.S("attribution  "), Series(mix, comma)))
	}
	return lines
}
