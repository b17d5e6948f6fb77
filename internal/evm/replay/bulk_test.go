package replay_test

import (
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/testkit"
)

// slotCount is such that one bulk read holds the slots of one contract, and not of two.
const slotCount = 190

// stageSlots deploys contracts that each log the sum of many slots, and returns a call to each.
func stageSlots(w *stage.World, contracts int) (calls []stage.Call) {
	for range contracts {
		filling, summing := program.New(), program.New().Push(0)
		for slot := range slotCount {
			if slot%20 == 0 {
				filling.Sstore(slot, slot+1)
			}
			summing.Push(slot).Op(vm.SLOAD, vm.ADD)
		}
		summing.Push(0).Op(vm.MSTORE).Push(32).Push(0).Op(vm.LOG0)
		address := w.Deploy(stage.Deployer, filling.ReturnViaCodeCopy(summing.Bytes()).Bytes(), "()")
		calls = append(calls, stage.Call{To: address})
	}
	return calls
}

func TestSlotsAreReadInBulkWhereThatWorks(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	txs := sent(w, stageSlots(w, 4)...)
	w.Mine(txs...)

	type fault = func(honest string) *testkit.Reply
	refusing := func(code int, message string) fault {
		return func(string) *testkit.Reply { return testkit.Refusal(code, message) }
	}
	zeros := func(honest string) *testkit.Reply {
		return testkit.Result(`"0x` + strings.Repeat("0", len(honest)-5) + `1"`)
	}
	// Each step reads balances and then slots. The first step is the proof, and the second has two reads of slots.
	for name, c := range map[string]struct {
		fault fault
		// honest is how many bulk reads come before the fault.
		honest int
		// bulk is how many are made, and single for how many contracts the slots are asked for one by one.
		bulk, single int
	}{
		"honest":             {bulk: 7, single: 1},
		"no eth_call":        {fault: refusing(-32601, "the method does not exist"), bulk: 1, single: 4},
		"no third parameter": {fault: refusing(-32602, "too many arguments, want at most 2"), bulk: 1, single: 4},
		"always busy":        {fault: refusing(-32603, "internal error"), bulk: 3, single: 4},
		"override ignored": {
			fault: func(string) *testkit.Reply { return testkit.Result(`"0x"`) }, bulk: 1, single: 4,
		},
		"wrong balances":  {fault: zeros, bulk: 1, single: 4},
		"storage cleared": {fault: zeros, honest: 1, bulk: 2, single: 4},
		"stops working":   {fault: refusing(-32000, "out of gas"), honest: 2, bulk: 3, single: 4},
	} {
		t.Run(name, func(t *testing.T) {
			proxy := testkit.NewProxy(t, w.Node.URL())
			asked := 0
			proxy.Set(testkit.Faults{Call: func(call testkit.Call, reply *testkit.Reply) *testkit.Reply {
				if call.Method != "eth_call" || c.fault == nil {
					return nil
				}
				asked++
				if asked <= c.honest {
					return nil
				}
				return c.fault(string(reply.Result))
			}})
			client := newClient(t, proxy.URL)
			// What an endpoint has shown lasts from one loaded block to the next.
			verify(t, loadMined(t, w, client, txs[0], nil), 0)
			block := loadMined(t, w, client, txs[0], nil)
			results, err := block.Run(t.Context(), replay.Experiment{Txs: []int{1}}, replay.Experiment{Txs: []int{2}})
			testkit.Must(t, err)
			for i, r := range results {
				if differs := r.Differs(block.Receipts[1+i]); differs != "" {
					t.Error(differs)
				}
			}
			verify(t, block, 3)
			counts := proxy.Counts()
			single := counts["eth_getStorageAt"] / slotCount
			if counts["eth_call"] != c.bulk || single != c.single {
				t.Errorf("want %d bulk reads and the slots of %d contracts, got %v", c.bulk, c.single, counts)
			}
		})
	}
}
