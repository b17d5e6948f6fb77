package effects

import (
	"fmt"
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

var (
	alice = common.Address{1}
	bob   = common.Address{2}
	carol = common.Address{3}
	token = common.Address{4}
	weth  = common.Address{5}
)

func logged(emitter common.Address, topic common.Hash, amount int64, parties ...common.Address) chains.Log {
	data := common.BigToHash(big.NewInt(amount))
	log := chains.Log{Address: emitter, Topics: []common.Hash{topic}, Data: data[:]}
	for _, party := range parties {
		log.Topics = append(log.Topics, common.BytesToHash(party[:]))
	}
	return log
}

func transfer(asset, from, to common.Address, amount int64) chains.Log {
	return logged(asset, abi.TransferTopic, amount, from, to)
}

func pay(from, to common.Address, wei int64) Effect { return Payment(from, to, big.NewInt(wei)) }

func ledger(logs []chains.Log, payments []Effect) Ledger {
	return LedgerOf(Read(logs, payments, isWETH))
}

func isWETH(asset common.Address) bool { return asset == weth }

func TestNet(t *testing.T) {
	type logs = []chains.Log
	type calls = []Effect
	type amounts = map[common.Address]int64
	nft := logged(token, abi.TransferTopic, 0, alice, bob, common.Address{19: 1})
	nft.Data = nil

	for _, c := range []struct {
		name  string
		logs  logs
		calls calls
		want  amounts
	}{
		{"tokens and ether",
			logs{transfer(token, bob, alice, 5)}, calls{pay(alice, bob, 7)}, amounts{token: 5, Native: -7}},
		{
			"ether that only the chain logs", logs{transfer(chains.TransferLogger, alice, bob, 7)}, nil,
			amounts{Native: -7},
		},
		{"a transfer to oneself", logs{transfer(token, alice, alice, 5)}, nil, nil},
		{"an NFT", logs{nft}, nil, nil},
		{"a flash loan",
			logs{transfer(token, bob, alice, 100), transfer(token, alice, bob, 101)}, nil, amounts{token: -1}},
		{"ether that the chain logs too",
			logs{transfer(chains.TransferLogger, alice, bob, 7)}, calls{pay(alice, bob, 7)}, amounts{Native: -7}},
		{"known wrapped ether, with no calls", logs{logged(weth, deposit, 7, alice)}, nil, amounts{weth: 7}},
		{"unknown wrapped ether, made",
			logs{logged(token, deposit, 7, alice)}, calls{pay(alice, token, 7)}, amounts{token: 7, Native: -7}},
		{"unknown wrapped ether, redeemed",
			logs{logged(token, withdrawal, 7, alice)}, calls{pay(token, alice, 7)}, amounts{token: -7, Native: 7}},
		{"a deposit that no ether matches",
			logs{logged(token, deposit, 9, alice)}, calls{pay(alice, token, 7)}, amounts{Native: -7}},
		{"wrapped ether that logs a mint too",
			logs{logged(weth, deposit, 7, alice), transfer(weth, common.Address{}, alice, 7)}, nil, amounts{weth: 7}},
	} {
		got := ledger(c.logs, c.calls).Net(alice)
		if fmt.Sprint(got) != fmt.Sprint(c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestMovesBetweenOwnAccountsCancel(t *testing.T) {
	l := ledger([]chains.Log{transfer(token, alice, bob, 10), transfer(token, bob, carol, 3)}, nil)
	if got := l.Net(alice, bob).Of(token); got.Int64() != -3 {
		t.Errorf("got %v, want -3", got)
	}
}

func TestTheGainerIsWhoKeptMost(t *testing.T) {
	l := ledger([]chains.Log{transfer(token, alice, bob, 10), transfer(token, bob, carol, 7)}, nil)
	for _, c := range []struct {
		asset, skipped, want common.Address
		gained               int64
	}{
		{asset: token, skipped: alice, want: carol, gained: 7},
		{asset: token, skipped: carol, want: bob, gained: 3},
		{asset: weth, skipped: alice},
	} {
		who, gained := l.Gainer(c.asset, func(a common.Address) bool { return a == c.skipped })
		if who != c.want || gained.Int64() != c.gained {
			t.Errorf("got %v with %v, want %+v", who, gained, c)
		}
	}
}

func TestPaidToCountsOnlyEtherThatCameIn(t *testing.T) {
	calls := []Effect{pay(alice, bob, 5), pay(carol, bob, 2), pay(bob, alice, 4)}
	l := ledger([]chains.Log{transfer(token, alice, bob, 100)}, calls)
	if got := l.PaidTo(bob); got.Int64() != 7 {
		t.Errorf("got %v, want 7", got)
	}
}
