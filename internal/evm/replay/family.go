package replay

import "github.com/reckon/reckon/internal/evm/chains"

// A family is how one kind of node executes a block. Each embeds ethereum, and replaces what it does otherwise.
type family interface {
	// load completes a block that has just been fetched,
	// and lists the rules that it may have run under, likeliest first.
	load(b *Block) []rules
	// setUp adds the family's context and precompiles to a new machine.
	setUp(m *machine)
	// startBlock does what comes before the first transaction.
	startBlock(m *machine)
	// runTx runs a transaction, with its fees. The receipt is read only for fees that the EVM cannot work out.
	runTx(m *machine, tx *Tx, receipt *chains.Receipt)
}

var families = map[chains.Family]family{
	chains.Ethereum:  ethereum{},
	chains.OPStack:   opStack{},
	chains.Nitro:     nitro{},
	chains.Polygon:   polygon{},
	chains.Avalanche: avalanche{},
	chains.BSC:       bsc{},
}

// familyOf goes by the block before the registry, since a chain may be unknown, and a dev node may borrow an id.
func familyOf(b *Block) family {
	switch {
	case b.L1Number != nil:
		return families[chains.Nitro]
	case b.Txs[0].Type == chains.OPDepositTx || b.chain.Family == chains.OPStack:
		return families[chains.OPStack]
	case b.Difficulty.Sign() == 0 || b.chain.Family == "":
		return families[chains.Ethereum] // every other family has a difficulty
	}
	return families[b.chain.Family]
}
