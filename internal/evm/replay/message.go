package replay

import (
	"cmp"
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/holiman/uint256"
)

const viewGas = 1_000_000

// viewer sends views. Nobody has its key.
var viewer = common.HexToAddress("0x00000000000000000000000000007265636b6f6e")

// message is a transaction as Ethereum prices it.
func (m *machine) message(tx *Tx) *core.Message {
	message := &core.Message{
		From:      tx.From,
		To:        tx.To,
		Value:     word(tx.Value),
		Data:      tx.Input,
		GasLimit:  tx.Gas,
		GasPrice:  word(tx.GasPrice),
		GasFeeCap: word(cmp.Or(tx.FeeCap, tx.GasPrice)),
		GasTipCap: word(cmp.Or(tx.TipCap, tx.GasPrice)),
	}
	if baseFee := m.block.BaseFee; baseFee != nil {
		message.GasPrice = new(uint256.Int).Add(word(baseFee), message.GasTipCap)
		if message.GasPrice.Gt(message.GasFeeCap) {
			message.GasPrice = message.GasFeeCap
		}
	}
	message.AccessList = tx.Accesses()
	message.SetCodeAuthorizations = tx.Delegations()
	if len(tx.BlobHashes) > 0 {
		message.BlobHashes = tx.BlobHashes
		message.BlobGasFeeCap = word(m.evm.Context.BlobBaseFee)
	}
	return message
}

// atPrice makes a message pay exactly this much for gas.
func atPrice(message *core.Message, price *big.Int) *core.Message {
	message.GasPrice = word(price)
	message.GasFeeCap = word(price)
	message.GasTipCap = word(nil)
	return message
}

// apply takes a fee, which may be nil, from a message's sender and runs it. It reports whether it could start.
func (m *machine) apply(message *core.Message, fee *big.Int) (started bool) {
	// The chain accepted it, and leaving earlier transactions out must not fail it on its nonce.
	message.SkipNonceCheck().SkipGasLimitCapCheck()
	snapshot := m.Snapshot()
	if fee != nil && fee.Sign() > 0 {
		if m.GetBalance(message.From).Lt(word(fee)) {
			m.run.Failure = "it could not start: " + core.ErrInsufficientFunds.Error()
			return false
		}
		m.SubBalance(message.From, word(fee), tracing.BalanceDecreaseGasBuy)
	}
	result, err := core.ApplyMessage(m.evm, message, nil)
	if err != nil {
		m.RevertToSnapshot(snapshot)
		m.run.Failure = "it could not start: " + err.Error()
		return false
	}
	m.run.Succeeded = !result.Failed()
	m.run.Output = result.ReturnData
	m.run.GasUsed = result.UsedGas - m.floorGas
	m.credit(message.From, gasCost(m.floorGas, message.GasPrice.ToBig()))
	if result.Failed() {
		m.run.Failure = result.Err.Error()
	}
	return true
}

func (m *machine) credit(account common.Address, amount *big.Int) {
	if amount != nil && amount.Sign() > 0 {
		m.AddBalance(account, word(amount), tracing.BalanceChangeUnspecified)
	}
}

func (m *machine) debit(account common.Address, amount *big.Int) {
	if amount != nil && amount.Sign() > 0 && !m.GetBalance(account).Lt(word(amount)) {
		m.SubBalance(account, word(amount), tracing.BalanceChangeUnspecified)
	}
}

func gasCost(gas uint64, price *big.Int) *big.Int {
	return new(big.Int).Mul(new(big.Int).SetUint64(gas), word(price).ToBig())
}

// runTx runs the block's transaction at an index.
func (b *Block) runTx(w *world, tx *Tx, index int) *Run {
	return b.execute(w, func(m *machine) {
		m.SetTxContext(tx.Hash, 0, 1)
		b.family.runTx(m, tx, b.Receipts[index])
	})
}

// runView makes a call that changes nothing.
func (b *Block) runView(w *world, view View) *Run {
	return b.execute(w, func(m *machine) {
		message := &core.Message{From: viewer, To: &view.To, Data: view.Data, GasLimit: viewGas, Value: word(nil)}
		m.apply(atPrice(message, nil), nil)
	})
}
