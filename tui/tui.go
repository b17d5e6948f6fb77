// Package tui is reckon's console. It shows the engine's snapshots, and holds no rules of its own.
//
// The root model only routes. Each screen is a package under internal that implements view.View,
// and is registered in views.go.
package tui

import (
	"context"
	"errors"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/palette"
	"github.com/reckon/reckon/tui/internal/guard"
	"github.com/reckon/reckon/tui/internal/noquery"
)

func init() { noquery.Restore() }

// Options say how the console looks.
type Options struct {
	Dark, Light palette.Theme
	Depth       palette.Depth
	// StartLight picks the first theme. With AskBackground, the terminal's answer replaces it.
	StartLight, AskBackground bool
	ASCII                     bool
	// Filter is the one to start with. Names are those that it may use.
	Filter string
	Names  map[common.Address]string
	// Span is the flags that chose how far back a wallet is followed.
	Span string
	// Notice stays in the title.
	Notice string
	// Open, if it has a hash, is investigated at once, and Proof, if set, verified.
	Open  investigator.Inquiry
	Proof flight.Proof
	// Hub, if set, is in the Flight view. AtHub starts there.
	Hub   *hub.Client
	AtHub bool
	// Model is the analyst's.
	Model llm.Settings

	// Run sets these, for a real terminal.
	checkGap   time.Duration
	canSuspend bool
	// now is the clock. Only tests set it.
	now func() time.Time
}

// Run shows the console on the process's terminal until the operator quits or ctx ends.
func Run(ctx context.Context, s source, options Options) error {
	options.checkGap = 90 * time.Millisecond
	options.canSuspend = guard.CanSuspend()
	ctx, cancel := context.WithCancel(ctx)
	m := newModel(ctx, s, options)
	defer m.ui.Jobs.Wait()
	defer cancel()

	// Mouse capture stays off, so that text can be selected.
	// If standard input is a record, bubbletea takes the keys from the terminal itself.
	program := tea.NewProgram(m, tea.WithAltScreen(), tea.WithoutSignalHandler())
	go func() {
		<-ctx.Done()
		program.Quit()
	}()
	stopGuard := guard.Start(os.Stdout)
	_, err := program.Run()
	stopGuard()
	if errors.Is(err, tea.ErrInterrupted) || ctx.Err() != nil {
		return nil //nolint:nilerr // being told to stop is no failure
	}
	return err
}
