package main

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/flight/hub/audit"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/report"
)

func hubCheckCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "check [AGENT]",
		Short: "Check what a hub says of an agent, or with none list its agents and check its anchors",
		Long: "Check what the hub at --hub says of an agent: " +
			"each signature, anchor, proof and verdict, against your\n" +
			"own endpoints. With no agent, list its agents and check its anchors. " +
			"reckon --hub URL browses the same.\n\n" +
			"Exit codes: 1 the hub said something false, or the agent signed a conflict or a contradicted step;\n" +
			"3 the hub or the chain could not be asked, or the hub does not know the agent.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if c.Hub == nil {
				return errors.New("name the hub with --hub URL")
			}
			var agent *common.Address
			if len(args) > 0 {
				agent = new(common.Address)
				if *agent, err = c.Address("the agent", args[0]); err != nil {
					return err
				}
			}
			return checkHub(cmd.Context(), c, agent, flags.json)
		},
	}
}

// checkHub reports on an agent, or with nil on the hub itself.
func checkHub(ctx context.Context, c *config.Config, agent *common.Address, asJSON bool) error {
	auditor := audit.Auditor{Client: c.Hub, Verifier: stepChecker(c).Verifier()}
	if len(c.Endpoints) == 0 {
		warn("anchors and claims on well-known chains are read from public endpoints; pass --rpc for your own")
	}
	finish := func(doc any, page flightreport.HubPage, diverges bool, f audit.Findings) error {
		code := report.ExitOK
		if diverges {
			code = report.ExitDivergent
		} else if len(f.Unchecked) > 0 {
			code = report.ExitUnchecked
		}
		return writeAndExit(c, asJSON, doc, page.Plain, code)
	}
	if agent == nil {
		o, err := auditor.Overview(ctx, nil)
		if err != nil {
			return unchecked(ctx, err)
		}
		return finish(struct {
			Version int `json:"version"`
			*audit.Overview
		}{report.Version, o}, flightreport.HubOverview(o), len(o.Lies) > 0, o.Findings)
	}
	a, err := auditor.Agent(ctx, *agent, nil)
	if err != nil {
		return unchecked(ctx, err)
	}
	return finish(struct {
		Version int `json:"version"`
		*audit.Agent
	}{report.Version, a}, flightreport.HubAgent(a), a.Diverges(), a.Findings)
}
