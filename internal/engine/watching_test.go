package engine

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/losses"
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

func TestAWatcherKeepsAReplayThatItCannotRepeat(t *testing.T) {
	r := newRig(t)
	market := r.OwnPool(r.NewMarket())
	r.Admit(market, r.agent)
	hash := r.Must(r.agent, market.Buy(500*stage.Dollar, 0))
	investigate := func(watching bool, quote *big.Int) (*forensics.Report, int) {
		t.Helper()
		o, steps := r.options(testkit.Record(t)), 0
		o.Watching = watching
		e, err := New(o)
		testkit.Must(t, err)
		defer e.Close()
		report, err := e.Investigate(t.Context(), Inquiry{TxHash: hash, Quote: quote, OnStep: func(forensics.Evidence) { steps++ }})
		testkit.Must(t, err)
		return report, steps
	}
	first, _ := investigate(false, nil)
	// Later blocks push its state out of the cache, and the endpoint prunes it.
	for i := range int64(500) {
		testkit.Must(t, r.store.SaveState(common.BigToHash(big.NewInt(i)), []byte{0}))
	}
	r.proxy.Set(limited(r.head()+1, 1000))
	if again, steps := investigate(true, nil); !again.ReplayVerified || again.Cause != first.Cause || steps != len(first.Trail) {
		t.Errorf("with the same settings it gives %s from %s, in %d steps", again.Cause, again.Basis, steps)
	}
	if other, _ := investigate(true, big.NewInt(1)); other.ReplayVerified {
		t.Error("a report with no quote stands for one with a quote")
	}
	kept, err := r.store.Investigation(losses.Key{ChainID: r.ChainID, TxHash: hash})
	if testkit.Must(t, err); !kept.ReplayVerified {
		t.Error("the logs alone have replaced a replay")
	}
}
