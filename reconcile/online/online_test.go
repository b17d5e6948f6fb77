package online_test

import (
	"context"
	"errors"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/online"
)

func errorOf[T any](_ T, err error) error { return err }

func TestBadInputIsRefused(t *testing.T) {
	ctx := t.Context()
	c, err := online.Dial(ctx, endpoint)
	testkit.Must(t, err)
	landed := func(e reconcile.Execution) error { return errorOf(c.Landed(ctx, e, online.LandedOptions{})) }
	paid := reconcile.Execution{TxHash: paidHash}
	claim := &reconcile.Claim{Kind: reconcile.NativeTransfer, To: wallet, Amount: big.NewInt(1)}
	for why, err := range map[string]error{
		"at least one URL":   errorOf(online.Dial(ctx)),
		"endpoint 2":         errorOf(online.Dial(ctx, endpoint, "secret-key")),
		"not from Dial":      errorOf(new(online.Client).Check(ctx, paid)),
		"nothing to look up": landed(reconcile.Execution{}),
		"not a kind":         landed(reconcile.Execution{TxHash: paidHash, Claim: &reconcile.Claim{}}),
		"56 bytes":           landed(reconcile.Execution{OrderUID: "0x12"}),
		"names its token": landed(reconcile.Execution{
			Agent: wallet, Claim: claim, Authorization: &reconcile.Authorization{},
		}),
		"whole number": landed(reconcile.Execution{Agent: wallet, Operation: &reconcile.Operation{}}),
		"finality":     errorOf(c.Landed(ctx, paid, online.LandedOptions{Finality: "soon"})),
		"negative":     errorOf(c.Landed(ctx, paid, online.LandedOptions{Wait: -1})),
		"status":       errorOf(c.Check(ctx, paid)),
		"time is needed": errorOf(c.Check(ctx, reconcile.Execution{
			Agent: wallet, Claim: claim, Status: "success",
		})),
		"no TxHash": errorOf(c.Investigate(ctx, online.Trade{})),
		"needs an Amount": errorOf(c.Investigate(ctx, online.Trade{
			TxHash: tradeHash, ExpectedOut: &reconcile.Quote{},
		})),
	} {
		if err == nil || !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, why)
		}
	}
}

func TestAnotherChainIsNoAnswer(t *testing.T) {
	c, err := online.Dial(t.Context(), endpoint)
	testkit.Must(t, err)
	elsewhere := reconcile.Execution{TxHash: revertedHash, ChainID: 8453}
	d, err := c.Landed(t.Context(), elsewhere, online.LandedOptions{})
	if err != nil || d.Landed != reconcile.LandedUnknown || d.CanRetry ||
		!strings.Contains(d.Reason, "no endpoint serves") {
		t.Errorf("%+v, %v", d, err)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	d, err = c.Landed(ctx, elsewhere, online.LandedOptions{Wait: time.Hour})
	if !errors.Is(err, context.DeadlineExceeded) || d.CanRetry {
		t.Errorf("%+v, %v", d, err)
	}
}

func TestASecondEndpointMustAgreeToARetry(t *testing.T) {
	liar := testkit.NewProxy(t, endpoint)
	liar.Set(testkit.Faults{Call: testkit.Editing("eth_getTransactionReceipt", func(receipt testkit.Object) {
		receipt["status"], receipt["logs"], receipt["logsBloom"] = "0x0", []any{}, "0x"+strings.Repeat("0", 512)
	})})
	c, err := online.Dial(t.Context(), liar.URL, endpoint)
	testkit.Must(t, err)
	d, err := c.Landed(t.Context(), reconcile.Execution{TxHash: paidHash, Agent: wallet}, online.LandedOptions{})
	if err != nil || d.CanRetry || !strings.Contains(d.Reason, "disagree") {
		t.Errorf("%+v, %v", d, err)
	}
}
