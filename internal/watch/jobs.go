package watch

import (
	"context"
	"math/big"
	"sync"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/wait"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
)

const (
	workers    = 4
	jobTimeout = 10 * time.Minute
)

// terms are what a row knew of its trade. The job stores them, since it may outlast the row.
type terms struct {
	// Block and Reorgs make a trade that has moved a new job.
	Block      uint64          `json:"block"`
	Reorgs     int             `json:"reorgs,omitzero"`
	Wallet     common.Address  `json:"wallet,omitzero"`
	Quote      *big.Int        `json:"quote,omitzero"`
	QuoteAsset *common.Address `json:"quoteAsset,omitzero"`
}

func jobOf(q investigator.Inquiry, row *engine.Row) store.Job {
	text, _ := json.Marshal(terms{ // none of it can fail
		Block:      row.Result.Block,
		Reorgs:     reorgs(row),
		Wallet:     q.Wallet,
		Quote:      q.Quote,
		QuoteAsset: q.QuoteAsset,
	})
	return store.Job{TxHash: q.TxHash, ChainID: q.ChainID, Terms: string(text)}
}

func (w *Watcher) work(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	busy := map[common.Hash]bool{}
	ended := make(chan common.Hash, workers)
	for ctx.Err() == nil {
		wake := w.newJob.next()
		for len(ended) > 0 {
			delete(busy, <-ended)
		}
		jobs, err := w.store.DueJobs(time.Now(), 2*workers)
		w.report("reading the queue", err)
		for _, j := range jobs {
			if len(busy) == workers || busy[j.TxHash] {
				continue
			}
			busy[j.TxHash] = true
			running.Go(func() {
				if !w.attempt(ctx, j) {
					wait.For(ctx, firstRetry) // it is still due
				}
				ended <- j.TxHash
				w.newJob.ring()
			})
		}
		wait.Until(ctx, firstRetry/4, wake)
	}
}

// A subject starts each event of an investigation.
type subject struct {
	TxHash  common.Hash `json:"txHash"`
	ChainID uint64      `json:"chainId,omitzero"`
}

// attempt reports whether its outcome is on disk. Its notices are stored first, so a crash loses none.
func (w *Watcher) attempt(ctx context.Context, j store.Job) bool {
	began := time.Now()
	r, err := w.investigate(ctx, j)
	if ctx.Err() != nil {
		return false
	}
	notices := w.conclude(&j, r, err, w.engine.Snapshot(), time.Now())
	switch {
	case j.State == store.Done:
		took := time.Since(began)
		w.metrics.duration.Observe(took.Seconds())
		w.Log.Info("investigated", txAttr(j.TxHash),
			"cause", r.Cause, "basis", r.Basis, "significant", r.Significant, "took", took.Round(time.Millisecond))
	case j.State == store.Failed:
		w.Log.Warn("gave up", txAttr(j.TxHash), "error", err)
	case err != nil && j.State == store.Queued:
		w.Log.Info("will try again", txAttr(j.TxHash), "attempts", j.Attempts, "error", err)
	}
	if !w.announce(notices...) {
		return false
	}
	err = w.store.UpdateJob(j)
	w.report(storeWrites, err)
	if err == nil && j.State != store.Queued {
		w.metrics.jobs.WithLabelValues(string(j.State)).Inc()
	}
	return err == nil
}

func (w *Watcher) investigate(ctx context.Context, j store.Job) (*forensics.Report, error) {
	var t terms
	if j.Terms != "" {
		if err := json.Unmarshal([]byte(j.Terms), &t); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, jobTimeout)
	defer cancel()

	// The start is announced with the first step, which a plain payment never has.
	unsent := w.startNotices(j)
	onStep := func(e forensics.Evidence) {
		step := struct {
			subject
			forensics.Evidence
		}{subject{j.TxHash, j.ChainID}, e}
		w.announce(append(unsent, store.Notice{Events: []store.Event{w.event(stepEvent, step)}})...)
		unsent = nil
	}
	return w.investigator.Investigate(ctx, investigator.Inquiry{
		TxHash:     j.TxHash,
		ChainID:    j.ChainID,
		Wallet:     t.Wallet,
		Quote:      t.Quote,
		QuoteAsset: t.QuoteAsset,
		OnlyTrades: !j.Asked,
		OnStep:     onStep,
	})
}

func (w *Watcher) startNotices(j store.Job) []store.Notice {
	notices := []store.Notice{{Events: []store.Event{w.event(startedEvent, subject{j.TxHash, j.ChainID})}}}
	if !w.OnStart || j.Asked {
		return notices
	}
	return append(notices, w.alertOnce("started "+j.TxHash.Hex(), "yes", alert.Alert{
		Kind:    alert.Started,
		Title:   "investigating " + show.Short(j.TxHash) + " on " + chains.Known(j.ChainID).Name,
		Text:    "It may be a trade of a watched agent.",
		ChainID: j.ChainID,
		TxHash:  j.TxHash,
	}))
}
