package check

import (
	"testing"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// wantPaidTwice checks that a report links just these two executions, and has this total.
func wantPaidTwice(t *testing.T, got harness.Report, first, second, total string) {
	t.Helper()
	partner := map[string]string{first: second, second: first}
	for _, e := range got.Executions {
		linked := len(e.Related) == 1 && e.Related[0].Kind == "paid-twice" && e.Related[0].ID == partner[e.ID]
		if !linked && (partner[e.ID] != "" || len(e.Related) > 0) {
			t.Errorf("%s is related to %v: %s", e.ID, e.Related, e.Reason)
		}
	}
	if len(got.Overpaid) != 1 || got.Overpaid[0].Text != total || got.Code != 1 {
		t.Errorf("exit %d with %+v paid twice, want 1 with %s", got.Code, got.Overpaid, total)
	}
}

// checkRetry makes a payment that is reported as failed, then its retry, among payments that are no retry.
func checkRetry(t *testing.T, w *stage.World, r route, payment, other stage.Call, total string) {
	t.Helper()
	line := func(id, status string, c stage.Call) stage.Line {
		return stage.Line{
			ID: id, Status: status, ChainID: w.ChainID, Agent: r.agent, TxHash: w.Must(r.sender, r.call(c)),
		}
	}
	record := testkit.Record(t,
		line("recurring 1", "success", other),
		line("first", "failure", payment),
		line("recurring 2", "success", other),
		line("retry", "success", payment),
		line("next", "success", payment),
	)
	testkit.Must(t, w.Err())
	operator := harness.NewOperator(t)
	for range 2 { // the second run reads the store
		got := operator.Check(record, w.Node.URL())
		got.Want(t, "first", "false-negative", "retry", "confirmed", "recurring 2", "confirmed")
		wantPaidTwice(t, got, "first", "retry", total)
	}
}

func TestARetryWithNoClaimIsPaidTwice(t *testing.T) {
	t.Parallel()
	all := commonRoutes()
	all["ERC-4337"] = func(w *stage.World) route { return accountRoute(w, w.OwnAccount, inColumns) }
	all["Safe"] = func(w *stage.World) route {
		return safeRoute(w, w.OwnSafe(stage.NewWallet("safe owner")), stage.Multicall)
	}
	for name, newRoute := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, _ := testkit.WorldOn(t, 1337, testkit.Forks[0])
			payee := stage.NewWallet("payee").Address
			payment := stage.Transfer(w.Token, payee, 5*stage.Dollar)
			other := stage.Transfer(w.Token, payee, stage.Dollar)
			checkRetry(t, w, newRoute(w), payment, other, "5 dUSD")
		})
	}
}

// A receipt shows no value, so this retry is found only if its transaction is fetched too.
func TestARetryOfEtherWithNoClaimIsPaidTwice(t *testing.T) {
	t.Parallel()
	for _, fork := range testkit.Forks {
		t.Run(fork.String(), func(t *testing.T) {
			t.Parallel()
			w, _ := testkit.WorldOn(t, 1337, fork)
			payee := stage.NewWallet("payee").Address
			payment, other := stage.Call{To: payee, Value: 5 * stage.Milli}, stage.Call{To: payee, Value: stage.Milli}
			checkRetry(t, w, directRoute(w), payment, other, "0.005 ETH")
		})
	}
}

func TestAnIntentOnALineThatNamesNoAgent(t *testing.T) {
	t.Parallel()
	w, _ := testkit.WorldOn(t, 1337, testkit.Forks[0])
	agent := w.Wallet("agent")
	payment := stage.Transfer(w.Token, stage.NewWallet("payee").Address, 5*stage.Dollar)
	record := testkit.Record(t,
		stage.Line{
			ID: "named", Status: "success", Intent: "invoice", TxHash: w.Must(agent, payment), Agent: agent.Address,
		},
		stage.Line{ID: "unnamed", Status: "success", Intent: "invoice", TxHash: w.Must(agent, payment)},
	)
	testkit.Must(t, w.Err())
	got := harness.NewOperator(t).Check(record, w.Node.URL(), "--agent", agent.Address.Hex())
	got.Want(t, "named", "confirmed", "unnamed", "duplicate")
	wantPaidTwice(t, got, "named", "unnamed", "5 dUSD")
}
