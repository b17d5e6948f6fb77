package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/reconcile"
)

// This file tells the sweeper where to look, and makes entries of what it finds.

// SweepSource is the source of executions that a sweep found.
const SweepSource = "sweep"

func (e *Engine) sweep(ctx context.Context, chainID uint64) {
	if e.options.Sweep {
		e.cache.index()
		e.sweeper.Run(ctx, e.tracker.Set(chainID), e.planSweep(chainID), e.addSwept)
	}
}

// restoreSwept brings back what earlier sweeps found, before any endpoint has answered.
func (e *Engine) restoreSwept() {
	instances := map[uint64]int64{}
	e.mu.Lock()
	for _, en := range e.entries {
		if en.Mined() {
			instances[en.chainID] = en.Instance
		}
	}
	e.mu.Unlock()
	for chainID, instance := range instances {
		e.sweeper.Restore(chainID, instance, e.planSweep(chainID), e.addSwept)
	}
}

func (e *Engine) planSweep(chainID uint64) sweep.Plan {
	policy := e.options.Policy
	plan := sweep.Plan{Agents: slices.Clone(policy.Agents)}
	listed := map[common.Address]bool{{}: true}
	for _, agent := range plan.Agents {
		listed[agent] = true
	}
	claimed := map[common.Address]bool{}
	startBy := func(block uint64) {
		if plan.FirstBlock == nil || block < *plan.FirstBlock {
			plan.FirstBlock = new(block)
		}
	}
	defaultChain := e.tracker.DefaultChain()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, en := range e.entries {
		x, r := en.Execution, en.Result
		if cmp.Or(x.ChainID, defaultChain, en.chainID) != chainID {
			continue
		}
		plan.Early = plan.Early || r == nil
		if !listed[x.Agent] {
			listed[x.Agent] = true
			plan.Agents = append(plan.Agents, x.Agent)
		}
		if !x.Time.IsZero() && (plan.FirstTime.IsZero() || x.Time.Before(plan.FirstTime)) {
			plan.FirstTime = x.Time
		}
		if c := x.Claim; c != nil && c.Token != (common.Address{}) && !claimed[c.Token] {
			claimed[c.Token] = true
			plan.Tokens = append(plan.Tokens, c.Token)
		}
		if x.AfterBlock != 0 && !x.ReadOnly {
			startBy(x.AfterBlock + 1)
		}
		// Somebody else's transaction says nothing of when this agent's record began.
		if en.Mined() && (r.Attribution != nil || len(policy.AgentsOf(x)) == 0) {
			startBy(r.Block)
		}
		if en.Mined() && r.Attribution != nil {
			plan.Recorded = append(plan.Recorded, r)
		}
	}
	if limit := e.options.MaxSwept; limit > 0 && len(plan.Agents) > limit {
		e.problems.Set("sweep", fmt.Errorf(
			"the record has %d agents, so only those given by --agent are swept; pass --sweep to sweep all",
			len(plan.Agents)))
		plan.Agents = policy.Agents
	}
	return plan
}

// addSwept makes an entry of each action that no mined execution accounts for, or did before its record was rotated.
func (e *Engine) addSwept(key sweep.Key, actions []gather.Action) {
	// The store gives a wallet's whole history at once, and comparing all of it in one go takes much memory.
	for chunk := range slices.Chunk(actions, 25_000) {
		e.addSweptChunk(key, chunk)
	}
}

func (e *Engine) addSweptChunk(key sweep.Key, actions []gather.Action) {
	hashes := map[common.Hash]bool{}
	for _, a := range actions {
		hashes[a.TxHash] = true
	}
	e.mu.Lock()
	accounts := e.accountsOf(hashes, (*entry).Mined)
	e.mu.Unlock()
	actions = slices.DeleteFunc(actions, func(a gather.Action) bool { return accounts.Covers(a.TxHash, a.Path) })
	var former reconcile.Accounts
	if len(actions) > 0 && e.options.HasRecord() {
		former = e.formerAccounts(actions, accounts, e.planSweep(key.ChainID).FirstBlock)
	}

	var added []*entry
	e.mu.Lock()
	for _, a := range actions {
		x := sweptExecution(key, a, !e.options.HasRecord())
		en := e.sweptIDs[x.ID]
		switch {
		case en == nil && former.Covers(a.TxHash, a.Path):
			e.rotated[x.ID] = true
			continue
		case en == nil:
			en = &entry{}
			en.reset(x)
			en.sweptEvidence = a.Evidence
			e.sweptIDs[x.ID] = en
			e.swept = append(e.swept, en)
			added = append(added, en)
		case en.sweptAt != a.Block || (!en.Mined() && !en.Busy):
			en.due = true // a reorg has moved it, or brought it back
		}
		en.sweptAt = a.Block
	}
	if len(added) > 0 {
		e.recheckWaiting(key.Agent)
	}
	e.mu.Unlock()
	e.restore(added)
}

// recheckWaiting ends the timers of a wallet's transactions that wait to be mined, since what
// the wallet has just done may be one of them, or its replacement. The lock is held.
func (e *Engine) recheckWaiting(wallet common.Address) {
	for _, en := range e.entries {
		if en.replaceable && slices.Contains(e.options.Policy.AgentsOf(en.Execution), wallet) {
			en.nextCheck = e.options.Now()
		}
	}
}

func sweptExecution(key sweep.Key, a gather.Action, noRecord bool) *reconcile.Execution {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %x %x %s", key.ChainID, key.Agent, a.TxHash, a.Path))
	return &reconcile.Execution{
		Source:  SweepSource,
		ID:      fmt.Sprintf("swept-%x", sum[:6]),
		ChainID: key.ChainID,
		Agent:   key.Agent,
		TxHash:  a.TxHash,
		Swept:   &reconcile.Swept{Action: a.Path, NoRecord: noRecord},
	}
}

// accountsOf has what the entries that count account for in these transactions. The lock is held.
func (e *Engine) accountsOf(hashes map[common.Hash]bool, counts func(*entry) bool) reconcile.Accounts {
	accounts := reconcile.Accounts{}
	add := func(tx common.Hash, account reconcile.Account) {
		if hashes[tx] {
			accounts[tx] = append(accounts[tx], account)
		}
	}
	for _, en := range e.entries {
		if counts(en) {
			add(en.asCase().Account())
		}
	}
	// A flight log accounts for its own anchoring.
	for _, book := range e.records.books {
		for _, anchor := range book.Overview().Anchors {
			add(anchor.TxHash, reconcile.Account{})
			add(anchor.SchemaTxHash, reconcile.Account{})
		}
	}
	return accounts
}

// sweptAccounts has what the records account for in the swept entries' transactions. The lock is held.
func (e *Engine) sweptAccounts() reconcile.Accounts {
	hashes := map[common.Hash]bool{}
	for _, en := range e.swept {
		hashes[en.Execution.TxHash] = true
	}
	return e.accountsOf(hashes, func(*entry) bool { return true })
}

// unreported lists, oldest first, the swept entries that are rows. recent counts those that are too new to be.
// The lock is held.
func (e *Engine) unreported() (entries []*entry, recent int) {
	if len(e.swept) == 0 || e.records.partial {
		return nil, 0
	}
	cases := make([]reconcile.Case, len(e.swept))
	for i, en := range e.swept {
		cases[i] = en.asCase()
	}
	indexes, recent := e.sweptAccounts().Unreported(cases, e.options.Now(), e.options.SweepGrace)
	for _, i := range indexes {
		entries = append(entries, e.swept[i])
	}
	return entries, recent
}
