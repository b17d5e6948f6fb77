package statement

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Total sums the movements of one counterparty, day or action.
type Total struct {
	// Address is a counterparty's. Name is its name, the day in UTC, or the action.
	Address   common.Address `json:"address,omitzero"`
	Name      string         `json:"name"`
	Movements int            `json:"movements"`
	Assets    []Flow         `json:"assets"`
	// NetUSD leaves out the assets that have no price, and is nil if none has.
	NetUSD *float64 `json:"netUsd"`
}

func newFlow(u Unit) Flow {
	return Flow{Unit: u, In: Amount{new(big.Int)}, Out: Amount{new(big.Int)}, Fees: Amount{new(big.Int)}}
}

func (f *Flow) add(m Movement) {
	sum := map[Direction]Amount{In: f.In, Out: f.Out, Fee: f.Fees}[m.Direction]
	sum.Add(sum.Int, m.Amount.Int)
}

// addUSD takes nil for no price.
func addUSD(sum, more *float64) *float64 {
	if sum == nil || more == nil {
		return cmp.Or(sum, more)
	}
	return new(*sum + *more)
}

func (t *Total) add(m Movement) {
	i := slices.IndexFunc(t.Assets, func(f Flow) bool { return f.Asset == m.Asset })
	if i < 0 {
		i = len(t.Assets)
		t.Assets = append(t.Assets, newFlow(m.Unit))
	}
	t.Assets[i].add(m)
	t.Movements++
	t.NetUSD = addUSD(t.NetUSD, m.worth(m.Signed()))
}

// totalsBy leaves out the movements whose total has no name.
func (d *drafter) totalsBy(totalOf func(Movement) Total) (totals []Total) {
	places := map[string]int{}
	for _, m := range d.Movements {
		t := totalOf(m)
		key := t.Name + t.Address.Hex()
		if _, listed := places[key]; !listed && t.Name != "" {
			places[key] = len(totals)
			totals = append(totals, t)
		}
		if t.Name != "" {
			totals[places[key]].add(m)
		}
	}
	return totals
}

func (d *drafter) addTotals() {
	d.Counterparties = d.totalsBy(func(m Movement) Total {
		if m.Counterparty == (common.Address{}) {
			return Total{}
		}
		name := cmp.Or(show.NameOf(m.Counterparty), d.chain.NameOf(m.Counterparty), show.Short(m.Counterparty))
		return Total{Address: m.Counterparty, Name: name}
	})
	d.Days = d.totalsBy(func(m Movement) Total { return Total{Name: m.Time.UTC().Format(time.DateOnly)} })
	d.Actions = d.totalsBy(func(m Movement) Total { return Total{Name: actionOf(m)} })
	largestFirst := func(a, b Total) int {
		size := func(t Total) float64 { return math.Abs(*cmp.Or(t.NetUSD, new(0.0))) }
		return cmp.Or(cmp.Compare(size(b), size(a)), b.Movements-a.Movements)
	}
	slices.SortStableFunc(d.Counterparties, largestFirst)
	slices.SortStableFunc(d.Actions, largestFirst)
}

var numbered = regexp.MustCompile(`\S*[0-9]\S*`)

// actionOf drops the words that have digits, so that "pay invoice 41" and "pay invoice 42" are one action.
func actionOf(m Movement) string {
	switch {
	case m.Action != "":
		return cmp.Or(strings.Join(strings.Fields(numbered.ReplaceAllString(m.Action, "")), " "), m.Action)
	case m.Verdict == reconcile.Taken || m.Verdict == reconcile.Unreported:
		return "(" + string(m.Verdict) + ")"
	case m.ID != "":
		return "(no action given)"
	}
	return "(not the agent's doing)"
}

// Levels is an asset's balance at the end of each of so many equal parts of the period, or nil if it is not known.
func (s *Statement) Levels(a Asset, parts int) []*big.Int {
	if a.Closing.Int == nil || parts < 1 {
		return nil
	}
	levels := make([]*big.Int, parts)
	balance, later := a.Closing.Int, s.Movements
	for i := parts - 1; i >= 0; i-- {
		end := s.Blocks.From + (s.Blocks.Len()*uint64(i+1)-1)/uint64(parts)
		for len(later) > 0 && later[len(later)-1].Block > end {
			if m := later[len(later)-1]; m.Asset == a.Asset && m.TokenID == "" {
				balance = new(big.Int).Sub(balance, m.Signed())
			}
			later = later[:len(later)-1]
		}
		levels[i] = balance
	}
	return levels
}
