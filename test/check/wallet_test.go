package check

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// stageWallet mines a block a second, each with one transaction, of which some are the wallet's actions, of every kind.
func stageWallet(t *testing.T, w *stage.World, actions, blocks int) (wallet stage.Wallet, own []string) {
	wallet, other, random := w.Wallet("agent"), w.Wallet("other"), rand.New(rand.NewPCG(8, 8))
	w.Step = time.Second
	slots := random.Perm(blocks)[:actions]
	for i := range blocks {
		token := stage.Transfer(w.Token, w.Stranger, uint64(i+1))
		ether := stage.Call{To: stage.Rival.Address, Value: uint64(i + 1)}
		if !slices.Contains(slots, i) {
			// Being paid is no action.
			w.Send(other, []stage.Call{
				token, ether, token, stage.Transfer(w.Token, wallet.Address, 1), {To: wallet.Address, Value: 1},
			}[i%5])
			continue
		}
		own = append(own, []func() common.Hash{
			func() common.Hash { return w.Send(wallet, token) },
			func() common.Hash { return w.Send(wallet, ether) },
			func() common.Hash { return w.Send(stage.Relayer, w.Sponsored(wallet, token)) },
			func() common.Hash { return w.Send(stage.Relayer, w.Sponsored(wallet, ether)) },
			func() common.Hash { return w.Send(wallet, stage.Transfer(w.Token, w.Stranger, 2*stage.Holdings)) },
			func() common.Hash { return w.Send(stage.Relayer, stage.Forward(w.Request(w.Forwarder, wallet, token))) },
			func() common.Hash {
				return w.Send(stage.Relayer,
					w.AuthorizedTransfer(w.Token, stage.TokenName, wallet, w.Stranger, uint64(i+1)))
			},
			func() common.Hash { return w.Send(wallet, stage.Approve(w.Token, w.Stranger, uint64(i+1))) },
		}[len(own)%8]().Hex())
	}
	testkit.Must(t, w.Err())
	return wallet, own
}

// findWallet wants every action and no other, with and without a cap on log ranges, from at most so many whole blocks.
func findWallet(t *testing.T, w *stage.World, wallet stage.Wallet, own []string, logRange uint64, mostBlocks int) {
	for _, limit := range []uint64{0, logRange} {
		proxy, whole := testkit.NewProxy(t, w.Node.URL()), 0
		proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			var span struct{ FromBlock, ToBlock hexutil.Uint64 }
			var withTxs bool
			if c.Method == "eth_getBlockByNumber" && c.Param(1, &withTxs) && withTxs {
				whole++
			} else if c.Method == "eth_getLogs" && c.Param(0, &span) && limit > 0 &&
				uint64(span.ToBlock-span.FromBlock) >= limit {
				return testkit.Refusal(-32005, fmt.Sprintf("block range exceeds the limit of %d", limit))
			}
			return nil
		}})
		got := harness.NewOperator(t).Report(wallet.Address.Hex(), "--since", "24h", "--rpc", proxy.URL)
		var found []string
		for _, e := range got.Executions {
			found = append(found, e.TxHash)
		}
		counts, calls := proxy.Counts(), 0
		for n := range maps.Values(counts) {
			calls += n
		}
		t.Logf("with a cap of %d: %d calls, %d blocks read whole: %v", limit, calls, whole, counts)
		if !slices.Equal(found, own) || got.Summary.Verdicts["observed"] != len(own) || got.Code != 0 ||
			whole > mostBlocks {
			t.Errorf("with a cap of %d: exit %d, %d of %d found, from %d whole blocks: %v", limit, got.Code, len(found),
				len(own), whole, got.Summary.Verdicts)
		}
	}
}

func TestAWalletAlone(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	wallet, own := stageWallet(t, w, 24, 120)
	findWallet(t, w, wallet, own, 25, len(own)/2)

	o, address := harness.NewOperator(t).With("RECKON_RPC="+w.Node.URL()), wallet.Address.Hex()
	screen := o.Console(80, 24, address)
	screen.Await("24 observed", "blocks 1 to", "To start a record from these rows: reckon export")
	own = append(own, w.Must(wallet, stage.Call{To: stage.Rival.Address, Value: 7}).Hex())
	screen.Await("25 observed")
	screen.Quit()

	// What it did becomes a record that the chain bears out, failures too, and that lacks nothing.
	o.Exits(0, "export", address, "--out", "agent.jsonl")
	got := harness.NewOperator(t).Check(o.Home+"/agent.jsonl", w.Node.URL(), "--sweep")
	if got.Summary.Verdicts["confirmed"] != len(own) || got.Summary.Total != len(own) {
		t.Errorf("the record gives %v", got.Summary.Verdicts)
	}
	harness.WantText(t, o.Exits(0, "export", "--agent", address, "--since", "3h"), own[0])

	harness.WantText(t, o.Exits(2, address[:41]), "has 39 hex digits")
	harness.WantText(t, harness.NewOperator(t).Exits(2, address), "pass --rpc URL")
	harness.WantText(t,
		o.Exits(3, "export", address, "--rpc", harness.ClosedPort(t), "--out", "again.jsonl"), "did not finish")
	o.Exits(0, "export", address, "--out", "again.jsonl")
	harness.WantText(t, o.Exits(0, "report", address, own[0]), "# observed")
	o.Exits(0, "check", address, "--max-age", "1d")
	harness.WantText(t, o.Exits(1, "check", stage.NewWallet("idle").Address.Hex(), "--max-age", "1d"), "silent")
}

func TestAWalletOnAnEndpointWithLittleHistory(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	wallet, _ := stageWallet(t, w, 8, 40)
	proxy := testkit.NewProxy(t, w.Node.URL())
	proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var number hexutil.Uint64
		if c.Method == "eth_getBlockByNumber" && c.Param(0, &number) && number < 30 {
			return testkit.Result("null")
		}
		return nil
	}})
	screen := harness.NewOperator(t).Console(120, 40, wallet.Address.Hex(), "--since", "7d", "--rpc", proxy.URL)
	screen.Await("only the last", "blocks 30 to", "the endpoint has no earlier ones", "--since 7d --out")
	screen.Quit()
}
