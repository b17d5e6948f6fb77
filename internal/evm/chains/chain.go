package chains

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"
)

// A Chain is one row of the registry: all that reckon knows of a chain without asking.
type Chain struct {
	ID      uint64
	Name    string
	Aliases []string
	Family  Family
	// Forks is the chain's fork schedule. Without one, the rules are inferred from each block.
	Forks *params.ChainConfig
	// Precompiles names those that the chain has besides its family's. reckon cannot run them.
	Precompiles map[common.Address]string
	// LogsFees is set if fees are paid in a token, so that even a failed transaction has logs.
	LogsFees bool

	// Coin is the native asset's symbol, and Wrapped the token that is redeemed for it one to one.
	Coin    string
	Wrapped common.Address
	// Tokens are the well-known ones, which nobody can imitate by choosing a symbol.
	Tokens map[common.Address]Token
	// PricePool prices the coin where a block has no swap that does.
	PricePool Pool

	// Explorers are base URLs. Links are made to the first, and read from all.
	Explorers []string
	// PublicRPC is used when the operator names no endpoint at all.
	PublicRPC string
	// EAS is the Ethereum Attestation Service that its makers deployed, or zero.
	EAS common.Address
}

// A Token is how an asset's amounts are written.
type Token struct {
	Symbol   string
	Decimals int
	// Dollar is set for a stablecoin that is worth one.
	Dollar bool
}

// A Pool trades the wrapped coin against a stablecoin.
type Pool struct {
	Address, Stablecoin common.Address
	// V3 is set for a Uniswap v3 pool, and clear for a v2 pair.
	V3 bool
}

// CoinDecimals is the same on every chain.
const CoinDecimals = 18

// CoinName is the native asset's symbol, or words for it.
func (c *Chain) CoinName() string { return cmp.Or(c.Coin, "of the chain's coin") }

// CoinIsEther reports whether ether's price is the coin's.
func (c *Chain) CoinIsEther() bool { return c.Coin == "ETH" }

// IsWrapped reports whether a token is the wrapped coin.
func (c *Chain) IsWrapped(token common.Address) bool {
	return token == c.Wrapped && token != common.Address{}
}

// LogsTransfersAt reports whether the fork schedule has EIP-7708 in force, by which every native transfer leaves a log.
func (c *Chain) LogsTransfersAt(t time.Time) bool {
	return c.Forks != nil && c.Forks.AmsterdamTime != nil && t.Unix() >= int64(*c.Forks.AmsterdamTime)
}

// MayBePrecompile reports whether the node itself may answer a call to an address that has no code.
// Chains put those at addresses that are mostly zeros, which no key gives.
func (c *Chain) MayBePrecompile(a common.Address) bool {
	return c.Precompiles[a] != "" || bytes.Contains(a[:], make([]byte, 16))
}

// IsSystemLog reports whether the node wrote a log by itself. Such a log does not show that any code ran.
func (c *Chain) IsSystemLog(l Log) bool {
	return l.Address == TransferLogger || (c.Family == Polygon && IsPolygonLog(l))
}

// CouldHaveLogged reports whether a receipt's logs fit its status: a failure undoes all but the node's own.
// A chain of no known family may have such logs in any form.
func (c *Chain) CouldHaveLogged(r *Receipt) bool {
	if r.Status == nil || *r.Status != 0 || c.Family == "" || c.LogsFees {
		return true
	}
	return !slices.ContainsFunc(r.Logs, func(l Log) bool { return !c.IsSystemLog(l) })
}

// PricingKey is equal for rows that put the same dollar value on a trade.
func (c *Chain) PricingKey() string {
	digest := sha256.Sum256(fmt.Append(nil, c.Coin, c.Wrapped, c.Tokens, c.PricePool))
	return fmt.Sprintf(" %x", digest[:4])
}
