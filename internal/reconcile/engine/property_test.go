package engine

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/demo"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
)

// mostNulls is how many times a passing null may answer one question. An endpoint
// that says null every time, for one hash alone, cannot be told from the truth.
const mostNulls = 3

func unreliable(random *rand.Rand, requestFaults, callFaults, nulls float64) testkit.Faults {
	nulled := map[string]int{}
	return testkit.Faults{
		Request: func(w http.ResponseWriter, _ []testkit.Call, body []byte) bool {
			if random.Float64() >= requestFaults {
				return false
			}
			switch random.IntN(5) {
			case 0:
				http.Error(w, `{"error":{"code":-32005,"message":"rate limit exceeded"}}`, http.StatusTooManyRequests)
			case 1:
				http.Error(w, "<html>502</html>", http.StatusBadGateway)
			case 2:
				fmt.Fprintf(w, "%s", body[:random.IntN(len(body))])
			case 3:
				fmt.Fprint(w, "[]")
			default:
				panic(http.ErrAbortHandler)
			}
			return true
		},
		Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if question := fmt.Sprint(c.Method, c.Params); random.Float64() < nulls && nulled[question] < mostNulls {
				nulled[question]++
				return testkit.Result("null")
			}
			if random.Float64() >= callFaults {
				return nil
			}
			return []*testkit.Reply{
				testkit.Refusal(-32000, "transaction indexing is in progress"),
				testkit.Refusal(-32000, "header not found"),
				testkit.Refusal(-32603, "internal error"), testkit.Refusal(-32000, "something odd"),
				testkit.Result(`"garbage"`), {},
			}[random.IntN(6)]
		},
	}
}

// TestFaultsNeverAlarmOrPass runs the demo's record, which has every kind of
// execution, through an endpoint that fails in every passing way.
func TestFaultsNeverAlarmOrPass(t *testing.T) {
	record := filepath.Join(t.TempDir(), "agent.jsonl")
	d, err := demo.Start(record, t.TempDir(), time.Now())
	testkit.Must(t, err)
	defer d.Close()
	run := func(url string) *Snapshot {
		return check(t, Options{
			Records: []string{record}, Pool: pool(clients(t, url)), Store: newStore(t), Sweep: true,
			Policy: reconcile.Policy{Grace: reconcile.DefaultGrace},
		})
	}
	truth := map[Key]reconcile.Verdict{}
	for _, row := range run(d.URL()).Rows {
		truth[row.Key()] = row.Result.Verdict
	}

	proxy, decided, undecided := testkit.NewProxy(t, d.URL()), 0, 0
	testkit.Check(t, 25, func(t *rapid.T) {
		share := func(name string) float64 { return rapid.SampledFrom([]float64{0.3, 0.05, 0.6, 0}).Draw(t, name) }
		proxy.Set(unreliable(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), share("request faults"),
			share("call faults"), share("nulls")))
		for _, row := range run(proxy.URL).Rows {
			switch got := row.Result.Verdict; {
			case got == truth[row.Key()]:
				decided++
			case got.State() == reconcile.Undetermined:
				undecided++
			default:
				t.Fatalf("%s is %s, in truth %q: %s %v", row.Execution.ID, got, truth[row.Key()], row.Result.Reason,
					row.Result.Evidence)
			}
		}
	})
	if decided == 0 || undecided == 0 {
		t.Errorf("%d verdicts stood and %d were lost: the faults were too few or too many to show anything",
			decided, undecided)
	}
	t.Logf("%d verdicts stood, and %d became undetermined", decided, undecided)
}
