package investigator

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
)

func TestAWatcherKeepsAReplayThatItCannotRepeat(t *testing.T) {
	w, node := testkit.World(t, 1337)
	proxy := testkit.NewProxy(t, node.URL())
	agent := w.Wallet("agent")
	market := w.OwnPool(w.NewMarket())
	w.Admit(market, agent)
	hash := w.Must(agent, market.Buy(500*stage.Dollar, 0))
	s, err := store.Open(t.TempDir())
	testkit.Must(t, err)
	defer s.Close()
	client, err := rpc.New(proxy.URL, rpc.Options{Backoff: 10 * time.Microsecond})
	testkit.Must(t, err)

	investigate := func(unattended bool, quote *big.Int) (report *forensics.Report, steps int) {
		t.Helper()
		inv := New(engine.Options{Pool: &endpoints.Pool{Clients: []*rpc.Client{client}}, Store: s}, forensics.Options{})
		inv.Unattended = unattended
		report, err := inv.Investigate(t.Context(),
			Inquiry{TxHash: hash, Quote: quote, OnStep: func(forensics.Evidence) { steps++ }})
		testkit.Must(t, err)
		return report, steps
	}
	first, _ := investigate(false, nil)
	// Later blocks push its state out of the cache, and the endpoint prunes it.
	for i := range int64(500) {
		testkit.Must(t, s.SaveState(common.BigToHash(big.NewInt(i)), []byte{0}))
	}
	proxy.Set(testkit.Limited(node.Height()+1, 1000))
	if again, steps := investigate(true, nil); !again.ReplayVerified || again.Cause != first.Cause ||
		steps != len(first.Trail) {
		t.Errorf("with the same settings it gives %s from %s, in %d steps", again.Cause, again.Basis, steps)
	}
	if other, _ := investigate(true, big.NewInt(1)); other.ReplayVerified {
		t.Error("a report with no quote stands for one with a quote")
	}
	kept, err := s.Investigation(losses.Key{ChainID: w.ChainID, TxHash: hash})
	testkit.Must(t, err)
	if !kept.ReplayVerified {
		t.Error("the logs alone have replaced a replay")
	}
}

func TestAnEarlierMethodsResultsAreRedone(t *testing.T) {
	var options forensics.Options
	now := &store.Trade{Settings: settingsKey(0, options)}
	earlier := &store.Trade{Settings: strings.TrimSuffix(now.Settings, method)}
	if !isCurrent(now, options) || isCurrent(earlier, options) || byThisMethod(earlier) {
		t.Errorf("%q passes for %q", earlier.Settings, now.Settings)
	}
	// A pruned endpoint must not undo the earlier replay.
	if !sameOptions(earlier, now) {
		t.Error("the options count as others")
	}
}
