// Package merkle is the RFC 6962 tree of sumdb/tlog, over a list of leaves held in memory.
package merkle

import (
	"errors"
	"math/bits"

	"github.com/ethereum/go-ethereum/common"
	"golang.org/x/mod/sumdb/tlog"
)

// maxSize keeps indexes within tlog's int64.
const maxSize = 1 << 62

// Leaf hashes a leaf's data. No node has the same hash.
func Leaf(data []byte) common.Hash { return common.Hash(tlog.RecordHash(data)) }

// A Tree holds every complete subtree's hash.
type Tree struct {
	size   int64
	stored []tlog.Hash
}

// New builds the tree of these leaf hashes.
func New(leaves []common.Hash) *Tree {
	t := &Tree{stored: make([]tlog.Hash, 0, 2*len(leaves))}
	for _, leaf := range leaves {
		t.stored = append(t.stored, must(tlog.StoredHashesForRecordHash(t.size, tlog.Hash(leaf), t))...)
		t.size++
	}
	return t
}

// ReadHashes implements tlog.HashReader.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		hashes[i] = t.stored[index]
	}
	return hashes, nil
}

// Root is the tree's hash.
func (t *Tree) Root() common.Hash { return common.Hash(must(tlog.TreeHash(t.size, t))) }

// Path is the siblings of a leaf of the tree, from the bottom up.
func (t *Tree) Path(index uint64) []common.Hash {
	path := []common.Hash{}
	for _, sibling := range must(tlog.ProveRecord(t.size, int64(index), t)) {
		path = append(path, common.Hash(sibling))
	}
	return path
}

// must is for calls that fail only if the tree's own storage does.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

var errNotIncluded = errors.New("the path does not lead to the root")

// Check reports whether a path proves a leaf's place in a tree. It cannot vouch
// for the size, which must come from the same source as the root.
func Check(leaf common.Hash, index, size uint64, path []common.Hash, root common.Hash) error {
	proof := make(tlog.RecordProof, len(path))
	for i, sibling := range path {
		proof[i] = tlog.Hash(sibling)
	}
	if index >= size || size > maxSize {
		return errNotIncluded
	}
	if tlog.CheckRecord(proof, int64(size), tlog.Hash(root), int64(index), tlog.Hash(leaf)) != nil {
		return errNotIncluded
	}
	return nil
}

// A Rung is one level of a path: the leaves under the sibling, and the node that joining it gives.
type Rung struct {
	First, Last uint64
	Left        bool
	Node        common.Hash
}

// Climb explains a path, or returns nil if its length does not suit the leaf's place. It proves nothing.
func Climb(leaf common.Hash, index, size uint64, path []common.Hash) []Rung {
	if index >= size || size > maxSize {
		return nil
	}
	var rungs []Rung
	for lo, hi := uint64(0), size; hi-lo > 1; {
		split := lo + 1<<(bits.Len64(hi-lo-1)-1)
		if index < split {
			rungs = append([]Rung{{First: split, Last: hi - 1}}, rungs...)
			hi = split
		} else {
			rungs = append([]Rung{{First: lo, Last: split - 1, Left: true}}, rungs...)
			lo = split
		}
	}
	if len(rungs) != len(path) {
		return nil
	}
	for i := range rungs {
		left, right := leaf, path[i]
		if rungs[i].Left {
			left, right = right, left
		}
		leaf = common.Hash(tlog.NodeHash(tlog.Hash(left), tlog.Hash(right)))
		rungs[i].Node = leaf
	}
	return rungs
}
