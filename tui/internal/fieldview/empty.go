package fieldview

import (
	"slices"

	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/view"
)

const exampleLine = `{"id":"e1","status":"success","txHash":"0x…","agent":"0x…"}`

// noExecutions says why the list is empty, and what to do next.
func (v *List) noExecutions() []paint.Line {
	s := v.selection.Snapshot
	lines := []paint.Line{v.ui.Heading("", nil), nil}
	say := func(style paint.Style, text string) {
		lines = append(lines, style.Wrap(text, v.ui.Window.TextWidth())...)
		lines = append(lines, nil)
	}
	command := func(text, purpose string) {
		lines = append(lines, paint.Join(paint.Gap(2), paint.Text.S(text).Fit(32), paint.Muted.S(purpose)))
	}
	sweptAll := len(s.Sweeps) > 0 && !slices.ContainsFunc(s.Sweeps, func(c sweep.Coverage) bool { return !c.Complete })
	switch {
	case s.Loading && len(s.Sources) > 0:
		say(paint.Muted, "Reading the record…")
	case len(s.Wallets) > 0 && sweptAll:
		say(paint.Strong, "Nothing was found that the wallet did in this span.")
		say(paint.Muted, "What it does from now on appears here. --since sets how far back it looks, "+
			"and --rpc the chain. Payments to it are not its actions.")
	case len(s.Wallets) > 0 && len(s.Sweeps) > 0 && s.HasGaps():
		say(paint.Strong, "Nothing was found, but not all of this span could be searched.")
		for _, text := range checkreport.Shortfall(s) {
			say(paint.Muted, paint.Sentence(text))
		}
	case len(s.Wallets) > 0:
		say(paint.Muted, "What the wallet did appears here as it is found, newest first.")
	case len(s.Sources) == 0:
		say(paint.Strong, "reckon checks what an agent says it did against the chain.")
		command("reckon demo", "try it on a built-in chain")
		command("reckon agent.jsonl --rpc URL", "open your agent's record")
		command("reckon WALLET --rpc URL", "no record? see what a wallet did")
		command("reckon TXHASH --rpc URL", "explain a trade")
		command("reckon doctor --rpc URL", "test an endpoint")
		lines = append(lines, nil)
		say(paint.Muted, "A record has one line of JSON for each thing that the agent did:")
		say(paint.Text, exampleLine)
	case len(s.Awaited) > 0:
		say(paint.Strong, "Waiting for "+s.Awaited[0]+", which does not exist yet.")
		say(paint.Muted, "It is read as soon as the agent creates it. If the name is wrong, q quits.")
	case len(s.Problems) > 0:
		say(paint.Strong, "There is nothing to show yet.")
		say(paint.Text, paint.Sentence(s.Problems[0]))
		say(paint.Muted, "reckon keeps trying, and goes on by itself once this is mended.")
	case len(s.Flights) > 0 && len(s.Rejected) == 0:
		say(paint.Strong, "The flight log has no transaction so far.")
		say(paint.Muted, "Press "+view.FlightTab.Key+" to see its other steps.")
	case len(s.Rejected) > 0:
		say(paint.Strong, "No line of the record could be read.")
		say(paint.Muted, "Press "+v.ui.Keys.Status.Help().Key+" to see why. A line should look like this:")
		say(paint.Text, exampleLine)
	default:
		say(paint.Strong, "The record is empty so far.")
		say(paint.Muted, "Executions appear here as the agent appends them, a line each:")
		say(paint.Text, exampleLine)
	}
	return lines
}
