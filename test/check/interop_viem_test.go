//go:build interop

package check

import (
	"os/exec"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// BenchmarkBesideViem takes turns with a script that reads only each receipt's status and sender.
func BenchmarkBesideViem(b *testing.B) {
	record, url := testkit.Record(b, mainnetLines(b)...), harness.MainnetLab(b, "-latency", "50ms")
	harness.Binary(b)
	var own, peer harness.Cost
	for b.Loop() {
		own.Add(b, url, harness.NewOperator(b).Command("check", record, "--rpc", url))
		peer.Add(b, url, exec.Command("node", harness.Path("interop", "check.mjs"), record, url))
	}
	harness.CompareCosts(b, own, peer)
}
