//go:build interop

package test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/testkit"
)

// A cost is what some runs of a command took, on one endpoint.
type cost struct {
	time            time.Duration
	calls, requests int
}

func (c *cost) add(b *testing.B, url string, cmd *exec.Cmd) {
	labStats(b, url)
	began := time.Now()
	if said, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, said[max(0, len(said)-1000):])
	}
	c.time += time.Since(began)
	stats := labStats(b, url)
	c.calls, c.requests = c.calls+stats.Calls, c.requests+stats.Requests
}

func compare(b *testing.B, own, peer cost) {
	for name, c := range map[string]cost{"reckon": own, "peer": peer} {
		b.ReportMetric(c.time.Seconds()/float64(b.N), name+"-s")
		b.ReportMetric(float64(c.calls/b.N), name+"-calls")
		b.ReportMetric(float64(c.requests/b.N), name+"-requests")
	}
	b.ReportMetric(float64(peer.time)/float64(own.time), "times-faster")
	b.ReportMetric(0, "ns/op")
}

// BenchmarkBesideViem takes turns with a script that reads only each receipt's status and sender.
func BenchmarkBesideViem(b *testing.B) {
	record, url := testkit.Record(b, mainnetLines(b)...), mainnetLab(b, "-latency", "50ms")
	binary(b)
	var own, peer cost
	for b.Loop() {
		own.add(b, url, newOperator(b).command("check", record, "--rpc", url))
		peer.add(b, url, exec.Command("node", filepath.Join("interop", "check.mjs"), record, url))
	}
	compare(b, own, peer)
}

// namedTrades are known cases, by block and index.
var namedTrades = [][2]int{{12459406, 1}, {18085863, 5}, {19933597, 5}, {17666333, 76}}

// spreadTrades picks a swap from each of twelve blocks, each a twelfth further into its block's swaps.
func spreadTrades(b *testing.B, a *archive) (places [][2]int) {
	folders, err := filepath.Glob(filepath.Join(testkit.Shared(b, "data/mainnet"), "blocks", "*"))
	testkit.Must(b, err)
	for _, folder := range folders {
		number, err := strconv.Atoi(filepath.Base(folder))
		testkit.Must(b, err)
		block := a.block(uint64(number))
		if len(places) == 12 || block == nil || slices.ContainsFunc(namedTrades, func(place [2]int) bool { return place[0] == number }) {
			continue
		}
		var swaps []int
		for i, r := range block.Receipts {
			if slices.ContainsFunc(r.Logs, hasSwap) {
				swaps = append(swaps, i)
			}
		}
		if len(swaps) >= 12 {
			places = append(places, [2]int{number, swaps[(2*len(places)+1)*len(swaps)/24]})
		}
	}
	if len(places) < 12 {
		b.Fatalf("only %d blocks have enough swaps", len(places))
	}
	return places
}

// BenchmarkBesideCast gives each tool an empty cache. The endpoint answers zero for state that was not recorded, without which cast stops.
func BenchmarkBesideCast(b *testing.B) {
	a := newArchive(b, mainnetLab(b, "-latency", "50ms", "-zero-unknown"))
	binary(b)
	var ownSum, peerSum cost
	for _, place := range slices.Concat(namedTrades, spreadTrades(b, a)) {
		block := a.block(uint64(place[0]))
		hash := block.Txs[place[1]].Hash.Hex()
		b.Run(fmt.Sprintf("%d:%d-of-%d", place[0], place[1], len(block.Txs)), func(b *testing.B) {
			var own, peer cost
			for b.Loop() {
				o := newOperator(b)
				own.add(b, a.url, o.command("investigate", hash, "--rpc", a.url))
				cast := exec.Command(filepath.Join(castFolder(b), "cast"), "run", hash, "--rpc-url", a.url, "--no-rpc-rate-limit")
				cast.Env = []string{"HOME=" + o.home, "FOUNDRY_OFFLINE=true"}
				peer.add(b, a.url, cast)
			}
			compare(b, own, peer)
			ownSum = cost{ownSum.time + own.time, ownSum.calls + own.calls, ownSum.requests + own.requests}
			peerSum = cost{peerSum.time + peer.time, peerSum.calls + peer.calls, peerSum.requests + peer.requests}
		})
	}
	b.Run("sum", func(b *testing.B) { compare(b, ownSum, peerSum) })
}
