package reconcile

import (
	"errors"
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
)

// Validate says why an execution that stands alone gives nothing to look up, or is at odds with itself.
// [Judge] takes any execution, and calls such a one unverifiable.
func (p Policy) Validate(e *Execution) error {
	if e.Claim != nil {
		if _, err := e.Claim.kind(); err != nil {
			return fmt.Errorf("the claim cannot be checked: %w", err)
		}
	}
	const cowUIDSize = 56
	uid, _ := hexutil.Decode(e.OrderUID) // its length tells
	agents := p.AgentsOf(e)
	switch {
	case e.OrderUID != "" && len(uid) != common.HashLength && len(uid) != cowUIDSize:
		return errors.New("an order is named by CoW's uid of 56 bytes, or by its hash of 32, in hex with 0x")
	case e.Authorization != nil && (e.Claim == nil || !e.Claim.has(ClaimToken)):
		return errors.New("an authorization's nonce needs a claim, which names its token")
	case e.Authorization != nil && p.payerOf(e) == common.Address{}:
		return errors.New(`an authorization's nonce needs its payer: one agent, or the "from" of a receive claim`)
	case e.Operation != nil && !isWord(e.Operation.Nonce):
		return errors.New("a user operation's nonce is a whole number of at most 256 bits")
	case e.Operation != nil && (len(agents) != 1 || e.Authorization != nil):
		return errors.New("a user operation's nonce needs one agent, its account, and no authorization")
	case e.HasHash() || e.OrderUID != "" || e.Authorization != nil || e.Operation != nil:
		return nil
	case e.Claim == nil && e.Nonce == nil:
		return errors.New("there is nothing to look up: give a hash, an order's uid, a nonce or a claim")
	case len(agents) == 0:
		return errors.New("with no hash, the agent's address is needed")
	case e.Claim == nil && len(agents) > 1:
		return errors.New("a nonce is one wallet's: give one agent")
	}
	return nil
}

func isWord(n *big.Int) bool { return n != nil && n.Sign() >= 0 && n.BitLen() <= 256 }
