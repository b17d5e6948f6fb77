package watch

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func awaitVerdicts(t *testing.T, gauge func(string) float64, verdict string, count float64) {
	t.Helper()
	testkit.Eventually(t, fmt.Sprint(count, " actions are ", verdict), func() bool {
		return gauge(fmt.Sprintf("reckon_executions{verdict=%q}", verdict)) == count
	})
}

func TestAWatcherClosesAGapAndTellsOfOneThatStays(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	hook := newReceiver(t, nil)
	w := b.Watch("--agent", b.agent.Address.Hex(), "--webhook", hook.url, "--digest", "0s", "--down-after", "1s")
	w.AwaitLog(`"msg":"watching"`)
	b.proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var withBodies bool
		if c.Method == "eth_getBlockByNumber" && c.Param(1, &withBodies) && withBodies {
			return testkit.Result("null")
		}
		return nil
	}})
	b.Must(b.agent, stage.Call{To: stage.Rival.Address, Value: 1})
	hook.await(t, "problem", "may be missed")
	testkit.Eventually(t, "its status tells of the gap", func() bool {
		text, _, code := b.Run("watch", "--status")
		return code == 3 && strings.Contains(text, "covering every block")
	})

	b.proxy.Set(testkit.Faults{})
	awaitVerdicts(t, w.Gauge, "observed", 1)
	testkit.Eventually(t, "its status is well again", func() bool {
		_, _, code := b.Run("watch", "--status")
		return code == 0
	})
}

func TestAWatcherMissesNothingBehindALaggingNode(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	account := b.OwnAccount(b.agent)
	var head atomic.Uint64
	head.Store(b.node.Height())
	random := rand.New(rand.NewPCG(1, 2))
	b.proxy.Set(testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getLogs" && random.IntN(3) == 0 {
			return testkit.LogsUpTo(head.Load()-4, reply)
		}
		return nil
	}})
	w := b.Watch(testkit.Record(t), "--agent", account.Address.Hex())
	w.AwaitLog(`"msg":"watching"`)
	const operations = 30
	for range operations {
		// It moves no token, so only the EntryPoint's log shows it.
		payment := stage.Execute(account.Address, stage.Call{To: stage.Rival.Address, Value: 1})
		b.Must(stage.Relayer, stage.Bundle(b.Operation(account, payment.Data, 0)))
		head.Store(b.node.Height())
		time.Sleep(50 * time.Millisecond)
	}
	for range 4 {
		b.Mine()
	}
	head.Store(b.node.Height())
	awaitVerdicts(t, w.Gauge, "unreported", operations)
}

func TestAWatcherSaysWhenADivergenceGoesAway(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	line := func(id, status string, amount uint64) stage.Line {
		hash := b.Must(b.agent, stage.Transfer(b.Token, b.Stranger, amount))
		return stage.Line{ID: id, Status: status, Agent: b.agent.Address, TxHash: hash}
	}
	wrong, late := line("wrong", "failure", 1), line("late", "success", 2)
	record := testkit.Record(t, wrong)
	hook := newReceiver(t, nil)
	args := []string{record, "--webhook", hook.url, "--digest", "0s"}
	w := b.Watch(args...)
	hook.await(t, "divergence", "false-negative")
	hook.await(t, "divergence", "unreported")

	testkit.Append(t, record, late)
	got := hook.await(t, "resolved", "no longer unreported")
	if got.TxHash != late.TxHash || !strings.Contains(got.Text, "as late in") {
		t.Errorf("it says %+v", got)
	}
	w.Idle()
	w.Stop()

	// It goes away while no watcher runs.
	wrong.Status = "success"
	testkit.Append(t, record, wrong)
	w = b.Watch(args...)
	harness.WantText(t, hook.await(t, "resolved", "no longer false-negative").Text, "It is now confirmed")
	w.Idle()
	if len(hook.alerts()) != 4 {
		t.Errorf("the alerts are %+v", hook.alerts())
	}
}
