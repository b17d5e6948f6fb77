package reconcile_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// These tests use the package as another program would, with values that no record produces.

// decoded is the result after a round trip through JSON, without some of its members.
func decoded(t *testing.T, r reconcile.Result, without ...string) *reconcile.Result {
	t.Helper()
	convert := func(from, to any) {
		text, err := json.Marshal(from)
		testkit.Must(t, err)
		testkit.Must(t, json.Unmarshal(text, to))
	}
	var members map[string]json.RawMessage
	convert(r, &members)
	for _, name := range without {
		delete(members, name)
	}
	var again reconcile.Result
	convert(members, &again)
	return &again
}

func is(wanted common.Address) func(common.Address) bool {
	return func(a common.Address) bool { return a == wanted }
}

// answers puts every question to a result.
func answers(r *reconcile.Result) string {
	return fmt.Sprint(
		r.TookEffect(), r.OnlyPaid(), r.Paid(usdc), r.Moved(is(usdc)), r.Reached(is(usdc)), r.Reached(is(payee)),
		r.Claims(hash.Hex()+"0/0"), reconcile.Covers([]*reconcile.Result{r}, "1/"),
	)
}

func TestADecodedResultMeansTheSame(t *testing.T) {
	reverted := sendsToken(agent, 5)
	reverted.Receipt.Status = new(uint64(0))
	nothingMoved := sendsToken(agent, 5)
	nothingMoved.Receipt.Logs = nil
	for name, c := range map[string]struct {
		ev         *reconcile.Evidence
		claim      *reconcile.Claim
		tookEffect bool
	}{
		"paid":             {sendsToken(agent, 5), pays(usdc, 5), true},
		"paid, no claim":   {sendsToken(agent, 5), nil, true},
		"paid by a Safe":   {sendsBySafe(1, 5), pays(usdc, 5), true},
		"paid another sum": {sendsToken(agent, 6), pays(usdc, 5), true},
		"moved nothing":    {nothingMoved, pays(usdc, 5), false},
		"reverted":         {reverted, pays(usdc, 5), false},
		"someone else's":   {sendsToken(stranger, 5), nil, false},
		"cancelled":        {&reconcile.Evidence{Successor: &reconcile.Successor{}}, nil, false},
	} {
		for _, status := range []reconcile.Status{reconcile.StatusSuccess, reconcile.StatusFailure} {
			r := judge(reported(status, c.claim), c.ev, reconcile.Policy{})
			if got, want := answers(decoded(t, r)), answers(&r); got != want || r.TookEffect() != c.tookEffect {
				t.Errorf("%s, reported %s: it answers %s once decoded, and %s before", name, status, got, want)
			}
			inReport := decoded(t, r, "actionFacts")
			if inReport.TookEffect() != c.tookEffect || inReport.Reached(is(usdc)) != r.Reached(is(usdc)) {
				t.Errorf("%s, reported %s: from a report it answers %s", name, status, answers(inReport))
			}
		}
	}
}

func TestDecodedResultsAreLinked(t *testing.T) {
	var cases []reconcile.Case
	for i, a := range []attempt{failed(sendsToken(agent, 5)), succeeded(sendsToken(agent, 5))} {
		a.ev.Receipt.TxHash = common.Hash{byte(i)}
		cases = append(cases, reconcile.Case{Execution: a.e, Result: decoded(t, judge(a.e, a.ev, reconcile.Policy{}))})
	}
	if overpaid := reconcile.Link(cases); len(overpaid) != 1 || overpaid[0].Text != "0.000005 USDC" {
		t.Errorf("paid twice: %+v", overpaid)
	}
}

