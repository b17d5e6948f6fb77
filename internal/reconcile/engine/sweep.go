package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
)

const (
	// sweepStep is how many blocks are covered between saves.
	sweepStep = 100_000
	// maxRecorded is how many recorded transactions one step may span, since their logs come in one reply.
	maxRecorded = 4000
	// firstStep is how many of the newest blocks are covered first. Steps double from there.
	firstStep = 1000
	// defaultSweep is how far back to go when the record gives no first block.
	defaultSweep = time.Hour
)

type sweepKey struct {
	chainID uint64
	agent   common.Address
}

// Coverage says how much of a chain was swept for one agent.
type Coverage struct {
	ChainID uint64         `json:"chainId"`
	Agent   common.Address `json:"agent"`
	// Span is nil until something is covered.
	Span *chains.Span `json:"blocks"`
	Gaps []gather.Gap `json:"gaps"`
	// Since is the time of the span's first block, given only where there is no record.
	Since time.Time `json:"since,omitzero"`
	// Complete is set once the span reaches back as far as was wanted, or as the endpoint's blocks do.
	Complete bool `json:"complete"`
	// Cut is set in the second case.
	Cut bool `json:"cut"`
	// Error is why the sweep stopped short of the head.
	Error string `json:"error,omitzero"`

	lineage int64
	from    uint64
	head    chains.Header
	retry   time.Time
	// stored is the progress whose sightings are all entries. Another process may have gone further.
	stored *store.Sweep
	// bookmark is the watcher's, as last read, or nil.
	bookmark *uint64
}

// A sweepPlan is what the record says about where to sweep.
type sweepPlan struct {
	agents     []common.Address
	firstBlock *uint64
	firstTime  time.Time
	// early is set while some execution has yet to be checked once.
	early bool
}

func (p *sweepPlan) reach(block uint64) {
	if p.firstBlock == nil || block < *p.firstBlock {
		p.firstBlock = &block
	}
}

// planSweep needs the lock held.
func (e *Engine) planSweep(chainID uint64) *sweepPlan {
	plan := &sweepPlan{agents: slices.Clone(e.options.Policy.Agents)}
	defaultChain, _ := e.defaultChain()
	listed := map[common.Address]bool{{}: true}
	for _, agent := range plan.agents {
		listed[agent] = true
	}
	for _, en := range e.entries {
		x := en.execution
		if cmp.Or(lane(x, defaultChain), en.chainID) != chainID {
			continue
		}
		plan.early = plan.early || en.result == nil
		if !listed[x.Agent] {
			listed[x.Agent], plan.agents = true, append(plan.agents, x.Agent)
		}
		if !x.Time.IsZero() && (plan.firstTime.IsZero() || x.Time.Before(plan.firstTime)) {
			plan.firstTime = x.Time
		}
		if x.AfterBlock != 0 && !x.ReadOnly {
			plan.reach(x.AfterBlock + 1)
		}
		if !en.mined() {
			continue
		}
		// Somebody else's transaction says nothing of when this agent's record began.
		if r := en.result; r.Attribution != nil || len(e.options.Policy.AgentsOf(x)) == 0 {
			plan.reach(r.Block)
		}
	}
	if limit := e.options.MaxSwept; limit > 0 && len(plan.agents) > limit {
		e.problems["sweep"] = fmt.Sprintf("the record has %d agents, so only those given by --agent are swept; pass --sweep to sweep all", len(plan.agents))
		plan.agents = e.options.Policy.Agents
	}
	plan.firstBlock = cmp.Or(e.options.FromBlock, plan.firstBlock)
	return plan
}

// sweep brings each agent's sweep of a chain up to its head.
func (e *Engine) sweep(ctx context.Context, chainID uint64) {
	if !e.options.Sweep {
		return
	}
	e.mu.Lock()
	v, plan := e.view(chainID), e.planSweep(chainID)
	e.mu.Unlock()
	for _, agent := range plan.agents {
		key := sweepKey{chainID, agent}
		e.mu.Lock()
		c := *cmp.Or(e.coverage[key], &Coverage{ChainID: chainID, Agent: agent})
		e.mu.Unlock()
		var err error
		switch {
		case plan.early && (!e.options.Watching || c.Span == nil):
			continue // a busy record always has a new line, so a watcher waits only to know where to start
		case len(v.sessions) == 0 && c.Error != v.outage:
			c.Error, c.retry = v.outage, time.Time{}
		case len(v.sessions) == 0, time.Now().Before(c.retry):
			continue
		case e.options.FromBlock == nil && plan.firstBlock != nil && *plan.firstBlock == v.sessions[0].Tip.Head.Number+1 && !e.options.Watching:
			c.Error = "" // the record begins with the next block
		case c.Error == "" && c.head == v.sessions[0].Tip.Head && (plan.firstBlock == nil || c.from <= *plan.firstBlock):
			continue
		default:
			c.Error, c.retry = "", time.Now().Add(v.poll)
			err = e.sweepAgent(ctx, v, plan, &c)
		}
		if ctx.Err() != nil {
			return
		}
		if err != nil {
			c.Error = err.Error()
		}
		e.report(c)
	}
}

