package reconcile

import (
	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
)

// describeFee says what the action's gas cost, and who paid if the agent did not. It is "" if the receipt has no price.
func (j *judgement) describeFee(d *deeds) string {
	coin := j.unit(effects.Native, false)
	if len(d.steps) > 0 {
		switch op := d.steps[0].top; {
		case op.Fee != nil && op.Paymaster != common.Address{}:
			return coin.writeRounded(op.Fee) + ", paid by the paymaster " + j.name(op.Paymaster)
		case op.Fee != nil:
			return coin.writeRounded(op.Fee)
		}
	}
	fee, sender := j.ev.Receipt.Fee(), j.tree.Root.Actor
	switch {
	case fee == nil:
		return ""
	case d.wallets.has(sender):
		return coin.writeRounded(fee)
	}
	return coin.writeRounded(fee) + ", paid by the sender " + j.name(sender)
}
