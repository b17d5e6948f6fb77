package replay

import (
	"cmp"
	"maps"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
)

// A world is the base state, with what some transactions have since written.
type world struct {
	base  *base
	words map[key]common.Hash
	// gained holds the changes to balances, so that an account can be paid without knowing what it had.
	gained map[common.Address]*big.Int
	// wiped holds the accounts that were destroyed, whose base storage is gone.
	wiped map[common.Address]bool
	// tainted holds what an unknown value may have affected, with the reason.
	tainted map[key]string
	// allTainted is set once a transaction has run whose writes cannot even be bounded.
	allTainted string
}

func newWorld(b *base) *world {
	return &world{
		base:    b,
		words:   map[key]common.Hash{},
		gained:  map[common.Address]*big.Int{},
		wiped:   map[common.Address]bool{},
		tainted: map[key]string{},
	}
}

// value is the word at k, and whether it is known. If not, the base is guessed to be empty there.
func (w *world) value(k key) (common.Hash, bool) {
	if k.kind == accountKey {
		return w.account(k.address)
	}
	if value, written := w.words[k]; written {
		return value, true
	}
	value, known := w.base.words[k]
	switch {
	case k.kind == slotKey && (w.wiped[k.address] || (!known && w.base.neverUsed(k.address))):
		return common.Hash{}, true
	case k.kind == balanceKey && w.gained[k.address] != nil:
		balance := value.Big()
		return word(balance.Add(balance, w.gained[k.address])).Bytes32(), known
	case k.kind == codeKey && !known:
		return noCode, false
	}
	return value, known
}

// account is the value of an accountKey. Only where there is no code does it take a balance or a nonce to know.
func (w *world) account(address common.Address) (common.Hash, bool) {
	code, codeKnown := w.value(codeKey.of(address))
	if code != noCode {
		return code, true
	}
	balance, balanceKnown := w.value(balanceKey.of(address))
	nonce, nonceKnown := w.value(nonceKey.of(address))
	if balance != (common.Hash{}) || nonce != (common.Hash{}) {
		return noCode, codeKnown
	}
	return common.Hash{}, codeKnown && balanceKnown && nonceKnown
}

// sources lists what to fetch next for a key whose value is not known.
func (w *world) sources(k key) []key {
	if k.kind != accountKey {
		return []key{k}
	}
	if _, known := w.value(codeKey.of(k.address)); !known {
		return []key{codeKey.of(k.address)}
	}
	var unknown []key
	for _, field := range []key{balanceKey.of(k.address), nonceKey.of(k.address)} {
		if _, known := w.value(field); !known {
			unknown = append(unknown, field)
		}
	}
	return unknown
}

func (w *world) balance(address common.Address) *big.Int {
	value, _ := w.value(balanceKey.of(address))
	return value.Big()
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
	for address, amount := range r.gained {
		w.gained[address] = new(big.Int).Add(cmp.Or(w.gained[address], new(big.Int)), amount)
	}
	for _, address := range r.destroyed {
		w.wiped[address] = true
		maps.DeleteFunc(w.words, func(k key, _ common.Hash) bool { return k.address == address })
		w.words[nonceKey.of(address)] = common.Hash{}
	}
	maps.Copy(w.words, r.words)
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
