package main

import (
	"cmp"
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/app/mcpserver"
	"github.com/reckon/reckon/internal/render/walletreport"
	"github.com/reckon/reckon/internal/store"
)

func mcpCommand(flags *shared) *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve read-only tools to an agent, by MCP on standard input and output",
		Long: "Serve read-only tools to an agent, by the Model Context Protocol on standard input and output.\n" +
			"The endpoints are those of the flags and the config: a tool's arguments can name no URL and no file.",
		Example: examples("reckon mcp --rpc https://… --agent 0x…"),
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			tools := mcpserver.Tools{
				Pool:      c.Pool(),
				Policy:    c.Policy,
				Reading:   c.Reading,
				Forensics: usualSettings(c),
				Statements: func(ctx context.Context, p mcpserver.Period) (*walletreport.Report, error) {
					return statementsFor(ctx, c, p)
				},
			}
			return mcpserver.New(tools, releaseName()).Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
}

// statementsFor is reckon statement for wallets that have no record.
func statementsFor(ctx context.Context, c *config.Config, p mcpserver.Period) (r *walletreport.Report, err error) {
	err = withStore(c.Home, func(s *store.Store) error {
		o := engineOptions(c, s)
		o.Policy.Agents = p.Wallets
		o.Pool.ChainID = cmp.Or(p.ChainID, o.Pool.ChainID)
		o.Sweep = true
		o.Since = p.Since
		var own reconciling
		if err := own.followWallets(&o, false); err != nil {
			return err
		}
		r, err = own.statements(ctx, c, o)
		return err
	})
	return r, err
}
