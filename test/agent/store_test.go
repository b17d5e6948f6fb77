package agent

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

var storeFiles = []string{"reckon.db", "reckon.db-wal", "reckon.db-shm"}

func (p payer) stateFile(name string) string {
	return filepath.Join(p.Home, ".local", "state", "reckon", name)
}

func (p payer) losesStore() {
	for _, name := range storeFiles {
		testkit.Must(p.T, os.RemoveAll(p.stateFile(name)))
	}
}

// backsUpStore returns a function that puts the copy back.
func (p payer) backsUpStore() (restore func()) {
	copies := map[string][]byte{}
	for _, name := range storeFiles {
		if data, err := os.ReadFile(p.stateFile(name)); err == nil {
			copies[name] = data
		}
	}
	return func() {
		p.losesStore()
		for name, data := range copies {
			testkit.Must(p.T, os.WriteFile(p.stateFile(name), data, 0o600))
		}
	}
}

func (p payer) findsDone(task string, flags ...string) {
	p.T.Helper()
	equal(p.T, "the cause", p.acts(0, "", append(flags, "--task", task)...).Halted.Cause, "task-done")
}

func TestALostStoreForgetsNoTaskAndNoSpending(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for _, via := range ways {
		t.Run(via, func(t *testing.T) {
			p := c.payer(t, via)
			p.allow(2 * invoice)
			p.acts(0, "paid", "--task", "41")
			p.losesStore()
			p.findsDone("41")
			r := p.acts(0, "paid", "--task", "42")
			p.accountsFor(r, 2)

			p.losesStore()
			p.Piping(p.tokens(c.Token, 1)).Exits(1, "agent", "vet")
			p.acts(0, "refused", "--task", "43")

			// The flight log is enough.
			p.losesStore()
			testkit.Must(t, os.Remove(r.Record))
			p.findsDone("42")
			p.acts(0, "refused")
			p.hasPaid(2)
		})
	}
}

func TestAnOlderCopyOfTheStoreIsBroughtUpToDate(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	p.allow(2 * invoice)
	own := []string{"--record", "own.jsonl", "--dir", "own-flight"}
	p.acts(0, "paid", append(own, "--task", "41")...)
	restore := p.backsUpStore()
	p.acts(0, "paid", append(own, "--task", "42")...)
	restore()
	p.findsDone("42", own...)
	p.acts(0, "refused", own...)

	// Nor does another state folder help.
	p.Operator = p.With("RECKON_HOME=" + t.TempDir())
	p.findsDone("41", own...)
	p.hasPaid(2)
}

func TestAnOlderCopyDoesNotSendWhatWasGivenUpAndPaidSince(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.hub.Plan(mishap{LoseRequest: true})
	p.acts(3, "unsettled", "--wait", "0s", "--task", "41")
	restore := p.backsUpStore()
	p.allow(1)
	p.acts(0, "failed refused", "--grace", "1s", "--task", "41")
	p.allow(10 * invoice)
	p.acts(0, "paid", "--grace", "1s", "--task", "41")
	restore()
	p.findsDone("41", "--grace", "1s")
	p.hasPaid(1)
}

func TestAPaymentInFlightOutlivesItsStore(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	p.chain.frozen.Store(true)
	p.acts(3, "unsettled", "--wait", "0s")
	p.losesStore()
	p.acts(3, "unsettled", "--wait", "0s")
	p.chain.frozen.Store(false)
	r := p.acts(0, "paid")
	equal(t, "resumed", r.Cycles[0].Resumed, true)
	p.accountsFor(r, 1)
	p.hasPaid(1)
}

func TestARestoredPaymentThatNeverLandedIsPaidAfresh(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "keeperhub")
	p.allow(invoice)
	p.hub.Plan(mishap{LoseRequest: true})
	lost := p.acts(3, "unsettled", "--wait", "0s", "--task", "41").Cycles[0].ID
	p.losesStore()
	fresh := p.acts(0, "failed paid", "--grace", "1s", "--task", "41").Cycles[1].ID
	if keys := p.hub.Keys(); !slices.Equal(keys, []string{lost, fresh}) {
		t.Errorf("the requests' keys are %q, want %s and %s", keys, lost, fresh)
	}
	p.hasPaid(1)
}

