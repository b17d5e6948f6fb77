// Package forensics explains why a trade earned what it did, by re-executing it
// with and without its neighbours. docs/forensics.md gives the method.
package forensics

import (
	"errors"
	"math"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/render/show"
)

// A Cause is the first explanation that fits.
type Cause string

// The causes, in the order in which they are tried.
const (
	SlippageLimit  Cause = "slippage-limit"
	Reverted       Cause = "reverted"
	NotATrade      Cause = "not-a-trade"
	Sandwich       Cause = "sandwich"
	StateChange    Cause = "state-change"
	EarlierTrade   Cause = "earlier-trade"
	StaleQuote     Cause = "stale-quote"
	TokenTax       Cause = "token-tax"
	PriceImpact    Cause = "price-impact"
	Benefited      Cause = "benefited"
	NormalVariance Cause = "normal-variance"
	Unknown        Cause = "unknown"
)

// Causes lists them all, in that order.
func Causes() []Cause {
	return []Cause{
		SlippageLimit, Reverted, NotATrade, Sandwich, StateChange, EarlierTrade,
		StaleQuote, TokenTax, PriceImpact, Benefited, NormalVariance, Unknown,
	}
}

// A Report is a finished investigation. Amounts are base units, as decimal
// strings, and are null where they are not known. Its text may quote contracts.
type Report struct {
	Version int         `json:"version"`
	TxHash  common.Hash `json:"txHash"`
	ChainID uint64      `json:"chainId"`
	Block   uint64      `json:"block"`
	// Index is the transaction's place among the BlockSize of its block.
	Index     int       `json:"index"`
	BlockSize int       `json:"blockSize"`
	BlockTime time.Time `json:"blockTime"`
	// Trader is the accounts whose balances are measured together.
	Trader []common.Address `json:"trader"`
	// Traders lists everyone whose operation or order the transaction carried, if there are several.
	Traders []common.Address `json:"traders,omitzero"`
	// Role is "trade", "arbitrage", "sandwich-leg" or "liquidation".
	Role string `json:"role,omitzero"`
	// Summary is the finding that says what a searcher's transaction made. It is nil for a plain trade.
	Summary *Finding `json:"summary,omitzero"`

	Cause Cause  `json:"cause"`
	Code  string `json:"code"`
	// Basis is "replay", or "logs" where the deciding experiment lacked state.
	Basis          string `json:"basis"`
	ReplayVerified bool   `json:"replayVerified"`
	Significant    bool   `json:"significant"`
	// Gap is the loss against the run alone, or nil if that is not known.
	Gap *Gap `json:"gap"`
	// Loss is all that the trade fell short by, gas apart: the gap, a quote that was out of reach, and a tax.
	// It is never negative, and nil if it could not be replayed.
	Loss     *Gap `json:"loss"`
	Reverted bool `json:"reverted"`

	Flows     []Flow     `json:"flows"`
	PnL       PnL        `json:"pnl"`
	Pools     []Pool     `json:"pools"`
	Culprits  []Culprit  `json:"culprits"`
	Attacker  *Attacker  `json:"attacker,omitzero"`
	Arbitrage *Arbitrage `json:"arbitrage,omitzero"`
	Cost      *Cost      `json:"cost,omitzero"`
	Limit     *Limit     `json:"limit,omitzero"`
	Bid       *Bid       `json:"bid,omitzero"`
	// Advice is one line on what to change.
	Advice string `json:"advice,omitzero"`

	// These are there only if a Look asked for them.
	WhatIf  *WhatIf `json:"whatIf,omitzero"`
	Calls   []Call  `json:"calls,omitzero"`
	Parties []Party `json:"parties,omitzero"`

	// Hypotheses has every cause but unknown, with what became of it.
	Hypotheses []Hypothesis `json:"hypotheses"`
	// Findings start with the one for the cause.
	Findings []Finding  `json:"findings"`
	Trail    []Evidence `json:"trail"`
}

// A Gap is how much worse one run left the trader than another. A gain is negative.
type Gap struct {
	Share float64 `json:"share"`
	// USD is nil without a price.
	USD *float64 `json:"usd"`
}

// String is the size of the gap, whichever way it goes.
func (g Gap) String() string {
	text := show.Percent(math.Abs(g.Share))
	if g.USD != nil {
		text += " (" + show.Dollars(math.Abs(*g.USD)) + ")"
	}
	return text
}

