package harness

import (
	"encoding/json"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/testkit"
)

// StartDemo stages the demo's history on a chain that then stands still.
func StartDemo(t testing.TB) (record, url string) {
	record = filepath.Join(t.TempDir(), "agent.jsonl")
	d, err := demo.Start(record, t.TempDir(), time.Now())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, d.Close()) })
	return record, d.URL()
}

func RPCLab(t testing.TB, args ...string) string {
	t.Helper()
	return testkit.Serve(t, exec.Command(Build(t, "rpclab", testkit.Shared(t, "tools/rpclab")), args...), "http://")
}

func MainnetLab(t testing.TB, flags ...string) string {
	return RPCLab(t, append([]string{"-data", testkit.Shared(t, "data/mainnet")}, flags...)...)
}

// Stats are what a provider would bill. Limited counts the calls refused for the rate, which are not among Calls.
type Stats struct {
	Requests, Calls, Limited int
	Methods                  map[string]int
}

// LabStats returns those since it was last called.
func LabStats(t testing.TB, url string) (stats Stats) {
	resp, err := http.Get(url + "/stats")
	testkit.Must(t, err)
	defer resp.Body.Close()
	testkit.Must(t, json.NewDecoder(resp.Body).Decode(&stats))
	return stats
}

func MadeUp(seed string) common.Hash { return crypto.Keccak256Hash([]byte(seed)) }

// ClosedPort is the URL of a loopback port that this test opened and has closed again.
func ClosedPort(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	testkit.Must(t, l.Close())
	return "http://" + l.Addr().String()
}

// HangingServer takes connections and never answers.
func HangingServer(t testing.TB) string {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, l.Close()) })
	return "http://" + l.Addr().String()
}
