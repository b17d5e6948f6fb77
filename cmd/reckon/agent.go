package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/keys"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/store"
)

// agentFlags are the agent's own flags.
type agentFlags struct {
	equipping
	options agent.Options
	once    bool
	record  string
}

func agentCommand(flags *shared) *cobra.Command {
	var own agentFlags
	cmd := &cobra.Command{
		Use:   "agent --policy FILE --goal TEXT [--once | --count N] [--execute]",
		Short: "Let a model propose payments, and make those that a policy allows",
		Long: "Run the cycle: observe, propose, gate, execute, record, reconcile. The brain only proposes, and the\n" +
			"policy decides. It is a dry run unless --execute is given. " +
			"It may be killed at any moment: the next run\n" +
			"settles what was left before it does anything else.\n\n" +
			"Exit codes: 0 done, whether or not the gate refused; 1 halted by a divergence; 2 bad usage;\n" +
			"3 the last cycle failed or is unsettled, or the record cannot be reconciled.",
		Example: examples(
			"reckon agent --policy policy.toml --brain rule --once --rpc https://…",
			"reckon agent --policy policy.toml --goal 'pay the printer 12 USDC' "+
				"--task invoice-41 --execute --rpc https://…",
		),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			if err := own.resolve(cmd, c); err != nil {
				return err
			}
			return withStoreFrom(store.OpenDurable, c.Home, func(s *store.Store) error {
				return own.act(cmd.Context(), c, s, flags.json)
			})
		},
	}
	own.register(cmd, flags)
	f, o := cmd.Flags(), &own.options
	f.StringVar(&o.Goal, "goal", "", "what the brain is to achieve, as `TEXT`")
	f.BoolVar(&own.once, "once", false, "run one cycle, as is the default")
	f.IntVar(&o.Count, "count", 1, "run `N` cycles")
	f.DurationVar(&o.Every, "every", 0, "pause for this `DURATION` between cycles")
	f.BoolVar(&o.Execute, "execute", false, "send what the gate allows")
	f.StringVar(&o.Task, "task", "", "the work's `NAME`: payments that any run has made under it count towards --count")
	f.BoolVar(&o.ForgetLostTasks, "forget-lost-tasks", false,
		"go on with --task, though a lost store has left payments whose task is not known")
	f.DurationVar(&o.SettleTimeout, "wait", 0,
		"give a payment this `DURATION` to settle (default --grace and a minute)")
	f.StringVar(&own.record, "record", "", "the record's `FILE` (default one for the wallet, in the state folder)")
	f.StringVar(&flags.settings.Flight.Dir, "dir", "", "the flight log's `FOLDER`")
	f.StringVar(&flags.settings.Acks, "acks", "", "read acknowledgements from this text `FILE`, and not from the store")
	cmd.AddCommand(vetCommand(flags))
	return cmd
}

// resolve turns the flags into options. Whatever can be refused without asking a service is refused first.
func (f *agentFlags) resolve(cmd *cobra.Command, c *config.Config) (err error) {
	o := &f.options
	o.Policy = f.policyPath()
	switch {
	case f.once && o.Count != 1:
		return errors.New("give --once or --count, and not both")
	case o.Count < 1:
		return errors.New("--count must be 1 or more")
	case o.Every < 0 || o.SettleTimeout < 0:
		return errors.New("--every and --wait cannot be negative")
	case cmd.Flags().Changed("task") && strings.TrimSpace(o.Task) == "":
		return errors.New("--task is empty, and would keep nothing from being paid twice")
	case o.ForgetLostTasks && o.Task == "":
		return errors.New("--forget-lost-tasks needs --task")
	case !cmd.Flags().Changed("wait"):
		o.SettleTimeout = c.Policy.Grace + time.Minute
	}
	for _, name := range []string{"config", "acks", "grace", "strict"} {
		if flag := cmd.Flag(name); flag.Changed {
			o.Flags = append(o.Flags, "--"+name+"="+flag.Value.String())
		}
	}
	o.OwnRPC = cmd.Flag("rpc").Changed
	policy, err := agent.ReadPolicy(o.Policy)
	if err != nil {
		return err
	}
	if o.Brain, err = f.findBrain(c); err != nil {
		return err
	}
	if _, byRule := o.Brain.(agent.Rule); byRule {
		o.Goal = cmp.Or(o.Goal, "dust self-transfer")
	} else if strings.TrimSpace(o.Goal) == "" {
		return errors.New("say what the model is to achieve: pass --goal TEXT")
	}
	o.Executor, err = f.findExecutor(cmd.Context(), c)
	if errors.As(err, new(unreachable)) {
		return unchecked(cmd.Context(), err)
	}
	if err != nil {
		return err
	}
	if _, keyless := o.Executor.(agent.Onlooker); keyless && o.Execute {
		return errNoWallet
	}
	for _, id := range policy.Chains {
		warnOfPublicEndpoint(c, id)
	}
	o.Trail, err = f.trail(c, cmd.Flag("dir").Value.String(), o.Executor.Wallet())
	return err
}

// trail signs with the operator's flight key, or without one with a key that is kept beside the log.
func (f *agentFlags) trail(c *config.Config, dir string, wallet common.Address) (t agent.Trail, err error) {
	ownRecord, ownFlight := agent.DefaultTrail(c.Home, wallet)
	t.Keys = flightKeysDir(c)
	t.Flight = c.FlightDir
	t.Key, err = keys.FromVariable(flightKeyVariable)
	switch {
	case t.Key != nil || err != nil:
	case c.Keystore != "":
		t.Key, err = keys.FromKeystore(c.Keystore, flightPasswordVariable)
	default:
		// The log in the settings belongs to the operator's own key, so this key has another.
		t.Flight = filepath.Clean(cmp.Or(dir, ownFlight))
		t.Key, err = keys.Kept(t.Flight + ".key")
	}
	if err != nil {
		return t, err
	}
	if c.Hub != nil {
		poster := hub.NewPoster(c.Hub, warn)
		t.OnSeal = func(ctx context.Context, log *flight.Log) {
			if _, err := poster.CatchUp(ctx, log); err != nil {
				warn(err.Error() + "\nthe next cycle posts what the hub lacks")
			}
		}
	}
	if t.Record, err = filepath.Abs(cmp.Or(f.record, ownRecord)); err != nil {
		return t, err
	}
	t.Flight, err = filepath.Abs(t.Flight)
	return t, err
}

func (f *agentFlags) act(ctx context.Context, c *config.Config, s *store.Store, asJSON bool) error {
	o := f.options
	o.Engine = engineOptions(c, s)
	out := os.Stdout
	if asJSON {
		out = os.Stderr
	}
	// The record has everything, so a failure to print is ignored.
	draw := func(lines []paint.Line) { _, _ = fmt.Fprint(out, painterFor(c, out).Lines(lines)) }
	width := min(widthOf(out), 120)
	transcript := agent.Transcript{Options: o}
	o.OnStep = func(step agent.Step) { draw(transcript.Step(step, width)) }
	draw(transcript.Opening())
	r, err := agent.Run(ctx, o)
	draw(transcript.Closing(r))
	if asJSON {
		err = cmp.Or(err, report.WriteValue(os.Stdout, r))
	}
	return cmp.Or(hintAudit(err), error(exitCode(r.ExitCode())))
}
