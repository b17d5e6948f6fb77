package view

import (
	"context"
	"time"

	"github.com/reckon/reckon/tui/internal/canvas"
	"github.com/reckon/reckon/tui/internal/clipboard"
	"github.com/reckon/reckon/tui/internal/footer"
	"github.com/reckon/reckon/tui/internal/job"
	"github.com/reckon/reckon/tui/internal/keys"
)

// UI is the parts of the console that every view shares. It has nothing of the engine's.
type UI struct {
	Window Window
	Keys   *keys.Map
	Canvas *canvas.Canvas
	// Pager scrolls the page that is showing, and goes back to the top when the view changes.
	Pager     *canvas.Pager
	Footer    *footer.Model
	Router    *Router
	Jobs      *job.Runner
	Writes    *job.Queue
	Clipboard *clipboard.Clipboard
	// Folder is where files are written.
	Folder string
	Now    func() time.Time
}

// NewUI returns a console with no views. Its jobs end with ctx.
func NewUI(ctx context.Context, look canvas.Look) *UI {
	ui := &UI{
		Keys:   keys.New(),
		Canvas: canvas.New(look),
		Pager:  &canvas.Pager{},
		Footer: &footer.Model{},
		Jobs:   job.NewRunner(ctx),
		Folder: ".",
		Now:    time.Now,
	}
	ui.Router = &Router{onSwitch: ui.Pager.Rewind}
	ui.Writes = job.NewQueue(ui.Jobs)
	ui.Clipboard = clipboard.New(ctx, ui.Jobs, ui.Footer, ui.Keys)
	return ui
}

// Say shows a message in the footer until the next key.
func (ui *UI) Say(message string) { ui.Footer.Message = message }
