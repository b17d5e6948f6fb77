package check

import (
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

// runUnknownSpender has a contract that reckon does not know bring permits, with a witness that it does not know.
func runUnknownSpender(t *testing.T, w *stage.World) {
	agent := approving(w, "agent", stage.Permit2)
	w.Must(agent, stage.Approve(w.Token, w.Stranger, stage.Holdings))
	b := &table{World: w, route: route{agent: agent.Address}}
	relay := func(c stage.Call) common.Hash {
		return w.Must(stage.Relayer, stage.To(w.Stranger, "relay(address,address,bytes)", w.Stranger, c.To, c.Data))
	}
	permitFor := func(payment stage.Call) stage.Call {
		to, amount := asTransfer(payment)
		witness := permitWitness{"Memo witness)Memo(bytes32 text)" + permitted, common.Hash{7}}
		permit, signature, _ := signPermit(w, agent, w.Stranger, w.Token, amount, w.Salt(), witness)
		return stage.To(stage.Permit2,
			"permitWitnessTransferFrom("+permitLayout+",(address,uint256),address,bytes32,string,bytes)",
			permit, []any{to, amount}, agent.Address, witness.hash, witness.typeText, signature)
	}
	p := b.payment()
	used := permitFor(p)
	b.add("landed", relay(used), p.Claim(), "confirmed", "false-negative")
	b.unreported = append(b.unreported, relay(permitFor(b.payment())))

	// An allowance moves as much, in calldata that quotes a permit: one that is used, and one that is not.
	for id, quoted := range map[string]stage.Call{"used": used, "unused": permitFor(p)} {
		pull := stage.To(w.Token, "transferFrom(address,address,uint256)", agent.Address, w.Stranger, 1)
		pull.Data = slices.Concat(pull.Data, quoted.Data)
		b.add(id, relay(pull), nil, "unattributable", "unattributable")
	}
	got := b.checkRows(t, "success", w.Node.URL())
	if how := attributionOf(got.ByID(t, "landed")); how != "permit2 proven" {
		t.Errorf("it is %s", how)
	}
}

func TestPermit2BehindAnUnknownSpender(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	runUnknownSpender(t, w)
}
