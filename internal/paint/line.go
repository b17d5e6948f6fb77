// Package paint builds lines of styled text, and writes them for a terminal.
// Every string that enters a line is sanitised, so no caller has to remember.
package paint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/safetext"
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/reconcile"
)

// A Style is how a run of text is drawn.
type Style struct {
	role palette.Role
	bold bool
	fill bool
}

// The neutral styles. A hue can be had only from a state; see Of.
var (
	Text   = Style{role: palette.Text}
	Strong = Style{role: palette.Text, bold: true}
	Muted  = Style{role: palette.Muted}
	Rule   = Style{role: palette.Rule}
	// Filled is the one background that there is, and means a divergence.
	Filled = Style{role: palette.Amber, fill: true}
)

// Acked is a divergence that has been acknowledged: amber still, but plain.
var Acked = Style{role: palette.Amber}

// AckedShape is its mark.
const AckedShape = "△"

// Of is the colour of a state.
func Of(state reconcile.State) Style {
	switch state {
	case reconcile.Agrees:
		return Style{role: palette.Teal}
	case reconcile.Divergent:
		return Style{role: palette.Amber, bold: true}
	}
	return Style{role: palette.Indigo}
}

// Shape is a state's mark, for those who see no colour.
func Shape(state reconcile.State) string {
	switch state {
	case reconcile.Agrees:
		return "●"
	case reconcile.Divergent:
		return "▲"
	}
	return "○"
}

// Badge is a verdict's shape and word, in its colour.
func Badge(v reconcile.Verdict) Line { return Of(v.State()).S(Shape(v.State()) + " " + string(v)) }

// AckedBadge is Badge for a verdict that has been acknowledged.
func AckedBadge(v reconcile.Verdict) Line {
	if v.State() != reconcile.Divergent {
		return Badge(v)
	}
	return Acked.S(AckedShape + " " + string(v))
}

type span struct {
	text  string
	width int
	style Style
}

// A Line is styled text with no line break. Its methods return new lines.
type Line []span

// S is text in this style.
func (s Style) S(text string) Line {
	if text == "" {
		return nil
	}
	text = safetext.Line(text)
	return Line{{text, cells(text), s}}
}

// F is S with formatting.
func (s Style) F(format string, args ...any) Line { return s.S(fmt.Sprintf(format, args...)) }

// Gap is n blank cells.
func Gap(n int) Line {
	if n <= 0 {
		return nil
	}
	return Line{{strings.Repeat(" ", n), n, Text}}
}

// Join puts lines end to end.
func Join(parts ...Line) Line { return slices.Concat(parts...) }

// Width is the number of cells that the line takes.
func (l Line) Width() (width int) {
	for _, s := range l {
		width += s.width
	}
	return width
}

// Clip shortens the line to a width, ending it with an ellipsis if anything is lost.
func (l Line) Clip(width int) Line {
	if l.Width() <= width {
		return l
	}
	var out Line
	for _, s := range l {
		if width <= 0 {
			break
		}
		if s.width >= width {
			s.text, s.width = cut(s.text, width-1)
			s.text, s.width = s.text+"…", s.width+1
			return append(out, s)
		}
		out, width = append(out, s), width-s.width
	}
	return out
}

// Fit clips or pads the line to exactly a width.
func (l Line) Fit(width int) Line {
	l = l.Clip(width)
	return Join(l, Gap(width-l.Width()))
}

// Spread puts right at the far end of a width, or drops it if left needs the room.
func Spread(left, right Line, width int) Line {
	if gap := width - left.Width() - right.Width(); gap >= 2 && len(right) > 0 {
		return Join(left, Gap(gap), right)
	}
	return left.Clip(width)
}

// Divider is a rule across a width, with an optional caption at each end.
func Divider(left, right Line, width int) Line {
	if len(left) > 0 {
		left = Join(Rule.S("── "), left, Gap(1))
	}
	if len(right) > 0 {
		right = Join(Gap(1), right, Rule.S(" ──"))
	}
	fill := width - left.Width() - right.Width()
	if fill < 0 {
		right, fill = nil, max(0, width-left.Width())
	}
	return Join(left, Line{{strings.Repeat("─", fill), fill, Rule}}, right).Clip(width)
}

// Wrap breaks text at spaces, and inside a word only where it must.
func (s Style) Wrap(text string, width int) (lines []Line) {
	width = max(width, 2)
	var line string
	used := 0
	for word := range strings.FieldsSeq(safetext.Line(text)) {
		w := cells(word)
		if used > 0 && used+1+w <= width {
			line, used = line+" "+word, used+1+w
			continue
		}
		if used > 0 {
			lines = append(lines, s.S(line))
		}
		for line, used = cut(word, width); len(line) < len(word); line, used = cut(word, width) {
			lines, word = append(lines, s.S(line)), word[len(line):]
		}
		used = max(1, used)
	}
	if used > 0 {
		lines = append(lines, s.S(line))
	}
	return lines
}

// Hang puts a label before the first line, and indents the others to match.
func Hang(label Line, lines []Line) []Line {
	out := make([]Line, len(lines))
	for i, line := range lines {
		out[i] = Join(label, line)
		label = Gap(label.Width())
	}
	return out
}

// Beside sets two blocks side by side, the first fitted to a width.
func Beside(left []Line, width int, between Line, right []Line) []Line {
	out := make([]Line, max(len(left), len(right)))
	for i := range out {
		var l, r Line
		if i < len(left) {
			l = left[i]
		}
		if i < len(right) {
			r = right[i]
		}
		out[i] = Join(l.Fit(width), between, r)
	}
	return out
}

// Block cuts or pads lines to exactly a height.
func Block(lines []Line, height int) []Line {
	out := make([]Line, max(height, 0))
	copy(out, lines)
	return out
}

// Shorten cuts wrapped lines to at most a height, ending them with an ellipsis if anything is lost.
func Shorten(lines []Line, height, width int) []Line {
	if len(lines) <= height || height <= 0 {
		return lines[:min(len(lines), max(height, 0))]
	}
	return append(lines[:height-1:height-1], Join(lines[height-1], Gap(1), lines[height], Muted.S("…")).Clip(width))
}

// Reveal is the offset at which a window on a list shows an item. It jumps by half
// a window, so that most moves redraw only the cursor.
func Reveal(offset, item, window, items int) int {
	if item < offset || item >= offset+window {
		offset = item - window/2
	}
	return max(0, min(offset, items-window))
}

// Sentence gives a clause its capital and its full stop. One that starts with a
// name, such as an id or a host, keeps its case.
func Sentence(clause string) string {
	word, _, _ := strings.Cut(clause, " ")
	if word != "" && strings.Trim(word, "abcdefghijklmnopqrstuvwxyz") == "" {
		clause = strings.ToUpper(clause[:1]) + clause[1:]
	}
	return clause + "."
}
