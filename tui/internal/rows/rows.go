// Package rows puts a snapshot's rows in order and filters them, once, so that no key has to look at them all.
package rows

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/filter"
	"github.com/reckon/reckon/internal/render/checkreport"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/reconcile"
)

// An Order is how the list is sorted. The zero value is the record's own.
type Order struct {
	key      int
	Reversed bool
}

var sortKeys = []struct {
	name    string
	compare func(a, b *engine.Row) int
}{
	{"submission", nil},
	{"verdict", func(a, b *engine.Row) int {
		return cmp.Or(cmp.Compare(urgency(a), urgency(b)), strings.Compare(string(a.Result.Verdict), string(b.Result.Verdict)))
	}},
	{"time", func(a, b *engine.Row) int { return a.Time().Compare(b.Time()) }},
	{"action", func(a, b *engine.Row) int { return strings.Compare(checkreport.Title(a), checkreport.Title(b)) }},
	{"loss", func(a, b *engine.Row) int { return losses.WorseFirst(a.Trade, b.Trade) }},
	{"chain", func(a, b *engine.Row) int { return cmp.Compare(a.ChainID, b.ChainID) }},
	{"gas", func(a, b *engine.Row) int { return cmp.Compare(b.Result.GasUsed, a.Result.GasUsed) }},
}

func urgency(row *engine.Row) int {
	switch state := row.Result.Verdict.State(); {
	case row.Open():
		return 0
	case state == reconcile.Divergent:
		return 1
	case state == reconcile.Undetermined:
		return 2
	}
	return 3
}

// Next sorts by the next key.
func (o Order) Next() Order { return Order{key: (o.key + 1) % len(sortKeys)} }

func (o Order) String() string {
	if o.Reversed {
		return "by " + sortKeys[o.key].name + ", reversed"
	}
	return "by " + sortKeys[o.key].name
}

// Arranged is all the rows, sorted and summed up. Its indexes are into All.
type Arranged struct {
	All   []engine.Row
	Order Order
	// Open, Acked and Undetermined list the rows in each state.
	Open, Acked, Undetermined []int32
	// The shape of the list's columns.
	LongestID                            int
	HasTimes, SeveralDays, SeveralChains bool

	sorted []int32
}

// Arrange takes time with many rows, and may run on any goroutine.
func Arrange(all []engine.Row, order Order) *Arranged {
	a := &Arranged{All: all, Order: order, sorted: make([]int32, len(all))}
	var day time.Time
	for i := range all {
		row := &all[i]
		if a.sorted[i] = int32(i); urgency(row) < 3 {
			list := [...]*[]int32{&a.Open, &a.Acked, &a.Undetermined}[urgency(row)]
			*list = append(*list, int32(i))
		}
		if row.Execution.Swept == nil {
			a.LongestID = max(a.LongestID, len(row.Execution.ID))
		}
		if at := row.Time().Truncate(24 * time.Hour); !at.IsZero() {
			a.HasTimes, a.SeveralDays, day = true, a.SeveralDays || (a.HasTimes && !at.Equal(day)), at
		}
		a.SeveralChains = a.SeveralChains || row.ChainID != all[0].ChainID
	}
	if compare := sortKeys[order.key].compare; compare != nil {
		slices.SortFunc(a.sorted, func(i, j int32) int { return cmp.Or(compare(&all[i], &all[j]), cmp.Compare(i, j)) })
	}
	if order.Reversed {
		slices.Reverse(a.sorted)
	}
	return a
}

// A View is the rows that match a filter.
type View struct {
	*Arranged
	// Columns has them as the field does, in the record's order, and Listed as the list does.
	Columns, Listed []int32
	// place is each row's in Listed, or for a hidden row that of the next that is listed. open has the places of open divergences.
	place, open []int32
}

// Filter takes nil for all the rows.
func (a *Arranged) Filter(keep filter.Filter) *View {
	v := &View{Arranged: a, place: make([]int32, len(a.All))}
	shown := make([]bool, len(a.All))
	for i := range a.All {
		if shown[i] = keep == nil || keep(&a.All[i]); shown[i] {
			v.Columns = append(v.Columns, int32(i))
		}
	}
	v.Listed = make([]int32, 0, len(v.Columns))
	for _, i := range a.sorted {
		if v.place[i] = int32(len(v.Listed)); shown[i] {
			v.Listed = append(v.Listed, i)
		}
	}
	for _, i := range a.Open {
		if shown[i] {
			v.open = append(v.open, v.place[i])
		}
	}
	slices.Sort(v.open)
	return v
}

// Place is where in the list a row is, or would be.
func (v *View) Place(index int) int { return max(0, min(int(v.place[index]), len(v.Listed)-1)) }

// Row is the one at a place in the list.
func (v *View) Row(place int) *engine.Row { return &v.All[v.Listed[place]] }

// Column is where in the field the row at a place is.
func (v *View) Column(place int) int {
	column, _ := slices.BinarySearch(v.Columns, v.Listed[place])
	return column
}

// NextOpen is the place of the next open divergence, or with a step of -1 the previous, going round the ends.
func (v *View) NextOpen(from, step int) (place int, ok bool) {
	if len(v.open) == 0 {
		return from, false
	}
	return int(paint.Seek(v.open, int32(from), step, cmp.Compare)), true
}

// Find is the index of an execution. It looks first where that used to be.
func (a *Arranged) Find(key engine.Key, was int) (index int, ok bool) {
	for distance := 0; was+distance < len(a.All) || was-distance >= 0; distance++ {
		for _, i := range [...]int{was + distance, was - distance} {
			if i >= 0 && i < len(a.All) && a.All[i].Key() == key {
				return i, true
			}
		}
	}
	return min(was, len(a.All)-1), false
}
