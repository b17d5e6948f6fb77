package fields

import (
	"slices"
	"strings"
)

var (
	// These may be said once, further out, for several transactions.
	sharedFields = []string{"id", "time", "chainId", "agent", "action", "status", "error"}
	// These belong to one transaction.
	singleFields = []string{"nonce", "validBefore", "afterBlock", "intent", "readOnly", "claim", "expectedOut"}
	// companions are the members that say more of the object that holds them.
	companions = []string{"receipt", "txreceipt", "transactionreceipt", "result", "execution", "outcome"}
)

// Nearest makes one row of what is said nearest to a place, with no hash.
// alone is set if nothing else in the outermost row is read, so that all of it is about this place.
func (r *Reader) Nearest(at Place, alone bool) (row Row) {
	holders := slices.Clone(at.Holders)
	slices.Reverse(holders)
	for _, field := range sharedFields {
		row = append(row, r.nearest(field, at, holders)...)
	}
	if !alone {
		holders = holders[:min(1, len(holders)-1)]
	}
	for _, field := range singleFields {
		row = append(row, r.nearest(field, at, holders)...)
	}
	return row
}

func (r *Reader) nearest(field string, at Place, holders []Row) Row {
	parts := r.pathOf(field)
	if parts != nil {
		if c, ok := r.find(at.Holders[0], bind(parts, at.Path)); ok {
			r.found[field] = true
			return Row{r.Cell(field, c.Text)}
		}
	}
	for _, holder := range holders {
		cells := r.given(holder, field)
		if len(cells) == 0 && field == "status" {
			cells = r.given(r.Companion(holder), field)
		}
		if len(cells) > 0 && parts != nil {
			return Row{r.Cell(field, cells[0].Text)}
		}
		if len(cells) > 0 {
			return cells
		}
	}
	return nil
}

// given lists the cells that give a field, leaving out those that only share a name with it.
func (r *Reader) given(row Row, field string) Row {
	if r.sources[field].constant != "" || (field == "status" && !r.StatesStatus(row)) {
		return nil
	}
	x := reading{Reader: r, row: row}
	return slices.DeleteFunc(x.cells(field), func(c Cell) bool {
		_, isKnown := r.Names[strings.ToLower(c.Text)]
		isName := field == "agent" && !looksLikeAddress(c.Text) && !isKnown
		return isName || (c.Nested() && slices.Contains(sharedFields, field) && field != "error")
	})
}

// Companion is the receipt or the like in a row, if that has a status.
func (r *Reader) Companion(row Row) Row {
	for _, c := range row {
		if !slices.Contains(companions, c.key) || !strings.HasPrefix(c.Text, "{") {
			continue
		}
		if children := r.Children(c); r.StatesStatus(children) {
			return children
		}
	}
	return nil
}

// Borrow adds to a row those of these fields that it lacks and another row gives.
func (r *Reader) Borrow(row, other Row, fields ...string) Row {
	for _, field := range fields {
		if len(other) > 0 && len(r.given(row, field)) == 0 {
			row = append(slices.Clip(row), r.given(other, field)...)
		}
	}
	return row
}

// Objects lists the objects that are at a pattern in a row.
func (r *Reader) Objects(row Row, pattern string) []Place {
	return r.objects(row, strings.Split(pattern, "."), Place{Holders: []Row{row}})
}

func (r *Reader) objects(row Row, parts []string, at Place) (places []Place) {
	for _, c := range row {
		if !c.Nested() || (parts[0] != "*" && parts[0] != c.Name) {
			continue
		}
		children := r.Children(c)
		inner := at.child(c.Name).inside(c, children)
		if len(parts) > 1 {
			places = append(places, r.objects(children, parts[1:], inner)...)
		} else if c.Text[0] == '{' {
			places = append(places, inner)
		}
	}
	return places
}
