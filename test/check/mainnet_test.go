package check

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// mainnetLines is every transaction of the stored blocks, with its sender and its true status.
func mainnetLines(t testing.TB) (lines []stage.Line) {
	files, err := filepath.Glob(filepath.Join(testkit.Shared(t, "data/mainnet"), "blocks", "*", "receipts.json.gz"))
	testkit.Must(t, err)
	for _, path := range files {
		file, err := os.Open(path)
		testkit.Must(t, err)
		unpacked, err := gzip.NewReader(file)
		testkit.Must(t, err)
		var receipts []struct {
			TransactionHash common.Hash
			From            common.Address
			Status          string
		}
		testkit.Must(t, json.NewDecoder(unpacked).Decode(&receipts))
		testkit.Must(t, file.Close())
		for _, r := range receipts {
			status := map[string]string{"0x1": "success", "0x0": "failure"}[r.Status]
			lines = append(lines, stage.Line{
				ID: fmt.Sprint(len(lines)), ChainID: 1, Agent: r.From, TxHash: r.TransactionHash, Status: status,
			})
		}
	}
	if len(lines) != 14458 {
		t.Fatalf("read %d transactions, want 14,458", len(lines))
	}
	return lines
}

func reportCalls(b *testing.B, url string) {
	stats := harness.LabStats(b, url)
	b.ReportMetric(float64(stats.Calls)/float64(b.N), "calls/op")
	b.ReportMetric(float64(stats.Requests)/float64(b.N), "requests/op")
}

func wantVerdicts(t *testing.T, got harness.Report, want []string) {
	t.Helper()
	if len(got.Executions) != len(want) {
		t.Fatalf("%d executions, want %d", len(got.Executions), len(want))
	}
	wrong := 0
	for i, e := range got.Executions {
		if e.Verdict != want[i] {
			t.Errorf("%s %s is %s, want %s: %s", e.ID, e.TxHash, e.Verdict, want[i], e.Reason)
			wrong++
			if wrong == 5 {
				t.FailNow()
			}
		}
	}
}

func TestMainnet(t *testing.T) {
	t.Parallel()
	lines, good := mainnetLines(t), harness.MainnetLab(t)
	want := slices.Repeat([]string{"confirmed"}, len(lines))

	o, honest := harness.NewOperator(t), testkit.Record(t, lines...)
	got := o.Check(honest, good)
	wantVerdicts(t, got, want)
	if got.Code != 0 || got.Summary.Attribution["direct-sender"] != len(lines) || got.Summary.DivergenceRate != 0 {
		t.Errorf("exit %d, with %+v", got.Code, got.Summary)
	}
	harness.LabStats(t, good)
	wantVerdicts(t, o.Check(honest, good), want)
	if calls := harness.LabStats(t, good).Calls; calls > 5 {
		t.Errorf("a second run, with all evidence final, made %d calls; the tip and the anchor take 5", calls)
	}

	flips := map[string][2]string{"success": {"failure", "false-negative"}, "failure": {"success", "false-positive"}}
	for i := range lines {
		if i%37 == 0 || (lines[i].Status == "failure" && i%2 == 0) {
			flip := flips[lines[i].Status]
			lines[i].Status, want[i] = flip[0], flip[1]
		}
	}
	for _, status := range []string{"success", "failure"} {
		lines = append(lines, stage.Line{
			ID: "made up " + status, ChainID: 1, Agent: lines[0].Agent, TxHash: harness.MadeUp(status), Status: status,
		})
	}
	want = append(want, "phantom", "unverifiable")
	flipped := testkit.Record(t, lines...)
	for name, url := range map[string]string{
		"good": good, "bad": harness.MainnetLab(t, "-fail", "0.15", "-null", "0.05", "-max-batch", "10"),
	} {
		t.Run("flipped, on a "+name+" endpoint", func(t *testing.T) {
			got := harness.NewOperator(t).Check(flipped, url)
			wantVerdicts(t, got, want)
			if got.Code != 1 {
				t.Errorf("exit %d, want 1", got.Code)
			}
		})
	}
}

func TestDemoOnABadEndpoint(t *testing.T) {
	t.Parallel()
	testkit.Shared(t, "tools/rpclab")
	record, url := harness.StartDemo(t)
	lab := harness.RPCLab(t, "-upstream", url, "-fail", "0.15", "-null", "0.05", "-max-batch", "10")
	var want []string
	for _, e := range harness.NewOperator(t).Check(record, url, "--sweep").Executions {
		want = append(want, e.Verdict)
	}
	wantVerdicts(t, harness.NewOperator(t).Check(record, lab, "--sweep"), want)
}

// BenchmarkCheckMainnet times the whole command, on an endpoint 50 ms away.
func BenchmarkCheckMainnet(b *testing.B) {
	record, url := testkit.Record(b, mainnetLines(b)...), harness.MainnetLab(b, "-latency", "50ms")
	warm := harness.NewOperator(b)
	warm.Run("check", record, "--rpc", url)
	for _, store := range []string{"empty", "full"} {
		b.Run(store+" store", func(b *testing.B) {
			harness.LabStats(b, url)
			for b.Loop() {
				o := warm
				if store == "empty" {
					o = harness.NewOperator(b)
				}
				if _, stderr, code := o.Run("check", record, "--rpc", url); code != 0 {
					b.Fatalf("exit %d: %s", code, stderr)
				}
			}
			reportCalls(b, url)
		})
	}
}
