package stage

import (
	"math"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/contracts"
)

// Depth is how much of each token a staged pool starts with.
const Depth = 100_000 * Dollar

// A Market is a pool in which a world's Token buys Goods, and a router to it.
type Market struct {
	Cash, Goods, Router, Pool common.Address
	V3                        bool
}

// NewMarket deploys the goods and the router. It has no pool yet.
func (w *World) NewMarket() Market {
	goods := w.NewToken("GEM", false)
	router := w.Deploy(Deployer, contracts.Named("Router").Creation, "()")
	return Market{Cash: w.Token, Goods: goods, Router: router}
}

// OwnPool gives the market a pool of our own make.
func (w *World) OwnPool(m Market) Market {
	m.Pool = w.Deploy(Deployer, contracts.Named("Pool").Creation, "(address,address)", m.Cash, m.Goods)
	w.FillPair(m)
	return m
}

// FillPair gives a v2 pool its reserves.
func (w *World) FillPair(m Market) {
	w.Must(Deployer, Aggregate(false, mint(m.Cash, m.Pool), mint(m.Goods, m.Pool), To(m.Pool, "sync()")))
}

func mint(token, to common.Address) Call {
	return To(token, "mint(address,uint256)", to, uint64(Depth))
}

// Admit funds a wallet with both tokens, and lets the router spend them.
func (w *World) Admit(m Market, trader Wallet) Wallet {
	ether := Call{To: trader.Address, Value: 5000 * Milli}
	w.Must(Deployer, Aggregate(false, ether, mint(m.Cash, trader.Address), mint(m.Goods, trader.Address)))
	second := Approve(m.Goods, m.Router, math.MaxUint64)
	second.After = 1
	w.Mine(w.Tx(trader, Approve(m.Cash, m.Router, math.MaxUint64), 1), w.Tx(trader, second, 1))
	return trader
}

// Buy spends cash on at least so many goods.
func (m Market) Buy(cash, least uint64) Call { return m.swap(m.Cash, cash, least) }

// Sell sells goods at any price.
func (m Market) Sell(goods uint64) Call { return m.swap(m.Goods, goods, 0) }

func (m Market) swap(tokenIn common.Address, amount, least uint64) Call {
	return To(m.Router, "swap(address,bool,address,uint256,uint256)", m.Pool, m.V3, tokenIn, amount, least)
}
