package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func postRoot(client *http.Client, url string, body []byte) (acknowledged bool) {
	response, err := client.Post(url+"/v1/flight/roots", "application/json", bytes.NewReader(body))
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode/100 == 2
}

// A crowd is agents that each post one batch after another, to either hub, until it is acknowledged.
type crowd struct {
	agents []stage.Wallet
	acked  []atomic.Uint64
	stop   func()
}

func startCrowd(t *testing.T, size int, hubs []harness.HubProcess) *crowd {
	ctx, cancel := context.WithCancel(t.Context())
	var posting sync.WaitGroup
	c := &crowd{acked: make([]atomic.Uint64, size), stop: func() { cancel(); posting.Wait() }}
	client := &http.Client{Timeout: time.Second}
	for i := range size {
		agent := stage.NewWallet(fmt.Sprint("agent ", i))
		c.agents = append(c.agents, agent)
		posting.Go(func() {
			for turn := i; ctx.Err() == nil; turn++ {
				body, _ := json.Marshal(hubtest.Batch(agent, c.acked[i].Load()))
				if postRoot(client, hubs[turn%len(hubs)].URL, body) {
					c.acked[i].Add(1)
				}
				time.Sleep(40 * time.Millisecond)
			}
		})
	}
	t.Cleanup(c.stop)
	return c
}

// Each hub has a key of its own, and its own way to the chain, which shows who is anchoring.
func TestTwoHubsAnchorEachBatchOnce(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		signal syscall.Signal
		// at is the call during which the hub is stopped.
		at string
	}{
		"killed before signing": {syscall.SIGKILL, "eth_estimateGas"},
		"killed after sending":  {syscall.SIGKILL, "eth_sendRawTransaction"},
		"frozen before signing": {syscall.SIGSTOP, "eth_estimateGas"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hubtest.OnEach(t, func(t *testing.T, db string) {
				if c.signal == syscall.SIGSTOP && !strings.HasPrefix(db, "postgres") {
					t.Skip("a frozen process keeps SQLite's lock")
				}
				twoHubs(t, db, c.signal, c.at)
			})
		})
	}
}

func twoHubs(t *testing.T, db string, signal syscall.Signal, at string) {
	w := harness.OwnNotary(t)
	payers := []stage.Wallet{w.Wallet("hub 0"), w.Wallet("hub 1")}
	var hubs []harness.HubProcess
	var armed atomic.Bool
	var victim atomic.Pointer[harness.HubProcess]
	for _, payer := range payers {
		proxy := testkit.NewProxy(t, w.Node.URL())
		h := harness.NewOperator(t).With(harness.KeyVariable("RECKON_ANCHOR_KEY", payer)).Hub("--db", db, "--epoch",
			"300ms", "--rpc", proxy.URL, "--eas", w.EAS.Hex())
		proxy.Set(testkit.Faults{Call: func(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if call.Method == at && armed.Load() && victim.CompareAndSwap(nil, &h) {
				testkit.Must(t, h.Process.Signal(signal))
			}
			return nil
		}})
		hubs = append(hubs, h)
	}
	mined := func() uint64 { return w.Nonce(payers[0].Address) + w.Nonce(payers[1].Address) }
	mineUntil := func(what string, done func() bool) {
		t.Helper()
		testkit.Eventually(t, what, func() bool {
			time.Sleep(50 * time.Millisecond)
			w.MinePending(payers[0].Address)
			w.MinePending(payers[1].Address)
			return done()
		})
	}
	c := startCrowd(t, 8, hubs)
	mineUntil("an epoch is anchored", func() bool { return mined() >= 2 })
	armed.Store(true)
	mineUntil("a hub is stopped", func() bool { return victim.Load() != nil })
	before := mined()
	survivor := hubs[slices.IndexFunc(hubs, func(h harness.HubProcess) bool { return h != *victim.Load() })]
	mineUntil("the other has taken over", func() bool { return mined() >= before+2 })
	if signal == syscall.SIGSTOP {
		testkit.Must(t, victim.Load().Process.Signal(syscall.SIGCONT))
		mineUntil("both have gone on", func() bool { return mined() >= before+4 })
	}
	c.stop()
	mineUntil("nothing waits", func() bool { return survivor.Settled(t) })

	client, err := hub.NewClient(survivor.URL)
	testkit.Must(t, err)
	anchors, _, err := hub.List[flight.Anchor](t.Context(), client, "/v1/flight/anchors", "", 1000)
	testkit.Must(t, err)
	// Every transaction but the schema's is a listed epoch, and every place in those is one batch's.
	places, free := map[string]bool{}, map[common.Hash]uint64{}
	for _, a := range anchors {
		free[a.UID] = a.Size
	}
	for i, agent := range c.agents {
		batches, _, err := hub.List[hub.Batch](t.Context(), client, hub.AgentPath(agent.Address)+"/batches", "", 1e6)
		if acked := c.acked[i].Load(); err != nil || acked == 0 || uint64(len(batches)) < acked {
			t.Fatalf("%d batches were acknowledged, and %d are held (%v)", acked, len(batches), err)
		}
		for index, b := range batches {
			place := fmt.Sprint(b.Anchor.UID, b.Anchor.Index)
			if b.Index != uint64(index) ||
				b.Anchor.Verify(hubtest.Header(agent, b.Index).ID()) != nil || places[place] {
				t.Fatalf("batch %d is %+v", index, b)
			}
			places[place] = true
			free[b.Anchor.UID]--
		}
	}
	for uid, n := range free {
		if n != 0 {
			t.Errorf("the epoch %s has %d places that are no batch's", uid, int64(n))
		}
	}
	if mined() != uint64(len(anchors))+1 {
		t.Errorf("%d transactions were mined, for a schema and %d epochs", mined(), len(anchors))
	}
	harness.WantText(t, harness.NewOperator(t).Exits(0, "hub", "check", "--hub", survivor.URL, "--rpc", w.Node.URL(),
		"--eas", w.EAS.Hex()), "nothing false found")
}

