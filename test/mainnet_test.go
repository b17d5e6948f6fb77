package test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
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
			lines = append(lines, stage.Line{ID: fmt.Sprint(len(lines)), ChainID: 1, Agent: r.From, TxHash: r.TransactionHash, Status: status})
		}
	}
	if len(lines) != 14458 {
		t.Fatalf("read %d transactions, want 14,458", len(lines))
	}
	return lines
}

func mainnetLab(t testing.TB, flags ...string) string {
	return rpclab(t, append([]string{"-data", testkit.Shared(t, "data/mainnet")}, flags...)...)
}

// labStats returns the requests and calls since it was last called.
func labStats(t testing.TB, url string) (stats struct{ Requests, Calls int }) {
	resp, err := http.Get(url + "/stats")
	testkit.Must(t, err)
	defer resp.Body.Close()
	testkit.Must(t, json.NewDecoder(resp.Body).Decode(&stats))
	return stats
}

func reportCalls(b *testing.B, url string) {
	stats := labStats(b, url)
	b.ReportMetric(float64(stats.Calls)/float64(b.N), "calls/op")
	b.ReportMetric(float64(stats.Requests)/float64(b.N), "requests/op")
}

func wantVerdicts(t *testing.T, got report, want []string) {
	t.Helper()
	if len(got.Executions) != len(want) {
		t.Fatalf("%d executions, want %d", len(got.Executions), len(want))
	}
	wrong := 0
	for i, e := range got.Executions {
		if e.Verdict != want[i] {
			t.Errorf("%s %s is %s, want %s: %s", e.ID, e.TxHash, e.Verdict, want[i], e.Reason)
			if wrong++; wrong == 5 {
				t.FailNow()
			}
		}
	}
}

func TestMainnet(t *testing.T) {
	t.Parallel()
	lines, good := mainnetLines(t), mainnetLab(t)
	want := slices.Repeat([]string{"confirmed"}, len(lines))

	o, honest := newOperator(t), testkit.Record(t, lines...)
	got := o.check(honest, good)
	wantVerdicts(t, got, want)
	if got.Code != 0 || got.Summary.Attribution["direct-sender"] != len(lines) || got.Summary.DivergenceRate != 0 {
		t.Errorf("exit %d, with %+v", got.Code, got.Summary)
	}
	labStats(t, good)
	wantVerdicts(t, o.check(honest, good), want)
	if calls := labStats(t, good).Calls; calls > 5 {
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
		lines = append(lines, stage.Line{ID: "made up " + status, ChainID: 1, Agent: lines[0].Agent, TxHash: madeUp(status), Status: status})
	}
	want = append(want, "phantom", "unverifiable")
	flipped := testkit.Record(t, lines...)
	for name, url := range map[string]string{"good": good, "bad": mainnetLab(t, "-fail", "0.15", "-null", "0.05", "-max-batch", "10")} {
		t.Run("flipped, on a "+name+" endpoint", func(t *testing.T) {
			got := newOperator(t).check(flipped, url)
			if wantVerdicts(t, got, want); got.Code != 1 {
				t.Errorf("exit %d, want 1", got.Code)
			}
		})
	}
}

func TestDemoOnABadEndpoint(t *testing.T) {
	t.Parallel()
	testkit.Shared(t, "tools/rpclab")
	record, url := startDemo(t)
	lab := rpclab(t, "-upstream", url, "-fail", "0.15", "-null", "0.05", "-max-batch", "10")
	var want []string
	for _, e := range newOperator(t).check(record, url, "--sweep").Executions {
		want = append(want, e.Verdict)
	}
	wantVerdicts(t, newOperator(t).check(record, lab, "--sweep"), want)
}

// BenchmarkCheckMainnet times the whole command, on an endpoint 50 ms away.
func BenchmarkCheckMainnet(b *testing.B) {
	record, url := testkit.Record(b, mainnetLines(b)...), mainnetLab(b, "-latency", "50ms")
	warm := newOperator(b)
	warm.run("check", record, "--rpc", url)
	for _, store := range []string{"empty", "full"} {
		b.Run(store+" store", func(b *testing.B) {
			labStats(b, url)
			for b.Loop() {
				o := warm
				if store == "empty" {
					o = newOperator(b)
				}
				if _, stderr, code := o.run("check", record, "--rpc", url); code != 0 {
					b.Fatalf("exit %d: %s", code, stderr)
				}
			}
			reportCalls(b, url)
		})
	}
}
