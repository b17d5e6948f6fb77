package sweep

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

const (
	// defaultSpan is how far back to go when nothing says.
	defaultSpan = time.Hour
	// maxRecorded is how many recorded transactions one step may span, since their logs come in one reply.
	maxRecorded = 4000
	// While a chain stands still, its shallow blocks are searched again so many times, so many polls apart.
	idleSearches = 5
	idlePolls    = 3
	// catchUpEvery is how often the logs of blocks that were searched by state are read, where that is cheap.
	catchUpEvery = 10 * time.Minute
)

// An agentSweep is what is kept of one sweep from round to round.
type agentSweep struct {
	Coverage
	// from is the first block that is wanted.
	from uint64
	// bookmark is the watcher's, as of the first round.
	bookmark uint64
	// progress is the stored one whose actions have all been given to Found. Another process may have gone further.
	progress *store.Sweep

	// head is the chain's at the last round that got there, and stillRounds counts the later ones at the same head.
	head        chains.Header
	stillRounds int
	lastRound   time.Time
	lastCatchUp time.Time
	// reorgs is the endpoints' count at the last round.
	reorgs     int
	gapRetries gapRetries
	// examined has the transactions of shallow blocks that a second search need not fetch, and their blocks.
	examined map[common.Hash]uint64
}

// A round brings one sweep up to one head.
type round struct {
	Options
	*agentSweep
	set      *endpoints.Set
	gatherer *gather.Gatherer
	plan     Plan
	found    Found
	report   func(Coverage)
}

func (r round) tip() endpoints.Tip { return r.set.Primary().Tip }

func (r round) isWatcher() bool { return r.Bookmarks != nil }

func (r round) runIfDue(ctx context.Context) {
	switch {
	case r.plan.Early && (!r.isWatcher() || r.Span == nil):
		return // a busy record always has a new line, so a watcher waits only to know where to start
	case !r.set.Served():
		r.Error = r.set.Outage
		r.lastRound = time.Time{}
	case time.Since(r.lastRound) < r.set.Retry:
		return
	case r.recordBeginsWithNextBlock():
		r.Error = ""
	case !r.isDue():
		return
	default:
		r.Error = ""
		r.lastRound = time.Now()
		if err := cmp.Or(r.run(ctx), r.staleHead()); err != nil {
			r.Error = err.Error()
		}
	}
	if ctx.Err() == nil {
		r.report(r.Coverage)
	}
}

// staleHead fails if a provider's head shows that it has stopped following a chain that never rests.
func (r round) staleHead() error {
	const staleAfter = 10 * time.Minute
	conn := r.set.Primary()
	made := conn.Tip.Head.Time()
	if !conn.Client.Metered() || chains.Known(r.ChainID).PublicRPC == "" || r.Now().Sub(made) < staleAfter {
		return nil
	}
	return fmt.Errorf("%s has no block since %s", conn.Client.Name(), show.Time(made))
}

func (r round) recordBeginsWithNextBlock() bool {
	first := r.plan.FirstBlock
	return r.FromBlock == nil && !r.isWatcher() && first != nil && *first == r.tip().Head.Number+1
}

func (r round) isDue() bool {
	startMoved := r.plan.FirstBlock != nil && *r.plan.FirstBlock < r.from
	idleSearchDue := r.stillRounds < idleSearches && time.Since(r.lastRound) >= idlePolls*r.set.Poll
	return r.Error != "" || r.head != r.tip().Head || startMoved || idleSearchDue || r.gapRetries.anyDue(time.Now())
}

func (r round) storeKey() store.SweepKey {
	return store.SweepKey{Instance: r.set.Primary().Instance, Agent: r.Agent, Trusted: gather.SearchKey(r.Policy.Trust)}
}

