package rpc

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/reckon/reckon/internal/app/wait"
)

const (
	// firstRate is where a metered endpoint starts, in calls a second. It more than doubles each second until refused.
	firstRate = 32
	// fullRate is as good as no limit.
	fullRate = 10_000
	// burstShare keeps any one second's calls close to the rate, since providers count by the second.
	burstShare = 8
	// margin is the share of the measured rate to stay at.
	margin = 0.9
	// boldness makes the rate grow with the square of the seconds since a refusal:
	// by a tenth in 5 seconds, twofold in 10, and tenfold in 15.
	boldness = 0.002
	// strayShare is the most of a second's calls that may be refused by chance, as by one busy node among many.
	strayShare = 0.15
)

// A pacer finds the rate at which an endpoint takes calls, and stays under it.
type pacer struct {
	// window is how long a provider counts calls for. The slowest pace is one call in that.
	window  time.Duration
	limiter *rate.Limiter
	// turn lets one request wait at a time, so that each waits at the rate as it then is.
	turn chan struct{}

	mu             sync.Mutex
	taken, refused lastSecond
	// refusedRun counts the requests that have met a refusal since one did not.
	refusedRun  int
	lastLowered time.Time
	// spentUntil is when the second whose calls are used up must be over.
	spentUntil time.Time
}

// lastSecond has that second's requests, the oldest first.
type lastSecond []timedCalls

type timedCalls struct {
	at    time.Time
	calls int
}

// add also drops what has grown too old.
func (l *lastSecond) add(now time.Time, calls int) {
	for len(*l) > 0 && now.Sub((*l)[0].at) > time.Second {
		*l = (*l)[1:]
	}
	if calls > 0 {
		*l = append(*l, timedCalls{now, calls})
	}
}

func (l lastSecond) calls() (sum float64) {
	for _, request := range l {
		sum += float64(request.calls)
	}
	return sum
}

func newPacer(initial float64, window time.Duration) *pacer {
	p := &pacer{window: window, limiter: rate.NewLimiter(rate.Inf, 0), turn: make(chan struct{}, 1)}
	p.set(initial)
	return p
}

// rate is in calls a second, or 0 for no limit.
func (p *pacer) rate() float64 {
	if limit := p.limiter.Limit(); limit != rate.Inf {
		return float64(limit)
	}
	return 0
}

func (p *pacer) set(perSecond float64) {
	if perSecond == 0 || perSecond >= fullRate {
		p.limiter.SetLimit(rate.Inf)
		return
	}
	p.limiter.SetBurst(max(1, int(perSecond/burstShare)))
	p.limiter.SetLimit(rate.Limit(perSecond))
}

// fit is how many of these calls may go in one request.
func (p *pacer) fit(calls int) int {
	if p.rate() == 0 {
		return calls
	}
	return min(calls, p.limiter.Burst())
}

// wait reports false if the calls no longer fit in one request, or ctx has ended.
func (p *pacer) wait(ctx context.Context, calls int) bool {
	if p.rate() == 0 {
		return true
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return false
	}
	p.mu.Lock()
	spentUntil := p.spentUntil
	p.mu.Unlock()
	if !wait.For(ctx, time.Until(spentUntil)) {
		return false
	}
	reservation := p.limiter.ReserveN(time.Now(), calls)
	return reservation.OK() && wait.For(ctx, reservation.Delay())
}

// note takes the outcome of a request: how many of its calls were taken, and how many refused for the rate.
func (p *pacer) note(taken, refused int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.taken.add(now, taken)
	p.refused.add(now, refused)
	if refused == 0 {
		p.refusedRun = 0
		p.raise(taken, now)
		return
	}
	p.refusedRun++
	// A request that is refused whole may be a stray. Among many requests, so may several in a row.
	areMany := p.refused.calls() > strayShare*(p.taken.calls()+p.refused.calls())
	isLimit := taken > 0 || (p.refusedRun > 1 && areMany)
	// The refusals of the next second are of the old rate.
	if isLimit && (now.Sub(p.lastLowered) > time.Second || p.rate() == 0) {
		p.lower(refused)
		p.lastLowered = now
		if len(p.taken) > 0 {
			p.spentUntil = p.taken[0].at.Add(p.window)
		}
	}
}

func (p *pacer) raise(taken int, now time.Time) {
	if current := p.rate(); current > 0 {
		calm := now.Sub(p.lastLowered).Seconds()
		p.set(current + float64(taken)*min(1, boldness*calm*calm))
	}
}

func (p *pacer) lower(refused int) {
	measured := p.taken.calls()
	current := p.rate()
	var next float64
	switch {
	case current == 0:
		// A limiter that refuses a batch whole may have taken little, though it would take more in smaller ones.
		next = max(margin*measured, min(float64(refused), firstRate))
	case measured == 0:
		next = current / 2
	default:
		next = margin * min(current, max(measured, current/4))
	}
	p.set(max(next, 1/p.window.Seconds()))
}
