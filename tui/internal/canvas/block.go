package canvas

import (
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/palette"
)

// A Block is lines that have been sanitised and styled. The zero value has none.
type Block struct {
	text   string
	height int
}

// Height is the number of lines.
func (b Block) Height() int { return b.height }

// Lines styles lines. Each run is styled once, so that a changed line costs few bytes.
func (c *Canvas) Lines(lines ...paint.Line) Block {
	var text strings.Builder
	for i, line := range lines {
		if i > 0 {
			text.WriteByte('\n')
		}
		for _, run := range line.Runs() {
			text.WriteString(strings.Repeat(" ", run.Indent))
			text.WriteString(c.style(run.Style).Render(c.glyphs(run.Text)))
		}
	}
	return Block{text.String(), len(lines)}
}

// Column is lines that are clipped or padded to exactly a width.
func (c *Canvas) Column(lines []paint.Line, width int) Block {
	clipped := make([]paint.Line, len(lines))
	for i, line := range lines {
		clipped[i] = line.Clip(width)
	}
	return c.Widen(c.Lines(clipped...), width)
}

// Widen pads a block on the right, to at least a width.
func (c *Canvas) Widen(b Block, width int) Block {
	return Block{c.renderer.PlaceHorizontal(width, lipgloss.Left, b.text), b.height}
}

// Fit cuts or pads a block to exactly a height.
func (c *Canvas) Fit(b Block, height int) Block {
	if height <= 0 {
		return Block{}
	}
	if height == b.height {
		return b
	}
	return Block{c.renderer.NewStyle().Height(height).MaxHeight(height).Render(b.text), height}
}

// Stack puts blocks one under another.
func Stack(blocks ...Block) Block {
	var texts []string
	height := 0
	for _, b := range blocks {
		if b.height > 0 {
			texts = append(texts, b.text)
			height += b.height
		}
	}
	return Block{lipgloss.JoinVertical(lipgloss.Left, texts...), height}
}

// Beside puts blocks side by side, with their tops level.
func Beside(blocks ...Block) Block {
	var texts []string
	height := 0
	for _, b := range blocks {
		texts = append(texts, b.text)
		height = max(height, b.height)
	}
	return Block{lipgloss.JoinHorizontal(lipgloss.Top, texts...), height}
}

// SplitWidth is the width of what [Canvas.Split] puts between its panes.
const SplitWidth = 3

// Split puts two panes side by side, with a border between them.
func (c *Canvas) Split(left, right Block) Block {
	height := max(left.height, right.height)
	pane := c.border().BorderLeft(true).MarginLeft(1).PaddingLeft(1).Height(height)
	return Beside(left, Block{pane.Render(right.text), height})
}

// UnderBorder puts a border of a width above a block.
func (c *Canvas) UnderBorder(b Block, width int) Block {
	pane := c.border().BorderTop(true)
	return Block{pane.Render(c.Widen(b, width).text), max(1, b.height) + 1}
}

// border is a style with our borders, none of whose sides is yet switched on.
func (c *Canvas) border() lipgloss.Style {
	lines := lipgloss.Border{Top: c.glyphs("─"), Left: c.glyphs("│")}
	return c.renderer.NewStyle().Border(lines, false).BorderForeground(c.colour(palette.Rule))
}

// Indent puts a margin on the left of a block.
func (c *Canvas) Indent(b Block, margin int) Block {
	return Block{c.renderer.NewStyle().MarginLeft(margin).Render(b.text), b.height}
}
