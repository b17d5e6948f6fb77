package watch

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
)

// This file decides whether a job is done, retried or given up after an attempt, and what to announce.

const (
	// The wait between attempts doubles, from firstRetry to lastRetry.
	firstRetry = time.Second
	lastRetry  = 5 * time.Minute
	// maxFailures is about a day of retries. Only a failure with every endpoint up counts.
	maxFailures = 300
	// A replay that lacks state is tried this often before the logs alone must do:
	// for about 3 seconds in an old block, and 4 minutes in a recent one.
	oldReplays    = 3
	recentReplays = 9
	// A block is recent by its age, or while a node that prunes still has its state.
	recentAge   = 10 * time.Minute
	recentDepth = 128
)

func backoff(tries int) time.Duration { return min(firstRetry<<min(tries-1, 10), lastRetry) }

// conclude updates a job with the result of an attempt.
func (w *Watcher) conclude(
	j *store.Job, r *forensics.Report, err error, s *engine.Snapshot, now time.Time,
) []store.Notice {
	j.Attempts++
	j.Error = ""
	if failure, ok := errors.AsType[*investigator.InquiryError](err); ok && failure.Unknown {
		j.UnknownSince = cmp.Or(j.UnknownSince, now)
	} else {
		j.UnknownSince = time.Time{}
	}
	switch {
	case errors.Is(err, investigator.ErrOnlyPaid):
		j.State = store.Skipped
		return nil
	case err == nil:
		return w.afterReport(j, losses.Of(r), s, now)
	}
	return w.afterFailure(j, err, s, now)
}

func (w *Watcher) afterFailure(j *store.Job, err error, s *engine.Snapshot, now time.Time) []store.Notice {
	j.Error = safetext.Line(err.Error())
	j.Due = now.Add(backoff(j.Attempts))
	if allUp(s) {
		j.Failures++
	}
	hashUnknown := !j.UnknownSince.IsZero()
	switch {
	case hashUnknown && now.Sub(j.UnknownSince) <= w.grace:
		j.Due = now.Add(min(backoff(j.Attempts), w.grace/20+firstRetry)) // it may be mined at any moment
	case hashUnknown && j.Terms == "":
		// Only a webhook's caller has said that it exists. That caller can ask for the result, so there is no alert.
		return w.giveUp(j, err)
	case j.Failures >= maxFailures:
		return append(w.giveUp(j, err), w.alertOnce("failed "+j.TxHash.Hex(), "yes", alert.Alert{
			Kind:    alert.Problem,
			Title:   "cannot investigate " + show.Short(j.TxHash),
			Text:    err.Error(),
			ChainID: j.ChainID,
			TxHash:  j.TxHash,
		}))
	}
	return nil
}

func (w *Watcher) giveUp(j *store.Job, err error) []store.Notice {
	j.State = store.Failed
	return w.finished(j, failedEvent, struct {
		subject
		Error string `json:"error"`
	}{subject{j.TxHash, j.ChainID}, err.Error()})
}

func (w *Watcher) finished(j *store.Job, kind string, data any) []store.Notice {
	return []store.Notice{{
		Key:    "finished " + j.TxHash.Hex(),
		Value:  fmt.Sprint(j.Revision),
		Events: []store.Event{w.event(kind, data)},
	}}
}

// afterReport finishes the job, unless its replay lacked state and is worth another try.
func (w *Watcher) afterReport(j *store.Job, t *losses.Trade, s *engine.Snapshot, now time.Time) []store.Notice {
	j.ChainID = t.ChainID
	if investigator.Replayed(t) {
		j.Unreplayed = 0
	} else {
		j.Unreplayed++
	}
	recent := isRecent(t, s, now)
	maxReplays := oldReplays
	if recent {
		maxReplays = recentReplays
	}

	var notices []store.Notice
	if j.Unreplayed > 0 && j.Unreplayed < maxReplays {
		j.Error = "it could not be replayed in full"
		j.Due = now.Add(backoff(j.Unreplayed))
	} else {
		j.State = store.Done
		notices = w.finished(j, finishedEvent, t)
	}
	// The alert on a sandwich waits for its size only through the first few tries.
	if t.Loss != nil || j.Unreplayed >= oldReplays {
		notices = append(notices, w.lossAlert(t)...)
	}
	if j.State == store.Done && t.Loss == nil && recent {
		notices = append(notices, w.unreplayedAlert(t, j.Unreplayed, now))
	}
	return notices
}

func isRecent(t *losses.Trade, s *engine.Snapshot, now time.Time) bool {
	return now.Sub(t.Time) < recentAge || slices.ContainsFunc(s.Endpoints, func(ep endpoints.Status) bool {
		return ep.ChainID == t.ChainID && ep.Head < t.Block+recentDepth
	})
}

// unreplayedAlert is sent at most once a day for each chain.
func (w *Watcher) unreplayedAlert(t *losses.Trade, attempts int, now time.Time) store.Notice {
	const text = "%s could not be replayed in %d attempts, so what it lost is not known. " +
		"Only a sandwich shows without a replay. " +
		"reckon investigate says why: if state is lacking, another --rpc may have it."
	today := now.UTC().Format(time.DateOnly)
	return w.alertOnce(fmt.Sprint("unreplayed ", t.ChainID), today, alert.Alert{
		Kind:    alert.Problem,
		Title:   "new trades on " + chains.Known(t.ChainID).Name + " cannot be replayed",
		Text:    fmt.Sprintf(text, show.Short(t.TxHash), attempts),
		ChainID: t.ChainID,
		TxHash:  t.TxHash,
	})
}

func (w *Watcher) lossAlert(t *losses.Trade) []store.Notice {
	a := alert.Alert{
		Kind:    alert.Loss,
		Text:    paint.Sentence(t.Finding),
		ChainID: t.ChainID,
		TxHash:  t.TxHash,
		Cause:   string(t.Cause),
	}
	chain := chains.Known(t.ChainID).Name
	switch {
	case t.Loss == nil && t.Cause == forensics.Sandwich:
		a.Title = "sandwich on " + chain + ", of a size that is not known without a replay"
	case t.Loss != nil && t.Loss.Share > 0 && t.Significant && t.Cause != forensics.PriceImpact:
		cause := a.Cause
		if t.Cause == forensics.Unknown {
			cause = "unexplained shortfall"
		}
		amount := strings.TrimLeft(tradereport.Loss(t), "-−")
		a.Title = fmt.Sprintf("%s on %s: %s lost", cause, chain, amount)
		a.LossUSD = t.Loss.USD
	default:
		return nil
	}
	return []store.Notice{w.alertOnce("loss "+t.TxHash.Hex(), "yes", a)}
}
