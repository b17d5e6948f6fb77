package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/keys"
	"github.com/reckon/reckon/internal/flight/eas"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
)

func anchorCommand(flags *shared) *cobra.Command {
	var registry string
	var every time.Duration
	cmd := &cobra.Command{
		Use:   "anchor",
		Short: "Write the sealed batches' root to a chain, in one EAS attestation",
		Long: "Write the root of all batches not yet anchored to a chain, in one EAS attestation.\n" +
			"The chain is Base Sepolia, or --chain, or with --eas the endpoint's. RECKON_ANCHOR_KEY pays for gas,\n" +
			"or else the log's own key. It is safe to run again after a crash. Exits 3 if it could not finish.",
		Example: examples(
			"reckon flight anchor --dir log --every 10m",
			"reckon flight anchor --dir log --rpc https://… --eas 0x… --registry 0x…",
		),
		Args: cobra.NoArgs,
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, _ []string) error {
			if every < 0 || (every > 0 && every < time.Second) {
				return errors.New("--every takes a duration of a second or more, such as 10m")
			}
			notary, err := newNotary(cmd, c, registry)
			if err != nil {
				return err
			}
			pool := c.Pool()
			return repeat(cmd.Context(), every, func(first bool) error {
				made, err := anchor(cmd.Context(), pool, log, notary)
				if len(made) > 0 || (first && err == nil) {
					lines := func(int) []paint.Line { return flightreport.Anchored(made) }
					err = errors.Join(err, write(c, flags.json, flightreport.AnchoredJSON(made), lines))
				}
				return err
			})
		}),
	}
	registerRegistry(cmd, &registry)
	cmd.Flags().DurationVar(&every, "every", 0, "keep running, and anchor again after each `DURATION`")
	return cmd
}

func registerRegistry(cmd *cobra.Command, registry *string) {
	cmd.Flags().StringVar(registry, "registry", "",
		"the schema registry's `ADDRESS` (default the one that the EAS contract names)")
}

func newNotary(cmd *cobra.Command, c *config.Config, registry string) (n *eas.Notary, err error) {
	// The chain of a config's executions may well be one where gas costs money, so only the flag counts.
	n = &eas.Notary{ChainID: c.AnchorChain}
	if cmd.Flags().Changed("chain") {
		n.ChainID = c.ChainID
	}
	if c.EAS == (common.Address{}) || len(c.Endpoints) == 0 {
		n.ChainID = cmp.Or(n.ChainID, chains.AnchorChain)
	}
	n.Address = cmp.Or(c.EAS, chains.Known(n.ChainID).EAS)
	if n.Address == (common.Address{}) {
		return nil, fmt.Errorf("no EAS contract is well known on %s: pass --eas ADDRESS", chains.Known(n.ChainID).Name)
	}
	if registry != "" {
		if n.Registry, err = c.Address("--registry", registry); err != nil {
			return nil, err
		}
	}
	n.Key, err = keys.FromVariable("RECKON_ANCHOR_KEY")
	if n.Key == nil && err == nil {
		n.Key, err = flightKey(cmd, c)
	}
	warnOfPublicEndpoint(c, n.ChainID)
	return n, err
}

// A notaryWork is given a notary that is connected, and the time of its endpoint's head.
type notaryWork = func(n flight.Notary, headTime uint64) error

// withNotary tries work at each endpoint of the notary's chain, until it succeeds at one.
func withNotary(ctx context.Context, pool *endpoints.Pool, n *eas.Notary, work notaryWork) error {
	var reached bool
	err := pool.OnChain(ctx, n.ChainID, func(s endpoints.Conn) error {
		reached = true
		n.Client = s.Client
		n.ChainID = s.Tip.ChainID
		return work(n, s.Tip.Head.Timestamp)
	})
	if err != nil && !reached && n.ChainID == chains.AnchorChain {
		err = fmt.Errorf("%w\nanchors go to base-sepolia unless --chain or --eas says otherwise", err)
	}
	return err
}

func anchor(ctx context.Context, pool *endpoints.Pool, log *flight.Log, notary *eas.Notary) ([]flight.Anchor, error) {
	var made []flight.Anchor
	var damage error
	err := withNotary(ctx, pool, notary, func(n flight.Notary, _ uint64) error {
		more, err := log.Anchor(ctx, n)
		made = append(made, more...)
		if errors.Is(err, flight.ErrDamaged) {
			damage = err
			return nil // no other endpoint would help
		}
		return err
	})
	return made, cmp.Or(damage, err)
}

// repeat does work once if every is zero. Otherwise it goes on until ctx ends, and only warns of a passing failure.
func repeat(ctx context.Context, every time.Duration, work func(first bool) error) error {
	for first := true; ; first = false {
		switch err := work(first); {
		case every > 0 && ctx.Err() != nil:
			return nil //nolint:nilerr // an interrupt is how a repeating run ends
		case ctx.Err() != nil, errors.Is(err, flight.ErrDamaged), every == 0 && err == nil:
			return err
		case err != nil:
			warn(err.Error())
			if every == 0 {
				return exitCode(report.ExitUnchecked)
			}
		}
		select {
		case <-time.After(every):
		case <-ctx.Done():
			return nil
		}
	}
}
