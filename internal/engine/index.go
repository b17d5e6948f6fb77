package engine

import (
	"encoding/binary"
	"iter"

	"github.com/ethereum/go-ethereum/common"
)

// A hashIndex finds the entries that report a hash. To stay small it is keyed by
// eight bytes, and leads to the last entry of a ring that runs through their siblings.
type hashIndex map[uint64]*entry

// indexKey folds the whole hash, since made-up ones are often mostly zeros.
func indexKey(hash common.Hash) (key uint64) {
	for at := 0; at < len(hash); at += 8 {
		key = key*31 + binary.BigEndian.Uint64(hash[at:])
	}
	return key
}

func (x hashIndex) add(en *entry) {
	key := indexKey(en.execution.TxHash)
	if en.sibling = en; x[key] != nil {
		en.sibling, x[key].sibling = x[key].sibling, en
	}
	x[key] = en
}

// all goes in the order in which they were added.
func (x hashIndex) all(hash common.Hash) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		last := x[indexKey(hash)]
		for en := last; en != nil; {
			if en = en.sibling; (en.execution.TxHash == hash && !yield(en)) || en == last {
				return
			}
		}
	}
}
