package watch

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/store"
)

func TestWhatBecomesOfAJob(t *testing.T) {
	start := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	type result struct {
		report *forensics.Report
		err    error
		down   bool
	}
	reporting := func(cause forensics.Cause, block uint64, age time.Duration, loss *forensics.Gap) result {
		r := &forensics.Report{
			ChainID: 1, Block: block, BlockTime: start.Add(-age), Cause: cause, Basis: "logs", Loss: loss,
			Findings: make([]forensics.Finding, 1),
		}
		if loss != nil {
			r.Basis, r.Significant = "replay", true
		}
		return result{report: r}
	}
	var (
		outage   = result{err: errors.New("connection refused"), down: true}
		refusal  = result{err: errors.New("internal error")}
		unknown  = result{err: &investigator.InquiryError{Unknown: true}}
		replayed = reporting(forensics.EarlierTrade, 1000, 0, &forensics.Gap{Share: 0.2})
		logs     = reporting(forensics.Unknown, 1000, time.Hour, nil)
		sandwich = reporting(forensics.Sandwich, 1000, 0, nil)
	)
	// Each attempt gets the next result, and the last one repeats.
	type run struct {
		times int
		result
	}
	for name, c := range map[string]struct {
		terms string
		runs  []run
		want  string
	}{
		"a null after a long outage": {
			"found", []run{{400, outage}, {1, unknown}, {1, replayed}}, "loss@402 done@402",
		},
		"the same for a webhook": {
			"", []run{{1, unknown}, {400, outage}, {2, unknown}, {1, replayed}}, "loss@404 done@404",
		},
		"a refusal after an outage":    {"found", []run{{400, outage}, {1, refusal}}, "problem@700 failed@700"},
		"a watched trade that is gone": {"found", []run{{1, unknown}}, "problem@300 failed@300"},
		"a made-up hash":               {"", []run{{1, unknown}}, "failed@25"},
		"a blip in the state":          {"found", []run{{8, logs}, {1, replayed}}, "loss@9 done@9"},
		"a blip after an outage":       {"found", []run{{20, outage}, {8, logs}, {1, replayed}}, "loss@29 done@29"},
		"no state near the head":       {"found", []run{{1, logs}}, "problem@9 done@9"},
		"no state on a fast chain": {
			"found", []run{{1, reporting(forensics.Unknown, 1, time.Minute, nil)}}, "problem@9 done@9",
		},
		"no state for an old block": {
			"found", []run{{1, reporting(forensics.Unknown, 1, time.Hour, nil)}}, "done@3",
		},
		"a sandwich in the logs":      {"found", []run{{1, sandwich}}, "loss@3 problem@9 done@9"},
		"a sandwich that is replayed": {"found", []run{{5, sandwich}, {1, replayed}}, "loss@3 done@6"},
	} {
		w := newWatcher(t)
		life := func() string {
			var story []string
			j := store.Job{TxHash: common.Hash{1}, Terms: c.terms, State: store.Queued, Due: start}
			runs := c.runs
			done := 0
			for j.State == store.Queued && j.Attempts < 1000 {
				next, before := runs[0], len(alertsOf(t, w))
				done++
				if done == next.times && len(runs) > 1 {
					runs, done = runs[1:], 0
				}
				s := &engine.Snapshot{Endpoints: []endpoints.Status{{ChainID: 1, Head: 1001, Up: !next.down}}}
				w.announce(w.conclude(&j, next.report, next.err, s, j.Due)...)
				for _, kind := range alertsOf(t, w)[before:] {
					story = append(story, fmt.Sprint(kind, "@", j.Attempts))
				}
			}
			return strings.Join(append(story, fmt.Sprint(j.State, "@", j.Attempts)), " ")
		}
		if got := life(); got != c.want {
			t.Errorf("%s: %s, want %s", name, got, c.want)
		}
		if again := life(); strings.Contains(again, " ") {
			t.Errorf("%s, a second time: %s", name, again)
		}
	}
}
