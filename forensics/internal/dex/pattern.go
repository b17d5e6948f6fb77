package dex

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
)

// A Tx is what a transaction's logs show.
type Tx struct {
	From, To common.Address
	Logs     []chains.Log
	// Swaps are totalled by pool and direction.
	Swaps  []Swap
	Ledger effects.Ledger
}

// A Sandwich is linked legs around a trade, in one pool.
type Sandwich struct {
	Front int
	// Backs has one transaction, unless the position was sold in parts. Sell is their total.
	Backs     []int
	Buy, Sell Swap
	// Link says what ties the legs together.
	Link string
}

// Legs lists its transactions.
func (s Sandwich) Legs() []int { return append([]int{s.Front}, s.Backs...) }

// Profit is in the token that the front leg spent, on the part that the legs have in common.
func (s Sandwich) Profit() *big.Int {
	matched := s.Buy.Out
	if s.Sell.In.Cmp(matched) < 0 {
		matched = s.Sell.In
	}
	return new(big.Int).Sub(scale(s.Sell.Out, matched, s.Sell.In), scale(s.Buy.In, matched, s.Buy.Out))
}

func scale(amount, part, whole *big.Int) *big.Int {
	return new(big.Int).Quo(new(big.Int).Mul(amount, part), whole)
}

// sold is how much of what the front leg bought has been sold.
func (s Sandwich) sold() float64 { return Float(s.Sell.In) / Float(s.Buy.Out) }

// closedFrom is the share of a position whose sale closes it.
const closedFrom = 0.85

// pays tells a sandwich from someone trading both ways: the back leg sells from half to five times what the
// front bought, and gains by it. Legs that sell about as much may take their gain in another pool.
func (s Sandwich) pays(block []Tx, chain *chains.Chain) bool {
	sold := s.sold()
	if sold >= 0.5 && sold <= 5 && s.Profit().Sign() > 0 {
		return true
	}
	takings := Takings(block, s.Legs(), chain)
	return sold > closedFrom && sold < 2-closedFrom && takings.Has(1) && !takings.Has(-1)
}

// Sandwiches finds the legs around a transaction.
func Sandwiches(block []Tx, victim int, chain *chains.Chain) (found []Sandwich) {
	for _, swap := range block[victim].Swaps {
		for front := range victim {
			buy := slices.IndexFunc(block[front].Swaps, swap.SameWay)
			if buy < 0 || block[front].From == block[victim].From {
				continue
			}
			s := Sandwich{Front: front, Buy: block[front].Swaps[buy]}
			if s.findBacks(block, victim) && s.pays(block, chain) {
				found = append(found, s)
			}
		}
	}
	return found
}

// findBacks adds up the linked sales after the victim until the position is closed.
// It reports false if there is none, or the position was closed before.
func (s *Sandwich) findBacks(block []Tx, victim int) bool {
	for back := s.Front + 1; back < len(block); back++ {
		sell := slices.IndexFunc(block[back].Swaps, s.Buy.Opposes)
		if sell < 0 || back == victim {
			continue
		}
		why := link(block[s.Front:back+1], s.Buy)
		sale := block[back].Swaps[sell]
		switch {
		case why == "":
			continue
		case back < victim && Float(sale.In) > closedFrom*Float(s.Buy.Out):
			return false
		case back < victim:
			continue
		case len(s.Backs) > 0:
			sale = Total([]Swap{s.Sell, sale})[0]
		}
		s.Backs = append(s.Backs, back)
		s.Sell = sale
		s.Link = cmp.Or(s.Link, why)
		if s.sold() > 0.99 {
			break
		}
	}
	return len(s.Backs) > 0
}

// Takings is the net of what some legs took from their pools, by swaps and by liquidity.
// Stock that is left over counts at what it cost, and stock that was sold beyond what was bought at what it fetched.
func Takings(block []Tx, legs []int, chain *chains.Chain) effects.Balances {
	net := effects.Balances{}
	var swaps []Swap
	for _, leg := range legs {
		swaps = append(swaps, block[leg].Swaps...)
		block[leg].addTakings(net)
	}
	isKnown := func(token *common.Address) bool { return *token == effects.Native || chain.Tokens[*token].Symbol != "" }
	swaps = Total(swaps)
	// Going backwards takes a route's last token to its first.
	for i, buy := range slices.Backward(swaps) {
		at := slices.IndexFunc(swaps, buy.Opposes)
		if at < i || buy.TokenIn == nil || buy.TokenOut == nil {
			continue
		}
		sell := swaps[at]
		cash, stock := buy.TokenIn, buy.TokenOut
		if isKnown(stock) && !isKnown(cash) {
			buy, sell = sell, buy
			cash, stock = stock, cash
		}
		left := net.Of(*stock)
		delete(net, *stock)
		if left.Sign() > 0 {
			net.Add(*cash, scale(buy.In, left, buy.Out))
		} else {
			net.Add(*cash, scale(sell.Out, left, sell.In))
		}
	}
	return net
}

