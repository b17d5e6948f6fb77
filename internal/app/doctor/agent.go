package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
)

// Equipment is what reckon agent would run with. A part that is nil, with no error, is not set up.
type Equipment struct {
	// Wanted is set if the operator asked about an agent. Otherwise its faults are only warnings.
	Wanted      bool
	Policy      string
	Brain       agent.Brain
	BrainErr    error
	Executor    agent.Executor
	ExecutorErr error
}

func (q Equipment) examine(ctx context.Context, conf *config.Config, examined []Endpoint, now time.Time) []Check {
	c, fault := checks{subject: "agent and analyst"}, warning
	if q.Wanted {
		fault = problem
	}
	switch model, isModel := q.Brain.(agent.Model); {
	case q.BrainErr != nil:
		c.add(fault, "brain", q.BrainErr.Error(), "")
	case q.Brain == nil:
		c.ok("brain", "none; only --ask and reckon agent need ANTHROPIC_API_KEY")
	case !isModel:
		c.ok("brain", "rule, which needs no model")
	default:
		if about, err := model.Check(ctx); err != nil {
			c.add(fault, "brain", err.Error(), "")
		} else {
			c.ok("brain", "%s", about)
		}
	}

	policy, err := agent.ReadPolicy(q.Policy)
	switch {
	case err != nil && (q.Policy != "" || q.Wanted):
		c.add(fault, "policy", err.Error(), "")
	case err != nil:
	case len(policy.Chains) == 0 || len(policy.Recipients) == 0 || len(policy.Limits) == 0:
		c.add(fault, "policy", policy.Path+" allows nothing", "give it chains, recipients and limits")
	default:
		c.ok("policy", "%s allows %s, %s and %s", policy.Path,
			show.Count(len(policy.Chains), "chain"),
			show.Count(len(policy.Recipients), "recipient"),
			show.Count(len(policy.Limits), "asset"))
	}

	switch {
	case q.ExecutorErr != nil:
		c.add(fault, "key", q.ExecutorErr.Error(), "")
	case q.Executor == nil:
		c.ok("key", "none; only reckon agent needs one")
	default:
		c.ok("key", "%s, via %s", show.NameAndHex(q.Executor.Wallet()), q.Executor.Name())
		_, byRule := q.Brain.(agent.Rule)
		if byRule && policy != nil && !slices.Contains(policy.Recipients, q.Executor.Wallet()) {
			c.add(fault, "recipients", "the rule pays the wallet itself, which the policy does not allow",
				"add the wallet to recipients")
		}
		// A store that cannot be opened has a check of its own.
		if s, err := store.Open(conf.Home); err == nil {
			defer s.Close()
			q.examineWallet(ctx, &c, fault, conf.Pool(), s, policy, examined, now)
		}
	}
	return c.list
}

func (q Equipment) examineWallet(
	ctx context.Context, c *checks, fault string, pool *endpoints.Pool, s *store.Store,
	policy *agent.Policy, examined []Endpoint, now time.Time,
) {
	wallet := q.Executor.Wallet()
	if err := agent.RebuildSpending(s); err != nil {
		c.add(fault, "spending", err.Error(), "")
	}
	if in, err := s.UnsettledIntent(wallet); err == nil && in != nil {
		c.add(warning, "intent", in.ID+" is unsettled", "reckon agent --execute takes it up before anything else")
	}
	var chains []uint64
	var assets []common.Address
	if policy != nil {
		chains = policy.Chains
		assets = policy.Assets()
		spent, err := s.Spending(policy.Budget(now, wallet))
		for _, asset := range assets {
			if err == nil && policy.Left(asset, spent).Sign() == 0 {
				c.add(warning, "ceiling", "nothing is left of the day's for "+show.Asset(asset),
					"wait, or raise per_day")
			}
		}
	}
	for _, ep := range examined {
		if policy == nil && ep.ChainID != 0 && !slices.Contains(chains, ep.ChainID) {
			chains = append(chains, ep.ChainID)
		}
	}
	for _, f := range agent.ReadFunds(ctx, pool, wallet, chains, assets) {
		if f.Err != nil {
			c.add(fault, "funding", fmt.Sprintf("not known on %s: %v", f.Name, f.Err),
				"pass --rpc URL for each of the policy's chains")
			continue
		}
		var held []string
		empty := 0
		for _, h := range f.Holdings {
			held = append(held, h.Words(h.Balance))
			if h.Balance == "0" {
				empty++
			}
		}
		switch text := strings.Join(held, ", ") + " on " + f.Name; {
		case q.Executor.PaysGas() && f.Holdings[0].Balance == "0":
			c.add(fault, "funding", text+", so it cannot pay for gas", "send some to "+show.Hex(wallet))
		case empty == len(held):
			c.add(fault, "funding", text, "send some to "+show.Hex(wallet))
		default:
			c.ok("funding", "%s", text)
		}
	}
}
