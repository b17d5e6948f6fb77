package replay_test

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

func load(t *testing.T, w *stage.World, url string, txs ...*types.Transaction) *replay.Block {
	w.Mine(txs...)
	var receipt *chains.Receipt
	w.Do(rpc.GetReceipt(&receipt, txs[0].Hash()))
	testkit.Must(t, w.Err())
	client, err := rpc.New(url, rpc.Options{})
	testkit.Must(t, err)
	block, err := replay.Load(t.Context(), client, w.ChainID, receipt, nil)
	testkit.Must(t, err)
	return block
}

func TestSystemCallsAndEveryTypeReplay(t *testing.T) {
	// It borrows mainnet's id, and its rules must be inferred all the same.
	w, _ := testkit.World(t, 1)
	a, b, c := w.Wallet("a"), w.Wallet("b"), w.Wallet("c")
	// Each succeeds only if the block first wrote its own beacon root, or its parent's hash.
	beacon := stage.Call{To: params.BeaconRootsAddress, Data: common.BigToHash(big.NewInt(w.Clock.Unix())).Bytes()}
	parent := stage.Call{To: params.HistoryStorageAddress, Data: common.BigToHash(big.NewInt(7)).Bytes()}
	block := load(t, w, w.Node.URL(), w.Tx(a, beacon, 1), w.Tx(b, parent, 1), w.Tx(stage.Relayer, w.Sponsored(c, stage.Transfer(w.Token, a.Address, 1)), 1))
	for i := range block.Txs {
		results, mismatch, err := block.Verify(t.Context(), i)
		if err != nil || mismatch != "" || !results[0].Succeeded {
			t.Errorf("transaction %d: %q, %v", i, mismatch, err)
		}
		if i == 1 && common.BytesToHash(results[0].Output) != block.ParentHash {
			t.Errorf("block %d reads its parent's hash as %x", block.Number, results[0].Output)
		}
	}
}

func TestUnknownStateVoidsOnlyWhatNeedsIt(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	payer, middle, apart := w.Wallet("payer"), stage.NewWallet("middle"), w.Wallet("apart")
	w.Must(stage.Deployer, stage.Call{To: middle.Address, Value: 5000 * stage.Milli})
	proxy := testkit.NewProxy(t, w.Node.URL())
	proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if account := new(common.Address); c.Param(0, account) && *account == payer.Address {
			return testkit.Refusal(-32000, "missing trie node")
		}
		return nil
	}})
	txs := []*types.Transaction{
		w.Tx(payer, stage.Transfer(w.Token, middle.Address, 5), 1), w.Tx(middle, stage.Transfer(w.Token, w.Stranger, 5), 1), w.Tx(apart, stage.Approve(w.Quiet, w.Stranger, 1), 1),
	}
	block := load(t, w, proxy.URL, txs...)
	results, err := block.Run(t.Context(), replay.Experiment{Txs: []int{0}}, replay.Experiment{Txs: []int{1}}, replay.Experiment{Txs: []int{0, 1}}, replay.Experiment{Txs: []int{1, 2}})
	testkit.Must(t, err)
	var unknown []bool
	for _, r := range results {
		unknown = append(unknown, strings.Contains(r.Unknown, "missing trie node"))
	}
	// The payer's run is unknown, and so is whatever follows it.
	if !slices.Equal(unknown, []bool{true, false, true, false}) || results[1].Succeeded {
		t.Errorf("unknown: %v", unknown)
	}

	proxy.Set(testkit.Faults{})
	for i, tx := range txs {
		txs[i] = w.Tx([]stage.Wallet{payer, middle, apart}[i], stage.Call{To: *tx.To(), Data: tx.Data()}, 1)
	}
	block = load(t, w, proxy.URL, txs...)
	results, mismatch, err := block.Verify(t.Context(), 2)
	if err != nil || mismatch != "" || !slices.Equal(block.Writers(1, block.Real(1)), []int{0}) || len(block.Writers(2, results[0].Run)) > 0 {
		t.Errorf("%q, %v; writers %v and %v", mismatch, err, block.Writers(1, block.Real(1)), block.Writers(2, results[0].Run))
	}
}