// A Flow is the trader's net change in one asset, gas apart.
type Flow struct {
	// Asset is a token's address, or "native".
	Asset string `json:"asset"`
	// Symbol is empty where the amounts can only be shown in base units.
	Symbol   string  `json:"symbol,omitzero"`
	Decimals int     `json:"decimals,omitzero"`
	Expected *string `json:"expected"`
	Realized string  `json:"realized"`
}

// PnL is the flows less gas, in dollars where every asset has a price.
type PnL struct {
	// Gas and Coinbase are in wei. Coinbase payments are part of the native flow.
	Gas      string   `json:"gas"`
	Coinbase *string  `json:"coinbase"`
	GasUSD   *float64 `json:"gasUsd"`
	// Sponsored is set when a relayer paid the gas, which is then no part of the sums.
	Sponsored   bool     `json:"sponsored"`
	ExpectedUSD *float64 `json:"expectedUsd"`
	RealizedUSD *float64 `json:"realizedUsd"`
}

// A Pool is the trade's swaps in one direction through one pool.
type Pool struct {
	Address  common.Address `json:"address"`
	ID       common.Hash    `json:"id,omitzero"`
	Protocol string         `json:"protocol"`
	// Proven is set when the address shows that Uniswap's factory made it.
	Proven      bool    `json:"proven"`
	ExpectedIn  *string `json:"expectedIn"`
	ExpectedOut *string `json:"expectedOut"`
	RealizedIn  string  `json:"realizedIn"`
	RealizedOut string  `json:"realizedOut"`
	// Pair names the token that went in and the one that came out, where they are known.
	Pair string `json:"pair,omitzero"`
}

// A Culprit is a neighbour that changed the trade, for worse or for better.
type Culprit struct {
	TxHash common.Hash    `json:"txHash"`
	Index  int            `json:"index"`
	From   common.Address `json:"from"`
	// Role is "front-run", "back-run", "earlier-trade", "state-change" or "jit".
	Role string `json:"role"`
	// Restores is what leaving it out gives back, where that could be run.
	Restores *Gap `json:"restores,omitzero"`
}

// Attacker is a sandwich's takings, over all its victims.
type Attacker struct {
	// Profit is the net of all the legs, before costs.
	Profit []Amount `json:"profit"`
	// Gas, Coinbase and Net are in wei. Net is nil unless the profit is all in ether, or priced.
	Gas      string  `json:"gas"`
	Coinbase *string `json:"coinbase"`
	Net      *string `json:"net"`
	// Address sent the first leg.
	Address common.Address `json:"address,omitzero"`
}

// An Amount is some of one asset.
type Amount struct {
	Asset  string `json:"asset"`
	Amount string `json:"amount"`
}

// Arbitrage is the gross profit of swaps that close a cycle.
type Arbitrage struct {
	Asset  string `json:"asset"`
	Profit string `json:"profit"`
}

// A Hypothesis is one cause, tested.
type Hypothesis struct {
	Cause Cause `json:"cause"`
	// Status is "holds", "ruled-out" or "untested".
	Status  string  `json:"status"`
	Finding Finding `json:"finding"`
}

// Evidence is one numbered step.
type Evidence struct {
	ID   string `json:"id"`
	Step string `json:"step"`
	// Text is the result, in a sentence.
	Text   string         `json:"text"`
	Inputs map[string]any `json:"inputs"`
	Result map[string]any `json:"result"`
}

// A Finding is a sentence with the evidence for it. One without evidence cannot be made, written or read.
type Finding struct {
	text  string
	cites []string
}

// Text is the sentence.
func (f Finding) Text() string { return f.text }

// Cites lists the ids of its evidence.
func (f Finding) Cites() []string { return f.cites }

type findingJSON struct {
	Text  string   `json:"text"`
	Cites []string `json:"cites"`
}

var errUncited = errors.New("a finding cites no evidence")

// MarshalJSON writes {"text", "cites"}.
func (f Finding) MarshalJSON() ([]byte, error) {
	if len(f.cites) == 0 {
		return nil, errUncited
	}
	return json.Marshal(findingJSON{f.text, f.cites}, jsontext.AllowInvalidUTF8(true))
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (f *Finding) UnmarshalJSON(data []byte) error {
	var read findingJSON
	if err := json.Unmarshal(data, &read); err != nil {
		return err
	}
	if len(read.Cites) == 0 {
		return errUncited
	}
	*f = Finding{read.Text, read.Cites}
	return nil
}
