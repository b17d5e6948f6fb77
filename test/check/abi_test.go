package check

import (
	"testing"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/vm"
	"github.com/ethereum/go-ethereum/core/vm/program"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

const shopArtifact = `{"abi":[
	{"type":"function","name":"buy","inputs":[{"name":"item","type":"uint256"}]},
	{"type":"event","name":"Bought","inputs":[
		{"name":"by","type":"address","indexed":true},{"name":"item","type":"uint256"}]},
	{"type":"error","name":"SoldOut","inputs":[{"name":"item","type":"uint256"}]}]}`

// proxyCode passes each call on to an implementation, and gives back its output or its revert.
func proxyCode(implementation common.Address) []byte {
	code := program.New().Op(vm.CALLDATASIZE, vm.PUSH0, vm.PUSH0, vm.CALLDATACOPY).
		Op(vm.PUSH0, vm.PUSH0, vm.CALLDATASIZE, vm.PUSH0).Push(implementation).Op(vm.GAS, vm.DELEGATECALL).
		Op(vm.RETURNDATASIZE, vm.PUSH0, vm.PUSH0, vm.RETURNDATACOPY)
	const toSuccess = 6 // the push, the jump and the revert
	return code.Push(code.Size()+toSuccess).Op(vm.JUMPI, vm.RETURNDATASIZE, vm.PUSH0, vm.REVERT).
		Op(vm.JUMPDEST, vm.RETURNDATASIZE, vm.PUSH0, vm.RETURN).Bytes()
}

func callLine(id string, agent stage.Wallet, call stage.Call, hash common.Hash) stage.Line {
	return stage.Line{ID: id, Agent: agent.Address, Status: "success", TxHash: hash, Claim: call.CallClaim()}
}

func wantEvent(t *testing.T, e harness.Execution, want string) {
	t.Helper()
	var events string
	for _, fact := range e.Evidence {
		if fact.Kind == "event" {
			events += fact.Text + "\n"
		}
	}
	harness.WantText(t, events, want)
}

func TestAnABIDecodesThroughAProxy(t *testing.T) {
	t.Parallel()
	w, n := testkit.World(t, 31337)
	deploy := func(code []byte) common.Address {
		return w.Deploy(stage.Deployer, program.New().ReturnViaCodeCopy(code).Bytes(), "()")
	}
	buy := abi.NewFunc("buy(uint256)")
	shop := deploy(proxyCode(deploy(cannedCode(
		reply{calldata: buy.Encode(2), output: common.Hash{31: 2}.Bytes(), topic: abi.Topic("Bought(address,uint256)")},
		reply{output: abi.NewFunc("SoldOut(uint256)").Encode(1), reverts: true},
	))))
	agent := w.Wallet("agent")
	good, bad := stage.Call{To: shop, Data: buy.Encode(2)}, stage.Call{To: shop, Data: buy.Encode(1)}
	bought, refused := w.Must(agent, good), w.Send(agent, bad)
	record := testkit.Record(t, callLine("good", agent, good, bought), callLine("bad", agent, bad, refused))
	for range 15 {
		w.Mine() // so that the evidence is final
	}
	o := harness.NewOperator(t).With("RECKON_RPC=" + n.URL())
	artifact := o.File("Shop.json", shopArtifact)

	before := o.Report("check", record)
	harness.WantText(t, before.ByID(t, "bad").RevertReason, "custom error 0x")
	wantEvent(t, before.ByID(t, "good"), "1 log that no known ABI decodes")
	harness.WantText(t, o.Exits(0, "losses", record, "--json"), "custom error 0x")

	proxy := testkit.NewProxy(t, n.URL())
	after := o.Report("check", record, "--abi", artifact, "--rpc", proxy.URL)
	const forRisks = 1
	asked := proxy.Counts()
	if asked["eth_call"]+asked["eth_getStorageAt"]+asked["eth_getTransactionReceipt"] > forRisks {
		t.Errorf("the stored evidence should be enough, but it asked %v", asked)
	}
	harness.WantText(t, after.ByID(t, "good").Claimed, ".buy(item: 2)")
	harness.WantText(t, after.ByID(t, "bad").RevertReason, "SoldOut(1)")
	wantEvent(t, after.ByID(t, "good"), "logged Bought(by: agent, item: 2)")

	harness.WantText(t, o.Exits(0, "report", "bad"), "SoldOut(1)") // as the record was last opened
	harness.WantText(t, o.Exits(0, "losses", record, "--json", "--abi", artifact), "SoldOut(1)")
	harness.WantText(t, o.Exits(0, "investigate", refused.Hex(), "--abi", artifact), "SoldOut(1)")
	config := o.File("config.toml", `abi = ["Shop.json"]`)
	harness.WantText(t, o.Exits(0, "export", record, "--format", "csv", "--config", config), "SoldOut(1)")
	harness.WantText(t, o.Exits(2, "check", record, "--abi", config), "config.toml: it is not JSON")
}
