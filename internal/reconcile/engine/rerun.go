package engine

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/reconcile/gather"
)

// A Rerun is a step's transaction, executed again from the state after the previous block.
type Rerun struct {
	Seq      uint64        `json:"seq"`
	ChainID  uint64        `json:"chainId,omitzero"`
	TxHash   common.Hash   `json:"txHash,omitzero"`
	Block    uint64        `json:"block,omitzero"`
	Reported flight.Status `json:"reported"`
	// Receipt is what the chain recorded. InPlace follows the block's earlier transactions, and Alone only its sender's.
	Receipt *Ending `json:"receipt,omitzero"`
	InPlace *Ending `json:"inPlace,omitzero"`
	Alone   *Ending `json:"alone,omitzero"`
	// Reproduced is set if InPlace has the receipt's status, gas and logs. Otherwise Problem says why not.
	Reproduced bool              `json:"reproduced"`
	Problem    string            `json:"problem,omitzero"`
	Claim      *flight.Judgement `json:"claim"`
}

// An Ending is how one execution of a transaction went.
type Ending struct {
	Succeeded bool   `json:"succeeded"`
	GasUsed   uint64 `json:"gasUsed"`
	Logs      int    `json:"logs"`
	Failure   string `json:"failure,omitzero"`
	// SameAsReceipt compares the logs' content too.
	SameAsReceipt bool `json:"sameAsReceipt"`
}

// Rerun judges a step, and replays its transaction. It fails only if the chain cannot be asked.
func (e *Engine) Rerun(ctx context.Context, signer common.Address, step flight.Step) (*Rerun, error) {
	r := &Rerun{Seq: step.Seq, Reported: step.Status, ChainID: step.ChainID, TxHash: step.TxHash}
	j, row, err := e.judgeStep(ctx, signer, step.Clear, step.Claim)
	if err != nil {
		return nil, err
	}
	if r.Claim = j; row.Result.Landed == (common.Hash{}) {
		r.Problem = "there is no mined transaction to replay"
		return r, nil
	}
	r.ChainID, r.TxHash, r.Block = row.ChainID, row.Result.Landed, row.Result.Block
	if err := e.OnChain(ctx, r.ChainID, func(s *gather.Session) error { return e.rerunOn(ctx, s, r) }); err != nil {
		r.Problem = err.Error()
	}
	return r, ctx.Err()
}

func (e *Engine) rerunOn(ctx context.Context, s *gather.Session, r *Rerun) error {
	found := s.Locate(ctx, e.options.Policy.Trust, r.TxHash)[0]
	if found.Err != nil {
		return found.Err
	}
	receipt := found.Receipt
	block, err := replay.Load(ctx, s.Client, r.ChainID, receipt, e.options.Store)
	if err != nil {
		return err
	}
	results, mismatch, err := block.Verify(ctx, int(receipt.Index), replay.Experiment{Txs: block.Alone(int(receipt.Index))})
	if err != nil {
		return err
	}
	ending := func(result replay.Result) *Ending {
		if result.Unknown != "" {
			return nil
		}
		end := &Ending{result.Succeeded, result.GasUsed, len(result.Logs), result.Failure, result.Differs(receipt) == ""}
		if reason := abi.RevertReason(result.Output); !result.Succeeded && reason != "" {
			end.Failure = reason
		}
		return end
	}
	r.Receipt = &Ending{Succeeded: receipt.Status == nil || *receipt.Status == 1, GasUsed: receipt.GasUsed, Logs: len(receipt.Logs), SameAsReceipt: true}
	if r.InPlace, r.Reproduced = ending(results[0]), mismatch == ""; !r.Reproduced {
		return errors.New(mismatch)
	}
	r.Alone, r.Receipt.Succeeded = ending(results[1]), results[0].Succeeded
	e.storeFailed("write", block.Save())
	return nil
}
