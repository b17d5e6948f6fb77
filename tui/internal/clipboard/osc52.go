package clipboard

import (
	"context"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// send writes OSC 52. Nothing acknowledges it, so the text may still not arrive.
func send(ctx context.Context, terminal io.Writer, text string) error {
	localTmux := os.Getenv("TMUX") != ""
	sequence := ansi.SetSystemClipboard(text)
	if localTmux || strings.HasPrefix(os.Getenv("TERM"), "tmux") {
		// tmux takes the plain form with set-clipboard on, and the wrapped one with allow-passthrough on.
		sequence += ansi.TmuxPassthrough(sequence)
	}
	if _, err := io.WriteString(terminal, sequence); err != nil {
		return err
	}
	if localTmux {
		loadTmuxBuffer(ctx, text)
	}
	return nil
}

// loadTmuxBuffer asks tmux directly, because by default it takes neither sequence.
func loadTmuxBuffer(ctx context.Context, text string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	tmux := exec.CommandContext(ctx, "tmux", "load-buffer", "-w", "-")
	tmux.Stdin = strings.NewReader(text)
	_ = tmux.Run() // one before 3.2 cannot, and has the sequences to go by
}