func (r round) run(ctx context.Context) error {
	isFirst := r.Instance != r.set.Primary().Instance
	oldFrom := r.from
	if err := r.findStart(ctx, isFirst); err != nil {
		return err
	}
	advancedElsewhere := r.readProgress(isFirst, r.from < oldFrom)
	progress, err := r.validProgress(ctx)
	if err != nil {
		return err
	}
	if isFirst {
		r.Instance = r.set.Primary().Instance
		r.gapRetries = nil
		clear(r.examined)
	}
	if isFirst && r.Refresh {
		progress = nil
	}

	// While another process sweeps the new blocks, its results come through the store. The watcher waits for nobody.
	sweepsNewBlocks := progress == nil || !advancedElsewhere || r.isWatcher()
	head := r.tip().Head
	var todo []step
	if progress == nil {
		todo = stepsBack(r.from, head.Number)
	} else {
		watch(progress, r.tokens())
		if sweepsNewBlocks {
			todo = stepsAhead(progress, head.Number)
		}
		for i := range todo {
			todo[i].stateOnly = !isFirst && r.pollsByState(todo[i])
		}
		if time.Since(r.lastCatchUp) > catchUpEvery {
			for _, span := range r.byState(progress) {
				todo = append(todo, logsStep(span))
			}
		}
		for _, gap := range r.gapRetries.due(clipGaps(progress.Gaps, r.from), time.Now()) {
			todo = append(todo, stepsOver(gap.From, min(gap.To, head.Number))...)
		}
		if r.from < progress.Covered.From {
			todo = append(todo, stepsBack(r.from, progress.Covered.From-1)...)
		}
	}
	if err := r.take(ctx, todo, progress); err != nil {
		return err
	}

	r.gapRetries = r.gapRetries.after(r.Gaps, r.set.Retry, time.Now())
	r.reorgs = r.set.Reorgs
	if time.Since(r.lastCatchUp) > catchUpEvery {
		r.lastCatchUp = time.Now()
	}
	r.stillRounds++
	if sweepsNewBlocks && r.head != head {
		r.head = head
		r.stillRounds = 0
	}
	return nil
}

// pollsByState reports whether a step's logs cost too much to read at every poll. One call
// shows whether a wallet has done anything, where logs take three or more.
func (r round) pollsByState(s step) bool {
	client := r.set.Primary().Client
	takesManyQueries := client.LogRange() > 0 && s.logs().Len() > client.LogRange()
	return client.Metered() && !r.Thorough && (len(r.plan.Agents) > 1 || takesManyQueries)
}

// findStart sets the first block that is wanted.
func (r round) findStart(ctx context.Context, isFirst bool) (err error) {
	head := r.tip().Head
	since := cmp.Or(r.plan.FirstTime, r.Since)
	switch {
	case r.plan.FirstBlock != nil:
		r.from, r.Cut = *r.plan.FirstBlock, false
	case isFirst && r.isWatcher() && since.IsZero():
		r.from = head.Number
	case isFirst:
		r.from, r.Cut, err = r.gatherer.Primary().BlockAt(ctx, cmp.Or(since, head.Time().Add(-defaultSpan)))
	}
	if err == nil && isFirst && r.isWatcher() {
		r.bookmark, err = r.Bookmarks.Bookmark(ctx, r.gatherer.Primary(), r.Agent)
	}
	if err != nil {
		return err
	}
	if r.isWatcher() {
		r.from = min(r.from, r.bookmark)
	}
	if r.from > head.Number {
		return fmt.Errorf("block %d is past the chain's head, %d", r.from, head.Number)
	}
	return nil
}

// readProgress takes up the stored progress, and gives Found the stored actions that it has not had.
// It reports whether another process has swept new blocks since the last round.
func (r round) readProgress(isFirst, startMoved bool) (advancedElsewhere bool) {
	old := r.progress
	stored, err := r.Store.Sweep(r.storeKey())
	r.Problems.StoreRead(err)
	r.progress = stored
	switch {
	case isFirst || startMoved:
		r.giveStored(r.from)
	case stored == nil:
	case old == nil || stored.Covered.From != old.Covered.From || !slices.Equal(stored.Gaps, old.Gaps):
		r.giveStored(r.from)
	case stored.Covered != old.Covered || stored.Head != old.Head:
		r.giveStored(max(r.from, min(old.Final, old.Covered.To, cmp.Or(old.ShallowFrom, old.Final))))
	}
	return !isFirst && old != nil && stored != nil && stored.Covered.To > old.Covered.To
}

func (r round) giveStored(from uint64) {
	actions, err := r.Store.SweptActions(r.set.Primary().Instance, r.Agent, from)
	r.Problems.StoreRead(err)
	r.found(r.Key, actions)
}

// validProgress is as much of the stored progress as is on the endpoint's chain and joins what is wanted, or nil.
func (r round) validProgress(ctx context.Context) (*store.Sweep, error) {
	if r.progress == nil {
		return nil, nil
	}
	progress := *r.progress
	head := r.tip().Head
	isOwnAndUndisturbed := progress.Head == r.head && r.reorgs == r.set.Reorgs && r.head.Number <= head.Number
	if progress.Head.Hash != head.Hash && !isOwnAndUndisturbed {
		holds, err := r.gatherer.Primary().Holds(ctx, progress.Head)
		if err != nil {
			return nil, err
		}
		if !holds {
			progress.Readings = nil
			undone := chains.Span{From: min(progress.Final, head.Number) + 1, To: math.MaxUint64}
			progress.ByState = chains.Without(progress.ByState, undone)
			progress.Covered.To = min(progress.Covered.To, progress.Final, head.Number)
			clear(r.examined)
		}
	}
	if progress.Covered.To < progress.Covered.From || progress.Covered.To+1 < r.from {
		return nil, nil
	}
	return &progress, nil
}

