package chains

import (
	"cmp"

	"github.com/ethereum/go-ethereum/common"
)

// NameOf is the name of a well-known contract or token, or "". It goes by the whole address, so that an imitation
// with the same ends gets none.
func (c *Chain) NameOf(a common.Address) string {
	if a == c.EAS && a != (common.Address{}) {
		return "EAS"
	}
	return cmp.Or(c.Tokens[a].Symbol, contractNames[place{c.ID, a}], contractNames[place{everyChain, a}])
}

// A place is an address on a chain.
type place struct {
	chainID uint64
	address common.Address
}

const everyChain = 0

var contractNames = func() map[place]string {
	names := map[place]string{}
	for _, c := range contracts {
		for _, id := range c.chains {
			names[place{id, address(c.address)}] = c.name
		}
	}
	return names
}()

type on = []uint64

// contracts are named only on the chains where their makers put them: on another, the address may be anyone's.
// docs/names.md gives the sources.
var contracts = []struct {
	name, address string
	chains        on
}{
	// These are deployed to the same address wherever they are.
	{"Permit2", "0x000000000022d473030f116ddee9f6b43ac78ba3", on{everyChain}},
	{"Multicall3", "0xca11bde05977b3631167028862be2a173976ca11", on{everyChain}},
	{"EntryPoint", "0x5ff137d4b0fdcd49dca30c7cf57e578a026d2789", on{everyChain}},
	{"EntryPoint", "0x0000000071727de22e5e9d8baf0edac6f37da032", on{everyChain}},
	{"EntryPoint", "0x4337084d9e255ff0702461cf8895ce9e3b5ff108", on{everyChain}},
	{"EntryPoint", "0x433709009b8330fda32311df1c2afa402ed8d009", on{everyChain}},
	{"DelegationManager", "0xdb9b1e94b5b69df7e401ddbede43491141047db3", on{everyChain}},
	{"CoWSettlement", "0x9008d19f58aabd9ed0d60971565aa8510560ab41", on{everyChain}},
	{"CoWVaultRelayer", "0xc92e8bdf79f0507f65a392b0ab4667716bfe0110", on{everyChain}},
	{"CoWEthFlow", "0xba3cb449bd2b4adddbc894d8697f5170800eadec", on{everyChain}},
	{"x402Proxy", "0x402085c248eea27d92e8b30b2c58ed07f9e20001", on{everyChain}},
	{"x402Proxy", "0x4020a4f3b7b90cca423b9fabcc0ce57c6c240002", on{everyChain}},

	{"1inchRouter", "0x1111111254fb6c44bac0bed2854e76f90643097d", on{1, 137}},
	{"1inchRouter", "0x111111125421ca6dc452d289314280a0f8842a65", on{1, 10, 56, 100, 130, 137, 8453, 42161, 43114}},
	{"1inchRouter", "0x1111111254eeb25477b68fb85ed929f73a960582", on{1, 10, 100, 42161}},
	{"AcrossSpokePool", "0x5c7bcd6e7de5423a257d81b442095a1a6ced35c5", on{1}},
	{"AcrossSpokePool", "0x6f26bf09b1c792e3228e5467807a900a503c0281", on{10}},
	{"AcrossSpokePool", "0x4e8e101924ede233c13e2d8622dc8aed2872d505", on{56, 11155420}},
	{"AcrossSpokePool", "0x09aea4b2242abc8bb4bb78d537a67a245a7bec64", on{130, 8453}},
	{"AcrossSpokePool", "0x9295ee1d8c5b022be115a2ad3c30c72e34e7f096", on{137}},
	{"AcrossSpokePool", "0x35e63ea3eb0fb7a3bc543c71fb66412e1f6b0e04", on{999}},
	{"AcrossSpokePool", "0x6999526e507cc3b03b180bbe05e1ff938259a874", on{1301}},
	{"AcrossSpokePool", "0x2d4710f04da90184255782d3715224a6c776955d", on{4217}},
	{"AcrossSpokePool", "0xd29c85f15df544ba632c9e25829fd29d767d7978", on{4663}},
	{"AcrossSpokePool", "0xe35e9842fceaca96570b734083f4a58e8f7c5f2a", on{42161}},
	{"AcrossSpokePool", "0xfe9d541c92e4e90437c7152a00244886de37a658", on{43114}},
	{"AcrossSpokePool", "0xd08baae74d6d2eab1f3320b2e1a53eeb391ce8e5", on{80002}},
	{"AcrossSpokePool", "0x82b564983ae7274c86695917bbf8c99ecb6f0f8f", on{84532}},
	{"AcrossSpokePool", "0x7e63a5f1a8f0b4d0934b2f2327daed3f6bb2ee75", on{421614}},
	{"AcrossSpokePool", "0x5ef6c01e11889d86803e0b23e3cb3f9e9d97b662", on{11155111}},
	{"AerodromeRouter", "0xcf77a3ba9a5ca399b7c97c74d54e5b1beb874e43", on{8453}},
	{"BalancerVault", "0xba12222222228d8ba445958a75a0704d566bf2c8", on{1, 10, 100, 137, 8453, 42161}},
	{"CoWEthFlow", "0x40a50cf069e992aa4536211b23f286ef88752187", on{1, 100}},
	{"KyberSwapRouter", "0x6131b5fae19ea4f9d964eac0408e4408b66337b5", on{1, 10, 137, 8453, 42161}},
	{"LiFiDiamond", "0x1231deb6f5749ef6ce6943a275a1d3e7486f4eae", on{1, 10, 100, 42161}},
	{"MetaMaskSwaps", "0x881d40237659c251811cec9c364ef91dc08d300c", on{1}},
	{"OdosRouter", "0xcf5540fffcdc3d510b18bfca6d2b9987b0772559", on{1}},
	{"OdosRouter", "0xca423977156bb05b13a2ba3b76bc5419e2fe9680", on{10}},
	{"OdosRouter", "0x4e3288c9ca110bcc82bf38f09a7b425c095d92bf", on{137}},
	{"OdosRouter", "0x19ceead7105607cd444f5ad10dd51356436095a1", on{8453}},
	{"OdosRouter", "0xa669e7a0d4b3e4fa48af2de86bd4cd7126be4e13", on{42161}},
	{"OpenOceanExchange", "0x6352a56caadc4f1e25cd6c75970fa768a3304e64", on{1, 10, 56, 100, 137, 8453, 42161}},
	{"RainbowRouter", "0x00000000009726632680fb29d3f7a9734e3010e2", on{1, 10, 56, 137, 8453, 42161}},
	{"UniswapV2Router", "0x7a250d5630b4cf539739df2c5dacb4c659f2488d", on{1}},
	{"UniswapV2Router", "0x4a7b5da61326a6379179b40d00f57e5bbdc962c2", on{10}},
	{"UniswapV2Router", "0x4752ba5dbc23f44d87826276bf6fd6b1c372ad24", on{56, 8453, 42161, 43114}},
	{"UniswapV2Router", "0x284f11109359a7e1306c3e447ef14d38400063ff", on{130}},
	{"UniswapV2Router", "0xedf6066a2b290c185783862c7f4776a2c8077ad1", on{137}},
	{"UniswapV2Router", "0x920b806e40a00e02e7d2b94ffc89860fdaed3640", on{1301}},
	{"UniswapV2Router", "0x0fbac3c46f6f83b44c7fb4ea986d7309c701d73e", on{4217}},
	{"UniswapV2Router", "0x89e5db8b5aa49aa85ac63f691524311aeb649eba", on{4663}},
	{"UniswapV2Router", "0x1689e7b1f10000ae47ebfe339a4f69decd19f602", on{84532}},
	{"UniswapV2Router", "0xee567fe1712faf6149d80da1e6934e354124cfe3", on{11155111}},
	{"UniswapV3Router", "0x68b3465833fb72a70ecdf485e0e4c7bd8665fc45", on{1, 10, 137, 42161}},
	{"UniswapV3Router", "0xe592427a0aece92de3edee1f18e0157c05861564", on{1, 10, 42161}},
	{"UniswapV3Router", "0xb971ef87ede563556b2ed4b1c0b0019111dd85d2", on{56}},
	{"UniswapV3Router", "0x73855d06de49d0fe4a9c42636ba96c62da12ff9c", on{130}},
	{"UniswapV3Router", "0xd1aae39293221b77b0c71fbd6dcb7ea29bb5b166", on{1301}},
	{"UniswapV3Router", "0x7e9d53081e961201837336bcd81f52ae92691a8f", on{4217}},
	{"UniswapV3Router", "0xcaf681a66d020601342297493863e78c959e5cb2", on{4663}},
	{"UniswapV3Router", "0x2626664c2603336e57b271c5c0b26f421741e481", on{8453}},
	{"UniswapV3Router", "0xbb00ff08d01d300023c629e8ffffcb65a5a578ce", on{43114}},
	{"UniswapV3Router", "0x94cc0aac535ccdb3c01d6787d6413c739ae12bc4", on{84532, 11155420}},
	{"UniswapV3Router", "0x101f443b4d1b059569d643917553c771e1b9663e", on{421614}},
	{"UniswapV3Router", "0x3bfa4769fb09eefc5a80d6e87c3b9c650f7ae48e", on{11155111}},
	{"UniswapV4PoolManager", "0x000000000004444c5dc75cb358380d2e3de08a90", on{1}},
	{"UniswapV4PoolManager", "0x9a13f98cb987694c9f086b1f5eb990eea8264ec3", on{10}},
	{"UniswapV4PoolManager", "0x28e2ea090877bf75740558f6bfb36a5ffee9e9df", on{56}},
	{"UniswapV4PoolManager", "0x1f98400000000000000000000000000000000004", on{130}},
	{"UniswapV4PoolManager", "0x67366782805870060151383f4bbff9dab53e5cd6", on{137}},
	{"UniswapV4PoolManager", "0x00b036b58a818b1bc34d502d3fe730db729e62ac", on{1301}},
	{"UniswapV4PoolManager", "0x33620f62c5b9b2086dd6b62f4a297a9f30347029", on{4217}},
	{"UniswapV4PoolManager", "0x8366a39cc670b4001a1121b8f6a443a643e40951", on{4663}},
	{"UniswapV4PoolManager", "0x498581ff718922c3f8e6a244956af099b2652b2b", on{8453}},
	{"UniswapV4PoolManager", "0x360e68faccca8ca495c1b759fd9eee466db9fb32", on{42161}},
	{"UniswapV4PoolManager", "0x06380c0e0912312b5150364b9dc4542ba0dbbc85", on{43114}},
	{"UniswapV4PoolManager", "0x05e73354cfdd6745c338b50bcfdfa3aa6fa03408", on{84532}},
	{"UniswapV4PoolManager", "0xfb3e0c6f74eb1a21cc1da29aec80d2dfe6c9a317", on{421614}},
	{"UniswapV4PoolManager", "0xe03a1074c86cfedd5c142c4f04f1a1536e203543", on{11155111}},
	{"UniswapXReactor", "0x0000000015757c461808ea25eb309638b62681cf", on{1}},
	{"UniswapXReactor", "0x00000011f84b9aa48e5f8aa8b9897600006289be", on{1}},
	{"UniswapXReactor", "0x6000da47483062a0d734ba3dc7576ce6a0b645c4", on{1, 137}},
	{"UniswapXReactor", "0x000000000923439a92dae8930613568824108631", on{10}},
	{"UniswapXReactor", "0x00000000a55e50c71b70db3c8b58749cd1e18eb2", on{56}},
	{"UniswapXReactor", "0x000000005af66799d1a6317714d66800f9ca1406", on{130}},
	{"UniswapXReactor", "0x00000006021a6bce796be7ba509bbba71e956e37", on{130}},
	{"UniswapXReactor", "0x00000000bab6e234db8ad638b6a6395b7c499bc4", on{137}},
	{"UniswapXReactor", "0x00000000fc1e66c9f582566ead00108e55f1c0c6", on{4217}},
	{"UniswapXReactor", "0x000000007a1c8e570011eedf86a2a35593013cba", on{4663}},
	{"UniswapXReactor", "0x000000001ec5656dcdb24d90dfa42742738de729", on{8453}},
	{"UniswapXReactor", "0x000000008a8330b5d1f43a62bf4c673a49f27ba0", on{8453}},
	{"UniswapXReactor", "0x1bd1aadc9e230626c44a139d7e70d842749351eb", on{42161}},
	{"UniswapXReactor", "0xb274d5f4b833b61b340b654d600a864fb604a87c", on{42161}},
	{"UniswapXReactor", "0x00000000862ccf095823fc7576fa6c7e6b7385ef", on{43114}},
	{"UniswapXReactor", "0x0e22b6638161a89533940db590e67a52474bebcd", on{11155111}},
	{"UniswapXReactor", "0xd6c073f2a3b676b8f9002b276b618e0d8ba84fad", on{11155111}},
	{"UniversalRouter", "0x23617e59a5925b2a4bf75d73ff6711cd0b29de85", on{1}},
	{"UniversalRouter", "0x3fc91a3afd70395cd496c647d5a6cc9d4b2b7fad", on{1, 8453, 11155111}},
	{"UniversalRouter", "0x4c82d1fbfe28c977cbb58d8c7ff8fcf9f70a2cca", on{1}},
	{"UniversalRouter", "0x66a9893cc07d91d95644aedd05d03f95e1dba8af", on{1}},
	{"UniversalRouter", "0xab863e752bf67d8dcdd929eaae9be9dc83fb3bbb", on{1}},
	{"UniversalRouter", "0x851116d9223fabed8e56c0e6b8ad0c31d98b3507", on{10}},
	{"UniversalRouter", "0x8b844f885672f333bc0042cb669255f93a4c1e6b", on{10, 56, 137, 1301, 42161, 43114, 84532}},
	{"UniversalRouter", "0xc09255d86db563cbc11c2fcf4a0c512e160111b4", on{10}},
	{"UniversalRouter", "0xcb1355ff08ab38bbce60111f1bb2b784be25d7e8", on{10}},
	{"UniversalRouter", "0x1906c1d672b88cd1b9ac7593301ca990f94eae07", on{56}},
	{"UniversalRouter", "0x4dae2f939acf50408e13d58534ff8c2776d45265", on{56, 43114}},
	{"UniversalRouter", "0xdc264714f68d84cf29bc605589405e78bdbe7c9f", on{56, 137}},
	{"UniversalRouter", "0x4d73a4411ca1c660035e4aecc8270e5dddec8c17", on{130}},
	{"UniversalRouter", "0xd1b797d92d87b688193a2b976efc8d577d204343", on{130}},
	{"UniversalRouter", "0xef740bf23acae26f6492b10de645d6b98dc8eaf3", on{130}},
	{"UniversalRouter", "0xfdf682f51fe81aa4898f0ae2163d8a55c127fbc7", on{130, 4217, 8453}},
	{"UniversalRouter", "0x1095692a6237d83c6a72f3f5efedb9a670c49223", on{137}},
	{"UniversalRouter", "0xec7be89e9d109e7e3fec59c222cf297125fefda2", on{137}},
	{"UniversalRouter", "0x8909dc15e40173ff4699343b6eb8132c65e18ec6", on{1301}},
	{"UniversalRouter", "0xdf38f24fe153761634be942f9d859f3dba857e95", on{1301}},
	{"UniversalRouter", "0xf70536b3bcc1bd1a972dc186a2cf84cc6da6be5d", on{1301}},
	{"UniversalRouter", "0x182a927119d56008d921126764bf884221b10f59", on{4217}},
	{"UniversalRouter", "0x1febb76be10aaf3a1402f04e8e835f2c382f7914", on{4217}},
	{"UniversalRouter", "0x204faca1764b154221e35c0d20abb3c525710498", on{4663}},
	{"UniversalRouter", "0x8876789976decbfcbbbe364623c63652db8c0904", on{4663}},
	{"UniversalRouter", "0x6ff5693b99212da76ad316178a184ab56d299b43", on{8453}},
	{"UniversalRouter", "0xbe2257d1aafbe6b73f67a9ac971c2f0b344bb3c5", on{8453}},
	{"UniversalRouter", "0xd6145b2d3f379919e8cdeda7b97e37c4b2ca9c40", on{8453}},
	{"UniversalRouter", "0x2d01411773c8c24805306e89a41f7855c3c4fe65", on{42161}},
	{"UniversalRouter", "0x5e325eda8064b456f4781070c0738d849c824258", on{42161}},
	{"UniversalRouter", "0xa51afafe0263b40edaef0df8781ea9aa03e381a3", on{42161}},
	{"UniversalRouter", "0x661e93cca42afacb172121ef892830ca3b70f08d", on{43114}},
	{"UniversalRouter", "0x94b75331ae8d42c1b61065089b7d48fe14aa73b7", on{43114}},
	{"UniversalRouter", "0x492e6456d9528771018deb9e87ef7750ef184104", on{84532}},
	{"UniversalRouter", "0x8702463e73f74d0b6765abceb314ef07acb92650", on{84532}},
	{"UniversalRouter", "0x3a9d48ab9751398bbfa63ad67599bb04e4bdf98b", on{11155111}},
	{"UniversalRouter", "0x5093f1cded83d99ffed6602da6260672ae16787c", on{11155111}},
	{"UniversalRouter", "0x7dfd4f31be6814d2906bde155c3e1b146eac1468", on{11155111}},
	{"UniversalRouter", "0x7e4f6c5e954da5c61b3423d81e2277431ac043f3", on{11155111}},
	{"VelodromeRouter", "0xa062ae8a9c5e11aaa026fc2670b0d65ccc8b2858", on{10}},
	{"VeloraRouter", "0x6a000f20005980200259b80c5102003040001068", on{1, 10, 56, 100, 137, 8453, 42161}},
	{
		"ZeroExAllowanceHolder", "0x0000000000001ff3684f28c67538d4d072c22734",
		on{1, 10, 56, 100, 137, 8453, 42161, 11155111},
	},
	{"ZeroEx", "0xdef1c0ded9bec7f1a1670819833240f027b25eff", on{1, 56, 137, 8453, 42161, 43114, 11155111}},
	{"ZeroEx", "0xdef1abe32c034e558cdd535791643c58a13acc10", on{10}},
}
