// Package risk names what puts a wallet's money at risk now. Like reconcile it does no I/O: an [Exposure] is what the
// executions suggest, a [State] is what the chain says of that, and [Assess] compares them.
package risk

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/render/show"
)

// A Kind is a kind of risk.
type Kind string

// The kinds.
const (
	Taken      Kind = "taken"
	Stuck      Kind = "stuck"
	Allowance  Kind = "allowance"
	Operator   Kind = "operator"
	Owner      Kind = "owner"
	NoContract Kind = "no-contract"
	LowGas     Kind = "low-gas"
	Delegation Kind = "delegation"
)

// Kinds lists them.
var Kinds = []Kind{Taken, Stuck, Allowance, Operator, Owner, NoContract, LowGas, Delegation}

// A Risk is no verdict: the agent may have reported it truly, and meant it.
type Risk struct {
	// ID stays the same for as long as the risk does.
	ID      string         `json:"id"`
	Kind    Kind           `json:"kind"`
	ChainID uint64         `json:"chainId"`
	Agent   common.Address `json:"agent"`
	// TxHash is the transaction that it came from, and Since that one's time, if they are known.
	TxHash common.Hash `json:"txHash,omitzero"`
	Since  time.Time   `json:"since,omitzero"`
	Text   string      `json:"text"`
	// Remedy is a cast command. It is made only of our own words, numbers and hex, so that it is safe to paste.
	Remedy string `json:"remedy"`
	// Revoked is set on a taking once the approvals that could have allowed it are gone.
	Revoked bool `json:"revoked,omitzero"`

	rank    rank
	command command
}

// Sends reports whether the remedy makes a transaction, and does not only look.
func (r Risk) Sends() bool { return r.command.subcommand == "send" }

// A Wallet is one address on one chain, as it stood at a block.
type Wallet struct {
	ChainID uint64
	Address common.Address
	Block   uint64
	// Executions counts those that it was assessed on.
	Executions int
	// Gas is its ether, with what it has on deposit at the EntryPoints.
	Gas *big.Int
	// Holdings are its ether, and the well-known and the operator's tokens.
	Holdings []Holding
	Risks    []Risk
	// Waiting is its first transaction in the mempool.
	Waiting Wait
}

// A Wait is a nonce that has been in the mempool since it was first seen there. The zero value is none.
type Wait struct {
	Nonce uint64
	Since time.Time
	// Unnamed is set if no execution names it, so that only later looks can tell whether it is stuck.
	Unnamed bool
}

// A Holding is a balance.
type Holding struct {
	Asset common.Address
	chains.Token
	Amount *big.Int
}

// Units is the amount in whole units, for a chart.
func (h Holding) Units() float64 {
	amount, _ := h.Amount.Float64()
	return amount / math.Pow10(h.Decimals)
}

// A State is what the chain showed of an exposure.
type State struct {
	Head    chains.Header
	BaseFee *big.Int
	Gas     *big.Int
	// Holdings go into the Wallet as they are.
	Holdings []Holding
	// Code is the start of the wallet's own.
	Code []byte
	// Nonce is the next to be mined, and PendingNonce the next after those that the mempool could mine.
	Nonce, PendingNonce uint64
	HasPendingNonce     bool
	// Waiting are the wallet's transactions in the mempool, as far as they could be read.
	Waiting []*chains.SignedTx
	// Views has the answer to each of the exposure's views that got one, by ViewKey.
	Views map[string][]byte
	// HasCode is known for each party to a grant.
	HasCode map[common.Address]bool
	Tokens  map[common.Address]chains.Token
}

// ViewKey is equal for equal views.
func ViewKey(v chains.View) string { return string(v.To[:]) + string(v.Data) }

// An assessment is the working state of one call to Assess.
type assessment struct {
	*Exposure
	state *State
	chain *chains.Chain
	now   time.Time
	risks []Risk
	wait  Wait
}

// Assess lists a wallet's risks, the most pressing first.
func Assess(x *Exposure, state *State, now time.Time) Wallet {
	a := &assessment{Exposure: x, state: state, chain: chains.Known(x.ChainID), now: now}
	a.assessGrants()
	a.assessTakings()
	a.assessCalls()
	a.assessDelegation()
	a.assessMempool()
	a.assessGas()
	a.warnOfReplacing()
	slices.SortStableFunc(a.risks, Compare)
	return Wallet{
		ChainID: x.ChainID, Address: x.Wallet, Block: state.Head.Number, Executions: x.executions,
		Gas: state.Gas, Holdings: state.Holdings, Risks: a.risks, Waiting: a.wait,
	}
}

// warnOfReplacing is for the remedies that cast would give a waiting transaction's nonce.
// If that is stuck, it goes before them.
func (a *assessment) warnOfReplacing() {
	stuck := slices.IndexFunc(a.risks, func(r Risk) bool { return r.Kind == Stuck })
	for i, r := range a.risks {
		switch {
		case i == stuck || r.command.from != a.Wallet:
		case stuck >= 0:
			a.risks[i].Text += " Clear the stuck transaction first, or this command may take its nonce."
			a.risks[stuck].rank = rankInTheWay
		case a.wait != Wait{}:
			const text = " A transaction waits with nonce %d, and this command may replace it."
			a.risks[i].Text += fmt.Sprintf(text, a.wait.Nonce)
		}
	}
}

// A rank is how pressing a risk is, the most first.
type rank int

const (
	rankInTheWay rank = iota
	rankTaken
	rankUsedToTake
	rankStuck
	rankUnlimited
	rankOperator
	rankOwner
	rankNoContract
	rankLowGas
	rankUnlimitedToKnown
	rankLimited
	rankDelegation
)

// Compare puts the most pressing risk first, and of equal ones the latest.
func Compare(a, b Risk) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), b.Since.Compare(a.Since), cmp.Compare(a.ID, b.ID))
}

// add gives a risk its id, from whatever tells it from the wallet's others of its kind.
func (a *assessment) add(r Risk, identity ...any) {
	r.ChainID, r.Agent = a.ChainID, a.Wallet
	r.Remedy = r.command.String()
	digest := sha256.Sum256(fmt.Appendln(nil, r.Kind, r.ChainID, r.Agent, identity))
	r.ID = fmt.Sprintf("risk-%x", digest[:4])
	a.risks = append(a.risks, r)
}

func (a *assessment) name(address common.Address) string {
	return cmp.Or(show.NameOf(address), a.chain.NameOf(address), show.Short(address))
}

func (a *assessment) coin(wei *big.Int) string {
	return show.Rounded(wei, chains.CoinDecimals) + " " + a.chain.CoinName()
}
