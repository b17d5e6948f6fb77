package test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/testkit"
)

// startDemo stages the demo's history on a chain that then stands still.
func startDemo(t testing.TB) (record, url string) {
	record = filepath.Join(t.TempDir(), "agent.jsonl")
	d, err := demo.Start(record, t.TempDir(), time.Now())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, d.Close()) })
	return record, d.URL()
}

func TestDemoShowsEveryVerdictAndLeavesNothing(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	got := o.report("demo")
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
	if len(s.Verdicts) != 12 || len(s.Attribution) != 3 || s.Total < 65 || s.Verdicts["confirmed"] < s.Total*3/4 {
		t.Errorf("summary: %+v", s)
	}
	if got.Version != 1 || got.Code != 1 || s.Divergent != 8 || s.Verifiable != s.Total-3 || s.DivergenceRate != 8/float64(s.Verifiable) {
		t.Errorf("version %d, exit %d, summary %+v", got.Version, got.Code, s)
	}
	if left, err := os.ReadDir(o.home); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v in the home and temporary folders (%v)", left, err)
	}
}

func TestDemoServesOtherCommands(t *testing.T) {
	t.Parallel()
	o := newOperator(t)
	dir := filepath.Join(o.home, "served")
	var served struct{ RPC, Record, Config string }
	testkit.Must(t, json.Unmarshal([]byte(testkit.Serve(t, o.command("demo", "--serve", dir, "--json"), "rpc")), &served))

	before := o.check(served.Record, served.RPC).Summary
	if before.Verdicts["false-negative"] != 2 {
		t.Errorf("summary: %+v", before)
	}
	testkit.Eventually(t, "the agent has reported more", func() bool {
		return o.report("check", "--config", served.Config).Summary.Total > before.Total
	})
	stdout, _, code := o.run("doctor", "--config", served.Config)
	if wantText(t, stdout, "dev (id 1337)", "the whole history", "at least 100 calls", "problems: 0"); code != 0 {
		t.Errorf("doctor exits %d", code)
	}
}

// BenchmarkDemoStart is the time from starting the binary to the console showing verdicts.
func BenchmarkDemoStart(b *testing.B) {
	binary(b)
	for b.Loop() {
		screen := newOperator(b).console(80, 24, "demo")
		screen.await("● confirmed")
		b.StopTimer()
		screen.quit()
		b.StartTimer()
	}
}
