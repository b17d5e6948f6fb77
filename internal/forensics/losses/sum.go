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

// periods is the most that the timeline has.
const periods = 24

// An Entry is a trade as a record or a wallet has it.
type Entry struct {
	ID     string `json:"id,omitzero"`
	Action string `json:"action,omitzero"`
	*Trade
	Status Standing `json:"status"`
	// Error is why it could not be investigated.
	Error string `json:"error,omitzero"`
}

// A Total is over some trades.
type Total struct {
	Trades int `json:"trades"`
	// LossUSD leaves out the trades that Apart counts. It is nil, and not zero, if the others lost nothing.
	LossUSD *float64 `json:"lossUsd"`
	Apart   int      `json:"apart"`
}

// add works in whole cents, so that the order of the trades cannot change a sum.
func (t *Total) add(usd *float64) {
	t.Trades++
	if usd == nil {
		t.Apart++
	} else {
		t.LossUSD = new(plus(t.USD(), *usd))
	}
	t.withholdZero()
}

func (t *Total) withholdZero() {
	if t.Apart > 0 && t.USD() == 0 {
		t.LossUSD = nil
	}
}

func plus(a, b float64) float64 { return (math.Round(a*100) + math.Round(b*100)) / 100 }

// USD is 0 where LossUSD is nil, for ranking and drawing.
func (t Total) USD() float64 { return *cmp.Or(t.LossUSD, new(0.0)) }

// A Group is the trades with one cause, pool or attacker.
type Group struct {
	Cause   forensics.Cause `json:"cause,omitzero"`
	ChainID uint64          `json:"chainId,omitzero"`
	Address common.Address  `json:"address,omitzero"`
	ID      common.Hash     `json:"id,omitzero"`
	Total
}

// A Rival is a sender that won races against the trades.
type Rival struct {
	ChainID uint64         `json:"chainId"`
	Address common.Address `json:"address"`
	Races   int            `json:"races"`
	// GasBurntUSD is what losing those cost, as far as it has a price.
	GasBurntUSD float64 `json:"gasBurntUsd"`
}

// A Period is the trades from one time until the next period's.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	Total
}

// A Burn is the gas that reverts cost on one chain.
type Burn struct {
	ChainID uint64 `json:"chainId"`
	Reverts int    `json:"reverts"`
	Wei     string `json:"wei"`
	// USD is nil unless each had a price.
	USD *float64 `json:"usd"`
}

// A Summary counts all the trades.
type Summary struct {
	Total
	// Losing counts those that lost a cent or more.
	Losing      int     `json:"losing"`
	NotPriced   int     `json:"notPriced"`
	NotReplayed int     `json:"notReplayed"`
	Failed      int     `json:"failed"`
	GainUSD     float64 `json:"gainUsd"`
	GasBurnt    []Burn  `json:"gasBurnt"`
}

// Sums are all that is shown of a set of trades. Groups and trades are worst first.
type Sums struct {
	Summary    Summary  `json:"summary"`
	ByCause    []Group  `json:"byCause"`
	ByPool     []Group  `json:"byPool"`
	ByAttacker []Group  `json:"byAttacker"`
	ByRival    []Rival  `json:"byRival"`
	Timeline   []Period `json:"timeline"`
	Trades     []Entry  `json:"trades"`
}

// Sum sorts the entries, and keeps them.
func Sum(entries []Entry) Sums {
	slices.SortStableFunc(entries, func(a, b Entry) int {
		return cmp.Or(WorseFirst(a.Trade, b.Trade), b.Time.Compare(a.Time))
	})
	s := Sums{Trades: entries, Timeline: timeline(entries)}
	var causes, pools, attackers grouping
	for i := range entries {
		t := entries[i].Trade
		entries[i].Status = t.Standing()
		s.Summary.count(t)
		if t.Cause == "" {
			continue
		}
		if t.OthersUSD > 0 {
			causes.add(Group{Cause: t.Cause}, new(plus(*t.usd(), -t.OthersUSD)))
			causes.add(Group{Cause: forensics.EarlierTrade}, &t.OthersUSD)
		} else {
			causes.add(Group{Cause: t.Cause}, t.usd())
		}
		pools.add(Group{ChainID: t.ChainID, Address: t.Pool.Address, ID: t.Pool.ID}, t.usd())
		for _, attack := range t.Attackers {
			attackers.add(Group{ChainID: t.ChainID, Address: attack.Address}, attack.USD)
		}
	}
	if len(entries) == 0 {
		s.Summary.LossUSD = new(0.0)
	}
	s.ByCause = causes.ranked()
	s.ByPool = pools.ranked()
	s.ByAttacker = attackers.ranked()
	s.ByRival = rivals(entries)
	return s
}

