package canvas

import (
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/palette"
)

// Frame is a block as it is sent to a window of a width, with a margin at each side.
// bubbletea sends each changed line whole, so the padding at the end of a line is dropped.
func (c *Canvas) Frame(b Block, width, margin int) string {
	indent := strings.Repeat(" ", margin)
	lines := make([]string, b.Height())
	for i, line := range b.lines {
		line = strings.TrimRight(indent+c.escapes.Replace(line), " ")
		lines[i] = c.clip(line, width-margin)
	}
	return strings.Join(lines, "\n")
}

// clip measures as paint does. lipgloss counts a joined emoji as one glyph, and a
// terminal that draws its parts one by one would wrap a line that lipgloss thinks fits.
func (c *Canvas) clip(line string, width int) string {
	for keep := width; keep >= 0 && paint.Cells(ansi.Strip(line)) > width; keep-- {
		line = ansi.Truncate(line, keep, c.glyphs("…"))
	}
	return line
}

// escapeFixes shortens the reset that lipgloss writes after every run, and corrects its truecolor.
// It converts a colour through floating point, and so writes some levels one too low: 148 as 147.
func escapeFixes(look Look) *strings.Replacer {
	pairs := []string{"\x1b[0m", ansi.ResetStyle}
	if look.Depth != palette.True {
		return strings.NewReplacer(pairs...)
	}
	fix := func(written, exact string) {
		pairs = append(pairs, "\x1b["+written+"m", "\x1b["+exact+"m")
	}
	colour := func(role palette.Role, background bool) (written, exact string) {
		rgb := look.Theme.RGB(role, palette.True)
		return termenv.RGBColor(rgb.String()).Sequence(background), rgb.SGR(palette.True, background)
	}
	ink, exactInk := colour(palette.Ink, false)
	for role := range palette.Ink {
		text, exactText := colour(role, false)
		fill, exactFill := colour(role, true)
		fix(text, exactText)
		fix("1;"+text, "1;"+exactText)
		fix(ink+";"+fill, exactInk+";"+exactFill)
	}
	return strings.NewReplacer(pairs...)
}
