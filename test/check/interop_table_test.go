//go:build interop

package check

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func entryPointRoute(t *testing.T, w *stage.World, version, canonical string) route {
	address, artifacts := common.HexToAddress(canonical), "entrypoint-"+version+"/artifacts/"
	w.Node.(harness.Anvil).Place(w.Stage, address,
		w.Deploy(stage.Deployer, harness.Artifact(t, artifacts+"EntryPoint.json"), "()"))
	logic := w.Deploy(stage.Deployer, harness.Artifact(t, artifacts+"SimpleAccount.json"), "(address)", address)
	newAccount := func(owner stage.Wallet) stage.Account {
		account := w.Deploy(stage.Deployer,
			harness.Artifact(t, "@openzeppelin/contracts/build/contracts/ERC1967Proxy.json"),
			"(address,bytes)", logic, abi.NewFunc("initialize(address)").Encode(owner.Address))
		w.Fund(account)
		return stage.Account{
			Address: account, EntryPoint: address, Owner: owner, Unpacked: version == "0.6", Prefixed: version < "0.8",
		}
	}
	return accountRoute(w, newAccount, func(a, b stage.Call) []byte {
		switch version {
		case "0.6":
			return abi.NewFunc("executeBatch(address[],bytes[])").Encode([]any{a.To, b.To}, []any{a.Data, b.Data})
		case "0.7":
			return inColumns(a, b)
		}
		return abi.NewFunc("executeBatch((address,uint256,bytes)[])").Encode([]any{
			[]any{a.To, a.Value, a.Data}, []any{b.To, b.Value, b.Data},
		})
	})
}

func newSafe(t *testing.T, w *stage.World, version, singleton, proxy string) (stage.Safe, common.Address) {
	deploy := func(dir, name, params string, args ...any) common.Address {
		path := "safe-" + version + "/build/artifacts/contracts/" + dir + name + ".sol/" + name + ".json"
		return w.Deploy(stage.Deployer, harness.Artifact(t, path), params, args...)
	}
	safe := stage.Safe{Address: deploy("proxies/", proxy, "(address)",
		deploy("", singleton, "()")), Owner: stage.NewWallet("safe owner")}
	var none common.Address
	w.Must(stage.Deployer, stage.To(safe.Address,
		"setup(address[],uint256,address,bytes,address,address,uint256,address)",
		[]any{safe.Owner.Address}, 1, none, []byte{}, none, none, 0, none))
	w.Fund(safe.Address)
	return safe, deploy("libraries/", "MultiSend", "()")
}

func TestInteropVerdictTable(t *testing.T) {
	t.Parallel()
	all := commonRoutes()
	addPermitRoutes(all, placePermit2)
	addDelegationRoutes(all, placeManager)
	for version, canonical := range map[string]string{
		"0.6": "0x5FF137D4b0FDCD49DcA30c7CF57E578a026d2789", "0.7": "0x0000000071727De22E5E9d8BAf0edAc6f37da032",
		"0.8": "0x4337084D9E255Ff0702461CF8895CE9E3b5Ff108", "0.9": "0x433709009B8330FDa32311DF1C2AFA402eD8D009",
	} {
		all["EntryPoint "+version] = func(w *stage.World) route {
			return entryPointRoute(w.Node.(harness.Anvil).T, w, version, canonical)
		}
	}
	for _, v := range [][3]string{
		{"1.3", "GnosisSafe", "GnosisSafeProxy"}, {"1.4", "SafeL2", "SafeProxy"}, {"1.5", "Safe", "SafeProxy"},
	} {
		addSafeRoutes(all, "Safe "+v[0], func(w *stage.World) (stage.Safe, common.Address) {
			return newSafe(w.Node.(harness.Anvil).T, w, v[0], v[1], v[2])
		})
	}
	for name, newRoute := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.StartAnvil(t, time.Now().Add(-2*time.Hour))
			runTable(t, w, newRoute(w))
		})
	}
}

func TestInteropResetChainInheritsNothing(t *testing.T) {
	t.Parallel()
	genesis, o := time.Now().Add(-2*time.Hour), harness.NewOperator(t)
	w := harness.StartAnvil(t, genesis, "--slots-in-an-epoch", "1")
	agent := w.Wallet("agent")
	line := stage.Line{ID: "paid", Agent: agent.Address, Status: "success", TxHash: w.Must(agent,
		stage.Transfer(w.Token, w.Stranger, 1))}
	for range 3 {
		w.Mine()
	}
	record := testkit.Record(t, line)
	if e := o.Check(record, w.Node.URL()).ByID(t, "paid"); e.Verdict != "confirmed" || e.Finality != "finalized" {
		t.Fatalf("before the reset: %+v", e)
	}
	// Even the genesis block and the first few are the same.
	again := harness.StartAnvil(t, genesis, "--slots-in-an-epoch", "1")
	o.Check(record, again.Node.URL()).Want(t, "paid", "phantom")
}
