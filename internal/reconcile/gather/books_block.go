package gather

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/reconcile/statement"
)

// This file explains one block in which a wallet's balances changed by other than what is posted.

// maxReplayed is the most transactions of a block that are replayed to find who paid. Each costs about 20 calls.
const maxReplayed = 12

// A fullBlock has all that can move ether.
type fullBlock struct {
	chains.Block[chains.Tx]
	Withdrawals []struct {
		Address common.Address `json:"address"`
		Gwei    *big.Int       `json:"amount"`
	} `json:"withdrawals"`
}

// explain tries the cheapest source first. What it cannot explain is set aside, so that the search goes on.
func (b *bookkeeper) explain(ctx context.Context, number uint64) error {
	b.searched[number] = true
	assets := b.watched()
	left := func() effects.Balances {
		change := b.unposted(number, assets)
		for asset, before := range b.unposted(number-1, assets) {
			change.Add(asset, new(big.Int).Neg(before))
		}
		return change
	}
	whole := chains.Span{From: number, To: number}
	for _, span := range b.unlogged(whole) {
		if err := b.postByLogs(ctx, span, 1); err != nil {
			return err
		}
	}
	if ether := func() *big.Int { return left().Of(effects.Native) }; ether().Sign() != 0 {
		if err := b.explainEther(ctx, number, ether); err != nil {
			return err
		}
	}
	rest := left()
	for asset, amount := range rest {
		_, isWellKnown := chains.Known(b.ChainID).Tokens[asset]
		if asset != effects.Native && !isWellKnown && len(b.unlogged(whole)) == 0 {
			b.Drifting = append(b.Drifting, asset)
			continue
		}
		if b.unexplained[number] == nil {
			b.unexplained[number] = effects.Balances{}
			b.addGap(whole, "a balance changed there, and no transaction could be found that did it")
		}
		b.unexplained[number].Add(asset, amount)
	}
	if len(b.unexplained) > maxOpen {
		return errors.New("its balances change in too many blocks that it has no transaction for")
	}
	return nil
}

// explainEther posts what it finds. left is the ether that is still unexplained.
func (b *bookkeeper) explainEther(ctx context.Context, number uint64, left func() *big.Int) error {
	var block *fullBlock
	call := rpc.NewCall(&block, "eth_getBlockByNumber", rpc.At(number), true)
	b.Client.Do(ctx, call)
	if block == nil {
		return rpc.Outage(call)
	}
	b.keepHeader(block.Header)
	var naming, others []common.Hash
	for _, tx := range block.Transactions {
		if tx.From == b.Wallet || (tx.To != nil && *tx.To == b.Wallet) || bytes.Contains(tx.Input, b.Wallet[:]) {
			naming = append(naming, tx.Hash)
		} else if !b.posted[tx.Hash] {
			others = append(others, tx.Hash)
		}
	}
	if err := b.post(ctx, naming); err != nil {
		return err
	}
	withNoTx := func(cause string, wei *big.Int) {
		p := &statement.Posting{
			Block: number, Index: math.MaxUint64, Time: block.Time(), Fee: new(big.Int), Cause: cause,
		}
		p.AddEther(b.Wallet, wei)
		b.Postings = append(b.Postings, p)
	}
	for _, w := range block.Withdrawals {
		if w.Address == b.Wallet && w.Gwei != nil {
			withNoTx("a withdrawal from the beacon chain", new(big.Int).Mul(w.Gwei, big.NewInt(params.GWei)))
		}
	}
	suspects := where(b.Postings, func(p *statement.Posting) bool { return p.Block == number && p.MayMoveEther })
	switch deposited := new(big.Int).Sub(b.read[number].Deposit, b.read[number-1].Deposit); {
	case left().Sign() == 0:
	case left().Cmp(deposited) == 0:
		withNoTx("someone else added to its deposit for gas", deposited)
	case len(suspects) == 1:
		suspects[0].AddEther(b.Wallet, left())
	default:
		return b.explainByReplay(ctx, suspects, others, left)
	}
	return nil
}

// explainByReplay is for where no transaction names the wallet, or several do.
func (b *bookkeeper) explainByReplay(
	ctx context.Context, suspects []*statement.Posting, others []common.Hash, left func() *big.Int,
) error {
	var hashes []common.Hash
	for _, p := range suspects {
		hashes = append(hashes, p.TxHash)
	}
	if len(hashes)+len(others) <= maxReplayed || b.thorough {
		hashes = append(hashes, others...)
	}
	for _, hash := range hashes {
		if left().Sign() == 0 {
			return nil
		}
		change, err := b.replayedChange(ctx, hash)
		if err != nil {
			return err
		}
		if change == nil || (change.Sign() == 0 && !b.posted[hash]) {
			continue
		}
		if err := b.post(ctx, []common.Hash{hash}); err != nil {
			return err
		}
		p := b.Postings[slices.IndexFunc(b.Postings, func(p *statement.Posting) bool { return p.TxHash == hash })]
		change.Sub(change, effects.LedgerOf(p.Transfers).Net(b.Wallet).Of(effects.Native))
		if change.Sign() != 0 {
			p.AddEther(b.Wallet, change)
		}
	}
	return nil
}

// replayedChange is the net of the ether that a transaction's calls moved to the wallet, or nil if it
// cannot be replayed.
func (b *bookkeeper) replayedChange(ctx context.Context, hash common.Hash) (*big.Int, error) {
	var receipt *chains.Receipt
	call := rpc.GetReceipt(&receipt, hash)
	b.Client.Do(ctx, call)
	if receipt == nil {
		return nil, rpc.Outage(call)
	}
	trace, err := b.trace(ctx, receipt)
	if trace.Run == nil {
		refusal, isRefusal := errors.AsType[*rpc.Error](err)
		if isRefusal && refusal.Lasting() {
			err = nil
		}
		return nil, err
	}
	entryPoints := b.policy.Trust.KnownEntryPoints()
	var ledger effects.Ledger
	for _, p := range paymentsOf(trace.Calls) {
		if !slices.Contains(entryPoints, p.From) && !slices.Contains(entryPoints, p.To) {
			ledger = append(ledger, effects.Payment(p.From, p.To, p.Value))
		}
	}
	return ledger.Net(b.Wallet).Of(effects.Native), nil
}
