package watch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// pollsInAnHour is at the default for a metered endpoint.
const pollsInAnHour = 80

func TestAnIdleWatcherIsCheap(t *testing.T) {
	t.Parallel()
	day := harness.StageDay(t)
	for _, provider := range []string{"base-public", "alchemy-free"} {
		for wallets, most := range map[int]int{1: 1000, 10: 3000} {
			t.Run(fmt.Sprint(provider, " ", wallets), func(t *testing.T) {
				t.Parallel()
				url := day.Provider(t, "-provider", provider)
				args := []string{"--rpc", url}
				for i := range wallets {
					args = append(args, "--agent", stage.NewWallet(fmt.Sprint("idle ", i)).Address.Hex())
				}
				w := day.Operator(t, `poll = "1s"`).Watch(args...)
				testkit.Eventually(t, "it watches them all",
					func() bool { return strings.Count(w.Logged(), `"msg":"watching"`) == wallets })

				// The first rounds read what later ones remember.
				awaitPolls(t, url, 3)
				calls, polls := awaitPolls(t, url, 15)
				perHour := calls * pollsInAnHour / polls
				t.Log(perHour, "calls an hour")
				if perHour >= most {
					t.Errorf("that is %d calls an hour", perHour)
				}
			})
		}
	}
}

// awaitPolls counts until at least so many polls have begun.
func awaitPolls(t *testing.T, url string, least int) (calls, polls int) {
	testkit.Eventually(t, "it has polled", func() bool {
		stats := harness.LabStats(t, url)
		calls += stats.Calls
		polls += stats.Methods["eth_chainId"]
		return polls >= least
	})
	return calls, polls
}
