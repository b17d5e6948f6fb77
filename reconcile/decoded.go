package reconcile

import (
	"fmt"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
)

// name is how an address is written in a sentence.
func (j *judgement) name(a common.Address) string { return j.policy.name(a) }

func (j *judgement) describeCall(to common.Address, data []byte, value *big.Int) string {
	text := "called " + j.name(to)
	if len(data) > 0 {
		text += fmt.Sprintf(" with %#x", data[:min(4, len(data))])
	}
	if len(data) > 4 {
		// The digest tells apart two calls that differ only in their arguments.
		text += fmt.Sprintf("… (%d bytes, digest %x)", len(data), crypto.Keccak256(data)[:3])
	}
	if value != nil && value.Sign() > 0 {
		text += ", paying " + j.unit(common.Address{}, true).write(value)
	}
	return text
}
