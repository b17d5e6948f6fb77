package replay

import "github.com/ethereum/go-ethereum/common"

// bsc is BNB Smart Chain. Its system transactions end a block, so no user's transaction depends on them.
type bsc struct{ ethereum }

var bscPrecompiles = map[common.Address]string{
	common.HexToAddress("0x64"): "the Tendermint header check",
	common.HexToAddress("0x65"): "the IAVL proof check",
	common.HexToAddress("0x66"): "the BLS signature check",
	common.HexToAddress("0x67"): "the CometBFT block check",
	common.HexToAddress("0x68"): "the double-signing check",
	common.HexToAddress("0x69"): "the Tendermint signature recovery",
}

func (bsc) load(b *Block) []rules { return withRIP7212(b.rulesOf(headerForks(&b.Header)...)) }

func (bsc) setUp(m *machine) { m.addUnsupported(bscPrecompiles) }
