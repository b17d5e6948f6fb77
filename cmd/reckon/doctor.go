package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/app/doctor"
	"github.com/reckon/reckon/internal/render/report"
)

func doctorCommand(flags *shared) *cobra.Command {
	var own equipping
	cmd := &cobra.Command{
		Use:   "doctor [RECORD...]",
		Short: "Test the endpoints, the record, the store, the terminal and an agent's set-up",
		Long: "Test the endpoints, the record, the store and the terminal, and give each problem's remedy.\n" +
			"Where an agent has them, also test its brain, its key, its wallet's funding and its policy.\n" +
			"Exits 3 if something would keep executions from being checked, and 0 for warnings alone.",
		RunE: func(cmd *cobra.Command, records []string) error {
			flags.settings.Relearn = true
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
			terminal := doctor.Terminal{Attached: isTerminal(os.Stdout), Depth: depthOf(c), Getenv: os.Getenv}
			terminal.Width, terminal.Height, _ = term.GetSize(int(os.Stdout.Fd())) // 0 without a terminal
			findings := doctor.Examine(cmd.Context(), c, records, own.equipment(cmd.Context(), c), terminal, time.Now())
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if flags.json {
				err = report.WriteValue(os.Stdout, findings)
			} else {
				_, err = fmt.Print(painterFor(c, os.Stdout).Lines(findings.Lines()))
			}
			if err == nil && !findings.OK {
				return exitCode(report.ExitUnchecked)
			}
			return err
		},
	}
	flags.registerReading(cmd)
	own.register(cmd, flags)
	return cmd
}

// equipment leaves out a part that is simply not set up, unless a flag shows that an agent is wanted.
func (f *equipping) equipment(ctx context.Context, c *config.Config) doctor.Equipment {
	q := doctor.Equipment{Wanted: *f != equipping{}, Policy: f.policyPath()}
	q.Brain, q.BrainErr = f.findBrain(c)
	if errors.Is(q.BrainErr, errNoBrain) && !q.Wanted {
		q.Brain, q.BrainErr = nil, nil
	}
	q.Executor, q.ExecutorErr = f.findExecutor(ctx, c)
	if _, keyless := q.Executor.(agent.Onlooker); keyless || errors.Is(q.ExecutorErr, errNoWallet) {
		q.Executor, q.ExecutorErr = nil, nil
		if q.Wanted {
			q.ExecutorErr = errNoWallet
		}
	}
	return q
}
