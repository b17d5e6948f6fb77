//go:build interop

package flight

import (
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestInteropFlightOnEAS(t *testing.T) {
	t.Parallel()
	w := harness.RealEAS(t)
	viem := func(path string, eas common.Address) string {
		out, _ := exec.Command("node", harness.Path("interop", "verify.mjs"), path, w.Node.URL(),
			eas.Hex()).CombinedOutput() // the output says how it ended
		return string(out)
	}
	for _, path := range flightStory(t, w) {
		harness.WantText(t, viem(path, w.EAS), "verified: step", "anchored at")
		harness.WantText(t, viem(path, w.OtherEAS), "failed: attestation")
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		harness.WantText(t, viem(harness.NewOperator(t).File("edited.json",
			strings.Replace(string(text), "erc20.transfer", "erc20.approve", 1)), w.EAS), "failed: opening")
	}
}

func TestInteropAnchorsOnBaseSepoliaByDefault(t *testing.T) {
	t.Parallel()
	w := harness.StartAnvilAs(t, 84532, time.Now().Add(-2*time.Hour))
	registry := common.HexToAddress("0x4200000000000000000000000000000000000020")
	eas := common.HexToAddress("0x4200000000000000000000000000000000000021")
	w.Node.(harness.Anvil).Place(w.Stage, registry, w.Deploy(stage.Deployer,
		harness.Artifact(t, harness.EasArtifacts+"SchemaRegistry.sol/SchemaRegistry.json"), "()"))
	w.Node.(harness.Anvil).Place(w.Stage, eas,
		w.Deploy(stage.Deployer, harness.Artifact(t, harness.EasArtifacts+"EAS.sol/EAS.json"), "(address)", registry))
	o := harness.Recorder(t, w.Wallet("agent")).With("RECKON_RPC=" + w.Node.URL())
	o.Piping(`{"name":"a","args":[1]}`).Exits(0, "flight", "record")
	o.Exits(0, "flight", "flush")
	out, _ := whileMining(o, func() { w.Mine() }, "flight", "anchor")
	harness.WantText(t, out, "anchored batch 0", "of base-sepolia")
	harness.WantText(t, o.Piping(o.Exits(0, "flight", "disclose", "0", "args")).Exits(0, "flight", "verify", "-"),
		"● attestation", eas.Hex())
}
