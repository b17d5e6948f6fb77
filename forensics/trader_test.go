package forensics

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/chains"
)

func TestFindTrader(t *testing.T) {
	type accounts = []common.Address
	sale := func(payer, recipient common.Address) []chains.Log {
		return swap(leg{payer, weth, ether(5)}, leg{recipient, usdc, dollars(10_000)})
	}
	throughRouter := append(sale(alice, contract), transfer(usdc, contract, alice, dollars(9990)))

	// alice sends each transaction, to contract.
	for _, c := range []struct {
		name           string
		tx             testTx
		trader, wallet common.Address
		want           accounts
	}{
		{name: "the sender", tx: testTx{logs: sale(alice, alice)}, want: accounts{alice}},
		{name: "a router that keeps a fee", tx: testTx{logs: throughRouter}, want: accounts{alice}},
		{name: "a bot's contract", tx: testTx{logs: sale(contract, contract)}, want: accounts{alice, contract}},
		{name: "a contract that pays", tx: testTx{logs: sale(contract, alice)}, want: accounts{alice, contract}},
		{name: "another recipient", tx: testTx{logs: sale(alice, bob)}, want: accounts{alice, bob}},
		{name: "the builder is no recipient", tx: testTx{logs: sale(alice, builder)}, want: accounts{alice}},
		{name: "ether paid to a contract", tx: testTx{value: ether(1)}, want: accounts{alice}},
		{
			name: "a token's transfer",
			tx:   testTx{logs: []chains.Log{transfer(contract, alice, contract, ether(1))}},
			want: accounts{alice},
		},
		{name: "a relayed wallet", tx: testTx{logs: sale(bob, bob)}, wallet: bob, want: accounts{bob}},
		{name: "a named trader", tx: testTx{logs: sale(bob, bob)}, wallet: bob, trader: carol, want: accounts{carol}},
	} {
		c.tx.from = alice
		q := loadBlock(0, c.tx)
		q.Trader = c.trader
		q.Wallet = c.wallet
		if got := q.findTrader(q.realized); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}
