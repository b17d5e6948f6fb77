package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/statement"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/reconcile"
)

func statementCommand(flags *shared) *cobra.Command {
	own := reconciling{orWallet: true, orPipe: true}
	var all, asCSV bool
	cmd := &cobra.Command{
		Use:   "statement {WALLET... | RECORD...}",
		Short: "Account for a wallet's money to the wei, and name what puts it at risk",
		Long: "Account for each wallet's money: " +
			"its opening balances, what came and went, its fees and its closing balances.\n" +
			"The period is the record's, or a day, unless --since or --from-block is given.\n\n" +
			"Exit codes: 0 it balances; 1 a risk is open; 2 bad usage; 3 something is unexplained or not covered.",
		Example: examples(
			"reckon statement 0xWALLET --since 7d --rpc https://…",
			"reckon statement agent.jsonl --csv > books.csv",
		),
		RunE: func(cmd *cobra.Command, args []string) error {
			if own.filter != "" {
				return errors.New("--filter does not apply: books that leave something out cannot balance")
			}
			own.sweep = true
			return own.run(cmd, flags, args, func(c *config.Config, o engine.Options) error {
				r, err := own.statements(cmd.Context(), c, o)
				if err != nil {
					return err
				}
				switch {
				case flags.json:
					err = report.WriteValue(os.Stdout, r)
				case asCSV:
					for _, reason := range r.Uncovered {
						warn(reason)
					}
					err = r.CSV(os.Stdout)
				default:
					_, err = fmt.Print(painterFor(c, os.Stdout).Lines(r.Lines(all)))
				}
				if err != nil {
					return fmt.Errorf("cannot write the statement: %w", err)
				}
				return exitCode(r.ExitCode())
			})
		},
	}
	own.register(cmd, flags)
	cmd.Flags().BoolVar(&all, "all", false, "list every total and every movement")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "write a row for each movement and balance")
	return cmd
}

// statements reconciles first, since the executions label the movements and spare most of the search.
func (f *reconciling) statements(
	ctx context.Context, c *config.Config, o engine.Options,
) (*walletreport.Report, error) {
	o.Risks, o.AllRisks = true, true
	o.SweepGrace = 0 // what was taken a second ago is missing all the same
	e, err := engine.New(o)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	if _, err = f.reconcileIn(ctx, e, c, o); err != nil {
		return nil, err
	}
	s := e.Snapshot()
	if len(s.Standings) == 0 {
		return nil, errors.New("there is no wallet to account for: name one, or give the record an agent with --agent")
	}
	since := o.Since
	if o.HasRecord() && f.since != "" {
		since, _ = show.Since(f.since, time.Now()) // it has been checked
	}
	r := &walletreport.Report{
		Version: report.Version, Overpaid: s.Overpaid, Uncovered: uncovered(s),
		Notes: append(walletreport.Repeated(s), walletreport.Waiting(s)...),
	}
	stop := showProgress(c, func() (int, int, string) {
		return 0, 0, "balancing the books, " + show.Count(int(o.Pool.Usage().Calls), "call") + " so far"
	})
	defer stop()
	for _, w := range s.Standings {
		books, err := e.Statement(ctx, sweep.Key{ChainID: w.ChainID, Agent: w.Address}, since)
		if err != nil {
			reason := fmt.Sprintf("there is no statement for %s: %v", show.Name(w.Address), err)
			r.Uncovered = append(r.Uncovered, reason)
			continue
		}
		r.Add(books, s)
		if !since.Equal(o.Since) {
			r.Uncovered = append(r.Uncovered, unswept(s, books)...)
		}
	}
	r.Calls = o.Pool.Usage().Calls
	return r, ctx.Err()
}

// uncovered says what may hide a risk.
func uncovered(s *engine.Snapshot) (reasons []string) {
	if !s.Asked.AllowGaps {
		reasons = checkreport.Shortfall(s)
	}
	for _, c := range s.Sweeps {
		if c.Error != "" {
			reasons = append(reasons, "the sweep stopped short: "+c.Error)
		}
	}
	if n := s.Summary.Verdicts[reconcile.Unchecked] + len(s.OpenRejections()); n > 0 {
		reasons = append(reasons, show.Count(n, "line")+" could not be checked; reckon check says why")
	}
	return append(reasons, checkreport.RisksUnread(s)...)
}

// unswept says so if the books open before the sweep does, which with a record begins where that does.
func unswept(s *engine.Snapshot, books *statement.Statement) (reasons []string) {
	for _, c := range s.Sweeps {
		if c.ChainID == books.ChainID && c.Agent == books.Address && c.Span != nil && c.From > books.Blocks.From {
			const text = "%s's approvals were looked for only from the record's start; " +
				"--from-block %d covers the whole period"
			reasons = append(reasons, fmt.Sprintf(text, show.Name(c.Agent), books.Blocks.From))
		}
	}
	return reasons
}
