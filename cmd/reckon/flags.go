package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/reckon/reckon/internal/app/config"
)

// shared are the flags of every command.
type shared struct {
	settings               config.Settings
	chain                  string
	strict, ascii, metered bool
	path                   string
	json                   bool
	// loaded is kept, since loading may read a large folder of ABIs and ask for ENS names.
	loaded *config.Config
}

func (f *shared) register(cmd *cobra.Command) {
	flags := cmd.PersistentFlags()
	flags.StringArrayVarP(&f.settings.RPC, "rpc", "r", nil,
		"a JSON-RPC endpoint's `URL` or Foundry alias; "+
			"repeat for more chains, failover and cross-checks (also --rpc-url)")
	cmd.SetGlobalNormalizationFunc(foundryNames)
	flags.BoolVar(&f.metered, "metered", false,
		"spend as few calls as will do (default unless the endpoint is on this machine)")
	flags.Int64Var(&f.settings.MaxCalls, "max-calls", 0, "make at most `N` calls; the same command goes on from there")
	flags.StringVar(&f.chain, "chain", "", "the chain of executions that name none, by `NAME|ID`")
	flags.StringSliceVar(&f.settings.Agents, "agent", nil,
		"the `ADDRESS` or name of executions that name no agent, and one to sweep; repeatable")
	flags.StringArrayVar(&f.settings.ABI, "abi", nil,
		"decode with the ABI, the artifact, or the folder such as Foundry's out at this `PATH`; repeatable")
	flags.StringVar(&f.settings.Grace, "grace", "",
		"how long an unknown hash stays pending, as a `DURATION` (default 10m)")
	flags.BoolVar(&f.strict, "strict", false, "refuse attribution that is only indicated")
	flags.StringVar(&f.settings.EAS, "eas", "",
		"the `ADDRESS` of the EAS contract to trust with anchors (default the chain's well-known one)")
	flags.StringVar(&f.settings.Flight.Hub, "hub", "", "a flight hub's `URL`, to post signed headers to and to browse")
	flags.BoolVar(&f.json, "json", false, "write the result as JSON")
	flags.StringVar(&f.path, "config", "", "the config `FILE` (default $XDG_CONFIG_HOME/reckon/config.toml)")
	flags.BoolVar(&f.ascii, "ascii", false, "draw with ASCII alone")
	flags.StringVar(&f.settings.Theme, "theme", "", "the `THEME`: auto, dark or light")
	flags.StringVar(&f.settings.Color, "color", "", "the colour `DEPTH`: auto, truecolor, 256, 16 or none")
}

func (f *shared) load(cmd *cobra.Command) (_ *config.Config, err error) {
	if f.loaded != nil {
		return f.loaded, nil
	}
	f.settings.Relearn, _ = cmd.Flags().GetBool("refresh") // false for a command that has no such flag
	f.settings.Chain = f.chain
	if cmd.Flags().Changed("strict") {
		f.settings.Strict = &f.strict
	}
	if cmd.Flags().Changed("ascii") {
		f.settings.ASCII = &f.ascii
	}
	if cmd.Flags().Changed("metered") {
		f.settings.Metered = &f.metered
	}
	f.loaded, err = config.Load(cmd.Context(), f.path, f.settings, os.Getenv)
	return f.loaded, err
}

func (f *shared) registerReading(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.settings.Map, "map", nil,
		"where a record keeps a field, as `FIELD=PATH`; or FIELD==VALUE, or status.WORD=STATUS; repeatable")
	flags.StringVar(&f.settings.Zone, "zone", "",
		"the `ZONE` of a record's times that name none, as Europe/Berlin or +02:00 (default UTC)")
	flags.StringVar(&f.settings.Dates, "dates", "", "the `ORDER` of a record's dates such as 01/02/2026: dmy or mdy")
}

func (f *shared) registerURL(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.settings.KeeperHub, "url", "", "KeeperHub's `URL` (default https://app.keeperhub.com)")
}

// foundryNames takes a flag by the name that Foundry has for it.
func foundryNames(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	if name == "rpc-url" {
		return "rpc"
	}
	return pflag.NormalizedName(name)
}
