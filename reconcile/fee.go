package reconcile

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// describeFee says what the action's gas cost, and who paid if the agent did not. It is "" if the receipt has no price.
func (j *judgement) describeFee(d *deeds) string {
	// Three digits say enough of a fee.
	write := func(wei *big.Int) string {
		step := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(0, len(wei.String())-3))), nil)
		return j.unit(effects.Native, false).write(new(big.Int).Sub(wei, new(big.Int).Mod(wei, step)))
	}
	if len(d.steps) > 0 {
		switch op := d.steps[0].top; {
		case op.Fee != nil && op.Paymaster != common.Address{}:
			return write(op.Fee) + ", paid by the paymaster " + j.name(op.Paymaster)
		case op.Fee != nil:
			return write(op.Fee)
		}
	}
	fee, sender := j.ev.Receipt.Fee(), j.tree.Root.Actor
	switch {
	case fee == nil:
		return ""
	case d.wallets.has(sender):
		return write(fee)
	}
	return write(fee) + ", paid by the sender " + j.name(sender)
}

// ownFee is "" if the agent paid none.
func (j *judgement) ownFee(d *deeds) string {
	sum := new(big.Int)
	if fee := j.ev.Receipt.Fee(); fee != nil && d.wallets.has(j.tree.Root.Actor) {
		sum.Add(sum, fee)
	}
	counted := map[*wrapper.Action]bool{}
	for _, s := range d.steps {
		for op := s.by; op != s.top.Parent; op = op.Parent {
			if op.Fee != nil && op.Paymaster == (common.Address{}) && !counted[op] {
				counted[op] = true
				sum.Add(sum, op.Fee)
			}
		}
	}
	if sum.Sign() == 0 {
		return ""
	}
	return sum.String()
}
