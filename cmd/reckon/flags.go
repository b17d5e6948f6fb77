package main

import (
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/config"
	"github.com/reckon/reckon/internal/engine"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// shared are the flags of every command.
type shared struct {
	settings config.Settings
	chain    string
	strict   bool
	path     string
	json     bool
}

func (f *shared) register(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringArrayVar(&f.settings.RPC, "rpc", nil, "a JSON-RPC endpoint's `URL`; repeat for more chains, failover and cross-checks")
	flags.StringVar(&f.chain, "chain", "", "the chain of executions that name none, by `NAME|ID`")
	flags.StringSliceVar(&f.settings.Agents, "agent", nil, "the `ADDRESS` of executions that name no agent, and one to sweep; repeatable")
	flags.StringVar(&f.settings.Grace, "grace", "", "how long an unknown hash stays pending, as a `DURATION` (default 10m)")
	flags.BoolVar(&f.strict, "strict", false, "refuse attribution that is only indicated")
	flags.StringVar(&f.settings.EAS, "eas", "", "the `ADDRESS` of the EAS contract to trust with anchors (default the chain's well-known one)")
	flags.BoolVar(&f.json, "json", false, "write the result as JSON")
	flags.StringVar(&f.path, "config", "", "the config `FILE` (default $XDG_CONFIG_HOME/reckon/config.toml)")
	flags.StringVar(&f.settings.Theme, "theme", "", "the `THEME`: auto, dark or light")
	flags.StringVar(&f.settings.Color, "color", "", "the colour `DEPTH`: auto, truecolor, 256, 16 or none")
}

func (f *shared) load(cmd *cobra.Command) (*config.Config, error) {
	f.settings.Chain = f.chain
	if cmd.Flags().Changed("strict") {
		f.settings.Strict = &f.strict
	}
	return config.Load(f.path, f.settings, os.Getenv)
}

// reconciling are the flags of the commands that reconcile.
type reconciling struct {
	sweep     bool
	fromBlock uint64
	failOn    []string
	all       bool
}

func (f *reconciling) register(cmd *cobra.Command, sweepUsage string) {
	flags := cmd.Flags()
	flags.BoolVar(&f.sweep, "sweep", false, sweepUsage)
	flags.Uint64Var(&f.fromBlock, "from-block", 0, "sweep from block `N` (default the record's first)")
	flags.StringSliceVar(&f.failOn, "fail-on", nil, "exit 1 on these undetermined `VERDICTS` too")
	flags.BoolVar(&f.all, "all", false, "list confirmed executions too in the plain report")
}

func (f *reconciling) verdicts() (verdicts []reconcile.Verdict, err error) {
	for _, word := range f.failOn {
		if !slices.Contains(reconcile.Verdicts(), reconcile.Verdict(word)) {
			return nil, fmt.Errorf("--fail-on: %.30q is not a verdict: give pending, unverifiable, unattributable, unchecked or observed", word)
		}
		verdicts = append(verdicts, reconcile.Verdict(word))
	}
	return verdicts, nil
}

func (f *reconciling) options(cmd *cobra.Command, c *config.Config, s *store.Store, records []string) engine.Options {
	o := engine.Options{Records: records, Endpoints: c.Endpoints, ChainID: c.ChainID, Policy: c.Policy, Store: s, Poll: c.Poll, EAS: c.EAS, Sweep: f.sweep}
	if cmd.Flags().Changed("from-block") {
		o.Sweep, o.FromBlock = true, &f.fromBlock
	}
	return o
}
