package main

import (
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCommands groups the commands by the question that they answer.
func addCommands(root *cobra.Command, flags *shared) {
	cobra.EnableCommandSorting = false
	group := func(title string, commands ...func(*shared) *cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, newCommand := range commands {
			cmd := newCommand(flags)
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Start here:", demoCommand, doctorCommand)
	group("Did it happen?",
		checkCommand, landedCommand, canRetryCommand, watchCommand, ackCommand, noteCommand, reportCommand)
	group("Where is my money?", statementCommand)
	group("Why did it earn less?", investigateCommand, lossesCommand)
	group("Can I prove it to someone else?", flightCommand, hubCommand)
	group("Records and agents:", exportCommand, importCommand, mcpCommand, agentCommand)
	root.AddCommand(paletteCommand(flags))
	shortenHelp(root)
}

// usualFlags are those that the root's own help lists.
var usualFlags = []string{"rpc", "agent", "chain", "since", "filter", "config", "json", "help", "version"}

// shortenHelp leaves the rare flags to the help of the commands that they belong to. The root still takes them all.
func shortenHelp(root *cobra.Command) {
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		if cmd == root {
			root.LocalFlags().VisitAll(func(f *pflag.Flag) { f.Hidden = !slices.Contains(usualFlags, f.Name) })
		}
		help(cmd, args)
	})
}
