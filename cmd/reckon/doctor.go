package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reckon/reckon/internal/doctor"
	"github.com/reckon/reckon/internal/report"
)

func doctorCommand(flags *shared) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor [RECORD...]",
		Short: "Test the endpoints, the record, the store and the terminal",
		Long: "Test the endpoints, the record, the store and the terminal, and give each problem's remedy.\n" +
			"Exits 3 if something would keep executions from being checked, and 0 for warnings alone.",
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
			terminal := doctor.Terminal{Attached: isTerminal(os.Stdout), Depth: depthOf(c), Getenv: os.Getenv}
			terminal.Width, terminal.Height, _ = term.GetSize(int(os.Stdout.Fd())) // 0 without a terminal
			findings := doctor.Examine(cmd.Context(), c, records, terminal, time.Now())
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
	return cmd
}
