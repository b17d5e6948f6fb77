package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/reconcile/risk"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/reconcile"
)

// This file keeps each wallet's risks current.

// maxAssessed is the most agents of a record whose risks are read unasked.
const maxAssessed = 20

// A Risk is one with its acknowledgement, or nil.
type Risk struct {
	risk.Risk
	Ack *triage.Ack `json:"triage,omitzero"`
}

// Subject is the risk as it is acknowledged.
func (r Risk) Subject() triage.Subject { return triage.RiskSubject(r.ID, string(r.Kind)) }

// A Standing is a wallet as it was last read. Unread says why it could not be, since then or at all.
type Standing struct {
	risk.Wallet
	Unread string
}

// A standing is kept from one look to the next.
type standing struct {
	Standing
	instance int64
	digest   [32]byte
	readAt   time.Time
	// grants were live at the last reading. They outlast the rows that a watcher lets go.
	grants []risk.Grant
}

// OpenRisks lists those that nobody has acknowledged.
func (s *Snapshot) OpenRisks() []Risk {
	return slices.DeleteFunc(slices.Clone(s.Risks), func(r Risk) bool { return r.Ack != nil })
}

// RisksUnread says, for each wallet whose risks could not be read, why not.
func (s *Snapshot) RisksUnread() (reasons []string) {
	for _, w := range s.Standings {
		if w.Unread != "" && !slices.Contains(reasons, w.Unread) {
			reasons = append(reasons, w.Unread)
		}
	}
	return reasons
}

// assessRisks reads again each wallet whose executions have news, or that has not been read for a while.
func (e *Engine) assessRisks(ctx context.Context, chainID uint64) {
	if !e.options.Risks {
		return
	}
	set := e.tracker.Set(chainID)
	var session *gather.Session
	if set.Served() {
		session = gather.New(set, e.options.gathering()).Primary()
	}
	for _, x := range e.exposures(chainID) {
		key := sweep.Key{ChainID: set.ChainID, Agent: x.Wallet}
		e.mu.Lock()
		next := e.standings[key]
		e.mu.Unlock()
		if next.ChainID == 0 || (session != nil && next.instance != session.Instance) {
			next = standing{Standing: Standing{Wallet: risk.Wallet{ChainID: set.ChainID, Address: x.Wallet}}}
		}
		switch {
		case session == nil && next.Unread != set.Outage:
			next.Unread = set.Outage
		case session == nil || !next.isDue(x, set, e.options.Now()):
			continue
		default:
			next.read(ctx, session, x, e.options.Now())
		}
		if ctx.Err() != nil {
			return
		}
		e.mu.Lock()
		e.standings[key] = next
		e.mu.Unlock()
		e.markDirty()
	}
}

// isDue waits longest where calls cost money and nothing is under way.
func (s *standing) isDue(x *risk.Exposure, set *endpoints.Set, now time.Time) bool {
	wait := 30 * time.Second
	switch isStuck := slices.ContainsFunc(s.Risks, func(r risk.Risk) bool { return r.Kind == risk.Stuck }); {
	case s.digest != x.Digest():
		wait = set.Retry
	case !set.Primary().Client.Metered():
	case len(x.Pending) > 0 || s.Waiting.Unnamed || isStuck || s.Unread != "":
		wait = 2 * time.Minute
	default:
		wait = 10 * time.Minute
	}
	return now.Sub(s.readAt) >= wait
}

func (s *standing) read(ctx context.Context, session *gather.Session, x *risk.Exposure, now time.Time) {
	s.instance = session.Instance
	s.digest = x.Digest()
	s.readAt = now
	for _, g := range s.grants {
		x.Keep(g)
	}
	x.Waited = s.Waiting
	state, err := session.Standing(ctx, x)
	if err != nil {
		s.Unread = fmt.Sprintf("%s: %v", session.Client.Name(), err)
		return
	}
	s.Standing = Standing{Wallet: risk.Assess(x, state, now)}
	s.grants = x.Live(state)
}

// exposures has one for each of a chain's wallets, from its executions in the order of their blocks.
func (e *Engine) exposures(chainID uint64) []*risk.Exposure {
	policy, defaultChain := e.options.Policy, e.tracker.DefaultChain()
	e.mu.Lock()
	swept, _ := e.unreported()
	byWallet := map[common.Address][]reconcile.Case{}
	for _, agent := range policy.Agents {
		byWallet[agent] = nil
	}
	for _, en := range slices.Concat(e.entries, swept) {
		if cmp.Or(en.Execution.ChainID, defaultChain, en.chainID) == chainID && en.Result != nil {
			wallet := walletOf(en.asCase(), policy)
			byWallet[wallet] = append(byWallet[wallet], en.asCase())
		}
	}
	e.mu.Unlock()
	delete(byWallet, common.Address{})
	wallets := slices.SortedFunc(maps.Keys(byWallet), common.Address.Cmp)
	assessed := wallets
	if len(wallets) > maxAssessed && !e.options.AllRisks {
		assessed = policy.Agents
	}
	var list []*risk.Exposure
	for _, wallet := range assessed {
		x := &risk.Exposure{ChainID: chainID, Wallet: wallet, Friends: wallets}
		cases := byWallet[wallet]
		byBlock := func(a, b reconcile.Case) int { return cmp.Compare(a.Result.Block, b.Result.Block) }
		slices.SortStableFunc(cases, byBlock)
		for _, c := range cases {
			x.Add(c)
		}
		list = append(list, x)
	}
	return list
}

// walletOf is whose an execution is, or zero if nothing says.
func walletOf(c reconcile.Case, policy reconcile.Policy) common.Address {
	if c.Result != nil && c.Result.Attribution != nil {
		return c.Result.Attribution.Agent
	}
	if agents := policy.AgentsOf(c.Execution); len(agents) == 1 {
		return agents[0]
	}
	return common.Address{}
}

// addRisks gives a snapshot its wallets' risks, and each row those that came from it. The lock is held.
func (e *Engine) addRisks(s *Snapshot) {
	ackOf := e.acks.Lookup()
	// A taking is a row as well as a risk, and is acknowledged once.
	type taking struct {
		wallet common.Address
		tx     common.Hash
	}
	takenAcks := map[taking]*triage.Ack{}
	for i := range s.Rows {
		if row := &s.Rows[i]; row.Ack != nil && row.Result.Verdict == reconcile.Taken {
			takenAcks[taking{row.Wallet, row.Result.Landed}] = row.Ack
		}
	}
	for _, w := range e.standings {
		s.Standings = append(s.Standings, w.Standing)
		for _, found := range w.Risks {
			r := Risk{Risk: found}
			r.Ack = ackOf(r.Subject())
			if r.Ack == nil && r.Kind == risk.Taken {
				r.Ack = takenAcks[taking{r.Agent, r.TxHash}]
			}
			s.Risks = append(s.Risks, r)
		}
	}
	slices.SortFunc(s.Standings, func(a, b Standing) int {
		return cmp.Or(b.Executions-a.Executions, cmp.Compare(a.ChainID, b.ChainID), a.Address.Cmp(b.Address))
	})
	slices.SortFunc(s.Risks, func(a, b Risk) int { return risk.Compare(a.Risk, b.Risk) })
	byTx := map[common.Hash][]Risk{}
	for _, r := range s.Risks {
		if r.TxHash != (common.Hash{}) {
			byTx[r.TxHash] = append(byTx[r.TxHash], r)
		}
	}
	for i := 0; i < len(s.Rows) && len(byTx) > 0; i++ {
		row := &s.Rows[i]
		row.Risks = byTx[cmp.Or(row.Result.Landed, row.Hash())]
	}
}
