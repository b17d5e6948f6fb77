package canvas

import (
	"strings"

	"github.com/charmbracelet/lipgloss"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/palette"
)

// A Block is lines that have been sanitised and styled. The zero value has none.
//
// lipgloss measures every line each time that it is given a block, which is most of a frame's cost.
// So it does what needs a width, and blocks are stacked and cut as plain slices.
type Block struct{ lines []string }

// blockOf takes what lipgloss has drawn.
func blockOf(text string) Block { return Block{strings.Split(text, "\n")} }

func (b Block) text() string { return strings.Join(b.lines, "\n") }

// Height is the number of lines.
func (b Block) Height() int { return len(b.lines) }

// Fit cuts or pads the block to exactly a height.
func (b Block) Fit(height int) Block {
	lines := make([]string, max(height, 0))
	copy(lines, b.lines)
	return Block{lines}
}

// Lines styles lines. Each run is styled once, so that a changed line costs few bytes.
func (c *Canvas) Lines(lines ...paint.Line) Block {
	styled := make([]string, len(lines))
	for i, line := range lines {
		var text strings.Builder
		for _, run := range line.Runs() {
			text.WriteString(strings.Repeat(" ", run.Indent))
			codes := c.codesOf(run.Style)
			text.WriteString(codes.before)
			text.WriteString(c.glyphs(run.Text))
			text.WriteString(codes.after)
		}
		styled[i] = text.String()
	}
	return Block{styled}
}

// Column is lines that are clipped or padded to exactly a width.
func (c *Canvas) Column(lines []paint.Line, width int) Block {
	clipped := make([]paint.Line, len(lines))
	for i, line := range lines {
		clipped[i] = line.Clip(width)
	}
	return c.Widen(c.Lines(clipped...), width)
}

// Widen pads a block on the right, to at least a width. An empty block gains a line.
func (c *Canvas) Widen(b Block, width int) Block {
	return blockOf(c.renderer.PlaceHorizontal(width, lipgloss.Left, b.text()))
}

// Stack puts blocks one under another.
func Stack(blocks ...Block) Block {
	var lines []string
	for _, b := range blocks {
		lines = append(lines, b.lines...)
	}
	return Block{lines}
}

// Beside puts blocks side by side, with their tops level.
func Beside(blocks ...Block) Block {
	texts := make([]string, len(blocks))
	for i, b := range blocks {
		texts[i] = b.text()
	}
	return blockOf(lipgloss.JoinHorizontal(lipgloss.Top, texts...))
}

// SplitWidth is the width of what [Canvas.Split] puts between its panes.
const SplitWidth = 3

// Split puts two panes side by side, with a border between them.
func (c *Canvas) Split(left, right Block) Block {
	// The border is drawn round an empty column, so that neither pane is measured for it.
	border := c.border().BorderLeft(true).Margin(0, 1).Height(max(left.Height(), right.Height()))
	return Beside(left, blockOf(border.Render()), right)
}

// UnderBorder puts a border of a width above a block.
func (c *Canvas) UnderBorder(b Block, width int) Block {
	return blockOf(c.border().BorderTop(true).Render(c.Widen(b, width).text()))
}

// border is a style with our borders, none of whose sides is yet switched on.
func (c *Canvas) border() lipgloss.Style {
	lines := lipgloss.Border{Top: c.glyphs("─"), Left: c.glyphs("│")}
	return c.renderer.NewStyle().Border(lines, false).BorderForeground(c.colour(palette.Rule))
}
