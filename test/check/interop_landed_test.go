//go:build interop

package check

import (
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// The makers' own contracts say whether an order can still be used.
func TestInteropLandedOrders(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-2*time.Hour))
	placeCoW(w)
	placePermit2(w)
	o := harness.NewOperator(t)
	want := func(code int, words string, args ...string) {
		t.Helper()
		testkit.Must(t, w.Err())
		args = append([]string{"landed", "--rpc", w.Node.URL(), "--finality", "latest"}, args...)
		harness.WantText(t, o.Exits(code, args...), words)
	}

	owner := approving(w, "owner", w.CoWSpender())
	bought := w.NewToken("GEM", false)
	w.Must(stage.Deployer, stage.To(bought, "mint(address,uint256)", stage.CoW, uint64(stage.Holdings)))
	order := stage.Order{Owner: owner, Sell: w.Token, Buy: bought, SellAmount: 5, BuyAmount: 4}
	filled, cancelled, freed, open := w.SignForCoW(order), w.SignForCoW(order), w.SignForCoW(order), w.SignForCoW(order)
	invalidate := func(o stage.CoWOrder) {
		w.Must(owner, stage.To(stage.CoW, "invalidateOrder(bytes)", common.FromHex(o.UID())))
	}
	fill := w.Must(stage.Relayer, stage.Settle(filled, freed))
	invalidate(filled)
	invalidate(cancelled)
	want(0, fill.Hex(), filled.UID())
	want(1, "cancelled, unused", cancelled.UID())
	want(3, `"pending"`, open.UID())

	// Multicall3 is the spender, and the payer has approved nothing, so the relay reverts.
	payer := w.Wallet("payer")
	nonce := big.NewInt(3<<8 + 7)
	permit, signature, _ := signPermit(w, payer, stage.Multicall, w.Token, 5, nonce, permitWitness{})
	relay := w.Send(stage.Relayer, stage.Aggregate(false, stage.To(stage.Permit2,
		"permitTransferFrom("+permitLayout+",(address,uint256),address,bytes)", permit, []any{w.Stranger, 5},
		payer.Address, signature)))
	about := []string{relay.Hex(), "--agent", payer.Address.Hex()}
	w.Must(payer, stage.To(stage.Permit2, "invalidateUnorderedNonces(uint256,uint256)", 3, 1<<6))
	want(3, "is unused", about...)

	// Every staged order expires at the same time.
	w.Clock = time.Unix(math.MaxUint32, 0)
	w.Mine()
	want(3, `"pending"`, open.UID())
	w.Mine()
	want(1, "expired, unused", open.UID())
	want(1, "expired, unused", about...)
	w.Must(payer, stage.To(stage.Permit2, "invalidateUnorderedNonces(uint256,uint256)", 3, 1<<7))
	want(3, "used or cancelled", about...)

	// The settlement may clear an expired order's fill, for the gas refund.
	free := abi.NewFunc("freeFilledAmountStorage(bytes[])").Encode([]any{common.FromHex(freed.UID())})
	w.Note(anvilOf(w).Call("anvil_impersonateAccount", stage.CoW))
	w.Note(anvilOf(w).Call("anvil_setBalance", stage.CoW, "0xde0b6b3a7640000"))
	w.Note(anvilOf(w).Call("eth_sendTransaction", map[string]any{
		"from": stage.CoW, "to": stage.CoW, "data": hexutil.Bytes(free),
	}))
	w.Note(anvilOf(w).Call("evm_mine"))
	left := w.View(stage.To(stage.CoW, "filledAmount(bytes)", common.FromHex(freed.UID())))
	if left != (common.Hash{}) {
		t.Fatalf("the fill is still there: %s", left)
	}
	want(0, fill.Hex(), freed.UID())
}