// BenchmarkHub has 1,000 agents, each on a connection of its own, post 40 batches one at a time, as fast as they are
// acknowledged or at 2,000 a second in all. The hub is a static build, and anchors every 2 seconds on a real node.
func BenchmarkHub(b *testing.B) {
	const agents, each = 1000, 40
	b.Setenv("CGO_ENABLED", "0")
	bodies := make([][][]byte, agents)
	for i := range bodies {
		agent := stage.NewWallet(fmt.Sprint("agent ", i))
		for index := range uint64(each) {
			body, _ := json.Marshal(hubtest.Batch(agent, index))
			bodies[i] = append(bodies[i], body)
		}
	}
	for _, name := range []string{"sqlite", "postgres"} {
		for _, pace := range []struct {
			name  string
			every time.Duration
		}{{"flat-out", 0}, {"paced", agents * time.Second / 2000}} {
			b.Run(name+"/"+pace.name, func(b *testing.B) {
				for b.Loop() {
					loadHub(b, hubtest.Databases[name](b), bodies, pace.every)
				}
			})
		}
	}
}

func loadHub(b *testing.B, db string, bodies [][][]byte, every time.Duration) {
	w, node := testkit.World(b, 1337)
	eas, payer := w.NewNotary(), w.Wallet("hub")
	h := harness.NewOperator(b).With(harness.KeyVariable("RECKON_ANCHOR_KEY", payer)).Hub("--db", db, "--epoch",
		"2s", "--rpc", w.Node.URL(), "--eas", eas.Hex())
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: len(bodies)}}
	defer client.CloseIdleConnections()
	waits, began := make([][]time.Duration, len(bodies)), time.Now()
	var posting sync.WaitGroup
	for i, own := range bodies {
		posting.Go(func() {
			for n, body := range own {
				// A paced post is timed from when it was due, so that falling behind shows.
				due := began.Add(every*time.Duration(n) + every*time.Duration(i)/time.Duration(len(bodies)))
				time.Sleep(time.Until(due))
				if every == 0 {
					due = time.Now()
				}
				if !postRoot(client, h.URL, body) {
					b.Error("a batch was refused")
					return
				}
				waits[i] = append(waits[i], time.Since(due))
			}
		})
	}
	took := make(chan time.Duration, 1)
	go func() {
		posting.Wait()
		took <- time.Since(began)
	}()
	for len(took) == 0 || !h.Settled(b) {
		time.Sleep(time.Second)
		w.Mine(node.Pending(payer.Address)...)
	}
	all := slices.Sorted(slices.Values(slices.Concat(waits...)))
	harness.WantText(b, h.Get(b, "/healthz"), fmt.Sprintf(`"batches":%d`, len(all)))
	b.ReportMetric(float64(len(all))/(<-took).Seconds(), "batches/s")
	b.ReportMetric(all[len(all)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(all[len(all)*99/100].Seconds()*1000, "p99-ms")
	testkit.Must(b, h.Process.Kill())
}
