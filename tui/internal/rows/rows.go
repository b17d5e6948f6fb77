// Package rows puts a snapshot's rows in order and filters them, once, so that no key has to look at them all.
package rows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/tui/internal/listing"
)

// An Order is how the list is sorted. The zero value is the record's own.
type Order struct {
	key      int
	reversed bool
}

var sortKeys = []struct {
	name    string
	compare func(a, b *engine.Row) int
}{
	{"submission", nil},
	{"verdict", compareVerdicts},
	{"time", func(a, b *engine.Row) int { return a.Time().Compare(b.Time()) }},
	{"action", func(a, b *engine.Row) int { return strings.Compare(checkreport.Title(a), checkreport.Title(b)) }},
	{"loss", func(a, b *engine.Row) int { return losses.WorseFirst(a.Trade, b.Trade) }},
	{"chain", func(a, b *engine.Row) int { return cmp.Compare(a.ChainID, b.ChainID) }},
	{"gas", func(a, b *engine.Row) int { return cmp.Compare(b.Result.GasUsed, a.Result.GasUsed) }},
}

// An urgency is how much a row needs attention. The most urgent sorts first.
type urgency int

const (
	open urgency = iota
	acknowledged
	undetermined
	confirmed
)

func urgencyOf(row *engine.Row) urgency {
	switch state := row.Result.Verdict.State(); {
	case row.Open():
		return open
	case state == reconcile.Divergent:
		return acknowledged
	case state == reconcile.Undetermined:
		return undetermined
	}
	return confirmed
}

func compareVerdicts(a, b *engine.Row) int {
	return cmp.Or(cmp.Compare(urgencyOf(a), urgencyOf(b)), cmp.Compare(a.Result.Verdict, b.Result.Verdict))
}

// Next sorts by the next key.
func (o Order) Next() Order { return Order{key: (o.key + 1) % len(sortKeys)} }

// Reverse sorts by the same key, the other way.
func (o Order) Reverse() Order { return Order{key: o.key, reversed: !o.reversed} }

func (o Order) String() string {
	if o.reversed {
		return "by " + sortKeys[o.key].name + ", reversed"
	}
	return "by " + sortKeys[o.key].name
}

// Sorted is all the rows, in an order. Its indexes are into All.
type Sorted struct {
	All   []engine.Row
	Order Order
	// Open, Acked and Undetermined list the rows in each state.
	Open, Acked, Undetermined []int32
	toReview                  []int32
	// These decide the list's columns.
	LongestID, LongestAction      int
	HasTimes, SeveralDays         bool
	SeveralChains, SeveralWallets bool

	indexes []int32
}

// Sort takes time with many rows, and may run on any goroutine.
func Sort(all []engine.Row, order Order) *Sorted {
	s := &Sorted{All: all, Order: order, indexes: make([]int32, len(all))}
	for i := range all {
		index := int32(i)
		s.indexes[i] = index
		if all[i].NeedsReview() {
			s.toReview = append(s.toReview, index)
		}
		switch urgencyOf(&all[i]) {
		case open:
			s.Open = append(s.Open, index)
		case acknowledged:
			s.Acked = append(s.Acked, index)
		case undetermined:
			s.Undetermined = append(s.Undetermined, index)
		}
	}
	s.measureColumns()
	if compare := sortKeys[order.key].compare; compare != nil {
		slices.SortFunc(s.indexes, func(i, j int32) int { return cmp.Or(compare(&all[i], &all[j]), cmp.Compare(i, j)) })
	}
	if order.reversed {
		slices.Reverse(s.indexes)
	}
	return s
}

func (s *Sorted) measureColumns() {
	var firstDay time.Time
	var firstWallet common.Address
	for i := range s.All {
		row := &s.All[i]
		if row.Execution.Swept == nil {
			s.LongestID = max(s.LongestID, len(row.Execution.ID))
			s.LongestAction = max(s.LongestAction, len(row.Words()))
		}
		if row.ChainID != s.All[0].ChainID {
			s.SeveralChains = true
		}
		firstWallet = cmp.Or(firstWallet, row.Wallet)
		if row.Wallet != firstWallet && row.Wallet != (common.Address{}) {
			s.SeveralWallets = true
		}
		switch day := row.Time().Truncate(24 * time.Hour); {
		case day.IsZero():
		case !s.HasTimes:
			s.HasTimes = true
			firstDay = day
		case !day.Equal(firstDay):
			s.SeveralDays = true
		}
	}
}

// Find is the index of an execution, or if it has gone the index nearest to where it was. It looks there first.
func (s *Sorted) Find(key engine.Key, was int) int {
	for distance := 0; was+distance < len(s.All) || was-distance >= 0; distance++ {
		for _, i := range [...]int{was + distance, was - distance} {
			if i >= 0 && i < len(s.All) && s.All[i].Key() == key {
				return i
			}
		}
	}
	return min(was, len(s.All)-1)
}

// A View is the rows that match a filter. A row has an index in All, a column in the field, and a position in the list.
type View struct {
	*Sorted
	// Columns has the indexes in the record's order, and Listed in the list's.
	Columns, Listed []int32
	// positions has each row's, by index. A hidden row has that of the next one that is listed.
	positions     []int32
	openPositions []int32
}

// Filter takes nil for all the rows.
func (s *Sorted) Filter(keep filter.Filter) *View {
	v := &View{Sorted: s, positions: make([]int32, len(s.All))}
	shown := make([]bool, len(s.All))
	for i := range s.All {
		if keep == nil || keep(&s.All[i]) {
			shown[i] = true
			v.Columns = append(v.Columns, int32(i))
		}
	}
	v.Listed = make([]int32, 0, len(v.Columns))
	for _, i := range s.indexes {
		v.positions[i] = int32(len(v.Listed))
		if shown[i] {
			v.Listed = append(v.Listed, i)
		}
	}
	for _, i := range s.toReview {
		if shown[i] {
			v.openPositions = append(v.openPositions, v.positions[i])
		}
	}
	slices.Sort(v.openPositions)
	return v
}

// Position is where in the list the row with an index is, or would be.
func (v *View) Position(index int) int { return max(0, min(int(v.positions[index]), len(v.Listed)-1)) }

// PositionOfColumn is where in the list a column's row is. A column beyond either end counts as that end.
func (v *View) PositionOfColumn(column int) int {
	column = max(0, min(column, len(v.Columns)-1))
	return v.Position(int(v.Columns[column]))
}

// Row is the one at a position.
func (v *View) Row(position int) *engine.Row { return &v.All[v.Listed[position]] }

// Column is where in the field the row at a position is.
func (v *View) Column(position int) int {
	column, _ := slices.BinarySearch(v.Columns, v.Listed[position])
	return column
}

// NextOpen is the position of the next row that needs review, or with a step of -1 the previous.
// It wraps around at the ends.
func (v *View) NextOpen(from, step int) (position int, ok bool) {
	if len(v.openPositions) == 0 {
		return from, false
	}
	return int(listing.Seek(v.openPositions, int32(from), step, cmp.Compare)), true
}
