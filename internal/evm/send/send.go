// Package send gets a transaction mined once, across crashes and lost replies.
package send

import (
	"context"
	"crypto/ecdsa"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/show"
)

const (
	// mineTimeout is how long one call to Deliver waits for a block.
	mineTimeout = 3 * time.Minute
	// asksForReceipt is how often a used nonce must come with no receipt of ours before it is taken for another's.
	asksForReceipt = 8
	// offerEvery is how many looks pass before the transaction is offered again, in case a node dropped it.
	offerEvery = 15
)

// ErrReverted is returned for a call that failed, on chain or in the estimate before sending.
var ErrReverted = errors.New("the call reverted")

// ErrDisplaced is returned to a careful sender whose nonce is used, with no receipt of its own.
var ErrDisplaced = errors.New("its nonce went to another transaction")

// A Journal is every transaction that was signed for one call. They share a nonce, so at most one is mined.
type Journal struct {
	Signed []hexutil.Bytes `json:"signed,omitzero"`
}

// Begun reports whether anything may have been sent.
func (j *Journal) Begun() bool { return len(j.Signed) > 0 }

// A Sender sends from one key on one chain.
type Sender struct {
	Client  *rpc.Client
	ChainID uint64
	Key     *ecdsa.PrivateKey
	// Save must put the journal on disk. It is called before each new transaction is sent.
	Save func() error
	// Wait, if set, replaces the pause between looks at the chain.
	Wait func(context.Context)
	// Careful is for a call that must never be made twice. The journal is then never emptied,
	// so that no second nonce is taken, whatever the endpoint says.
	Careful bool
	// MaxFee, unless nil, is the most that a transaction may offer for gas. MinNonce is for an endpoint that lags.
	MaxFee   *big.Int
	MinNonce uint64
}

func (s Sender) address() common.Address { return crypto.PubkeyToAddress(s.Key.PublicKey) }

