package replay

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/params/forks"
)

// rules are one of Ethereum's forks, with the ways in which a chain departs from it.
type rules struct {
	config *params.ChainConfig
	// p256Gas, unless zero, adds the P-256 precompile at this price.
	p256Gas uint64
	// noCalldataFloor leaves EIP-7623 out of Prague, and noRefunds gives nothing back for cleared storage.
	noCalldataFloor, noRefunds bool
	// arbOS is the version of ArbOS, on a Nitro chain.
	arbOS uint64
}

// rip7212Gas is the price at which rollups took up the P-256 precompile. Osaka doubled it.
const rip7212Gas = 3450

var p256Address = common.HexToAddress("0x100")

type repriced struct {
	vm.PrecompiledContract
	gas uint64
}

func (p repriced) RequiredGas([]byte) uint64 { return p.gas }

// headerForks lists the forks that a header's fields allow, newest first.
// Newer rules are the safer guess, since they mostly add to older ones.
func headerForks(h *Header) []forks.Fork {
	switch {
	case h.BaseFee == nil:
		return []forks.Fork{forks.Berlin}
	case h.Slot != nil:
		return []forks.Fork{forks.Amsterdam}
	case h.Requests != nil:
		return []forks.Fork{forks.Osaka, forks.Prague} // Osaka added no field
	case h.Difficulty.Sign() != 0:
		// A chain that never merged takes forks without their header fields.
		return []forks.Fork{forks.Osaka, forks.Prague, forks.Cancun, forks.Shanghai, forks.London}
	case h.ExcessBlobGas != nil:
		return []forks.Fork{forks.Cancun}
	case h.Withdrawals != nil:
		return []forks.Fork{forks.Shanghai}
	}
	return []forks.Fork{forks.London}
}

// rulesOf is Ethereum's rules at each of these forks.
func (b *Block) rulesOf(list ...forks.Fork) (candidates []rules) {
	for _, fork := range list {
		candidates = append(candidates, rules{config: configAt(b.chain.ID, fork)})
	}
	return candidates
}

// withRIP7212 puts before each candidate from Cancun on the same with the rollups' P-256 precompile.
func withRIP7212(candidates []rules) (both []rules) {
	for _, r := range candidates {
		if r.config.CancunTime != nil {
			both = append(both, rules{config: r.config, p256Gas: rip7212Gas})
		}
		both = append(both, r)
	}
	return both
}

// configAt has every fork up to this one in force from the start.
func configAt(chainID uint64, fork forks.Fork) *params.ChainConfig {
	genesis := new(big.Int)
	from := func(first forks.Fork) *uint64 {
		if fork < first {
			return nil
		}
		return new(uint64)
	}
	config := &params.ChainConfig{
		ChainID:             new(big.Int).SetUint64(chainID),
		HomesteadBlock:      genesis,
		EIP150Block:         genesis,
		EIP155Block:         genesis,
		EIP158Block:         genesis,
		ByzantiumBlock:      genesis,
		ConstantinopleBlock: genesis,
		PetersburgBlock:     genesis,
		IstanbulBlock:       genesis,
		BerlinBlock:         genesis,
		ShanghaiTime:        from(forks.Shanghai),
		CancunTime:          from(forks.Cancun),
		PragueTime:          from(forks.Prague),
		OsakaTime:           from(forks.Osaka),
		AmsterdamTime:       from(forks.Amsterdam),
		BlobScheduleConfig: &params.BlobScheduleConfig{
			Cancun: params.DefaultCancunBlobConfig,
			Prague: params.DefaultPragueBlobConfig,
		},
	}
	if fork >= forks.London {
		config.LondonBlock = genesis
	}
	return config
}
