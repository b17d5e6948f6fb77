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

// signerFlags are the flags of the commands that seal.
type signerFlags struct{ eip191 bool }

func (f *signerFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.eip191, "eip191", false, "sign batches by EIP-191 (personal_sign) in place of EIP-712")
}

func (f *signerFlags) open(cmd *cobra.Command, c *config.Config, o flight.Options) (*flight.Writer, error) {
	key, err := flightKey(cmd, c)
	if err != nil {
		return nil, err
	}
	o.Keys = flightKeysDir(c)
	if f.eip191 {
		o.Scheme = flight.EIP191
	}
	return flight.OpenWriter(c.FlightDir, key, o)
}

// recorderFlags are the flags of the commands that keep a writer open.
type recorderFlags struct {
	signerFlags
	options flight.Options
}

func (f *recorderFlags) register(cmd *cobra.Command) {
	f.signerFlags.register(cmd)
	cmd.Flags().IntVar(&f.options.SealAfter, "seal-after", 4096, "seal a batch after each `N` steps; 0 for never")
	cmd.Flags().DurationVar(&f.options.SealEvery, "seal-every", time.Minute,
		"seal steps that have waited for this `DURATION`; 0 for never")
}

// run gives use a writer, and a context that also ends if the writer cannot seal.
func (f *recorderFlags) run(
	cmd *cobra.Command, c *config.Config, use func(context.Context, *flight.Writer) error,
) error {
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
	_, err := flight.Open(c.FlightDir)
	isNew := err != nil
	w, err := f.open(cmd, c, f.options)
	if err != nil {
		return hintAudit(err)
	}
	if isNew {
		const advice = "One key keeps one log: use this key for no other"
		warn(fmt.Sprintf("started a log in %s, signed by %s. %s", w.Log().Dir(), show.Hex(w.Log().Agent()), advice))
	}
	if c.Hub != nil {
		defer poster.Start(w.Log())()
	}
	err = use(ctx, w)
	return cmp.Or(err, w.Close())
}

func recordCommand(flags *shared) *cobra.Command {
	var own recorderFlags
	cmd := &cobra.Command{
		Use:   "record",
		Short: "Append steps, read as JSON Lines, and print each one's seq once it is on disk",
		Long: "Append steps, read as JSON Lines from standard input, and print each one's seq once it is on disk.\n" +
			"A step has a name, and any of kind, time, status, txHash, chainId, prompt, args, result and claim.\n" +
			"A bad line is reported, the others are recorded, and the exit code is 3. " +
			"With --json every line is answered.",
		Example: examples(
			`echo '{"name":"search","args":{"q":"gas price"},"result":"3 gwei"}' | reckon flight record --dir log`,
		),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			var rejected int
			err = own.run(cmd, c, func(ctx context.Context, w *flight.Writer) (err error) {
				pipe := logbook.Pipe{Writer: w, ChainID: c.ChainID, JSON: flags.json, Warn: warn}
				rejected, err = pipe.Run(ctx, os.Stdin, os.Stdout)
				err = cmp.Or(w.Close(), err, cmd.Context().Err())
				if err != nil {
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

// sealTimeout is how long a running recorder is given to seal.
const sealTimeout = 10 * time.Second

func askToSeal(ctx context.Context, log *flight.Log) ([]flight.Batch, error) {
	ctx, cancel := context.WithTimeout(ctx, sealTimeout)
	defer cancel()
	return log.AskToSeal(ctx)
}

// seal opens the log to seal it, for when no recorder is running.
func (f *signerFlags) seal(cmd *cobra.Command, c *config.Config) ([]flight.Batch, error) {
	var sealed []flight.Batch
	onSeal := func(b flight.Batch, _ error) { sealed = append(sealed, b) }
	w, err := f.open(cmd, c, flight.Options{OnSeal: onSeal})
	if err != nil {
		return nil, err
	}
	_, err = w.Seal()
	err = cmp.Or(w.Close(), err)
	return sealed, err
}

func flushCommand(flags *shared) *cobra.Command {
	var own signerFlags
	cmd := &cobra.Command{
		Use:   "flush",
		Short: "Seal the steps since the last batch in a new, signed one",
		Long: "Seal the steps since the last batch in a new, signed one. A running recorder is asked to do it.\n" +
			"With nothing to seal, the exit code is 0. With --hub, every header that the hub lacks is posted,\n" +
			"and the exit code is 3 if it did not take them.",
		Args: cobra.NoArgs,
		RunE: onLog(flags, func(cmd *cobra.Command, c *config.Config, log *flight.Log, _ []string) error {
			sealed, err := askToSeal(cmd.Context(), log)
			if errors.Is(err, flight.ErrNoRecorder) {
				sealed, err = own.seal(cmd, c)
			} else if own.eip191 && len(sealed) > 0 && sealed[0].Scheme != flight.EIP191 {
				warn("the running recorder sealed it by its own scheme: start that with --eip191")
			}
			if err != nil {
				return err
			}
			result := flightreport.Flushed{Sealed: sealed}
			var unposted error
			if c.Hub != nil {
				posted, err := hub.NewPoster(c.Hub, warn).CatchUp(cmd.Context(), log)
				if err != nil {
					unposted = fmt.Errorf("%w\nthe log is sealed, and the next flush posts what the hub lacks", err)
				} else {
					result.Hub = c.Hub.Name()
					result.Posted = posted
				}
			}
			return cmp.Or(write(c, flags.json, result.JSON(), result.Plain), unchecked(cmd.Context(), unposted))
		}),
	}
	own.register(cmd)
	return cmd
}
