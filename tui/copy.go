package tui

import (
	"os"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/tui/internal/clipboard"
)

// copy sends text to the clipboard, and says so with shown. It returns nil if the text is too long.
func (m *model) copy(text, shown string) tea.Cmd {
	if len(text) > clipboard.Max {
		m.message = "it is too long for a terminal's clipboard: " + m.keys.write.Help().Key + " writes it to a file"
		return nil
	}
	m.message = "sent " + shown + " to the clipboard"
	return func() tea.Msg {
		_ = clipboard.Send(m.ctx, m.terminal, os.Getenv, text) // a terminal that cannot be written to has gone
		return nil
	}
}
