//go:build interop

package check

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestInteropArtifactsDecodeThroughOpenZeppelinsProxy(t *testing.T) {
	t.Parallel()
	const artifacts = "@openzeppelin/contracts/build/contracts"
	w := harness.StartAnvil(t, time.Now().Add(-time.Hour))
	agent := w.Wallet("agent")
	deploy := func(name, params string, args ...any) common.Address {
		return w.Deploy(stage.Deployer, harness.Artifact(t, artifacts+"/"+name+".json"), params, args...)
	}
	// The proxy refuses to be deployed without a first call, so it gets one that changes nothing.
	behindProxy := func(implementation common.Address, view string) common.Address {
		return deploy("ERC1967Proxy", "(address,bytes)", implementation, abi.NewFunc(view).Selector)
	}
	vesting := behindProxy(deploy("VestingWallet", "(address,uint64,uint64)", agent.Address, 0, 0), "owner()")
	manager := behindProxy(deploy("AccessManager", "(address)", agent.Address), "expiration()")
	w.Must(agent, stage.Call{To: vesting, Value: 7})
	release, label := stage.To(vesting, "release()"), stage.To(manager, "labelRole(uint64,string)", 5, "payer")
	record := testkit.Record(t,
		callLine("release", agent, release, w.Must(agent, release)),
		callLine("label", agent, label, w.Send(agent, label)),
	)

	r := harness.NewOperator(t).Check(record, w.Node.URL(), "--abi", filepath.Join(harness.Peers, artifacts))
	r.Want(t, "release", "confirmed", "label", "false-positive")
	wantEvent(t, r.ByID(t, "release"), "logged EtherReleased(amount: 7)")
	harness.WantText(t, r.ByID(t, "label").Claimed, `.labelRole(roleId: 5, label: "payer")`)
	harness.WantText(t, r.ByID(t, "label").RevertReason, "AccessManagerUnauthorizedAccount(agent, 0)")
}
