package canvas

import (
	"slices"
	"strings"

	"github.com/charmbracelet/bubbles/help"
	"github.com/charmbracelet/bubbles/key"
	"github.com/charmbracelet/lipgloss"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
)

const hintSeparator = "  "

// KeyHints is bindings on one line. To fit a width it drops them from the end, but the last two
// say how to leave and how to learn more, and go only when nothing else is left.
func (c *Canvas) KeyHints(bindings []key.Binding, width int) Block {
	bindings = slices.Clone(bindings)
	for len(bindings) > 1 && hintsWidth(bindings) > width {
		drop := max(0, len(bindings)-3)
		bindings = slices.Delete(bindings, drop, drop+1)
	}
	hints := help.Model{
		ShortSeparator: hintSeparator,
		Styles: help.Styles{
			ShortKey:       c.sanitising(paint.Strong),
			ShortDesc:      c.sanitising(paint.Muted),
			ShortSeparator: c.renderer.NewStyle(),
		},
	}
	return blockOf(hints.ShortHelpView(bindings))
}

func hintsWidth(bindings []key.Binding) int {
	width := len(hintSeparator) * (len(bindings) - 1)
	for _, b := range bindings {
		width += paint.Cells(b.Help().Key + " " + b.Help().Desc)
	}
	return width
}

// KeyTable is bindings in two columns: the keys, and what they do.
func (c *Canvas) KeyTable(bindings []key.Binding) Block {
	table := help.Model{
		Styles: help.Styles{
			FullKey:       c.sanitising(paint.Text).MarginRight(1),
			FullDesc:      c.sanitising(paint.Muted),
			FullSeparator: c.renderer.NewStyle(),
		},
	}
	return blockOf(table.FullHelpView([][]key.Binding{bindings}))
}

// sanitising is a style for the components of bubbles, which take plain strings.
func (c *Canvas) sanitising(s paint.Style) lipgloss.Style {
	return c.style(s).Transform(func(text string) string {
		lines := strings.Split(text, "\n")
		for i, line := range lines {
			lines[i] = c.glyphs(safetext.Line(line))
		}
		return strings.Join(lines, "\n")
	})
}
