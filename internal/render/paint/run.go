package paint

import (
	"strings"
)

// A Run is the longest stretch of a line that can be written in one style.
type Run struct {
	// Indent is the number of blank cells before the text. They are never filled.
	Indent int
	Text   string
	Style  Style
}

// Runs splits the line where its style changes, and drops its trailing blanks.
// A blank looks the same in any style but a fill, so only a fill ends at one.
func (l Line) Runs() []Run {
	var runs []Run
	text := make([]byte, 0, 256) // of the last run
	finishRun := func() {
		if len(runs) > 0 {
			runs[len(runs)-1].Text = string(text)
		}
		text = text[:0]
	}
	blanks := 0
	for _, s := range l {
		visible := s.text
		if !s.style.fill {
			visible = strings.TrimRight(visible, " ")
		}
		if visible == "" {
			blanks += len(s.text)
			continue
		}
		sameStyle := len(runs) > 0 && runs[len(runs)-1].Style == s.style
		gapInFill := s.style.fill && blanks > 0
		if sameStyle && !gapInFill {
			text = append(text, strings.Repeat(" ", blanks)...)
		} else {
			finishRun()
			runs = append(runs, Run{Indent: blanks, Style: s.style})
		}
		text = append(text, visible...)
		blanks = len(s.text) - len(visible)
	}
	finishRun()
	return runs
}
