package watch

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/safetext"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/watch/alert"
	"github.com/reckon/reckon/reconcile"
)

// This file alerts on a divergence, and again if it goes away.

// raisedPrefix starts the store's keys of raised divergences.
const raisedPrefix = "raised "

// A raisedDivergence is one that has had an alert. It is stored, so that it can be taken back after a restart.
type raisedDivergence struct {
	Row engine.Key `json:"row"`
	// AlertKey is what keeps the alert from being sent twice.
	AlertKey string      `json:"alertKey"`
	About    string      `json:"about"`
	Verdict  string      `json:"verdict"`
	ChainID  uint64      `json:"chainId"`
	TxHash   common.Hash `json:"txHash"`

	// seen is set once this run has had its row, and goneSince is when it last stopped diverging.
	seen      bool
	goneSince time.Time
}

func raisedOf(row *engine.Row) *raisedDivergence {
	s := row.Subject()
	title := safetext.Clip(checkreport.Title(row), maxTitle)
	return &raisedDivergence{
		Row:      row.Key(),
		AlertKey: fmt.Sprintf("divergence %q %q %x %s %s", s.Source, s.ID, s.TxHash, s.Content, s.Verdict),
		About:    fmt.Sprintf("%s (%s in %s)", title, s.ID, checkreport.Name(s.Source)),
		Verdict:  s.Verdict,
		ChainID:  row.ChainID,
		TxHash:   cmp.Or(row.Result.Landed, row.Hash()),
		seen:     true,
	}
}

func (d *raisedDivergence) storeKey() string {
	return fmt.Sprintf("%s%q %q %d", raisedPrefix, d.Row.Source, d.Row.ID, d.Row.Attempt)
}

func (o *observer) loadRaised() error {
	noted, err := o.store.NotedUnder(raisedPrefix)
	for _, text := range noted {
		d := &raisedDivergence{}
		if err := json.Unmarshal([]byte(text), d, jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		o.raised[d.Row] = d
	}
	return err
}

func (o *observer) divergences(rows []*engine.Row, sayWhose bool) (notices []store.Notice) {
	for _, row := range rows {
		if !o.wanted(row) {
			continue
		}
		d := raisedOf(row)
		title := d.Verdict + ": " + d.About
		if sayWhose {
			title += ", " + checkreport.Whose(row)
		}
		text, _ := json.Marshal(d, jsontext.AllowInvalidUTF8(true)) // none of it can fail
		notices = append(notices, store.Notice{Key: d.storeKey(), Value: string(text)})
		notices = append(notices, o.alertOnce(d.AlertKey, "yes", alert.Alert{
			Kind:    alert.Divergence,
			Title:   title,
			Agent:   row.Wallet,
			Text:    divergenceText(row),
			ChainID: d.ChainID,
			TxHash:  d.TxHash,
			Verdict: d.Verdict,
			Landed:  row.Result.Landing,
			Effects: row.Result.Effects[:min(len(row.Result.Effects), maxEffects)],
		}))
	}
	return notices
}

// maxEffects bounds an alert's size, which a contract has a say in.
const maxEffects = 20

func divergenceText(row *engine.Row) string {
	text := paint.Sentence(row.Result.Reason) + " " + checkreport.Advice(row)
	if did := checkreport.OnChain(row.Result); did != "" {
		text += " On chain: " + did + "."
	}
	return text
}

// lookForResolved tells of each raised divergence that has stayed away for settleTime.
func (o *observer) lookForResolved(s *engine.Snapshot, now time.Time) {
	if len(o.raised) == 0 || s.Partial {
		return
	}
	if s != o.resolvedIn {
		o.resolvedIn = s
		o.whyResolved = whyResolved(s, o.raised)
	}
	for key, d := range o.raised {
		why := o.whyResolved[key]
		if why == "" {
			d.goneSince = time.Time{}
			continue
		}
		d.goneSince = cmp.Or(d.goneSince, now)
		if now.Sub(d.goneSince) < settleTime {
			continue
		}
		resolved := o.alertOnce(d.AlertKey, "resolved", alert.Alert{
			Kind:    alert.Resolved,
			Title:   "no longer " + d.Verdict + ": " + d.About,
			Text:    why,
			ChainID: d.ChainID,
			TxHash:  d.TxHash,
			Verdict: d.Verdict,
		})
		if o.announce(resolved, store.Notice{Key: d.storeKey()}) {
			delete(o.raised, key)
		}
	}
}

// whyResolved says, for each raised divergence that a snapshot shows to be gone, what became of it.
// A row that is merely missing may have been rotated away, which resolves nothing.
func whyResolved(s *engine.Snapshot, raised map[engine.Key]*raisedDivergence) map[engine.Key]string {
	rows := map[engine.Key]*engine.Row{}
	reporters := map[common.Hash]*engine.Row{}
	for _, d := range raised {
		reporters[d.TxHash] = nil
	}
	for i := range s.Rows {
		row := &s.Rows[i]
		if raised[row.Key()] != nil {
			rows[row.Key()] = row
		}
		if _, wanted := reporters[row.Result.Landed]; wanted && row.Execution.Swept == nil {
			reporters[row.Result.Landed] = row
		}
	}
	why := map[engine.Key]string{}
	for key, d := range raised {
		row, reporter := rows[key], reporters[d.TxHash]
		isSwept := key.Source == engine.SweepSource
		switch {
		case row != nil && !d.seen && !isSwept && row.Hash() != d.TxHash && row.Result.Landed != d.TxHash:
			// A rotated record has given the id to another execution.
		case row != nil:
			d.seen = true
			if r := row.Result; r.Verdict.State() == reconcile.Agrees {
				why[key] = fmt.Sprintf("It is now %s: %s.", r.Verdict, r.Reason)
			}
		case !isSwept || s.Waiting > 0:
		case reporter != nil && (d.seen || sweepsAreDone(s)):
			x := reporter.Execution
			why[key] = fmt.Sprintf("The record now has it, as %s in %s.", x.ID, checkreport.Name(x.Source))
		case d.seen && s.UncheckedCause == "":
			why[key] = "It is no longer on the chain, or the record now accounts for it."
		}
	}
	return why
}

func sweepsAreDone(s *engine.Snapshot) bool {
	return len(s.Sweeps) > 0 && !slices.ContainsFunc(s.Sweeps, func(c sweep.Coverage) bool { return !c.Reached })
}
