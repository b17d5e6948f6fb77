package forensics

import "github.com/ethereum/go-ethereum/common"

// This file has the parts of a report that stand beside its loss.

// Cost is what a trade paid for being made at all, as shares of its size. A part that is not known is nil.
// Its gas is in the report's PnL.
type Cost struct {
	PriceImpact *Gap `json:"priceImpact"`
	PoolFees    *Gap `json:"poolFees"`
	// RouterFee is what a router, a wallet or a solver kept, and RouterFeeTo who got it.
	RouterFee   *Gap             `json:"routerFee"`
	RouterFeeTo []common.Address `json:"routerFeeTo,omitzero"`
	Tax         *Gap             `json:"tax"`
}

// A Limit is the trade's slippage limit, as its calldata gives it.
type Limit struct {
	// Kind is "min-out" or "max-in".
	Kind   string `json:"kind"`
	Asset  string `json:"asset"`
	Amount string `json:"amount"`
	// Allowed is how much worse than alone the limit let it do, as a share.
	Allowed *float64 `json:"allowed"`
	// Margin is how far within the limit it was filled. It is negative for a revert that missed it.
	Margin *string `json:"margin"`
	// Saves is the part of the gap that a limit of 0.5% would not have let through.
	Saves *Gap `json:"saves,omitzero"`
}

// A Bid is a lost race: what the transaction would have paid the builder had it won, and what the winner did.
type Bid struct {
	Offer
	Winner Offer `json:"winner"`
	// BreakEven is the most that tip and bribe together could have been, in wei.
	BreakEven *string `json:"breakEven"`
}

// An Offer is what one transaction pays the builder, in wei: by its gas price, and by its calls.
type Offer struct {
	Index int            `json:"index"`
	From  common.Address `json:"from"`
	Tip   string         `json:"tip"`
	Bribe *string        `json:"bribe"`
}

// A Look asks for the parts of a report that are left out by default.
type Look struct {
	// Without and At ask for WhatIf: the trade without these earlier transactions, just before the one at At.
	Without []int
	At      *int

	Calls, Parties bool
}

// WhatIf is the trade in another order of its block.
type WhatIf struct {
	Without []int `json:"without"`
	At      int   `json:"at"`
	// Succeeded is nil where the run lacked state.
	Succeeded *bool    `json:"succeeded"`
	Flows     []Amount `json:"flows"`
	Text      string   `json:"text"`
}

// A Call is one message of the trade. Those that it made follow it, one deeper.
type Call struct {
	Depth     int            `json:"depth"`
	From      common.Address `json:"from"`
	To        common.Address `json:"to"`
	Delegated bool           `json:"delegated,omitzero"`
	Value     *string        `json:"value,omitzero"`
	Text      string         `json:"text"`
	// Failure is why it failed, if it did. Fatal is set on the calls through which the trade's own failure came.
	Failure string `json:"failure,omitzero"`
	Fatal   bool   `json:"fatal,omitzero"`
}

// A Party is an account that the transaction left with more or less, gas included.
type Party struct {
	Address common.Address `json:"address"`
	// Role is "trader", "sender", "pool", "token", "fee", "builder", "other",
	// or "supply" for the zero address, which stands for mints, burns and the base fee.
	Role  string    `json:"role"`
	Flows []Amount  `json:"flows"`
	Text  string    `json:"text"`
	Paid  []Payment `json:"paid"`
}

// A Payment is all that a party sent to one account in one asset.
type Payment struct {
	To     common.Address `json:"to"`
	Asset  string         `json:"asset"`
	Amount string         `json:"amount"`
	Text   string         `json:"text"`
}
