package paint

import (
	"strings"

	"github.com/reckon/reckon/palette"
)

// A Painter writes lines for one terminal. The zero value writes plain text.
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
	current, filled, blanks := "", false, 0
	set := func(sgr string) {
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
	for _, s := range l {
		text := s.text
		if !s.style.fill {
			text = strings.TrimRight(text, " ")
		}
		if text != "" {
			// A blank looks the same in any style but a fill.
			if blanks > 0 && filled {
				set("")
			}
			b.WriteString(strings.Repeat(" ", blanks))
			set(p.sgr(s.style))
			if p.ASCII {
				b.WriteString(toASCII(text))
			} else {
				b.WriteString(text)
			}
			filled, blanks = s.style.fill, 0
		}
		blanks += len(s.text) - len(text)
	}
	set("")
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

func (p Painter) sgr(s Style) string {
	if !p.Attributes {
		return ""
	}
	if s.fill {
		if p.Depth == palette.None {
			return "7"
		}
		return p.Theme.SGR(palette.Ink, p.Depth, false) + ";" + p.Theme.SGR(palette.Amber, p.Depth, true)
	}
	colour := p.Theme.SGR(s.role, p.Depth, false)
	switch {
	case !s.bold:
		return colour
	case colour == "":
		return "1"
	}
	return "1;" + colour
}

// DetectDepth guesses a terminal's colours from its environment. SSH seldom
// forwards COLORTERM, so 256 is the usual answer.
func DetectDepth(getenv func(string) string) palette.Depth {
	term, colorTerm := getenv("TERM"), getenv("COLORTERM")
	switch {
	case getenv("NO_COLOR") != "", term == "dumb", strings.HasPrefix(term, "vt"), strings.HasSuffix(term, "-mono"):
		return palette.None
	case colorTerm == "truecolor", colorTerm == "24bit", strings.HasSuffix(term, "-direct"):
		return palette.True
	case term == "linux", term == "ansi", term == "rxvt", strings.HasSuffix(term, "-color"), strings.HasSuffix(term, "-16color"):
		return palette.Basic
	}
	return palette.Indexed
}

// LooksLight reports whether the environment says that the background is light.
func LooksLight(getenv func(string) string) bool {
	colours := getenv("COLORFGBG")
	return strings.HasSuffix(colours, ";15") || strings.HasSuffix(colours, ";7")
}
