package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/logbook"
	"github.com/reckon/reckon/internal/render/flightreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
)

// signing are the flags of the commands that seal.
type signing struct{ eip191 bool }

func (f *signing) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.eip191, "eip191", false, "sign batches by EIP-191 (personal_sign) in place of EIP-712")
}

func (f *signing) open(cmd *cobra.Command, c *config.Config, o flight.Options) (*flight.Writer, error) {
	key, err := flightKey(cmd, c)
	if err != nil {
		return nil, err
	}
	if o.Keys = flightKeysDir(c); f.eip191 {
		o.Scheme = flight.EIP191
	}
	return flight.OpenWriter(c.FlightDir, key, o)
}

// recording are the flags of the commands that keep a writer open.
type recording struct {
	signing
	options flight.Options
}

func (f *recording) register(cmd *cobra.Command) {
	f.signing.register(cmd)
	cmd.Flags().IntVar(&f.options.SealAfter, "seal-after", 4096, "seal a batch after each `N` steps; 0 for never")
	cmd.Flags().DurationVar(&f.options.SealEvery, "seal-every", time.Minute, "seal steps that have waited for this `DURATION`; 0 for never")
}

// run gives use a writer, and a context that also ends if the writer cannot seal.
func (f *recording) run(cmd *cobra.Command, c *config.Config, use func(context.Context, *flight.Writer) error) error {
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	poster := hub.NewPoster(c.Hub, warn)
	f.options.OnSeal = func(b flight.Batch, err error) {
		if err != nil {
			stop() // Close reports it
		} else if c.Hub != nil {
			poster.Sealed(b)
		}
	}
	_, missing := flight.Open(c.FlightDir)
	w, err := f.open(cmd, c, f.options)
	if err != nil {
		return hintAudit(err)
	}
	if missing != nil {
		warn(fmt.Sprintf("started a log in %s, signed by %s. One key keeps one log: use this key for no other", w.Log().Dir(), show.Hex(w.Log().Agent())))
	}
	if c.Hub != nil {
		defer poster.Start(w.Log())()
	}
	err = use(ctx, w)
	return cmp.Or(err, w.Close())
}

func recordCommand(flags *shared) *cobra.Command {
	var own recording
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Append steps, read as JSON Lines, and print each one's seq once it is on disk",
		Long: "Append steps, read as JSON Lines from standard input, and print each one's seq once it is on disk.\n" +
			"A step has a name, and any of kind, time, status, txHash, chainId, prompt, args, result and claim.\n" +
			"A bad line is reported, the others are recorded, and the exit code is 3. With --json every line is answered.",
		Example: `  echo '{"name":"search","args":{"q":"gas price"},"result":"3 gwei"}' | reckon flight record --dir log`,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			var rejected int
			err = own.run(cmd, c, func(ctx context.Context, w *flight.Writer) (err error) {
				rejected, err = logbook.Pipe{Writer: w, ChainID: c.ChainID, JSON: flags.json, Warn: warn}.Run(ctx, os.Stdin, os.Stdout)
				if err = cmp.Or(w.Close(), err, cmd.Context().Err()); err != nil {
					err = fmt.Errorf("%w\nevery step whose seq was printed is safe", err)
				}
				return err
			})
			if err != nil {
				return err
			}
			if rejected > 0 {
				return exitCode(report.ExitUnchecked)
			}
			return nil
		},
	}
	own.register(cmd)
	return cmd
}

// sealPatience is how long a running recorder is given to seal.
const sealPatience = 10 * time.Second

func askToSeal(ctx context.Context, log *flight.Log) ([]flight.Batch, error) {
	ctx, cancel := context.WithTimeout(ctx, sealPatience)
	defer cancel()
	return log.AskToSeal(ctx)
}

func flushCommand(flags *shared) *cobra.Command {
	var own signing
	cmd := &cobra.Command{
		Use:   "flush",
		Short: "Seal the steps since the last batch in a new, signed one",
		Long: "Seal the steps since the last batch in a new, signed one. A running recorder is asked to do it.\nWith nothing to seal, the exit code is 0. With --hub, every header that the hub lacks is posted,\n" +
			"and the exit code is 3 if it did not take them.",
		Args: cobra.NoArgs,
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, _ []string) error {
			sealed, err := askToSeal(cmd.Context(), log)
			if errors.Is(err, flight.ErrNoRecorder) {
				var w *flight.Writer
				if w, err = own.open(cmd, c, flight.Options{OnSeal: func(b flight.Batch, _ error) { sealed = append(sealed, b) }}); err == nil {
					_, err = w.Seal()
					err = cmp.Or(w.Close(), err)
				}
			} else if own.eip191 && len(sealed) > 0 && sealed[0].Scheme != flight.EIP191 {
				warn("the running recorder sealed it by its own scheme: start that with --eip191")
			}
			if err != nil {
				return err
			}
			result := flightreport.Flushed{Sealed: sealed}
			var unposted error
			if c.Hub != nil {
				var posted int
				if posted, unposted = hub.NewPoster(c.Hub, warn).CatchUp(cmd.Context(), log); unposted != nil {
					unposted = fmt.Errorf("%w\nthe log is sealed, and the next flush posts what the hub lacks", unposted)
				} else {
					result.Hub, result.Posted = c.Hub.Name(), posted
				}
			}
			return cmp.Or(write(c, flags.json, result.JSON(), result.Plain), unchecked(cmd.Context(), unposted))
		}),
	}
	own.register(cmd)
	return cmd
}
