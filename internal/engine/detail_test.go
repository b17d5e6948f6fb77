package engine

import (
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// briefDemo checks the demo twice, with whole results and then with briefs.
func briefDemo(t testing.TB) (whole *Snapshot, brief *Engine) {
	record, now := filepath.Join(t.TempDir(), "agent.jsonl"), time.Now()
	d, err := demo.Start(record, t.TempDir(), now)
	testkit.Must(t, err)
	defer d.Close()
	o := Options{
		Records: []string{record}, Endpoints: clients(t, d.URL()), Store: newStore(t), Sweep: true,
		Policy: reconcile.Policy{Grace: reconcile.DefaultGrace}, Now: func() time.Time { return now },
	}
	whole = check(t, o)
	o.Brief, o.Store = true, newStore(t)
	brief, err = New(o)
	testkit.Must(t, err)
	defer brief.Close()
	_, err = brief.Check(t.Context())
	testkit.Must(t, err)
	return whole, brief
}

func TestABriefLosesNothing(t *testing.T) {
	t.Parallel()
	whole, e := briefDemo(t)
	s := e.Snapshot()
	want(t, s, verdicts(whole))
	if !reflect.DeepEqual(s.Overpaid, whole.Overpaid) {
		t.Errorf("overpaid is %v, want %v", s.Overpaid, whole.Overpaid)
	}
	for i := range s.Rows {
		row, want := &s.Rows[i], whole.Rows[i].Result
		if got := e.Detail(row).Result; len(row.Result.Evidence) > 0 || got.Reason != want.Reason || !reflect.DeepEqual(got.Explanation, want.Explanation) {
			t.Errorf("%s is explained as %+v, want %+v", row.Execution.ID, got.Explanation, want.Explanation)
		}
	}
}

// BenchmarkDetail is what a cursor move costs in the store, over and above its frame.
func BenchmarkDetail(b *testing.B) {
	_, e := briefDemo(b)
	for i, rows := 0, e.Snapshot().Rows; b.Loop(); i++ {
		e.Detail(&rows[i%len(rows)])
	}
}
