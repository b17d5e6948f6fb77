package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// choices are the values of flags that take one of a few. A key may name its command, where two differ.
var choices = map[string][]string{
	"theme": {"auto", "dark", "light"},
	"color": {"auto", "truecolor", "256", "16", "none"},
	"dates": {"dmy", "mdy"},
	"brain": {"api", "cli", "rule"},
	"via":   {"key", "keeperhub"},
	// An alias, or any chain's id, is taken too.
	"chain":         chains.Names(),
	"export format": {"json", "jsonl", "csv", "md"},
	"losses format": {"plain", "json", "csv"},
}

// addCompletions tells shells what the flags of a command, and of those under it, can be.
func addCompletions(cmd *cobra.Command) {
	offer := func(flag string, complete cobra.CompletionFunc) {
		_ = cmd.RegisterFlagCompletionFunc(flag, complete) // this command may not have the flag
	}
	for key, values := range choices {
		flag := strings.TrimPrefix(key, cmd.Name()+" ")
		offer(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
	offer("fail-on", completeUndetermined)
	if cmd.Name() == "disclose" {
		cmd.ValidArgsFunction = completeFields
	}
	for _, sub := range cmd.Commands() {
		addCompletions(sub)
	}
}

// completeUndetermined completes the last item of a list with commas.
func completeUndetermined(_ *cobra.Command, _ []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	given := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, v := range reconcile.Verdicts() {
		if v.State() == reconcile.Undetermined && !slices.Contains(strings.Split(given, ","), string(v)) {
			offers = append(offers, given+string(v))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}

func completeFields(cmd *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
	for _, f := range flight.Fields() {
		if hasStep := len(args) > 0 || cmd.Flags().Changed("tx"); hasStep && !slices.Contains(args, string(f)) {
			offers = append(offers, string(f))
		}
	}
	return offers, cobra.ShellCompDirectiveNoFileComp
}
