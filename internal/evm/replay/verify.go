package replay

import (
	"context"
	"fmt"
	"slices"
)

// Verify replays a transaction in its place, on a new selection, and compares it with its receipt. If they differ it
// tries the other rules that the header allows. mismatch is "" only if a counterfactual can now be trusted.
// Further experiments share the round trips, and their results follow the transaction's own.
func (b *Block) Verify(
	ctx context.Context, index int, beside ...Experiment,
) (results []Result, mismatch string, err error) {
	experiments := append([]Experiment{{Txs: UpTo(index)}}, beside...)
	clear(b.selected)
	var likeliest []Result
	var cause string
	for range b.rules {
		if results, err = b.Run(ctx, experiments...); err != nil {
			return nil, "", err
		}
		unknown, differs := results[0].Unknown, results[0].Differs(b.Receipts[index])
		switch {
		case unknown == "" && differs == "":
			return results, "", nil
		case likeliest != nil:
		case unknown != "":
			return results, unknown, nil
		default:
			likeliest = results
			mismatch = differs
			cause = b.unsupportedBefore(index)
		}
		b.rules = slices.Concat(b.rules[1:], b.rules[:1])
		b.forgetRuns()
	}
	if cause != "" {
		mismatch = cause + ", and then " + mismatch
		likeliest[0].Unknown = mismatch
		likeliest[0].Unsupported = true
	}
	return likeliest, mismatch, nil
}

// unsupportedBefore names the last earlier transaction that could not be run, and may have written what this one read.
func (b *Block) unsupportedBefore(index int) string {
	for i := index - 1; i >= systemCalls; i-- {
		switch run := b.real[i]; {
		case i != systemCalls && !b.selected[i], run.unsupported == "":
		case i == systemCalls:
			return "the start of the block " + run.unsupported
		default:
			return fmt.Sprintf("#%d, before it, %s", i, run.unsupported)
		}
	}
	return ""
}
