package check

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestDemoShowsEveryVerdictAndLeavesNothing(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t)
	got := o.Report("demo")
	s := got.Summary
	for verdict, n := range s.Verdicts {
		// observed is for a wallet with no record.
		if absent := verdict == "unchecked" || verdict == "observed"; absent != (n == 0) {
			t.Errorf("%d executions are %s", n, verdict)
		}
	}
	for method, n := range s.Attribution {
		if n == 0 {
			t.Errorf("nothing is attributed by %s", method)
		}
	}
	if len(s.Verdicts) != 13 || len(s.Attribution) != 4 || s.Total < 65 || s.Verdicts["confirmed"] < s.Total*3/4 {
		t.Errorf("summary: %+v", s)
	}
	if got.Version != 1 || got.Code != 1 || s.Divergent != 9 || s.Verifiable != s.Total-6 ||
		s.DivergenceRate != 9/float64(s.Verifiable) {
		t.Errorf("version %d, exit %d, summary %+v", got.Version, got.Code, s)
	}
	for id, want := range map[string]string{"o1": "cow proven", "o2": "eip-3009 proven", "o3": "direct proven"} {
		if e := got.ByID(t, id); e.Verdict != "confirmed" || attributionOf(e) != want {
			t.Errorf("%s, %q, is %s and %s", id, e.Action, e.Verdict, attributionOf(e))
		}
	}
	if left, err := os.ReadDir(o.Home); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v in the home and temporary folders (%v)", left, err)
	}
}

func TestDemoServesOtherCommands(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t)
	dir := filepath.Join(o.Home, "served")
	var served struct{ RPC, Record, Config string }
	testkit.Must(t,
		json.Unmarshal([]byte(testkit.Serve(t, o.Command("demo", "--serve", dir, "--json"), "rpc")), &served))

	before := o.Check(served.Record, served.RPC).Summary
	if before.Verdicts["false-negative"] != 2 {
		t.Errorf("summary: %+v", before)
	}
	testkit.Eventually(t, "the agent has reported more", func() bool {
		return o.Report("check", "--config", served.Config).Summary.Total > before.Total
	})
	stdout, _, code := o.Run("doctor", "--config", served.Config)
	harness.WantText(t, stdout, "dev (id 1337)", "the whole history", "at least 100 calls", "problems: 0")
	if code != 0 {
		t.Errorf("doctor exits %d", code)
	}
}

// BenchmarkDemoStart is the time from starting the binary to the console showing verdicts.
func BenchmarkDemoStart(b *testing.B) {
	harness.Binary(b)
	for b.Loop() {
		screen := harness.NewOperator(b).Console(80, 24, "demo")
		screen.Await("● confirmed")
		b.StopTimer()
		screen.Quit()
		b.StartTimer()
	}
}
