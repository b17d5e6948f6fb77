package engine

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/triage"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// reportDelay is how long a live agent has to write down an action before it is shown as unreported.
const reportDelay = 30 * time.Second

// A Snapshot is the engine's whole state at one moment. It is never changed.
type Snapshot struct {
	Sources []string
	// Wallets are set, in place of Sources, when there is no record and the rows are what these did.
	Wallets []common.Address
	// Loading is set until the records have been read once.
	Loading bool
	// Rows are in submission order, with what a sweep found placed by its block.
	Rows []Row
	Tally
	// Hidden counts the rows that Where has left out.
	Hidden    int
	Overpaid  []reconcile.Overpayment
	Rejected  []Rejection
	Endpoints []EndpointStatus
	Sweeps    []Coverage
	Flights   []Flight
	// Watcher is nil unless reckon watch has run on the store. Only a following engine has it.
	Watcher *WatcherStatus
	// Problems are faults that the engine is working around.
	Problems []string
	// Notes say what was assumed in reading the records. Awaited lists those that do not exist yet.
	Notes, Awaited []string
	// Latest is, by source or wallet, when its last execution was, or with no times when it last changed.
	Latest map[string]time.Time

	engine *Engine
}

// A Row is one execution as it now stands.
type Row struct {
	reconcile.Case
	ChainID uint64
	// Waiting is set until the first check, and Checking while another is asked for.
	Waiting, Checking bool
	// Agentless is set if it is mined, and has no agent to be attributed to.
	Agentless bool
	// Absent is set if the endpoint answered, and has it neither in a block nor in its mempool.
	Absent bool
	depth  depth
	*Checked
	// Ack is nil unless this verdict has been acknowledged.
	Ack *triage.Ack
	// Trade is nil unless it has been investigated, and is one.
	Trade *losses.Trade
}

// Checked is how a row came by its verdict. Rows share one, so it is never changed.
type Checked struct {
	CheckedAt time.Time
	// Stale is the outage that has kept the verdict from being checked again.
	Stale   string
	History []store.Change
}

var neverChecked = &Checked{}

// Key identifies the row from one snapshot to the next.
func (r *Row) Key() Key { return keyOf(r.Execution) }

// Hash is the reported hash, or else that of the transaction found for it, or zero.
func (r *Row) Hash() common.Hash { return cmp.Or(r.Execution.TxHash, r.Result.Landed) }

// Time is the reported time, or else its block's, or zero.
func (r *Row) Time() time.Time { return cmp.Or(r.Execution.Time, r.Result.BlockTime) }

// EndpointStatus is an endpoint as last heard from.
type EndpointStatus struct {
	Name string `json:"name"`
	// Public is set when reckon chose it, the operator having named none.
	Public  bool   `json:"public"`
	ChainID uint64 `json:"chainId,omitzero"`
	Head    uint64 `json:"head,omitzero"`
	Up      bool   `json:"up"`
	Error   string `json:"error,omitzero"`
}

var notYetChecked = reconcile.NoVerdict("the endpoint has yet to answer", "no answer yet")

func (e *Engine) publishChanges(ctx context.Context) {
	for ctx.Err() == nil {
		began := time.Now()
		if e.dirty.Load() || e.heldBack.Load() {
			e.publish()
		} else if e.touched.Load() {
			e.mu.Lock()
			e.share(new(*e.Snapshot()))
			e.mu.Unlock()
		}
		// A snapshot of a huge record takes a while, and must leave time for the work.
		wait.For(ctx, max(tick/2, min(4*time.Since(began), time.Second)))
	}
}

func (e *Engine) publish() *Snapshot {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dirty.Store(false)
	ackOf := e.acks.Lookup()
	s := &Snapshot{Loading: e.loading, Notes: e.notes, Awaited: e.awaited, Latest: map[string]time.Time{}, engine: e}
	for _, feed := range e.feeds {
		source := feed.Held().Source()
		s.Sources, s.Latest[source] = append(s.Sources, source), cmp.Or(e.latest[source], e.modified[source])
	}
	if len(e.feeds) == 0 && e.options.Sweep {
		s.Wallets = e.options.Policy.Agents
	}
	for _, r := range e.rejected {
		s.Rejected = append(s.Rejected, Rejection{r, ackOf(Rejection{Rejection: r}.Subject())})
	}

	entries := e.visible()
	cases := casesOf(entries)
	s.Overpaid = reconcile.Link(cases)
	defaultChain, _ := e.defaultChain()
	s.Rows = make([]Row, len(entries))
	for i, en := range entries {
		row := &s.Rows[i]
		*row = Row{
			Case: cases[i], ChainID: cmp.Or(lane(en.execution, defaultChain), en.chainID), Waiting: en.result == nil, Checking: en.fresh,
			Agentless: en.mined() && len(e.options.Policy.AgentsOf(en.execution)) == 0, Absent: en.absent, depth: en.depth, Checked: en.checked,
		}
		if row.Ackable() {
			row.Ack = ackOf(row.Subject())
		}
		en.crossCheck = en.mined() && !en.secondOpinion && row.Result.Verdict.State() == reconcile.Divergent
	}
	for i := 0; i < len(s.Rows) && len(s.Wallets) > 0; i++ {
		s.Latest[show.Hex(s.Rows[i].Execution.Agent)] = s.Rows[i].Time() // they are in order
	}
	e.attachTrades(s.Rows)
	s.Tally, s.Flights = Count(s.Rows), e.flights(cases)
	for _, f := range s.Flights {
		horizon := e.options.Now().Add(clockSkew)
		for _, step := range slices.Backward(f.Steps) {
			if step.Time.After(horizon) {
				continue
			} else if step.Time.After(s.Latest[f.Dir()]) {
				s.Latest[f.Dir()] = step.Time
			}
			break
		}
	}
	e.share(s)
	return s
}

