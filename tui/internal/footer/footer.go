// Package footer is the bottom of the screen: a view's keys, or else a message and a line being typed.
package footer

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/tui/internal/canvas"
)

const maxMessageLines = 4

// Model is what covers the keys.
type Model struct {
	// Message stays until the next key.
	Message string
	// Prompt is nil while nothing is being typed.
	Prompt *Prompt
}

// Clear uncovers the keys.
func (m *Model) Clear() { *m = Model{} }

// Press gives a key to the open prompt. Every letter is text, q too.
func (m *Model) Press(k tea.KeyMsg) {
	p := m.Prompt
	switch k.Type {
	case tea.KeyEsc:
		m.Prompt = nil
		if p.OnCancel != nil {
			p.OnCancel()
		}
	case tea.KeyEnter, tea.KeyCtrlJ:
		p.OnSubmit(p.Text())
	default:
		p.edit(k)
	}
}

// Draw takes as many lines as the message needs.
func (m *Model) Draw(c *canvas.Canvas, hints []key.Binding, width int) canvas.Block {
	lines := paint.Shorten(paint.Text.Wrap(m.Message, width), maxMessageLines, width)
	if m.Prompt != nil {
		lines = append(lines, m.Prompt.line(width))
	}
	if len(lines) == 0 {
		return c.KeyHints(hints, width)
	}
	return c.Lines(lines...)
}
