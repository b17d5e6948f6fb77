package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui"
)

const demoRecord, demoFlight = "agent.jsonl", "flight"

func demoCommand(flags *shared) *cobra.Command {
	var dir string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Open the console on a built-in chain, with an agent that misreports",
		Long: "Open the console on a chain that runs inside this process, with a scripted agent that\n" +
			"misreports a few of its transactions. It needs no network, and leaves nothing behind.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if cmd.Flags().Changed("serve") {
				return serveDemo(cmd, dir, flags.json)
			}
			return runDemo(cmd, c, *flags)
		},
	}
	cmd.Flags().StringVar(&dir, "serve", "",
		"keep the chain up, and write its record, its flight log and a config to `DIR`, to try other commands on")
	return cmd
}

func runDemo(cmd *cobra.Command, c *config.Config, flags shared) error {
	dir, err := os.MkdirTemp("", "reckon-demo-")
	if err != nil {
		return fmt.Errorf("cannot make a folder for the demo: %w", err)
	}
	defer os.RemoveAll(dir)
	record, log := filepath.Join(dir, demoRecord), filepath.Join(dir, demoFlight)
	d, err := demo.Start(record, log, time.Now())
	if err != nil {
		return err
	}
	defer d.Close()
	client, err := rpc.New(d.URL(), rpc.Options{})
	if err != nil {
		return err
	}
	return withStore(dir, func(s *store.Store) error {
		// The operator's own endpoints, agents and trust have no place on this chain.
		c.EAS = d.EAS()
		show.SetNames(d.Names())
		o := engine.Options{
			Records:    []string{record, log},
			Pool:       &endpoints.Pool{Clients: []*rpc.Client{client}},
			Policy:     reconcile.Policy{Grace: c.Policy.Grace, Strict: c.Policy.Strict, Names: d.Names()},
			Store:      s,
			Author:     c.Author,
			Sweep:      true,
			SweepGrace: c.SweepGrace,
			Tokens:     d.Forensics().DollarTokens,
			EtherUSD:   d.Forensics().EtherUSD,
		}
		if !interactive(flags) {
			return (&checking{}).check(cmd.Context(), c, o, d.Forensics(), flags.json, demo.Notice)
		}
		return console(cmd.Context(), c, o, d.Forensics(), tui.Options{Notice: demo.Notice}, d.Run)
	})
}
