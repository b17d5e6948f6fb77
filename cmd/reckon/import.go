package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
)

func importCommand(flags *shared) *cobra.Command {
	var path, since string
	var ids []string
	from := &cobra.Command{
		Use:   "keeperhub [FILE]",
		Short: "Write a KeeperHub account's executions as a record",
		Long: "Write a KeeperHub account's executions as a record, to FILE or to standard output. " +
			"The key is KH_API_KEY.\n" +
			"Run again on the same FILE, it adds only what is new or has changed. Exits 3 if a run could not be had.",
		Example: examples("reckon import keeperhub runs.jsonl", "reckon import keeperhub --id 4b3qn7m2ydaoxv3iqd1df"),
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			im, err := newImport(c, since)
			if err != nil {
				return err
			}
			im.IDs = ids
			if len(args) > 0 {
				path = cmp.Or(args[0], path)
			}
			return runImport(cmd.Context(), im, path, flags.json)
		},
	}
	from.Flags().StringVarP(&path, "out", "o", "", "the `FILE` to write or to go on with")
	from.Flags().StringVar(&since, "since", "",
		"list the runs since `WHEN`, as 90d or 2026-12-01 (default all, or where FILE ends)")
	from.Flags().StringSliceVar(&ids, "id", nil, "import only the execution with this `ID`; repeatable")
	flags.registerURL(from)
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Write another service's executions as a record",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(from)
	return cmd
}

// runImport writes to standard output if path is empty.
func runImport(ctx context.Context, im *keeperhub.Import, path string, asJSON bool) (err error) {
	ledger := keeperhub.NewLedger(os.Stdout)
	if path != "" {
		if ledger, err = keeperhub.OpenLedger(path); err != nil {
			return err
		}
	}
	showsProgress := isTerminal(os.Stderr) && (path != "" || !isTerminal(os.Stdout))
	if showsProgress {
		im.OnRun = func(done, total int) {
			fmt.Fprintf(os.Stderr, "%s%s of %s", eraseLine, show.Number(done), show.Count(total, "run"))
		}
	}
	t, err := im.Run(ctx, ledger)
	if showsProgress {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	for _, note := range t.Notes {
		warn(note)
	}
	err = errors.Join(err, ledger.Close())
	if err != nil && path != "" && t.Lines > 0 {
		return fmt.Errorf("%w\nwhat was imported is kept: run this again to go on", err)
	}
	if err != nil {
		return err
	}

	if asJSON && path != "" {
		err = report.WriteValue(os.Stdout, struct {
			Version int `json:"version"`
			keeperhub.Tally
		}{report.Version, t})
	} else {
		runs, lines := show.Count(t.Runs, "run"), show.Count(t.Lines, "line")
		warn(fmt.Sprintf("imported %s in %s; %s may still change", runs, lines, show.Number(t.Unsettled)))
	}
	if err == nil && t.Missing > 0 {
		return exitCode(report.ExitUnchecked)
	}
	return err
}

func newImport(c *config.Config, since string) (im *keeperhub.Import, err error) {
	im = &keeperhub.Import{}
	if since != "" {
		if im.Since, err = show.Since(since, time.Now()); err != nil {
			return nil, fmt.Errorf("--since: %w", err)
		}
	}
	if len(c.Policy.Agents) == 1 {
		im.Agent = c.Policy.Agents[0]
	}
	im.Client, err = keeperhub.NewClient(c.KeeperHub, os.Getenv("KH_API_KEY"))
	return im, err
}
