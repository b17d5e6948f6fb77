package main

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/mcpserver"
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
			tools := mcpserver.Tools{Pool: c.Pool(), Policy: c.Policy, Reading: c.Reading, Forensics: usualSettings(c)}
			return mcpserver.New(tools, releaseName()).Run(cmd.Context(), &mcp.StdioTransport{})
		},
	}
}
