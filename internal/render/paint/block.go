package paint

import (
	"strings"

	"github.com/reckon/reckon/internal/render/safetext"
)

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
