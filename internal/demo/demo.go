// Package demo runs a local chain with a scripted agent that misreports some of
// what it does. It writes only the record and a flight log:
// verdicts come from the ordinary code.
package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/eas"
)

// Notice is what every screen and report of the demo says about it.
const Notice = "demo: local chain, staged faults"

const (
	chainID = 1337
	// The history has an execution about every pace, and then the agent goes live.
	history   = 105 * time.Minute
	pace      = 65 * time.Second
	blockTime = 2 * time.Second
)

// A Demo is a running chain, and the record of its agent.
type Demo struct {
	*stage.World
	node   *node.Node
	record *os.File
	random *rand.Rand

	agent   stage.Wallet
	account stage.Account
	safe    stage.Safe
	// neighbour shares the agent's bundles.
	neighbour stage.Account

	vault     common.Address
	market    stage.Market
	sidePools [2]stage.Market
	// These trade beside the agent.
	searcher, secondSearcher, whale stage.Wallet

	// guest is zero unless one was invited.
	guest common.Address

	// flight is nil if it could not be opened.
	flight *flight.Writer
	notary *eas.Notary

	executions, invoices int
}

// Start stages the agent's history up to now. It writes the record, replacing any
// file there, and starts a flight log in a folder that must not hold one.
func Start(recordPath, flightDir string, now time.Time) (*Demo, error) {
	now = now.Truncate(time.Second)
	record, err := os.OpenFile(recordPath, os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	world, n, err := stage.Start(chainID, now.Add(-history))
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the demo's chain: %w", err), record.Close())
	}
	d := &Demo{World: world, node: n, record: record, random: rand.New(rand.NewPCG(1, 2)), invoices: 30}
	d.agent = d.Wallet("agent")
	d.account = d.OwnAccount(d.agent)
	d.safe = d.OwnSafe(stage.NewWallet("treasurer"))
	d.neighbour = d.OwnAccount(stage.NewWallet("neighbour"))
	d.openMarket()
	d.openVenue()
	d.openVault()
	d.openFlight(flightDir)
	d.playHistory(now)
	if err := d.Err(); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot stage the demo: %w", err), d.Close())
	}
	return d, nil
}

// URL is the chain's JSON-RPC endpoint.
func (d *Demo) URL() string { return d.node.URL() }

// Agent is the agent's main wallet.
func (d *Demo) Agent() common.Address { return d.agent.Address }

// Names is what the demo's operator would have in the config.
func (d *Demo) Names() map[common.Address]string {
	names := map[common.Address]string{
		d.agent.Address: "shop", d.account.Address: "account", d.safe.Address: "treasury", payroll.Address: "payroll",
		d.vault: "vault",
	}
	trades := []string{
		"printer", "courier", "landlord", "hosting firm", "roastery", "dairy", "bakery", "laundry", "florist",
	}
	for i, trade := range trades {
		names[stage.NewWallet(fmt.Sprint("supplier ", i)).Address] = "the " + trade
	}
	return names
}

// Forensics are the usual thresholds, with the demo's prices.
func (d *Demo) Forensics() forensics.Options {
	return forensics.Options{
		MinGap:       forensics.DefaultMinGap,
		MinUSD:       forensics.DefaultMinUSD,
		EtherUSD:     etherUSD,
		DollarTokens: []common.Address{d.Token},
	}
}

// Close stops the chain. Run must have returned.
func (d *Demo) Close() error {
	err := errors.Join(d.node.Close(), d.record.Close())
	if d.flight != nil {
		err = errors.Join(err, d.flight.Close())
	}
	return err
}

// Run makes blocks and keeps the agent at work until ctx ends.
func (d *Demo) Run(ctx context.Context) error {
	awaitBlock := func() {
		wait.For(ctx, blockTime)
		d.Clock = time.Now().Truncate(time.Second)
	}
	for round := 1; ctx.Err() == nil && d.Err() == nil; round++ {
		d.playLive(round, awaitBlock)
		if round%10 == 2 {
			awaitBlock()
			d.tradeLive(awaitBlock)
		}
	}
	return d.Err()
}

// report writes a line as the agent would, filling in what is routine.
func (d *Demo) report(l stage.Line) stage.Line {
	if l.ID == "" {
		d.executions++
		l.ID = fmt.Sprintf("e%d", d.executions)
	}
	if l.Agent == (common.Address{}) {
		l.Agent = d.agent.Address
	}
	if l.Time.IsZero() {
		l.Time = d.Clock.Add(-d.Step).UTC()
	}
	l.ChainID = chainID
	_, err := d.record.Write(l.Bytes())
	d.Note(err)
	d.logSteps(l)
	return l
}
