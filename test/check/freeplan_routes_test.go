package check

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// TestSignedOrdersOnAFreePlan has each route's actions in two hours of Base: one that a line claims
// with no hash, one that no line has, and for a venue one that a line names by its order.
func TestSignedOrdersOnAFreePlan(t *testing.T) {
	t.Parallel()
	w, _ := testkit.WorldAt(t, 8453, time.Now().Add(-3*time.Hour).Truncate(time.Second))
	all := routes{"x402 from a smart wallet": smartPayerRoute, "a sponsor": sponsorRoute}
	addPermitRoutes(all, func(*stage.World) {})
	addDelegationRoutes(all, ownWalletCode)
	delete(all, "ERC-7710 by its delegate")

	var lines []stage.Line
	want := map[string]string{}
	lose := func(l stage.Line, landed common.Hash) {
		l.ChainID, l.Status, l.Time = w.ChainID, "failure", w.Clock.Add(2*time.Second)
		lines = append(lines, l)
		want[landed.Hex()] = "false-negative"
		w.Clock = w.Clock.Add(time.Minute)
	}
	var scenes []func()
	for _, name := range slices.Sorted(maps.Keys(all)) {
		b := &table{World: w, route: all[name](w), payments: uint64(10 * len(scenes))}
		scenes = append(scenes, func() {
			p := b.payment()
			lose(stage.Line{ID: name, Agent: b.agent, Claim: p.Claim()}, b.land(p))
			p = b.payment()
			if !b.tokensOnly {
				p = stage.Call{To: b.recipient(), Value: stage.Milli}
			}
			want[b.land(p).Hex()] = "unreported"
		})
	}
	for _, name := range slices.Sorted(maps.Keys(venues)) {
		b := newOrderTable(w, venues[name])
		b.payments = uint64(10 * len(scenes))
		scenes = append(scenes, func() {
			hash, own, _, _ := b.beside(nil)
			lose(stage.Line{ID: name, Agent: b.agent, Claim: b.sale(own)}, hash)
			hash, _, _, _ = b.beside(nil)
			want[hash.Hex()] = "unreported"
			hash, _, _, uids := b.beside(nil)
			if name == "0x" {
				want[hash.Hex()] = "unreported"
			} else {
				lose(stage.Line{ID: name + " order", Agent: b.agent, OrderUID: uids[0]}, hash)
			}
		})
	}
	w.Clock = time.Now().Add(-2 * time.Hour).Truncate(time.Second)
	for _, scene := range scenes {
		scene()
	}
	testkit.Must(t, w.Err())

	day, record := &harness.Day{World: w}, testkit.Record(t, lines...)
	for _, provider := range []string{"alchemy-free", "base-public"} {
		url := day.Provider(t, "-provider", provider)
		got := map[string]string{}
		for _, e := range day.Operator(t).Check(record, url, "--sweep").Executions {
			if e.Verdict == "unreported" {
				e.LandedTxHash = e.TxHash
			}
			got[e.LandedTxHash] = e.Verdict
		}
		if !maps.Equal(got, want) {
			t.Errorf("on %s it finds\n%v, want\n%v", provider, got, want)
		}
		calls := harness.LabStats(t, url).Calls
		t.Logf("%s: %d calls for %d actions", provider, calls, len(want))
		if calls > 45*len(want) {
			t.Errorf("on %s, %d actions took %d calls", provider, len(want), calls)
		}
	}
}
