package reconcile

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/wrapper"
)

// A move is what a claim can be about: a transfer or an approval of a fungible asset. A zero asset is the native one.
type move struct {
	approval        bool
	asset, from, to common.Address
	amount          *big.Int
}

func (m move) native() bool { return m.asset == effects.Native }

func (m move) isPayment() bool { return !m.approval && m.amount.Sign() > 0 }

// matches ignores the source, which a claim does not state.
func (m move) matches(o move) bool {
	return m.approval == o.approval && m.asset == o.asset && m.to == o.to && m.amount.Cmp(o.amount) == 0
}

func moveOf(e effects.Effect) (m move, ok bool) {
	isMove := e.TokenID == nil && (e.Kind == effects.Transfer || e.Kind == effects.Approval)
	return move{e.Kind == effects.Approval, e.Asset, e.From, e.To, e.Amount}, isMove
}

func moveIn(log wrapper.Log) (move, bool) {
	if found := effects.InLog(log.Log); len(found) == 1 {
		return moveOf(found[0])
	}
	return move{}, false
}
