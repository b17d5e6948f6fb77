package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/report"
	"github.com/reckon/reckon/internal/store"
)

func vetCommand(flags *shared) *cobra.Command {
	var own equipping
	cmd := &cobra.Command{
		Use:   "vet --policy FILE",
		Short: "Judge a proposal on standard input, and exit 0 if the policy allows it or 1 if not",
		Long: "Judge a proposal on standard input, and exit 0 if the policy allows it or 1 if not. The day's\n" +
			"ceiling counts what agents have sent under this policy, or from an --agent. Nothing is sent or reserved.",
		Example: examples(`echo '{"chainId":84532,"kind":"native.transfer","to":"0x…","value":"1000"}' | ` +
			"reckon agent vet --policy policy.toml"),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			policy, err := agent.ReadPolicy(own.policyPath())
			if err != nil {
				return err
			}
			if isTerminal(os.Stdin) {
				warn("type a proposal, and then ctrl+d")
			}
			proposal, err := io.ReadAll(io.LimitReader(os.Stdin, gate.MaxProposal+1))
			if err != nil {
				return fmt.Errorf("cannot read the proposal: %w", err)
			}
			return withStore(c.Home, func(s *store.Store) error {
				if err := agent.RebuildSpending(s); err != nil {
					return err
				}
				spent, err := s.Spending(policy.Budget(time.Now(), c.Policy.Agents...))
				if err != nil {
					return fmt.Errorf("cannot read what was spent: %w", err)
				}
				v := policy.Explain(proposal, spent)
				code := report.ExitOK
				if !v.Allowed {
					code = report.ExitDivergent
				}
				return writeAndExit(c, flags.json, v, func(int) []paint.Line { return v.Lines() }, code)
			})
		},
	}
	own.registerPolicy(cmd)
	return cmd
}
