package engine

import (
	"cmp"
	"context"
	"os"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// A bookmark is a watcher's place on one chain, for one agent.
type bookmark struct{ block *uint64 }

func (b *bookmark) Bookmark(_ context.Context, s *gather.Session, _ common.Address) (uint64, error) {
	b.block = cmp.Or(b.block, new(s.Tip.Head.Number))
	return *b.block, nil
}

// released runs a watcher's engine once, and returns the bookmark that it leaves.
func (r *rig) released(record, verdicts string, handled bool) uint64 {
	r.t.Helper()
	o := r.sweeping(record)
	o.Bookmarks = &r.bookmark
	_, err := r.store.WatchedSince(record, time.Now())
	testkit.Must(r.t, err)
	e, err := New(o)
	testkit.Must(r.t, err)
	defer e.Close()
	s, err := e.Check(r.t.Context())
	testkit.Must(r.t, err)
	want(r.t, s, verdicts)
	r.bookmark.block = &e.Release(func(Key, *reconcile.Result) bool { return handled })[0].Block
	return *r.bookmark.block
}

func TestARotatedRecordLeavesNothingUnreported(t *testing.T) {
	r := newRig(t)
	first := r.pay("first", "success")
	record := testkit.Record(t, first)
	r.released(record, "confirmed", false)
	late := r.pay("late", "success")
	r.pay("never", "success")
	never := r.head()
	r.idle(40)
	if block := r.released(record, "confirmed unreported unreported", false); block != never-1 {
		t.Errorf("the bookmark is at %d, and the first action that no line has at %d", block, never-1)
	}
	recent := r.pay("recent", "success")
	r.released(record, "confirmed unreported unreported unreported", false)
	testkit.Append(t, record, late, recent)
	if block := r.released(record, "confirmed confirmed unreported confirmed", false); block != never {
		t.Errorf("the bookmark is at %d, and the action that has had no alert at %d", block, never)
	}
	block := r.released(record, "confirmed confirmed unreported confirmed", true)
	if block <= never || block >= r.head() {
		t.Errorf("the bookmark is at %d, want it past %d and short of the head", block, never)
	}

	// The last line of the old file is not final, and the action after it is in neither file.
	r.pay("between", "success")
	r.released(testkit.Record(t, r.pay("new", "success")), "unreported confirmed", true)
	// A file that begins with an old line takes the sweep back over the rest.
	r.released(testkit.Record(t, first), "confirmed unreported unreported", true)
}

func TestALineFromTheFutureHidesNoSilence(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	past, written, future := now.Add(-3*time.Hour), now.Add(-2*time.Hour), now.AddDate(36, 0, 0)
	record := func(first, second time.Time) string {
		path := testkit.Record(t, stage.Line{ID: "a", Status: "failure", Time: first},
			stage.Line{ID: "b", Status: "failure", Time: second})
		testkit.Must(t, os.Chtimes(path, written, written))
		return path
	}
	log := hubtest.Log(t, stage.NewWallet("agent"), flight.Entry{Clear: flight.Clear{Name: "a", Time: past}},
		flight.Entry{Clear: flight.Clear{Name: "b", Time: future}})
	for path, want := range map[string]time.Time{
		record(future, past): past, record(past, future): written, log.Dir(): past,
	} {
		s := check(t, Options{Records: []string{path}, Pool: pool(nil), Store: newStore(t)})
		if got := s.Latest[s.Sources[0]]; !got.Equal(want) {
			t.Errorf("%s was last written at %v, want %v", path, got, want)
		}
	}
}
