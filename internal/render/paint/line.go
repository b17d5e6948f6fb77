// Package paint builds lines of styled text, and writes them for a terminal.
// Every string that enters a line is sanitised, so no caller has to remember.
package paint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/render/safetext"
)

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
	return Line{{text, Cells(text), s}}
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
			if !strings.HasSuffix(s.text, "…") { // as a shortened address may
				s.text += "…"
				s.width++
			}
			return append(out, s)
		}
		out = append(out, s)
		width -= s.width
	}
	return out
}

// Fit clips or pads the line to exactly a width.
func (l Line) Fit(width int) Line {
	l = l.Clip(width)
	return Join(l, Gap(width-l.Width()))
}

// Right is the line at the right of so many cells.
func (l Line) Right(width int) Line { return Join(Gap(max(0, width-l.Width())), l).Clip(width) }

// Spread puts right at the far end of a width, or drops it if left needs the room.
func Spread(left, right Line, width int) Line {
	gap := width - left.Width() - right.Width()
	if gap >= 2 && len(right) > 0 {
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
		right = nil
		fill = max(0, width-left.Width())
	}
	return Join(left, Line{{strings.Repeat("─", fill), fill, Rule}}, right).Clip(width)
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
