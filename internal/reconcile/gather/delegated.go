package gather

import (
	"context"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
)

// A sponsor can have an EIP-7702 wallet send ether with no log, and with no nonce that reckon knows.
// Its balance is then all that shows it.

// byEther bisects such a wallet's balance over the parts of a span that its footprint does not cover.
func (h *historySearch) byEther(ctx context.Context, span chains.Span, unlogged []chains.Span) error {
	logged := []chains.Span{span}
	for _, part := range unlogged {
		logged = chains.Without(logged, part)
	}
	// A station reads the wallet's own nonce, and a wallet that has one needs no other search.
	hasNonce := false
	for _, nonce := range h.readingsOf(h.nonces[1:], span.To) {
		hasNonce = hasNonce || nonce > 0
	}
	if len(logged) == 0 || hasNonce {
		return nil
	}
	if isDelegated, err := h.isDelegated(ctx, h.wallet); err != nil || !isDelegated {
		return err
	}
	for _, part := range logged {
		blocks, err := h.bisect(ctx, []*counter{h.ether}, part, interval.hasUnexplainedChange)
		if err != nil {
			return err
		}
		// Where the state is gone, the search of the nonces has read the blocks whole, or noted the gap.
		if _, err := h.inBlocks(ctx, bisection{changed: blocks.changed}); err != nil {
			return err
		}
	}
	return nil
}

// isDelegated reports whether the wallet has EIP-7702 code at the head.
func (s *Session) isDelegated(ctx context.Context, wallet common.Address) (bool, error) {
	delegation := &counter{
		name: "delegation " + wallet.Hex(),
		call: func(uint64) (*rpc.Call, func() int64) {
			var code hexutil.Bytes
			return rpc.GetCode(&code, wallet, rpc.Latest), func() int64 {
				if _, ok := types.ParseDelegation(code); ok {
					return 1
				}
				return 0
			}
		},
	}
	r := &reading{counter: delegation, block: s.Tip.Head.Number}
	err := s.read(ctx, r)
	return r.value == 1, err
}
