//go:build interop

package harness

import (
	"os/exec"
	"testing"
	"time"
)

// A Cost is what some runs of a command took, on one endpoint.
type Cost struct {
	Time            time.Duration
	Calls, Requests int
}

func (c *Cost) Add(b *testing.B, url string, cmd *exec.Cmd) {
	LabStats(b, url)
	began := time.Now()
	if said, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, said[max(0, len(said)-1000):])
	}
	c.Time += time.Since(began)
	stats := LabStats(b, url)
	c.Calls, c.Requests = c.Calls+stats.Calls, c.Requests+stats.Requests
}

func CompareCosts(b *testing.B, own, peer Cost) {
	for name, c := range map[string]Cost{"reckon": own, "peer": peer} {
		b.ReportMetric(c.Time.Seconds()/float64(b.N), name+"-s")
		b.ReportMetric(float64(c.Calls/b.N), name+"-calls")
		b.ReportMetric(float64(c.Requests/b.N), name+"-requests")
	}
	b.ReportMetric(float64(peer.Time)/float64(own.Time), "times-faster")
	b.ReportMetric(0, "ns/op")
}
