// Package tui is reckon's console. It shows the engine's snapshots, and holds no rules of its own.
package tui

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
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
	Open  engine.Inquiry
	Proof flight.Proof
	// Hub, if set, is in the Flight view. AtHub starts there.
	Hub   *hub.Client
	AtHub bool
	// Model is the analyst's.
	Model llm.Settings

	// folder is where files are written, and now the clock. Only tests set them.
	folder string
	now    func() time.Time
}

// source is the engine, as the console uses it.
type source interface {
	Snapshot() *engine.Snapshot
	Changed() <-chan struct{}
	Detail(row *engine.Row) *engine.Row
	Recheck(keys ...engine.Key)
	Acknowledge(subjects []triage.Subject, note string) error
	Reopen(subjects []triage.Subject) error
	Investigate(ctx context.Context, q engine.Inquiry) (*forensics.Report, error)
	OpenLab(ctx context.Context, q engine.Inquiry, r *forensics.Report) (*forensics.Lab, error)
	Investigation(key losses.Key) (*forensics.Report, error)
	Losses(rows []*engine.Row, title func(*engine.Row) string) *engine.Losses
	InvestigateAll(ctx context.Context, rows []*engine.Row, progress func())
	RetryTrades()
	Verify(ctx context.Context, p flight.Proof, onCheck func(flight.Check)) *flight.Report
	Verifier() flight.Verifier
}

// Run shows the console on the process's terminal until the operator quits or ctx ends.
func Run(ctx context.Context, s source, options Options) error {
	ctx, cancel := context.WithCancel(ctx)
	m := newModel(ctx, s, options)
	m.terminal, m.beat, m.canSuspend = os.Stdout, 90*time.Millisecond, guard.CanSuspend()
	defer m.working.Wait()
	defer cancel()
	if options.AskBackground && options.Depth != palette.None {
		m.askTerminal = func() tea.Msg {
			_, _ = io.WriteString(m.terminal, askBackground) // without an answer the first theme stays
			return nil
		}
	}
	// Mouse capture stays off, so that text can be selected.
	// If standard input is a record, bubbletea takes the keys from the terminal itself.
	program := tea.NewProgram(m, tea.WithAltScreen(), tea.WithoutSignalHandler())
	go func() {
		<-ctx.Done()
		program.Quit()
	}()
	restored := guard.Start(os.Stdout)
	_, err := program.Run()
	if restored(); err != nil && !errors.Is(err, tea.ErrInterrupted) && ctx.Err() == nil {
		return err
	}
	return nil
}
