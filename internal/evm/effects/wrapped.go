package effects

import (
	"slices"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
)

// Wrapped ether logs these, and no Transfer, when it is made or redeemed.
var (
	deposit    = abi.Topic("Deposit(address,uint256)")
	withdrawal = abi.Topic("Withdrawal(address,uint256)")
)

// A wrapping is ether that became the wrapped coin, or the reverse.
type wrapping struct{ token, coin Effect }

func wrappingIn(l chains.Log) (wrapping, bool) {
	if len(l.Data) != 32 || (!l.Is(deposit, 2) && !l.Is(withdrawal, 2)) {
		return wrapping{}, false
	}
	from, to := l.Address, l.Party(1)
	if l.Topics[0] == withdrawal {
		from, to = to, from
	}
	amount := number(l, 0)
	token := Effect{Kind: Transfer, Asset: l.Address, From: from, To: to, Amount: amount}
	return wrapping{token: token, coin: Payment(to, from, amount)}, true
}

// logsSupply reports whether a token also logs its making and redeeming as transfers.
func logsSupply(logs []chains.Log, token common.Address) bool {
	return slices.ContainsFunc(logs, func(l chains.Log) bool {
		return l.Address == token && l.Is(abi.TransferTopic, 3) && (l.Party(1) == Native || l.Party(2) == Native)
	})
}

// CoinFor is the ether that went the other way, if a transfer made or redeemed the wrapped coin.
func CoinFor(e Effect, wrapped common.Address) (payment Effect, ok bool) {
	isSupply := func(a common.Address) bool { return a == wrapped || a == common.Address{} }
	switch {
	case !e.IsPayment() || e.Asset != wrapped || wrapped == Native:
		return Effect{}, false
	case isSupply(e.From):
		return Payment(e.To, wrapped, e.Amount), true
	case isSupply(e.To):
		return Payment(wrapped, e.From, e.Amount), true
	}
	return Effect{}, false
}

// MayWrap reports whether a log is one that the wrapped coin would write.
func MayWrap(l chains.Log) bool {
	_, ok := wrappingIn(l)
	return ok
}
