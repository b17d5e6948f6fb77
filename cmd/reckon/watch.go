package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/watchreport"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch"
	"github.com/reckon/reckon/internal/watch/alert"
)

// watchFlags are the watcher's own flags.
type watchFlags struct {
	reconciling
	investigating
	watch.Options
	listen, maxAge, workflow string
	discord, slack, webhook  []string
	status                   bool
}

func watchCommand(flags *shared) *cobra.Command {
	own := watchFlags{reconciling: reconciling{unattended: true, unexplained: true}}
	cmd := &cobra.Command{
		Use:   "watch [RECORD... | WALLET...]",
		Short: "Keep checking records and wallets, investigate each new trade, and alert",
		Long: "Follow the records and each --agent wallet with nobody at the keyboard: " +
			"reconcile, sweep, investigate\n" +
			"each trade, and alert. A console on the same store shows the results as they come.\n" +
			"It logs to stderr, as JSON with --json, and stops cleanly on SIGTERM. It may be killed at any moment.",
		Example: examples(
			"reckon watch agent.jsonl --rpc https://… --discord https://…",
			"RECKON_WEBHOOK_TOKEN=… reckon watch --agent 0x… --rpc https://… --listen 127.0.0.1:8418",
			"reckon watch --status",
		),
		RunE: func(cmd *cobra.Command, args []string) error {
			if own.status {
				return showWatcher(cmd, flags)
			}
			thresholds, err := own.options()
			if err != nil {
				return err
			}
			if !cmd.Flags().Changed("sweep") {
				own.sweep = true
			}
			return own.run(cmd, flags, args, func(c *config.Config, o engine.Options) error {
				own.Forensics = priced(c, thresholds)
				if err := own.resolve(c, o, flags.json); err != nil {
					return err
				}
				return own.watch(cmd, c, o, flags.json)
			})
		},
	}
	own.reconciling.register(cmd, flags)
	own.registerThresholds(cmd)
	f := cmd.Flags()
	f.Lookup("sweep").Usage = "look for actions that the record lacks, unless this is false (default true)"
	f.StringVar(&own.listen, "listen", "",
		"serve the webhook, events and metrics at this `ADDRESS`, to those who bear RECKON_WEBHOOK_TOKEN")
	f.StringArrayVar(&own.discord, "discord", nil,
		"alert this Discord webhook's `URL` (default RECKON_DISCORD_URL); repeatable")
	f.StringArrayVar(&own.slack, "slack", nil,
		"alert this Slack webhook's `URL` (default RECKON_SLACK_URL); repeatable")
	f.StringArrayVar(&own.webhook, "webhook", nil,
		"post alerts as JSON to this `URL` (default RECKON_ALERT_URL); repeatable")
	f.BoolVar(&own.OnStart, "alert-on-start", false, "also alert when an automatic investigation starts")
	f.DurationVar(&own.Quiet, "digest", 2*time.Second, "send alerts together until there is a pause of this `DURATION`")
	f.StringVar(&own.maxAge, "max-age", "24h",
		"alert when a record has had nothing new for this `DURATION`; 0 for never")
	f.DurationVar(&own.DownAfter, "down-after", 2*time.Minute, "alert when an endpoint has failed for this `DURATION`")
	f.StringVar(&own.workflow, "keeperhub-workflow", "",
		"trigger the workflow with this `ID` for each new transaction, with the wfb_ key in KH_WEBHOOK_KEY")
	f.BoolVar(&own.status, "status", false, "say how the store's watcher is, and exit 3 unless it is running and well")
	return cmd
}

// resolve turns the flags into options, and refuses a watcher with nothing to do.
func (f *watchFlags) resolve(c *config.Config, o engine.Options, asJSON bool) (err error) {
	f.Token = strings.TrimSpace(os.Getenv("RECKON_WEBHOOK_TOKEN"))
	switch nothing := !o.HasWork(); {
	case nothing && f.listen == "":
		const advice = "name a record, or a wallet with --agent, or take jobs with --listen"
		return errors.New("there is nothing to watch: " + advice)
	case nothing && len(c.Endpoints) == 0 && c.ChainID == 0:
		return errors.New("there is no endpoint to ask: pass --rpc URL, or --chain NAME for a public one")
	case f.listen != "" && f.Token == "":
		const advice = "openssl rand -hex 32 makes one"
		return errors.New("--listen needs RECKON_WEBHOOK_TOKEN, which callers must then bear: " + advice)
	case f.Quiet < 0 || f.DownAfter < 0:
		return errors.New("--digest and --down-after cannot be negative")
	}
	if f.maxAge != "0" {
		if f.MaxAge, err = show.Span(f.maxAge); err != nil {
			return fmt.Errorf("--max-age: %w", err)
		}
	}
	f.Keep, _ = f.narrowing(c) // the flags have been checked
	// For a wallet, --since limits the sweep and not the rows.
	if !o.Since.IsZero() && f.filter == "" {
		f.Keep = nil
	}
	f.Log = newLog(asJSON)
	return f.findReceivers(c)
}

