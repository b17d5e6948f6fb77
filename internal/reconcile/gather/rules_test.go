package gather

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/reconcile"
)

// These tests need no node. The engine's tests run the gatherer on a real one.

var policy = reconcile.Policy{Agents: []common.Address{{1}}}

// minedFinding is a plain success of the agent's, in a final block.
func minedFinding(change func(*reconcile.Evidence)) Finding {
	e := &reconcile.Execution{Status: reconcile.StatusSuccess, TxHash: common.Hash{9}}
	ev := &reconcile.Evidence{
		Endpoint: "a",
		Receipt: &chains.Receipt{
			TxHash: e.TxHash, BlockNumber: 5, From: policy.Agents[0], To: &common.Address{2}, Status: new(uint64(1)),
		},
		Finality:  reconcile.Finalized,
		Validated: true,
	}
	change(ev)
	return NewFinding(Question{Execution: e}, ev, 1, policy)
}

func TestWhatIsSettled(t *testing.T) {
	answer := func(a reconcile.Answer) func(*reconcile.Evidence) {
		return func(ev *reconcile.Evidence) { ev.Answers = map[string]reconcile.Answer{"q": a} }
	}
	soughtInVain := func(key string) func(*reconcile.Evidence) {
		return func(ev *reconcile.Evidence) { *ev = reconcile.Evidence{Exhausted: true, Trusted: key} }
	}
	for name, c := range map[string]struct {
		change  func(*reconcile.Evidence)
		settled bool
	}{
		"final":          {func(*reconcile.Evidence) {}, true},
		"only safe":      {func(ev *reconcile.Evidence) { ev.Finality = reconcile.Safe }, false},
		"an old success": {func(ev *reconcile.Evidence) { ev.Validated = false }, true},
		"no calldata":    {func(ev *reconcile.Evidence) { ev.NoTx = true }, false},
		"a second endpoint was down": {
			func(ev *reconcile.Evidence) { ev.Second = &reconcile.Evidence{Outage: "down"} }, false,
		},
		"a second endpoint disagrees": {func(ev *reconcile.Evidence) { ev.Second = &reconcile.Evidence{} }, false},
		"searched for with other trust": {
			func(ev *reconcile.Evidence) { ev.Route, ev.Trusted = reconcile.ByNonce, "other" }, false,
		},
		"found by an earlier release":   {func(ev *reconcile.Evidence) { ev.Route = reconcile.ByNonce }, true},
		"sought in vain":                {soughtInVain(SearchKey(policy.Trust)), true},
		"sought by an earlier release":  {soughtInVain(TrustKey(policy.Trust)), false},
		"a stand-in for its hash":       {func(ev *reconcile.Evidence) { ev.Route = reconcile.ByClaim }, false},
		"wording that got no answer":    {answer(reconcile.Answer{Refused: true}), false},
		"wording that was refused":      {answer(reconcile.Answer{Refused: true, RefusedBy: "a"}), true},
		"code that no endpoint can run": {answer(reconcile.Answer{Refused: true, Unsupported: "Stylus"}), true},
		"an answer from later state":    {answer(reconcile.Answer{FromLatest: true}), false},
	} {
		if got := Settled(minedFinding(c.change), policy); got != c.settled {
			t.Errorf("%s: settled is %t", name, got)
		}
	}
}

func TestFailoverKeepsTheFindingThatSaysMost(t *testing.T) {
	findings := map[string]Finding{
		"down":    minedFinding(func(ev *reconcile.Evidence) { *ev = reconcile.Evidence{Outage: "down"} }),
		"blind":   minedFinding(func(ev *reconcile.Evidence) { *ev = reconcile.Evidence{Blind: "pruned"} }),
		"absent":  minedFinding(func(ev *reconcile.Evidence) { *ev = reconcile.Evidence{} }),
		"partial": minedFinding(func(ev *reconcile.Evidence) { ev.NoTx = true }),
		"whole":   minedFinding(func(*reconcile.Evidence) {}),
	}
	e := findings["whole"].Execution
	for endpoints, want := range map[string]string{
		"whole down": "whole", "absent whole": "absent", "down blind down": "blind",
		"blind absent whole": "absent", "partial absent down": "partial", "partial absent whole": "whole",
	} {
		var f failover
		names := strings.Fields(endpoints)
		for i, name := range names {
			next := findings[name]
			next.Execution = e
			best, isAnswer := f.offer(next, policy, i == len(names)-1)
			if isAnswer && best.Evidence != findings[want].Evidence {
				t.Errorf("%s: the answer is not %s", endpoints, want)
			}
			if isAnswer == f.isOpen(next.Question) {
				t.Errorf("%s: after %s it is both answered and open, or neither", endpoints, name)
			}
			if isAnswer {
				break
			}
		}
	}
}

func TestTrustKeyIgnoresOrderAndTellsKindsApart(t *testing.T) {
	a, b := common.Address{1}, common.Address{2}
	stations := TrustKey(reconcile.Trust{Stations: []common.Address{a, b}})
	if stations != TrustKey(reconcile.Trust{Stations: []common.Address{b, a}}) {
		t.Error("the order matters")
	}
	if stations == TrustKey(reconcile.Trust{Forwarders: []common.Address{a, b}}) || TrustKey(reconcile.Trust{}) != "" {
		t.Error("other settings have the same key")
	}
}

func TestAFindIsReassignedToTheExecutionThatNamesIt(t *testing.T) {
	finder := PeerOf(minedFinding(func(ev *reconcile.Evidence) { ev.Route = reconcile.ByClaim }))
	finder.Execution = &reconcile.Execution{ID: "hashless"}
	other := Peer{Execution: &reconcile.Execution{ID: "other", TxHash: common.Hash{8}}}
	peers := slices.Values([]*Peer{&finder, &other})
	if len(Reassigned(peers, reconcile.Policy{})) > 0 {
		t.Error("it is reassigned to an execution with another hash")
	}
	other.Execution.TxHash = finder.Result.Landed
	if !Reassigned(peers, reconcile.Policy{})[finder.Execution] {
		t.Error("it is not reassigned")
	}
}

func TestCohortsShareAWindow(t *testing.T) {
	var items []*item
	for _, minute := range []int64{25, 0, 10, 11} {
		items = append(items, &item{Question: Question{Execution: &reconcile.Execution{Time: time.Unix(60*minute, 0)}}})
	}
	var sizes []int
	for _, cohort := range cohorts(items) {
		sizes = append(sizes, len(cohort))
	}
	if !slices.Equal(sizes, []int{2, 1, 1}) {
		t.Errorf("the cohorts have %v", sizes)
	}
}
