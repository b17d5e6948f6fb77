package risk

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

var (
	wallet, stranger, vault = common.Address{1}, common.Address{2}, common.Address{3}
	noon                    = time.Date(2026, 12, 1, 12, 0, 0, 0, time.UTC)
)

func stateAt(now time.Time) *State {
	return &State{Head: chains.Header{Timestamp: uint64(now.Unix())}, Views: map[string][]byte{}}
}

// exposureTo has an execution for each explanation, all in one transaction at noon.
func exposureTo(explanations ...reconcile.Explanation) *Exposure {
	x := &Exposure{ChainID: 1, Wallet: wallet}
	for _, explanation := range explanations {
		r := &reconcile.Result{Landed: common.Hash{1}, BlockTime: noon}
		r.Particulars = &reconcile.Particulars{Explanation: &explanation}
		x.Add(reconcile.Case{Execution: &reconcile.Execution{}, Result: r})
	}
	return x
}

// wantOne returns the only risk, which must have a kind, and these words in its text or its remedy.
func wantOne(t *testing.T, w Wallet, kind Kind, words ...string) Risk {
	t.Helper()
	if len(w.Risks) != 1 || w.Risks[0].Kind != kind {
		t.Fatalf("got %+v, want one %s", w.Risks, kind)
	}
	r := w.Risks[0]
	for _, want := range words {
		if !strings.Contains(r.Text+" "+r.Remedy, want) {
			t.Errorf("%+v lacks %q", r, want)
		}
	}
	return r
}

func wantNone(t *testing.T, w Wallet) {
	t.Helper()
	if len(w.Risks) > 0 {
		t.Errorf("got %+v", w.Risks)
	}
}

func TestLowGas(t *testing.T) {
	row := reconcile.Explanation{OwnFee: "100"}
	batch := exposureTo(row, row, row, row)
	with := func(gas int64, now time.Time) Wallet {
		state := stateAt(now)
		state.Gas = big.NewInt(gas)
		return Assess(batch, state, now)
	}
	// The four rows share one fee, so three more transactions cost 300, and a week 700.
	wantNone(t, with(300, noon))
	today := wantOne(t, with(299, noon), LowGas, "about 2 more transactions", "--value 700")
	later := wantOne(t, with(299, noon.Add(time.Hour)), LowGas)
	tomorrow := wantOne(t, with(299, noon.Add(13*time.Hour)), LowGas)
	if later.ID != today.ID || tomorrow.ID == today.ID {
		t.Errorf("the ids are %s, %s and %s", today.ID, later.ID, tomorrow.ID)
	}
	wantNone(t, with(0, noon.Add(25*time.Hour)))
}

func TestAnOfferOfOwnership(t *testing.T) {
	offer := reconcile.Effect{Kind: "owner", Asset: show.Hex(vault), From: wallet, To: stranger}
	x := exposureTo(reconcile.Explanation{Effects: []reconcile.Effect{offer}})
	with := func(owner, offeree common.Address) Wallet {
		state := stateAt(noon)
		state.Views[ViewKey(chains.View{To: vault, Data: getOwner.Selector})] = common.LeftPadBytes(owner[:], 32)
		state.Views[ViewKey(chains.View{To: vault, Data: pendingOwner.Selector})] = common.LeftPadBytes(offeree[:], 32)
		return Assess(x, state, noon)
	}
	wantOne(t, with(wallet, stranger), Owner, "may accept it", "'transferOwnership(address)' "+show.Hex(wallet))
	wantOne(t, with(stranger, common.Address{}), Owner, "was given to")
	wantNone(t, with(wallet, common.Address{}))
}

func underpriced(calldata int) *State {
	tx := &chains.SignedTx{GasPrice: big.NewInt(1)}
	tx.From, tx.To, tx.Input = wallet, &vault, make([]byte, calldata)
	state := stateAt(noon)
	state.BaseFee = big.NewInt(10)
	state.Waiting = []*chains.SignedTx{tx}
	return state
}

func TestARemedyThatCancelsSaysSo(t *testing.T) {
	resent := wantOne(t, Assess(exposureTo(), underpriced(4), noon), Stuck, "cast send "+show.Hex(vault))
	if strings.Contains(resent.Text, "cancels") {
		t.Error(resent.Text)
	}
	wantOne(t, Assess(exposureTo(), underpriced(maxCalldata+1), noon), Stuck, "cancels it",
		"cast send "+show.Hex(wallet))
}

