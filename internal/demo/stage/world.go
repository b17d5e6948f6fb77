package stage

import (
	"math/big"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/params"
	"github.com/ethereum/go-ethereum/params/forks"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/node"
)

// Amounts of the staged tokens, and of ether.
const (
	Dollar   = 1_000_000
	Milli    = params.Ether / 1000
	Holdings = 50_000 * Dollar
)

// The staged tokens' names.
const (
	TokenName = "dUSD"
	QuietName = "QUIET"
)

// The wallets that every staged chain funds.
var (
	Deployer = NewWallet("deployer")
	Relayer  = NewWallet("relayer")
	// Rival is a second relayer.
	Rival = NewWallet("rival relayer")
)

// Where the well-known contracts are on public chains, and so where theirs or ours go on a staged one.
var (
	Station           = common.HexToAddress("0x5af5194b4b0909eb978e3cf1e25333852277f07d")
	Delegate          = common.HexToAddress("0x955d84139e7621bc571b117d8eb5d28a4a222c6f")
	EntryPoint        = common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032")
	Multicall         = common.HexToAddress("0xcA11bde05977b3631167028862bE2a173976CA11")
	Permit2           = common.HexToAddress("0x000000000022D473030F116dDEE9F6B43aC78BA3")
	X402Proxy         = common.HexToAddress("0x402085c248EeA27D92E8b30b2C58ed07f9E20001")
	DelegationManager = common.HexToAddress("0xdb9B1e94B5b69Df7e401DDbedE43491141047dB3")
	CoW               = common.HexToAddress("0x9008D19f58AAbD9eD0D60971565AA8510560ab41")
	EthFlow           = common.HexToAddress("0xbA3cB449bD2B4ADddBc894D8697F5170800EAdeC")
	Reactor           = common.HexToAddress("0x6000da47483062A0D734Ba3dc7576Ce6A0B645C4")
	OneInch           = common.HexToAddress("0x111111125421cA6dc452d289314280a0f8842A65")
)

// StandIns names the contract of our own that goes to each.
var StandIns = map[common.Address]string{
	Station:           "Station",
	Delegate:          "Delegate",
	EntryPoint:        "EntryPoint",
	Multicall:         "Batcher",
	Permit2:           "Permits",
	X402Proxy:         "ExactSpender",
	DelegationManager: "DelegationManager",
	CoW:               "Settlement",
	EthFlow:           "EtherOrders",
	Reactor:           "Reactor",
	OneInch:           "LimitOrders",
}

// Genesis is the accounts that a staged chain starts with: the funded wallets,
// and our own contracts at the well-known addresses.
func Genesis() types.GenesisAlloc {
	alloc := types.GenesisAlloc{}
	for _, w := range []Wallet{Deployer, Relayer, Rival} {
		alloc[w.Address] = types.Account{Balance: new(big.Int).Mul(big.NewInt(1e6), big.NewInt(params.Ether))}
	}
	for address, name := range StandIns {
		alloc[address] = types.Account{Code: contracts.Named(name).Runtime, Balance: new(big.Int)}
	}
	return alloc
}

// A World is a stage with the contracts that payments need.
type World struct {
	*Stage
	Forwarder common.Address
	// Token reverts on a transfer that it cannot make, and Quiet returns false.
	Token, Quiet common.Address
	Stranger     common.Address
}

// Start runs a node inside the process and sets up a world on it. The caller closes the node.
func Start(chainID uint64, genesis time.Time) (*World, *node.Node, error) {
	return StartOn(chainID, forks.Osaka, genesis)
}

// StartOn is Start under a fork's rules.
func StartOn(chainID uint64, fork forks.Fork, genesis time.Time) (*World, *node.Node, error) {
	n, err := node.Start(chainID, fork, genesis, Genesis())
	if err != nil {
		return nil, nil, err
	}
	return NewWorld(New(n, chainID, genesis.Add(time.Second)), contracts.Named("Forwarder").Creation), n, nil
}

// NewWorld deploys a forwarder from this code, and the tokens that trust it.
func NewWorld(s *Stage, forwarderCode []byte) *World {
	w := &World{Stage: s, Forwarder: s.Deploy(Deployer, forwarderCode, "(string)", forwarderName)}
	w.Token = w.NewToken(TokenName, false)
	w.Quiet = w.NewToken(QuietName, true)
	w.Stranger = s.Deploy(Deployer, contracts.Named("Stranger").Creation, "()")
	return w
}

// NewToken deploys a token with six decimals.
func (w *World) NewToken(symbol string, quiet bool) common.Address {
	return w.Deploy(Deployer, contracts.Named("Token").Creation, "(string,address,bool)", symbol, w.Forwarder, quiet)
}

// NewNotary deploys a contract of our own that anchors as EAS does.
func (w *World) NewNotary() common.Address {
	return w.Deploy(Deployer, contracts.Named("Notary").Creation, "()")
}

// Fund gives an account ether and Holdings of Token, but none of Quiet.
func (w *World) Fund(account common.Address) {
	ether := Call{To: account, Value: 5000 * Milli}
	tokens := To(w.Token, "mint(address,uint256)", account, uint64(Holdings))
	w.Must(Deployer, Aggregate(false, ether, tokens))
}

// Wallet derives and funds a wallet.
func (w *World) Wallet(name string) Wallet {
	wallet := NewWallet(name)
	w.Fund(wallet.Address)
	return wallet
}

// OwnAccount deploys and funds a smart account of our own make.
func (w *World) OwnAccount(owner Wallet) Account {
	address := w.Deploy(Deployer, contracts.Named("Account").Creation, "(address,address)", owner.Address, EntryPoint)
	w.Fund(address)
	return Account{Address: address, EntryPoint: EntryPoint, Owner: owner}
}

// OwnSafe deploys and funds a wallet of our own make that works as a Safe does.
func (w *World) OwnSafe(owner Wallet) Safe {
	address := w.Deploy(Deployer, contracts.Named("Vault").Creation, "(address)", owner.Address)
	w.Fund(address)
	return Safe{address, owner}
}

// PrivateAccount is OwnAccount behind an EntryPoint of its own, which reckon believes only if told to.
func (w *World) PrivateAccount(owner Wallet) Account {
	entryPoint := w.Deploy(Deployer, contracts.Named("EntryPoint").Creation, "()")
	address := w.Deploy(Deployer, contracts.Named("Account").Creation, "(address,address)", owner.Address, entryPoint)
	w.Fund(address)
	return Account{Address: address, EntryPoint: entryPoint, Owner: owner}
}
