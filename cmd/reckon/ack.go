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
	var own choiceFlags
	var note string
	var all, undo, rejected bool
	cmd := &cobra.Command{
		Use:   "ack [RECORD...] {ID... | --all | --rejected}",
		Short: "Acknowledge divergences, so that check passes",
		Long: "Acknowledge divergences, with a note, so that check passes. One reopens if its verdict changes.\n" +
			"ID is an execution's id or hash, line:N for a rejected line, or a risk's id.\n" +
			"If any cannot be acknowledged, none is.",
		Example: examples(
			"reckon ack e17 --note 'refunded, see ticket 88'",
			"reckon ack agent.jsonl --all --filter verdict:phantom --acks acks.jsonl",
			"reckon ack e17 --undo",
		),
		RunE: func(cmd *cobra.Command, args []string) error {
			return own.choose(cmd, flags, args, func(c choice) error {
				filtered := own.terms() != ""
				divergences := all || filtered
				rejections := rejected || (all && !filtered)
				if !c.byName && !divergences && !rejections {
					return errors.New("name what to acknowledge: ids, --all, --filter TERMS or --rejected")
				}
				subjects, err := subjectsOf(c, divergences, rejections, undo)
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
	cmd.Flags().BoolVar(&all, "all", false,
		"every open divergence and rejected line; with --filter or --since, the divergences that match")
	cmd.Flags().BoolVar(&rejected, "rejected", false, "every rejected line")
	cmd.Flags().BoolVar(&undo, "undo", false, "reopen them instead")
	return cmd
}

// subjectsOf lists what to acknowledge, or with undo to reopen. It fails if a named row has nothing to acknowledge.
func subjectsOf(c choice, divergences, rejections, undo bool) (subjects []triage.Subject, err error) {
	wantsRow := func(row *engine.Row) bool {
		if undo {
			return row.Ack != nil && (c.byName || divergences)
		}
		return (c.byName && row.Ackable()) || (divergences && row.Open())
	}
	wantsRejection := func(r engine.Rejection) bool {
		if undo {
			return r.Ack != nil && (c.byName || rejections)
		}
		return c.byName || (rejections && r.Ack == nil)
	}
	// An id stands for each of its attempts, of which only some may diverge.
	ackable := map[string]bool{}
	for _, row := range c.rows {
		if row.Ackable() {
			ackable[row.Execution.ID] = true
		}
		if wantsRow(row) {
			subjects = append(subjects, row.Subject())
		}
	}
	for _, row := range c.rows {
		switch r := row.Result; {
		case !c.byName || undo || ackable[row.Execution.ID]:
		case r.Verdict == reconcile.Unchecked:
			return nil, fmt.Errorf("%.60q has no verdict to acknowledge: %s", row.Execution.ID, r.Reason)
		case len(subjects) == 0 || !sharesHash(c, row):
			return nil, fmt.Errorf("%.60q is %s, so there is nothing to acknowledge", row.Execution.ID, r.Verdict)
		}
	}
	for _, r := range c.risks {
		subjects = append(subjects, r.Subject())
	}
	for _, r := range c.rejected {
		if wantsRejection(r) {
			subjects = append(subjects, r.Subject())
		}
	}
	return subjects, nil
}

// sharesHash reports whether a row was chosen only for having a divergent row's hash, as a duplicate's original is.
func sharesHash(c choice, row *engine.Row) bool {
	return slices.ContainsFunc(c.rows, func(other *engine.Row) bool {
		return other.Ackable() && row.Execution.HasHash() && other.Hash() == row.Hash()
	})
}

func writeAcked(subjects []triage.Subject, undo, asJSON bool) (err error) {
	verb := "acknowledged"
	if undo {
		verb = "reopened"
	}
	if asJSON {
		return report.WriteValue(os.Stdout, map[string]any{"version": report.Version, verb: subjects})
	}
	for _, s := range subjects {
		text := fmt.Sprintf("%s (%s) in %s", safetext.Clip(s.ID, 80), s.Verdict, checkreport.Name(s.Source))
		_, err = fmt.Println(verb, safetext.Line(text))
	}
	if len(subjects) == 0 {
		_, err = fmt.Println("nothing was", verb)
	}
	return err
}
