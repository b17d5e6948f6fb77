package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/flight/hub/server"
	"github.com/reckon/reckon/internal/flight/page"
	"github.com/reckon/reckon/internal/flight/stepcheck"
	"github.com/reckon/reckon/internal/render/show"
)

// hubFlags are the hub's own flags.
type hubFlags struct {
	listen, db, registry string
	server.Options
}

func hubCommand(flags *shared) *cobra.Command {
	var own hubFlags
	cmd := &cobra.Command{
		Use:   "hub",
		Short: "Collect many agents' signed headers, anchor them together, and publish their proofs",
		Long: "Collect many agents' signed headers, anchor them together, and publish and judge their proofs.\n" +
			"It prints its URL, and needs no set-up. To judge it needs --rpc, and to anchor also RECKON_ANCHOR_KEY\n" +
			"or a --keystore. Anchors go to Base Sepolia, or --chain, or with --eas to the endpoint's chain.",
		Example: examples(
			"reckon hub",
			"reckon hub --listen 0.0.0.0:8417 --db postgres://hub@db/reckon --rpc https://…",
			"reckon hub check 0xAGENT --hub http://127.0.0.1:8417",
		),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			switch {
			case err != nil:
				return err
			case own.Epoch < time.Second/10:
				return errors.New("--epoch takes a duration of 100ms or more, such as 10m")
			case own.Rate < 1 || own.Rate > 1e6:
				return errors.New("--rate takes a number from 1 to 1000000")
			}
			// A verdict is public, so it may not rest on a chain or a wallet that the step does not name.
			checker := stepChecker(c)
			checker.Pool.ChainID = 0
			checker.Policy.Agents = nil
			checker.Policy.Names = nil
			show.SetNames(nil)
			if err := own.equip(cmd, c, checker); err != nil {
				return err
			}
			return own.serve(cmd.Context(), c, flags.json)
		},
	}
	f := cmd.Flags()
	f.StringVar(&own.listen, "listen", "127.0.0.1:8417",
		"the `ADDRESS` to serve at; 0.0.0.0:8417 is open to the network")
	f.StringVar(&own.db, "db", "",
		"a SQLite `FILE` or a postgres:// URL (default RECKON_HUB_DB, or hub.db in the state folder)")
	f.DurationVar(&own.Epoch, "epoch", 10*time.Minute,
		"how long a batch waits for others to be anchored with, as a `DURATION`")
	f.IntVar(&own.Rate, "rate", 200,
		"let one address send `N` requests and headers a second, and loopback 100 times that")
	f.StringVar(&flags.settings.Flight.Keystore, "keystore", "",
		"the `FILE` of the key that pays for anchors; its password is RECKON_FLIGHT_PASSWORD, or is asked for")
	registerRegistry(cmd, &own.registry)
	cmd.AddCommand(hubCheckCommand(flags))
	return cmd
}

// equip sets up judging and anchoring. It never falls back on a public endpoint or on a log's own key,
// since a hub must spend and publish only as it is told.
func (f *hubFlags) equip(cmd *cobra.Command, c *config.Config, checker *stepcheck.Checker) error {
	hasKey := os.Getenv("RECKON_ANCHOR_KEY") != "" || cmd.Flags().Changed("keystore")
	if len(c.Endpoints) > 0 {
		f.Claims = checker
	}
	switch {
	case !hasKey && len(c.Endpoints) == 0:
		f.NotAnchoring = "the hub has no key and no endpoint"
	case !hasKey:
		f.NotAnchoring = "the hub has no key"
	case len(c.Endpoints) == 0:
		f.NotAnchoring = "the hub has no endpoint"
	default:
		notary, err := newNotary(cmd, c, f.registry)
		f.Notarize = func(ctx context.Context, work notaryWork) error {
			return withNotary(ctx, checker.Pool, notary, work)
		}
		return err
	}
	return nil
}

func (f *hubFlags) serve(ctx context.Context, c *config.Config, asJSON bool) error {
	l, err := ledger.Open(ctx, cmp.Or(f.db, os.Getenv("RECKON_HUB_DB"), filepath.Join(c.Home, "hub.db")))
	if err != nil {
		return err
	}
	defer l.Close()
	listener, _, err := listen(f.listen)
	if err != nil {
		return err
	}
	f.Log = warn
	f.Page = page.HTML()
	s := server.New(l, f.Options)
	warn("the hub keeps its data in " + l.Name())
	for _, note := range s.Notes() {
		warn(note)
	}
	if f.Notarize == nil {
		warn("it collects meanwhile, and anchors it all once it has RECKON_ANCHOR_KEY and --rpc")
	}
	if err := announce("http://"+listener.Addr().String(), asJSON); err != nil {
		return errors.Join(err, listener.Close())
	}
	return s.Run(ctx, listener)
}
