package tui

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/tui/internal/canvas"
)

const (
	// backgroundQuery is OSC 11.
	backgroundQuery = "\x1b]11;?\x1b\\"
	// bubbletea delivers the reply as keys, between these two.
	replyStart, replyEnd = "alt+]", "alt+\\"
	replyPrefix          = "11;rgb"
	maxReply             = 40
	// replyWait is how long a reply may take, over a slow link.
	replyWait = time.Second
)

// A themeSwitch picks the theme that suits the terminal's background. Nothing waits for the
// terminal's answer: one that has an answer types it, and the theme changes when it arrives.
type themeSwitch struct {
	canvas      *canvas.Canvas
	dark, light palette.Theme
	// automatic is false if the operator has named a theme.
	automatic bool

	// replyDue is zero unless the terminal has been asked, and has yet to answer.
	replyDue time.Time
	inReply  bool
	reply    string
}

func newThemeSwitch(c *canvas.Canvas, o Options) *themeSwitch {
	t := &themeSwitch{canvas: c, dark: o.Dark, light: o.Light, automatic: o.AskBackground}
	t.set(o.StartLight)
	return t
}

func (t *themeSwitch) set(light bool) {
	look := t.canvas.Look()
	look.Theme = t.dark
	if light {
		look.Theme = t.light
	}
	t.canvas.SetLook(look)
}

// askTerminal is nil if the answer would change nothing.
func (t *themeSwitch) askTerminal() tea.Cmd {
	if !t.automatic || t.canvas.Look().Depth == palette.None {
		return nil
	}
	t.replyDue = time.Now().Add(replyWait)
	return func() tea.Msg {
		_, _ = io.WriteString(os.Stdout, backgroundQuery) // without an answer the first theme stays
		return nil
	}
}

// quit waits for a reply that may be on its way, which would otherwise be typed at the shell's prompt.
func (t *themeSwitch) quit() tea.Cmd {
	if wait := time.Until(t.replyDue); wait > 0 {
		return tea.Tick(wait, func(time.Time) tea.Msg { return tea.QuitMsg{} })
	}
	return tea.Quit
}

// take reports whether a key is part of the terminal's reply.
func (t *themeSwitch) take(k tea.KeyMsg) bool {
	name := k.String()
	switch {
	case name == replyStart:
		t.inReply = true
		t.reply = ""
	case !t.inReply:
	case name == replyEnd || name == "ctrl+g" || name == "esc":
		t.inReply = false
		t.replyDue = time.Time{}
		if light, ok := isLight(t.reply); ok && t.automatic {
			t.set(light)
		}
		return true
	case k.Type == tea.KeyRunes && len(t.reply) < maxReply:
		t.reply += name
		t.inReply = strings.HasPrefix(t.reply, replyPrefix) || strings.HasPrefix(replyPrefix, t.reply)
	default:
		t.inReply = false
	}
	return t.inReply
}

// isLight reads "11;rgb:rrrr/gggg/bbbb", where each part has one to four digits.
func isLight(reply string) (light, ok bool) {
	_, colour, _ := strings.Cut(reply, ":")
	parts := strings.Split(colour, "/")
	if len(parts) < 3 {
		return false, false
	}
	var luma float64
	for i, weight := range []float64{0.299, 0.587, 0.114} {
		digits := parts[i]
		var level uint16
		if _, err := fmt.Sscanf(digits, "%x", &level); err != nil || len(digits) > 4 {
			return false, false
		}
		full := int(1)<<(4*len(digits)) - 1
		luma += weight * float64(level) / float64(full)
	}
	return luma > 0.5, true
}