// Deliver returns the call's receipt, taking over from whatever the journal shows.
// A call that was mined and failed gives its receipt and ErrReverted, and leaves the journal empty.
func (s Sender) Deliver(ctx context.Context, m rpc.Message, j *Journal) (*chains.Receipt, error) {
	m.From = s.address()
	began, missed := time.Now(), 0
	for look := 0; ; look++ {
		txs, err := j.Transactions()
		if err != nil {
			return nil, err
		}
		receipt, used, err := s.look(ctx, txs)
		switch {
		case err != nil:
			return nil, err
		case receipt != nil && receipt.Status != nil && *receipt.Status == 0:
			return receipt, errors.Join(fmt.Errorf("%w in %s", ErrReverted, show.Hex(receipt.TxHash)), s.forget(j))
		case receipt != nil:
			return receipt, nil
		case used:
			missed++
			if missed == asksForReceipt && s.Careful {
				return nil, ErrDisplaced
			}
			if missed == asksForReceipt {
				// Start again, with a new nonce.
				j.Signed = nil
				missed = 0
				look = -1
				continue
			}
		case time.Since(began) > mineTimeout && len(txs) > 0:
			hash := show.Hex(txs[len(txs)-1].Hash())
			return nil, fmt.Errorf("%s is sent, and not yet mined: run this again, and it will not be sent twice", hash)
		case look%offerEvery == 0:
			if err := s.offer(ctx, m, j, txs); err != nil {
				return nil, err
			}
		}
		if s.Wait != nil {
			s.Wait(ctx)
		} else {
			s.Client.Pause(ctx, 1+min(look, 4))
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

func (s Sender) forget(j *Journal) error {
	if s.Careful {
		return nil
	}
	j.Signed = nil
	return s.Save()
}

// Transactions lists what was signed, oldest first.
func (j *Journal) Transactions() (txs []*types.Transaction, err error) {
	for _, raw := range j.Signed {
		var tx types.Transaction
		if err := tx.UnmarshalBinary(raw); err != nil {
			return nil, fmt.Errorf("cannot read a transaction that was saved: %w", err)
		}
		txs = append(txs, &tx)
	}
	return txs, nil
}

func signerOf(tx *types.Transaction) (common.Address, error) {
	return types.Sender(types.LatestSignerForChainID(tx.ChainId()), tx)
}

// look finds the receipt of any of the transactions, and says whether their nonce is used.
func (s Sender) look(ctx context.Context, txs []*types.Transaction) (receipt *chains.Receipt, used bool, err error) {
	if len(txs) == 0 {
		return nil, false, nil
	}
	signer, err := signerOf(txs[0])
	if err != nil {
		return nil, false, err
	}
	var nonce uint64
	receipts := make([]*chains.Receipt, len(txs))
	calls := []*rpc.Call{rpc.GetNonce(&nonce, signer, rpc.Latest)}
	for i, tx := range txs {
		calls = append(calls, rpc.GetReceipt(&receipts[i], tx.Hash()))
	}
	if err := s.do(ctx, calls...); err != nil {
		return nil, false, err
	}
	for _, r := range receipts {
		// Some chains give a receipt early, with no block.
		if r != nil && r.BlockHash != (common.Hash{}) {
			return r, true, nil
		}
	}
	return nil, nonce > txs[0].Nonce(), nil
}

func (s Sender) do(ctx context.Context, calls ...*rpc.Call) error {
	s.Client.Do(ctx, calls...)
	for _, call := range calls {
		if call.Err != nil {
			return s.explain(call.Err)
		}
	}
	return nil
}

var (
	noFunds = regexp.MustCompile(`(?i)insufficient (funds|balance)|exceeds (the )?(allowance|balance)`)
	// harmless are the refusals of a transaction that is already in the mempool or mined, or whose nonce is taken.
	harmless = regexp.MustCompile(`(?i)already|known|nonce too low|replacement`)
)

func (s Sender) explain(err *rpc.Error) error {
	switch {
	case noFunds.MatchString(err.Message):
		chain, sender := chains.Known(s.ChainID), show.Hex(s.address())
		return fmt.Errorf("%s cannot pay for gas on %s: send it a little %s", sender, chain.Name, chain.CoinName())
	case err.Kind == rpc.Reverted:
		return fmt.Errorf("%w: %s %s", ErrReverted, err.Message, abi.RevertReason(err.Data))
	}
	return fmt.Errorf("%s: %w", s.Client.Name(), err)
}

func padded(gas uint64) uint64 { return gas + gas/4 }

func feeCap(price *big.Int) *big.Int { return new(big.Int).Lsh(price, 1) }

// Allowance is what a sender must hold for the fee, given an estimate of the gas and its price.
func Allowance(gas uint64, price *big.Int) *big.Int {
	return new(big.Int).Mul(new(big.Int).SetUint64(padded(gas)), feeCap(price))
}

// offer broadcasts the latest transaction, after signing one if there is none or fees have outgrown it.
func (s Sender) offer(ctx context.Context, m rpc.Message, j *Journal, txs []*types.Transaction) error {
	if len(txs) > 0 {
		// Another key's transaction can be passed on, but not replaced.
		if signer, err := signerOf(txs[0]); err == nil && signer != m.From {
			if err := s.broadcast(ctx, j); err != nil {
				const text = "a transaction from %s is under way, so finish with that key: %s: %w"
				return fmt.Errorf(text, show.Hex(signer), s.Client.Name(), err)
			}
			return nil
		}
	}
	if err := s.signIfNeeded(ctx, m, j, txs); err != nil {
		return err
	}
	refusal := s.broadcast(ctx, j)
	if refusal == nil {
		return nil
	}
	if len(txs) == 0 && noFunds.MatchString(refusal.Message) {
		// No node has it, so another key may take over.
		return errors.Join(s.explain(refusal), s.forget(j))
	}
	return s.explain(refusal)
}

// signIfNeeded adds to the journal a first transaction, or a replacement for one whose fee is now too low.
func (s Sender) signIfNeeded(ctx context.Context, m rpc.Message, j *Journal, txs []*types.Transaction) error {
	var price big.Int
	var block struct {
		BaseFee *big.Int `json:"baseFeePerGas"`
	}
	getPrice := rpc.NewCall(&price, "eth_gasPrice")
	getBlock := rpc.NewCall(&block, "eth_getBlockByNumber", rpc.Latest, false)
	if err := s.do(ctx, getPrice, getBlock); err != nil {
		return err
	}
	tip := new(big.Int).Set(&price)
	if block.BaseFee != nil && price.Cmp(block.BaseFee) >= 0 {
		tip.Sub(&price, block.BaseFee)
	}
	next := &types.DynamicFeeTx{
		ChainID:   new(big.Int).SetUint64(s.ChainID),
		To:        &m.To,
		Value:     m.Value,
		Data:      m.Data,
		GasTipCap: tip,
		GasFeeCap: feeCap(&price),
	}

	isFirst := len(txs) == 0
	if isFirst {
		if err := s.do(ctx, rpc.GetNonce(&next.Nonce, m.From, rpc.Pending), rpc.EstimateGas(&next.Gas, m)); err != nil {
			return err
		}
		next.Gas = padded(next.Gas)
		next.Nonce = max(next.Nonce, s.MinNonce)
	} else {
		last := txs[len(txs)-1]
		if price.Cmp(last.GasFeeCap()) <= 0 {
			return nil
		}
		next.Nonce = last.Nonce()
		next.Gas = last.Gas()
		// A replacement must raise the tip too, so it adds the old one and over a quarter of that.
		tip.Add(tip, last.GasTipCap())
		tip.Add(tip, new(big.Int).Rsh(last.GasTipCap(), 2))
		tip.Add(tip, big.NewInt(1))
		next.GasFeeCap.Add(next.GasFeeCap, tip)
	}

	fee := new(big.Int).Mul(new(big.Int).SetUint64(next.Gas), next.GasFeeCap)
	switch {
	case s.MaxFee == nil || fee.Cmp(s.MaxFee) <= 0:
		return s.signAndSave(next, block.BaseFee == nil, j)
	case isFirst:
		return fmt.Errorf("its gas could cost more than is allowed: %v wei", fee)
	}
	return nil // the one that is already signed stays on offer
}

func (s Sender) broadcast(ctx context.Context, j *Journal) *rpc.Error {
	call := rpc.NewCall(new(common.Hash), "eth_sendRawTransaction", j.Signed[len(j.Signed)-1]).Optional()
	s.Client.Do(ctx, call)
	if call.Err == nil || harmless.MatchString(call.Err.Message) {
		return nil
	}
	return call.Err
}

func (s Sender) signAndSave(tx *types.DynamicFeeTx, legacy bool, j *Journal) error {
	var data types.TxData = tx
	if legacy {
		data = &types.LegacyTx{
			Nonce:    tx.Nonce,
			To:       tx.To,
			Value:    tx.Value,
			Data:     tx.Data,
			Gas:      tx.Gas,
			GasPrice: tx.GasTipCap,
		}
	}
	signed, err := types.SignNewTx(s.Key, types.LatestSignerForChainID(tx.ChainID), data)
	if err != nil {
		return err
	}
	raw, err := signed.MarshalBinary()
	if err != nil {
		return err
	}
	j.Signed = append(j.Signed, raw)
	return s.Save()
}
