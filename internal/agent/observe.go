package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/agent/gate"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/export"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A brain is shown the latest payments and, apart from them, the latest cycles that sent nothing.
const pastPayments, pastUnsent = 20, 3

// An observation is all that a brain is told, beside its goal.
type observation struct {
	Time       time.Time      `json:"time"`
	Wallet     common.Address `json:"wallet"`
	Chains     []Funds        `json:"chains"`
	Recipients []recipient    `json:"recipients"`
	Limits     []limit        `json:"limits"`
	History    []historyLine  `json:"history"`

	firstChain uint64
}

type recipient struct {
	Address common.Address `json:"address"`
	Name    string         `json:"name,omitzero"`
}

type limit struct {
	Asset     string `json:"asset"`
	PerAction string `json:"perAction"`
	PerDay    string `json:"perDay"`
	Left      string `json:"leftToday"`
}

type historyLine struct {
	export.Line
	Verdict reconcile.Verdict `json:"verdict,omitzero"`
	Landed  bool              `json:"landed"`
}

func (a *agent) observe(ctx context.Context, policy *Policy, s *engine.Snapshot) (*observation, error) {
	o := &observation{Time: now().Truncate(time.Second), Wallet: a.wallet, History: history(s.Rows)}
	var failures []error
	for _, f := range ReadFunds(ctx, a.pool, a.wallet, policy.Chains, policy.Assets()) {
		if f.Err != nil {
			failures = append(failures, f.Err)
		} else {
			o.Chains = append(o.Chains, f)
		}
	}
	if len(o.Chains) == 0 {
		return nil, cmp.Or(append(failures, errors.New("the policy allows no chain"))...)
	}
	o.firstChain = policy.Chains[0]
	spent, err := a.store.Spending(policy.Budget(now(), a.wallet))
	for _, asset := range policy.Assets() {
		l := policy.Limits[asset]
		o.Limits = append(o.Limits, limit{
			Asset:     show.Asset(asset),
			PerAction: l.PerAction.String(),
			PerDay:    l.PerDay.String(),
			Left:      policy.Left(asset, spent).String(),
		})
	}
	for _, address := range policy.Recipients {
		o.Recipients = append(o.Recipients, recipient{address, a.Engine.Policy.Names[address]})
	}
	return o, err
}

func history(rows []engine.Row) (list []historyLine) {
	payments, unsent := 0, 0
	for _, r := range slices.Backward(rows) {
		switch readOnly := r.Execution.ReadOnly; {
		case readOnly && unsent < pastUnsent:
			unsent++
		case !readOnly && payments < pastPayments:
			payments++
		default:
			continue
		}
		p := historyLine{Line: export.LineOf(r.Execution), Landed: r.Result.TookEffect()}
		p.Time = r.Time()
		// These would mean nothing to a brain.
		p.Agent = common.Address{}
		p.Intent = ""
		p.Nonce = nil
		p.AfterBlock = 0
		if !p.ReadOnly {
			p.Verdict = r.Result.Verdict
			p.Action = cmp.Or(p.Action, r.Result.Actual)
		}
		list = append(list, p)
	}
	slices.Reverse(list)
	return list
}

func (o *observation) summary() string {
	var chains []string
	for _, f := range o.Chains {
		var held []string
		for _, h := range f.Holdings {
			held = append(held, h.Words(h.Balance))
		}
		chains = append(chains, fmt.Sprintf("%s on %s #%s", strings.Join(held, ", "), f.Name, show.Number(f.Block)))
	}
	return strings.Join(chains, "; ")
}

func (o *observation) describe(t gate.Transfer, names map[common.Address]string) string {
	asset := Holding{Asset: show.Asset(t.Asset)}
	for _, f := range o.Chains {
		i := slices.IndexFunc(f.Holdings, func(h Holding) bool { return h.Asset == asset.Asset })
		if i >= 0 && f.ChainID == t.ChainID {
			asset = f.Holdings[i]
		}
	}
	to := cmp.Or(names[t.To], show.Hex(t.To))
	if t.To == o.Wallet {
		to = "itself"
	}
	return fmt.Sprintf("%s to %s on %s", asset.Words(t.Amount.String()), to, chains.Known(t.ChainID).Name)
}
