package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reckon/reckon/internal/agent"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/keys"
	"github.com/reckon/reckon/internal/keeperhub"
	"github.com/reckon/reckon/internal/llm"
	"github.com/reckon/reckon/internal/render/show"
)

const walletKeyVariable = "RECKON_AGENT_KEY"

var (
	errNoWallet = errors.New("there is no wallet to pay from: set " + walletKeyVariable +
		", pass --keystore FILE, or set KH_API_KEY for KeeperHub's; a dry run can go by --agent ADDRESS")
	errNoBrain = errors.New("there is no brain: set ANTHROPIC_API_KEY, or pass --brain cli or --brain rule")
)

// unreachable marks the failure of a service, as opposed to a mistake in the settings.
type unreachable struct{ error }

// equipping are the flags that give an agent its policy, its brain and its wallet. doctor has them too.
type equipping struct{ policy, brain, via, keystore string }

func (f *equipping) registerPolicy(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.policy, "policy", "",
		"the `FILE` that says what an agent may send (default RECKON_POLICY)")
}

func (f *equipping) register(cmd *cobra.Command, flags *shared) {
	f.registerPolicy(cmd)
	cmd.Flags().StringVar(&f.brain, "brain", "", "the `KIND` of an agent's brain: api, cli or rule (default api)")
	cmd.Flags().StringVar(&f.via, "via", "",
		"the `WAY` that an agent pays: key or keeperhub (default whichever has its key)")
	cmd.Flags().StringVar(&f.keystore, "keystore", "", "the wallet's key `FILE`, in place of "+walletKeyVariable+
		"; its password is RECKON_AGENT_PASSWORD, or is asked for")
	flags.registerURL(cmd)
}

func (f *equipping) policyPath() string { return cmp.Or(f.policy, os.Getenv("RECKON_POLICY")) }

func (f *equipping) findBrain(c *config.Config) (agent.Brain, error) {
	switch kind := cmp.Or(f.brain, "api"); kind {
	case "rule":
		return agent.Rule{ChainID: c.ChainID}, nil
	case "api":
		model, err := llm.NewAPI(c.Model)
		if errors.Is(err, llm.ErrNoKey) {
			err = errNoBrain
		}
		return agent.Model{Brain: model, Kind: kind}, err
	case "cli":
		model, err := llm.NewCLI(c.Model)
		return agent.Model{Brain: model, Kind: kind}, err
	}
	return nil, fmt.Errorf("--brain: %.20q is not api, cli or rule", f.brain)
}

func (f *equipping) findExecutor(ctx context.Context, c *config.Config) (agent.Executor, error) {
	x, err := f.chooseExecutor(ctx, c)
	if err == nil && len(c.Policy.Agents) > 0 && !slices.Contains(c.Policy.Agents, x.Wallet()) {
		wallet := show.Hex(x.Wallet())
		return nil, fmt.Errorf("it would pay from %s, which --agent or the config's agents do not name", wallet)
	}
	return x, err
}

// chooseExecutor does not guess: if there are keys for two wallets, the operator must choose.
func (f *equipping) chooseExecutor(ctx context.Context, c *config.Config) (agent.Executor, error) {
	serviceKey := strings.TrimSpace(os.Getenv("KH_API_KEY"))
	hasKey := strings.TrimSpace(os.Getenv(walletKeyVariable)) != ""
	switch {
	case f.via != "" && f.via != "key" && f.via != "keeperhub":
		return nil, fmt.Errorf("--via: %.20q is not key or keeperhub", f.via)
	case f.via == "keeperhub" && f.keystore != "":
		return nil, errors.New("--keystore is for --via key")
	case f.via == "key" || f.keystore != "" || (f.via == "" && hasKey && serviceKey == ""):
		return f.localKey()
	case f.via == "" && hasKey:
		return nil, fmt.Errorf("both %s and KH_API_KEY are set: pass --via key or --via keeperhub", walletKeyVariable)
	case f.via == "" && serviceKey == "" && len(c.Policy.Agents) == 1:
		return agent.Onlooker(c.Policy.Agents[0]), nil
	case f.via == "" && serviceKey == "":
		return nil, errNoWallet
	}
	client, err := keeperhub.NewClient(c.KeeperHub, serviceKey)
	if err != nil {
		return nil, err
	}
	executor, err := agent.NewKeeperHub(ctx, client)
	if err != nil {
		return nil, unreachable{err}
	}
	return executor, nil
}

func (f *equipping) localKey() (k agent.LocalKey, err error) {
	if f.keystore != "" {
		k.Key, err = keys.FromKeystore(f.keystore, "RECKON_AGENT_PASSWORD")
		return k, err
	}
	k.Key, err = keys.FromVariable(walletKeyVariable)
	if k.Key == nil && err == nil {
		err = errNoWallet
	}
	return k, err
}
