package online_test

import (
	"log"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/node"
	"github.com/reckon/reckon/internal/demo/stage"
)

var (
	endpoint                          string
	wallet                            common.Address
	paidHash, revertedHash, tradeHash common.Hash
)

func TestMain(m *testing.M) {
	w, n, err := stage.Start(31337, time.Now().Add(-time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	defer n.Close()
	market := w.OwnPool(w.NewMarket())
	agent, attacker := w.Admit(market, stage.NewWallet("agent")), w.Admit(market, stage.NewWallet("attacker"))
	endpoint, wallet = n.URL(), agent.Address
	paidHash = w.Must(agent, stage.Transfer(w.Token, w.Stranger, 5*stage.Dollar))
	revertedHash = w.Send(agent, stage.Transfer(w.Token, w.Stranger, 2*stage.Depth))

	front := market.Buy(20_000*stage.Dollar, 0)
	back := market.Sell(w.Quote(attacker, front))
	back.After = 1
	trade := w.Tx(agent, market.Buy(5_000*stage.Dollar, 0), 2)
	w.Mine(w.Tx(attacker, front, 3), trade, w.Tx(attacker, back, 1))
	tradeHash = trade.Hash()
	for range node.SafeDepth {
		w.Mine()
	}
	if err := w.Err(); err != nil {
		log.Print(err) // the tests then fail
	}
	m.Run()
}
