package replay

import (
	"context"
	"errors"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// maxRounds stops a contract that reads without end.
const maxRounds = 1000

// systemCalls stands, as an index, for what the block does before its transactions.
const systemCalls = -1

// A View is a call that changes nothing.
type View struct {
	To   common.Address
	Data []byte
}

// An Experiment runs some of the block's transactions, on its parent's state and under its own header.
type Experiment struct {
	// Txs are indexes, in the order to run them. The last is the one that is studied.
	Txs []int
	// Views are made just before and just after that one, or with no Txs once.
	Views []View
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
	results := make([]Result, len(experiments))
	done := make([]bool, len(experiments))
	missing := b.foreseen(experiments)
	for range maxRounds {
		if err := b.fetch(ctx, missing); err != nil {
			return nil, err
		}
		missing = map[key]bool{}
		for i, x := range experiments {
			if !done[i] && ctx.Err() == nil {
				results[i], done[i] = b.attempt(x, missing)
			}
		}
		if len(missing) == 0 || ctx.Err() != nil {
			return results, ctx.Err()
		}
	}
	return nil, errors.New("the replay keeps asking for more state")
}

// foreseen is the state that the transactions are known to touch before they are run.
func (b *Block) foreseen(experiments []Experiment) map[key]bool {
	keys, seen := map[key]bool{codeKey.of(b.Coinbase): true, balanceKey.of(b.Coinbase): true}, map[int]bool{}
	for _, x := range experiments {
		for _, view := range x.Views {
			keys[codeKey.of(view.To)] = true
		}
		for _, i := range x.Txs {
			if seen[i] {
				continue
			}
			seen[i] = true
			tx := b.Txs[i]
			keys[codeKey.of(tx.From)] = true
			keys[balanceKey.of(tx.From)] = true
			if tx.To != nil {
				keys[codeKey.of(*tx.To)] = true
			}
			for _, log := range b.Receipts[i].Logs {
				keys[codeKey.of(log.Address)] = true
			}
			for _, entry := range tx.AccessList {
				keys[codeKey.of(entry.Address)] = true
				for _, slot := range entry.Keys {
					keys[key{slotKey, entry.Address, slot}] = true
				}
			}
		}
	}
	return keys
}

// attempt runs an experiment on what has been fetched, and reports whether that sufficed. If not, it adds to missing.
func (b *Block) attempt(x Experiment, missing map[key]bool) (result Result, sufficed bool) {
	w := newWorld(b.base)
	sufficed = true
	noteMissing := func(r *Run) {
		for _, k := range r.missing {
			missing[k] = true
			sufficed = false
		}
	}
	answerViews := func() (answers [][]byte) {
		for _, view := range x.Views {
			r := b.runView(w, view)
			noteMissing(r)
			if !r.Succeeded || r.unsupported != "" || w.doubts(r) != "" {
				r.Output = nil
			}
			answers = append(answers, r.Output)
		}
		return answers
	}
	if len(x.Txs) == 0 {
		result.Before = answerViews()
		return result, sufficed
	}

	inBlockOrder := true
	for n, i := range append([]int{systemCalls}, x.Txs...) {
		isLast := n == len(x.Txs)
		if isLast {
			result.Before = answerViews()
		}
		result.Run = w.requote(b.runOnce(w, i))
		noteMissing(result.Run)
		inBlockOrder = inBlockOrder && n == i+1
		if sufficed && inBlockOrder {
			b.real[i] = result.Run
		}
		if real := b.real[i]; real != nil && !isLast && real.Succeeded != result.Succeeded {
			result.Flipped = append(result.Flipped, i)
		}
		result.Unknown = w.apply(result.Run, b.real[i])
	}
	if result.unsupported != "" {
		result.Unknown = "it " + result.unsupported
		result.Unsupported = true
	}
	result.After = answerViews()
	return result, sufficed
}

func (b *Block) runOnce(w *world, i int) *Run {
	if at := slices.IndexFunc(b.runs[i], w.fits); at >= 0 {
		return b.runs[i][at]
	}
	var r *Run
	if i == systemCalls {
		r = b.execute(w, b.family.startBlock)
	} else {
		r = b.runTx(w, i)
	}
	if len(r.missing) == 0 {
		b.runs[i] = append(b.runs[i], r)
	}
	return r
}

// Real is a transaction's run in the block's own order, or nil if no experiment has got that far.
func (b *Block) Real(index int) *Run { return b.real[index] }

// Writers lists the transactions before a verified one that wrote what it read,
// in its real run or in another. Those that wrote storage come first, the latest first.
func (b *Block) Writers(index int, other *Run) []int {
	var ofStorage, ofBalances []int
	for i := index - 1; i >= 0; i-- {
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
