package paint

import (
	"strings"

	"github.com/reckon/reckon/palette"
)

// A Painter writes the lines of a command's output. The zero value writes plain text.
// The console draws the same lines with lipgloss.
type Painter struct {
	Theme palette.Theme
	Depth palette.Depth
	// Attributes allows bold and reverse video, which need no colour.
	Attributes bool
	// ASCII is for terminals that lack the other glyphs, or draw them two cells wide.
	ASCII bool
}

// Paint writes a line, with one escape for each change of style and no trailing blanks.
func (p Painter) Paint(l Line) string {
	var b strings.Builder
	current := ""
	switchTo := func(sgr string) {
		switch {
		case sgr == current:
		case sgr == "":
			b.WriteString("\x1b[m")
		case current == "":
			b.WriteString("\x1b[" + sgr + "m")
		default:
			b.WriteString("\x1b[0;" + sgr + "m")
		}
		current = sgr
	}
	afterFill := false
	for _, run := range l.Runs() {
		if afterFill && run.Indent > 0 {
			switchTo("")
		}
		b.WriteString(strings.Repeat(" ", run.Indent))
		switchTo(p.sgr(run.Style))
		if p.ASCII {
			run.Text = ToASCII(run.Text)
		}
		b.WriteString(run.Text)
		afterFill = run.Style.fill
	}
	switchTo("")
	return b.String()
}

// Lines writes lines with a newline after each.
func (p Painter) Lines(lines []Line) string {
	var b strings.Builder
	for _, l := range lines {
		b.WriteString(p.Paint(l))
		b.WriteByte('\n')
	}
	return b.String()
}

// sgr is the parameters of the escape sequence that selects a style.
func (p Painter) sgr(s Style) string {
	if !p.Attributes {
		return ""
	}
	const bold, reverse = "1", "7"
	if s.fill && p.Depth == palette.None {
		return reverse
	}
	if s.fill {
		return p.Theme.SGR(palette.Ink, p.Depth, false) + ";" + p.Theme.SGR(s.role, p.Depth, true)
	}
	colour := p.Theme.SGR(s.role, p.Depth, false)
	switch {
	case !s.bold:
		return colour
	case colour == "":
		return bold
	}
	return bold + ";" + colour
}
