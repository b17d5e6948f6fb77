package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile/record"
)

// reconciling are the flags of the commands that open records.
type reconciling struct {
	sweep, keeperHub                         bool
	allowGaps, refresh, crossCheck, thorough bool
	fromBlock                                uint64
	since, filter                            string
	// named is set where executions are named by their ids, so that a pipe is no record.
	named bool
	// orLast falls back on the records that the console last opened.
	orLast bool
	// asBefore takes the flags that the record was last opened with, where none are given.
	asBefore bool
	// orWallet takes --agent, with no record named, for a wallet to follow; with orPipe, only if none is piped in.
	orWallet, orPipe bool
	// unattended makes each write to the store durable, and takes no record from standard input unasked.
	unattended bool
	// unexplained keeps what a filter on causes cannot decide.
	unexplained bool
	// span is the flags that chose how far back a wallet is followed, unless they are the default.
	span string
	// guessed is set if standard input is read for want of any other record.
	guessed bool
}

func (f *reconciling) register(cmd *cobra.Command, flags *shared) {
	cmd.Flags().BoolVar(&f.sweep, "sweep", false,
		"also look for actions that the record lacks, as the console does unless this is false")
	cmd.Flags().Uint64Var(&f.fromBlock, "from-block", 0, "sweep from block `N` (default the record's first)")
	cmd.Flags().StringVar(&flags.settings.SweepGrace, "sweep-grace", "",
		"how long an agent has to report an action before it is unreported, as a `DURATION` (default 30s)")
	cmd.Flags().BoolVar(&f.allowGaps, "allow-gaps", false, "accept a sweep that the endpoint cannot serve in full")
	cmd.Flags().BoolVar(&f.thorough, "thorough", false, "search all logs, however many calls that takes")
	cmd.Flags().BoolVar(&f.crossCheck, "cross-check", false, "put every verdict to a second endpoint")
	cmd.Flags().BoolVar(&f.refresh, "refresh", false, "fetch again what is stored as final, and sweep again")
	cmd.Flags().BoolVar(&f.keeperHub, "keeperhub", false, "follow the KeeperHub account of KH_API_KEY as a record")
	cmd.Flags().StringVar(&f.since, "since", "", "only the executions since `WHEN`, as 24h, 7d or 2026-12-01")
	cmd.Flags().StringVar(&f.filter, "filter", "",
		"only the executions that match `TERMS`, as 'verdict:phantom chain:base !acked'")
	cmd.Flags().StringVar(&flags.settings.Acks, "acks", "",
		"keep acknowledgements in this text `FILE`, and not in the store")
	flags.registerURL(cmd)
	flags.registerReading(cmd)
}

// engineOptions are those of an engine with no record yet.
func engineOptions(c *config.Config, s *store.Store) engine.Options {
	return engine.Options{
		Reading:    c.Reading,
		Pool:       c.Pool(),
		Policy:     c.Policy,
		Store:      s,
		Acks:       c.Acks,
		Author:     c.Author,
		SweepGrace: c.SweepGrace,
		Tokens:     c.DollarTokens,
		EtherUSD:   c.EtherUSD,
	}
}

// run gives use the options for an engine on the records that were named, or else on the usual ones.
func (f *reconciling) run(
	cmd *cobra.Command, flags *shared, args []string, use func(*config.Config, engine.Options) error,
) error {
	c, err := flags.load(cmd)
	if err != nil {
		return err
	}
	given, err := sortArguments(c, args)
	if err = cmp.Or(err, explainMissing(cmd, given.records)); err != nil {
		return err
	}
	if len(given.wallets) > 0 {
		c.Policy.Agents = given.wallets
	} else if f.orWallet && given.none() && !f.keeperHub && cmd.Flags().Changed("agent") {
		recordIsPiped := f.orPipe && f.since == "" && stdinSpeaks(time.Second)
		if !recordIsPiped {
			given.wallets = c.Policy.Agents
		}
	}
	if f.crossCheck && len(c.Endpoints) < 2 {
		return errors.New("--cross-check takes two endpoints: pass --rpc URL twice")
	}
	records := given.records
	if f.filter, err = resolveTerms(c, f.filter); err != nil {
		return err
	}
	if _, err := f.narrowing(c); err != nil {
		return err
	}
	open := store.Open
	if f.unattended {
		open = store.OpenDurable
	}
	return withStoreFrom(open, c.Home, func(s *store.Store) error {
		switch unnamed := given.none() && !f.keeperHub; {
		case unnamed && f.unattended:
			records = c.Records
		case unnamed && f.orLast && !f.named && len(c.Records) == 0 && !piped() && adoptWatched(c, s):
			given.wallets = c.Policy.Agents
		case unnamed:
			records = f.usual(c, s, f.sweep || cmd.Flags().Changed("from-block"))
		}
		if f.asBefore && len(records) > 0 {
			recallOpening(cmd, c, s, records[0])
		}
		o := engineOptions(c, s)
		o.Records = records
		o.AllowGaps = f.allowGaps
		o.Refresh = f.refresh
		o.Thorough = f.thorough
		o.CrossCheck = f.crossCheck
		if cmd.Flags().Changed("from-block") {
			o.FromBlock = &f.fromBlock
		}
		o.Sweep = f.sweep || len(given.wallets) > 0 || o.FromBlock != nil
		if f.keeperHub {
			im, err := newImport(c, f.since)
			if err != nil {
				return err
			}
			feed, err := keeperhub.Follow(cmd.Context(), im, c.Home)
			if err != nil {
				return err
			}
			o.Feeds = append(o.Feeds, feed)
		}
		if given.listed != nil {
			o.Feeds = append(o.Feeds, engine.Whole(given.listed))
		}
		if o.HasWork() && !o.HasRecord() {
			if err := f.followWallets(&o, len(given.wallets) > 0 && !f.unattended); err != nil {
				return err
			}
		}
		return use(c, o)
	})
}

