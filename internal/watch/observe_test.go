package watch

import (
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/reconcile"
)

func TestABookmarkWaitsForADivergencesAlert(t *testing.T) {
	w, now := newWatcher(t), time.Now()
	row := engine.Row{Checked: engine.Checked{}, Case: reconcile.Case{
		Execution: &reconcile.Execution{Source: engine.SweepSource, ID: "swept", Swept: &reconcile.Swept{}},
		Result: &reconcile.Result{Verdict: reconcile.Unreported, Block: 1, Particulars: &reconcile.Particulars{
			Explanation: &reconcile.Explanation{},
		}},
	}}
	o, s := newObserver(w), &engine.Snapshot{Rows: []engine.Row{row}}
	var got string
	for _, after := range []time.Duration{0, settleTime / 2, settleTime} {
		o.lookAtRows(s, now.Add(after))
		got += fmt.Sprint(o.handled(row.Key(), row.Result), alertsOf(t, w), ";")
	}
	if got != "false [];false [];true [divergence];" {
		t.Errorf("whether it is handled, and its alerts: %s", got)
	}
}
