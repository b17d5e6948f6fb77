package chains

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/params"
)

// AnchorChain is where a flight log is anchored by default: Base Sepolia, where that costs nothing of value.
const AnchorChain = 84532

var (
	opStackWETH = address("0x4200000000000000000000000000000000000006")
	opStackEAS  = address("0x4200000000000000000000000000000000000021")

	basePrecompiles = map[common.Address]string{
		address("0xb20f000000000000000000000000000000000000"): "the B20 factory",
		address("0x8453000000000000000000000000000000000001"): "the activation registry",
		address("0x8453000000000000000000000000000000000002"): "the policy registry",
	}
)

type tokens = map[common.Address]Token

func address(hex string) common.Address { return common.HexToAddress(hex) }

func token(symbol string, decimals int) Token { return Token{Symbol: symbol, Decimals: decimals} }

func dollar(symbol string, decimals int) Token {
	return Token{Symbol: symbol, Decimals: decimals, Dollar: true}
}

// builtIn has a row for each well-known chain. docs/chains.md gives the sources of the addresses.
var builtIn = []*Chain{
	{
		ID:        1,
		Name:      "mainnet",
		Aliases:   []string{"ethereum", "eth", "homestead", "eth-mainnet", "ethereum-mainnet"},
		Family:    Ethereum,
		Forks:     params.MainnetChainConfig,
		Explorers: []string{"https://etherscan.io", "https://eth.blockscout.com"},
		PublicRPC: "https://ethereum-rpc.publicnode.com",
		EAS:       address("0xa1207f3bba224e2c9c3c6d5af63d0eb1582ce587"),
		Coin:      "ETH",
		Wrapped:   address("0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"),
		Tokens: tokens{
			address("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"): dollar("USDC", 6),
			address("0xdac17f958d2ee523a2206206994597c13d831ec7"): dollar("USDT", 6),
			address("0x6b175474e89094c44da98b954eedeac495271d0f"): dollar("DAI", 18),
			address("0x2260fac5e5542a773aa44fbcfedf7c193bc2c599"): token("WBTC", 8),
			address("0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2"): token("WETH", 18),
		},
		PricePool: Pool{
			Address:    address("0xb4e16d0168e52d35cacd2c6185b44281ec28c9dc"),
			Stablecoin: address("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48"),
		},
	},
	{
		ID:        11155111,
		Name:      "sepolia",
		Aliases:   []string{"eth-sepolia", "ethereum-sepolia", "sepolia-testnet"},
		Family:    Ethereum,
		Forks:     params.SepoliaChainConfig,
		Explorers: []string{"https://sepolia.etherscan.io", "https://eth-sepolia.blockscout.com"},
		PublicRPC: "https://ethereum-sepolia-rpc.publicnode.com",
		EAS:       address("0xc2679fbd37d54388ce493f1db75320d236e1815e"),
		Coin:      "ETH",
		Wrapped:   address("0xfff9976782d46cc05630d1f6ebab18b2324d6b14"),
		Tokens: tokens{
			address("0x1c7d4b196cb0c7b01d743fbc6116a902379c7238"): dollar("USDC", 6),
			address("0xfff9976782d46cc05630d1f6ebab18b2324d6b14"): token("WETH", 18),
		},
	},
	{
		ID:        560048,
		Name:      "hoodi",
		Family:    Ethereum,
		Forks:     params.HoodiChainConfig,
		Explorers: []string{"https://hoodi.etherscan.io"},
		PublicRPC: "https://ethereum-hoodi-rpc.publicnode.com",
		Coin:      "ETH",
	},
	{
		ID:          8453,
		Name:        "base",
		Aliases:     []string{"base-mainnet"},
		Family:      OPStack,
		Precompiles: basePrecompiles,
		Explorers:   []string{"https://basescan.org", "https://base.blockscout.com"},
		PublicRPC:   "https://mainnet.base.org",
		EAS:         opStackEAS,
		Coin:        "ETH",
		Wrapped:     opStackWETH,
		Tokens: tokens{
			address("0x833589fcd6edb6e08f4c7c32d4f71b54bda02913"): dollar("USDC", 6),
			address("0xd9aaec86b65d86f6a7b5b1b0c42ffa531710b6ca"): dollar("USDbC", 6),
			address("0x50c5725949a6f0c72e6c4a641f24049a917db0cb"): dollar("DAI", 18),
			opStackWETH: token("WETH", 18),
		},
		PricePool: Pool{
			Address:    address("0xd0b53d9277642d899df5c87a3966a349a798f224"),
			Stablecoin: address("0x833589fcd6edb6e08f4c7c32d4f71b54bda02913"),
			V3:         true,
		},
	},
	{
		ID:          84532,
		Name:        "base-sepolia",
		Aliases:     []string{"base-testnet"},
		Family:      OPStack,
		Precompiles: basePrecompiles,
		Explorers:   []string{"https://sepolia.basescan.org", "https://base-sepolia.blockscout.com"},
		PublicRPC:   "https://sepolia.base.org",
		EAS:         opStackEAS,
		Coin:        "ETH",
		Wrapped:     opStackWETH,
		Tokens: tokens{
			address("0x036cbd53842c5426634e7929541ec2318f3dcf7e"): dollar("USDC", 6),
			opStackWETH: token("WETH", 18),
		},
	},
	{
		ID:        10,
		Name:      "optimism",
		Aliases:   []string{"op", "op-mainnet", "optimism-mainnet"},
		Family:    OPStack,
		Explorers: []string{"https://optimistic.etherscan.io", "https://optimism.blockscout.com"},
		PublicRPC: "https://mainnet.optimism.io",
		EAS:       opStackEAS,
		Coin:      "ETH",
		Wrapped:   opStackWETH,
		Tokens: tokens{
			address("0x0b2c639c533813f4aa9d7837caf62653d097ff85"): dollar("USDC", 6),
			address("0x7f5c764cbc14f9669b88837ca1490cca17c31607"): dollar("USDC.e", 6),
			address("0x94b008aa00579c1307b0ef2c499ad98a8ce58e58"): dollar("USDT", 6),
			address("0x01bff41798a0bcf287b996046ca68b395dbc1071"): dollar("USDT0", 6),
			address("0xda10009cbd5d07dd0cecc66161fc93d7c9000da1"): dollar("DAI", 18),
			opStackWETH: token("WETH", 18),
		},
		PricePool: Pool{
			Address:    address("0x1fb3cf6e48f1e7b10213e7b6d87d4c073c7fdb7b"),
			Stablecoin: address("0x0b2c639c533813f4aa9d7837caf62653d097ff85"),
			V3:         true,
		},
	},
	{
		ID:        11155420,
		Name:      "op-sepolia",
		Aliases:   []string{"optimism-sepolia"},
		Family:    OPStack,
		Explorers: []string{"https://sepolia-optimism.etherscan.io"},
		PublicRPC: "https://sepolia.optimism.io",
		EAS:       opStackEAS,
		Coin:      "ETH",
		Wrapped:   opStackWETH,
		Tokens: tokens{
			address("0x5fd84259d66cd46123540766be93dfe6d43130d7"): dollar("USDC", 6),
			opStackWETH: token("WETH", 18),
		},
	},
	{
		ID:        130,
		Name:      "unichain",
		Aliases:   []string{"unichain-mainnet"},
		Family:    OPStack,
		Explorers: []string{"https://uniscan.xyz", "https://unichain.blockscout.com"},
		PublicRPC: "https://mainnet.unichain.org",
		EAS:       opStackEAS,
		Coin:      "ETH",
		Wrapped:   opStackWETH,
		Tokens: tokens{
			address("0x078d782b760474a361dda0af3839290b0ef57ad6"): dollar("USDC", 6),
			address("0x9151434b16b9763660705744891fa906f660ecc5"): dollar("USDT0", 6),
			opStackWETH: token("WETH", 18),
		},
		PricePool: Pool{
			Address:    address("0x65081cb48d74a32e9ccfed75164b8c09972dbcf1"),
			Stablecoin: address("0x078d782b760474a361dda0af3839290b0ef57ad6"),
			V3:         true,
		},
	},
	{
		ID:      1301,
		Name:    "unichain-sepolia",
		Family:  OPStack,
		Coin:    "ETH",
		Wrapped: opStackWETH,
		Tokens: tokens{
			address("0x31d0220469e10c4e71834a79b1f276d740d3768f"): dollar("USDC", 6),
			opStackWETH: token("WETH", 18),
		},
	},
	{
		ID:        42161,
		Name:      "arbitrum",
		Aliases:   []string{"arbitrum-one", "arbitrum-mainnet"},
		Family:    Nitro,
		Explorers: []string{"https://arbiscan.io", "https://arbitrum.blockscout.com"},
		PublicRPC: "https://arb1.arbitrum.io/rpc",
		EAS:       address("0xbd75f629a22dc1ced33dda0b68c546a1c035c458"),
		Coin:      "ETH",
		Wrapped:   address("0x82af49447d8a07e3bd95bd0d56f35241523fbab1"),
		Tokens: tokens{
			address("0xaf88d065e77c8cc2239327c5edb3a432268e5831"): dollar("USDC", 6),
			address("0xff970a61a04b1ca14834a43f5de4533ebddb5cc8"): dollar("USDC.e", 6),
			address("0xfd086bc7cd5c481dcc9c85ebe478a1c0b69fcbb9"): dollar("USDT0", 6),
			address("0xda10009cbd5d07dd0cecc66161fc93d7c9000da1"): dollar("DAI", 18),
			address("0x82af49447d8a07e3bd95bd0d56f35241523fbab1"): token("WETH", 18),
		},
		PricePool: Pool{
			Address:    address("0xc6962004f452be9203591991d15f6b388e09e8d0"),
			Stablecoin: address("0xaf88d065e77c8cc2239327c5edb3a432268e5831"),
			V3:         true,
		},
	},
	{
		ID:        421614,
		Name:      "arbitrum-sepolia",
		Family:    Nitro,
		Explorers: []string{"https://sepolia.arbiscan.io"},
		PublicRPC: "https://sepolia-rollup.arbitrum.io/rpc",
		EAS:       address("0x2521021fc8bf070473e1e1801d3c7b4ab701e1de"),
		Coin:      "ETH",
		Wrapped:   address("0x980b62da83eff3d4576c647993b0c1d7faf17c73"),
		Tokens: tokens{
			address("0x75faf114eafb1bdbe2f0316df893fd58ce46aa4d"): dollar("USDC", 6),
			address("0x980b62da83eff3d4576c647993b0c1d7faf17c73"): token("WETH", 18),
		},
	},
	{
		ID:        4663,
		Name:      "robinhood",
		Aliases:   []string{"robinhood-chain"},
		Family:    Nitro,
		Explorers: []string{"https://robinhoodchain.blockscout.com"},
		Coin:      "ETH",
		Wrapped:   address("0x0bd7d308f8e1639fab988df18a8011f41eacad73"),
		Tokens: tokens{
			address("0x0bd7d308f8e1639fab988df18a8011f41eacad73"): token("WETH", 18),
		},
	},
	{
		ID:        137,
		Name:      "polygon",
		Aliases:   []string{"polygon-mainnet", "matic"},
		Family:    Polygon,
		Explorers: []string{"https://polygonscan.com", "https://polygon.blockscout.com"},
		PublicRPC: "https://polygon.drpc.org",
		EAS:       address("0x5e634ef5355f45a855d02d66ecd687b1502af790"),
		Coin:      "POL",
		Wrapped:   address("0x0d500b1d8e8ef31e21c99d1db9a6444d3adf1270"),
		Tokens: tokens{
			address("0x3c499c542cef5e3811e1192ce70d8cc03d5c3359"): dollar("USDC", 6),
			address("0x2791bca1f2de4661ed88a30c99a7a9449aa84174"): dollar("USDC.e", 6),
			address("0xc2132d05d31c914a87c6611c10748aeb04b58e8f"): dollar("USDT", 6),
			address("0x8f3cf7ad23cd3cadbd9735aff958023239c6a063"): dollar("DAI", 18),
			address("0x7ceb23fd6bc0add59e62ac25578270cff1b9f619"): token("WETH", 18),
			address("0x0d500b1d8e8ef31e21c99d1db9a6444d3adf1270"): token("WPOL", 18),
		},
		PricePool: Pool{
			Address:    address("0xa374094527e1673a86de625aa59517c5de346d32"),
			Stablecoin: address("0x2791bca1f2de4661ed88a30c99a7a9449aa84174"),
			V3:         true,
		},
	},
	{
		ID:        80002,
		Name:      "polygon-amoy",
		Aliases:   []string{"amoy"},
		Family:    Polygon,
		Explorers: []string{"https://amoy.polygonscan.com"},
		EAS:       address("0xb101275a60d8bfb14529c421899ad7ca1ae5b5fc"),
		Coin:      "POL",
		Tokens: tokens{
			address("0x41e94eb019c0762f9bfcf9fb1e58725bfb0e7582"): dollar("USDC", 6),
		},
	},
	{
		ID:        56,
		Name:      "bsc",
		Aliases:   []string{"bnb", "bnb-chain", "bnb-smart-chain"},
		Family:    BSC,
		Explorers: []string{"https://bscscan.com"},
		Coin:      "BNB",
		Wrapped:   address("0xbb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c"),
		Tokens: tokens{
			address("0x55d398326f99059ff775485246999027b3197955"): dollar("USDT", 18),
			address("0x8ac76a51cc950d9822d68b83fe1ad97b32cd580d"): dollar("USDC", 18),
			address("0x2170ed0880ac9a755fd29b2688956bd959f933f8"): token("WETH", 18),
			address("0xbb4cdb9cbd36b01bd1cbaebf2de08d9173bc095c"): token("WBNB", 18),
		},
		PricePool: Pool{
			Address:    address("0x6fe9e9de56356f7edbfcbb29fab7cd69471a4869"),
			Stablecoin: address("0x55d398326f99059ff775485246999027b3197955"),
			V3:         true,
		},
	},
	{
		ID:        43114,
		Name:      "avalanche",
		Family:    Avalanche,
		Explorers: []string{"https://snowtrace.io"},
		Coin:      "AVAX",
		Wrapped:   address("0xb31f66aa3c1e785363f0875a1b74e27b85fd66c7"),
		Tokens: tokens{
			address("0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e"): dollar("USDC", 6),
			address("0x9702230a8ea53601f5cd2dc00fdbc13d4df4a8c7"): dollar("USDT", 6),
			address("0xb31f66aa3c1e785363f0875a1b74e27b85fd66c7"): token("WAVAX", 18),
		},
		PricePool: Pool{
			Address:    address("0xfae3f424a0a47706811521e3ee268f00cfb5c45e"),
			Stablecoin: address("0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e"),
			V3:         true,
		},
	},
	{
		ID:      43113,
		Name:    "avalanche-fuji",
		Aliases: []string{"fuji"},
		Family:  Avalanche,
		Coin:    "AVAX",
		Tokens: tokens{
			address("0x5425890298aed601595a70ab815c96711a31bc65"): dollar("USDC", 6),
		},
	},
	{
		ID:        100,
		Name:      "gnosis",
		Family:    Ethereum,
		Explorers: []string{"https://gnosisscan.io", "https://gnosis.blockscout.com"},
		Coin:      "xDAI",
		Wrapped:   address("0xe91d153e0b41518a2ce8dd3d7944fa863463a97d"),
		Tokens: tokens{
			address("0xe91d153e0b41518a2ce8dd3d7944fa863463a97d"): dollar("WXDAI", 18),
		},
	},
	{
		ID:        999,
		Name:      "hyperevm",
		Family:    Ethereum,
		Explorers: []string{"https://hyperevmscan.io"},
		Coin:      "HYPE",
		Tokens: tokens{
			address("0xb88339cb7199b77e23db6e890353e22632ba630f"): dollar("USDC", 6),
		},
	},
	{
		ID:        4217,
		Name:      "tempo",
		LogsFees:  true,
		Family:    Ethereum,
		Explorers: []string{"https://explore.tempo.xyz"},
		Tokens: tokens{
			address("0x20c0000000000000000000000000000000000000"): dollar("pathUSD", 6),
			address("0x20c000000000000000000000b9537d11c60e8b50"): dollar("USDC.e", 6),
			address("0x20c00000000000000000000014f22ca97301eb73"): dollar("USDT0", 6),
		},
	},
	{
		ID:       42431,
		Name:     "tempo-testnet",
		LogsFees: true,
		Family:   Ethereum,
		Tokens: tokens{
			address("0x20c0000000000000000000000000000000000000"): dollar("pathUSD", 6),
		},
	},
	{
		ID:     1337,
		Name:   "dev",
		Family: Ethereum,
		Coin:   "ETH",
	},
	{
		ID:      31337,
		Name:    "anvil",
		Aliases: []string{"hardhat"},
		Family:  Ethereum,
		Coin:    "ETH",
	},
}
