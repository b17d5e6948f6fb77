package engine

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/reconcile"
)

// A mode says whether a pass is one of many.
type mode int

const (
	// once takes no entry for the sake of time alone, and trades memory for speed.
	once mode = iota
	live
)

const (
	// onceInFlight is how many executions such a pass may work on at a time.
	onceInFlight = 16_000
	// longPass is so many questions that the next pass should not be left to index their answers.
	longPass = 50_000
)

// A pass gathers, judges and stores the entries of one chain that are due.
type pass struct {
	*Engine
	mode mode
	set  *endpoints.Set
	now  time.Time

	claimed   map[*reconcile.Execution]*entry
	questions []gather.Question
	// unasked are for the entries that need no endpoint, or can have none. They have yet to be judged.
	unasked []gather.Finding
	peers   *gather.Peers
}

func (e *Engine) runPass(ctx context.Context, chainID uint64, mode mode) {
	p := &pass{Engine: e, mode: mode, set: e.tracker.Set(chainID), now: e.options.Now()}
	p.claimDue()
	for chunk := range slices.Chunk(p.unasked, 500) {
		for i, f := range chunk {
			chunk[i] = gather.NewFinding(f.Question, f.Evidence, 0, e.options.Policy)
		}
		p.settle(ctx, chunk)
	}
	if len(p.questions) == 0 {
		return
	}
	e.cache.index()
	g := gather.New(p.set, e.options.gathering())
	g.Cache = e.cache
	g.Peers = p.peers
	if mode == once {
		g.MaxInFlight = onceInFlight
	}
	g.Gather(ctx, p.questions, func(found []gather.Finding) { p.settle(ctx, found) })
	if len(p.questions) > longPass && ctx.Err() == nil {
		e.cache.index()
	}
}

// claimDue makes the due entries this pass's. Whatever makes one due from now on is left for the next pass.
func (p *pass) claimDue() {
	defaultChain := p.tracker.DefaultChain()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.claimed = map[*reconcile.Execution]*entry{}
	reassigned := gather.Reassigned(p.recordPeers, p.options.Policy)
	recordUnchecked := false
	for en := range p.allEntries {
		x := en.Execution
		if cmp.Or(x.ChainID, defaultChain) != p.set.ChainID {
			continue
		}
		isSwept := x.Swept != nil
		recordUnchecked = recordUnchecked || (!isSwept && en.Unchecked())
		// It was held back for executions that have been checked since.
		released := p.mode == once && isSwept && en.Unchecked() && !recordUnchecked
		// After an outage its timer says when to try again.
		isReassigned := reassigned[x] && (en.checked.Stale == "" || p.mode == once)
		if p.canCheck(en) && (p.isDue(en) || isReassigned || released) {
			p.claim(en, isSwept && recordUnchecked)
		}
	}
	if len(p.questions) > 0 {
		peers := make([]gather.Peer, len(p.entries))
		for i, en := range p.entries {
			peers[i] = en.Peer
		}
		p.peers = gather.NewPeers(peers)
	}
}

// recordPeers needs the lock held.
func (e *Engine) recordPeers(yield func(*gather.Peer) bool) {
	for _, en := range e.entries {
		if !yield(&en.Peer) {
			return
		}
	}
}

func (p *pass) canCheck(en *entry) bool { return !en.Busy && (p.set.Served() || en.due || !en.settled) }

func (p *pass) isDue(en *entry) bool {
	timeIsUp := p.mode == live && !en.nextCheck.IsZero() && !p.now.Before(en.nextCheck)
	return en.due || timeIsUp || p.needsSecond(en) || p.needsWords(en) || en.chainStateIn(p.set) != en.chainSeen
}

// wantsWords is false only of what a brief report leaves out.
func (p *pass) wantsWords(en *entry) bool { return !p.options.Brief || en.hasTx || en.diverges }

// needsWords reports whether a result has yet to say all that its action did.
func (p *pass) needsWords(en *entry) bool {
	return p.set.Served() && !en.wordsAsked && en.Result.Unworded() && p.wantsWords(en)
}

// needsSecond reports whether a verdict has yet to be put to the second endpoint that there now is.
func (p *pass) needsSecond(en *entry) bool {
	if len(p.set.Conns) < 2 || en.secondAsked || en.Unchecked() || en.Instance == 0 {
		return false
	}
	return p.options.CrossCheck || en.diverges || gather.WantsSecondOpinion(en.Result)
}

