package wallets

import (
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// refusingLogs is an endpoint that turns some log queries away with a message.
func (s *scene) refusingLogs(t *testing.T, message string, refuses func(filter map[string]any) bool) string {
	provider := testkit.NewProxy(t, s.Node.URL())
	provider.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
		var filter map[string]any
		if call.Method == "eth_getLogs" && call.Param(0, &filter) && refuses(filter) {
			return testkit.Refusal(-32701, message)
		}
		return reply
	}})
	return provider.URL
}

func TestAnEndpointThatSearchesOnlyNamedTokensStillShowsWhatCameAndWent(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	customer := s.Wallet("customer")
	s.approveAll(s.thief.Address)
	// Both are in one block and leave the balance as it was, so only their logs show them.
	income := s.Tx(customer, stage.Transfer(s.Token, s.agent.Address, 9), 2)
	takeIt := stage.To(s.Token, "transferFrom(address,address,uint256)", s.agent.Address, s.thief.Address, 9)
	theft := s.Tx(s.thief, takeIt, 1)
	s.Mine(income, theft)
	last := s.do(stage.Transfer(s.Token, s.Stranger, 1))
	url := s.refusingLogs(t, "Please specify an address in your request", func(filter map[string]any) bool {
		return filter["address"] == nil
	})

	b, _ := statementOf(t, harness.NewOperator(t), testkit.Record(t, s.lines...), "--rpc", url)
	var hashes []string
	for _, m := range b.Wallets[0].Movements {
		if m.Asset != "native" {
			hashes = append(hashes, m.TxHash)
		}
	}
	if want := []string{income.Hash().Hex(), theft.Hash().Hex(), last.TxHash.Hex()}; !slices.Equal(hashes, want) {
		t.Errorf("the token moved in %v, want %v", hashes, want)
	}
}

func TestAMeteredSearchOfManyBlocksStopsAndSaysSo(t *testing.T) {
	t.Parallel()
	s := newScene(t)
	record := testkit.Record(t, s.do(stage.Transfer(s.Token, s.Stranger, 1)))
	// Ether that comes in leaves no log, so each block has to be found by the balance.
	for range 130 {
		s.Must(s.thief, stage.Call{To: s.agent.Address, Value: 1})
	}
	o, args := harness.NewOperator(t).With("RECKON_METERED=1"), []string{record, "--rpc", s.Node.URL()}
	b, code := statementOf(t, o, args...)
	gaps := b.Wallets[0].Gaps
	if code != 3 || len(gaps) != 1 || !strings.Contains(gaps[0].Reason, "--thorough goes on") {
		t.Errorf("exit %d, with the gaps %v", code, gaps)
	}
	b, code = statementOf(t, o, append(args, "--thorough")...)
	if code != 0 || len(b.Wallets[0].Movements) != 132 {
		t.Errorf("exit %d, with %d movements", code, len(b.Wallets[0].Movements))
	}
}
