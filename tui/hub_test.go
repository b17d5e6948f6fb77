package tui

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/flight/hub/ledger"
	"github.com/reckon/reckon/internal/flight/hub/server"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/testkit"
)

// byName stands in for a chain that bears out every step but those called "inflated".
type byName struct{}

func (byName) CheckClaim(_ context.Context, _ common.Address, step flight.Clear, _ []byte) (*flight.Judgement, error) {
	if step.Name == "inflated" {
		return &flight.Judgement{Verdict: flight.Contradicted, Reason: "it moved 7, and not 70"}, nil
	}
	return &flight.Judgement{Verdict: flight.Confirmed, Reason: "it did as it said"}, nil
}

// servedHub is a real one that neither anchors nor judges.
// Its first agent has published three steps, and its second has a gap and a conflict.
func servedHub(t *testing.T) (client *hub.Client, stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	l, err := ledger.Open(ctx, hubtest.Databases["sqlite"](t))
	testkit.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	var serving sync.WaitGroup
	serving.Go(func() {
		s := server.New(l, server.Options{Rate: 200, NotAnchoring: "the hub has no key", Log: func(string) {}})
		testkit.Must(t, errors.Join(s.Run(ctx, listener), l.Close()))
	})
	t.Cleanup(serving.Wait)
	client, err = hub.NewClient("http://" + listener.Addr().String())
	testkit.Must(t, err)

	var entries []flight.Entry
	hostile := "\x1b]52;c;eA==\a\u202e漢字" + strings.Repeat("長", 99)
	for i, name := range []string{"pay invoice 41", "inflated", hostile, "kept"} {
		step := flight.Clear{Name: name, Time: now, ChainID: 1, TxHash: common.Hash{byte(i + 1)}}
		entries = append(entries, flight.Entry{Clear: step, Claim: []byte("{}")})
	}
	log, cheat := hubtest.Log(t, stage.NewWallet("honest"), entries...), stage.NewWallet("cheat")
	_, err = hub.NewPoster(client, nil).CatchUp(ctx, log)
	testkit.Must(t, err)
	for seq := range uint64(3) {
		d, err := log.Disclose(seq, flight.Claim)
		testkit.Must(t, err)
		_, err = client.Publish(ctx, d)
		testkit.Must(t, err)
	}
	batches := []flight.Batch{hubtest.Batch(cheat, 0), hubtest.Batch(cheat, 3), hubtest.Competing(cheat, 3, 1)}
	_, err = client.PostRoots(ctx, batches)
	testkit.Must(t, err)
	return client, func() { cancel(); serving.Wait() }
}

func atHub(s *engine.Snapshot, client *hub.Client, width, height int, keys ...string) *model {
	m := openOn(&fakeSource{snapshot: s}, Options{Hub: client}, width, height)
	m.hub().Name = "hub.test"
	m.fake().verifier = flight.Verifier{Claims: byName{}}
	m.typed(keys...)
	return m
}

func TestGoldenHubScreens(t *testing.T) {
	client, _ := servedHub(t)
	find := func(name string) string { return "/" + stage.NewWallet(name).Address.Hex()[2:6] }
	for name, keys := range map[string][]string{
		"hub":          {"3", "wait"},
		"hub-agent":    {"3", "wait", find("honest"), "enter", "wait", "n"},
		"hub-conflict": {"3", "wait", "n", "enter", "wait", "n"},
	} {
		opener := func(width, height int) *model { return atHub(&engine.Snapshot{}, client, width, height, keys...) }
		wantGolden(t, name, opener)
		wantFit(t, name, opener(80, 24))
	}
}

func TestBrowsingAHub(t *testing.T) {
	client, stop := servedHub(t)
	m := atHub(demoSnapshot(t), client, 100, 30, "3")
	m.shows(t, "Flight log", "3 the hub")
	m.typed("3", "j", "tab", "n", "enter")
	m.shows(t, "Nothing is shown until")
	m.typed("wait", "/"+stage.NewWallet("honest").Address.Hex(), "enter", "wait", "y")
	m.shows(t, "sent to the clipboard: 0x0100")
	m.typed("j", "enter", "wait", "wait")
	m.shows(t, "Disclosure", "step 1 is in batch 1")
	m.typed("esc", "/"+stage.NewWallet("cheat").Address.Hex(), "enter", "wait", "n", "enter", "wait")
	m.shows(t, "The evidence holds", "Only the key's holder")
	m.typed("esc", "/"+common.Address{1}.Hex(), "enter", "wait")
	m.shows(t, "no batch of 0x0100")

	stop()
	m.typed("esc", "r", "wait")
	m.shows(t, "Cannot reach the hub", "Agents 2")
	m.typed("3")
	m.shows(t, "Flight log")
}