// rivals ranks them by the races that they won.
func rivals(entries []Entry) (list []Rival) {
	for _, e := range entries {
		if e.Rival == (common.Address{}) {
			continue
		}
		at := slices.IndexFunc(list, func(r Rival) bool { return r.ChainID == e.ChainID && r.Address == e.Rival })
		if at < 0 {
			at = len(list)
			list = append(list, Rival{ChainID: e.ChainID, Address: e.Rival})
		}
		list[at].Races++
		list[at].GasBurntUSD = plus(list[at].GasBurntUSD, *cmp.Or(e.GasBurntUSD, new(0.0)))
	}
	slices.SortStableFunc(list, func(a, b Rival) int {
		return cmp.Or(b.Races-a.Races, cmp.Compare(b.GasBurntUSD, a.GasBurntUSD))
	})
	return list
}

// WorseFirst orders losses in dollars first, then those known only as a share,
// then those not known, then trades that lost nothing, and then nil.
func WorseFirst(a, b *Trade) int {
	weights := func(t *Trade) [3]float64 {
		switch {
		case t == nil:
			return [3]float64{}
		case t.Loss == nil:
			return [3]float64{2}
		case t.Loss.USD == nil:
			return [3]float64{3, t.Loss.Share}
		case *t.Loss.USD > 0:
			return [3]float64{4, *t.Loss.USD, t.Loss.Share}
		}
		return [3]float64{1, float64(len(t.GasBurnt)), t.Loss.Share}
	}
	x, y := weights(a), weights(b)
	return slices.Compare(y[:], x[:])
}

func (s *Summary) count(t *Trade) {
	s.add(t.usd())
	s.GainUSD = plus(s.GainUSD, t.GainUSD)
	switch standing := t.Standing(); {
	case standing == Failed:
		s.Failed++
	case standing == NotReplayed:
		s.NotReplayed++
	case standing == NotPriced:
		s.NotPriced++
	case *t.usd() > 0:
		s.Losing++
	}
	wei, burnt := new(big.Int).SetString(t.GasBurnt, 10)
	if !burnt {
		return
	}
	at := slices.IndexFunc(s.GasBurnt, func(b Burn) bool { return b.ChainID == t.ChainID })
	if at < 0 {
		at = len(s.GasBurnt)
		s.GasBurnt = append(s.GasBurnt, Burn{ChainID: t.ChainID, Wei: "0", USD: new(0.0)})
	}
	burn := &s.GasBurnt[at]
	before, _ := new(big.Int).SetString(burn.Wei, 10)
	burn.Reverts++
	burn.Wei = wei.Add(wei, before).String()
	if burn.USD != nil && t.GasBurntUSD != nil {
		burn.USD = new(plus(*burn.USD, *t.GasBurntUSD))
	} else {
		burn.USD = nil
	}
}

type grouping struct {
	groups []Group
	index  map[Group]int
}

func (g *grouping) add(key Group, usd *float64) {
	if g.index == nil {
		g.index = map[Group]int{}
	}
	if _, listed := g.index[key]; !listed {
		g.index[key] = len(g.groups)
		g.groups = append(g.groups, key)
	}
	g.groups[g.index[key]].add(usd)
}

func (g *grouping) ranked() []Group {
	slices.SortStableFunc(g.groups, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.USD(), a.USD()), b.Apart-a.Apart)
	})
	return g.groups
}

func timeline(entries []Entry) []Period {
	timed := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.Time.IsZero() })
	if len(timed) == 0 {
		return nil
	}
	byTime := func(a, b Entry) int { return a.Time.Compare(b.Time) }
	first, last := slices.MinFunc(timed, byTime).Time, slices.MaxFunc(timed, byTime).Time
	length := (last.Sub(first) / periods).Truncate(time.Second) + time.Second
	line := make([]Period, last.Sub(first)/length+1)
	for i := range line {
		line[i].From = first.Add(time.Duration(i) * length)
		line[i].To = line[i].From.Add(length)
	}
	for _, e := range timed {
		line[e.Time.Sub(first)/length].add(e.usd())
	}
	return line
}

// Together is the total of several groups.
func Together(groups []Group) (t Total) {
	for _, g := range groups {
		t.Trades += g.Trades
		t.Apart += g.Apart
		if g.LossUSD != nil {
			t.LossUSD = new(plus(t.USD(), *g.LossUSD))
		}
	}
	t.withholdZero()
	return t
}
