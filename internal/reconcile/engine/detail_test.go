package engine

import (
	"encoding/json"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// shortDemo checks the demo twice, with whole results and then with options that shorten them.
func shortDemo(t testing.TB, shorten func(*Options)) (full *Snapshot, short *Engine) {
	record, now := filepath.Join(t.TempDir(), "agent.jsonl"), time.Now()
	d, err := demo.Start(record, t.TempDir(), now)
	testkit.Must(t, err)
	defer d.Close()
	o := Options{
		Records: []string{record}, Endpoints: clients(t, d.URL()), Store: newStore(t), Sweep: true,
		Policy: reconcile.Policy{Grace: reconcile.DefaultGrace}, Now: func() time.Time { return now },
	}
	full = check(t, o)
	shorten(&o)
	o.Store = newStore(t)
	short, err = New(o)
	testkit.Must(t, err)
	defer short.Close()
	_, err = short.Check(t.Context())
	testkit.Must(t, err)
	return full, short
}

func briefly(o *Options)   { o.Brief = true }
func inOutline(o *Options) { o.OutlineAbove = 1 }

func TestAShortenedResultLosesNothing(t *testing.T) {
	t.Parallel()
	for to, shorten := range map[depth]func(*Options){brief: briefly, outline: inOutline} {
		full, e := shortDemo(t, shorten)
		s := e.Snapshot()
		want(t, s, verdicts(full))
		if !reflect.DeepEqual(s.Overpaid, full.Overpaid) || !reflect.DeepEqual(s.Tally, full.Tally) {
			t.Errorf("depth %d counts %+v and %v, want %+v and %v", to, s.Tally, s.Overpaid, full.Tally, full.Overpaid)
		}
		depths := map[depth]int{}
		for i, row := range slices.Collect(s.Details(s.Pointers())) {
			depths[s.Rows[i].depth]++
			if got, want := row.Result, full.Rows[i].Result; len(s.Rows[i].Result.Evidence) > 0 || asJSON(t, got) != asJSON(t, want) {
				t.Errorf("at depth %d, %s is %s, want %s", to, row.Execution.ID, asJSON(t, got), asJSON(t, want))
			}
		}
		if depths[to] < len(s.Rows)/2 || depths[brief] == 0 {
			t.Errorf("asked for depth %d, the rows have %v", to, depths)
		}
		paid := func(row *Row) bool { return row.Result.OnlyPaid() && strings.Contains(row.Result.Actual, "sent") }
		if got, want := s.Where(paid), full.Where(paid); len(want.Rows) == 0 || verdicts(got) != verdicts(want) {
			t.Errorf("at depth %d a filter keeps %s, want %s", to, verdicts(got), verdicts(want))
		}
	}
}

func asJSON(t *testing.T, v any) string {
	text, err := json.Marshal(v)
	testkit.Must(t, err)
	return string(text)
}

func TestAnOutlineWhoseEvidenceIsGonePassesNoDuplicate(t *testing.T) {
	r := newRig(t)
	first := r.pay("first", "success")
	second := first
	second.ID = "second"
	o := r.options(testkit.Record(t, first, second, r.pay("apart", "success")))
	inOutline(&o)
	want(t, check(t, o), "confirmed duplicate confirmed")

	e, err := New(o)
	testkit.Must(t, err)
	defer e.Close()
	_, err = e.Recall(t.Context())
	testkit.Must(t, err)
	e.options.Store = newStore(t)
	e.deepen()
	s := e.publish()
	want(t, s, "unchecked unchecked confirmed")
	if got := e.Detail(&s.Rows[2]).Result.Reason; got != lostEvidence {
		t.Errorf("the reason is %q", got)
	}
	// Nor may a filter hide what it can no longer read.
	want(t, s.Where(func(row *Row) bool { return row.Result.Actual != "" }), "unchecked unchecked confirmed")
}

func TestAnUncheckedRowKeepsWhatWasTried(t *testing.T) {
	r := newRig(t)
	r.proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getLogs" {
			return testkit.Refusal(-32603, "internal error")
		}
		return nil
	}})
	o := r.options(testkit.Record(t, r.pay("a", "success"), r.line("unknown", "success", common.Hash{1})))
	inOutline(&o)
	s := check(t, o)
	if want(t, s, "confirmed unchecked"); len(s.Rows[1].Result.Evidence) == 0 {
		t.Error("it has no evidence")
	}
}

// BenchmarkDetail is what a cursor move costs in the store, over and above its frame.
func BenchmarkDetail(b *testing.B) {
	_, e := shortDemo(b, briefly)
	for i, rows := 0, e.Snapshot().Rows; b.Loop(); i++ {
		e.Detail(&rows[i%len(rows)])
	}
}
