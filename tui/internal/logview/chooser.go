package logview

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/tui/internal/keys"
	"github.com/reckon/reckon/tui/internal/listing"
	"github.com/reckon/reckon/tui/internal/proofview"
	"github.com/reckon/reckon/tui/internal/view"
)

// A chooser is the view of one step, where the fields to disclose are picked.
// It takes no request and loads nothing, so it is not registered.
type chooser struct {
	view.Passive
	ui     *view.UI
	parent *View

	step   flight.Step
	chosen []flight.Field
	// cursor and values follow the order of flight.Fields.
	cursor int
	values []string
}

// newChooser starts with only the claim chosen, which is what the chain can check, or with nothing.
// It returns nil, and says why, if the step cannot be read.
func (v *View) newChooser(seq uint64) *chooser {
	step, err := v.Log().Step(seq)
	if err != nil {
		v.ui.Say(err.Error())
		return nil
	}
	c := &chooser{ui: v.ui, parent: v, step: step}
	for _, field := range flight.Fields() {
		c.values = append(c.values, flightreport.Spaced(step.Value(field)))
	}
	if step.Claim != nil || step.Kind == flight.Transaction {
		c.chosen = []flight.Field{flight.Claim}
		c.cursor = slices.Index(flight.Fields(), flight.Claim)
	}
	return c
}

// Tab implements [view.View].
func (c *chooser) Tab() view.Tab { return view.FlightTab }

// Press implements [view.View].
func (c *chooser) Press(k tea.KeyMsg) {
	km := c.ui.Keys
	switch {
	case key.Matches(k, km.Back):
		c.ui.Router.Show(c.parent)
	case key.Matches(k, km.Mark):
		c.toggle(flight.Fields()[c.cursor])
	case key.Matches(k, km.Verify, km.Open):
		c.verify()
	case key.Matches(k, km.Write, km.Copy):
		if d := c.disclose(); d != nil {
			proofview.Export(c.ui, k, d, c.parent.Log().Log)
		}
	default:
		count := len(flight.Fields())
		c.cursor = km.Move(k, count)(c.cursor, count-1)
	}
}

func (c *chooser) toggle(field flight.Field) {
	if i := slices.Index(c.chosen, field); i >= 0 {
		c.chosen = slices.Delete(c.chosen, i, i+1)
		return
	}
	c.chosen = append(c.chosen, field)
}

// disclose returns nil, and says why, if the step cannot be disclosed.
func (c *chooser) disclose() *flight.Disclosure {
	d, err := c.parent.Log().Disclose(c.step.Seq, c.chosen...)
	if errors.Is(err, flight.ErrUnsealed) {
		c.ui.Say(err.Error() + ": wait for the recorder to seal it, or run reckon flight flush")
	} else if err != nil {
		c.ui.Say(err.Error())
	}
	return d
}

func (c *chooser) verify() {
	if d := c.disclose(); d != nil {
		c.ui.Router.Send(view.Verify{Proof: d, Log: c.parent.Log().Log})
	}
}

// Draw gives the fields whatever room the clear part leaves.
func (c *chooser) Draw() view.Page {
	const minFieldLines = 5
	width, height := c.ui.Window.TextWidth(), c.ui.Window.PageHeight()
	lines := paint.Head(c.clearPart(width), height-minFieldLines)
	lines = append(lines, paint.Strong.S("Choose what else to disclose"))
	lines = append(lines, c.fields(width, height-len(lines))...)
	return c.ui.Page(c.parent.heading(), lines)
}

// clearPart is what every disclosure of the step shows.
func (c *chooser) clearPart(width int) []paint.Line {
	verdict := badge(c.parent.Log(), c.step.Seq)
	lines := []paint.Line{paint.Spread(paint.Strong.S("Every disclosure shows"), verdict, width)}
	lines = append(lines, flightreport.ClearFields(c.step.Seq, c.step.Clear, width)...)
	return append(lines, paint.Join(paint.Muted.S("place").Fit(10), paint.Text.S(c.place())), nil)
}

func (c *chooser) place() string {
	stage, batch, anchor := c.parent.Log().Place(c.step.Seq)
	switch {
	case anchor != nil:
		return fmt.Sprintf("in batch %d, anchored in block %s", batch.Index, show.Number(anchor.Block))
	case batch != nil:
		return fmt.Sprintf("in batch %d, not yet anchored", batch.Index)
	}
	return string(stage) + ": it can be disclosed once it is in a batch"
}

func (c *chooser) fields(width, height int) []paint.Line {
	const labelWidth = 14
	valueWidth := width - labelWidth
	var labels []paint.Line
	var values [][]paint.Line
	for i, field := range flight.Fields() {
		box, style := "[ ] ", paint.Muted
		if slices.Contains(c.chosen, field) {
			box, style = "[x] ", paint.Text
		}
		labels = append(labels, paint.Join(listing.Marker(i == c.cursor), style.S(box+string(field))).Fit(labelWidth))
		values = append(values, c.value(i, style, valueWidth, height))
	}
	var lines []paint.Line
	for i, room := range shareRows(values, height) {
		lines = append(lines, paint.Hang(labels[i], paint.Shorten(values[i], room, valueWidth))...)
	}
	return lines
}

// value is as much of a field as could fit. A claim is put in words, over its JSON.
func (c *chooser) value(i int, style paint.Style, width, height int) []paint.Line {
	log, field := c.parent.Log(), flight.Fields()[i]
	var note string
	if released, _ := log.Released(c.step.Seq); slices.Contains(released, field) {
		note = "(disclosed before) "
	}
	text := cmp.Or(safetext.Clip(c.values[i], max(1, height*width)), "none")
	if field != flight.Claim {
		return style.Wrap(note+text, width)
	}
	var judged string
	if row := log.Rows[c.step.Seq]; row != nil {
		judged = row.Result.Claimed
	}
	words := flightreport.ClaimInWords(c.step.Clear, c.step.Claim, judged)
	if words == "" {
		return style.Wrap(note+text, width)
	}
	return append(style.Wrap(note+words, width), paint.Muted.Wrap(text, width)...)
}

// shareRows gives each value a row, and deals out the rest in turn to those that need more.
func shareRows(values [][]paint.Line, height int) []int {
	rows := slices.Repeat([]int{1}, len(values))
	spare := height - len(values)
	for range height {
		for i, value := range values {
			if spare > 0 && rows[i] < len(value) {
				rows[i]++
				spare--
			}
		}
	}
	return rows
}

// Footer implements [view.View].
func (c *chooser) Footer() []key.Binding {
	km := c.ui.Keys
	return []key.Binding{
		keys.As(km.Mark, "choose"),
		keys.As(km.Write, "write"),
		keys.As(km.Verify, "verify"),
		keys.As(km.Copy, "copy"),
		keys.As(km.Back, "back"),
		km.Quit, km.Help,
	}
}
