package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// checking are the flags of the commands that report.
type checking struct {
	reconciling
	failOn     []string
	maxAge     string
	all, quiet bool
}

func (f *checking) register(cmd *cobra.Command, flags *shared) {
	f.reconciling.register(cmd, flags)
	cmd.Flags().StringSliceVar(&f.failOn, "fail-on", nil,
		"exit 1 on these undetermined `VERDICTS` too, or on an open risk: risk, or a kind such as allowance")
	cmd.Flags().BoolVar(&f.all, "all", false, "list confirmed executions too in the plain report")
	cmd.Flags().BoolVarP(&f.quiet, "quiet", "q", false,
		"print nothing on exit 0, and otherwise only what is behind the exit code")
	cmd.Flags().StringVar(&f.maxAge, "max-age", "",
		"exit 1 if a record has had nothing new for this `DURATION`, as 6h or 2d")
}

// failing reads --fail-on.
func (f *checking) failing() (verdicts []reconcile.Verdict, risks []risk.Kind, err error) {
	for _, word := range f.failOn {
		switch v := reconcile.Verdict(word); {
		case word == "risk":
			risks = risk.Kinds
		case slices.Contains(risk.Kinds, risk.Kind(word)):
			risks = append(slices.Clip(risks), risk.Kind(word))
		case slices.Contains(reconcile.Verdicts(), v) && v.State() == reconcile.Undetermined:
			verdicts = append(verdicts, v)
		default:
			const text = "--fail-on: %.30q is not an undetermined verdict: " +
				"give pending, unverifiable, unattributable, unchecked or observed; or risk, or one of %v"
			return nil, nil, fmt.Errorf(text, word, risk.Kinds)
		}
	}
	return verdicts, risks, nil
}

func checkCommand(flags *shared) *cobra.Command {
	var own checking
	cmd := &cobra.Command{
		Use:   "check {RECORD... | WALLET...}",
		Short: "Reconcile records with the chain, and report",
		Long: "Reconcile records with the chain, and report. A record is JSON Lines, JSON, CSV, a Markdown table,\n" +
			"a list of hashes, Foundry's broadcast, KeeperHub's replies or a flight log; - is standard input.\n\n" +
			"Exit codes: 0 nothing diverges, or all is acknowledged; 1 a divergence; " +
			"2 bad usage or unreadable input;\n" +
			"3 no divergence, but an execution is unchecked, a line was rejected, or a sweep failed or has gaps.",
		Example: examples(
			"reckon check agent.jsonl --rpc https://… --json",
			"reckon check 0xWALLET --since 7d --rpc https://…",
		),
		RunE: func(cmd *cobra.Command, records []string) error {
			return own.run(cmd, flags, records, func(c *config.Config, o engine.Options) error {
				return own.check(cmd.Context(), c, o, usualSettings(c), flags.json, "")
			})
		},
	}
	own.register(cmd, flags)
	return cmd
}

// check reconciles once, writes the report, and returns its exit code as the error.
func (f *checking) check(
	ctx context.Context, c *config.Config, o engine.Options, settings forensics.Options, asJSON bool, notice string,
) error {
	failOn, failOnRisks, err := f.failing()
	if err != nil {
		return err
	}
	maxAge, err := show.Span(f.maxAge)
	if f.maxAge != "" && err != nil {
		return fmt.Errorf("--max-age: %w", err)
	}
	o.AllRisks = len(failOnRisks) > 0
	o.Sweep = o.Sweep || slices.Contains(failOnRisks, risk.Taken) // nothing else finds it
	o.Brief = !asJSON && !f.all && f.filter == "" && !o.Sweep && !o.AllRisks
	o.Risks = !o.Brief
	s, err := f.reconcile(ctx, c, o, settings)
	if err != nil {
		return err
	}
	result := checkreport.Check{Snapshot: s, Notice: notice, Span: f.span, FailOn: failOn, FailOnRisks: failOnRisks}
	if maxAge > 0 {
		result.Silent = checkreport.Silences(s, maxAge, time.Now())
	}
	switch {
	case asJSON:
		warnOfGaps(s)
		err = result.JSON(os.Stdout)
	case !f.quiet || result.ExitCode() != report.ExitOK:
		err = checkreport.Plain{Painter: painterFor(c, os.Stdout), All: f.all, Quiet: f.quiet}.Write(os.Stdout, result)
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return exitCode(result.ExitCode())
}

// warnOfGaps tells a person what a script reading the JSON might not.
func warnOfGaps(s *engine.Snapshot) {
	for _, line := range checkreport.Shortfall(s) {
		warn(line)
	}
	warnOfFaults(s)
}

func warnOfFaults(s *engine.Snapshot) {
	if oneSided := checkreport.OneSided(s); oneSided != "" {
		warn(oneSided)
	}
	for _, ep := range s.Endpoints {
		if ep.Error != "" || ep.Public {
			warn(checkreport.Endpoint(ep))
		}
	}
	for _, problem := range slices.Concat(s.Problems, s.Notes) {
		warn(problem)
	}
	if rejected := s.OpenRejections(); len(rejected) > 0 {
		warn(show.Count(len(rejected), "line") + " rejected, first " + checkreport.Rejection(rejected[0]))
	}
}
