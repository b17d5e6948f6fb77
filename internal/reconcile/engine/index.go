package engine

import (
	"encoding/binary"
	"iter"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/reconcile"
)

// An index finds entries by their latest executions, and by the hashes that they report.
type index struct {
	// rings is keyed by eight bytes, to stay small, and leads to the last entry of a ring that runs through their siblings.
	rings map[uint64]*entry
	// others has the few that are not the first of a ring.
	others map[*reconcile.Execution]*entry
}

func newIndex() index { return index{map[uint64]*entry{}, map[*reconcile.Execution]*entry{}} }

// indexKey folds the whole hash, since made-up ones are often mostly zeros.
func indexKey(hash common.Hash) (key uint64) {
	for at := 0; at < len(hash); at += 8 {
		key = key*31 + binary.BigEndian.Uint64(hash[at:])
	}
	return key
}

// put takes in an entry whose execution is new. was is the one before, or nil.
func (x index) put(en *entry, was *reconcile.Execution) {
	delete(x.others, was)
	// An execution that has a hash keeps it.
	if now := en.execution; now.HasHash() && now.Swept == nil && (was == nil || !was.HasHash()) {
		key := indexKey(now.TxHash)
		if en.sibling = en; x.rings[key] != nil {
			en.sibling, x.rings[key].sibling = x.rings[key].sibling, en
		}
		x.rings[key] = en
	}
	if x.of(en.execution) == nil {
		x.others[en.execution] = en
	}
}

// dropSwept forgets an execution that a sweep found, which is in no ring.
func (x index) dropSwept(e *reconcile.Execution) { delete(x.others, e) }

// of is nil once the record has replaced the execution.
func (x index) of(e *reconcile.Execution) *entry {
	if last := x.rings[indexKey(e.TxHash)]; last != nil && last.sibling.execution == e {
		return last.sibling
	}
	return x.others[e]
}

// naming goes in the order in which they were put.
func (x index) naming(hash common.Hash) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		last := x.rings[indexKey(hash)]
		for en := last; en != nil; {
			if en = en.sibling; (en.execution.TxHash == hash && !yield(en)) || en == last {
				return
			}
		}
	}
}
