package reconcile

import (
	"math/big"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
)

func wholeResult(verdict Verdict, effects ...string) *Result {
	return &Result{Verdict: verdict, Landed: common.Hash{1}, Block: 9, Particulars: &Particulars{
		Reason:      "why",
		Claimed:     "sent 5",
		Explanation: &Explanation{Chain: "succeeded", Revert: "too low", Evidence: []Fact{{"receipt", "status 1"}}},
		ActionFacts: &actionFacts{Paths: []string{"0/a/"}, Effects: effects, TookEffect: true},
	}}
}

func TestBrief(t *testing.T) {
	var b Briefer
	whole := wholeResult(Confirmed, "log 0")
	r := b.Brief(&Execution{}, whole)
	if r.Reason != "why" || r.Revert != "too low" || !r.TookEffect() || r.Chain != "" || r.Evidence != nil {
		t.Errorf("the brief result has %+v and %+v", r.Particulars, r.Explanation)
	}
	if len(whole.Evidence) != 1 {
		t.Error("the whole result was changed")
	}
	if r := b.Brief(&Execution{}, wholeResult(Unchecked)); len(r.Evidence) != 1 {
		t.Error("an unchecked result lost its evidence")
	}
}

func TestOutline(t *testing.T) {
	var b Briefer
	r := b.Outline(wholeResult(Confirmed, "log 0"))
	if r.Verdict != Confirmed || r.Block != 9 || r.Reason != "" || r.Revert != "" {
		t.Errorf("the outline is %+v with %+v", r, r.Particulars)
	}
	if !r.Claims(r.Landed.Hex()+"log 0") || !Covers([]*Result{r}, "0/a/") || Covers([]*Result{r}, "0/b/") {
		t.Error("Claims or Covers cannot read the outline")
	}
	cancelled := wholeResult(Confirmed)
	cancelled.CancelledBy = common.Hash{2}
	for _, whole := range []*Result{wholeResult(Unchecked), wholeResult(Confirmed, "log 0", "log 1"), cancelled} {
		if b.Outline(whole) != nil {
			t.Errorf("%+v needs more than an outline", whole.Particulars)
		}
	}
}

func TestLinkable(t *testing.T) {
	claim := &Claim{Kind: NativeTransfer, Amount: big.NewInt(5)}
	start := time.Date(2026, 12, 1, 0, 59, 0, 0, time.UTC)
	var cases []Case
	var want []int
	add := func(linkable bool, e Execution, r Result) {
		if linkable {
			want = append(want, len(cases))
		}
		cases = append(cases, Case{&e, &r})
	}
	add(false, Execution{TxHash: common.Hash{1}, Intent: "alone"}, Result{Landed: common.Hash{1}})
	add(true, Execution{TxHash: common.Hash{2}}, Result{Landed: common.Hash{2}})
	add(true, Execution{TxHash: common.Hash{3}}, Result{Landed: common.Hash{2}})
	add(false, Execution{TxHash: common.Hash{1}, Swept: &Swept{}}, Result{})
	add(true, Execution{Attempt: 1}, Result{})
	for range 2 {
		add(false, Execution{}, Result{})
		add(true, Execution{Intent: "shared"}, Result{})
		add(true, Execution{Claim: claim}, Result{})
	}
	add(true, Execution{}, Result{Verdict: FalseNegative, BlockTime: start})
	add(true, Execution{}, Result{BlockTime: start.Add(time.Hour)})
	add(false, Execution{}, Result{BlockTime: start.Add(3 * time.Hour)})
	if got := Linkable(cases); !slices.Equal(got, want) {
		t.Errorf("%v, want %v", got, want)
	}
}
