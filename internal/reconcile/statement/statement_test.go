package statement

import (
	"math/big"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/reconcile"
)

var wallet, stranger, token = common.Address{1}, common.Address{2}, common.Address{3}

func booksOf(opening, closing int64, postings ...*Posting) *Books {
	holding := func(amount int64) Holdings {
		balances := map[common.Address]*big.Int{effects.Native: new(big.Int), token: big.NewInt(amount)}
		return Holdings{Balances: balances, Deposit: new(big.Int)}
	}
	return &Books{
		Wallet: wallet, Named: []common.Address{token}, Opening: holding(opening), Closing: holding(closing),
		Postings: postings,
	}
}

func transfer(from, to common.Address, amount int64, by *reconcile.Attribution) *Posting {
	e := effects.Effect{Kind: effects.Transfer, Asset: token, From: from, To: to, Amount: big.NewInt(amount)}
	return &Posting{Fee: new(big.Int), Transfers: []effects.Effect{e}, Result: &reconcile.Result{Attribution: by}}
}

func TestAPaymentThatNoActionAccountsForIsTaken(t *testing.T) {
	own := transfer(wallet, stranger, 1, &reconcile.Attribution{Agent: wallet})
	s := Draw(booksOf(100, 99, own, transfer(stranger, wallet, 7, nil), transfer(wallet, stranger, 7, nil)), nil,
		Prices{})
	if taken := s.Unswept(); len(taken) != 1 || taken[0].Signed().Int64() != -7 || !s.Balanced() {
		t.Errorf("got %+v", taken)
	}
}

func TestTurnoverDoesNotPassALossOffAsARebase(t *testing.T) {
	var cycles []*Posting
	for range 20 {
		cycles = append(cycles, transfer(wallet, stranger, 1000, &reconcile.Attribution{}),
			transfer(stranger, wallet, 1000, nil))
	}
	for closing, balances := range map[int64]bool{1050: true, 950: true, 0: false} {
		b := booksOf(1000, closing, cycles...)
		b.Drifting = []common.Address{token}
		if Draw(b, nil, Prices{}).Balanced() != balances {
			t.Errorf("closing with %d of 1,000, want balanced %v", closing, balances)
		}
	}
}