// take searches each step in turn, and saves it, so that work that is cut short resumes.
func (r round) take(ctx context.Context, todo []step, progress *store.Sweep) error {
	for len(todo) > 0 {
		next := todo[0]
		recorded := r.recordedIn(next.Span)
		if len(recorded) > maxRecorded && next.Len() > 1 {
			todo = slices.Concat(next.halves(progress), todo[1:])
			continue
		}
		todo = todo[1:]
		query := gather.ActionQuery{
			Agent:     r.Agent,
			Span:      next.Span,
			Logs:      next.logs(),
			StateOnly: next.stateOnly,
			Recorded:  recorded,
			Skip:      r.examinedBefore(next.From),
			Fresh:     r.Refresh,
			Tokens:    r.tokens(),
		}
		if progress != nil {
			query.Tokens = progress.Tokens
		}
		if progress != nil && next.From == progress.Covered.To+1 {
			query.Before = progress.Readings
		}
		actions, err := r.gatherer.Actions(ctx, query)
		if err != nil {
			return err
		}
		progress = extend(progress, next, actions, r.tip())
		progress.Tokens = query.Tokens
		r.Problems.StoreWrite(r.Store.SaveSweep(r.storeKey(), progress, actions.Found))
		r.progress = progress
		r.keepExamined(actions.Examined)
		r.found(r.Key, slices.DeleteFunc(actions.Found, func(a gather.Action) bool { return a.Block < r.from }))
		r.updateCoverage(ctx, progress)
		r.report(r.Coverage)
	}
	r.updateCoverage(ctx, progress)
	return nil
}

// tokens lists those to watch: the operator's, and the record's.
func (r round) tokens() []common.Address {
	var list store.Sweep
	watch(&list, slices.Concat(r.Tokens, r.plan.Tokens))
	for _, result := range r.plan.Recorded {
		result.Moved(func(token common.Address) bool {
			if token != (common.Address{}) {
				watch(&list, []common.Address{token})
			}
			return false
		})
		watch(&list, bought(result))
	}
	return list.Tokens
}

// bought lists the tokens that an action brought its agent.
func bought(result *reconcile.Result) (tokens []common.Address) {
	for _, e := range result.Effects {
		isToken := e.Asset != "native" && e.TokenID == "" && e.Mark == ""
		if effects.Kind(e.Kind) == effects.Transfer && isToken && e.To == result.Attribution.Agent {
			tokens = append(tokens, common.HexToAddress(e.Asset))
		}
	}
	return tokens
}

// byState is the wanted part of what was searched by state.
func (r round) byState(progress *store.Sweep) []chains.Span {
	if r.from == 0 {
		return progress.ByState
	}
	return chains.Without(progress.ByState, chains.Span{To: r.from - 1})
}

// recordedIn lists the agent's transactions that the record has in a span.
func (r round) recordedIn(span chains.Span) (hashes []common.Hash) {
	for _, result := range r.plan.Recorded {
		if span.Has(result.Block) && result.Attribution.Agent == r.Agent {
			hashes = append(hashes, result.Landed)
		}
	}
	slices.SortFunc(hashes, common.Hash.Cmp)
	return slices.Compact(hashes)
}

func (r round) examinedBefore(block uint64) (hashes []common.Hash) {
	for hash, at := range r.examined {
		if at < block {
			hashes = append(hashes, hash)
		}
	}
	return hashes
}

func (r round) keepExamined(examined map[common.Hash]uint64) {
	maps.Copy(r.examined, examined)
	shallowFrom := r.progress.ShallowFrom
	isDeep := func(_ common.Hash, block uint64) bool { return shallowFrom == 0 || block < shallowFrom }
	maps.DeleteFunc(r.examined, isDeep)
}

func (r round) updateCoverage(ctx context.Context, progress *store.Sweep) {
	first := max(r.from, progress.Covered.From)
	if r.Dated && (r.Coverage.Since.IsZero() || r.Span.From != first) {
		r.Coverage.Since = r.gatherer.Primary().TimeOf(ctx, first)
	}
	r.Span = &chains.Span{From: first, To: progress.Covered.To}
	r.From = r.from
	r.Reached = first == r.from
	r.Gaps = clipGaps(progress.Gaps, r.from)
	r.ByState = r.byState(progress)
	r.FinalBefore = finalBefore(progress)
	r.ShallowFrom = progress.ShallowFrom
}
