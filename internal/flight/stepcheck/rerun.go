package stepcheck

import (
	"context"
	"errors"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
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
	// Receipt is what the chain recorded. InPlace is a run after the block's
	// earlier transactions, and Alone a run after only its sender's.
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
func (c *Checker) Rerun(
	ctx context.Context, signer common.Address, step flight.Step, cache replay.Cache,
) (*Rerun, error) {
	j, found, err := c.judgeStep(ctx, signer, step.Clear, step.Claim)
	if err != nil {
		return nil, err
	}
	r := &Rerun{Seq: step.Seq, Reported: step.Status, ChainID: step.ChainID, TxHash: step.TxHash, Claim: j}
	if found.Result.Landed == (common.Hash{}) {
		r.Problem = "there is no mined transaction to replay"
		return r, nil
	}
	r.ChainID = found.Evidence.ChainID
	r.TxHash = found.Result.Landed
	r.Block = found.Result.Block
	err = c.Pool.OnChain(ctx, r.ChainID, func(conn endpoints.Conn) error { return c.rerunOn(ctx, conn, r, cache) })
	if err != nil {
		r.Problem = err.Error()
	}
	return r, ctx.Err()
}

func (c *Checker) rerunOn(ctx context.Context, conn endpoints.Conn, r *Rerun, cache replay.Cache) error {
	located := gather.NewSession(conn, c.Policy.Trust).Locate(ctx, r.TxHash)[0]
	if located.Err != nil {
		return located.Err
	}
	receipt := located.Receipt
	block, err := replay.Load(ctx, conn.Client, r.ChainID, receipt, cache)
	if err != nil {
		return err
	}
	index := int(receipt.Index)
	results, mismatch, err := block.Verify(ctx, index, replay.Experiment{Txs: block.Alone(index)})
	if err != nil {
		return err
	}
	r.Receipt = &Ending{
		Succeeded:     receipt.Status == nil || *receipt.Status == 1,
		GasUsed:       receipt.GasUsed,
		Logs:          len(receipt.Logs),
		SameAsReceipt: true,
	}
	r.InPlace = endingOf(results[0], receipt)
	r.Reproduced = mismatch == ""
	if !r.Reproduced {
		return errors.New(mismatch)
	}
	r.Alone = endingOf(results[1], receipt)
	r.Receipt.Succeeded = results[0].Succeeded // an old receipt has no status
	_ = block.Save()                           // a cache that cannot be written is only slower
	return nil
}

func endingOf(result replay.Result, receipt *chains.Receipt) *Ending {
	if result.Unknown != "" {
		return nil
	}
	ending := &Ending{
		Succeeded:     result.Succeeded,
		GasUsed:       result.GasUsed,
		Logs:          len(result.Logs),
		Failure:       result.Failure,
		SameAsReceipt: result.Differs(receipt) == "",
	}
	if reason := abi.RevertReason(result.Output); !result.Succeeded && reason != "" {
		ending.Failure = reason
	}
	return ending
}
