package tui

import (
	"fmt"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
)

// askBackground is OSC 11. Nothing waits for its answer: a terminal that has one
// types it, and the theme changes when it arrives.
const askBackground = "\x1b]11;?\x1b\\"

const (
	replyPrefix = "11;rgb"
	maxReply    = 40
)

// A backgroundReply picks the answer out of the keys, which is how bubbletea delivers it.
type backgroundReply struct {
	open bool
	text string
}

// feed reports whether the key was part of the reply, and at its end whether the background is light.
func (b *backgroundReply) feed(k tea.KeyMsg) (taken bool, light *bool) {
	switch name := k.String(); {
	case name == "alt+]":
		b.open, b.text = true, ""
		return true, nil
	case !b.open:
		return false, nil
	case name == "alt+\\" || name == "ctrl+g" || name == "esc":
		b.open = false
		return true, isLight(b.text)
	case k.Type == tea.KeyRunes && len(b.text) < maxReply:
		b.text += name
		b.open = strings.HasPrefix(b.text, replyPrefix) || strings.HasPrefix(replyPrefix, b.text)
		return b.open, nil
	}
	b.open = false
	return false, nil
}

// isLight reads "11;rgb:rrrr/gggg/bbbb", where each part has one to four digits.
func isLight(reply string) *bool {
	_, colour, _ := strings.Cut(reply, ":")
	parts := strings.Split(colour, "/")
	if len(parts) < 3 {
		return nil
	}
	var luma float64
	for i, weight := range []float64{0.299, 0.587, 0.114} {
		var level uint16
		if _, err := fmt.Sscanf(parts[i], "%x", &level); err != nil || len(parts[i]) > 4 {
			return nil
		}
		luma += weight * float64(level) / float64(int(1)<<(4*len(parts[i]))-1)
	}
	return new(luma > 0.5)
}
