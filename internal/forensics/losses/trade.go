// Package losses sums up investigations. It does no I/O.
package losses

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
)

// A Key names a transaction.
type Key struct {
	ChainID uint64      `json:"chainId"`
	TxHash  common.Hash `json:"txHash"`
}

// A Trade is the part of an investigation that sums need. Its JSON form is kept in the store.
type Trade struct {
	Key
	Block          uint64          `json:"block"`
	Time           time.Time       `json:"time"`
	Cause          forensics.Cause `json:"cause,omitzero"`
	Basis          string          `json:"basis,omitzero"`
	ReplayVerified bool            `json:"replayVerified"`
	// Finding is the cause's, and empty for what was only found to be no trade, of which no report is kept.
	Finding     string `json:"finding,omitzero"`
	Significant bool   `json:"significant"`
	// Loss is as in the report.
	Loss *forensics.Gap `json:"loss"`
	// GainUSD is how much better than alone it did. It is never set against losses.
	GainUSD float64 `json:"gainUsd,omitzero"`
	// Pool is where its rate suffered most, or its first. It is zero if it swapped in no known kind of pool.
	Pool      Pool     `json:"pool,omitzero"`
	Attackers []Attack `json:"attackers"`
	Reverted  bool     `json:"reverted"`
	// GasBurnt is what a revert cost the trader, in wei.
	GasBurnt    string   `json:"gasBurnt,omitzero"`
	GasBurntUSD *float64 `json:"gasBurntUsd,omitzero"`
	// OthersUSD is the part of a sandwiched trade's loss that unrelated earlier trades caused.
	OthersUSD float64 `json:"earlierTradeUsd,omitzero"`
	// Rival won the race that it lost.
	Rival common.Address `json:"rival,omitzero"`
}

// A Pool has an ID only where one contract holds many.
type Pool struct {
	Address common.Address `json:"address"`
	ID      common.Hash    `json:"id,omitzero"`
}

// An Attack is a sandwich's front leg: who sent it, and what leaving it out gives back.
type Attack struct {
	Address common.Address `json:"address"`
	USD     *float64       `json:"usd"`
}

// Of takes a trade from its report.
func Of(r *forensics.Report) *Trade {
	t := &Trade{
		Key:            Key{r.ChainID, r.TxHash},
		Block:          r.Block,
		Time:           r.BlockTime,
		Cause:          r.Cause,
		Basis:          r.Basis,
		ReplayVerified: r.ReplayVerified,
		Finding:        r.Findings[0].Text(),
		Significant:    r.Significant,
		Loss:           r.Loss,
		Pool:           worstPool(r.Pools),
		Reverted:       r.Reverted,
	}
	if g := r.Gap; g != nil && g.USD != nil && *g.USD < 0 && r.Cause == forensics.Benefited {
		t.GainUSD = -*g.USD
	}
	if r.Reverted && !r.PnL.Sponsored {
		t.GasBurnt, t.GasBurntUSD = r.PnL.Gas, r.PnL.GasUSD
	}
	for _, c := range r.Culprits {
		if c.Role == "front-run" {
			t.Attackers = append(t.Attackers, Attack{c.From, cmp.Or(c.Restores, &forensics.Gap{}).USD})
		}
	}
	t.OthersUSD = lostToOthers(r, t.Attackers)
	if r.Bid != nil {
		t.Rival = r.Bid.Winner.From
	}
	return t
}

// lostToOthers is the part of the gap beyond the sandwich's own cost, if earlier trades are to blame.
func lostToOthers(r *forensics.Report, attackers []Attack) float64 {
	isOther := func(c forensics.Culprit) bool { return c.Role == "earlier-trade" }
	isPriced := r.Gap != nil && r.Gap.USD != nil && r.Loss != nil && r.Loss.USD != nil
	if r.Cause != forensics.Sandwich || !isPriced || !slices.ContainsFunc(r.Culprits, isOther) {
		return 0
	}
	rest := min(*r.Gap.USD, *r.Loss.USD)
	for _, attack := range attackers {
		if attack.USD == nil {
			return 0
		}
		rest = plus(rest, -max(0, *attack.USD))
	}
	return max(0, rest)
}

func worstPool(pools []forensics.Pool) (worst Pool) {
	number := func(text *string) float64 {
		n, _ := new(big.Int).SetString(*cmp.Or(text, new("0")), 10)
		f, _ := n.Float64()
		return f
	}
	lowest := math.Inf(1)
	for _, p := range pools {
		realizedRate := number(&p.RealizedOut) / number(&p.RealizedIn)
		expectedRate := number(p.ExpectedOut) / number(p.ExpectedIn)
		kept := realizedRate / expectedRate
		if !(kept < 1) { // also where either run did not swap there
			kept = 1
		}
		if kept < lowest {
			worst, lowest = Pool{p.Address, p.ID}, kept
		}
	}
	return worst
}

// A Standing says whether a trade's loss is in the sums, or why not.
type Standing string

// The standings.
const (
	Counted     Standing = "counted"
	NotPriced   Standing = "not-priced"
	NotReplayed Standing = "not-replayed"
	Failed      Standing = "failed"
)

// Standing is Failed for one with no cause, which stands in for an investigation that gave no report.
func (t *Trade) Standing() Standing {
	switch {
	case t.Cause == "":
		return Failed
	case t.Loss == nil:
		return NotReplayed
	case t.Loss.USD == nil:
		return NotPriced
	}
	return Counted
}

// usd is nil unless the trade is counted.
func (t *Trade) usd() *float64 {
	if t.Loss == nil {
		return nil
	}
	return t.Loss.USD
}
