package gather

import (
	"context"
	"encoding/binary"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/reconcile"
)

// An incomeSearch is a history search for a payment to the wallet, which raises none of its nonces.
// A token's logs find it. Where those cost too much, and for ether, the wallet's balance is bisected.
type incomeSearch struct {
	*historySearch
	claim *reconcile.Claim
	// isSpent reports whether an equal claim already rests on a transaction.
	isSpent func(common.Hash) bool
}

// incomeHistory is claimHistory for a claim to have been paid. Another line may name the transaction,
// as the payer's does, and still leave this payment free.
func (s search) incomeHistory(
	ctx context.Context, it *item, agent common.Address, taken map[string]bool, candidates *[]*item,
) incomeSearch {
	e := it.Execution
	h := s.searchHistory(agent, nil)
	h.wantsIncome = true
	h.examine = func(leads []common.Hash) error {
		found, err := s.examine(ctx, e, reconcile.ByClaim, leads...)
		*candidates = append(*candidates, found...)
		return err
	}
	isSpent := func(hash common.Hash) bool {
		other := s.peers.naming(hash, e)
		spent := taken[claimKey(e, hash)] || (other != nil && claimKey(other, hash) == claimKey(e, hash))
		it.incomplete = it.incomplete || spent // who has the better claim can change with any line
		return spent || (s.cache != nil && other == nil && s.cache.WasReported(hash, e))
	}
	return incomeSearch{historySearch: h, claim: e.Claim, isSpent: isSpent}
}

// claimKey is equal for one agent's equal claims on one transaction.
func claimKey(e *reconcile.Execution, tx common.Hash) string {
	return tx.Hex() + e.Agent.Hex() + e.Claim.Fingerprint()
}

func (h incomeSearch) search(ctx context.Context, span chains.Span) error {
	if h.claim.Token == effects.Native || !h.affordsLogs(span) {
		return h.byBalance(ctx, span)
	}
	gaps, err := h.byTransfers(ctx, span, h.budget())
	if err != nil {
		return err
	}
	for _, refused := range SpansOf(gaps) {
		if err := h.byBalance(ctx, refused); err != nil {
			return err
		}
	}
	return nil
}

// byTransfers follows the token's transfers of the claimed amount. A seller has many, so it passes over
// a transaction whose only one is already claimed.
func (h incomeSearch) byTransfers(ctx context.Context, span chains.Span, budget int) ([]Gap, error) {
	toWallet := chains.Filter{
		Addresses: []common.Address{h.claim.Token},
		Topics:    [][]common.Hash{{abi.TransferTopic}, nil, {abi.AddressTopic(h.wallet)}},
	}
	matches, gaps, err := h.logs(ctx, []chains.Filter{toWallet}, span, budget)
	if err != nil {
		return nil, err
	}
	var hashes []common.Hash
	count := map[common.Hash]int{}
	for _, match := range matches {
		if new(big.Int).SetBytes(match.Data).Cmp(h.claim.Amount) == 0 {
			hashes = append(hashes, match.TxHash)
			count[match.TxHash]++
		}
	}
	return gaps, h.follow(where(hashes, func(hash common.Hash) bool { return count[hash] > 1 || !h.isSpent(hash) }))
}

func (h incomeSearch) byBalance(ctx context.Context, span chains.Span) error {
	blocks, err := h.bisect(ctx, []*counter{balance(h.wallet, h.claim.Token)}, span, interval.hasUnexplainedChange)
	if err != nil {
		return err
	}
	h.byState = append(h.byState, span)
	if h.claim.Token == effects.Native {
		return h.byEtherIn(ctx, blocks)
	}
	parts := slices.Clone(blocks.noState)
	for _, block := range blocks.changed {
		parts = append(parts, chains.Span{From: block, To: block})
	}
	for _, part := range parts {
		gaps, err := h.byTransfers(ctx, part, max(logBudget, h.budget()))
		if err != nil {
			return err
		}
		h.gaps = append(h.gaps, gaps...)
	}
	return nil
}

// byEtherIn follows the transactions that name the wallet. A contract can pay one that its calldata does not name,
// as the fill of its own order does. A block with no lead in its logs either is a gap.
func (h incomeSearch) byEtherIn(ctx context.Context, blocks bisection) error {
	withLeads, err := h.inBlocks(ctx, blocks)
	for _, block := range blocks.changed {
		if err != nil || withLeads[block] {
			continue
		}
		leads := len(h.seen)
		err = h.byLogsAtAnyCost(ctx, chains.Span{From: block, To: block})
		if len(h.seen) == leads {
			const reason = "the wallet's ether changed there, by a transaction that does not name it"
			h.gaps = append(h.gaps, Gap{Span: chains.Span{From: block, To: block}, Lacks: LacksLogs, Reason: reason})
		}
	}
	return err
}

// balance is a counter that changes with a wallet's balance of a token, or of the coin.
func balance(wallet, asset common.Address) *counter {
	digest := func(data []byte) int64 { return nonNegative(binary.BigEndian.Uint64(crypto.Keccak256(data))) }
	return &counter{
		name: "balance " + asset.Hex() + " " + wallet.Hex(),
		call: func(block uint64) (*rpc.Call, func() int64) {
			if asset == effects.Native {
				var wei big.Int
				return rpc.GetBalance(&wei, wallet, rpc.At(block)), func() int64 { return digest(wei.Bytes()) }
			}
			var word hexutil.Bytes
			message := rpc.Message{To: asset, Data: abi.BalanceOf.Encode(wallet)}
			return rpc.Simulate(&word, message, rpc.At(block)), func() int64 { return digest(word) }
		},
	}
}