func TestANonceThatNoExecutionNamesIsStuckOnceItHasBeenSeenToWait(t *testing.T) {
	var last Wallet
	look := func(nonce uint64, after time.Duration) Wallet {
		x, state := exposureTo(), stateAt(noon.Add(after))
		x.Waited = last.Waiting
		state.Nonce, state.PendingNonce, state.HasPendingNonce = nonce, nonce+1, true
		last = Assess(x, state, noon.Add(after))
		return last
	}
	wantNone(t, look(0, 0))
	wantNone(t, look(0, 4*time.Minute))
	wantOne(t, look(0, 6*time.Minute), Stuck, "Nonce 0 has been stuck for 6 min")
	// The next one starts its own wait.
	wantNone(t, look(1, 8*time.Minute))
	if want := (Wait{Nonce: 1, Since: noon.Add(8 * time.Minute), Unnamed: true}); last.Waiting != want {
		t.Errorf("got %+v", last.Waiting)
	}
}

func TestAStuckPaymentSaysWhatItPays(t *testing.T) {
	x, state := exposureTo(), underpriced(0)
	state.Waiting[0].Input = abi.Transfer.Encode(stranger, big.NewInt(260_500_000))
	state.Tokens = map[common.Address]chains.Token{vault: {Symbol: "USDC", Decimals: 6}}
	x.Pending = []*reconcile.Execution{{Reference: "INV-7"}}
	wantOne(t, Assess(x, state, noon), Stuck, "It sends 260.5 USDC to "+show.Short(stranger)+", for INV-7.")
}

func TestATakingIsCalledRevokedOnlyOnTheChainsWord(t *testing.T) {
	taken := reconcile.Effect{Kind: "transfer", Asset: show.Hex(vault), From: wallet, To: stranger, Amount: "1"}
	r := &reconcile.Result{Verdict: reconcile.Taken, Particulars: &reconcile.Particulars{}}
	r.Explanation = &reconcile.Explanation{
		Effects: []reconcile.Effect{taken}, Path: []reconcile.Hop{{Address: stranger}},
	}
	x := exposureTo()
	x.Add(reconcile.Case{Execution: &reconcile.Execution{}, Result: r})

	state := stateAt(noon)
	if unread := wantOne(t, Assess(x, state, noon), Taken, "cast run"); unread.Revoked {
		t.Errorf("got %+v", unread)
	}
	state.Views[ViewKey(chains.View{To: vault, Data: allowance.Encode(wallet, stranger)})] = make([]byte, 32)
	if gone := wantOne(t, Assess(x, state, noon), Taken, "no approval now", "cast run"); !gone.Revoked || gone.Sends() {
		t.Errorf("got %+v", gone)
	}
}

func TestATakingNamesTheActionThatAllowedItEvenOnceThatIsRevoked(t *testing.T) {
	x := exposureTo()
	add := func(action string, verdict reconcile.Verdict, kind, amount string) {
		effect := reconcile.Effect{Kind: kind, Asset: show.Hex(vault), From: wallet, To: stranger, Amount: amount}
		r := &reconcile.Result{Verdict: verdict, Particulars: &reconcile.Particulars{}}
		r.Explanation = &reconcile.Explanation{
			Effects: []reconcile.Effect{effect}, Path: []reconcile.Hop{{Address: stranger}},
		}
		x.Add(reconcile.Case{Execution: &reconcile.Execution{Action: action}, Result: r})
	}
	add("enrol in cashback", reconcile.Confirmed, "approval", "9")
	add("", reconcile.Taken, "transfer", "1")
	add("revoke", reconcile.Confirmed, "approval", "0")
	wantOne(t, Assess(x, stateAt(noon), noon), Taken, "no approval now", `approved them in "enrol in cashback"`)

	// What is taken after the revocation did not come by that approval.
	add("", reconcile.Taken, "transfer", "1")
	if later := x.takings[1]; later.whoApproved() != "" {
		t.Error(later.whoApproved())
	}
}

func TestAStuckTransactionThatOffersEnoughSaysSo(t *testing.T) {
	x, state := exposureTo(), underpriced(4)
	state.Waiting[0].GasPrice = big.NewInt(50)
	x.Waited.Since = noon.Add(-time.Hour)
	wantOne(t, Assess(x, state, noon), Stuck, "its 50 wei covers the base fee of 10 wei")
}
