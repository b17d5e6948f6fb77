package replay

import (
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/holiman/uint256"

	"github.com/reckon/reckon/internal/evm/chains"
)

// polygon is Polygon PoS, whose node logs every native transfer and every tip.
type polygon struct{ ethereum }

// load finds the block's producer in a fee log, since the header's miner is zero.
func (polygon) load(b *Block) []rules {
	for _, receipt := range b.Receipts {
		for _, log := range receipt.Logs {
			if chains.IsPolygonLog(log) && log.Topics[0] == chains.PolygonFeeLog {
				b.Coinbase = log.Party(3)
			}
		}
	}
	return withRIP7212(b.rulesOf(headerForks(&b.Header)...))
}

func (polygon) setUp(m *machine) {
	m.evm.Context.Transfer = func(db vm.StateDB, from, to common.Address, amount *uint256.Int, rules *params.Rules) {
		if amount.IsZero() {
			core.Transfer(db, from, to, amount, rules)
			return
		}
		fromBefore, toBefore := m.quoteBalance(from), m.quoteBalance(to)
		core.Transfer(db, from, to, amount, rules)
		fromAfter, toAfter := m.quoteBalance(from), m.quoteBalance(to)
		m.logAsPolygon(chains.PolygonTransferLog, from, to, amount.ToBig(), fromBefore, toBefore, fromAfter, toAfter)
	}
}

// runTx logs the tip even if the transaction fails. That log's balances take no account of anything else that it did.
func (f polygon) runTx(m *machine, tx *Tx, receipt *chains.Receipt) {
	if tx.Type > chains.SetCodeTx {
		f.ethereum.runTx(m, tx, receipt)
		return
	}
	producer := m.block.Coinbase
	fromBefore, toBefore := m.quoteBalance(tx.From), m.quoteBalance(producer)
	message := m.message(tx)
	if !m.apply(message, nil) {
		return
	}
	tipPerGas := new(big.Int).Sub(message.GasPrice.ToBig(), word(m.block.BaseFee).ToBig())
	if tip := gasCost(m.run.GasUsed, tipPerGas); tip.Sign() > 0 {
		fromAfter, toAfter := new(big.Int).Sub(fromBefore, tip), new(big.Int).Add(toBefore, tip)
		m.logAsPolygon(chains.PolygonFeeLog, tx.From, producer, tip, fromBefore, toBefore, fromAfter, toAfter)
	}
}

func (m *machine) logAsPolygon(event common.Hash, from, to common.Address, amounts ...*big.Int) {
	log := &types.Log{Address: chains.PolygonLogger, Topics: []common.Hash{event}}
	for _, party := range []common.Address{chains.PolygonLogger, from, to} {
		log.Topics = append(log.Topics, common.BytesToHash(party[:]))
	}
	for _, amount := range amounts {
		log.Data = append(log.Data, common.BigToHash(amount).Bytes()...)
	}
	m.AddLog(log)
}

// quoteBalance reads a balance only to log it. That is not noted as a read, or every transaction
// would depend on all the tips before it: requote mends the logs when the run is used in another world.
func (m *machine) quoteBalance(address common.Address) *big.Int {
	if m.run.quoted == nil {
		m.run.quoted = map[common.Address]*big.Int{}
	}
	m.run.quoted[address] = m.read(balanceKey.of(address)).Big()
	return m.StateDB.GetBalance(address).ToBig()
}

// requote is the run with the balances in its logs as they would be in this world.
func (w *world) requote(run *Run) *Run {
	if len(run.quoted) == 0 {
		return run
	}
	run = new(*run)
	run.Logs = slices.Clone(run.Logs)
	for i, log := range run.Logs {
		if !chains.IsPolygonLog(log) {
			continue
		}
		data := slices.Clone(log.Data)
		for n, owner := range []common.Address{log.Party(2), log.Party(3), log.Party(2), log.Party(3)} {
			if then := run.quoted[owner]; then != nil {
				field := data[32*(n+1) : 32*(n+2)]
				balance := new(big.Int).SetBytes(field)
				balance.Add(balance, w.balance(owner)).Sub(balance, then)
				copy(field, common.BigToHash(balance).Bytes())
			}
		}
		run.Logs[i].Data = data
	}
	return run
}
