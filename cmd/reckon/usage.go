package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// examples lays out a command's Example.
func examples(commands ...string) string { return "  " + strings.Join(commands, "\n  ") }

// explainArguments replaces cobra's complaints about the arguments of a command, and of those under it.
func explainArguments(cmd *cobra.Command) {
	if !cmd.Runnable() { // otherwise cobra would print the help for any argument, and exit 0
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
	if accepts := cmd.Args; accepts != nil {
		cmd.Args = func(cmd *cobra.Command, args []string) error {
			if accepts(cmd, args) != nil {
				return wrongArguments(cmd, args)
			}
			return nil
		}
	}
	cmd.SuggestionsMinimumDistance = 2
	for _, sub := range cmd.Commands() {
		explainArguments(sub)
	}
}

// wrongArguments quotes none of them, since a misplaced one may be a key.
func wrongArguments(cmd *cobra.Command, args []string) error {
	path := cmd.CommandPath()
	_, wanted, takesAny := strings.Cut(cmd.Use, " ")
	switch {
	case len(args) == 0:
		return fmt.Errorf("an argument is missing: give %s %s", path, wanted)
	case cmd.HasSubCommands():
		if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
			return fmt.Errorf("there is no such command: did you mean %s %s?", path, similar[0])
		}
		return fmt.Errorf("there is no such command; see %s --help", path)
	case takesAny:
		return fmt.Errorf("there are too many arguments: give %s %s", path, wanted)
	case cmd.Flag("dir") != nil:
		return fmt.Errorf("%s takes no arguments: name the log's folder with --dir", cmd.Name())
	}
	return fmt.Errorf("%s takes no arguments; see %s --help", cmd.Name(), path)
}
