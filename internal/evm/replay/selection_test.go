package replay_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/testkit"
)

// A cell stores the word that it is called with, or returns it if called with none. It never logs.
func cell() *program.Program {
	const store = 14
	p := program.New().Op(vm.CALLDATASIZE).Push(store).Op(vm.JUMPI)
	p.Push(0).Op(vm.SLOAD).Push0().Op(vm.MSTORE).Return(0, 32)
	return p.Op(vm.JUMPDEST).Push(0).Op(vm.CALLDATALOAD).Push(0).Op(vm.SSTORE)
}

// setting stores a number in a cell.
func setting(p *program.Program, cell common.Address, number int) *program.Program {
	return p.Push(number).Push(0).Op(vm.MSTORE).Call(nil, cell, 0, 0, 32, 0, 0).Op(vm.POP)
}

// reporting logs and returns what some cells hold.
func reporting(cells ...common.Address) *program.Program {
	p := program.New()
	for i, cell := range cells {
		p.StaticCall(nil, cell, 0, 0, 32*i, 32).Op(vm.POP)
	}
	return p.Push(32*len(cells)).Push(0).Op(vm.LOG0).Return(0, 32*len(cells))
}

func deploy(w *stage.World, p *program.Program) common.Address {
	return w.Deploy(stage.Deployer, program.New().ReturnViaCodeCopy(p.Bytes()).Bytes(), "()")
}

// sent has each call made by a wallet of its own.
func sent(w *stage.World, calls ...stage.Call) (txs []*types.Transaction) {
	for i, call := range calls {
		txs = append(txs, w.Tx(w.Wallet(fmt.Sprint("sender ", i)), call, 1))
	}
	return txs
}

func verify(t *testing.T, block *replay.Block, index int) replay.Result {
	t.Helper()
	results, mismatch, err := block.Verify(t.Context(), index)
	if err != nil || mismatch != "" {
		t.Fatalf("#%d: %q, %v", index, mismatch, err)
	}
	return results[0]
}

func TestOnlyWhatATransactionDependsOnIsReplayed(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	used, unused := deploy(w, cell()), deploy(w, cell())
	reader := deploy(w, reporting(used))
	bystander := w.Wallet("bystander")
	txs := sent(w, stage.Call{To: unused, Data: []byte{1}}, stage.Call{To: used, Data: []byte{2}},
		stage.Call{To: reader})
	txs = slices.Insert(txs, 0, w.Tx(bystander, stage.Transfer(w.Token, w.Stranger, 1), 1))
	proxy := testkit.NewProxy(t, w.Node.URL())
	proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var account common.Address
		if c.Param(0, &account) && slices.Contains([]common.Address{unused, w.Token, bystander.Address}, account) {
			t.Errorf("%s was asked of %s", c.Method, account)
		}
		return nil
	}})
	block := load(t, w, proxy.URL, txs...)
	if r := verify(t, block, 3); r.Output[0] != 2 || block.Replayed(3) != 2 {
		t.Errorf("it read %x, in a replay of %d", r.Output, block.Replayed(3))
	}
}

func TestAMismatchWidensTheReplay(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	hidden := deploy(w, cell())
	// Neither its calldata nor its log names the cell.
	writer := deploy(w, setting(program.New(), hidden, 7).Push(0).Push(0).Op(vm.LOG0))
	reader := deploy(w, reporting(hidden))
	block := load(t, w, w.Node.URL(), sent(w, stage.Call{To: writer}, stage.Call{To: reader})...)
	if r := verify(t, block, 1); r.Output[31] != 7 || !slices.Equal(block.Writers(1, r.Run), []int{0}) {
		t.Errorf("it read %x, and the writers are %v", r.Output, block.Writers(1, r.Run))
	}
}

// The reader's receipt does not show this dependency, so the receipt of the one that it depends on must.
func TestAnEarlierTransactionIsCheckedAgainstItsOwnReceipt(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	hidden, shown := deploy(w, cell()), deploy(w, cell())
	writer := deploy(w, setting(program.New(), hidden, 7).Push(0).Push(0).Op(vm.LOG0))
	copying := program.New().StaticCall(nil, hidden, 0, 0, 0, 32).Call(nil, shown, 0, 0, 32, 0, 0)
	copier := deploy(w, copying.Push(32).Push(0).Op(vm.LOG0))
	txs := sent(w, stage.Call{To: writer}, stage.Call{To: copier, Data: shown[:]}, stage.Call{To: shown})
	if r := verify(t, load(t, w, w.Node.URL(), txs...), 2); r.Output[31] != 7 {
		t.Errorf("it read %x", r.Output)
	}
}

func TestAFailedTransactionMayActWithoutAnother(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	taken, prize := deploy(w, cell()), deploy(w, cell())
	// The loser of a race jumps nowhere, and so fails, if the first cell is set.
	racing := program.New().StaticCall(nil, taken, 0, 0, 0, 32).Push(0).Op(vm.MLOAD).Push(0).Op(vm.JUMPI)
	loser := deploy(w, setting(racing, prize, 9))
	reader := deploy(w, reporting(taken, prize))
	txs := sent(w, stage.Call{To: taken, Data: []byte{1}}, stage.Call{To: loser}, stage.Call{To: reader})
	block := load(t, w, w.Node.URL(), txs...)
	if r := verify(t, block, 2); r.Output[63] != 0 || block.Replayed(2) != 2 {
		t.Errorf("in its place it read %x, in a replay of %d", r.Output, block.Replayed(2))
	}
	results, err := block.Run(t.Context(), replay.Experiment{Txs: replay.UpTo(2, 0)})
	testkit.Must(t, err)
	if r := results[0]; r.Output[63] != 9 || !slices.Equal(r.Flipped, []int{1}) {
		t.Errorf("without the winner it read %x, and %v flipped", r.Output, r.Flipped)
	}
}
