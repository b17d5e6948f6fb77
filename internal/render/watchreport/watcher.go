// Package watchreport words the status of the watcher.
package watchreport

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/render/show"
)

// WatcherTrouble is what is wrong with the store's watcher, or "". One that was told to stop is not in trouble.
func WatcherTrouble(w *engine.WatcherStatus) string {
	switch {
	case w == nil || w.Watcher == nil || w.Stopped:
		return ""
	case !w.Running:
		return "the watcher died or hangs: it was last heard from at " + show.Time(w.Seen)
	case len(w.Problems) > 0:
		return "the watcher is failing at " + w.Problems[0]
	}
	return ""
}

// Watcher is all that is known of it, a sentence to a line.
func Watcher(w *engine.WatcherStatus) []string {
	if w == nil || w.Watcher == nil {
		return []string{"none has run on this store: reckon watch keeps checking, investigates each trade, and alerts"}
	}
	lag := show.Count(w.Lag, "block")
	state := fmt.Sprintf("running since %s as process %d, %s behind the chain", show.Time(w.Started), w.PID, lag)
	if w.Stopped {
		state = "stopped at " + show.Time(w.Seen)
	} else if !w.Running {
		state = WatcherTrouble(w)
	}
	subjects := slices.Clone(w.Records)
	for _, wallet := range w.Wallets {
		subjects = append(subjects, show.NameAndHex(wallet))
	}
	queued := show.Count(w.Queued, "investigation")
	undelivered := show.Count(w.Undelivered, "message")
	texts := []string{state, fmt.Sprintf("%s queued, and %s undelivered", queued, undelivered)}
	if len(subjects) > 0 && w.Running {
		texts = append(texts, "it watches "+strings.Join(subjects, ", "))
	} else if len(subjects) > 0 {
		texts = append(texts, "it watched "+strings.Join(subjects, ", "))
	}
	for _, problem := range w.Problems {
		if w.Running {
			texts = append(texts, "failing: "+problem)
		}
	}
	return texts
}
