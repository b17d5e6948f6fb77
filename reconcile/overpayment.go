package reconcile

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/render/show"
)

// An Overpayment is the total paid to one recipient by retries of what had already landed.
type Overpayment struct {
	ChainID   uint64         `json:"chainId"`
	Recipient common.Address `json:"recipient"`
	// Name is the recipient's, if the policy has one.
	Name string `json:"name,omitzero"`
	// Asset is a token's address, or "native".
	Asset string `json:"asset"`
	// Amount is in base units, and Text in the asset's own.
	Amount  string `json:"amount"`
	Text    string `json:"text"`
	Retries int    `json:"retries"`
}

// overpayments totals repeated payments by chain, asset and recipient. The zero value is ready.
type overpayments struct {
	byKey   map[totalKey]*total
	inOrder []*total
}

type totalKey struct {
	chainID   uint64
	asset, to common.Address
}

type total struct {
	chainID uint64
	first   payment
	amount  big.Int
	retries int
}

func (o *overpayments) add(chainID uint64, p payment) {
	if o.byKey == nil {
		o.byKey = map[totalKey]*total{}
	}
	key := totalKey{chainID, p.Unit.Asset, p.To}
	t := o.byKey[key]
	if t == nil {
		t = &total{chainID: chainID, first: p}
		o.byKey[key] = t
		o.inOrder = append(o.inOrder, t)
	}
	t.amount.Add(&t.amount, p.amount())
	t.retries++
}

func (o *overpayments) list() []Overpayment {
	list := make([]Overpayment, len(o.inOrder))
	for i, t := range o.inOrder {
		list[i] = Overpayment{
			ChainID:   t.chainID,
			Recipient: t.first.To,
			Name:      t.first.Name,
			Asset:     show.Asset(t.first.Unit.Asset),
			Amount:    t.amount.String(),
			Text:      t.first.Unit.write(&t.amount),
			Retries:   t.retries,
		}
	}
	return list
}
