package reconcile

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/ethereum/go-ethereum/common"
)

// Linkable lists, in order, the cases that [Link] has to look at: retries, and those
// that may share a transaction, an intent or a claim with another. It reads no particulars.
func Linkable(cases []Case) (indexes []int) {
	seed := maphash.MakeSeed()
	all := make([]uint64, 0, len(cases))
	for _, c := range reported(cases) {
		all = slices.AppendSeq(all, c.marks(seed))
	}
	slices.Sort(all)
	repeated := map[uint64]bool{}
	for i := 1; i < len(all); i++ {
		if all[i] == all[i-1] {
			repeated[all[i]] = true
		}
	}
	for i, c := range reported(cases) {
		linkable := c.Execution.Swept == nil && (c.Execution.Attempt > 0 || c.Execution.Superseded)
		if len(repeated) > 0 {
			for mark := range c.marks(seed) {
				linkable = linkable || repeated[mark]
			}
		}
		if linkable {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// marks digests each thing that a case could share. A chance match only costs a look.
func (c Case) marks(seed maphash.Seed) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		e, landed := c.Execution, c.Result.Landed
		switch {
		case e.Swept != nil:
		case e.HasHash() && !yield(maphash.Comparable(seed, e.TxHash)):
		case landed != e.TxHash && landed != common.Hash{} && !yield(maphash.Comparable(seed, landed)):
		case e.Intent != "" && !yield(maphash.String(seed, e.Intent)):
		case e.Claim != nil:
			yield(maphash.Comparable(seed, e.Claim.digest()))
		}
	}
}
