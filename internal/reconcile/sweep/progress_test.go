package sweep

import (
	"slices"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"pgregory.net/rapid"
)

func tipAt(head uint64) endpoints.Tip { return endpoints.Tip{Head: chains.Header{Number: head}} }

// However the head moves, each block is swept once, and has its logs searched once while it is deep.
func TestEveryBlockIsSweptOnceAndSearchedWhenDeep(t *testing.T) {
	testkit.Check(t, 200, func(t *rapid.T) {
		from := rapid.Uint64Range(1, 50).Draw(t, "from")
		head := from + rapid.Uint64Range(0, 2500).Draw(t, "first head")
		swept, deep := map[uint64]int{}, map[uint64]bool{}
		var progress *store.Sweep
		take := func(steps []step) {
			for _, s := range steps {
				for block := s.logsFrom; block <= s.To; block++ {
					deep[block] = deep[block] || block+gather.ShallowDepth <= head
					if s.Has(block) {
						swept[block]++
					}
				}
				progress = extend(progress, s, &gather.Actions{}, tipAt(head))
			}
		}
		take(stepsBack(from, head))
		for _, advance := range rapid.SliceOfN(rapid.Uint64Range(0, 70), 0, 10).Draw(t, "advances") {
			head += advance
			take(stepsAhead(progress, head))
		}
		if progress.Covered != (chains.Span{From: from, To: head}) {
			t.Fatalf("it covers %v", progress.Covered)
		}
		for block := from; block <= head; block++ {
			if swept[block] != 1 || deep[block] == (block >= progress.ShallowFrom) {
				t.Fatalf("block %d was swept %d times, deep %t, with shallow blocks from %d", block, swept[block],
					deep[block], progress.ShallowFrom)
			}
		}
	})
}

func gap(from, to uint64) gather.Gap { return gather.Gap{Span: chains.Span{From: from, To: to}} }

func TestAStepReplacesOnlyItsOwnGaps(t *testing.T) {
	old := &store.Sweep{Covered: chains.Span{From: 1, To: 100}, Gaps: []gather.Gap{gap(10, 50)}}
	got := extend(old, newStep(20, 40), &gather.Actions{Gaps: []gather.Gap{gap(40, 40)}}, tipAt(1000)).Gaps
	if want := []gather.Gap{gap(10, 19), gap(40, 50)}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAShortGapIsTriedSoonAndALongOneRarely(t *testing.T) {
	gaps := []gather.Gap{gap(1, 5000), gap(9000, 9000)}
	start := time.Now()
	retries := gapRetries(nil).after(gaps, time.Second, start)
	tries := map[uint64]int{}
	for now := start; now.Before(start.Add(time.Hour)); now = now.Add(time.Second) {
		for _, span := range retries.due(gaps, now) {
			tries[span.From]++
		}
		retries = retries.after(gaps, time.Second, now)
	}
	if tries[1] != 2 || tries[9000] != 11 {
		t.Errorf("in an hour they were tried %v times", tries)
	}
}
