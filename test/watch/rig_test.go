package watch

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func jobFor(hash common.Hash) string { return `{"tx_hash":"` + hash.Hex() + `"}` }

type sentAlert struct {
	ID, Kind, Title, Text, Cause, Verdict string
	TxHash                                common.Hash
}

// A receiver is a JSON webhook, or any other, that keeps what it takes.
type receiver struct {
	url string

	mu     sync.Mutex
	bodies []string
	// refuse, if set, may answer in its place.
	refuse func(http.ResponseWriter, *http.Request) bool
}

func newReceiver(t testing.TB, refuse func(http.ResponseWriter, *http.Request) bool) *receiver {
	r := &receiver{refuse: refuse}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err == nil && (r.refuse == nil || !r.refuse(w, request)) {
			r.bodies = append(r.bodies, string(body))
		}
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) taken() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.bodies
}

func (r *receiver) alerts() (all []sentAlert) {
	for _, body := range r.taken() {
		var sent struct{ Alerts []sentAlert }
		_ = json.Unmarshal([]byte(body), &sent) // a test then misses its alerts
		all = append(all, sent.Alerts...)
	}
	return all
}

// await returns the first alert of a kind whose title has some text.
func (r *receiver) await(t testing.TB, kind, title string) (found sentAlert) {
	t.Helper()
	testkit.Eventually(t, "there is an alert: "+kind+" "+title, func() bool {
		for _, found = range r.alerts() {
			if found.Kind == kind && strings.Contains(found.Title, title) {
				return true
			}
		}
		return false
	})
	return found
}

// A venue is a chain on which an agent trades, and a searcher preys on it.
type venue struct {
	*stage.World
	node            *node.Node
	market          stage.Market
	agent, searcher stage.Wallet
	// proxy stands before the node, and operator is set up to poll it quickly.
	proxy *testkit.Proxy
	harness.Operator
}

func newVenue(t testing.TB) *venue {
	w, n := testkit.World(t, 1337)
	b := &venue{World: w, node: n, market: w.OwnPool(w.NewMarket()), proxy: testkit.NewProxy(t,
		w.Node.URL()), Operator: harness.NewOperator(t)}
	b.agent, b.searcher = w.Admit(b.market, w.Wallet("agent")), w.Admit(b.market, stage.NewWallet("searcher"))
	b.Operator = b.With("RECKON_RPC="+b.proxy.URL, "RECKON_CONFIG="+
		b.File("config.toml", "[client]\npoll = \"50ms\"\n[prices]\ndollar_tokens = [\""+w.Token.Hex()+"\"]\n"))
	b.Mine()
	return b
}

// purchase is the agent's, sent by itself or through the gas station.
func (b *venue) purchase(relayed bool) *types.Transaction {
	buy := b.market.Buy(500*stage.Dollar, 0)
	if relayed {
		return b.Tx(stage.Relayer, b.Sponsored(b.agent, buy), 1)
	}
	return b.Tx(b.agent, buy, 1)
}

// sandwiched mines a purchase between the searcher's legs.
func (b *venue) sandwiched(victim *types.Transaction) common.Hash {
	front := b.market.Buy(9000*stage.Dollar, 0)
	back := b.market.Sell(b.Quote(b.searcher, front))
	back.After = 1
	b.Mine(b.Tx(b.searcher, front, 1), victim, b.Tx(b.searcher, back, 1))
	return victim.Hash()
}
