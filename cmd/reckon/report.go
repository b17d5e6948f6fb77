package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
)

func reportCommand(flags *shared) *cobra.Command {
	own := choiceFlags{worded: true}
	cmd := &cobra.Command{
		Use:   "report [RECORD...] ID...",
		Short: "Write a Markdown report on an execution, with the cast commands that check it",
		Long: "Write a Markdown report on an execution: " +
			"its evidence, and the cast commands that let anyone check it.\n" +
			"ID is its id or its hash. Exits 0 whatever the verdict.",
		Example: "  reckon report e17 > e17.md",
		RunE: func(cmd *cobra.Command, args []string) error {
			return own.choose(cmd, flags, args, func(c choice) error {
				if (!c.byName && own.terms() == "") || len(c.rows) == 0 {
					return errors.New("name an execution, by its id or its hash, or with --filter")
				}
				var executions []any
				var pages []string
				for _, row := range c.rows {
					executions = append(executions, checkreport.Execution(row))
					pages = append(pages, checkreport.Markdown(row))
				}
				markdown := strings.Join(pages, "\n")
				if flags.json {
					doc := map[string]any{"version": report.Version, "executions": executions, "markdown": markdown}
					return report.WriteValue(os.Stdout, doc)
				}
				_, err := fmt.Print(markdown)
				return err
			})
		},
	}
	own.register(cmd, flags)
	return cmd
}
