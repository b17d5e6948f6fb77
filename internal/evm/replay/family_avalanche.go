package replay

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/params/forks"
)

// avalanche is the C-Chain. It has Cancun's opcodes and none of Prague, and gives no gas refunds.
type avalanche struct{ ethereum }

var avalanchePrecompiles = map[common.Address]string{
	common.HexToAddress("0x0100000000000000000000000000000000000001"): "nativeAssetBalance",
	common.HexToAddress("0x0100000000000000000000000000000000000002"): "nativeAssetCall",
	common.HexToAddress("0x0200000000000000000000000000000000000005"): "Warp messaging",
}

func (avalanche) load(b *Block) []rules {
	candidates := b.rulesOf(forks.Shanghai, forks.London)
	if b.ExcessBlobGas != nil {
		candidates = b.rulesOf(forks.Cancun, forks.Cancun)
		candidates[0].p256Gas = params.P256VerifyGas // from the Granite upgrade
	}
	for i := range candidates {
		candidates[i].noRefunds = true
	}
	return candidates
}

func (avalanche) setUp(m *machine) { m.addUnsupported(avalanchePrecompiles) }
