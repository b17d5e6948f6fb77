package replay

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// A world is the base state, with what some transactions have since written.
type world struct {
	base     *base
	accounts map[common.Address]*account
	words    map[key]common.Hash
	// wiped holds the accounts that were destroyed, whose base storage is gone.
	wiped map[common.Address]bool
	// tainted holds what an unknown value may have affected, with the reason.
	tainted map[key]string
	// allTainted is set once a transaction has run whose writes cannot even be bounded.
	allTainted string
}

func newWorld(b *base) *world {
	return &world{b, map[common.Address]*account{}, map[key]common.Hash{}, map[common.Address]bool{}, map[key]string{}, ""}
}

// account returns nobody, and false, where the base lacks it.
func (w *world) account(address common.Address) (*account, bool) {
	if a := w.accounts[address]; a != nil {
		return a, true
	}
	if a := w.base.accounts[address]; a != nil {
		return a, true
	}
	return nobody, false
}

// value is what a read of k depends on, as one word, and whether it is known.
func (w *world) value(k key) (common.Hash, bool) {
	if k.kind == accountKey || k.kind == balanceKey {
		a, known := w.account(k.address)
		if k.kind == balanceKey {
			return common.BigToHash(a.Balance), known
		}
		if a.empty() {
			return common.Hash{}, known
		}
		return crypto.Keccak256Hash(a.hash[:], new(big.Int).SetUint64(a.Nonce).Bytes()), known
	}
	if word, written := w.words[k]; written {
		return word, true
	}
	// An account that has never had code or a nonce has no storage to ask for.
	if a := w.base.accounts[k.address]; k.kind == slotKey && (w.wiped[k.address] || (a != nil && a.Nonce == 0 && len(a.Code) == 0)) {
		return common.Hash{}, true
	}
	word, known := w.base.words[k]
	return word, known
}

// A change is what a run did to an account. The balance is a difference, so that
// paying an account, as every transaction pays the coinbase, does not depend on it.
type change struct {
	gained    *big.Int
	nonce     uint64
	code      []byte
	codeHash  common.Hash
	destroyed bool
}

// fits reports whether the run would go the same way in this world.
func (w *world) fits(r *Run) bool {
	for k, read := range r.reads {
		if value, _ := w.value(k); value != read {
			return false
		}
	}
	return true
}

// apply writes a run's changes, and returns why its result cannot be trusted, or "".
// real is the same transaction's run in the block's own order, if there was one.
func (w *world) apply(r, real *Run) (unknown string) {
	unknown = w.doubts(r)
	for address, c := range r.changes {
		before, _ := w.account(address)
		w.accounts[address] = &account{new(big.Int).Add(before.Balance, c.gained), c.nonce, c.code, c.codeHash}
		if c.destroyed {
			w.accounts[address], w.wiped[address] = nobody, true
			for k := range w.words {
				if k.address == address {
					delete(w.words, k)
				}
			}
		}
	}
	for k, word := range r.words {
		w.words[k] = word
	}
	if unknown != "" && (real == nil || real.refused != "") {
		w.allTainted = unknown
	} else if unknown != "" {
		// With the true value it might have written what it did in the real order.
		for _, run := range []*Run{r, real} {
			for k := range run.writes() {
				w.tainted[k] = unknown
			}
		}
	}
	return unknown
}

func (w *world) doubts(r *Run) string {
	if why := cmp.Or(r.refused, w.allTainted); why != "" || len(w.tainted) == 0 {
		return why
	}
	for k := range r.reads {
		if why := w.tainted[k]; why != "" {
			return why
		}
	}
	return ""
}
