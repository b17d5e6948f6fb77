package replay_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

func load(t *testing.T, w *stage.World, url string, txs ...*types.Transaction) *replay.Block {
	w.Mine(txs...)
	return loadMined(t, w, newClient(t, url), txs[0], nil)
}

func newClient(t *testing.T, url string) *rpc.Client {
	client, err := rpc.New(url, rpc.Options{})
	testkit.Must(t, err)
	return client
}

func loadMined(t *testing.T, w *stage.World, c *rpc.Client, tx *types.Transaction, cache replay.Cache) *replay.Block {
	var receipt *chains.Receipt
	w.Do(rpc.GetReceipt(&receipt, tx.Hash()))
	testkit.Must(t, w.Err())
	block, err := replay.Load(t.Context(), c, w.ChainID, receipt, cache)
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
	block := load(t, w, w.Node.URL(), w.Tx(a, beacon, 1), w.Tx(b, parent, 1),
		w.Tx(stage.Relayer, w.Sponsored(c, stage.Transfer(w.Token, a.Address, 1)), 1))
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
		w.Tx(payer, stage.Transfer(w.Token, middle.Address, 5), 1), w.Tx(middle, stage.Transfer(w.Token, w.Stranger, 5),
			1), w.Tx(apart, stage.Approve(w.Quiet, w.Stranger, 1), 1),
	}
	block := load(t, w, proxy.URL, txs...)
	results, err := block.Run(t.Context(), replay.Experiment{Txs: []int{0}}, replay.Experiment{Txs: []int{1}},
		replay.Experiment{Txs: []int{0, 1}}, replay.Experiment{Txs: []int{1, 2}})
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
	for index, want := range map[int][]int{1: {0}, 2: nil} {
		results, mismatch, err := block.Verify(t.Context(), index)
		testkit.Must(t, err)
		if writers := block.Writers(index, results[0].Run); mismatch != "" || !slices.Equal(writers, want) {
			t.Errorf("#%d: %q, with the writers %v", index, mismatch, writers)
		}
	}
}

type memoryCache map[common.Hash][]byte

func (c memoryCache) LoadState(block common.Hash) ([]byte, error) { return c[block], nil }

func (c memoryCache) SaveState(block common.Hash, state []byte) error {
	c[block] = state
	return nil
}

func TestStateThatAnEarlierReleaseCachedIsUsed(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	address := deploy(w, cell())
	tx := sent(w, stage.Call{To: address})[0]
	w.Mine(tx)
	client := newClient(t, w.Node.URL())
	// The chain has neither this code nor this slot's value.
	code := program.New().Push(0).Op(vm.SLOAD).Push(0).Op(vm.MSTORE).Return(31, 1).Hex()
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err := fmt.Fprintf(zipper, `{"accounts":{"%s":{"balance":5,"nonce":1,"code":"0x%s"}},`+
		`"words":[{"kind":2,"address":"%[1]s","slot":"%[3]s","value":"%s"}]}`,
		address, code, common.Hash{}, common.Hash{31: 9})
	testkit.Must(t, errors.Join(err, zipper.Close()))
	cache := memoryCache{loadMined(t, w, client, tx, nil).Hash: packed.Bytes()}
	results, err := loadMined(t, w, client, tx, cache).Run(t.Context(), replay.Experiment{Txs: []int{0}})
	testkit.Must(t, err)
	if !bytes.Equal(results[0].Output, []byte{9}) {
		t.Errorf("it returned %x", results[0].Output)
	}
}
