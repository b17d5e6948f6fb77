// Package clipboard copies to the operator's own machine, through the terminal.
package clipboard

import (
	"context"
	"io"
	"os/exec"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// Max is about the most that terminals take.
const Max = 70_000

// Send writes OSC 52. Nothing acknowledges it, so the text may still not arrive.
func Send(ctx context.Context, terminal io.Writer, getenv func(string) string, text string) error {
	sequence := ansi.SetSystemClipboard(text)
	if term := getenv("TERM"); getenv("TMUX") != "" || strings.HasPrefix(term, "tmux") {
		// tmux takes the plain form with set-clipboard on, and the wrapped one with allow-passthrough on.
		sequence += ansi.TmuxPassthrough(sequence)
	}
	if _, err := io.WriteString(terminal, sequence); err != nil || getenv("TMUX") == "" {
		return err
	}
	// By default it has neither, but a tmux on this machine can be asked outright.
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	tmux := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
	tmux.Stdin = strings.NewReader(text)
	_ = tmux.Run() // one before 3.2 cannot, and has the sequences to go by
	return nil
}
