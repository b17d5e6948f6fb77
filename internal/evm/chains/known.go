package chains

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/ethereum/go-ethereum/common"
)

// Info is what reckon knows of a chain without asking.
type Info struct {
	ID   uint64
	Name string
	// Coin is the native asset's symbol.
	Coin string
	// PublicRPC is used when the operator names no endpoint at all.
	PublicRPC string
	// Tokens are the well-known ones, which nobody can imitate by choosing a symbol.
	Tokens  map[common.Address]Token
	aliases []string
}

// A Token is how an asset's amounts are written.
type Token struct {
	Symbol   string
	Decimals int
}

var (
	usdc, usdt = Token{"USDC", 6}, Token{"USDT", 6}
	weth, dai  = Token{"WETH", 18}, Token{"DAI", 18}
)

const opStackWETH = "0x4200000000000000000000000000000000000006"

var known = []Info{
	{1, "mainnet", "ETH", "https://ethereum-rpc.publicnode.com", tokens(map[string]Token{
		"0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48": usdc,
		"0xdac17f958d2ee523a2206206994597c13d831ec7": usdt,
		"0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2": weth,
		"0x6b175474e89094c44da98b954eedeac495271d0f": dai,
		"0x2260fac5e5542a773aa44fbcfedf7c193bc2c599": {"WBTC", 8},
	}), []string{"ethereum", "eth", "homestead", "eth-mainnet", "ethereum-mainnet"}},
	{11155111, "sepolia", "ETH", "https://ethereum-sepolia-rpc.publicnode.com", tokens(map[string]Token{
		"0x1c7d4b196cb0c7b01d743fbc6116a902379c7238": usdc,
	}), []string{"eth-sepolia", "ethereum-sepolia", "sepolia-testnet"}},
	{560048, "hoodi", "ETH", "https://ethereum-hoodi-rpc.publicnode.com", nil, nil},
	{8453, "base", "ETH", "https://mainnet.base.org", tokens(map[string]Token{
		"0x833589fcd6edb6e08f4c7c32d4f71b54bda02913": usdc, opStackWETH: weth,
	}), []string{"base-mainnet"}},
	{84532, "base-sepolia", "ETH", "https://sepolia.base.org", tokens(map[string]Token{
		"0x036cbd53842c5426634e7929541ec2318f3dcf7e": usdc, opStackWETH: weth,
	}), []string{"base-testnet"}},
	{10, "optimism", "ETH", "https://mainnet.optimism.io", tokens(map[string]Token{
		"0x0b2c639c533813f4aa9d7837caf62653d097ff85": usdc, opStackWETH: weth,
	}), []string{"op", "op-mainnet", "optimism-mainnet"}},
	{11155420, "op-sepolia", "ETH", "https://sepolia.optimism.io", tokens(map[string]Token{opStackWETH: weth}), []string{"optimism-sepolia"}},
	{42161, "arbitrum", "ETH", "https://arb1.arbitrum.io/rpc", tokens(map[string]Token{
		"0xaf88d065e77c8cc2239327c5edb3a432268e5831": usdc,
		"0x82af49447d8a07e3bd95bd0d56f35241523fbab1": weth,
	}), []string{"arbitrum-one", "arbitrum-mainnet"}},
	{421614, "arbitrum-sepolia", "ETH", "https://sepolia-rollup.arbitrum.io/rpc", nil, nil},
	{137, "polygon", "POL", "https://polygon-bor-rpc.publicnode.com", tokens(map[string]Token{
		"0x3c499c542cef5e3811e1192ce70d8cc03d5c3359": usdc,
	}), []string{"polygon-mainnet", "matic"}},
	{80002, "polygon-amoy", "POL", "", nil, []string{"amoy"}},
	{56, "bsc", "BNB", "", nil, []string{"bnb", "bnb-chain", "bnb-smart-chain"}},
	{43114, "avalanche", "AVAX", "", nil, nil},
	{100, "gnosis", "xDAI", "", nil, nil},
	{999, "hyperevm", "HYPE", "", nil, nil},
	{4217, "tempo", "", "", nil, nil},
	{42431, "tempo-testnet", "", "", nil, nil},
	{1337, "dev", "ETH", "", nil, nil},
	{31337, "anvil", "ETH", "", nil, []string{"hardhat"}},
}

func tokens(byHex map[string]Token) map[common.Address]Token {
	byAddress := map[common.Address]Token{}
	for address, token := range byHex {
		byAddress[common.HexToAddress(address)] = token
	}
	return byAddress
}

// Known describes a chain. An unknown one is named by its id, and has no coin.
func Known(id uint64) Info {
	for _, info := range known {
		if info.ID == id {
			return info
		}
	}
	return Info{ID: id, Name: fmt.Sprintf("chain %d", id)}
}

// Names lists the known chains, each by the name that it is shown under.
func Names() (names []string) {
	for _, info := range known {
		names = append(names, info.Name)
	}
	return names
}

// CoinName is the native asset's symbol, or words for it.
func (i Info) CoinName() string { return cmp.Or(i.Coin, "of the chain's coin") }

var squash = strings.NewReplacer("-", "", "_", "", " ", "")

var idsByName = sync.OnceValue(func() map[string]uint64 {
	ids := map[string]uint64{}
	for _, info := range known {
		for _, name := range append([]string{info.Name}, info.aliases...) {
			ids[squash.Replace(name)] = info.ID
		}
	}
	return ids
})

// ParseID reads a chain's name in any style, or its id in decimal, hex or CAIP-2.
func ParseID(text string) (uint64, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	var id uint64
	if parseUint([]byte(strings.TrimPrefix(name, "eip155:")), &id) != nil {
		id = idsByName()[squash.Replace(name)]
	}
	if id != 0 {
		return id, nil
	} else if strings.HasPrefix(name, "solana") {
		return 0, errors.New("reckon reads only EVM chains")
	}
	return 0, fmt.Errorf("unknown chain %.40q: give its id, or a name such as mainnet, base or base-sepolia", text)
}
