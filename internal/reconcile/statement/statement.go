package statement

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/render/show"
	"github.com/reckon/reckon/reconcile"
)

// A Statement is one wallet's period. Amounts are in base units.
type Statement struct {
	ChainID uint64         `json:"chainId"`
	Address common.Address `json:"address"`
	Name    string         `json:"name,omitzero"`
	Blocks  chains.Span    `json:"blocks"`
	Since   time.Time      `json:"since,omitzero"`
	Until   time.Time      `json:"until"`

	Assets []Asset `json:"assets"`
	// NetUSD is the change of the assets that have a price, and nil if none has.
	NetUSD         *float64   `json:"netUsd"`
	Counterparties []Total    `json:"counterparties"`
	Days           []Total    `json:"days"`
	Actions        []Total    `json:"actions"`
	Movements      []Movement `json:"movements"`
	// Spam lists the tokens that were set aside.
	Spam []common.Address `json:"spam"`
	Gaps []Gap            `json:"gaps"`
}

// An Amount is a decimal string in JSON, and null if it could not be read.
type Amount struct{ *big.Int }

// MarshalJSON implements json.Marshaler.
func (a Amount) MarshalJSON() ([]byte, error) {
	if a.Int == nil {
		return []byte("null"), nil
	}
	return []byte(`"` + a.String() + `"`), nil
}

// A Unit is how an asset is written.
type Unit struct {
	// Asset is a token's address, or "native".
	Asset    string `json:"asset"`
	Symbol   string `json:"symbol"`
	Decimals int    `json:"decimals"`
	// usd is the dollars that a base unit is worth, or 0.
	usd float64
}

// Priced reports whether the asset counts in sums of dollars.
func (u Unit) Priced() bool { return u.usd != 0 }

// worth is nil if the asset has no price.
func (u Unit) worth(amount *big.Int) *float64 {
	if u.usd == 0 {
		return nil
	}
	units, _ := amount.Float64()
	return new(units * u.usd)
}

// A Flow is what came and went of one asset.
type Flow struct {
	Unit
	In   Amount `json:"in"`
	Out  Amount `json:"out"`
	Fees Amount `json:"fees"`
}

// Net is what came, less what went.
func (f Flow) Net() *big.Int {
	net := new(big.Int).Sub(f.In.Int, f.Out.Int)
	return net.Sub(net, f.Fees.Int)
}

// An Asset is a line of the books: opening + in − out − fees + unexplained = closing.
type Asset struct {
	Flow
	Opening     Amount `json:"opening"`
	Closing     Amount `json:"closing"`
	Unexplained Amount `json:"unexplained"`
	// Rebases is set for a token whose balance changes by itself. That change is one of its movements.
	Rebases bool `json:"rebases,omitzero"`
}

// A Direction is what a movement is to the wallet.
type Direction string

// The directions.
const (
	In  Direction = "in"
	Out Direction = "out"
	Fee Direction = "fee"
)

// A Movement is one transfer, or one fee.
type Movement struct {
	Block     uint64      `json:"block"`
	Time      time.Time   `json:"time"`
	TxHash    common.Hash `json:"txHash,omitzero"`
	Direction Direction   `json:"direction"`
	Unit
	TokenID      string         `json:"tokenId,omitzero"`
	Amount       Amount         `json:"amount"`
	USD          *float64       `json:"usd,omitzero"`
	Counterparty common.Address `json:"counterparty,omitzero"`
	// Text is what its transaction did, or what it was if it had none.
	Text string `json:"text"`
	// ByBalance is set on ether that left no log, and that the wallet's balance showed.
	ByBalance bool `json:"byBalance,omitzero"`
	Row
}

// Signed is the amount, negative unless it came in.
func (m Movement) Signed() *big.Int {
	if m.Direction == In {
		return m.Amount.Int
	}
	return new(big.Int).Neg(m.Amount.Int)
}

// A Row is the execution that accounts for a transaction.
type Row struct {
	ID      string            `json:"id,omitzero"`
	Action  string            `json:"action,omitzero"`
	Verdict reconcile.Verdict `json:"verdict,omitzero"`
}

// Balanced reports whether every asset was read at both ends, with nothing unexplained and no gap.
func (s *Statement) Balanced() bool {
	return len(s.Gaps) == 0 && !slices.ContainsFunc(s.Assets, func(a Asset) bool {
		return a.Unexplained.Int == nil || a.Unexplained.Sign() != 0
	})
}

// Unswept lists what was taken with no execution to show for it, as only the balances revealed it.
func (s *Statement) Unswept() []Movement {
	isKnown := func(m Movement) bool { return m.Verdict != reconcile.Taken || m.ID != "" }
	return slices.DeleteFunc(slices.Clone(s.Movements), isKnown)
}

// Prices are the operator's. Either may be zero.
type Prices struct {
	DollarTokens []common.Address
	EtherUSD     float64
}

// A drafter is the working state of one call to Draw.
type drafter struct {
	*Books
	Statement
	chain  *chains.Chain
	prices Prices
}

// Draw makes a statement. rows has the executions, by their transactions.
func Draw(b *Books, rows map[common.Hash]Row, prices Prices) *Statement {
	d := &drafter{Books: b, chain: chains.Known(b.ChainID), prices: prices}
	d.Statement = Statement{
		ChainID: b.ChainID, Address: b.Wallet, Name: show.NameOf(b.Wallet),
		Blocks: b.Span, Since: b.From, Until: b.To, Gaps: b.Gaps,
	}
	d.Spam = slices.DeleteFunc(b.Moved(), func(token common.Address) bool { return !b.IsSpam(token) })
	postings := slices.SortedStableFunc(slices.Values(b.Postings), func(p, q *Posting) int {
		return cmp.Or(cmp.Compare(p.Block, q.Block), cmp.Compare(p.Index, q.Index))
	})
	for _, p := range postings {
		d.addMovements(p, rows[p.TxHash])
	}
	d.addDeposit()
	assets := slices.Concat([]common.Address{effects.Native}, b.Moved(), slices.Collect(maps.Keys(b.Closing.Balances)))
	slices.SortFunc(assets, common.Address.Cmp)
	for _, asset := range slices.Compact(assets) {
		if !slices.Contains(d.Spam, asset) {
			d.addAsset(asset)
		}
	}
	d.addTotals()
	return &d.Statement
}

