package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/reconcile"
)

func ackCommand(flags *shared) *cobra.Command {
	var own choosing
	var note string
	var all, undo, rejected bool
	cmd := &cobra.Command{
		Use:   "ack [RECORD...] {ID... | --all | --rejected}",
		Short: "Acknowledge divergences, so that check passes",
		Long: "Acknowledge divergences, with a note, so that check passes. One reopens if its verdict changes.\n" +
			"ID is an execution's id or hash, or line:N for a rejected line. If any cannot be acknowledged, none is.",
		Example: "  reckon ack e17 --note 'refunded, see ticket 88'\n  reckon ack agent.jsonl --all --filter verdict:phantom --acks acks.jsonl\n  reckon ack e17 --undo",
		RunE: func(cmd *cobra.Command, args []string) error {
			return own.choose(cmd, flags, args, func(c choice) error {
				all := all || own.terms() != ""
				if !c.byName && !all && !rejected {
					return errors.New("name what to acknowledge: ids, --all, --filter TERMS or --rejected")
				}
				subjects, err := subjectsOf(c, all, rejected || (all && own.terms() == ""), undo)
				switch {
				case err != nil || len(subjects) == 0:
				case undo:
					err = c.engine.Reopen(subjects)
				default:
					err = c.engine.Acknowledge(subjects, note)
				}
				if err != nil {
					return err
				}
				return writeAcked(subjects, undo, flags.json)
			})
		},
	}
	own.register(cmd, flags)
	cmd.Flags().StringVarP(&note, "note", "m", "", "the `TEXT` to keep, with your name and the time")
	cmd.Flags().BoolVar(&all, "all", false, "every open divergence and rejected line; with --filter or --since, the divergences that match")
	cmd.Flags().BoolVar(&rejected, "rejected", false, "every rejected line")
	cmd.Flags().BoolVar(&undo, "undo", false, "reopen them instead")
	return cmd
}

func subjectsOf(c choice, divergences, rejections, undo bool) (subjects []triage.Subject, err error) {
	// An id stands for each of its attempts, of which only some may diverge.
	answerable := map[string]bool{}
	for _, row := range c.rows {
		answerable[row.Execution.ID] = answerable[row.Execution.ID] || row.Ackable()
		if (undo && row.Ack != nil && (c.byName || divergences)) || (!undo && ((c.byName && row.Ackable()) || (divergences && row.Open()))) {
			subjects = append(subjects, row.Subject())
		}
	}
	for _, row := range c.rows {
		switch r := row.Result; {
		case !c.byName || undo || answerable[row.Execution.ID]:
		case r.Verdict == reconcile.Unchecked:
			return nil, fmt.Errorf("%.60q has no verdict to acknowledge: %s", row.Execution.ID, r.Reason)
		case len(subjects) == 0 || !sharesHash(c, row):
			return nil, fmt.Errorf("%.60q is %s, so there is nothing to acknowledge", row.Execution.ID, r.Verdict)
		}
	}
	for _, r := range c.rejected {
		if (c.byName && !undo) || ((c.byName || rejections) && (r.Ack != nil) == undo) {
			subjects = append(subjects, r.Subject())
		}
	}
	return subjects, nil
}

// sharesHash is true of the honest half of a duplicate, which a hash names too.
func sharesHash(c choice, row *engine.Row) bool {
	return slices.ContainsFunc(c.rows, func(other *engine.Row) bool {
		return other.Ackable() && row.Execution.HasHash() && other.Hash() == row.Hash()
	})
}

func writeAcked(subjects []triage.Subject, undo, asJSON bool) (err error) {
	verb := map[bool]string{false: "acknowledged", true: "reopened"}[undo]
	if asJSON {
		return report.WriteValue(os.Stdout, map[string]any{"version": report.Version, verb: subjects})
	}
	for _, s := range subjects {
		_, err = fmt.Println(verb, safetext.Line(fmt.Sprintf("%s (%s) in %s", safetext.Clip(s.ID, 80), s.Verdict, checkreport.Name(s.Source))))
	}
	if len(subjects) == 0 {
		_, err = fmt.Println("nothing was", verb)
	}
	return err
}
