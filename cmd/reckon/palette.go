package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/render/palettereport"
)

func paletteCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "palette",
		Short: "Show the colours under each kind of colour vision, and how far apart they are",
		Long: "Show the colours under each kind of colour vision, and how far apart they are.\n" +
			"--theme and --color choose what is shown; --json has both themes at both depths.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if flags.json {
				return palettereport.PaletteJSON(os.Stdout, c.Dark, c.Light)
			}
			_, err = fmt.Print(palettereport.Palette(painterFor(c, os.Stdout)))
			return err
		},
	}
}
