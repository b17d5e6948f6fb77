// Package canvas styles and lays out the console's screen with lipgloss.
//
// lipgloss passes escape sequences through, so no view gives it a string. A [Block] can be made only from
// [paint.Line] values, which are sanitised as they are built, or from key bindings, which are sanitised here.
package canvas

import (
	"io"
	"strconv"
	"strings"

	"github.com/charmbracelet/lipgloss"
	"github.com/muesli/termenv"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/palette"
)

// Look is what the terminal can show, and in which colours.
type Look struct {
	Theme palette.Theme
	Depth palette.Depth
	// ASCII is for terminals that lack the other glyphs, or draw them two cells wide.
	ASCII bool
}

// A Canvas draws for one terminal.
type Canvas struct {
	look     Look
	renderer *lipgloss.Renderer
	codes    map[paint.Style]codes
	escapes  *strings.Replacer
}

// New returns a canvas that asks the terminal nothing.
func New(look Look) *Canvas {
	c := &Canvas{renderer: lipgloss.NewRenderer(io.Discard)}
	c.SetLook(look)
	return c
}

// Look is the one in use.
func (c *Canvas) Look() Look { return c.look }

// SetLook applies to all that is drawn from now on.
func (c *Canvas) SetLook(look Look) {
	c.look = look
	c.codes = map[paint.Style]codes{}
	c.escapes = escapeFixes(look)
	c.renderer.SetColorProfile(profile(look.Depth))
}

// profile is chosen here because lipgloss's own guess drops bold and reverse video with the colours.
func profile(depth palette.Depth) termenv.Profile {
	switch depth {
	case palette.True:
		return termenv.TrueColor
	case palette.Indexed:
		return termenv.ANSI256
	}
	return termenv.ANSI
}

// style is the lipgloss form of one of paint's styles.
func (c *Canvas) style(s paint.Style) lipgloss.Style {
	style := c.renderer.NewStyle().Bold(s.Bold())
	switch {
	case !s.Fill():
		return style.Foreground(c.colour(s.Role()))
	case c.look.Depth == palette.None:
		return style.Reverse(true)
	}
	return style.Foreground(c.colour(palette.Ink)).Background(c.colour(s.Role()))
}

// codes are the escape sequences that lipgloss puts round text in a style.
type codes struct{ before, after string }

// codesOf asks lipgloss once for each style. A frame has hundreds of runs, and rendering each doubles its cost.
func (c *Canvas) codesOf(s paint.Style) codes {
	known, ok := c.codes[s]
	if !ok {
		const sample = "x"
		known.before, known.after, _ = strings.Cut(c.style(s).Render(sample), sample)
		c.codes[s] = known
	}
	return known
}

// colour is the palette's own choice at this depth. lipgloss is never left to round one,
// because the palette's distances hold only for those exact colours.
func (c *Canvas) colour(role palette.Role) lipgloss.TerminalColor {
	theme, depth := c.look.Theme, c.look.Depth
	switch depth {
	case palette.True:
		return lipgloss.Color(theme.RGB(role, depth).String())
	case palette.Indexed:
		return lipgloss.Color(strings.TrimPrefix(theme.SGR(role, depth, false), "38;5;"))
	case palette.Basic:
		return basicColour(theme.SGR(role, depth, false))
	}
	return lipgloss.NoColor{}
}

// basicColour turns a foreground code into one of the 16 colours. Any other code means the terminal's own colour.
func basicColour(sgr string) lipgloss.TerminalColor {
	code, _ := strconv.Atoi(sgr)
	switch {
	case code >= 30 && code <= 37:
		return lipgloss.ANSIColor(code - 30)
	case code >= 90 && code <= 97:
		return lipgloss.ANSIColor(code - 90 + 8)
	}
	return lipgloss.NoColor{}
}

// glyphs is text as this terminal can show it.
func (c *Canvas) glyphs(text string) string {
	if c.look.ASCII {
		return paint.ToASCII(text)
	}
	return text
}
