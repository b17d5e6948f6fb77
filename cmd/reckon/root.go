package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/logbook"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/tui"
)

// consoleSweepLimit is how many agents the console sweeps unasked: each costs calls on every block.
const consoleSweepLimit = 20

func rootCommand() *cobra.Command {
	var flags shared
	var own reconciling
	var forensic investigating
	cmd := &cobra.Command{
		Use:   "reckon [RECORD... | TXHASH | DISCLOSURE]",
		Short: "Check what an onchain agent says it did against the chain",
		Long: "Open the console on an agent's record, and check each execution against the chain.\n" +
			"Without a terminal, print the report. With no record, open the configured or the last one.\n" +
			"Given a transaction's hash or explorer link, investigate it. Given a disclosure, verify it.",
		Example:       "  reckon demo\n  reckon agent.jsonl --rpc https://…",
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, records []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			thresholds, err := forensic.options()
			if err != nil {
				return err
			}
			inquiry, isTx := asInquiry(records)
			inquiry = forOne(inquiry, &thresholds)
			if err := explainMissing(cmd, records); err != nil && !isTx {
				return err
			}
			var proof flight.Proof
			if len(records) == 1 && logbook.IsProof(records[0]) {
				if proof, err = logbook.ReadProof(records[0]); err != nil {
					return err
				} else if !interactive(flags) {
					return verify(cmd, c, proof, false, flags.json)
				}
			}
			return withStore(c.Home, func(s *store.Store) error {
				o := own.options(cmd, c, s, nil)
				if o.Forensics = thresholds; !isTx && proof == nil {
					o.Records = recordsOr(records, c, s)
				}
				switch {
				case interactive(flags):
				case isTx:
					return investigate(cmd.Context(), c, o, inquiry, flags.json)
				default:
					return check(cmd.Context(), c, o, flags, own, "")
				}
				if !cmd.Flags().Changed("sweep") && o.FromBlock == nil {
					o.Sweep, o.MaxSwept = len(o.Records) > 0, consoleSweepLimit
				}
				return console(cmd.Context(), c, o, tui.Options{Open: inquiry, Proof: proof})
			})
		},
	}
	cmd.SuggestionsMinimumDistance = 2
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	flags.register(cmd)
	forensic.register(cmd)
	own.register(cmd, "also look for actions that the record lacks (default on in the console)")
	cmd.AddCommand(checkCommand(&flags), investigateCommand(&flags), demoCommand(&flags), doctorCommand(&flags), paletteCommand(&flags), flightCommand(&flags))
	return cmd
}

// asInquiry reads a lone argument that is a transaction, and no file.
func asInquiry(args []string) (q engine.Inquiry, ok bool) {
	if len(args) != 1 {
		return q, false
	}
	if _, err := os.Stat(args[0]); err != nil {
		q.TxHash, q.ChainID, ok = chain.ParseTx(args[0])
	}
	return q, ok
}

// explainMissing says what an argument that is no file was probably meant to be.
func explainMissing(cmd *cobra.Command, records []string) error {
	for _, path := range records {
		if _, err := os.Stat(path); err == nil {
			continue
		}
		if urlPattern.MatchString(path) {
			return errors.New("a URL is not a record: name an endpoint with --rpc URL")
		}
		if similar := cmd.SuggestionsFor(path); len(similar) > 0 {
			return fmt.Errorf("%.40q is neither a file nor a command: did you mean reckon %s?", path, similar[0])
		}
	}
	return nil
}

func interactive(flags shared) bool {
	return !flags.json && isTerminal(os.Stdout) && isTerminal(os.Stdin)
}

func withStore(home string, use func(*store.Store) error) error {
	s, err := store.Open(home)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}

// recordsOr falls back on the configured records, and then on those last opened that still exist.
func recordsOr(records []string, c *config.Config, s *store.Store) []string {
	if len(records) > 0 {
		return records
	}
	if len(c.Records) > 0 {
		return c.Records
	}
	last, err := s.LastRecords()
	if err != nil {
		warn("cannot read which record was last opened: " + err.Error())
	}
	for _, path := range last {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			records = append(records, path)
		}
	}
	return records
}

// console runs the engine, and any other work, for as long as the console is open.
func console(ctx context.Context, c *config.Config, o engine.Options, look tui.Options, beside ...func(context.Context) error) error {
	e, err := engine.New(o)
	if err != nil {
		return err
	}
	defer e.Close()
	if len(o.Records) > 0 {
		if err := o.Store.SetLastRecords(e.Snapshot().Sources); err != nil {
			warn("cannot note the record as the last opened: " + err.Error())
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	for _, work := range append(beside, e.Follow) {
		group.Go(func() error { return work(ctx) })
	}
	look.Dark, look.Light, look.Depth, look.StartLight, look.AskBackground = c.Dark, c.Light, depthOf(c), startsLight(c), c.Theme == "auto"
	err = tui.Run(ctx, e, look)
	cancel()
	return errors.Join(err, group.Wait())
}
