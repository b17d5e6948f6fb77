package export

import (
	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Claim is one in the record's own form.
type Claim struct {
	Kind    string `json:"kind"`
	Token   string `json:"token,omitzero"`
	To      string `json:"to,omitzero"`
	Spender string `json:"spender,omitzero"`
	Amount  string `json:"amount,omitzero"`
	Value   string `json:"value,omitzero"`
	Data    string `json:"data,omitzero"`
	From    string `json:"from,omitzero"`
}

// claimMembers lists a Claim's fields by their names in a record, in the order of a table's columns.
// A new kind of claim needs nothing here unless it brings a new name.
var claimMembers = []struct {
	name string
	in   func(*Claim) *string
}{
	{"kind", func(c *Claim) *string { return &c.Kind }},
	{"token", func(c *Claim) *string { return &c.Token }},
	{"to", func(c *Claim) *string { return &c.To }},
	{"spender", func(c *Claim) *string { return &c.Spender }},
	{"amount", func(c *Claim) *string { return &c.Amount }},
	{"value", func(c *Claim) *string { return &c.Value }},
	{"data", func(c *Claim) *string { return &c.Data }},
	{"from", func(c *Claim) *string { return &c.From }},
}

// firstClaimColumns is how many of them the first release had. Later ones come last, so that no column moves.
const firstClaimColumns = 7

// ClaimOf is the zero Claim for none.
func ClaimOf(c *reconcile.Claim) Claim {
	if c == nil {
		return Claim{}
	}
	out := Claim{Kind: string(c.Kind)}
	for _, field := range c.Kind.Fields() {
		for _, member := range claimMembers {
			if member.name == field.Name {
				*member.in(&out) = claimText(c, field)
			}
		}
	}
	return out
}

// claimText is "" for a field that the claim does not give.
func claimText(c *reconcile.Claim, field reconcile.ClaimField) string {
	address := func(a common.Address) string {
		if field.Optional && a == (common.Address{}) {
			return ""
		}
		return show.Hex(a)
	}
	switch {
	case field.Part == reconcile.ClaimToken:
		return address(c.Token)
	case field.Part == reconcile.ClaimTo:
		return address(c.To)
	case field.Part == reconcile.ClaimFrom:
		return address(c.From)
	case field.Part == reconcile.ClaimAmount && c.Amount != nil:
		return c.Amount.String()
	case field.Part == reconcile.ClaimData && c.Data != nil:
		return hexutil.Encode(c.Data)
	}
	return ""
}

func claimColumns() (columns []column) {
	for _, member := range claimMembers {
		text := func(e *entry) string { return *member.in(&e.Claim) }
		columns = append(columns, column{"claim." + member.name, true, text})
	}
	return columns
}
