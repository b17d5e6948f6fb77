package stepcheck

import (
	"testing"
	"time"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
)

func TestAnOutageIsNotRemembered(t *testing.T) {
	w, node := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	step := flight.Clear{
		ChainID: w.ChainID, Status: flight.Success, TxHash: w.Must(agent, stage.Transfer(w.Token, w.Stranger, 1)),
	}
	proxy := testkit.NewProxy(t, node.URL())
	client, err := rpc.New(proxy.URL, rpc.Options{Backoff: 10 * time.Microsecond})
	testkit.Must(t, err)
	checker := &Checker{Pool: &endpoints.Pool{Clients: []*rpc.Client{client}}}

	proxy.Down()
	if j, err := checker.CheckClaim(t.Context(), agent.Address, step, nil); err == nil {
		t.Fatalf("with the endpoint down it gives %+v", j)
	}
	proxy.Set(testkit.Faults{})
	j, err := checker.CheckClaim(t.Context(), agent.Address, step, nil)
	testkit.Must(t, err)
	if j.Verdict != flight.Confirmed {
		t.Errorf("after the outage it gives %+v", j)
	}
}
