package engine

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// A rig is a real chain behind a proxy, an agent on it, and a store.
type rig struct {
	*stage.World
	t        *testing.T
	node     *node.Node
	proxy    *testkit.Proxy
	agent    stage.Wallet
	store    *store.Store
	paid     uint64
	bookmark bookmark
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return rigOn(t, 1337)
}

func rigOn(t *testing.T, chainID uint64) *rig {
	w, n := testkit.World(t, chainID)
	return &rig{
		World: w, t: t, node: n, proxy: testkit.NewProxy(t, n.URL()), agent: w.Wallet("agent"), store: newStore(t),
	}
}

func newStore(t testing.TB) *store.Store {
	s, err := store.Open(t.TempDir())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.Close()) })
	return s
}

func (r *rig) payment() stage.Call {
	r.paid++
	return stage.Transfer(r.Token, r.Stranger, r.paid)
}

func (r *rig) line(id, status string, hash common.Hash) stage.Line {
	return stage.Line{
		ID: id, Time: r.Clock.Add(-r.Step), ChainID: r.ChainID, Agent: r.agent.Address, Status: status, TxHash: hash,
	}
}

func (r *rig) pay(id, status string) stage.Line {
	return r.line(id, status, r.Must(r.agent, r.payment()))
}

func (r *rig) idle(blocks int) {
	for range blocks {
		r.Mine()
	}
}

func clients(t testing.TB, urls ...string) (list []*rpc.Client) {
	for i, url := range urls {
		client, err := rpc.New(url, rpc.Options{Name: fmt.Sprint("node-", i+1), Backoff: 10 * time.Microsecond})
		testkit.Must(t, err)
		list = append(list, client)
	}
	return list
}

// options use the proxy, unless endpoints are given.
func (r *rig) options(record string, urls ...string) Options {
	if len(urls) == 0 {
		urls = []string{r.proxy.URL}
	}
	return Options{
		Records: []string{record}, Pool: pool(clients(r.t, urls...)), Store: r.store,
		Policy: reconcile.Policy{Grace: reconcile.DefaultGrace},
	}
}

func (r *rig) sweeping(record string) Options {
	o := r.options(record)
	o.Sweep = true
	return o
}

func check(t testing.TB, o Options) *Snapshot {
	t.Helper()
	e, err := New(o)
	testkit.Must(t, err)
	defer e.Close()
	s, err := e.Check(t.Context())
	testkit.Must(t, err)
	return s
}

func follow(t *testing.T, o Options) *Engine {
	e, err := New(o)
	testkit.Must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- e.Follow(ctx) }()
	t.Cleanup(func() {
		cancel()
		testkit.Must(t, <-done)
		testkit.Must(t, e.Close())
		if t.Failed() {
			t.Log("last snapshot:", reasons(e.Snapshot()))
		}
	})
	return e
}

func verdicts(s *Snapshot) string {
	var words []string
	for _, row := range s.Rows {
		words = append(words, string(row.Result.Verdict))
	}
	return strings.Join(words, " ")
}

func reasons(s *Snapshot) (text string) {
	for _, row := range s.Rows {
		text += fmt.Sprintf("\n%s %s: %s %v", row.Execution.ID, row.Result.Verdict, row.Result.Reason,
			row.Result.Evidence)
	}
	return text
}

func want(t *testing.T, s *Snapshot, words string, inReasons ...string) {
	t.Helper()
	if verdicts(s) != words {
		t.Fatalf("want %s, got:%s", words, reasons(s))
	}
	for _, text := range inReasons {
		if !strings.Contains(reasons(s), text) {
			t.Errorf("want %q in:%s", text, reasons(s))
		}
	}
}

func await(t *testing.T, e *Engine, words string) (s *Snapshot) {
	t.Helper()
	testkit.Eventually(t, "the verdicts are "+words, func() bool {
		s = e.Snapshot()
		return verdicts(s) == words && s.Waiting == 0
	})
	return s
}

func pool(clients []*rpc.Client) *endpoints.Pool {
	return &endpoints.Pool{Clients: clients, Poll: 20 * time.Millisecond}
}
