package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/flight/stepcheck"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/reconcile/record"
	"github.com/reckon/reckon/tui"
	"golang.org/x/sync/errgroup"
)

// interactive reports whether there is a terminal to draw on and to take keys from.
func interactive(flags shared, records ...string) bool {
	if flags.json || !isTerminal(os.Stdout) {
		return false
	}
	if !slices.Contains(records, record.Stdin) {
		return isTerminal(os.Stdin)
	}
	keyboard, err := os.Open("/dev/tty")
	return err == nil && keyboard.Close() == nil && !isTerminal(os.Stdin)
}

// consoleParts are what the console's views draw on.
type consoleParts struct {
	*engine.Engine
	*investigator.Investigator
	*stepcheck.Checker
}

// console runs the engine, and any other work, for as long as the console is open.
func console(
	ctx context.Context, c *config.Config, o engine.Options, settings forensics.Options, look tui.Options,
	beside ...func(context.Context) error,
) error {
	// A console holds every result for as long as it is open, and mostly waits, so it trades processor time for memory.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	o.Risks = true
	e, inv, err := investigator.WithEngine(o, settings)
	if err != nil {
		return err
	}
	defer e.Close()
	noteOpening(c, o, e.Snapshot())
	// Even under nohup, a console is of no use once its terminal has gone.
	ctx, cancel := signal.NotifyContext(ctx, syscall.SIGHUP)
	group, ctx := errgroup.WithContext(ctx)
	for _, work := range append(beside, e.Follow) {
		group.Go(func() error { return work(ctx) })
	}
	look.Dark = c.Dark
	look.Light = c.Light
	look.Depth = depthOf(c)
	look.StartLight = startsLight(c)
	look.AskBackground = c.Theme == "auto"
	look.ASCII = c.ASCII
	look.Names = o.Policy.Names
	look.Hub = c.Hub
	look.Model = c.Model
	checker := &stepcheck.Checker{Pool: o.Pool, Policy: o.Policy, EAS: c.EAS}
	err = tui.Run(ctx, consoleParts{e, inv, checker}, look)
	cancel()
	return errors.Join(err, group.Wait())
}
