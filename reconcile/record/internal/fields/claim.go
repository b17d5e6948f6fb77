package fields

import (
	"cmp"
	"errors"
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
	if !given && len(x.sources) == 0 && !slices.ContainsFunc(x.row, func(c Cell) bool { return strings.HasPrefix(c.field, field) }) {
		return nil, false
	}
	for _, member := range members {
		part := Cell{Name: field + "." + member, Text: inner.Get(member), meaning: meaning{key: member}}
		if own := x.cells(part.Name); len(own) > 0 {
			// A constant alone makes no claim of a row that has none.
			part.Text, given = own[0].Text, given || x.sources[part.Name].constant == ""
		}
		parts = append(parts, part)
	}
	return parts, given
}

func need[T any](x *reading, parts Row, parse func(string) (T, error), keys ...string) T {
	cell := parts[slices.IndexFunc(parts, func(c Cell) bool { return c.key == keys[0] })]
	if other := parts.Get(keys[len(keys)-1]); cell.Text == "" {
		cell.Text = other
	}
	value, err := parse(cell.Text)
	if err != nil {
		x.fail(cell, err)
	}
	return value
}

var claimKinds = map[string]reconcile.ClaimKind{
	"nativetransfer": reconcile.NativeTransfer, "erc20transfer": reconcile.TokenTransfer, "erc20approve": reconcile.TokenApproval, "call": reconcile.ContractCall,
}

var claimMembers = []string{"kind", "token", "to", "spender", "amount", "value", "data"}

func (x *reading) claim() *reconcile.Claim {
	parts, given := x.parts("claim", claimMembers...)
	// Beside a kind, plain columns are a claim. Without one, nothing says that an amount is in base units.
	if kind := cmp.Or(parts.Get("kind"), x.row.Get("kind")); claimKinds[Key(kind)] != "" && len(x.cells("claim")) == 0 && (kind != "call" || given || x.row.Get("to") != "") {
		for i, member := range claimMembers {
			if len(parts) == i {
				parts = append(parts, Cell{Name: member, meaning: meaning{key: member}})
			}
			for _, c := range x.row {
				if flatClaim[c.key] == "claim."+member && parts[i].Text == "" && !c.blank() {
					parts[i].Name, parts[i].Text, given = c.Name, c.Text, true
				}
			}
		}
	}
	if !given {
		if x.row.Get("amount")+x.row.Get("value") != "" && x.row.Get("to")+x.row.Get("recipient") != "" && !x.Gives("claim.kind") {
			x.Note("recipients and amounts are not checked, since nothing says that the amounts are base units: if they are, pass --map claim.kind==erc20.transfer or ==native.transfer")
		}
		return nil
	}
	c := &reconcile.Claim{Kind: claimKinds[Key(parts.Get("kind"))]}
	if parts.Get("kind") == "" && len(x.cells("claim")) == 0 {
		c.Kind = impliedKind(parts)
	}
	switch c.Kind {
	case reconcile.NativeTransfer:
		c.To, c.Amount = need(x, parts, parseAddress, "to"), need(x, parts, parseAmount, "value", "amount")
	case reconcile.TokenTransfer:
		c.Token, c.To, c.Amount = need(x, parts, parseToken, "token"), need(x, parts, parseAddress, "to"), need(x, parts, parseAmount, "amount", "value")
	case reconcile.TokenApproval:
		c.Token, c.To, c.Amount = need(x, parts, parseToken, "token"), need(x, parts, parseAddress, "spender", "to"), need(x, parts, parseAmount, "amount", "value")
	case reconcile.ContractCall:
		if c.To = need(x, parts, parseAddress, "to"); parts.Get("data") != "" {
			c.Data = need(x, parts, parseHex, "data")
		}
		if parts.Get("value") != "" {
			c.Amount = need(x, parts, parseAmount, "value")
		}
	default:
		x.fail(parts[0], errors.New("give native.transfer, erc20.transfer, erc20.approve or call"))
	}
	return c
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
	return &reconcile.Quote{Asset: need(x, parts, parseAsset, "asset"), Amount: need(x, parts, parseAmount, "amount")}
}
