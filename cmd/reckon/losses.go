package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
)

func lossesCommand(flags *shared) *cobra.Command {
	own := reconciling{orWallet: true, orLast: true, unexplained: true}
	var forensic investigating
	var format string
	var asCSV bool
	cmd := &cobra.Command{
		Use:   "losses [WALLET... | RECORD... | TXHASH...]",
		Short: "Investigate every trade, and say where the money went",
		Long: "Investigate every trade of a wallet, a record or a list of hashes, " +
			"and sum up the losses by cause, pool and\n" +
			"attacker. A wallet is followed for the last 24 hours, or --since then. Each report is kept, so an\n" +
			"interrupted run goes on where it stopped. " +
			"Exits 0 for any loss, and 3 if a trade could not be looked at,\n" +
			"or the search for trades has gaps.",
		Example: examples(
			"reckon losses --agent 0x… --since 7d --rpc https://…",
			"reckon losses agent.jsonl --csv > losses.csv",
		),
		RunE: func(cmd *cobra.Command, args []string) error {
			thresholds, err := forensic.options()
			switch {
			case err != nil:
				return err
			case !slices.Contains([]string{"plain", "json", "csv"}, format):
				return errors.New("--format: give plain, json or csv")
			case (flags.json || format == "json") && (asCSV || format == "csv"):
				return errors.New("give either --json or --csv")
			case flags.json:
				format = "json"
			case asCSV:
				format = "csv"
			}
			return own.run(cmd, flags, args, func(c *config.Config, o engine.Options) error {
				l, err := own.sumLosses(cmd.Context(), c, o, priced(c, thresholds))
				if err != nil {
					return err
				}
				if err := writeLosses(c, l, format); err != nil {
					return fmt.Errorf("cannot write the report: %w", err)
				}
				return exitCode(l.ExitCode())
			})
		},
	}
	own.register(cmd, flags)
	forensic.registerThresholds(cmd)
	cmd.Flags().StringVar(&format, "format", "plain", "the `FORMAT`: plain, json or csv")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write a row for each trade, as --format csv does")
	return cmd
}

func (f *reconciling) sumLosses(
	ctx context.Context, c *config.Config, o engine.Options, settings forensics.Options,
) (l tradereport.Losses, err error) {
	e, inv, err := investigator.WithEngine(o, settings)
	if err != nil {
		return l, err
	}
	defer e.Close()
	s, err := f.reconcileIn(ctx, e, c, o)
	if err != nil {
		return l, err
	}
	todo := inv.Losses(s.Pointers(), checkreport.Title).Todo
	var done atomic.Int64
	var progress stage
	stop := showProgress(c, func() (int, int, string) {
		n := int(done.Load())
		return n, len(todo), fmt.Sprintf("%s of %s investigated", show.Number(n), show.Number(len(todo))) +
			progress.timeLeft("investigate", n, len(todo))
	})
	inv.InvestigateAll(ctx, todo, func() { done.Add(1) })
	stop()
	if ctx.Err() != nil {
		warn(fmt.Sprintf("%s of %s investigations are kept: the same command goes on from there",
			show.Number(int(done.Load())), show.Number(len(todo))))
		return l, ctx.Err()
	}
	// A filter may go by cause, which is known only now.
	s = f.narrow(c, e.Publish())
	summed := inv.Losses(s.Pointers(), checkreport.Title)
	return tradereport.Losses{Losses: summed, Snapshot: s, Names: c.Policy.Names}, nil
}

func writeLosses(c *config.Config, l tradereport.Losses, format string) error {
	switch format {
	case "json":
		warnOfGaps(l.Snapshot)
		return l.JSON(os.Stdout)
	case "csv":
		warnOfGaps(l.Snapshot)
		for _, note := range l.Notes() {
			warn(note)
		}
		return l.CSV(os.Stdout)
	}
	warnOfFaults(l.Snapshot)
	return write(c, false, nil, l.Lines)
}
