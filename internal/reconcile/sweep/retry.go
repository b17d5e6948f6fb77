package sweep

import (
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

const (
	// A gap of up to ShortGap blocks may be a passing fault, and is tried again at the next poll.
	// A longer one is likely pruned, and costs many calls to try.
	ShortGap     = 300
	longGapWait  = 10 * time.Minute
	maxRetryWait = time.Hour
)

// gapRetries says when to try each gap again, by its first block. One that it lacks is tried at once.
type gapRetries map[uint64]gapRetry

type gapRetry struct {
	at   time.Time
	wait time.Duration
	// tried is set if the round under way has tried it.
	tried bool
}

func (g gapRetries) anyDue(now time.Time) bool {
	for _, retry := range g {
		if !now.Before(retry.at) {
			return true
		}
	}
	return false
}

// due picks the spans to try now.
func (g gapRetries) due(gaps []gather.Gap, now time.Time) (spans []chains.Span) {
	for _, span := range gather.SpansOf(gaps) {
		retry, known := g[span.From]
		if now.Before(retry.at) {
			continue
		}
		if known {
			retry.tried = true
			g[span.From] = retry
		}
		spans = append(spans, span)
	}
	return spans
}

// after schedules the gaps that a round has left. The wait doubles with each try.
func (g gapRetries) after(gaps []gather.Gap, poll time.Duration, now time.Time) gapRetries {
	next := gapRetries{}
	for _, span := range gather.SpansOf(gaps) {
		retry, known := g[span.From]
		switch {
		case known && !retry.tried:
			next[span.From] = retry
			continue
		case known:
			retry.wait = min(2*retry.wait, maxRetryWait)
		case span.Len() <= ShortGap:
			retry.wait = poll
		default:
			retry.wait = longGapWait
		}
		next[span.From] = gapRetry{at: now.Add(retry.wait), wait: retry.wait}
	}
	return next
}
