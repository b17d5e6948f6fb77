//go:build interop

package wallets

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/demo/contracts"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// The real EntryPoint takes more than an operation costs, and keeps the rest as a deposit.
func TestInteropGasPaidThroughTheEntryPointBalances(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-2*time.Hour))
	entryPoint := common.HexToAddress("0x0000000071727De22E5E9d8BAf0edAc6f37da032")
	artifact := func(name string) []byte { return harness.Artifact(t, "entrypoint-0.7/artifacts/"+name+".json") }
	w.Node.(harness.Anvil).Place(w.Stage, entryPoint, w.Deploy(stage.Deployer, artifact("EntryPoint"), "()"))
	owner := stage.NewWallet("owner")
	account := w.Deploy(stage.Deployer,
		harness.Artifact(t, "@openzeppelin/contracts/build/contracts/ERC1967Proxy.json"), "(address,bytes)",
		w.Deploy(stage.Deployer, artifact("SimpleAccount"), "(address)", entryPoint),
		abi.NewFunc("initialize(address)").Encode(owner.Address))
	w.Fund(account)
	operate := func(c stage.Call) {
		a := stage.Account{Address: account, EntryPoint: entryPoint, Owner: owner, Prefixed: true}
		w.Must(stage.Relayer, stage.Bundle(w.Operation(a, stage.Execute(account, c).Data, 0)))
	}
	operate(stage.Transfer(w.Token, w.Stranger, 5))
	operate(stage.Transfer(w.Token, w.Stranger, 1<<62))
	operate(paying(700, stage.To(entryPoint, "depositTo(address)", account)))
	w.Must(stage.Rival, paying(900, stage.To(entryPoint, "depositTo(address)", account)))
	operate(stage.Call{To: owner.Address, Value: 3})

	b, code := statementOf(t, harness.NewOperator(t), account.Hex(), "--rpc", w.Node.URL(), "--from-block", "1")
	directions := map[string]int{}
	for _, m := range b.Wallets[0].Movements {
		if m.Asset == "native" {
			directions[m.Direction]++
		}
	}
	// Out are the payment and the deposit that is left, and in are the funding and the stranger's deposit.
	if code != 0 || fmt.Sprint(directions) != "map[fee:4 in:2 out:2]" {
		t.Errorf("exit %d, with ether moved as %v: %+v", code, directions, b)
	}
}

func TestInteropEachRemedyEndsItsRisk(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvil(t, time.Now().Add(-2*time.Hour))
	node := w.Node.(harness.Anvil)
	s := &scene{World: w, agent: w.Wallet("agent"), thief: w.Wallet("thief")}
	vault := s.Deploy(stage.Deployer, contracts.Named("Collection").Creation, "(address)", s.agent.Address)
	s.approveAll(s.thief.Address)
	s.do(stage.To(vault, "setApprovalForAll(address,bool)", s.thief.Address, true))
	wage := s.Tx(s.agent, stage.Transfer(s.Token, s.Stranger, 4), 1)
	s.Note(node.Broadcast(wage))
	s.report("pending", wage.Hash())
	record, o := testkit.Record(t, s.lines...), harness.NewOperator(t)

	risks := o.Check(record, node.URL()).Risks
	if kindsOf(risks) != "stuck allowance operator" {
		t.Fatalf("got %+v", risks)
	}
	for _, r := range risks {
		sh := exec.Command("/bin/sh", "-c",
			fmt.Sprintf("%s --async --private-key %x", r.Remedy, crypto.FromECDSA(s.agent.Key())))
		sh.Env = []string{
			"PATH=" + harness.CastFolder(t), "HOME=" + o.Home, "ETH_RPC_URL=" + node.URL(), "FOUNDRY_OFFLINE=true",
		}
		if out, err := sh.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", r.Remedy, err, out)
		}
		testkit.Must(t, node.Call("evm_mine"))
	}
	got := o.Check(record, node.URL())
	if len(got.Risks) > 0 || !strings.HasPrefix(got.ByID(t, "e3").Actual, "sent 0.000004 dUSD") {
		t.Errorf("risks %+v, and the payment is %+v", got.Risks, got.ByID(t, "e3"))
	}
}
