package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/paint"
	"github.com/reckon/reckon/internal/report"
	"github.com/reckon/reckon/internal/show"
	"github.com/reckon/reckon/internal/store"
)

func checkCommand(flags *shared) *cobra.Command {
	var own reconciling
	cmd := &cobra.Command{
		Use:   "check RECORD...",
		Short: "Reconcile records with the chain, and report",
		Long: "Reconcile records with the chain, and report.\n\n" +
			"Exit codes: 0 nothing diverges; 1 a divergence; 2 bad usage or unreadable input;\n" +
			"3 no divergence, but an execution is unchecked, a line was rejected or a sweep failed.",
		Example: "  reckon check agent.jsonl --rpc https://… --json\n  reckon check --sweep --agent 0x… --from-block 48000000 --rpc https://…",
		RunE: func(cmd *cobra.Command, records []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if err := explainMissing(cmd, records); err != nil {
				return err
			}
			if len(records) == 0 {
				records = c.Records
			}
			return withStore(c.Home, func(s *store.Store) error {
				return check(cmd.Context(), c, own.options(cmd, c, s, records), *flags, own, "")
			})
		},
	}
	own.register(cmd, "also look for actions that the record lacks")
	return cmd
}

// check reconciles once, writes the report, and returns its exit code as the error.
func check(ctx context.Context, c *config.Config, o engine.Options, flags shared, own reconciling, notice string) error {
	failOn, err := own.verdicts()
	if err != nil {
		return err
	}
	if len(o.Records) == 0 && (!o.Sweep || len(o.Policy.Agents) == 0) {
		return errors.New("there is no record to check: name one, as in reckon check agent.jsonl --rpc URL, or try reckon demo\n" +
			"to list a wallet's actions without a record, pass --sweep --agent ADDRESS")
	}
	e, err := engine.New(o)
	if err != nil {
		return err
	}
	defer e.Close()

	stop := showProgress(e, painterFor(c, os.Stderr))
	s, err := e.Check(ctx)
	stop()
	if err != nil {
		return err
	}
	if o.Sweep && len(s.Sweeps) == 0 {
		warn("nothing was swept: neither the record nor --agent names an agent")
	}
	if flags.json {
		warnOfGaps(s)
		err = report.JSON(os.Stdout, s, notice)
	} else {
		err = report.Plain{Painter: painterFor(c, os.Stdout), Notice: notice, All: own.all}.Write(os.Stdout, s)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return exitCode(report.ExitCode(s, failOn))
}

// warnOfGaps tells a person what a script reading the JSON might not.
func warnOfGaps(s *engine.Snapshot) {
	for _, ep := range s.Endpoints {
		if ep.Error != "" || ep.Public {
			warn(report.Endpoint(ep))
		}
	}
	for _, problem := range s.Problems {
		warn(problem)
	}
	if len(s.Rejected) > 0 {
		warn(show.Count(len(s.Rejected), "line") + " rejected, first " + report.Rejection(s.Rejected[0]))
	}
}

// showProgress draws a bar on stderr, if that is a terminal, until stop is called.
func showProgress(e *engine.Engine, p paint.Painter) (stop func()) {
	if !isTerminal(os.Stderr) {
		return func() {}
	}
	quit, done := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(done)
		ticker := time.NewTicker(100 * time.Millisecond)
		defer ticker.Stop()
		for last := ""; ; {
			if line := p.Paint(progress(e.Snapshot(), widthOf(os.Stderr))); line != last {
				fmt.Fprint(os.Stderr, eraseLine+line)
				last = line
			}
			select {
			case <-ticker.C:
			case <-quit:
				fmt.Fprint(os.Stderr, eraseLine)
				return
			}
		}
	}()
	return func() {
		close(quit)
		<-done
	}
}

func progress(s *engine.Snapshot, width int) paint.Line {
	const cells = 24
	total := len(s.Rows)
	checked := total - s.Waiting
	filled := cells * checked / max(total, 1)
	doing := fmt.Sprintf("%s of %s checked", show.Number(checked), show.Number(total))
	switch {
	case s.Loading:
		doing = "reading"
	case s.Waiting == 0 && len(s.Sweeps) > 0 && s.Sweeps[0].Span != nil:
		doing = "swept to block " + show.Number(s.Sweeps[0].Span.To)
	}
	return paint.Join(paint.Text.S(strings.Repeat("━", filled)), paint.Rule.S(strings.Repeat("─", cells-filled)), paint.Muted.S(" "+doing)).Clip(width - 1)
}
