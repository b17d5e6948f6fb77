//go:build interop

package harness

import (
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
)

const EasArtifacts = "@ethereum-attestation-service/eas-contracts/artifacts/contracts/"

// RealEAS is the makers' contracts on anvil.
func RealEAS(t *testing.T) Notarised {
	w := Notarised{World: StartAnvil(t, time.Now().Add(-2*time.Hour))}
	w.Registry = w.Deploy(stage.Deployer, Artifact(t, EasArtifacts+"SchemaRegistry.sol/SchemaRegistry.json"), "()")
	deploy := func() common.Address {
		return w.Deploy(stage.Deployer, Artifact(t, EasArtifacts+"EAS.sol/EAS.json"), "(address)", w.Registry)
	}
	w.EAS = deploy()
	w.OtherEAS = deploy()
	w.MinePending = func(common.Address) { w.Mine() }
	return w
}
