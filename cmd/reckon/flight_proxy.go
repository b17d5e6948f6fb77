package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os/exec"
	"path"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/flight/mcpproxy"
)

// proxyFlags are the flags of flight proxy.
type proxyFlags struct {
	recorderFlags
	proxy        mcpproxy.Proxy
	http, listen string
}

func proxyCommand(flags *shared) *cobra.Command {
	own := proxyFlags{proxy: mcpproxy.Proxy{Warn: warn}}
	cmd := &cobra.Command{
		Use:   "proxy (-- COMMAND [ARG...] | --http URL)",
		Short: "Stand in front of an MCP server, and record each tool call and its outcome",
		Long: "Stand in front of an MCP server, and record each tool call and its outcome. " +
			"Bytes are forwarded unchanged.\n" +
			"A call is on disk before the server sees it. " +
			"A transaction that it sent gets a verdict from reckon check.\n" +
			"With a command, the exit code is the server's. With --http, the URL to give the client is printed.",
		Example: examples(
			"reckon flight proxy --chain base -- node wallet-server.js",
			"reckon flight proxy --http https://example.com/mcp --listen 127.0.0.1:8931",
		),
		RunE: func(cmd *cobra.Command, args []string) error {
			upstream, err := own.validate(cmd, args)
			if err != nil {
				return err
			}
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			var code int
			err = own.run(cmd, c, func(ctx context.Context, w *flight.Writer) (failure error) {
				own.proxy.Recorder = w
				own.proxy.ChainID = c.ChainID
				if upstream != nil {
					failure = own.serve(ctx, upstream, flags.json)
				} else {
					code, failure = own.relay(args)
				}
				// A client may never start this proxy again, and an unsealed step has no protection.
				if failure == nil && own.options.SealEvery > 0 {
					_, failure = w.Seal()
				}
				return failure
			})
			if err == nil && code != 0 {
				return exitCode(code)
			}
			return err
		},
	}
	own.register(cmd)
	f := cmd.Flags()
	f.SetInterspersed(false) // the flags after the command are its own
	f.StringVar(&own.http, "http", "", "the `URL` of a server that speaks HTTP")
	f.StringVar(&own.listen, "listen", "127.0.0.1:0", "with --http, the `ADDRESS` to serve on; port 0 is any free one")
	f.StringSliceVar(&own.proxy.Sends, "sends", nil, "a `TOOL` whose answers name the agent's own transactions, "+
		"whatever its name suggests; repeatable, and * matches")
	f.StringSliceVar(&own.proxy.Reads, "reads", nil,
		"a `TOOL` from whose answers no hash is picked; repeatable, and * matches")
	return cmd
}

// validate returns the upstream's URL, or nil for a command.
func (f *proxyFlags) validate(cmd *cobra.Command, args []string) (*url.URL, error) {
	for _, pattern := range slices.Concat(f.proxy.Sends, f.proxy.Reads) {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%.40q is not a pattern of tools' names, such as get_*", pattern)
		}
	}
	switch {
	case (len(args) > 0) == cmd.Flags().Changed("http"):
		return nil, errors.New("name one server: its command after --, or its URL with --http")
	case len(args) > 0 && cmd.Flags().Changed("listen"):
		return nil, errors.New("--listen goes with --http: a command is proxied on standard input and output")
	case len(args) > 0:
		if _, err := exec.LookPath(args[0]); err != nil {
			return nil, fmt.Errorf("cannot start the server: %w", err)
		}
		return nil, nil
	}
	// The parser's error would quote the URL, which may hold a key.
	upstream, err := url.Parse(f.http)
	if err != nil || (upstream.Scheme != "http" && upstream.Scheme != "https") || upstream.Hostname() == "" {
		return nil, errors.New("--http: give the server's whole URL, which starts with http or https")
	}
	return upstream, nil
}

func (f *proxyFlags) serve(ctx context.Context, upstream *url.URL, asJSON bool) error {
	listener, host, err := listen(f.listen)
	if err != nil {
		return err
	}
	if !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		warn("whoever can reach this address can call the server, with any key that is in its URL, and add to the log")
	}
	if err := announce(fmt.Sprintf("http://%s/", listener.Addr()), asJSON); err != nil {
		return errors.Join(err, listener.Close())
	}
	return f.proxy.Serve(ctx, listener, upstream, host)
}