// addTakings goes by the swap events, but by the transfers for a pool where liquidity changed too.
func (t Tx) addTakings(net effects.Balances) {
	var provided []common.Address
	for _, l := range t.Logs {
		if (l.Is(v3Mint, 4) || l.Is(v3Burn, 4)) && !slices.Contains(provided, l.Address) {
			provided = append(provided, l.Address)
		}
	}
	for asset, amount := range t.Ledger.Net(provided...) {
		net.Add(asset, new(big.Int).Neg(amount))
	}
	for _, s := range t.Swaps {
		if s.TokenIn != nil && s.TokenOut != nil && !slices.Contains(provided, s.Address) {
			net.Add(*s.TokenIn, new(big.Int).Neg(s.In))
			net.Add(*s.TokenOut, s.Out)
		}
	}
}

// link says what ties the first and the last of some transactions to one actor. A shared router does not:
// it holds nothing between them.
func link(span []Tx, buy Swap) string {
	a, b := span[0], span[len(span)-1]
	if a.From == b.From {
		return "they have the same sender"
	}
	if buy.TokenOut == nil {
		return ""
	}
	token := *buy.TokenOut
	isVenue := func(who common.Address) bool { return who == token || a.swapsIn(who) || b.swapsIn(who) }
	holder, held := a.Ledger.Gainer(token, isVenue)
	// A fifth lets the position be sold in parts.
	sells := func(who common.Address) bool { return -Float(b.Ledger.Net(who).Of(token)) >= Float(held)/5 }
	if Float(held) >= Float(buy.Out)/2 {
		if sells(holder) {
			return "one account holds what the first buys until the second sells it"
		}
		for _, tx := range span[1:] {
			heir, got := tx.Ledger.Gainer(token, isVenue)
			isGift := len(tx.Swaps) == 0 && tx.Ledger.Net(holder).Of(token).Sign() < 0
			if isGift && Float(got) >= Float(held)/5 && sells(heir) {
				return "what the first buys is handed to the account that sells it"
			}
		}
	}
	// A leg may route what it buys on through another pool, and keep that pool's token.
	for _, onward := range a.Swaps {
		if t := onward.TokenOut; t != nil && a.To == b.To && !a.swapsIn(a.To) {
			held := Float(a.Ledger.Net(a.To).Of(*t))
			if held >= Float(onward.Out)/2 && -Float(b.Ledger.Net(a.To).Of(*t)) >= held/2 {
				return "both call one contract, which holds the position between them"
			}
		}
	}
	return ""
}

func (t Tx) swapsIn(pool common.Address) bool {
	return slices.ContainsFunc(t.Swaps, func(s Swap) bool { return s.Address == pool })
}

var liquidation = abi.Topic("LiquidationCall(address,address,address,uint256,uint256,address,bool)")

// JIT finds liquidity that was added just for a trade: the transactions that minted and burnt it.
func JIT(block []Tx, trade int) (pairs [][2]int) {
	for before := range trade {
		for _, mint := range block[before].Logs {
			if !mint.Is(v3Mint, 4) || !block[trade].swapsIn(mint.Address) {
				continue
			}
			for after := trade + 1; after < len(block); after++ {
				a, b := block[before], block[after]
				// The position manager owns everyone's positions, but pays with nobody's tokens.
				linked := a.From == b.From || (a.To == b.To && a.Ledger.Net(a.To).Has(-1))
				burns := slices.ContainsFunc(b.Logs, func(l chains.Log) bool {
					burnsPosition := l.Address == mint.Address && l.Is(v3Burn, 4) &&
						slices.Equal(l.Topics[1:], mint.Topics[1:])
					return burnsPosition && len(l.Data) >= 32 && wordAt(l.Data, 0).Sign() > 0
				})
				if pair := [2]int{before, after}; linked && burns && !slices.Contains(pairs, pair) {
					pairs = append(pairs, pair)
				}
			}
		}
	}
	return pairs
}

// Liquidated lists the borrowers that Aave's events name.
func Liquidated(logs []chains.Log) (borrowers []common.Address) {
	for _, l := range logs {
		if l.Is(liquidation, 4) {
			borrowers = append(borrowers, l.Party(3))
		}
	}
	return borrowers
}