func TestAClaimThatCannotBeChecked(t *testing.T) {
	five := big.NewInt(5)
	for why, claim := range map[string]reconcile.Claim{
		`"erc721.transfer" is not a kind`: {Kind: "erc721.transfer", Token: usdc, To: payee, Amount: five},
		`"" is not a kind`:                {},
		"has no amount":                   {Kind: reconcile.TokenTransfer, Token: usdc, To: payee},
		"has no value":                    {Kind: reconcile.NativeTransfer, To: payee},
		"has no token":                    {Kind: reconcile.TokenApproval, To: payee, Amount: five},
		"takes no token":                  {Kind: reconcile.NativeTransfer, Token: usdc, To: payee, Amount: five},
		"is negative":                     {Kind: reconcile.ContractCall, To: usdc, Amount: big.NewInt(-5)},
	} {
		for _, status := range []reconcile.Status{reconcile.StatusSuccess, reconcile.StatusFailure} {
			e, ev := reported(status, &claim), sendsToken(agent, 5)
			r := judge(e, ev, reconcile.Policy{})
			if r.Verdict != reconcile.Unverifiable || !strings.Contains(r.Reason, why) {
				t.Errorf("%s: %s, want unverifiable because it %s", r.Verdict, r.Reason, why)
			}
			if effects := reconcile.Effects(e, ev, reconcile.Policy{}); len(effects) > 0 {
				t.Errorf("a claim that %s is borne out by %v", why, effects)
			}
		}
		reverted := sendsToken(agent, 5)
		reverted.Receipt.Status = new(uint64(0))
		e := reported(reconcile.StatusSuccess, &claim)
		if r := judge(e, reverted, reconcile.Policy{}); r.Verdict != reconcile.FalsePositive {
			t.Errorf("a revert with a claim that %s is %s: %s", why, r.Verdict, r.Reason)
		}
		if !reconcile.SameCall(e, reverted, reconcile.Policy{}) {
			t.Errorf("a claim that %s makes a replacement count as a cancellation", why)
		}
	}
}

func TestAnUnknownStatusIsNotConfirmed(t *testing.T) {
	reverted := sendsToken(agent, 5)
	reverted.Receipt.Status = new(uint64(0))
	r := judge(reported("Success", nil), reverted, reconcile.Policy{})
	if r.Verdict != reconcile.Unverifiable || !strings.Contains(r.Reason, `"Success"`) {
		t.Errorf("%s: %s", r.Verdict, r.Reason)
	}
}

func TestEmptyResults(t *testing.T) {
	var bare, damaged reconcile.Result
	testkit.Must(t, json.Unmarshal([]byte(`{"verdict":"unchecked","reason":"down"}`), &bare))
	testkit.Must(t, json.Unmarshal([]byte(`{"actionFacts":{"payments":[{}]}}`), &damaged))
	var cases []reconcile.Case
	for _, r := range []*reconcile.Result{nil, {}, &bare, &damaged} {
		if got, want := answers(r), "false false 0 false false false false true"; got != want {
			t.Errorf("%+v answers %s, want %s", r, got, want)
		}
		if paid := r.Paid(common.Address{}); paid.Sign() != 0 {
			t.Errorf("%+v paid %s", r, paid)
		}
		var briefer reconcile.Briefer
		for _, own := range []*reconcile.Result{r.Clone(), briefer.Brief(nil, r), briefer.Outline(r)} {
			if own != nil && own.Chain != "" {
				t.Errorf("a copy of %+v has the outcome %q", r, own.Chain)
			}
		}
		cases = append(cases, reconcile.Case{Result: r}, reconcile.Case{Execution: &reconcile.Execution{}, Result: r})
	}
	if n := len(reconcile.Link(cases)) + len(reconcile.Linkable(cases)) + len(reconcile.NeedCalldata(cases)); n > 0 {
		t.Errorf("%d links among empty cases", n)
	}
	if s := reconcile.Summarize(cases); s.Verdicts[reconcile.Unchecked] != len(cases) {
		t.Errorf("empty cases count as %v", s.Verdicts)
	}
}

func TestEmptyInputs(t *testing.T) {
	var p reconcile.Policy
	var hollow reconcile.Evidence
	testkit.Must(t, json.Unmarshal([]byte(`{"receipt":{},"tx":{},"broadcast":{},"second":{}}`), &hollow))
	for _, e := range []*reconcile.Execution{nil, {}, {Claim: &reconcile.Claim{}}, {Swept: &reconcile.Swept{}}} {
		for _, ev := range []*reconcile.Evidence{nil, {}, &hollow} {
			r := reconcile.Judge(e, ev, p)
			if r.Verdict.State() != reconcile.Undetermined || r.Reason == "" || strings.Contains(r.Reason, "bug") {
				t.Errorf("%+v on %+v is %s: %s", e, ev, r.Verdict, r.Reason)
			}
			found := len(reconcile.Actions(e, ev, p)) + len(reconcile.Effects(e, ev, p))
			if found > 0 || reconcile.Needs(e, ev, p).Tx || reconcile.Delivers(e, ev, p, hash) {
				t.Errorf("%+v on %+v has an action, or lacks its transaction", e, ev)
			}
			if same := reconcile.SameCall(e, ev, p); same != (ev == &hollow) {
				t.Errorf("%+v on %+v: SameCall is %t", e, ev, same)
			}
		}
	}
}
