package replay

import (
	"math/big"

	"github.com/ethereum/go-ethereum/params"
)

// candidateRules lists the rules that the block may have run under, likeliest first.
// A known chain's own are followed by inferred ones, since a dev chain may borrow its id.
func candidateRules(chainID uint64, h *Header) (rules []*params.ChainConfig) {
	for _, known := range []*params.ChainConfig{params.MainnetChainConfig, params.SepoliaChainConfig, params.HoodiChainConfig} {
		number := new(big.Int).SetUint64(h.Number)
		if known.ChainID.Uint64() == chainID && known.IsLondon(number) == (h.BaseFee != nil) && known.IsCancun(number, h.Timestamp) == (h.ExcessBlobGas != nil) {
			rules = append(rules, known)
		}
	}
	// Osaka added no header field, so only a receipt can tell it from Prague.
	if h.Requests != nil {
		rules = append(rules, inferRules(chainID, h, true))
	}
	return append(rules, inferRules(chainID, h, false))
}

func inferRules(chainID uint64, h *Header, osaka bool) *params.ChainConfig {
	genesis := new(big.Int)
	since := func(active bool) *uint64 {
		if active {
			return new(uint64)
		}
		return nil
	}
	c := &params.ChainConfig{
		ChainID: new(big.Int).SetUint64(chainID), HomesteadBlock: genesis, EIP150Block: genesis, EIP155Block: genesis, EIP158Block: genesis,
		ByzantiumBlock: genesis, ConstantinopleBlock: genesis, PetersburgBlock: genesis, IstanbulBlock: genesis, BerlinBlock: genesis,
		ShanghaiTime: since(h.Withdrawals != nil), CancunTime: since(h.ExcessBlobGas != nil), PragueTime: since(h.Requests != nil),
		OsakaTime: since(osaka), AmsterdamTime: since(osaka && h.Slot != nil),
		BlobScheduleConfig: &params.BlobScheduleConfig{Cancun: params.DefaultCancunBlobConfig, Prague: params.DefaultPragueBlobConfig},
	}
	if h.BaseFee != nil {
		c.LondonBlock = genesis
	}
	return c
}