// newLog sanitises every value, since a log is read in a terminal.
func newLog(asJSON bool) *slog.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == "" {
			return a // an empty one is left out, unless it is changed
		}
		if kind := a.Value.Kind(); kind == slog.KindString || kind == slog.KindAny || kind == slog.KindDuration {
			a.Value = slog.StringValue(safetext.Line(a.Value.String()))
		}
		return a
	}}
	if asJSON {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func (f *watchFlags) findReceivers(c *config.Config) error {
	add := func(from string, s alert.Service, url, bearer string) error {
		r, err := alert.NewReceiver(s, url, bearer)
		if err != nil {
			return fmt.Errorf("%s: %w", from, err)
		}
		f.Receivers = append(f.Receivers, r)
		return nil
	}
	for _, kind := range []struct {
		flag, variable string
		urls           []string
		service        alert.Service
	}{
		{"--discord", "RECKON_DISCORD_URL", f.discord, alert.Discord},
		{"--slack", "RECKON_SLACK_URL", f.slack, alert.Slack},
		{"--webhook", "RECKON_ALERT_URL", f.webhook, alert.Webhook},
	} {
		if len(kind.urls) == 0 {
			kind.flag = kind.variable
			kind.urls = strings.Fields(os.Getenv(kind.variable))
		}
		for _, url := range kind.urls {
			if err := add(kind.flag, kind.service, url, ""); err != nil {
				return err
			}
		}
	}
	if f.workflow == "" {
		return nil
	}
	key := strings.TrimSpace(cmp.Or(os.Getenv("KH_WEBHOOK_KEY"), os.Getenv("KH_API_KEY")))
	url, err := keeperhub.WebhookURL(c.KeeperHub, f.workflow, key)
	if err != nil {
		return fmt.Errorf("--keeperhub-workflow: %w", err)
	}
	return add("--url", alert.KeeperHub, url, key)
}

func (f *watchFlags) watch(cmd *cobra.Command, c *config.Config, o engine.Options, asJSON bool) error {
	lock, err := o.Store.LockWatcher(cmd.Context())
	if err != nil {
		return err
	}
	defer lock.Close()
	if f.listen != "" {
		if f.Listener, _, err = listen(f.listen); err != nil {
			return err
		}
		defer f.Listener.Close()
	}
	w, err := watch.New(o, f.Options)
	if err != nil {
		return err
	}
	noteOpening(c, o, w.Snapshot())
	f.Log.Info("started", "records", len(w.Snapshot().Sources), "wallets", len(o.Policy.Agents),
		"receivers", len(f.Receivers), "store", o.Store.Path())
	if len(c.Endpoints) == 0 {
		f.Log.Warn("well-known chains are read from public endpoints; pass --rpc for your own")
	}
	if f.Listener != nil {
		if err := announce("http://"+f.Listener.Addr().String(), asJSON); err != nil {
			return err
		}
	}
	if err := w.Run(cmd.Context()); err != nil {
		return err
	}
	f.Log.Info("stopped")
	return nil
}

func showWatcher(cmd *cobra.Command, flags *shared) error {
	c, err := flags.load(cmd)
	if err != nil {
		return err
	}
	return withStore(c.Home, func(s *store.Store) error {
		w, err := s.Watcher()
		if err != nil {
			return err
		}
		status := &engine.WatcherStatus{Watcher: w, Running: w.Running(time.Now())}
		code := report.ExitOK
		if !status.Running || len(w.Problems) > 0 {
			code = report.ExitUnchecked
		}
		doc := struct {
			Version int `json:"version"`
			*engine.WatcherStatus
		}{report.Version, status}
		draw := func(width int) (lines []paint.Line) {
			for _, text := range watchreport.Watcher(status) {
				lines = append(lines, paint.Text.Wrap(text, width)...)
			}
			return lines
		}
		return writeAndExit(c, flags.json, doc, draw, code)
	})
}
