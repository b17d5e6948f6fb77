package reconcile

import (
	"crypto/sha256"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
)

// A deed is what Link needs to know of an action. Its pointers are to what many actions have in common.
type deed struct {
	role *role
	paid []payment
	// calls is equal for actions that made the same calls.
	calls digest
}

// A role is an action's part in its transaction.
type role struct {
	chainID uint64
	// actions are the places in the transaction that the execution resolves to.
	actions       []string
	actor, target common.Address
	// effects are those that would each satisfy the execution.
	effects []string
	landed  bool
	// plain is set if it only paid or approved, and nothing came back.
	plain bool
}

var noRole role

func (r *Result) role() *role {
	if r.deed.role == nil {
		return &noRole
	}
	return r.deed.role
}

type payment struct {
	to     common.Address
	amount *big.Int
	*wording
}

// A wording is how a payment's amount and recipient are written.
type wording struct {
	unit
	name string
}

// A digest stands for a longer value, in a map with an entry for each execution.
type digest [16]byte

func digestOf(value []byte) digest {
	sum := sha256.Sum256(value)
	return digest(sum[:])
}
