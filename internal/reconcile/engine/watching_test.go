package engine

import (
	"math/big"
	"os"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/store"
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

func TestAConsoleLeavesToTheWatcherOnlyItsOwnChain(t *testing.T) {
	r := newRig(t)
	r.idle(20) // chains are told apart by a final block
	now := time.Now()
	following := func(on *rig, watching bool) *Engine {
		o := on.sweeping("")
		o.Records, o.Store, o.Policy.Agents, o.Watching, o.Now = nil, r.store, []common.Address{r.agent.Address}, watching, func() time.Time { return now }
		return follow(t, o)
	}
	watcher := following(r, true)
	testkit.Eventually(t, "the watcher knows its chain", func() bool { return len(watcher.Lineages()) > 0 })
	testkit.Must(t, r.store.SaveWatcher(&store.Watcher{Seen: now, Online: true, Setup: watcher.Setup(), Lineages: watcher.Lineages()}))
	fork := rigOn(t, r.ChainID)
	fork.pay("its own history", "success")
	fork.idle(20)
	for _, on := range []*rig{r, rigOn(t, 31337), fork} {
		console := following(on, false)
		testkit.Eventually(t, "it has swept the past", func() bool { s := console.Snapshot(); return len(s.Sweeps) > 0 && s.Sweeps[0].Complete })
		if on != r {
			hash := on.pay("new", "success").TxHash
			testkit.Eventually(t, "it shows a new action", func() bool {
				rows := console.Snapshot().Rows
				return len(rows) > 0 && rows[len(rows)-1].Result.Landed == hash
			})
		}
		testkit.Eventually(t, "it says whether the work is shared", func() bool { w := console.Snapshot().Watcher; return w != nil && w.Shared == (on == r) })
	}
}

func TestALineFromTheFutureHidesNoSilence(t *testing.T) {
	now := time.Now().Truncate(time.Second)
	past, written, future := now.Add(-3*time.Hour), now.Add(-2*time.Hour), now.AddDate(36, 0, 0)
	record := func(first, second time.Time) string {
		path := testkit.Record(t, stage.Line{ID: "a", Status: "failure", Time: first}, stage.Line{ID: "b", Status: "failure", Time: second})
		testkit.Must(t, os.Chtimes(path, written, written))
		return path
	}
	log := hubtest.Log(t, stage.NewWallet("agent"), flight.Entry{Clear: flight.Clear{Name: "a", Time: past}}, flight.Entry{Clear: flight.Clear{Name: "b", Time: future}})
	for path, want := range map[string]time.Time{record(future, past): past, record(past, future): written, log.Dir(): past} {
		s := check(t, Options{Records: []string{path}, Store: newStore(t)})
		if got := s.Latest[s.Sources[0]]; !got.Equal(want) {
			t.Errorf("%s was last written at %v, want %v", path, got, want)
		}
	}
}
