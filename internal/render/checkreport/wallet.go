package checkreport

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/sweep"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// This file words a snapshot that has wallets and no record.

// WalletCounts stands in for the divergence rate, which means nothing with no record to diverge from.
func WalletCounts(s *engine.Snapshot) (items []paint.Line) {
	for _, v := range reconcile.Verdicts() {
		if n := s.Summary.Verdicts[v]; n > 0 || v == reconcile.Observed {
			items = append(items, paint.Of(v.State()).F("%s %s %s", paint.Shape(v.State()), show.Number(n), v))
		}
	}
	return items
}

// Covered says what span the endpoint has let the sweeps cover, going by the one that has covered least.
func Covered(s *engine.Snapshot, now time.Time) string {
	i := slices.IndexFunc(s.Sweeps, func(c sweep.Coverage) bool { return c.Span == nil })
	if i >= 0 && s.Sweeps[i].Error != "" {
		return "nothing covered: " + s.Sweeps[i].Error
	} else if i >= 0 || len(s.Sweeps) == 0 {
		return "looking through the newest blocks…"
	}
	least := slices.MaxFunc(s.Sweeps, func(a, b sweep.Coverage) int { return a.Since.Compare(b.Since) })
	span := fmt.Sprintf("blocks %s to %s", show.Number(least.Span.From), show.Number(least.Span.To))
	if !least.Since.IsZero() {
		span = fmt.Sprintf("the last %s, %s", show.Age(now.Sub(least.Since).Round(time.Minute)), span)
	}
	switch {
	case slices.ContainsFunc(s.Sweeps, func(c sweep.Coverage) bool { return !c.Reached }):
		return "so far " + span + "…"
	case slices.ContainsFunc(s.Sweeps, func(c sweep.Coverage) bool { return len(c.Gaps) > 0 }):
		return "only part of " + span
	case least.Cut:
		return "only " + span + ": the endpoint has no earlier ones"
	}
	return span
}

// StartRecord says how to turn the rows into a record. flags are those that chose the span.
func StartRecord(s *engine.Snapshot, flags string) string {
	words := []string{"To start a record from these rows: reckon export"}
	for _, wallet := range s.Wallets {
		words = append(words, show.NameAndHex(wallet))
	}
	return strings.Join(slices.Concat(words, strings.Fields(flags), []string{"--out agent.jsonl"}), " ")
}
