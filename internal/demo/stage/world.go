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

// Genesis is the accounts that a staged chain starts with: the funded wallets,
// and our own contracts at the well-known addresses.
func Genesis() types.GenesisAlloc {
	alloc := types.GenesisAlloc{}
	for _, w := range []Wallet{Deployer, Relayer, Rival} {
		alloc[w.Address] = types.Account{Balance: new(big.Int).Mul(big.NewInt(1e6), big.NewInt(params.Ether))}
	}
	for address, name := range map[common.Address]string{Station: "Station", Delegate: "Delegate", EntryPoint: "EntryPoint", Multicall: "Batcher"} {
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
	w.Token, w.Quiet = w.NewToken(TokenName, false), w.NewToken(QuietName, true)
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
	w.Must(Deployer, Aggregate(false, Call{To: account, Value: 5000 * Milli}, To(w.Token, "mint(address,uint256)", account, uint64(Holdings))))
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