func (e *Engine) report(c Coverage) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.coverage[sweepKey{c.ChainID, c.Agent}] = &c
	e.touched.Store(true)
}

func (e *Engine) sweepAgent(ctx context.Context, v *view, plan *sweepPlan, c *Coverage) error {
	s := v.sessions[0]
	firstRun, before := c.lineage != s.Lineage, c.from
	if err := e.findStart(ctx, s, plan, c, firstRun); err != nil {
		return err
	}
	progress, err := e.options.Store.Sweep(s.Lineage, c.Agent)
	e.storeFailed("read", err)
	c.lineage = s.Lineage
	switch old := c.stored; {
	case firstRun || c.from < before || (progress != nil && (old == nil || progress.Covered.From != old.Covered.From || !slices.Equal(progress.Gaps, old.Gaps))):
		e.addStored(c, c.from)
	case progress != nil && (progress.Covered != old.Covered || progress.Head != old.Head):
		e.addStored(c, max(c.from, min(old.Final, old.Covered.To)))
	}
	c.stored = progress
	progress, todo, err := resume(ctx, s, c, firstRun, v.relieved)
	if err != nil {
		if firstRun {
			c.lineage = 0
		}
		return err
	}

	for len(todo) > 0 {
		span, recorded := todo[0], e.recordedIn(c, todo[0])
		if len(recorded) > maxRecorded && span.Len() > 1 {
			todo = slices.Concat(halves(span, progress), todo[1:])
			continue
		}
		todo = todo[1:]
		seen, gaps, err := e.gatherer(v).Sweep(ctx, c.Agent, span, recorded)
		if err != nil {
			return err
		}
		progress = extend(progress, span, gaps, s.Tip)
		e.storeFailed("write", e.options.Store.SaveSweep(s.Lineage, c.Agent, progress, seen))
		e.addSwept(c, seen)
		c.stored = progress
		e.show(ctx, s, c, progress)
		e.report(*c)
	}
	e.show(ctx, s, c, progress)
	if !v.relieved {
		c.head = s.Tip.Head
	}
	return nil
}

// findStart sets the first block that is wanted.
func (e *Engine) findStart(ctx context.Context, s *gather.Session, plan *sweepPlan, c *Coverage, firstRun bool) (err error) {
	since := cmp.Or(plan.firstTime, e.options.Since)
	switch {
	case plan.firstBlock != nil:
		c.from = *plan.firstBlock
	case firstRun && e.options.Watching && since.IsZero():
		c.from = s.Tip.Head.Number
	case firstRun:
		if c.from, c.Cut, err = s.StartAt(ctx, cmp.Or(since, s.Tip.Head.Time().Add(-defaultSweep))); err != nil {
			return err
		}
	}
	if !e.options.Watching {
		c.bookmark, err = e.options.Store.Bookmark(s.Lineage, c.Agent)
		e.storeFailed("read", err)
	} else if firstRun {
		block, err := e.bookmark(ctx, s, c)
		if c.bookmark = &block; err != nil {
			return err
		}
	}
	if e.options.Watching {
		c.from = min(c.from, *c.bookmark)
	}
	if c.from > s.Tip.Head.Number {
		return fmt.Errorf("block %d is past the chain's head, %d", c.from, s.Tip.Head.Number)
	}
	return nil
}

// recordedIn lists the agent's transactions that the records have in a span.
func (e *Engine) recordedIn(c *Coverage, span chains.Span) (hashes []common.Hash) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, en := range e.entries {
		if r := en.result; en.mined() && en.chainID == c.ChainID && span.From <= r.Block && r.Block <= span.To && r.Attribution != nil && r.Attribution.Agent == c.Agent {
			hashes = append(hashes, r.Landed)
		}
	}
	slices.SortFunc(hashes, common.Hash.Cmp)
	return slices.Compact(hashes)
}

