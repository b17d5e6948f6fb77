//go:build interop

package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/reckon/reckon/test/harness"
)

func TestInteropAWalletAmongFiveThousandBlocks(t *testing.T) {
	t.Parallel()
	// By default anvil drops the state of all but its last 3,600 blocks or so, and the rest must be read whole.
	for mostBlocks, flags := range map[int][]string{100: {"--max-persisted-states=6000"}, 1800: nil} {
		t.Run(fmt.Sprint(flags), func(t *testing.T) {
			t.Parallel()
			w := harness.StartAnvilAs(t, harness.AnvilChain, time.Now().Add(-3*time.Hour), flags...)
			wallet, own := stageWallet(t, w, 200, 5200)
			findWallet(t, w, wallet, own, 500, mostBlocks)
		})
	}
}
