package tui

import (
	"github.com/charmbracelet/bubbles/key"
	tea "github.com/charmbracelet/bubbletea"
)

// input takes one read from the terminal: a paste, keys, or the answer about its background.
func (m *model) input(msg tea.KeyMsg) {
	if msg.Paste {
		m.opener.paste(string(msg.Runes))
		return
	}
	for _, k := range splitKeys(msg) {
		if !m.theme.take(k) && !m.quitting {
			m.press(k)
		}
	}
	if m.quitting {
		m.ui.Jobs.Run(m.theme.quit())
	}
}

// splitKeys undoes bubbletea's joining of keys that arrive in one read.
func splitKeys(msg tea.KeyMsg) []tea.KeyMsg {
	if name := msg.String(); name == replyStart || name == replyEnd {
		return []tea.KeyMsg{msg}
	}
	var split []tea.KeyMsg
	if msg.Alt {
		// Nothing is bound with alt, so this is esc and a key in one read.
		split = append(split, tea.KeyMsg{Type: tea.KeyEsc})
		msg.Alt = false
	}
	if msg.Type != tea.KeyRunes {
		return append(split, msg)
	}
	for _, r := range msg.Runes {
		split = append(split, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}})
	}
	return split
}

// press gives a key to the prompt, then to the global bindings, and then to the views.
func (m *model) press(k tea.KeyMsg) {
	ui := m.ui
	ui.Say("")
	m.selection.StopFollowing()
	// ctrl+c and ctrl+z work even in a prompt.
	forPrompt := ui.Footer.Prompt != nil && k.Type != tea.KeyCtrlC && k.Type != tea.KeyCtrlZ
	switch {
	case forPrompt:
		ui.Footer.Press(k)
	case key.Matches(k, ui.Keys.Quit):
		m.quitting = true
	case key.Matches(k, ui.Keys.Suspend):
		m.suspend()
	case key.Matches(k, ui.Keys.OpenPrompt):
		m.opener.ask()
	default:
		ui.Router.Press(k)
	}
}

func (m *model) suspend() {
	if !m.options.canSuspend {
		m.ui.Say("there is no shell behind this console to return to")
		return
	}
	m.ui.Jobs.Run(tea.Suspend)
}
