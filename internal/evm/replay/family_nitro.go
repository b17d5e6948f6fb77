package replay

import (
	"encoding/binary"
	"math/big"

	"github.com/ethereum/go-ethereum/core/tracing"
	"github.com/ethereum/go-ethereum/params/forks"

	"github.com/reckon/reckon/internal/evm/chains"
)

// nitro is Arbitrum and the chains that run its software. Their forks follow the ArbOS version.
type nitro struct{ ethereum }

// The first versions of ArbOS with each of these.
const (
	arbOSShanghai = 11
	arbOSCancun   = 20
	arbOSP256     = 30
	arbOSPrague   = 40
	arbOSOsaka    = 50
	arbOSFilter   = 60
)

// nitroMaxGas is the most that one transaction may compute with. Any more is paid for, held back and returned.
const nitroMaxGas = 32_000_000

// arbOSVersion is kept in the mix hash. It is 0 if the endpoint leaves that out.
func arbOSVersion(h *Header) uint64 { return binary.BigEndian.Uint64(h.MixHash[16:24]) }

func (nitro) load(b *Block) (candidates []rules) {
	versions := []uint64{arbOSVersion(&b.Header)}
	if versions[0] == 0 {
		versions = []uint64{arbOSOsaka, arbOSPrague, arbOSCancun, 1}
	}
	for _, version := range versions {
		r := b.rulesOf(arbOSFork(version))[0]
		r.arbOS = version
		if arbOSP256 <= version && version < arbOSOsaka {
			r.p256Gas = rip7212Gas
		}
		// The calldata floor is off unless the chain's owner has turned it on.
		if version >= arbOSPrague {
			withoutFloor := r
			withoutFloor.noCalldataFloor = true
			candidates = append(candidates, withoutFloor)
		}
		candidates = append(candidates, r)
	}
	return candidates
}

func arbOSFork(version uint64) forks.Fork {
	switch {
	case version >= arbOSOsaka:
		return forks.Osaka
	case version >= arbOSPrague:
		return forks.Prague
	case version >= arbOSCancun:
		return forks.Cancun
	case version >= arbOSShanghai:
		return forks.Shanghai
	}
	return forks.London
}

// setUp makes NUMBER and BLOCKHASH speak of L1.
func (nitro) setUp(m *machine) {
	m.addUnsupported(arbOSPrecompiles(m.rules.arbOS))
	m.precompiles[arbSysAddress] = arbSys{m}
	if number := m.block.L1Number; number != nil {
		m.evm.Context.BlockNumber = new(big.Int).SetUint64(*number)
		m.evm.Context.GetHash = m.l1BlockHash
	}
}

func (f nitro) startBlock(m *machine) {
	if arbOSVersion(&m.block.Header) >= arbOSPrague {
		f.ethereum.startBlock(m)
	}
}

func (f nitro) runTx(m *machine, tx *Tx, receipt *chains.Receipt) {
	baseFee := m.block.BaseFee
	switch tx.Type {
	case chains.NitroInternalTx:
		m.run.Succeeded = true // it writes only to ArbOS's own state
	case chains.NitroDepositTx:
		m.credit(*tx.To, tx.Value)
		m.run.Succeeded = true
	case chains.NitroTicketTx:
		m.giveUp("creates a retryable ticket inside ArbOS")
	case chains.NitroRetryTx:
		// The ticket holds its value and pays for its gas.
		m.credit(tx.From, tx.Value)
		m.credit(tx.From, gasCost(tx.Gas, baseFee))
		m.apply(atPrice(m.message(tx), baseFee).SkipEOACheck(), nil)
		m.debit(tx.From, gasCost(tx.Gas-m.run.GasUsed, baseFee))
		if !m.run.Succeeded {
			m.debit(tx.From, tx.Value)
		}
	default:
		if tx.Readable() {
			f.runPaid(m, tx, receipt)
		} else {
			f.ethereum.runTx(m, tx, receipt)
		}
	}
}

// runPaid charges for the transaction's data on L1 in gas, which comes out of its limit. No tip is paid.
func (nitro) runPaid(m *machine, tx *Tx, receipt *chains.Receipt) {
	var l1Gas uint64
	if receipt.L1Gas != nil {
		l1Gas = min(*receipt.L1Gas, tx.Gas)
	}
	m.run.lacksL1Gas = receipt.L1Gas == nil

	price := m.block.BaseFee
	if m.isFiltered(tx, receipt) {
		m.SetNonce(tx.From, m.GetNonce(tx.From)+1, tracing.NonceChangeUnspecified)
		m.debit(tx.From, gasCost(tx.Gas, price))
		m.run.GasUsed = tx.Gas
		m.run.Failure = "the chain's transaction filter blocked it"
		return
	}
	message := atPrice(m.message(tx), price)
	message.GasLimit = min(tx.Gas-l1Gas, nitroMaxGas)
	heldGas := tx.Gas - l1Gas - message.GasLimit
	if m.apply(message, gasCost(l1Gas+heldGas, price)) {
		m.credit(tx.From, gasCost(heldGas, price))
		m.run.GasUsed += l1Gas
	}
}
