package engine

import (
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

func (r *rig) watching(record string) Options {
	o := r.sweeping(record)
	o.Watching = true
	return o
}

// released runs a watcher's engine once, and returns the bookmark that it leaves.
func (r *rig) released(record, verdicts string, handled bool) uint64 {
	r.t.Helper()
	e, err := New(r.watching(record))
	testkit.Must(r.t, err)
	defer e.Close()
	s, err := e.Check(r.t.Context())
	testkit.Must(r.t, err)
	want(r.t, s, verdicts)
	testkit.Must(r.t, e.Release(func(Key, *reconcile.Result) bool { return handled }))
	block, err := r.store.Bookmark(s.Sweeps[0].lineage, r.agent.Address)
	testkit.Must(r.t, err)
	return *block
}

func TestARotatedRecordLeavesNothingUnreported(t *testing.T) {
	r := newRig(t)
	first := r.pay("first", "success")
	record := testkit.Record(t, first)
	r.released(record, "confirmed", false)
	late := r.pay("late", "success")
	r.pay("never", "success")
	never := r.head()
	r.idle(20)
	if block := r.released(record, "confirmed unreported unreported", false); block != never-1 {
		t.Errorf("the bookmark is at %d, and the first action that no line has at %d", block, never-1)
	}
	recent := r.pay("recent", "success")
	r.released(record, "confirmed unreported unreported unreported", false)
	testkit.Append(t, record, late, recent)
	if block := r.released(record, "confirmed confirmed unreported confirmed", false); block != never {
		t.Errorf("the bookmark is at %d, and the action that has had no alert at %d", block, never)
	}
	if block := r.released(record, "confirmed confirmed unreported confirmed", true); block <= never || block >= r.head() {
		t.Errorf("the bookmark is at %d, want it past %d and short of the head", block, never)
	}

	// The last line of the old file is not final, and the action after it is in neither file.
	r.pay("between", "success")
	r.released(testkit.Record(t, r.pay("new", "success")), "unreported confirmed", true)
	// A file that begins with an old line takes the sweep back over the rest.
	r.released(testkit.Record(t, first), "confirmed unreported unreported", true)
}
