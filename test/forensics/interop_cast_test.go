//go:build interop

package forensics

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/reckon/reckon/test/harness"
)

func TestInteropAReportsCommandsRunInCast(t *testing.T) {
	t.Parallel()
	record, url := harness.StartDemo(t)
	o := harness.NewOperator(t)
	reports := o.Exits(0, "report", record, "--rpc", url, "--sweep", "--filter", "divergent")
	scripts := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(reports, -1)
	if len(scripts) != 9 {
		t.Fatalf("there are %d reports:\n%s", len(scripts), reports)
	}
	var printed string
	for _, script := range scripts {
		sh := exec.Command("/bin/sh", "-e", "-c", script[1])
		sh.Dir, sh.Env = o.Home, []string{
			"PATH=" + harness.CastFolder(t), "HOME=" + o.Home, "ETH_RPC_URL=" + url, "FOUNDRY_OFFLINE=true",
		}
		output, err := sh.CombinedOutput()
		printed += string(output)
		if err != nil {
			t.Errorf("%v:\n%s\n%s", err, script[1], output)
		}
	}
	// The overstated payment's log holds the 25 dUSD that was really sent.
	harness.WantText(t, printed, "1 (success)", "null\n",
		"data: 0x00000000000000000000000000000000000000000000000000000000017d7840", "Traces:")
}

// BenchmarkBesideCast gives each tool an empty cache.
// The endpoint answers zero for state that was not recorded, without which cast stops.
func BenchmarkBesideCast(b *testing.B) {
	a := newArchive(b, harness.MainnetLab(b, "-latency", "50ms", "-zero-unknown"))
	harness.Binary(b)
	var ownSum, peerSum harness.Cost
	for _, place := range benchmarkTrades {
		block := a.block(uint64(place[0]))
		hash := block.Txs[place[1]].Hash.Hex()
		b.Run(fmt.Sprintf("%d:%d-of-%d", place[0], place[1], len(block.Txs)), func(b *testing.B) {
			var own, peer harness.Cost
			for b.Loop() {
				o := harness.NewOperator(b)
				own.Add(b, a.url, o.Command("investigate", hash, "--rpc", a.url))
				cast := exec.Command(filepath.Join(harness.CastFolder(b), "cast"), "run", hash, "--rpc-url", a.url,
					"--no-rpc-rate-limit")
				cast.Env = []string{"HOME=" + o.Home, "FOUNDRY_OFFLINE=true"}
				peer.Add(b, a.url, cast)
			}
			harness.CompareCosts(b, own, peer)
			ownSum = harness.Cost{
				Time: ownSum.Time + own.Time, Calls: ownSum.Calls + own.Calls, Requests: ownSum.Requests + own.Requests,
			}
			peerSum = harness.Cost{Time: peerSum.Time + peer.Time, Calls: peerSum.Calls +
				peer.Calls, Requests: peerSum.Requests + peer.Requests}
		})
	}
	b.Run("sum", func(b *testing.B) { harness.CompareCosts(b, ownSum, peerSum) })
}
