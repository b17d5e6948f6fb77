package paint

import (
	"strings"

	"github.com/reckon/reckon/internal/render/safetext"
)

// Wrap breaks text at spaces, and inside a word only where it must.
func (s Style) Wrap(text string, width int) []Line {
	width = max(width, 2)
	var lines []Line
	var line string
	used := 0
	for word := range strings.FieldsSeq(safetext.Line(text)) {
		wordWidth := Cells(word)
		if used > 0 && used+1+wordWidth <= width {
			line += " " + word
			used += 1 + wordWidth
			continue
		}
		if used > 0 {
			lines = append(lines, s.S(line))
		}
		line, used = cut(word, width)
		for len(line) < len(word) {
			lines = append(lines, s.S(line))
			word = word[len(line):]
			line, used = cut(word, width)
		}
		used = max(1, used) // a lone accent has no width, and must still be written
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

// Head is the first n lines, or all of them if there are fewer.
func Head(lines []Line, n int) []Line {
	n = max(0, min(n, len(lines)))
	return lines[:n:n]
}

// Fit cuts or pads lines to exactly a height.
func Fit(lines []Line, height int) []Line {
	fitted := make([]Line, max(height, 0))
	copy(fitted, lines)
	return fitted
}

// Shorten cuts wrapped lines to at most a height, ending them with an ellipsis if anything is lost.
func Shorten(lines []Line, height, width int) []Line {
	if len(lines) <= height || height <= 0 {
		return Head(lines, height)
	}
	last := Join(lines[height-1], Gap(1), lines[height], Muted.S("…"))
	return append(Head(lines, height-1), last.Clip(width))
}
