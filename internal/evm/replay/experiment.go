package replay

import (
	"context"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// systemCalls stands, as an index, for what the block does before its transactions.
const systemCalls = -1

// A View is a call that changes nothing.
type View struct {
	To   common.Address
	Data []byte
}

// An Experiment runs some of the block's transactions, on its parent's state and under its own header.
type Experiment struct {
	// Txs are indexes, in the order to run them. The last is the one that is studied,
	// and those that it does not depend on are skipped.
	Txs []int
	// Views are made just before and just after that one, or with no Txs once.
	Views []View
	// Input, unless nil, replaces the calldata of that one.
	Input []byte
}

// A Result is what became of an experiment's last transaction.
type Result struct {
	*Run
	// Unknown says which state was lacking, or what could not be run. If it is set, the run shows nothing.
	Unknown string
	// Unsupported is set in the second case, in which no other endpoint would do better.
	Unsupported bool
	// Flipped lists the earlier transactions that failed here and not in the block, or the reverse.
	Flipped []int
	// Before and After answer the views: nil where one failed, or lacked state.
	Before, After [][]byte
}

// UpTo is the block's own order, through a transaction, less some others.
func UpTo(last int, without ...int) (txs []int) {
	for i := range last + 1 {
		if !slices.Contains(without, i) {
			txs = append(txs, i)
		}
	}
	return txs
}

// Alone is a transaction after only its sender's earlier ones, which its nonce and funds depend on.
func (b *Block) Alone(index int) []int {
	return slices.DeleteFunc(UpTo(index), func(i int) bool { return b.Txs[i].From != b.Txs[index].From })
}

// Run carries out experiments, which share their round trips. It fails only if the endpoint gives no answer.
func (b *Block) Run(ctx context.Context, experiments ...Experiment) ([]Result, error) {
	for _, x := range experiments {
		b.includeStudied(x)
	}
	for {
		// The real order goes first, since the others are compared with it.
		trials := []*trial{{txs: b.selected.inBlockOrder(), isReal: true}}
		for _, x := range experiments {
			trials = append(trials, &trial{txs: b.selected.of(x.Txs), views: x.Views, input: x.Input})
		}
		if err := b.complete(ctx, trials); err != nil {
			return nil, err
		}
		if b.grow(trials) {
			continue
		}
		results := make([]Result, len(experiments))
		for i, t := range trials[1:] {
			results[i] = t.result
		}
		return results, nil
	}
}

// Real is a transaction's run in the block's own order, or nil if no experiment has needed it.
func (b *Block) Real(index int) *Run { return b.real[index] }

// Writers lists the transactions before a verified one that wrote what it read,
// in its real run or in another. Those that wrote storage come first, the latest first.
func (b *Block) Writers(index int, other *Run) []int {
	var ofStorage, ofBalances []int
	for _, i := range slices.Backward(b.selected.of(UpTo(index - 1))) {
		storage, balance := false, false
		for k := range b.real[i].writes() {
			_, inReal := b.real[index].reads[k]
			if _, inOther := other.reads[k]; inReal || inOther {
				storage, balance = storage || k.kind != balanceKey, true
			}
		}
		if storage {
			ofStorage = append(ofStorage, i)
		} else if balance {
			ofBalances = append(ofBalances, i)
		}
	}
	return append(ofStorage, ofBalances...)
}
