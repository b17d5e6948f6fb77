package replay

import (
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/reckon/reckon/internal/evm/chains"
)

var (
	alice    = common.Address{0xa1}
	bob      = common.Address{0xb0}
	contract = common.Address{0xc0}
)

// A sketch is a block that no endpoint serves. Every account that it does not name is empty.
type sketch struct {
	chainID    uint64
	difficulty int64
	code       []byte
	storage    map[key]common.Hash
	edit       func(*Block)
}

func payment(from, to common.Address, value int64) *Tx {
	return &Tx{Tx: chains.Tx{From: from, To: &to, Gas: 1_000_000, Value: big.NewInt(value)}, GasPrice: big.NewInt(3)}
}

func (s sketch) block(txs ...*Tx) *Block {
	b := &Block{Txs: txs}
	b.Number = 1000
	b.ParentHash = common.Hash{0x99}
	b.BaseFee = big.NewInt(1)
	b.Difficulty.SetInt64(s.difficulty)
	for range txs {
		b.Receipts = append(b.Receipts, &chains.Receipt{})
	}
	if s.edit != nil {
		s.edit(b)
	}
	b.prepare(s.chainID)
	b.base.setAccount(alice, big.NewInt(1e9), 0, nil)
	b.base.setAccount(bob, big.NewInt(1e9), 0, nil)
	b.base.setAccount(contract, nil, 1, s.code)
	b.base.setAccount(arbOSAccount, nil, 1, nil)
	maps.Copy(b.base.words, s.storage)
	return b
}

// run takes whatever is missing to be empty.
func run(b *Block, txs ...int) Result {
	real := &trial{txs: UpTo(len(b.Txs) - 1), isReal: true}
	studied := &trial{txs: txs}
	for {
		b.attempt(real)
		b.attempt(studied)
		missing := append(real.missing, studied.missing...)
		if len(missing) == 0 {
			return studied.result
		}
		for _, k := range missing {
			b.base.words[k], _ = newWorld(b.base).value(k)
		}
	}
}

func (s sketch) call() Result { return run(s.block(payment(alice, contract, 0)), 0) }

// returning ends a program by returning the top of its stack. It uses PUSH0, which London lacks.
func returning(p *program.Program) []byte {
	return p.Op(vm.PUSH0, vm.MSTORE).Push(32).Op(vm.PUSH0, vm.RETURN).Bytes()
}

// onNitro makes a block one of ArbOS 51.
func onNitro(b *Block) {
	b.L1Number = new(uint64(77))
	b.MixHash[23] = 51
}

func withCancunFields(b *Block) { b.ExcessBlobGas = new(uint64) }

func TestWhatAContractSeesOfItsChain(t *testing.T) {
	op := func(ops ...vm.OpCode) []byte { return returning(program.New().Op(ops...)) }
	blockHash := func(n int) []byte { return returning(program.New().Push(n).Op(vm.BLOCKHASH)) }
	recorded := map[key]common.Hash{
		{slotKey, arbOSAccount, arbOSSlot(blockHashSpace, wordOf(0))}:  wordOf(76),
		{slotKey, arbOSAccount, arbOSSlot(blockHashSpace, wordOf(71))}: {0x70},
	}
	for name, c := range map[string]struct {
		sketch
		want common.Hash
	}{
		"Polygon's difficulty": {sketch{chainID: 137, difficulty: 22, code: op(vm.PREVRANDAO)}, wordOf(22)},
		"Avalanche's difficulty": {
			sketch{chainID: 43114, difficulty: 1, code: op(vm.PREVRANDAO), edit: withCancunFields}, wordOf(1),
		},
		"BSC's difficulty": {
			sketch{chainID: 56, difficulty: 2, code: op(vm.PREVRANDAO), edit: withCancunFields}, wordOf(2),
		},
		"an unknown chain's": {sketch{chainID: 9999, difficulty: 2, code: op(vm.PREVRANDAO)}, wordOf(2)},
		"L1's number": {
			sketch{chainID: 9999, difficulty: 1, code: op(vm.NUMBER), edit: onNitro}, wordOf(77),
		},
		"no tip": {
			sketch{chainID: 42161, difficulty: 1, code: op(vm.GASPRICE), edit: onNitro}, wordOf(1),
		},
		"a recorded L1 hash": {sketch{
			chainID: 42161, difficulty: 1, code: blockHash(70), storage: recorded, edit: onNitro,
		}, common.Hash{0x70}},
		"the newest L1 hash": {sketch{
			chainID: 42161, difficulty: 1, code: blockHash(76), storage: recorded, edit: onNitro,
		}, common.Hash{0x99}},
		"the balance after the L1 fee": {sketch{chainID: 8453, code: op(vm.ORIGIN, vm.BALANCE), edit: func(b *Block) {
			withCancunFields(b)
			b.Receipts[0].L1Fee = big.NewInt(500)
		}}, wordOf(1e9 - 3*1_000_000 - 500)},
	} {
		if r := c.call(); common.BytesToHash(r.Output) != c.want {
			t.Errorf("%s: got %x %s, want %x", name, r.Output, r.Failure, c.want)
		}
	}
}

