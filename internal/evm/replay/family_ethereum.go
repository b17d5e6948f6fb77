package replay

import (
	"math/big"

	"github.com/ethereum/go-ethereum/core"
	"github.com/ethereum/go-ethereum/core/types/bal"
	"github.com/ethereum/go-ethereum/params"

	"github.com/reckon/reckon/internal/evm/chains"
)

type ethereum struct{}

// load puts inferred rules after the schedule's, since a dev chain may borrow a known chain's id.
func (ethereum) load(b *Block) []rules {
	inferred := b.rulesOf(headerForks(&b.Header)...)
	if config := scheduleFor(b.chain.Forks, &b.Header); config != nil {
		return append([]rules{{config: config}}, inferred...)
	}
	return inferred
}

// scheduleFor is nil unless there is a schedule, and the header fits it.
func scheduleFor(schedule *params.ChainConfig, h *Header) *params.ChainConfig {
	if schedule == nil {
		return nil
	}
	number := new(big.Int).SetUint64(h.Number)
	if h.Slot != nil && !schedule.IsAmsterdam(number, h.Timestamp) {
		// The fork was given its date after this release.
		schedule = new(*schedule)
		schedule.AmsterdamTime = &h.Timestamp
	}
	fits := schedule.IsLondon(number) == (h.BaseFee != nil) &&
		schedule.IsCancun(number, h.Timestamp) == (h.ExcessBlobGas != nil) &&
		schedule.IsAmsterdam(number, h.Timestamp) == (h.Slot != nil)
	if !fits {
		return nil
	}
	return schedule
}

func (ethereum) setUp(*machine) {}

// startBlock makes the system calls of EIP-4788 and EIP-2935.
func (ethereum) startBlock(m *machine) {
	accessList := bal.NewConstructionBlockAccessList()
	if root := m.block.BeaconRoot; root != nil {
		core.ProcessBeaconBlockRoot(*root, m.evm, accessList)
	}
	if m.evm.GetRules().IsPrague {
		core.ProcessParentBlockHash(m.block.ParentHash, m.evm, accessList)
	}
}

func (ethereum) runTx(m *machine, tx *Tx, _ *chains.Receipt) {
	if tx.Type <= chains.SetCodeTx {
		m.apply(m.message(tx), nil)
		return
	}
	m.giveUp("is of type %#x", tx.Type)
	// If it has a call, making that for free is the best guess at the state that later transactions saw.
	if tx.To != nil {
		m.apply(atPrice(m.message(tx), nil), nil)
	}
}