func (d *drafter) unit(asset common.Address) Unit {
	token := d.Tokens[asset]
	if asset == effects.Native {
		token = chains.Token{Symbol: d.chain.Coin, Decimals: chains.CoinDecimals}
	}
	u := Unit{Asset: show.Asset(asset), Symbol: cmp.Or(token.Symbol, show.Name(asset)), Decimals: token.Decimals}
	isCoin := asset == effects.Native || d.chain.IsWrapped(asset)
	switch real := effects.Imitated(d.chain, token.Symbol); {
	case isCoin && d.prices.EtherUSD > 0 && d.chain.CoinIsEther():
		u.usd = d.prices.EtherUSD / math.Pow10(chains.CoinDecimals)
	case isCoin:
		u.usd = d.WeiUSD
	case token.Dollar || slices.Contains(d.prices.DollarTokens, asset):
		u.usd = math.Pow10(-token.Decimals)
	case real != "" && d.chain.Tokens[asset].Symbol == "":
		u.Symbol = "look-alike " + real
	}
	return u
}

// add takes a signed amount, and adds nothing for zero.
func (d *drafter) add(m Movement, asset common.Address, amount *big.Int) {
	if amount.Sign() == 0 {
		return
	}
	if m.Direction == "" {
		m.Direction = map[int]Direction{1: In, -1: Out}[amount.Sign()]
	}
	m.Unit = d.unit(asset)
	m.Amount = Amount{new(big.Int).Abs(amount)}
	if m.TokenID != "" {
		m.Unit = Unit{Asset: m.Asset, Symbol: m.Symbol}
	}
	m.USD = m.worth(m.Amount.Int)
	d.Movements = append(d.Movements, m)
}

func (d *drafter) addMovements(p *Posting, row Row) {
	base := Movement{Block: p.Block, Time: p.Time, TxHash: p.TxHash, Text: p.Cause, Row: row}
	if p.Result != nil {
		base.Text = p.Result.Did()
	}
	for _, e := range p.Transfers {
		m, amount := base, e.Amount
		m.Counterparty, m.ByBalance = e.From, e.Inferred
		if e.From == d.Wallet {
			m.Counterparty = e.To
			amount = new(big.Int).Neg(amount)
		}
		if e.From == d.Wallet && m.Verdict == "" && p.Result != nil && p.Result.Attribution == nil {
			m.Verdict = reconcile.Taken
		}
		if e.TokenID != nil {
			m.TokenID = e.TokenID.String()
		}
		if !slices.Contains(d.Spam, e.Asset) {
			d.add(m, e.Asset, amount)
		}
	}
	base.Direction = Fee
	d.add(base, effects.Native, p.Fee)
}

// overThePeriod is a movement that has no one block.
func (d *drafter) overThePeriod(text string) Movement {
	return Movement{Block: d.Span.To, Time: d.To, Text: text}
}

// addDeposit books the ether that went to the EntryPoints and is still there, or came back.
func (d *drafter) addDeposit() {
	if before, after := d.Opening.Deposit, d.Closing.Deposit; before != nil && after != nil {
		m := d.overThePeriod("the change of its deposit for gas at the EntryPoint")
		d.add(m, effects.Native, new(big.Int).Sub(before, after))
	}
}

// maxDrift is the share of the highest balance that may change by itself. More is not put down to yield.
const maxDrift = 10

func (d *drafter) addAsset(asset common.Address) {
	a := Asset{Opening: Amount{d.Opening.Balances[asset]}, Closing: Amount{d.Closing.Balances[asset]}}
	sum := func() {
		a.Flow = newFlow(d.unit(asset))
		for _, m := range d.Movements {
			if m.Asset == a.Asset && m.TokenID == "" {
				a.add(m)
			}
		}
		if a.Opening.Int != nil && a.Closing.Int != nil {
			change := new(big.Int).Sub(a.Closing.Int, a.Opening.Int)
			a.Unexplained = Amount{change.Sub(change, a.Net())}
		}
	}
	sum()
	if a.Unexplained.Int != nil && slices.Contains(d.Drifting, asset) {
		a.Rebases = true
		if a.Unexplained.CmpAbs(new(big.Int).Div(d.mostHeld(a), big.NewInt(maxDrift))) <= 0 {
			d.add(d.overThePeriod("it rebased or yielded"), asset, a.Unexplained.Int)
			sum()
		}
	}
	isEmpty := func(n Amount) bool { return n.Int == nil || n.Sign() == 0 }
	if asset != effects.Native && isEmpty(a.Opening) && isEmpty(a.Closing) && isEmpty(a.In) && isEmpty(a.Out) {
		return
	}
	d.Assets = append(d.Assets, a)
	d.NetUSD = addUSD(d.NetUSD, a.worth(a.Net()))
}

func (d *drafter) mostHeld(a Asset) *big.Int {
	held, most := a.Opening.Int, a.Opening.Int
	for _, m := range d.Movements {
		if m.Asset != a.Asset || m.TokenID != "" {
			continue
		}
		held = new(big.Int).Add(held, m.Signed())
		if held.Cmp(most) > 0 {
			most = held
		}
	}
	return most
}
