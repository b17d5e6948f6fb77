package flight

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight/internal/limit"
	"github.com/reckon/reckon/flight/internal/merkle"
)

// maxHoles bounds the runs of missing steps that are remembered in case they turn up later.
const maxHoles = 1000

// A walker audits the steps in the order in which they are stored, holding one batch's hashes at a time.
type walker struct {
	*Audit
	// batches do not overlap. The one at current is being gathered in leaves.
	batches []Batch
	current int
	leaves  []common.Hash
	altered map[uint64]*Evidence

	// next is the seq that should come, and head the hash that it should follow, if that is known.
	next  uint64
	head  *common.Hash
	holes []span
	// faults are in steps. They are worded at the end, when each batch's evidence is known.
	faults []stepFault
}

type span struct{ first, last uint64 }

type stepFault struct {
	span
	fault Fault
	text  string
}

// walk expects steps up to end, or the last batch's if that is later.
func (l *Log) walk(ctx context.Context, a *Audit, batches []Batch, end uint64) error {
	w := &walker{Audit: a, altered: map[uint64]*Evidence{}, head: &common.Hash{}}
	var sealed uint64
	for _, b := range batches {
		if b.FirstSeq >= sealed {
			w.batches = append(w.batches, b)
			sealed = b.LastSeq + 1
		}
	}
	for line, err := range l.scan(stepsFile, nil) {
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		w.take(line.Text)
	}
	a.Unsealed = w.next - min(w.next, sealed)
	w.skipTo(max(end, sealed))
	w.closeBatchesBefore(limit.Number + 1)
	w.report()
	return nil
}

func (w *walker) take(line []byte) {
	w.Steps++
	s, err := parseStep(line)
	if err != nil {
		// A line that does not even look like a step stands for none.
		if _, ok := seqOf(line); !ok {
			w.fault(Edited, span{w.next, w.next},
				"line %d of %s, where step %d should be, is not a step", w.Steps, stepsFile, w.next)
			w.gather(w.next, merkle.Leaf(line))
			return
		}
		w.fault(Edited, span{w.next, w.next}, "step %d cannot be read: %v", w.next, err)
		w.advance(merkle.Leaf(line), nil)
		return
	}
	stub := s.stub()
	switch hash := stub.hash(); {
	case hash != s.Hash:
		w.fault(Edited, span{w.next, w.next}, "step %d is not what its hash was made from", w.next)
		w.advance(hash, nil)
	case s.Seq < w.next:
		if w.fill(s.Seq) {
			w.fault(Reordered, span{s.Seq, s.Seq}, "step %d is stored after step %d", s.Seq, w.next-1)
		} else {
			w.fault(Reordered, span{s.Seq, s.Seq}, "step %d is stored a second time, after step %d", s.Seq, w.next-1)
		}
		w.gather(s.Seq, hash)
	default:
		w.skipTo(s.Seq)
		if w.head != nil && s.Prev != *w.head {
			w.fault(BrokenLink, span{s.Seq - min(s.Seq, 1), s.Seq},
				"step %d does not follow the step before it: one of them was rewritten", s.Seq)
		}
		w.advance(hash, &hash)
	}
}

func (w *walker) fault(f Fault, at span, format string, args ...any) {
	if len(w.faults) == maxFindings {
		w.Unlisted++
		return
	}
	w.faults = append(w.faults, stepFault{at, f, fmt.Sprintf(format, args...)})
}

func (w *walker) advance(leaf common.Hash, head *common.Hash) {
	w.gather(w.next, leaf)
	w.next, w.head = w.next+1, head
}

func (w *walker) skipTo(seq uint64) {
	if seq <= w.next {
		return
	}
	if len(w.holes) < maxHoles {
		w.holes = append(w.holes, span{w.next, seq - 1})
	} else {
		w.Unlisted++
	}
	w.next, w.head = seq, nil
}

// fill takes a step out of the missing ones, and reports whether it was among them.
func (w *walker) fill(seq uint64) bool {
	i := slices.IndexFunc(w.holes, func(h span) bool { return h.first <= seq && seq <= h.last })
	if i < 0 {
		return false
	}
	var rest []span
	if h := w.holes[i]; h.first < seq {
		rest = append(rest, span{h.first, seq - 1})
	}
	if h := w.holes[i]; seq < h.last {
		rest = append(rest, span{seq + 1, h.last})
	}
	w.holes = slices.Replace(w.holes, i, i+1, rest...)
	return true
}

// gather adds a leaf to the batch that is being read, if it has a place there.
func (w *walker) gather(seq uint64, leaf common.Hash) {
	w.closeBatchesBefore(seq)
	if w.current < len(w.batches) && w.batches[w.current].holds(seq) && len(w.leaves) < 2*MaxBatch {
		w.leaves = append(w.leaves, leaf)
	}
}

func (w *walker) closeBatchesBefore(seq uint64) {
	for w.current < len(w.batches) && w.batches[w.current].LastSeq < seq {
		switch b := w.batches[w.current]; {
		case merkle.New(w.leaves).Root() == b.Root:
			if uint64(len(w.leaves)) != b.Size() || w.leaves[len(w.leaves)-1] != b.Head {
				w.fault(BrokenLink, span{b.LastSeq, b.LastSeq},
					"batch %d does not end at the step that it names as its head", b.Index)
			}
		case len(w.altered) < maxFindings:
			w.altered[b.Index] = newEvidence(Altered, b)
			w.altered[b.Index].Leaves = slices.Clone(w.leaves)
		default:
			w.Unlisted++
		}
		w.current++
		w.leaves = w.leaves[:0]
	}
}

func (w *walker) report() {
	for _, h := range w.holes {
		if h.first == h.last {
			w.fault(Dropped, h, "step %d is missing", h.first)
		} else {
			w.fault(Dropped, h, "steps %d to %d are missing", h.first, h.last)
		}
	}
	// A forger who also mends the hashes and links is caught by the root alone.
	for _, b := range w.batches {
		if w.altered[b.Index] != nil && !slices.ContainsFunc(w.faults, func(f stepFault) bool { return f.within(b) }) {
			w.fault(Edited, span{b.FirstSeq, b.LastSeq},
				"steps %d to %d are not those that were signed in batch %d", b.FirstSeq, b.LastSeq, b.Index)
		}
	}
	slices.SortStableFunc(w.faults, func(a, b stepFault) int { return cmp.Compare(a.first, b.first) })
	for _, f := range w.faults {
		finding := Finding{Fault: f.fault, Text: f.text, Seq: &f.first}
		for _, b := range w.batches {
			if f.within(b) && finding.Evidence == nil {
				finding.Batch, finding.Evidence = &b.Index, w.altered[b.Index]
			}
		}
		w.add(finding)
	}
}

func (s span) within(b Batch) bool { return s.first <= b.LastSeq && b.FirstSeq <= s.last }