// claim takes an entry. mayBeRecorded is set for a swept action that an unchecked execution may turn out to be.
func (p *pass) claim(en *entry, mayBeRecorded bool) {
	q := gather.Question{
		Execution:  en.Execution,
		Fresh:      en.fresh,
		CrossCheck: p.options.CrossCheck || en.diverges,
		WithTx:     en.wantsTx,
		WithWords:  p.wantsWords(en),
		Known:      en.sweptEvidence,
		// Beside a live engine, a watcher may have stored it since it was read.
		Unstored: en.unstored && p.mode == once,
	}
	leaveUnasked := func(outage string) {
		ev := &reconcile.Evidence{At: p.now, ChainID: p.set.ChainID, Outage: outage}
		p.unasked = append(p.unasked, gather.Finding{Question: q, Evidence: ev})
	}
	switch {
	case !gather.NeedsEndpoint(en.Execution, p.options.Policy):
		leaveUnasked("")
	case !p.set.Served():
		leaveUnasked(p.set.Outage)
	case mayBeRecorded && !en.outlastsOutage(p.set):
		leaveUnasked("the record does not name it, but an execution that could not be checked may turn out to be it")
	default:
		p.questions = append(p.questions, q)
	}
	p.claimed[en.Execution] = en
	en.Busy = true
	en.refreshing = en.fresh
	en.sweptEvidence = nil
	en.due = false
	en.fresh = false
}

// settle stores findings, gives them to their entries, and schedules each one's next check.
func (p *pass) settle(ctx context.Context, findings []gather.Finding) {
	if len(findings) == 0 || ctx.Err() != nil {
		return
	}
	p.cache.save(findings)
	outcomes := p.cache.outcomes(findings)

	p.mu.Lock()
	defer p.mu.Unlock()
	for _, o := range outcomes {
		en := p.claimed[o.Execution]
		if en.Execution != o.Execution {
			continue // the record moved on meanwhile
		}
		if o.Result.Verdict == reconcile.Unchecked && en.outlastsOutage(p.set) {
			en.checked.Stale = o.Result.Reason
			en.wordsAsked = o.WithWords
		} else {
			p.results.share(o.Result)
			en.take(o)
		}
		// The gatherer has had its chance, so the same verdict is not put to it again and again.
		if len(p.set.Conns) > 1 && (o.CrossCheck || gather.WantsSecondOpinion(en.Result)) {
			en.secondAsked = true
		}
		en.Busy = false
		en.refreshing = false
		en.chainSeen = en.chainStateIn(p.set)
		en.nextCheck = p.nextCheck(o)
	}
	p.markDirty()
}

// nextCheck is when time alone could change a verdict, or zero.
func (p *pass) nextCheck(o outcome) time.Time {
	x := o.Execution
	ev := o.Evidence
	verdict := o.Result.Verdict
	graceEnd := x.Time.Add(p.options.Policy.Grace)
	needsEndpoint := gather.NeedsEndpoint(x, p.options.Policy)
	awaitsFinality := ev.Receipt != nil && !ev.BlockTime.IsZero() && ev.Finality != reconcile.Finalized
	switch {
	case !needsEndpoint && verdict == reconcile.Pending:
		return graceEnd
	case !needsEndpoint, !p.set.Served(), o.settled && verdict != reconcile.Pending:
		return time.Time{}
	case verdict == reconcile.Unchecked:
		return ev.At.Add(p.set.Retry)
	case ev.Receipt == nil && ev.Tx != nil, ev.NonceWaits:
		return ev.At.Add(p.mempoolPause(x, ev.At))
	case awaitsFinality && ev.Second == nil && verdict == reconcile.Confirmed:
		return time.Time{} // the chain's own changes are watched for
	}
	// Searches are expensive, so the older the execution, the more rarely they are repeated.
	wait := time.Minute
	if !x.Time.IsZero() {
		wait = min(max(ev.At.Sub(x.Time)/10, p.set.Retry), time.Hour)
	}
	if next := ev.At.Add(wait); graceEnd.Before(ev.At) || next.Before(graceEnd) {
		return next
	}
	return graceEnd
}

// mempoolPause grows as a transaction waits, where calls cost money. A sweep cuts it short when the wallet acts.
func (p *pass) mempoolPause(x *reconcile.Execution, now time.Time) time.Duration {
	if !p.set.Primary().Client.Metered() {
		return p.set.Retry
	}
	return max(p.set.Retry, min(now.Sub(x.Time)/10, time.Minute))
}
