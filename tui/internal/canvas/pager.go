package canvas

import (
	"github.com/charmbracelet/bubbles/viewport"
)

// A Pager is a window that scrolls over a block.
type Pager struct {
	// Its width stays 0, so that it neither wraps nor cuts lines that are already laid out.
	viewport viewport.Model
}

// Set gives the pager its content and its height, and keeps its place if it can.
func (p *Pager) Set(content Block, height int) {
	offset := p.viewport.YOffset
	p.viewport.Height = height
	p.viewport.SetContent(content.text)
	p.viewport.SetYOffset(offset)
}

// Rewind goes to the top.
func (p *Pager) Rewind() { p.viewport.GotoTop() }

// Scroll moves the window to the line that move returns.
func (p *Pager) Scroll(move func(from, last int) int) {
	last := p.viewport.TotalLineCount() - p.viewport.Height
	p.viewport.SetYOffset(move(p.viewport.YOffset, last))
}

// Window is what is in view.
func (p *Pager) Window() Block { return Block{p.viewport.View(), p.viewport.Height} }

// Below is the number of lines under the window.
func (p *Pager) Below() int {
	return max(0, p.viewport.TotalLineCount()-p.viewport.YOffset-p.viewport.Height)
}
