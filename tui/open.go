package tui

import (
	"os"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/logbook"
)

const openLabel = ": "

func (m *model) askWhatToOpen() {
	m.prompt = &prompt{label: openLabel, hint: "a hash, a link, or a disclosure's file; esc cancels", submit: func(text string) tea.Cmd {
		if _, err := os.Stat(strings.TrimSpace(text)); err != nil {
			return m.openText(text)
		}
		return m.openProofFile(strings.TrimSpace(text))
	}}
}

// paste goes into the prompt if that is open, and otherwise is something to open. It is never keys.
func (m *model) paste(text string) tea.Cmd {
	if m.prompt == nil || (m.prompt.label == openLabel && strings.HasPrefix(strings.TrimSpace(text), "{")) {
		return m.openText(text)
	}
	m.prompt.edit(tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune(strings.Join(strings.Fields(text), " "))})
	return nil
}

func (m *model) openText(text string) tea.Cmd {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return m.openProof(flight.ParseProof([]byte(text)))
	}
	hash, chainID, ok := chains.ParseTx(text)
	if !ok {
		m.message = "that is not a transaction (0x and 64 hex digits, or an explorer link), nor a disclosure or its file"
		return nil
	}
	m.prompt, m.message = nil, ""
	return m.investigate(hash, chainID)
}

func (m *model) openProofFile(path string) tea.Cmd {
	// A pipe or a device would block the console, and - is its own keyboard.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || path == "-" {
		m.message = path + " is not a disclosure's file"
		return nil
	}
	return m.openProof(logbook.ReadProof(path))
}
