package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/render/flightreport"
)

func listCommand(flags *shared) *cobra.Command {
	var tx string
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the steps, without their hidden fields",
		Args:  cobra.NoArgs,
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, _ []string) (err error) {
			list := flightreport.StepList{Painter: painterFor(c, os.Stdout), JSON: flags.json}
			if cmd.Flags().Changed("tx") {
				if list.TxHash, err = parseTxFlag(tx); err != nil {
					return err
				}
			}
			o, err := logbook.Read(log)
			if err != nil {
				return err
			}
			return list.Write(os.Stdout, o)
		}),
	}
	cmd.Flags().StringVar(&tx, "tx", "", "list only the steps that name this `HASH`")
	return cmd
}

func discloseCommand(flags *shared) *cobra.Command {
	var tx string
	cmd := &cobra.Command{
		Use:   "disclose {SEQ | --tx HASH} [FIELD...]",
		Short: "Print a proof of one step that discloses only these fields: prompt, args, result, claim",
		Long: "Print a proof of one step, as JSON, that discloses only these fields: prompt, args, result, claim.\n" +
			"Every proof shows the step's number, kind, name, time, status, transaction and chain, " +
			"and its batch's header.\n" +
			"With --hub, and only with the flag itself, it is also published there for anyone to read, for good.",
		Example: examples(
			"reckon flight disclose 7 claim --dir log > proof.json",
			"reckon flight disclose --tx 0x… claim result --dir log",
		),
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, args []string) error {
			seq, args, err := chooseStep(log, tx, args)
			if err != nil {
				return err
			}
			var fields []flight.Field
			for _, name := range strings.FieldsFunc(strings.Join(args, ","), func(r rune) bool { return r == ',' }) {
				fields = append(fields, flight.Field(name))
			}
			d, err := log.Disclose(seq, fields...)
			if errors.Is(err, flight.ErrUnsealed) {
				if _, sealErr := askToSeal(cmd.Context(), log); sealErr != nil {
					return fmt.Errorf("%w: run reckon flight flush first", err)
				}
				d, err = log.Disclose(seq, fields...)
			}
			if err != nil {
				return err
			}
			text, err := flightreport.ProofJSON(d)
			if err == nil {
				_, err = os.Stdout.Write(text)
			}
			if err != nil {
				return err
			}
			// A hub in the config or the environment is for headers. Making a field public takes the flag.
			publishing := cmd.Flags().Changed("hub") && c.Hub != nil
			if d.Anchor == nil && !publishing {
				warn("the step is not anchored yet, so this proves who signed it and not when: " +
					"disclose it again after reckon flight anchor")
			}
			if err := log.NoteRelease(d, time.Now()); err != nil {
				warn("cannot note in the log that the step was disclosed: " + err.Error())
			}
			if publishing {
				return unchecked(cmd.Context(), publish(cmd.Context(), c.Hub, log, d))
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&tx, "tx", "", "find the step by its transaction's `HASH`")
	return cmd
}

// publish posts the headers first, so that the proof's batch leaves no gap.
func publish(ctx context.Context, to *hub.Client, log *flight.Log, d *flight.Disclosure) error {
	_, err := hub.NewPoster(to, warn).CatchUp(ctx, log)
	var p hub.Published
	if err == nil {
		p, err = to.Publish(ctx, d)
	}
	if err != nil {
		return fmt.Errorf("%w\nthe step may not be published: running this again does no harm", err)
	}
	url := to.Name() + hub.ProofPath(d.Batch.ID(), d.Step.Seq)
	warn(fmt.Sprintf("published, with %s disclosed, at %s", flightreport.Fields(p.Opened), url))
	return nil
}

// chooseStep takes the step from --tx, or else from the first argument.
func chooseStep(log *flight.Log, tx string, args []string) (seq uint64, rest []string, err error) {
	if tx == "" && len(args) == 0 {
		return 0, nil, errors.New("name a step, by its number or with --tx HASH: reckon flight list shows them")
	}
	if tx == "" {
		seq, err = parseSeq(args[0])
		return seq, args[1:], err
	}
	hash, err := parseTxFlag(tx)
	if err != nil {
		return 0, nil, err
	}
	var seqs, ended []uint64
	for s, err := range log.Steps(0) {
		if err != nil {
			return 0, nil, err
		}
		if s.TxHash == hash && hash != (common.Hash{}) {
			seqs = append(seqs, s.Seq)
			if s.Status != flight.Pending {
				ended = append(ended, s.Seq)
			}
		}
	}
	if len(ended) == 1 {
		seqs = ended // the others only waited for it
	}
	switch len(seqs) {
	case 0:
		return 0, nil, errors.New("no step of the log names that transaction")
	case 1:
		return seqs[0], args, nil
	}
	listed := seqs[:min(len(seqs), 20)]
	return 0, nil, fmt.Errorf("several steps name that transaction: choose one of %v by its number", listed)
}