// terms is --since and --filter as one filter.
func (f *reconciling) terms() string {
	if f.since == "" {
		return f.filter
	}
	return strings.TrimSpace("since:" + f.since + " " + f.filter)
}

// narrowing is nil if every execution is wanted.
func (f *reconciling) narrowing(c *config.Config) (filter.Filter, error) {
	if _, err := show.Since(f.since, time.Now()); f.since != "" && err != nil {
		return nil, fmt.Errorf("--since: %w", err)
	}
	keep, err := filter.Parse(f.terms(), filter.Context{
		Names:           c.Policy.Names,
		Now:             time.Now(),
		KeepUnchecked:   true,
		KeepUnexplained: f.unexplained,
	})
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	return keep, nil
}

// narrow applies them after judging, since a duplicate's original may be older than any of the rows.
func (f *reconciling) narrow(c *config.Config, s *engine.Snapshot) *engine.Snapshot {
	// They were checked before any work began.
	if keep, _ := f.narrowing(c); keep != nil {
		return s.Where(keep)
	}
	return s
}

// usual is the configured records, or those last opened that still exist, or whatever is piped in.
func (f *reconciling) usual(c *config.Config, s *store.Store, sweeping bool) (records []string) {
	if len(c.Records) > 0 {
		if !f.named && stdinSpeaks(50*time.Millisecond) {
			warn("opening the configured record; to read standard input, pass -")
		}
		return c.Records
	}
	if f.orLast {
		last, err := s.LastRecords()
		if err != nil {
			warn("cannot read which record was last opened: " + err.Error())
		}
		for _, path := range last {
			info, err := os.Stat(path)
			isFileOrFolder := err == nil && (info.Mode().IsRegular() || info.IsDir())
			if isFileOrFolder && path != record.Stdin {
				records = append(records, path)
				f.asBefore = true
			}
		}
	}
	switch {
	case f.named:
	case piped() && len(records) > 0 && !stdinSpeaks(time.Second):
		// Under ssh and cron, standard input is a pipe that says nothing.
		warn("opening the last record, " + records[0] + "; to read standard input, pass -")
	case piped() && !sweeping:
		f.guessed, f.asBefore = true, false
		return []string{record.Stdin}
	}
	return records
}

func piped() bool {
	info, err := os.Stdin.Stat()
	return err == nil && (info.Mode()&os.ModeNamedPipe != 0 || info.Mode().IsRegular())
}

// stdinSpeaks waits for something to be piped in.
func stdinSpeaks(patience time.Duration) bool {
	if !piped() {
		return false
	}
	fds := []unix.PollFd{{Fd: int32(os.Stdin.Fd()), Events: unix.POLLIN}}
	for {
		// The runtime's own signals interrupt it.
		if _, err := unix.Poll(fds, int(patience.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return err == nil && fds[0].Revents&unix.POLLIN != 0
		}
	}
}

var errNoRecord = errors.New("there is no record to check: " +
	"name one, as in reckon check agent.jsonl --rpc URL, or try reckon demo\n" +
	"to go by a wallet alone, give its address in place of the record")

// reconcile checks the records once, with a progress bar on a terminal.
func (f *reconciling) reconcile(
	ctx context.Context, c *config.Config, o engine.Options, settings forensics.Options,
) (*engine.Snapshot, error) {
	e, _, err := investigator.WithEngine(o, settings)
	if err != nil {
		return nil, err
	}
	defer e.Close()
	return f.reconcileIn(ctx, e, c, o)
}

func (f *reconciling) reconcileIn(
	ctx context.Context, e *engine.Engine, c *config.Config, o engine.Options,
) (*engine.Snapshot, error) {
	if !o.HasWork() {
		return nil, errNoRecord
	}
	var progress stage
	stop := showProgress(c, func() (int, int, string) { return progress.ofCheck(e.Progress()) })
	s, err := e.Check(ctx)
	stop()
	switch {
	case err != nil:
		return nil, err
	case len(s.Rows)+len(s.Rejected) == 0 && f.guessed:
		return nil, errNoRecord
	}
	noteOpening(c, o, s)
	return f.narrow(c, s), nil
}

// explainMissing says what an argument that is no file was probably meant to be.
func explainMissing(cmd *cobra.Command, records []string) error {
	for _, path := range records {
		if _, err := os.Stat(path); err == nil || path == record.Stdin {
			continue
		}
		if urlPattern.MatchString(path) {
			return errors.New("a URL is not a record: name an endpoint with --rpc URL")
		}
		if similar := cmd.SuggestionsFor(path); len(similar) > 0 {
			return fmt.Errorf("%.40q is neither a file nor a command: did you mean reckon %s?", path, similar[0])
		}
	}
	return nil
}

func withStore(home string, use func(*store.Store) error) error {
	return withStoreFrom(store.Open, home, use)
}

func withStoreFrom(open func(string) (*store.Store, error), home string, use func(*store.Store) error) error {
	s, err := open(home)
	if err != nil {
		return err
	}
	defer s.Close()
	return use(s)
}
