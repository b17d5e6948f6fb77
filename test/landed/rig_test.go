package landed

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/test/harness"
)

const (
	chainID = 31337
	price   = 5 * stage.Dollar
	// tooLittleGas gets a relay into a block, where it fails before it has used the order up.
	tooLittleGas = 45_000
)

var payee = stage.NewWallet("payee").Address

// A rig is a chain with a token whose authorizations expire.
type rig struct {
	*stage.World
	t    testing.TB
	node *node.Node
	coin common.Address
	url  string
}

func newRig(t testing.TB) *rig {
	w, n := testkit.World(t, chainID)
	return &rig{
		World: w, t: t, node: n, url: n.URL(), coin: w.Deploy(stage.Deployer, contracts.Named("Coin").Creation, "()"),
	}
}

func (r *rig) mint(to common.Address) stage.Call {
	return stage.To(r.coin, "mint(address,uint256)", to, uint64(stage.Holdings))
}

func (r *rig) payer() stage.Wallet {
	wallet := r.Wallet("agent")
	r.Must(stage.Deployer, r.mint(wallet.Address))
	return wallet
}

func (r *rig) account(name string) stage.Account {
	account := r.OwnAccount(stage.NewWallet(name))
	r.Must(stage.Deployer, r.mint(account.Address))
	return account
}

func (r *rig) payment() stage.Call { return stage.Transfer(r.coin, payee, price) }

func (r *rig) operation(a stage.Account, c stage.Call) stage.Operation {
	return r.Operation(a, stage.Execute(a.Address, c).Data, 0)
}

// mineEmpty adds blocks.
func (r *rig) mineEmpty(count int) {
	for range count {
		r.Mine()
	}
}

func (r *rig) makeSafe() { r.mineEmpty(node.SafeDepth) }

// An authorization is a signed x402 payment.
type authorization struct {
	reconcile.Authorization
	payer          stage.Wallet
	settle, cancel stage.Call
}

// authorize signs one that is valid for so many seconds.
func (r *rig) authorize(payer stage.Wallet, seconds int64) authorization {
	nonce, validBefore := harness.MadeUp(fmt.Sprint("nonce ", r.Salt())), big.NewInt(r.Clock.Unix()+seconds)
	domain := abi.Domain{Name: "Coin", Version: "2", ChainID: r.ChainID, Contract: r.coin}
	signature := payer.Sign(domain.Digest(abi.HashStruct(
		"TransferWithAuthorization(address from,address to,uint256 value,uint256 validAfter,uint256 validBefore,bytes32 nonce)",
		payer.Address, payee, big.NewInt(price), big.NewInt(0), validBefore, nonce)))
	revocation := payer.Sign(domain.Digest(abi.HashStruct(
		"CancelAuthorization(address authorizer,bytes32 nonce)", payer.Address, nonce)))
	return authorization{
		Authorization: reconcile.Authorization{Nonce: nonce, ValidBefore: validBefore.Uint64()},
		payer:         payer,
		settle: stage.To(r.coin, "transferWithAuthorization(address,address,uint256,uint256,uint256,bytes32,bytes)",
			payer.Address, payee, uint64(price), 0, validBefore, nonce, signature),
		cancel: stage.To(r.coin, "cancelAuthorization(address,bytes32,bytes)", payer.Address, nonce, revocation),
	}
}

// flags name the authorization to reckon.
func (r *rig) flags(a authorization) []string {
	return []string{
		"--agent", a.payer.Address.Hex(), "--claim", asJSON(r.payment().Claim()),
		"--nonce", a.Nonce.Hex(), "--valid-before", strconv.FormatUint(a.ValidBefore, 10),
	}
}

func starved(c stage.Call) stage.Call {
	c.Gas = tooLittleGas
	return c
}

func asJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

type answer struct {
	Version int
	reconcile.Decision
}

// want asks can-retry, and requires an answer with its exit code, its next step, and some words of its reason.
func (r *rig) want(landed reconcile.Landing, next reconcile.NextStep, words string, args ...string) answer {
	r.t.Helper()
	code, isDefinite := map[reconcile.Landing]int{"no": 0, "yes": 1}[landed]
	if !isDefinite {
		code = 3
	}
	var got answer
	o := harness.NewOperator(r.t)
	o.Decode(&got, code, append([]string{"can-retry", "--rpc", r.url}, args...)...)
	if got.Version != 1 || got.Landed != landed || got.Next != next || got.CanRetry != (landed == "no") ||
		got.Advice == "" {
		r.t.Fatalf("%v answers %+v, want %s and %s", args, got, landed, next)
	}
	harness.WantText(r.t, got.Reason, words)
	return got
}