// casesOf needs the lock held.
func casesOf(entries []*entry) []reconcile.Case {
	cases := make([]reconcile.Case, len(entries))
	for i, en := range entries {
		cases[i] = reconcile.Case{Execution: en.execution, Result: cmp.Or(en.result, notYetChecked)}
	}
	return cases
}

// share gives a snapshot the state of the chains, and makes it the latest. The lock is held.
func (e *Engine) share(s *Snapshot) {
	e.touched.Store(false)
	s.Problems, s.Endpoints, s.Sweeps, s.Watcher = slices.Sorted(maps.Values(e.problems)), nil, nil, e.watcher
	for _, ep := range e.endpoints {
		status := EndpointStatus{Name: ep.client.Name(), Public: ep.publicFor != 0, ChainID: ep.chainID(), Head: ep.tip.Head.Number, Up: ep.up()}
		if ep.err != nil {
			status.Error = ep.err.Error()
		}
		s.Endpoints = append(s.Endpoints, status)
	}
	for _, c := range e.coverage {
		s.Sweeps = append(s.Sweeps, *c)
	}
	slices.SortFunc(s.Sweeps, func(a, b Coverage) int { return cmp.Or(cmp.Compare(a.ChainID, b.ChainID), a.Agent.Cmp(b.Agent)) })
	e.snapshot.Store(s)
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

// SweepFailed reports whether any sweep has stopped short.
func (s *Snapshot) SweepFailed() bool {
	return slices.ContainsFunc(s.Sweeps, func(c Coverage) bool { return c.Error != "" })
}

// OpenRejections lists the rejected lines that nobody has acknowledged.
func (s *Snapshot) OpenRejections() []Rejection {
	return slices.DeleteFunc(slices.Clone(s.Rejected), func(r Rejection) bool { return r.Ack != nil })
}

// visible lists the entries that are rows, in order. The lock is held.
func (e *Engine) visible() []*entry {
	swept := e.unaccounted()
	entries := make([]*entry, 0, len(e.entries)+len(swept))
	for _, en := range e.entries {
		x := en.execution
		// A failure with no hash, overtaken by its own retry, matters only if it landed after all.
		if x.Superseded && !x.HasHash() && !en.mined() && !en.unchecked() {
			continue
		}
		if e.mirrored(en) {
			continue
		}
		for len(swept) > 0 && en.mined() && en.result.Attribution != nil && en.result.BlockTime.After(swept[0].result.BlockTime) {
			entries, swept = append(entries, swept[0]), swept[1:]
		}
		entries = append(entries, en)
	}
	return append(entries, swept...)
}

// unaccounted lists, oldest first, the swept actions that are on chain and in no record.
func (e *Engine) unaccounted() (entries []*entry) {
	e.heldBack.Store(false)
	if len(e.swept) == 0 || e.partial {
		return nil
	}
	accounts := e.accounts()
	for _, en := range e.swept {
		x := en.execution
		switch en.shown = false; {
		case en.result == nil || accounts.cover(x.TxHash, x.Swept.Action):
			continue
		case en.result.Verdict == reconcile.Unchecked:
		case !en.mined() || (en.result.Attribution == nil && en.result.Verdict != reconcile.Unverifiable):
			continue // a reorg took it
		case e.following && !x.Swept.NoRecord && e.options.Now().Sub(en.result.BlockTime).Abs() < reportDelay:
			e.heldBack.Store(true)
			continue
		}
		// Two of the operator's wallets can share one action, as an owner and its Safe do.
		accounts.others[x.TxHash], entries, en.shown = append(accounts.others[x.TxHash], en.result), append(entries, en), true
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.result.BlockTime.Compare(b.result.BlockTime) })
	return entries
}

// ChainName is the name of the endpoint's chain, or "" while that is not known.
func (s EndpointStatus) ChainName() string {
	if s.ChainID == 0 {
		return ""
	}
	return chains.Known(s.ChainID).Name
}
