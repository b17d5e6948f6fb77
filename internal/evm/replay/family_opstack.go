package replay

import (
	"github.com/ethereum/go-ethereum/core/tracing"

	"github.com/reckon/reckon/internal/evm/chains"
)

// opStack is Optimism, Base, Unichain and their kin. Their headers show their forks as Ethereum's do.
type opStack struct{ ethereum }

func (opStack) load(b *Block) []rules { return withRIP7212(b.rulesOf(headerForks(&b.Header)...)) }

func (f opStack) runTx(m *machine, tx *Tx, receipt *chains.Receipt) {
	switch {
	case tx.Type == chains.OPDepositTx:
		f.runDeposit(m, tx)
	case tx.Type > chains.SetCodeTx:
		f.ethereum.runTx(m, tx, receipt)
	default:
		// The L1 fee and the operator's leave the sender's balance before the call, which a contract can see.
		prepaid := receipt.RollupFee(tx.Gas)
		if m.apply(m.message(tx), prepaid) {
			m.credit(tx.From, prepaid.Sub(prepaid, receipt.RollupFee(m.run.GasUsed)))
		}
	}
}

// runDeposit runs a message from L1, where its gas was paid for. What it mints stays even if it fails.
func (opStack) runDeposit(m *machine, tx *Tx) {
	m.credit(tx.From, tx.Mint)
	if !m.apply(atPrice(m.message(tx), nil).SkipEOACheck(), nil) {
		m.SetNonce(tx.From, m.GetNonce(tx.From)+1, tracing.NonceChangeUnspecified)
		m.run.GasUsed = tx.Gas
	}
}
