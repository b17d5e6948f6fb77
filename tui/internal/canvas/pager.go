package canvas

import (
	"github.com/charmbracelet/bubbles/viewport"
)

// A Pager is a window that scrolls over a block.
type Pager struct {
	// Its width stays 0, so that it neither wraps nor cuts lines that are already laid out.
	viewport viewport.Model
	// moves wait for the next Draw, so that a key need not lay the content out to learn its length.
	moves []Move
}

// A Move returns the line to scroll to, for a window of a height. The line is between 0 and last.
type Move func(from, last, height int) int

// Rewind goes to the top.
func (p *Pager) Rewind() {
	p.moves = nil
	p.viewport.GotoTop()
}

// Scroll moves the window.
func (p *Pager) Scroll(move Move) { p.moves = append(p.moves, move) }

// Draw returns the part of some content that is in view, and the number of lines below that.
func (p *Pager) Draw(content Block, height int) (window Block, below int) {
	last := max(0, content.Height()-height)
	offset := min(p.viewport.YOffset, last)
	for _, move := range p.moves {
		offset = move(offset, last, height)
	}
	p.moves = nil
	p.viewport.Height = height
	p.viewport.SetContent(content.text())
	p.viewport.SetYOffset(offset)
	return blockOf(p.viewport.View()).Fit(height), last - offset
}
