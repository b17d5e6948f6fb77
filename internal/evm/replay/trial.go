package replay

import (
	"context"
	"errors"
	"slices"
)

// maxRounds stops a contract that reads without end.
const maxRounds = 1000

// A trial is an experiment on the selected transactions, with its latest attempt.
type trial struct {
	txs   []int
	views []View
	input []byte
	// isReal is set on the trial of the block's own order.
	isReal bool

	result Result
	// runs has each run of the attempt, with the highest index that had been run by then.
	runs map[*Run]int
	// missing is what the attempt had to guess.
	missing []key
}

// complete fetches state and attempts the trials, until none has to guess.
func (b *Block) complete(ctx context.Context, trials []*trial) error {
	missing := b.foreseen(trials)
	for range maxRounds {
		if err := b.fetch(ctx, missing); err != nil {
			return err
		}
		clear(missing)
		var open []*trial
		for _, t := range trials {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			b.attempt(t)
			for _, k := range t.missing {
				missing[k] = true
			}
			realIsOpen := len(open) > 0 && open[0].isReal
			if len(t.missing) > 0 || realIsOpen {
				open = append(open, t)
			}
		}
		if len(open) == 0 {
			return nil
		}
		trials = open
	}
	return errors.New("the replay keeps asking for more state")
}

// attempt runs a trial on what has been fetched.
func (b *Block) attempt(t *trial) {
	t.result = Result{}
	t.runs = map[*Run]int{}
	t.missing = nil
	w := newWorld(b.base)
	if len(t.txs) == 0 {
		t.result.Before = b.answerViews(t, w, 0)
		return
	}
	r := &t.result
	bound := 0
	for n, i := range append([]int{systemCalls}, t.txs...) {
		isLast := n == len(t.txs)
		bound = max(bound, i)
		if isLast {
			r.Before = b.answerViews(t, w, bound)
		}
		if isLast && t.input != nil {
			altered := *b.Txs[i]
			altered.Input = t.input
			r.Run = b.runTx(w, &altered, i)
		} else {
			r.Run = w.requote(b.runOnce(w, i))
		}
		t.note(r.Run, bound)
		if t.isReal {
			b.real[i] = r.Run
		}
		if !isLast && b.real[i].Succeeded != r.Succeeded {
			r.Flipped = append(r.Flipped, i)
		}
		r.Unknown = w.apply(r.Run, b.real[i])
	}
	if r.unsupported != "" {
		r.Unknown = "it " + r.unsupported
		r.Unsupported = true
	}
	r.After = b.answerViews(t, w, bound)
}

func (t *trial) note(r *Run, bound int) {
	t.runs[r] = bound
	t.missing = append(t.missing, r.missing...)
}

func (b *Block) answerViews(t *trial, w *world, bound int) (answers [][]byte) {
	for _, view := range t.views {
		r := b.runView(w, view)
		t.note(r, bound)
		if !r.Succeeded || r.unsupported != "" || w.doubts(r) != "" {
			r.Output = nil
		}
		answers = append(answers, r.Output)
	}
	return answers
}

func (b *Block) runOnce(w *world, i int) *Run {
	if at := slices.IndexFunc(b.runs[i], w.fits); at >= 0 {
		return b.runs[i][at]
	}
	var r *Run
	if i == systemCalls {
		r = b.execute(w, b.family.startBlock)
	} else {
		r = b.runTx(w, b.Txs[i], i)
	}
	if len(r.missing) == 0 {
		b.runs[i] = append(b.runs[i], r)
	}
	return r
}
