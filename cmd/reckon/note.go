package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
)

func noteCommand(flags *shared) *cobra.Command {
	var own choiceFlags
	var text string
	var undo bool
	cmd := &cobra.Command{
		Use:   "note [RECORD...] ID... {-m TEXT | --undo}",
		Short: "Leave a note on any execution, for whoever looks next",
		Long: "Leave a note on any execution. " +
			"Unlike an acknowledgement it closes no divergence, and it stays whatever the verdict.",
		Example: "  reckon note e17 -m 'the supplier says that it has not arrived'",
		RunE: func(cmd *cobra.Command, args []string) error {
			if (strings.TrimSpace(text) == "") != undo {
				return errors.New("give the note with -m TEXT, or take the notes back with --undo")
			}
			return own.choose(cmd, flags, args, func(c choice) error {
				if !c.byName || len(c.rows) == 0 {
					return errors.New("name an execution, by its id or its hash")
				}
				var subjects []triage.Subject
				for _, row := range c.rows {
					subjects = append(subjects, row.NoteSubject())
				}
				verb, err := "noted", error(nil)
				if undo {
					verb = "unnoted"
					err = c.engine.Reopen(subjects)
				} else {
					err = c.engine.Acknowledge(subjects, text)
				}
				if err == nil && flags.json {
					return report.WriteValue(os.Stdout, map[string]any{"version": report.Version, verb: subjects})
				}
				for i := 0; i < len(subjects) && err == nil; i++ {
					_, err = fmt.Println(verb, safetext.Line(safetext.Clip(subjects[i].ID, 80)))
				}
				return err
			})
		},
	}
	own.register(cmd, flags)
	cmd.Flags().StringVarP(&text, "note", "m", "", "the `TEXT` to keep, with your name and the time")
	cmd.Flags().BoolVar(&undo, "undo", false, "take back its notes instead")
	return cmd
}
