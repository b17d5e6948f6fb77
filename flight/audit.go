package flight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

// maxFindings bounds an audit of a log that is damaged throughout.
const maxFindings = 100

// A Finding is one fault, and where it is.
type Finding struct {
	Fault Fault  `json:"fault"`
	Text  string `json:"text"`
	// Seq is the first step, and Batch the batch's index, where they are known.
	Seq   *uint64 `json:"seq,omitzero"`
	Batch *uint64 `json:"batch,omitzero"`
	// Evidence is nil where nothing signed bears on the fault. Findings in one batch share it.
	Evidence *Evidence `json:"-"`
}

// An Audit is the result of checking a whole log.
type Audit struct {
	Agent    common.Address `json:"agent"`
	Steps    uint64         `json:"steps"`
	Unsealed uint64         `json:"unsealed"`
	Batches  int            `json:"batches"`
	Anchors  int            `json:"anchors"`
	Findings []Finding      `json:"findings"`
	// Unlisted counts the findings beyond the first hundred.
	Unlisted int `json:"unlisted"`
}

func (a *Audit) add(f Finding) {
	if len(a.Findings) == maxFindings {
		a.Unlisted++
		return
	}
	a.Findings = append(a.Findings, f)
}

// Audit checks every hash, link and signature of the log, in one pass and with no chain.
// elsewhere are the agent's batches as others hold them, which can show what this
// copy alone cannot: a cut tail, or a second history.
func (l *Log) Audit(ctx context.Context, elsewhere ...Batch) (*Audit, error) {
	a := &Audit{Agent: l.agent, Findings: []Finding{}}
	unreadable := func(name string) func(int) {
		return func(number int) {
			a.add(Finding{Fault: Unreadable, Text: fmt.Sprintf("line %d of %s cannot be read", number, name)})
		}
	}
	// Each file vouches for the next, so in this order a running writer leaves nothing missing.
	anchors, err := readAll[Anchor](l, anchorsFile, unreadable(anchorsFile))
	if err != nil {
		return nil, err
	}
	var pledged *pledge
	if _, err := readValue(l.path(pledgeFile), &pledged); err != nil {
		a.add(Finding{Fault: Unreadable, Text: err.Error()})
	}
	batches, err := readAll[Batch](l, batchesFile, unreadable(batchesFile))
	if err != nil {
		return nil, err
	}
	a.Batches = len(batches)
	a.Anchors = len(anchors)
	for _, b := range elsewhere {
		if b.Agent != l.agent || b.Verify() != nil {
			return nil, fmt.Errorf("a batch to compare with is not signed by this log's key, which is that of %s",
				show.Hex(l.agent))
		}
	}
	own := a.signed(batches)
	a.checkHeaders(own, elsewhere)
	a.checkAnchors(anchors, own)
	var end uint64
	if pledged != nil {
		// The last pledge may not be signed yet, but all before it were.
		if next := nextIndex(own); pledged.Index > next {
			a.add(Finding{Fault: Gap, Text: missing(next, pledged.Index) + " from the end", Batch: &next})
		}
		end = pledged.LastSeq + 1
	}
	return a, l.walk(ctx, a, own, end)
}

func nextIndex(batches []Batch) uint64 {
	if len(batches) == 0 {
		return 0
	}
	return batches[len(batches)-1].Index + 1
}

// signed is the batches that the log's key signed, in order of index.
func (a *Audit) signed(batches []Batch) (own []Batch) {
	for _, b := range batches {
		switch err := b.Verify(); {
		case err != nil:
			a.addBatchFault(Forged, b.Index, "batch %d does not verify: %v", b.Index, err)
		case b.Agent != a.Agent:
			a.addBatchFault(Forged, b.Index, "batch %d is signed by another key, that of %s",
				b.Index, show.Hex(b.Agent))
		default:
			if n := len(own); n > 0 && (b.Index < own[n-1].Index || b.Header == own[n-1].Header) {
				a.addBatchFault(Reordered, b.Index, "batch %d is stored out of its place", b.Index)
			}
			own = append(own, b)
		}
	}
	return byIndex(own)
}

func byIndex(batches []Batch) []Batch {
	seen := map[Header]bool{}
	batches = slices.DeleteFunc(batches, func(b Batch) (repeated bool) {
		repeated, seen[b.Header] = seen[b.Header], true
		return repeated
	})
	slices.SortStableFunc(batches, func(a, b Batch) int { return cmp.Compare(a.Index, b.Index) })
	return batches
}

func (a *Audit) checkHeaders(own, elsewhere []Batch) {
	held := map[uint64]bool{}
	for _, b := range own {
		held[b.Index] = true
	}
	// Of two batches for one index, the log's own comes first, and is the one that the next must follow.
	var earlier *Batch
	for _, b := range byIndex(slices.Concat(own, elsewhere)) {
		e, text := faultBetween(earlier, b)
		if e != nil {
			a.add(Finding{Fault: e.Fault, Text: text, Batch: &b.Index, Evidence: e})
		}
		if e == nil || e.Fault != Equivocation {
			earlier = &b
			if !held[b.Index] {
				a.addBatchFault(Gap, b.Index, "batch %d is held elsewhere, and this log lacks it", b.Index)
			}
		}
	}
}

func (a *Audit) checkAnchors(anchors []Anchor, own []Batch) {
	place := func(index uint64) int {
		at, _ := slices.BinarySearchFunc(own, index, func(b Batch, index uint64) int {
			return cmp.Compare(b.Index, index)
		})
		return at
	}
	for _, anchor := range anchors {
		first := anchor.FirstBatch
		end := first + anchor.Size
		switch {
		case !anchor.consistent() || end <= first:
			a.addBatchFault(Edited, first, "the anchor of batch %d is not as it was attested", first)
		case end > nextIndex(own):
			a.addBatchFault(Gap, end-1, "batch %d is anchored, and the log ends before it", end-1)
		case anchor.of(own[place(first):place(end)]) == nil:
			a.addBatchFault(Edited, first, "batches %d to %d are not those that were anchored", first, end-1)
		}
	}
}

func (a *Audit) addBatchFault(fault Fault, index uint64, format string, args ...any) {
	a.add(Finding{Fault: fault, Text: fmt.Sprintf(format, args...), Batch: &index})
}
