package main

import (
	"bytes"
	"errors"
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
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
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
	cmd.Flags().StringVar(&dir, "serve", "", "keep the chain up, and write its record, its flight log and a config to `DIR`, to try other commands on")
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
		o := engine.Options{
			Records:    []string{record, log},
			Pool:       &endpoints.Pool{Clients: []*rpc.Client{client}},
			Policy:     reconcile.Policy{Grace: c.Policy.Grace, Strict: c.Policy.Strict, Names: d.Names()},
			Store:      s,
			Author:     c.Author,
			Sweep:      true,
			SweepGrace: c.SweepGrace,
		}
		if !interactive(flags) {
			return (&checking{}).check(cmd.Context(), c, o, d.Forensics(), flags.json, demo.Notice)
		}
		return console(cmd.Context(), c, o, d.Forensics(), tui.Options{Notice: demo.Notice}, d.Run)
	})
}

// servedMark starts the config that --serve writes, and shows that the files beside it are the demo's.
const servedMark = "# Written by reckon demo --serve.\n"

func serveDemo(cmd *cobra.Command, dir string, asJSON bool) error {
	if dir == "" {
		return errors.New("--serve needs a folder")
	}
	record, log, configPath := filepath.Join(dir, demoRecord), filepath.Join(dir, demoFlight), filepath.Join(dir, "config.toml")
	keyPath, policyPath := filepath.Join(dir, "guest.key"), filepath.Join(dir, "guest-policy.toml")
	if old, _ := os.ReadFile(configPath); !bytes.HasPrefix(old, []byte(servedMark)) {
		for _, path := range []string{record, log, configPath, keyPath, policyPath} {
			if _, err := os.Lstat(path); err == nil {
				return fmt.Errorf("%s exists and is not the demo's: give --serve another folder", path)
			}
		}
	}
	if err := errors.Join(demo.Discard(log), os.MkdirAll(dir, 0o700)); err != nil {
		return fmt.Errorf("cannot make the demo's folder: %w", err)
	}
	// The record appears last and whole, so that a script can wait for it.
	unfinished := record + ".tmp"
	d, err := demo.Start(unfinished, log, time.Now())
	if err != nil {
		return err
	}
	defer d.Close()
	settings := fmt.Appendf(nil, "%srpc = [%q]\nrecords = [%q, %q]\neas = %q\n\n[flight]\ndir = %[4]q\n", servedMark, d.URL(), demoRecord, demoFlight, show.Hex(d.EAS()))
	settings = fmt.Appendf(settings, "\n[prices]\ndollar_tokens = [%q]\nether = %v\n", show.Hex(d.Token), d.Forensics().EtherUSD)
	key, policy := d.Invite()
	if err := errors.Join(os.WriteFile(configPath, settings, 0o600), os.WriteFile(keyPath, key, 0o600), os.WriteFile(policyPath, policy, 0o600)); err != nil {
		return err
	}
	if err := os.Rename(unfinished, record); err != nil {
		return err
	}
	if asJSON {
		err = report.WriteValue(os.Stdout, map[string]any{
			"version": report.Version, "rpc": d.URL(), "chainId": d.ChainID, "agent": d.Agent(), "record": record, "config": configPath,
			"flight": log, "eas": d.EAS(), "key": keyPath, "policy": policyPath,
		})
	} else {
		_, err = fmt.Printf("%s\nendpoint  %s\nrecord    %s\nagent     %s\n\nIn another terminal, try:\n"+
			"  reckon %[3]s --rpc %[2]s\n  reckon check %[3]s --rpc %[2]s --sweep\n  reckon doctor --config %[5]s\n"+
			"  reckon %[4]s --config %[5]s\n  reckon losses --config %[5]s\n  reckon flight list --config %[5]s\n"+
			"  RECKON_AGENT_KEY=$(cat %[6]s) reckon agent --brain rule --policy %[7]s --config %[5]s --execute\n\nctrl+c stops the chain.\n",
			demo.Notice, d.URL(), safetext.Line(record), show.Hex(d.Agent()), safetext.Line(configPath), safetext.Line(keyPath), safetext.Line(policyPath))
	}
	if err != nil {
		return err
	}
	return d.Run(cmd.Context())
}
