//go:build interop

package test

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

const easArtifacts = "@ethereum-attestation-service/eas-contracts/artifacts/contracts/"

// realEAS is the makers' contracts on anvil.
func realEAS(t *testing.T) notarised {
	w := notarised{World: startAnvil(t, time.Now().Add(-2*time.Hour))}
	w.registry = w.Deploy(stage.Deployer, artifact(t, easArtifacts+"SchemaRegistry.sol/SchemaRegistry.json"), "()")
	deploy := func() common.Address {
		return w.Deploy(stage.Deployer, artifact(t, easArtifacts+"EAS.sol/EAS.json"), "(address)", w.registry)
	}
	w.eas, w.otherEAS, w.mine = deploy(), deploy(), func(common.Address) { w.Mine() }
	return w
}

func TestInteropFlightOnEAS(t *testing.T) {
	t.Parallel()
	w := realEAS(t)
	viem := func(path string, eas common.Address) string {
		out, _ := exec.Command("node", "interop/verify.mjs", path, w.Node.URL(), eas.Hex()).CombinedOutput() // the output says how it ended
		return string(out)
	}
	for _, path := range flightStory(t, w) {
		wantText(t, viem(path, w.eas), "verified: step", "anchored at")
		wantText(t, viem(path, w.otherEAS), "failed: attestation")
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		wantText(t, viem(newOperator(t).file("edited.json", strings.Replace(string(text), "erc20.transfer", "erc20.approve", 1)), w.eas), "failed: opening")
	}
}

func TestInteropAnchorsOnBaseSepoliaByDefault(t *testing.T) {
	t.Parallel()
	w := startAnvilAs(t, 84532, time.Now().Add(-2*time.Hour))
	registry, eas := common.HexToAddress("0x4200000000000000000000000000000000000020"), common.HexToAddress("0x4200000000000000000000000000000000000021")
	w.Node.(anvil).place(w.Stage, registry, w.Deploy(stage.Deployer, artifact(t, easArtifacts+"SchemaRegistry.sol/SchemaRegistry.json"), "()"))
	w.Node.(anvil).place(w.Stage, eas, w.Deploy(stage.Deployer, artifact(t, easArtifacts+"EAS.sol/EAS.json"), "(address)", registry))
	o := recorder(t, w.Wallet("agent")).with("RECKON_RPC=" + w.Node.URL())
	o.piping(`{"name":"a","args":[1]}`).exits(0, "flight", "record")
	o.exits(0, "flight", "flush")
	out, _ := o.mining(func() { w.Mine() }, "flight", "anchor")
	wantText(t, out, "anchored batch 0", "of base-sepolia")
	wantText(t, o.piping(o.exits(0, "flight", "disclose", "0", "args")).exits(0, "flight", "verify", "-"), "● attestation", eas.Hex())
}
