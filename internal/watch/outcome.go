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

// This file decides what becomes of a job after an attempt, and what there is to say of it.

const (
	// Waits between attempts double. At the longest, maxFailures is about a day of an endpoint that is up and fails the job.
	firstRetry, lastRetry = time.Second, 5 * time.Minute
	maxFailures           = 300
	// So many reports may lack state before the logs alone must do: over 3 seconds, or in a recent block over 4 minutes.
	oldReplays, recentReplays = 3, 9
	// A block is recent by its age, or while a node that prunes still has its state.
	recentAge, recentDepth = 10 * time.Minute, 128
)

func backoff(tries int) time.Duration { return min(firstRetry<<min(tries-1, 10), lastRetry) }

// conclude updates a job with the result of an attempt.
func (w *Watcher) conclude(j *store.Job, r *forensics.Report, err error, s *engine.Snapshot, now time.Time) []store.Notice {
	failure, _ := errors.AsType[*investigator.InquiryError](err)
	unknown := failure != nil && failure.Unknown
	if j.UnknownSince = cmp.Or(j.UnknownSince, now); !unknown {
		j.UnknownSince = time.Time{}
	}
	if j.Attempts, j.Error = j.Attempts+1, ""; errors.Is(err, investigator.ErrOnlyPaid) {
		j.State = store.Skipped
		return nil
	} else if err == nil {
		return w.reported(j, losses.Of(r), s, now)
	}
	if j.Error, j.Due = safetext.Line(err.Error()), now.Add(backoff(j.Attempts)); allUp(s) {
		j.Failures++
	}
	switch {
	case unknown && now.Sub(j.UnknownSince) <= w.grace:
		j.Due = now.Add(min(backoff(j.Attempts), w.grace/20+firstRetry)) // it may be mined at any moment
	case unknown && j.Terms == "":
		// Only a webhook's caller has said that it exists, and that one can ask what became of it.
		return w.giveUp(j, err)
	case j.Failures >= maxFailures:
		return append(w.giveUp(j, err), w.once("failed "+j.TxHash.Hex(), "yes", alert.Alert{
			Kind: alert.Problem, Title: "cannot investigate " + show.Short(j.TxHash), Text: err.Error(), ChainID: j.ChainID, TxHash: j.TxHash,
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
	return []store.Notice{{Key: "finished " + j.TxHash.Hex(), Value: fmt.Sprint(j.Revision), Events: []store.Event{w.event(kind, data)}}}
}

func (w *Watcher) reported(j *store.Job, t *losses.Trade, s *engine.Snapshot, now time.Time) (notices []store.Notice) {
	if j.ChainID, j.Unreplayed = t.ChainID, j.Unreplayed+1; investigator.Replayed(t) {
		j.Unreplayed = 0
	}
	recent := now.Sub(t.Time) < recentAge || slices.ContainsFunc(s.Endpoints, func(ep endpoints.Status) bool {
		return ep.ChainID == t.ChainID && ep.Head < t.Block+recentDepth
	})
	if j.Unreplayed > 0 && (j.Unreplayed < oldReplays || (recent && j.Unreplayed < recentReplays)) {
		j.Error, j.Due = "it could not be replayed in full", now.Add(backoff(j.Unreplayed))
	} else {
		j.State, notices = store.Done, w.finished(j, finishedEvent, t)
	}
	// A sandwich waits for its size only for as long as a blip lasts.
	if t.Loss != nil || j.Unreplayed >= oldReplays {
		notices = append(notices, w.loss(t)...)
	}
	if j.State == store.Done && t.Loss == nil && recent {
		notices = append(notices, w.once(fmt.Sprint("unreplayed ", t.ChainID), now.UTC().Format(time.DateOnly), alert.Alert{
			Kind: alert.Problem, Title: "new trades on " + chains.Known(t.ChainID).Name + " cannot be replayed", ChainID: t.ChainID, TxHash: t.TxHash,
			Text: fmt.Sprintf("%s could not be replayed in %d attempts, so what it lost is not known. Only a sandwich shows without a replay. reckon investigate says why: if state is lacking, another --rpc may have it.",
				show.Short(t.TxHash), j.Unreplayed),
		}))
	}
	return notices
}

func (w *Watcher) loss(t *losses.Trade) []store.Notice {
	a := alert.Alert{Kind: alert.Loss, Text: paint.Sentence(t.Finding), ChainID: t.ChainID, TxHash: t.TxHash, Cause: string(t.Cause)}
	switch where := " on " + chains.Known(t.ChainID).Name; {
	case t.Loss == nil && t.Cause == forensics.Sandwich:
		a.Title = "sandwich" + where + ", of a size that is not known without a replay"
	case t.Loss != nil && t.Loss.Share > 0 && t.Significant:
		a.Title, a.LossUSD = fmt.Sprintf("%s%s: %s lost", strings.Replace(a.Cause, string(forensics.Unknown), "unexplained shortfall", 1), where, strings.TrimLeft(tradereport.Loss(t), "-−")), t.Loss.USD
	default:
		return nil
	}
	return []store.Notice{w.once("loss "+t.TxHash.Hex(), "yes", a)}
}
