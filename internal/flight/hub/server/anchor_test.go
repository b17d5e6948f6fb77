package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/flight/hub/hubtest"
	"github.com/reckon/reckon/internal/testkit"
)

// A fakeNotary saves its journal, and then fails unless it has funds.
type fakeNotary struct {
	chainID uint64
	journal string
	funded  bool
	// given has the journal of each call.
	given []string
}

func (n *fakeNotary) Destination() (uint64, common.Address)          { return n.chainID, common.Address{1} }
func (n *fakeNotary) Has(context.Context, common.Hash) (bool, error) { return true, nil }

func (n *fakeNotary) Attest(
	_ context.Context, e flight.Epoch, saved json.RawMessage, save func(json.RawMessage) error,
) (flight.Receipt, error) {
	n.given = append(n.given, string(saved))
	if err := save([]byte(n.journal)); err != nil || !n.funded {
		return flight.Receipt{}, errors.Join(err, errors.New("cannot pay for gas"))
	}
	return flight.Receipt{Attestation: e.Attestation(common.Address{2}, 1)}, nil
}

func TestAnEpochFollowsACorrectedDestination(t *testing.T) {
	hubtest.OnEach(t, func(t *testing.T, db string) {
		h := start(t, db, Options{})
		h.ask("roots", hubtest.Batch(stage.NewWallet("agent"), 0), 201)
		anchorAt := func(n *fakeNotary) error {
			notarize := func(_ context.Context, work func(flight.Notary, uint64) error) error { return work(n, 1) }
			return New(h.ledger, Options{Notarize: notarize, Log: func(string) {}}).anchor(t.Context())
		}
		wrong, right := &fakeNotary{chainID: 1, journal: "{}"}, &fakeNotary{chainID: 2, journal: `{"signed":1}`}
		for _, n := range []*fakeNotary{wrong, right, wrong} {
			if err := anchorAt(n); fmt.Sprint(err) != "cannot pay for gas" {
				t.Fatalf("chain %d: %v", n.chainID, err)
			}
		}
		right.funded = true
		testkit.Must(t, anchorAt(right))
		h.ask("anchors", nil, 200, `"chainId":2`)
		if got := fmt.Sprint(wrong.given, right.given); got != `[ {}] [ {"signed":1}]` {
			t.Errorf("the notaries took over from %s", got)
		}
	})
}