// halves puts first the half that adjoins what is covered, or with nothing covered the newer.
func halves(span chains.Span, progress *store.Sweep) []chains.Span {
	middle := span.From + span.Len()/2
	older, newer := chains.Span{From: span.From, To: middle - 1}, chains.Span{From: middle, To: span.To}
	if progress != nil && span.From > progress.Covered.From {
		return []chains.Span{older, newer}
	}
	return []chains.Span{newer, older}
}

func (e *Engine) show(ctx context.Context, s *gather.Session, c *Coverage, progress *store.Sweep) {
	first := max(c.from, progress.Covered.From)
	if len(e.feeds) == 0 && (c.Since.IsZero() || c.Span.From != first) {
		c.Since = s.TimeOf(ctx, first)
	}
	c.Span, c.Complete = &chains.Span{From: first, To: progress.Covered.To}, first == c.from
	c.Gaps = slices.DeleteFunc(slices.Clone(progress.Gaps), func(g gather.Gap) bool { return g.To < c.from })
}

// resume takes up the stored progress, and lists what is left to cover, in an order that keeps the
// covered span in one piece. Each run tries old gaps once more. With relieved, new blocks are the watcher's.
func resume(ctx context.Context, s *gather.Session, c *Coverage, firstRun, relieved bool) (progress *store.Sweep, todo []chains.Span, err error) {
	head := s.Tip.Head.Number
	if c.stored != nil {
		progress = new(*c.stored)
	}
	if progress != nil && progress.Head.Hash != s.Tip.Head.Hash {
		holds, err := gather.Holds(ctx, s.Client, progress.Head)
		if err != nil {
			return nil, nil, err
		}
		if !holds[0] {
			progress.Covered.To = min(progress.Covered.To, progress.Final, head)
		}
	}
	if progress == nil || progress.Covered.To < progress.Covered.From || progress.Covered.To+1 < c.from {
		return nil, stepsBack(c.from, head), nil
	}
	if firstRun {
		for _, gap := range progress.Gaps {
			todo = append(todo, steps(max(gap.From, c.from), min(gap.To, head))...)
		}
	}
	if !relieved {
		todo = append(steps(progress.Covered.To+1, head), todo...)
	}
	if c.from < progress.Covered.From {
		todo = append(todo, stepsBack(c.from, progress.Covered.From-1)...)
	}
	return progress, slices.Compact(todo), nil
}

func steps(from, to uint64) (spans []chains.Span) {
	for ; from <= to; from += sweepStep {
		spans = append(spans, chains.Span{From: from, To: min(from+sweepStep-1, to)})
	}
	return spans
}

// stepsBack goes newest first, so that there is soon something to show.
func stepsBack(from, to uint64) (spans []chains.Span) {
	for step, end := uint64(firstStep), to+1; end > from; step = min(2*step, sweepStep) {
		start := end - min(step, end-from)
		spans, end = append(spans, chains.Span{From: start, To: end - 1}), start
	}
	return spans
}

// extend adds a swept span, whose gaps replace any that it had before.
func extend(old *store.Sweep, span chains.Span, gaps []gather.Gap, tip gather.Tip) *store.Sweep {
	next := &store.Sweep{Covered: span, Head: tip.Head}
	if tip.Finalized != nil {
		next.Final = tip.Finalized.Number
	}
	if old != nil {
		next.Covered = chains.Span{From: min(old.Covered.From, span.From), To: max(old.Covered.To, span.To)}
		for _, g := range old.Gaps {
			if g.From < span.From {
				gaps = append(gaps, gather.Gap{Span: chains.Span{From: g.From, To: min(g.To, span.From-1)}, Reason: g.Reason})
			}
			if g.To > span.To {
				gaps = append(gaps, gather.Gap{Span: chains.Span{From: max(g.From, span.To+1), To: g.To}, Reason: g.Reason})
			}
		}
	}
	slices.SortFunc(gaps, func(a, b gather.Gap) int { return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.From, b.From)) })
	for _, g := range gaps {
		if last := len(next.Gaps) - 1; last >= 0 && next.Gaps[last].Reason == g.Reason && g.From <= next.Gaps[last].To+1 {
			next.Gaps[last].To = max(next.Gaps[last].To, g.To)
		} else {
			next.Gaps = append(next.Gaps, g)
		}
	}
	return next
}