func TestGasByFamily(t *testing.T) {
	clearing := sketch{chainID: 56, difficulty: 1, code: program.New().Sstore(0, 0).Bytes(), edit: withCancunFields}
	clearing.storage = map[key]common.Hash{{slotKey, contract, common.Hash{}}: {1}}
	refunded := clearing.call().GasUsed
	clearing.chainID = 43114
	if got := clearing.call().GasUsed; got != refunded+4800 {
		t.Errorf("clearing a slot takes %d on Avalanche, and %d with the refund", got, refunded)
	}

	p256 := sketch{chainID: 8453, edit: withCancunFields}.block(payment(alice, p256Address, 0))
	if got := run(p256, 0).GasUsed; got != 21000+3450 {
		t.Errorf("P-256 takes %d on Base", got)
	}

	wordy := payment(alice, bob, 0)
	wordy.Input = slices.Repeat([]byte{1}, 1000)
	if got := run(sketch{chainID: 42161, difficulty: 1, edit: onNitro}.block(wordy), 0).GasUsed; got != 21000+16*1000 {
		t.Errorf("calldata takes %d on Arbitrum, which has no floor", got)
	}
}

func TestPolygonsLogsQuoteEachOrdersOwnBalances(t *testing.T) {
	b := sketch{chainID: 137, difficulty: 1}.block(payment(alice, contract, 5), payment(bob, contract, 7))
	for _, c := range []struct {
		order                []int
		contractHad, tipsHad uint64
	}{{[]int{1}, 0, 0}, {[]int{0, 1}, 5, 2 * 21000}} {
		logs := run(b, c.order...).Logs
		if len(logs) != 2 || common.Hash(logs[0].Data[64:]) != wordOf(c.contractHad) ||
			common.Hash(logs[1].Data[64:]) != wordOf(c.tipsHad) {
			t.Errorf("in the order %v: %x", c.order, logs)
		}
	}
	if _, read := b.Real(1).reads[key{kind: balanceKey, address: b.Coinbase}]; read {
		t.Error("it depends on the tips before it")
	}
}

func TestWhatCannotBeRunIsNamed(t *testing.T) {
	tempo := payment(alice, bob, 0)
	tempo.Type = 0x76
	for want, b := range map[string]*Block{
		"a Stylus program": sketch{
			chainID: 42161, difficulty: 1, code: []byte{0xef, 0xf0, 0}, edit: onNitro,
		}.block(payment(alice, contract, 0)),
		"0xc000…0000, a precompile of": sketch{chainID: 8453, code: []byte{0xef}}.block(payment(alice, contract, 0)),
		"ArbGasInfo": sketch{chainID: 42161, difficulty: 1, edit: onNitro}.block(payment(alice,
			common.Address{19: 0x6c}, 0)),
		"the B20 factory": sketch{chainID: 8453}.block(payment(alice, common.Address{0xb2, 0x0f}, 0)),
		"is of type 0x76": sketch{chainID: 4217}.block(tempo),
	} {
		if r := run(b, 0); !r.Unsupported || !strings.Contains(r.Unknown, want) {
			t.Errorf("got %q, want %q", r.Unknown, want)
		}
	}
}

func TestAPanicVoidsOneRun(t *testing.T) {
	// No node makes a deposit with no recipient.
	broken := payment(alice, bob, 1)
	broken.Type, broken.To = chains.NitroDepositTx, nil
	b := sketch{chainID: 42161, difficulty: 1, edit: onNitro}.block(broken, payment(alice, bob, 1))
	if r := run(b, 0); !r.Unsupported || !strings.Contains(r.Unknown, "makes reckon's EVM fail (runtime error") {
		t.Errorf("got %q", r.Unknown)
	}
	if r := run(b, 0, 1); r.Unknown != "" || !r.Succeeded {
		t.Errorf("the next one: %q, %q", r.Unknown, r.Failure)
	}
}