func TestARestoredPaymentWaitsWhileKeeperHubMayStillMakeIt(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for name, flags := range map[string][]string{"with its flight log": nil, "from its record": {"--dir", "new"}} {
		t.Run(name, func(t *testing.T) {
			p := c.payer(t, "keeperhub")
			p.hub.Plan(mishap{Status: "running", Unsent: true})
			p.acts(3, "unsettled", "--wait", "0s", "--task", "41")
			p.losesStore()
			flags := append(flags, "--task", "41", "--grace", "1ms", "--wait", "3s")
			p.acts(3, "unsettled", flags...)

			p.hub.SetFault(func(w http.ResponseWriter, r *http.Request) bool {
				isListing := r.URL.Path == "/api/analytics/runs"
				if isListing {
					w.WriteHeader(http.StatusForbidden)
				}
				return isListing
			})
			p.acts(3, "unsettled", flags...)
			equal(t, "requests", len(p.hub.Keys()), 1)
			p.hasPaid(0)
		})
	}
}

func TestKilledAndWithoutItsStoreTheAgentPaysOnce(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for _, via := range ways {
		// From the simulation, which is the last step before the intent, to the end.
		for step := 4; step <= 8; step++ {
			t.Run(fmt.Sprint(via, step), func(t *testing.T) {
				p := c.payer(t, via)
				p.killedAfter(step, "--task", "41")
				p.losesStore()
				var r agentRun
				p.Decode(&r, 0, p.args("--task", "41", "--grace", "2s")...)
				p.findsDone("41", "--grace", "2s")
				p.hasPaid(1)
			})
		}
	}
}

func TestAnotherWalletsSpendingIsRestoredToo(t *testing.T) {
	t.Parallel()
	c := newLiveChain(t)
	for name, flags := range map[string][]string{"with its flight log": nil, "from its record": {"--dir", "own"}} {
		t.Run(name, func(t *testing.T) {
			p := c.payer(t, "key")
			p.allow(invoice)
			p.acts(0, "paid", flags...)
			p.losesStore()
			// The policy that happens to be read first does not take the payment for its own.
			unrelated := p.File("unrelated.toml", "chains = [1337]")
			p.Piping(p.tokens(c.Token, 1)).Exits(1, "agent", "vet", "--policy", unrelated)

			other := c.payer(t, "key").wallet
			p.Operator = p.With(fmt.Sprintf("RECKON_AGENT_KEY=%x", crypto.FromECDSA(other.Key())))
			p.acts(0, "refused")
			p.hasPaid(1)
		})
	}
}

func TestATaskComesBackWithItsFlightLog(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	p.acts(0, "paid", "--task", "41", "--dir", "own")
	p.losesStore()
	harness.WantText(t, p.acts(3, "", "--task", "41").Halted.Remedy, "--dir")
	p.findsDone("41", "--dir", "own")
	p.acts(0, "paid", "--task", "42", "--dir", "own")
	p.hasPaid(2)
}

func TestAPaymentWhoseTaskIsLostHaltsEveryTask(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	p.allow(2 * invoice)
	first := p.acts(0, "paid", "--task", "41", "--dir", "forgotten")
	p.losesStore()
	halted := p.acts(3, "", "--task", "41").Halted
	harness.WantText(t, halted.Reason+halted.Remedy, "may have been paid", first.Cycles[0].ID, "--forget-lost-tasks")

	harness.WantText(t, p.Exits(2, p.args("--forget-lost-tasks")...), "needs --task")
	p.acts(0, "dry-run", "--task", "42", "--forget-lost-tasks", "--execute=false")
	p.acts(3, "", "--task", "42")
	p.acts(0, "paid", "--task", "42", "--forget-lost-tasks")
	p.acts(0, "refused", "--task", "43")
	p.hasPaid(2)
}

func TestDoctorsRemedyForADamagedStoreIsSafe(t *testing.T) {
	t.Parallel()
	p := newLiveChain(t).payer(t, "key")
	p.allow(invoice)
	p.acts(0, "paid", "--task", "41")
	testkit.Must(t, os.WriteFile(p.stateFile("reckon.db"), []byte("this is not a database at all"), 0o600))
	stdout, _, _ := p.Run("doctor", "--via", "key", "--json")
	harness.WantText(t, stdout, "move reckon.db", "only copy of acknowledgements", "unsent alerts",
		"Leave agents/ in place")
	p.losesStore()
	stdout, _, _ = p.Run("doctor", "--via", "key", "--json")
	harness.WantText(t, stdout, "nothing is left of the day's")
	p.findsDone("41")
}
