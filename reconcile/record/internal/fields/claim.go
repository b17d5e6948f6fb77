package fields

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/reconcile"
)

// Claim reads a claim's JSON object.
func Claim(text string) (*reconcile.Claim, error) {
	r := NewReader(Options{}, func(string) {})
	x := &reading{Reader: r, row: Row{r.Cell("claim", text)}}
	return x.claim(), x.problem
}

// parts gathers a nested field, from its object and from fields such as claim.to.
func (x *reading) parts(field string, members ...string) (parts Row, given bool) {
	var inner Row
	if cells := x.cells(field); len(cells) > 0 {
		var err error
		if inner, err = x.Object([]byte(cells[0].Text)); err != nil {
			x.fail(cells[0], errors.New("give a JSON object"))
		}
		given = true
	}
	isPart := func(c Cell) bool { return strings.HasPrefix(c.field, field) }
	if !given && len(x.sources) == 0 && !slices.ContainsFunc(x.row, isPart) {
		return nil, false
	}
	for _, member := range members {
		part := Cell{Name: field + "." + member, Text: inner.Get(Key(member)), meaning: meaning{key: member}}
		if own := x.cells(part.Name); len(own) > 0 {
			// A constant alone makes no claim of a row that has none.
			given = given || x.sources[part.Name].constant == ""
			part.Text = own[0].Text
		}
		parts = append(parts, part)
	}
	return parts, given
}

// need parses the part with the first key, or if that is empty the one with the last.
func need[T any](x *reading, parts Row, parse func(string) (T, error), keys ...string) T {
	cell := parts[slices.IndexFunc(parts, func(c Cell) bool { return c.key == keys[0] })]
	if cell.Text == "" {
		cell.Text = parts.Get(keys[len(keys)-1])
	}
	value, err := parse(cell.Text)
	if err != nil {
		x.fail(cell, err)
	}
	return value
}

// claimKinds has each kind under the key of its name, and claimFields its fields.
// claimMembers lists "kind", and then the name of every field that any kind has.
var claimKinds, claimFields, claimMembers = indexClaimKinds()

func indexClaimKinds() (map[string]reconcile.ClaimKind, map[reconcile.ClaimKind][]reconcile.ClaimField, []string) {
	kinds := map[string]reconcile.ClaimKind{}
	fields := map[reconcile.ClaimKind][]reconcile.ClaimField{}
	members := []string{"kind"}
	for _, kind := range reconcile.ClaimKinds() {
		kinds[Key(string(kind))] = kind
		fields[kind] = kind.Fields()
		for _, field := range fields[kind] {
			for _, name := range []string{field.Name, field.Alias} {
				if name != "" && !slices.Contains(members, name) {
					members = append(members, name)
				}
			}
		}
	}
	return kinds, fields, members
}

func unknownKind() error {
	var names []string
	for _, kind := range reconcile.ClaimKinds() {
		names = append(names, string(kind))
	}
	last := len(names) - 1
	return fmt.Errorf("give %s or %s", strings.Join(names[:last], ", "), names[last])
}

func (x *reading) claim() *reconcile.Claim {
	parts, given := x.parts("claim", claimMembers...)
	if x.hasFlatClaim(parts, given) {
		var found bool
		parts, found = x.addFlatParts(parts)
		given = given || found
	}
	if !given {
		x.noteUncheckedAmounts()
		return nil
	}
	c := &reconcile.Claim{Kind: claimKinds[Key(parts.Get("kind"))]}
	if parts.Get("kind") == "" && len(x.cells("claim")) == 0 {
		c.Kind = impliedKind(parts)
	}
	if c.Kind == "" {
		x.fail(parts[0], unknownKind())
	}
	for _, field := range claimFields[c.Kind] {
		x.readClaimField(c, parts, field)
	}
	return c
}

func (x *reading) readClaimField(c *reconcile.Claim, parts Row, field reconcile.ClaimField) {
	name, alias := field.Name, cmp.Or(field.Alias, field.Name)
	if field.Optional && parts.Get(name) == "" && parts.Get(alias) == "" {
		return
	}
	switch field.Part {
	case reconcile.ClaimToken:
		c.Token = need(x, parts, x.parseToken, name, alias)
	case reconcile.ClaimTo:
		c.To = need(x, parts, x.parseAddress, name, alias)
	case reconcile.ClaimFrom:
		c.From = need(x, parts, x.parseAddress, name, alias)
	case reconcile.ClaimAmount:
		c.Amount = need(x, parts, parseAmount, name, alias)
	case reconcile.ClaimData:
		c.Data = need(x, parts, parseHex, name, alias)
	}
}

// hasFlatClaim reports whether the row's plain columns are a claim. They are beside a kind.
// Without one, nothing says that an amount is in base units.
func (x *reading) hasFlatClaim(parts Row, given bool) bool {
	kind := cmp.Or(parts.Get("kind"), x.row.Get("kind"))
	if claimKinds[Key(kind)] == "" || len(x.cells("claim")) > 0 {
		return false
	}
	// Many logs use "call" for other things than a claim.
	return kind != "call" || given || x.row.Get("to") != ""
}

// addFlatParts fills the claim's empty parts from the row's plain columns, and reports whether it found any.
func (x *reading) addFlatParts(parts Row) (_ Row, found bool) {
	for i, member := range claimMembers {
		if len(parts) == i {
			parts = append(parts, Cell{Name: member, meaning: meaning{key: member}})
		}
		for _, c := range x.row {
			if flatClaim[c.key] == "claim."+member && parts[i].Text == "" && !c.Blank() {
				parts[i].Name = c.Name
				parts[i].Text = c.Text
				found = true
			}
		}
	}
	return parts, found
}

func (x *reading) noteUncheckedAmounts() {
	has := func(key string) bool { return x.row.Get(key) != "" }
	if (has("amount") || has("value")) && (has("to") || has("recipient")) && !x.Gives("claim.kind") {
		x.Note("recipients and amounts are not checked, since nothing says that the amounts are base units: " +
			"if they are, pass --map claim.kind==erc20.transfer or ==native.transfer")
	}
}

// impliedKind is "" for a recipient and an amount alone, which could be of any token.
func impliedKind(parts Row) reconcile.ClaimKind {
	switch {
	case parts.Get("spender") != "":
		return reconcile.TokenApproval
	case parts.Get("token") != "":
		return reconcile.TokenTransfer
	case parts.Get("data") != "":
		return reconcile.ContractCall
	case parts.Get("value") != "":
		return reconcile.NativeTransfer
	}
	return ""
}

func (x *reading) quote() *reconcile.Quote {
	parts, given := x.parts("expectedOut", "asset", "amount")
	if !given {
		return nil
	}
	asset := need(x, parts, x.parseAsset, "asset")
	return &reconcile.Quote{Asset: asset, Amount: need(x, parts, parseAmount, "amount")}
}
