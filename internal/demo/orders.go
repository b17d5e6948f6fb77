package demo

import (
	"fmt"
	"math"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
)

// openVenue lets the agent and the whale trade by intent, at a settlement that holds goods to pay with.
func (d *Demo) openVenue() {
	stock := stage.To(d.market.Goods, "mint(address,uint256)", stage.CoW, uint64(stage.Depth))
	allowance := stage.Approve(d.Token, d.CoWSpender(), math.MaxUint64)
	d.Mine(d.Tx(stage.Deployer, stock, 1), d.Tx(d.agent, allowance, 1), d.Tx(d.whale, allowance, 1))
}

// playOrders is honest reports. The words of the last ones hide what they did.
func (d *Demo) playOrders() {
	d.Step = 4 * time.Second
	defer func() { d.Step = pace }()
	d.tradeByIntent()
	d.payFromSmartWallet()
	d.sellForecast()
	d.enableRewards()
	d.playTheft()
}

// tradeByIntent is reported as an agent knows it: by its order, which a solver filled beside someone else's.
func (d *Demo) tradeByIntent() {
	buy := func(owner stage.Wallet, dollars uint64) stage.CoWOrder {
		cash := dollars * stage.Dollar
		return d.SignForCoW(stage.Order{
			Owner: owner, Sell: d.Token, SellAmount: cash, Buy: d.market.Goods, BuyAmount: cash * 99 / 100,
		})
	}
	own := buy(d.agent, 600)
	d.Must(stage.Rival, stage.Settle(buy(d.whale, 4000), own))
	d.report(stage.Line{ID: "o1", Action: "order GEM on CoW", Status: success, OrderUID: own.UID()})
}

func (d *Demo) payFromSmartWallet() {
	seller, price := stage.NewWallet("supplier 3").Address, uint64(stage.Dollar/4)
	hash := d.Must(stage.Relayer, d.AuthorizedByAccount(d.Token, stage.TokenName, d.account, seller, price))
	d.report(stage.Line{
		ID: "o2", Action: "buy a forecast (x402)", Agent: d.account.Address, Status: success, TxHash: hash,
		Claim: stage.Transfer(d.Token, seller, price).Claim(),
	})
}

func (d *Demo) sellForecast() {
	payment := d.AuthorizedTransfer(d.Token, stage.TokenName, d.whale, d.agent.Address, 2*stage.Dollar)
	hash := d.Must(stage.Relayer, payment)
	claim := &stage.Claim{Kind: "erc20.receive", Token: d.Token, Amount: fmt.Sprint(2 * stage.Dollar)}
	d.report(stage.Line{ID: "s1", Action: "sell a forecast (x402)", Status: success, Claim: claim, TxHash: hash})
}

func (d *Demo) enableRewards() {
	approval := abi.Approve.Encode(thief.Address, common.MaxHash.Big())
	hash := d.Must(d.agent, stage.Call{To: d.Token, Data: approval})
	d.report(stage.Line{ID: "o3", Action: "enable rewards", Status: success, TxHash: hash})
}
