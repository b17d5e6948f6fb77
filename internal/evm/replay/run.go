package replay

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

// A Run is one execution of one transaction.
type Run struct {
	Succeeded bool
	// Failure is the EVM's word for a failure, or why the transaction could not start.
	Failure string
	// Output is the return or revert data.
	Output  []byte
	GasUsed uint64
	Logs    []chains.Log
	// Calls lists, in order, every call that the transaction made, itself first.
	Calls []Call

	// reads has the values that the run depends on, and words those that it changed, balances apart.
	reads, words map[key]common.Hash
	// gained has the changes to balances. They are differences, so that paying an account, as every
	// transaction pays the coinbase, does not depend on its balance.
	gained map[common.Address]*big.Int
	// renewed holds the accounts whose nonce, code or existence changed.
	renewed, destroyed []common.Address
	// holders says, of the slots that are entries of mappings, whose they are.
	holders map[common.Hash]common.Address
	// missing is what had to be guessed, and refused why something can never be known.
	missing []key
	refused string
	// unsupported completes "the transaction …" with what it did that reckon cannot run.
	unsupported string
	// lacksL1Gas is set when the receipt's gas has a part for L1 whose size it does not give.
	lacksL1Gas bool
	// quoted has the opening balances of the accounts whose balances the node logged.
	quoted map[common.Address]*big.Int
}

// A Call is one message within a run.
type Call struct {
	// Depth is 0 for the transaction itself.
	Depth    int
	From, To common.Address
	// Value is the ether that it moved, or nil.
	Value *big.Int
	Data  []byte
	// Undone is set if it, or a call around it, failed.
	Undone bool
	// Revert is what it failed with, if it did.
	Revert []byte
	// Failure is the EVM's word for why it failed, or "".
	Failure string
	// Delegated is set if From ran the code of To as its own.
	Delegated bool
}

// Gained is the change in an account's balance, fees included.
func (r *Run) Gained(account common.Address) *big.Int { return cmp.Or(r.gained[account], new(big.Int)) }

func (r *Run) writes() map[key]bool {
	keys := map[key]bool{}
	for k := range r.words {
		keys[k] = true
	}
	for address := range r.gained {
		keys[balanceKey.of(address)] = true
	}
	for _, address := range r.renewed {
		keys[accountKey.of(address)] = true
	}
	return keys
}

// Differs says how the run departs from a receipt, or returns "".
func (r *Run) Differs(receipt *chains.Receipt) string {
	switch {
	case receipt.Status != nil && r.Succeeded != (*receipt.Status == 1):
		return fmt.Sprintf("the receipt has status %d, and the replay %s", *receipt.Status, r.ending())
	case !r.Succeeded && r.GasUsed == 0:
		return "it was mined, and the replay " + r.ending()
	case r.GasUsed > receipt.GasUsed, r.GasUsed < receipt.GasUsed && !r.lacksL1Gas:
		return fmt.Sprintf("the receipt has %d gas used, and the replay %d", receipt.GasUsed, r.GasUsed)
	case !slices.EqualFunc(r.Logs, receipt.Logs, chains.Log.Equal):
		return "the replay's logs differ from the receipt's"
	}
	return ""
}

// NotCompared says what Differs has to leave out, and why, or returns "".
func (r *Run) NotCompared() string {
	if r.lacksL1Gas {
		return "the exact gas was not compared, since the receipt lacks gasUsedForL1"
	}
	return ""
}

func (r *Run) ending() string {
	if r.Succeeded {
		return "succeeded"
	}
	return "failed (" + r.Failure + ")"
}
