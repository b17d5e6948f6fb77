package agent

import (
	"bufio"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

// killedAt kills a run at its nth request: once the endpoint has served it, or before KeeperHub has.
// It reports false if the run made fewer.
func (p payer) killedAt(n int32) bool {
	cmd := p.Command(p.args()...)
	var requests atomic.Int32
	started := make(chan struct{})
	due := func() bool {
		<-started
		if requests.Add(1) == n {
			_ = cmd.Process.Kill() // it may have ended
		}
		return requests.Load() >= n
	}
	p.rpc.Set(testkit.Faults{Request: func(http.ResponseWriter, []testkit.Call, []byte) bool { return due() }})
	p.hub.SetFault(func(http.ResponseWriter, *http.Request) bool { return due() })
	testkit.Must(p.T, cmd.Start())
	close(started)
	err := cmd.Wait()
	p.rpc.Set(testkit.Faults{})
	p.hub.SetFault(nil)
	return wasKilled(p.T, cmd, err)
}

// killedAfter kills a run once it has shown n steps.
func (p payer) killedAfter(n int, flags ...string) bool {
	cmd := p.Command(p.args(flags...)...)
	stdout, err := cmd.StdoutPipe()
	testkit.Must(p.T, err)
	testkit.Must(p.T, cmd.Start())
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		name, _, _ := strings.Cut(lines.Text(), " ")
		if slices.Contains([]string{
			"observe", "propose", "gate", "simulate", "intent", "execute", "find", "reconcile",
		}, name) {
			n--
			if n == 0 {
				_ = cmd.Process.Kill() // it may have ended
			}
		}
	}
	_ = cmd.Wait() // killed or not
	return n <= 0
}

func wasKilled(t testing.TB, cmd *exec.Cmd, err error) bool {
	if cmd.ProcessState.Exited() {
		testkit.Must(t, err)
	}
	return !cmd.ProcessState.Exited()
}

func TestKilledAnywhereTheAgentPaysExactlyOnce(t *testing.T) {
	t.Parallel()
	for _, via := range ways {
		t.Run(via, func(t *testing.T) {
			t.Parallel()
			c := newLiveChain(t)
			trial := func(kill func(payer) bool, flags ...string) bool {
				p := c.payer(t, via)
				p.hub.Plan(mishap{LoseReply: true})
				if !kill(p) {
					return false
				}
				var r agentRun
				p.Decode(&r, 0, p.args(flags...)...)
				p.hasPaid(1)
				p.accountsFor(r, 1)
				return true
			}
			step, request := 1, int32(1)
			// A kill after the last step may find the run over, which only a task's name tells the next.
			for trial(func(p payer) bool { return p.killedAfter(step, "--task", "41") }, "--task", "41") {
				step++
			}
			// Every request up to the sending and just after it, and then a sample of the reconciler's.
			for trial(func(p payer) bool { return p.killedAt(request) }) {
				request += 1 + request/12*4
			}
			t.Logf("killed after each of %d steps, and at requests up to %d", step-1, request)
			if step < 9 || request < 12 {
				t.Error("the run is shorter than it should be")
			}
		})
	}
}
