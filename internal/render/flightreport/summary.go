package flightreport

import (
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/reconcile"
)

// A Summary is the labelled facts at the top of a log's or a hub's page.
type Summary []Fact

// A Fact is one of a summary's.
type Fact struct {
	Label string
	// Mark may be nil.
	Mark paint.Line
	// Head is drawn in Style. Rest follows it, muted.
	Style      paint.Style
	Head, Rest string
}

// PlainFact is a fact that has no state.
func PlainFact(label string, style paint.Style, head, rest string) Fact {
	return Fact{Label: label, Style: style, Head: head, Rest: rest}
}

// StateFact is a fact with a state's shape before it.
func StateFact(label string, state reconcile.State, head, rest string) Fact {
	style := paint.Text
	if state == reconcile.Divergent {
		style = paint.Strong
	}
	return Fact{Label: label, Mark: Mark(state), Style: style, Head: head, Rest: rest}
}

func (f Fact) prefix() paint.Line { return paint.Join(paint.Muted.S(f.Label).Fit(9), f.Mark) }

func (f Fact) line() paint.Line {
	return paint.Join(f.prefix(), f.Style.S(f.Head), paint.Muted.S(f.Rest))
}

// Lines has a line for each fact. One that is too wide is wrapped, for as long as the height allows.
func (s Summary) Lines(width, height int) (lines []paint.Line) {
	spare := max(0, height-len(s))
	for _, f := range s {
		if line := f.line(); line.Width() <= width {
			lines = append(lines, line)
			continue
		}
		room := width - f.prefix().Width()
		wrapped := paint.Shorten(f.Style.Wrap(f.Head+f.Rest, room), 1+spare, room)
		lines = append(lines, paint.Hang(f.prefix(), wrapped)...)
		spare -= len(wrapped) - 1
	}
	return lines
}
