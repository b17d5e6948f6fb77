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
	var own choosing
	cmd := &cobra.Command{
		Use:     "report [RECORD...] ID...",
		Short:   "Write a Markdown report on an execution, with the cast commands that check it",
		Long:    "Write a Markdown report on an execution: its evidence, and the cast commands that let anyone check it.\nID is its id or its hash. Exits 0 whatever the verdict.",
		Example: "  reckon report e17 > e17.md",
		RunE: func(cmd *cobra.Command, args []string) error {
			return own.choose(cmd, flags, args, func(c choice) error {
				if (!c.byName && own.terms() == "") || len(c.rows) == 0 {
					return errors.New("name an execution, by its id or its hash, or with --filter")
				}
				var executions []any
				var pages []string
				for _, row := range c.rows {
					executions, pages = append(executions, checkreport.Execution(row)), append(pages, checkreport.Markdown(row))
				}
				if flags.json {
					return report.WriteValue(os.Stdout, map[string]any{"version": report.Version, "executions": executions, "markdown": strings.Join(pages, "\n")})
				}
				_, err := fmt.Print(strings.Join(pages, "\n"))
				return err
			})
		},
	}
	own.register(cmd, flags)
	return cmd
}
