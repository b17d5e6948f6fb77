package main

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/store"
)

func verifyCommand(flags *shared) *cobra.Command {
	var offline bool
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check a disclosure, or an audit's evidence",
		Long: "Check a disclosure, or an audit's evidence. FILE may be - for standard input.\n" +
			"--agent names the agent's wallet, where that is another than its signing key.\n\n" +
			"Exit codes: 0 every check holds, or has nothing to decide it yet; 1 a check failed, or the chain\n" +
			"contradicts the claim; 2 the file is not a proof; 3 the chain could not be asked.",
		Example: "  reckon flight verify proof.json --rpc https://…\n  reckon flight verify proof.json --offline",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			proof, err := logbook.ReadProof(args[0])
			if err != nil {
				return err
			}
			return verify(cmd, c, proof, offline, flags.json)
		},
	}
	cmd.Flags().BoolVar(&offline, "offline", false, "make only the checks that need no chain")
	return cmd
}

func verify(cmd *cobra.Command, c *config.Config, proof flight.Proof, offline, asJSON bool) error {
	r := flight.Verify(proof)
	if d, ok := proof.(*flight.Disclosure); ok && r.Valid && r.Has(flight.Skipped) && !offline {
		warnOfPublicEndpoint(c, d.Step.ChainID)
		if d.Anchor != nil && d.Anchor.ChainID != d.Step.ChainID {
			warnOfPublicEndpoint(c, d.Anchor.ChainID)
		}
		r = stepChecker(c).Verify(cmd.Context(), proof, nil)
		if err := cmd.Context().Err(); err != nil {
			return err
		}
	}
	v := flightreport.Verification{Proof: proof, Report: r}
	return writeAndExit(c, asJSON, v.JSON(), v.Plain, v.ExitCode())
}

func auditCommand(flags *shared) *cobra.Command {
	var into string
	cmd := &cobra.Command{
		Use:   "audit [OTHER...]",
		Short: "Check every hash, link and signature of the log",
		Long: "Check every hash, link and signature of the log, and write evidence of each fault for verify.\n" +
			"OTHER is a disclosure or another copy of the log, whose batches are compared with this one's.\n" +
			"Exits 1 if anything is found.",
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, others []string) error {
			var elsewhere []flight.Batch
			for _, path := range others {
				batches, err := logbook.BatchesIn(path)
				if err != nil {
					return err
				}
				elsewhere = append(elsewhere, batches...)
			}
			audit, err := log.Audit(cmd.Context(), elsewhere...)
			if err != nil {
				return err
			}
			a := flightreport.Audited{Audit: audit, Paths: map[*flight.Evidence]string{}}
			folder := cmp.Or(into, filepath.Join(log.Dir(), "evidence"))
			for _, f := range audit.Findings {
				if f.Evidence != nil && a.Paths[f.Evidence] == "" && err == nil {
					a.Paths[f.Evidence], err = flightreport.SaveProof(folder, f.Evidence)
				}
			}
			if err != nil {
				warn(err.Error() + ": name another folder with --evidence")
			}
			if err := write(c, flags.json, a.JSON(), a.Plain); err != nil || len(audit.Findings) == 0 {
				return err
			}
			return exitCode(report.ExitDivergent)
		}),
	}
	cmd.Flags().StringVar(&into, "evidence", "", "the `FOLDER` to write evidence to (default evidence, in the log's)")
	return cmd
}

func replayCommand(flags *shared) *cobra.Command {
	var tx string
	cmd := &cobra.Command{
		Use:   "replay {SEQ | --tx HASH}",
		Short: "Execute a step's transaction again, and compare the outcome",
		Long: "Execute a step's transaction again, from the state after the previous block, and compare the outcome\n" +
			"with its receipt and with what the step says. Exits 1 if the step is contradicted, and 3 if the\n" +
			"replay could not be made, or does not reproduce the receipt.",
		Args: cobra.MaximumNArgs(1),
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, args []string) error {
			seq, _, err := chooseStep(log, tx, args)
			if err != nil {
				return err
			}
			step, err := log.Step(seq)
			if err != nil {
				return err
			}
			if x, _ := logbook.Execution(step.Clear, step.Claim); !x.HasHash() && x.Claim == nil {
				return fmt.Errorf("step %d names no transaction, so there is nothing to replay", seq)
			}
			warnOfPublicEndpoint(c, cmp.Or(step.ChainID, c.ChainID))
			return withStore(c.Home, func(s *store.Store) error {
				r, err := stepChecker(c).Rerun(cmd.Context(), log.Agent(), step, s)
				if err != nil {
					return unchecked(cmd.Context(), err)
				}
				rerun := flightreport.Rerun{Version: report.Version, Rerun: r}
				return writeAndExit(c, flags.json, rerun, rerun.Plain, rerun.ExitCode())
			})
		}),
	}
	cmd.Flags().StringVar(&tx, "tx", "", "find the step by its transaction's `HASH`")
	return cmd
}
