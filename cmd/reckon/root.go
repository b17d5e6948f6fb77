package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/tui"
)

// consoleSweepLimit is how many agents the console sweeps unasked: each costs calls on every block.
const consoleSweepLimit = 20

func rootCommand() *cobra.Command {
	var flags shared
	own := checking{reconciling: reconciling{orLast: true}}
	var forensic investigating
	cmd := &cobra.Command{
		Use:   "reckon [RECORD... | WALLET | TXHASH | DISCLOSURE]",
		Short: "Check what an onchain agent says it did against the chain",
		Long: "Open the console on an agent's record, and check each execution against the chain.\n" +
			"Without a terminal, print the report. With no record, open the configured or the last one.\n" +
			"Given a wallet's address or name, show what it did in the last 24 hours, or --since then.\n" +
			"Given a transaction's hash or explorer link, investigate it. Given a disclosure, verify it.\n" +
			"Given --hub and nothing else, browse that flight hub.\n" +
			"It takes all the flags of reckon check, and with a hash those of reckon investigate.",
		Example: examples(
			"reckon demo",
			"reckon agent.jsonl --rpc https://…",
			"reckon 0xWALLET --since 7d --rpc https://…",
		),
		Args:          cobra.ArbitraryArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, args []string) error {
			thresholds, err := forensic.options()
			if err != nil {
				return err
			}
			inquiry, isTx := asInquiry(args)
			if !isTx && (forensic.quote != "" || forensic.trader != "") {
				return errors.New("--expected-out and --trader go with one transaction's hash: " +
					"a record gives each quote as expectedOut")
			}
			if isTx || (len(args) == 1 && logbook.IsProof(args[0])) {
				return openOne(cmd, &flags, args[0], inquiry, &forensic, thresholds)
			}
			if len(args) == 0 && cmd.Flags().Changed("hub") && !own.keeperHub {
				return openHub(cmd, &flags)
			}
			return own.run(cmd, &flags, args, func(c *config.Config, o engine.Options) error {
				settings := priced(c, thresholds)
				if !interactive(flags, o.Records...) {
					return own.check(cmd.Context(), c, o, settings, flags.json, "")
				}
				if !cmd.Flags().Changed("sweep") && !o.Sweep {
					o.Sweep = o.HasRecord()
					o.MaxSwept = consoleSweepLimit
				}
				look := tui.Options{Filter: own.terms(), Span: own.span}
				if !o.Since.IsZero() {
					look.Filter = own.filter // the sweep goes no further back
				}
				return console(cmd.Context(), c, o, settings, look)
			})
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	flags.register(cmd)
	forensic.register(cmd)
	own.register(cmd, &flags)
	addCommands(cmd, &flags)
	addVersion(cmd, &flags)
	addCompletions(cmd)
	return cmd
}

// asInquiry reads a lone argument that is a transaction, and no file.
func asInquiry(args []string) (q investigator.Inquiry, ok bool) {
	if len(args) != 1 {
		return q, false
	}
	if _, err := os.Stat(args[0]); err != nil {
		q.TxHash, q.ChainID, ok = chains.ParseTx(args[0])
	}
	return q, ok
}

// openOne investigates a transaction, or with no hash verifies the proof in a file.
func openOne(
	cmd *cobra.Command, flags *shared, path string, inquiry investigator.Inquiry, forensic *investigating,
	thresholds forensics.Options,
) error {
	c, err := flags.load(cmd)
	if err != nil {
		return err
	}
	if inquiry, err = forensic.inquiry(c, inquiry); err != nil {
		return err
	}
	look := tui.Options{Open: inquiry}
	if inquiry.TxHash == (common.Hash{}) {
		if look.Proof, err = logbook.ReadProof(path); err != nil {
			return err
		} else if !interactive(*flags) {
			return verify(cmd, c, look.Proof, false, flags.json)
		}
	}
	return withStore(c.Home, func(s *store.Store) error {
		o := engineOptions(c, s)
		settings := priced(c, thresholds)
		if !interactive(*flags) {
			return investigate(cmd.Context(), c, investigator.New(o, settings), inquiry, flags.json, tradereport.Brief)
		}
		return console(cmd.Context(), c, o, settings, look)
	})
}

func openHub(cmd *cobra.Command, flags *shared) error {
	c, err := flags.load(cmd)
	if err != nil {
		return err
	} else if c.Hub == nil {
		return errors.New("--hub takes the hub's URL")
	} else if !interactive(*flags) {
		return checkHub(cmd.Context(), c, nil, flags.json)
	}
	return withStore(c.Home, func(s *store.Store) error {
		return console(cmd.Context(), c, engineOptions(c, s), usualSettings(c), tui.Options{AtHub: true})
	})
}
