package keeperhub

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile"
	"github.com/reckon/reckon/reconcile/record"
)

type (
	object = testkit.Object
	run    = testkit.KeeperHubRun
)

var (
	start  = time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	wallet = common.Address{0xee}
)

// A rig's clock moves only when the client sleeps.
type rig struct {
	*testkit.KeeperHub
	t     *testing.T
	path  string
	slept atomic.Int64
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, path: filepath.Join(t.TempDir(), "runs.jsonl")}
	r.KeeperHub = testkit.NewKeeperHub(t, wallet.Hex(), r.now)
	return r
}

func (r *rig) now() time.Time { return start.Add(time.Duration(r.slept.Load())) }

func (r *rig) client(url, key string) *Client {
	c, err := NewClient(url, key)
	testkit.Must(r.t, err)
	c.now, c.sleep = r.now, func(_ context.Context, d time.Duration) bool { return r.slept.Add(int64(d)) > 0 }
	return c
}

func (r *rig) try(im Import) (Tally, error) {
	if im.Client == nil {
		im.Client = r.client(r.URL, testkit.KeeperHubKey)
	}
	ledger, err := OpenLedger(r.path)
	if err != nil {
		return Tally{}, err
	}
	tally, err := im.Run(r.t.Context(), ledger)
	return tally, errors.Join(err, ledger.Close())
}

func (r *rig) run(ids ...string) Tally {
	r.t.Helper()
	tally, err := r.try(Import{IDs: ids})
	testkit.Must(r.t, err)
	return tally
}

func (r *rig) executions() []*reconcile.Execution {
	f, err := record.Open(r.path, record.Options{})
	testkit.Must(r.t, err)
	defer f.Close()
	testkit.Must(r.t, f.ReadAll())
	if len(f.Rejected) > 0 {
		r.t.Errorf("rejected: %v", f.Rejected)
	}
	return f.Executions
}

// says is what the record has of one run.
func (r *rig) says(id string) string {
	var parts []string
	for _, e := range r.executions() {
		if own, _, _ := strings.Cut(e.ID, "/"); own != id {
			continue
		}
		part := string(e.Status)
		if e.HasHash() {
			part += fmt.Sprintf(" %x@%d", e.TxHash[0], e.ChainID)
		}
		if e.ReadOnly {
			part += " read-only"
		}
		parts = append(parts, part)
		if e.Agent != wallet {
			r.t.Errorf("%s is by %s", e.ID, e.Agent)
		}
	}
	return strings.Join(parts, ", ")
}

func hash(n byte) string { return common.Hash{n}.Hex() }

func direct(status string, fields ...any) run {
	r := run{Status: status, Fields: object{"type": "transfer", "network": "sepolia"}}
	for i := 0; i < len(fields); i += 2 {
		r.Fields[fields[i].(string)] = fields[i+1]
	}
	return r
}

func wrote(node string, n byte, more ...any) object {
	write := object{"hash": hash(n), "nodeId": node, "nodeName": node}
	for i := 0; i < len(more); i += 2 {
		write[more[i].(string)] = more[i+1]
	}
	return write
}

func step(kind string, output object) object {
	return object{"nodeId": "a", "nodeName": "a", "nodeType": kind, "status": "success", "output": output}
}

func TestEachKindOfRun(t *testing.T) {
	const pay = "web3/transfer-funds"
	r, before := newRig(t), start.AddDate(-1, 0, 0)
	r.Define("pay", before, "a="+pay)
	r.Define("two", before, "a=web3/approve-token", "b=aave-v3/supply")
	r.Define("read", before, "a=web3/check-balance", "b=aave-v3/get-user-account-data", "c=discord/send-message")
	r.Define("guarded", before, "a=Condition", "b="+pay)
	r.Define("typeless", before, "a=")
	r.Define("edited", start, "a=web3/check-balance", "b="+pay)
	late := direct("completed", "transactionHash", hash(2))
	late.NoHashInList, late.HiddenFor = true, 2
	cases := map[string]struct {
		run
		want string
	}{
		"sent":                {direct("completed", "transactionHash", hash(1)), "success 1@11155111"},
		"hash only on status": {late, "success 2@11155111"},
		"no hash anywhere":    {direct("completed"), "success"},
		"view call": {
			direct("completed", "type", "contract-call", "result", object{"result": "5"}), "success read-only",
		},
		"condition unmet": {
			direct("completed", "type", "check-and-execute", "result", object{"executed": false}), "success read-only",
		},
		"http node":   {direct("completed", "type", "HTTP Request"), "success read-only"},
		"unconfirmed": {direct("unconfirmed", "transactionHash", hash(3)), "pending 3@11155111"},
		"failed, unread": {direct("failed", "receipts", []object{
			{"hash": hash(4), "chainId": 8453, "receiptStatus": "timeout"},
		}), "failure 4@8453"},
		"new word": {direct("exploded"), "pending"},
		"solana": {direct("completed", "network", "solana", "transactionHash",
			"5VERv8NMvzbJMEkV8xnrLkEaWRtSz9CosKDYjCJjBRnb"), ""},

		"two chains": {
			run{Workflow: "two", Status: "success", Hashes: []object{wrote("a", 5, "chainId", 10), wrote("b", 6,
				"network", "Base")}}, "success 5@10, success 6@8453",
		},
		"failed after a write": {run{Workflow: "two", Status: "error", Hashes: []object{
			wrote("a", 7), wrote("b", 8, "receiptStatus", "reverted"),
		},
			Logs: []object{step("web3/approve-token", object{"transactionHash": hash(7)})}},
			"success 7@1337, failure 8@1337"},
		"failed, logs gone": {
			run{Workflow: "two", Status: "system_error", Hashes: []object{wrote("a", 9)}}, "pending 9@1337",
		},
		"failed at once": {run{Workflow: "pay", Status: "external_error"}, "failure"},
		"read-only": {
			run{Workflow: "read", Status: "success", Trace: []string{"trigger", "a", "b", "c"}}, "success read-only",
		},
		"untaken branch": {
			run{Workflow: "guarded", Status: "success", Trace: []string{"trigger", "a"}}, "success read-only",
		},
		"write never ran": {run{Workflow: "typeless", Status: "success", Trace: []string{"trigger"}}, "success"},
		"second never ran": {
			run{Workflow: "two", Status: "success", Trace: []string{"trigger", "a"}, Hashes: []object{wrote("a", 10)}},
			"success a@1337, success",
		},
		"swallowed error": {run{Workflow: "pay", Status: "success", Trace: []string{"trigger", "a"},
			Logs: []object{step(pay, object{"success": true, "error": "reverted"})}}, "success"},
		"write added later": {
			run{Workflow: "edited", Status: "success", Trace: []string{"trigger", "a"}}, "success read-only",
		},
		"hash only in logs": {run{
			Workflow: "pay", Status: "success", Logs: []object{step(pay, object{"transactionHash": hash(11)})},
		}, "success b@1337"},
		"logs expired": {
			run{Workflow: "pay", Status: "success", Trace: []string{"trigger", "a"}}, "pending",
		},
		"output truncated": {
			run{Workflow: "pay", Status: "success", Logs: []object{step(pay, object{"_truncated": true})}}, "pending",
		},
		"deleted workflow": {
			run{Workflow: "gone", Status: "success", Logs: []object{step(pay, object{"success": true})}}, "success",
		},
		"failed, in logs": {run{
			Workflow: "pay", Status: "error", Logs: []object{step(pay, object{"transactionHash": hash(13)})},
		}, "success d@1337"},
		"a read, by a writer's verb": {
			run{Workflow: "pay", Status: "success", Trace: []string{"trigger", "a"}, Logs: []object{
				step("lender/borrow-rate", object{"result": "5"}),
			}}, "success read-only",
		},
		"skipped": {run{Workflow: "pay", Status: "skipped"}, "success read-only"},
		"skipped, wrote": {run{
			Workflow: "two", Status: "skipped", Hashes: []object{wrote("a", 12, "receiptStatus", "success")},
		}, "success c@1337"},
		"not landed":    {run{Workflow: "pay", Status: "not_landed"}, "pending"},
		"their phantom": {run{Workflow: "pay", Status: "phantom"}, "pending"},
	}
	var ids []string
	for id, c := range cases {
		c.ID, c.Started, ids = id, start.Add(-time.Hour), append(ids, id)
		r.Put(c.run)
	}
	for _, by := range [][]string{nil, ids} {
		r.path += "x"
		tally := r.run(by...)
		for id, c := range cases {
			if got := r.says(id); got != c.want {
				t.Errorf("%s, by %d ids: %q, want %q", id, len(by), got, c.want)
			}
		}
		notes := strings.Join(tally.Notes, "\n")
		if !strings.Contains(notes, `"exploded" is unknown`) || !strings.Contains(notes, "Solana") ||
			tally.Missing != 0 {
			t.Errorf("the tally is %+v", tally)
		}
	}
}

func TestPagingLosesNothingAndKeepsToTheRateLimit(t *testing.T) {
	r := newRig(t)
	for i := range 450 {
		one := direct("failed", "error", "no funds")
		// A run a day, far beyond any named range, and then a crowd in one millisecond, across two page edges.
		one.ID, one.Started = fmt.Sprintf("run%03d", i), start.AddDate(0, 0, min(i, 220)-400)
		if i > 430 {
			one.Started = start.Add(time.Duration(i-500) * time.Minute)
		}
		r.Put(one)
	}
	tally, executions := r.run(), r.executions()
	if _, refused := r.Requests(); len(executions) != 450 || tally.Missing != 0 || refused > 0 {
		t.Fatalf("%d executions, with %d requests over the limit: %+v", len(executions), refused, tally)
	}
	for i, e := range executions[1:] {
		if e.Time.Before(executions[i].Time) || e.Error != "no funds" {
			t.Fatalf("execution %d is %+v", i+1, e)
		}
	}
	tally = r.run()
	if requests, _ := r.Requests(); tally.Lines != 0 || len(requests) != 2 || requests["/api/analytics/runs"] != 1 {
		t.Errorf("with nothing new, it writes %d lines after %v", tally.Lines, requests)
	}
}

func TestResumingAddsOnlyWhatChanged(t *testing.T) {
	r := newRig(t)
	r.Define("pay", start.AddDate(-1, 0, 0), "a=web3/transfer-funds", "b=web3/transfer-funds")
	slow, fresh := direct("unconfirmed", "transactionHash", hash(1)), direct("completed", "transactionHash", hash(2))
	slow.ID, slow.Started, fresh.ID, fresh.Started = "slow", start.Add(-72*time.Hour), "fresh", start.Add(-time.Minute)
	bundle := run{ID: "bundle", Workflow: "pay", Status: "not_landed", Started: start.Add(-10 * time.Hour)}
	r.Put(slow, fresh, bundle)
	if tally := r.run(); tally.Unsettled != 2 || r.run().Lines != 0 {
		t.Errorf("the first import gives %+v", tally)
	}
	slow.Status, bundle.Status, bundle.Hashes = "completed", "success", []object{wrote("a", 3), wrote("b", 4)}
	r.Put(slow, bundle)
	if tally := r.run(); tally.Lines != 3 || tally.Unsettled != 0 {
		t.Errorf("the second gives %+v", tally)
	}
	const want = "success 1@11155111; success 3@1337, success 4@1337; success 2@11155111"
	all := func() string { return r.says("slow") + "; " + r.says("bundle") + "; " + r.says("fresh") }
	whole, err := os.ReadFile(r.path)
	testkit.Must(t, err)
	for cut := len(whole); cut >= 0; cut -= 37 {
		testkit.Must(t, os.WriteFile(r.path, whole[:cut], 0o600))
		r.run()
		if all() != want || r.run().Lines != 0 {
			t.Fatalf("cut at byte %d, it resumes to %s", cut, all())
		}
	}
}

func TestFaults(t *testing.T) {
	r := newRig(t)
	one := direct("failed")
	one.ID, one.Started = "one", start.Add(-time.Hour)
	r.Put(one)
	faults := []func(http.ResponseWriter){
		func(w http.ResponseWriter) {
			w.Header().Set("Retry-After", "45")
			w.WriteHeader(http.StatusTooManyRequests)
		},
		func(w http.ResponseWriter) { http.Error(w, "<html>", http.StatusBadGateway) },
		func(w http.ResponseWriter) { fmt.Fprint(w, "{{{") },
	}
	r.SetFault(func(w http.ResponseWriter, _ *http.Request) bool {
		if len(faults) == 0 {
			return false
		}
		faults[0](w)
		faults = faults[1:]
		return true
	})
	r.run()
	if r.says("one") != "failure" || r.now().Sub(start) != (45+2+4)*time.Second {
		t.Errorf("it waited %s, and has %q", r.now().Sub(start), r.says("one"))
	}

	r.Requests()
	tally := r.run("nobody's")
	requests, _ := r.Requests()
	if tally.Missing != 1 || requests["/api/execute/{id}/status"] != 3 ||
		requests["/api/workflows/executions/{id}/status"] != 3 {
		t.Errorf("an unknown id gives %+v, after %v", tally, requests)
	}

	for want, client := range map[string]*Client{"it refuses KH_API_KEY": r.client(r.URL,
		"kh_wrong_secret"), "check --url": r.client(r.URL+"/v2", testkit.KeeperHubKey)} {
		_, err := r.try(Import{Client: client})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, given := range map[string][2]string{
		"set KH_API_KEY": {}, "can only trigger webhooks": {"", "wfb_x"},
		"must start with https://": {"http://keeperhub.test", "kh_x"},
	} {
		if _, err := NewClient(given[0], given[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestNoOtherFileIsWrittenTo(t *testing.T) {
	r := newRig(t)
	for _, text := range []string{
		`{"id":"e1","status":"success"}`, "{\"id\":\"e1\",\"status\":\"success\"}\n", "id,status", `{"status":"succ`,
	} {
		testkit.Must(t, os.WriteFile(r.path, []byte(text), 0o600))
		_, err := r.try(Import{})
		if after, _ := os.ReadFile(r.path); err == nil || string(after) != text {
			t.Errorf("%q became %q: %v", text, after, err)
		}
	}
	testkit.Must(t, os.Remove(r.path))
	held, err := OpenLedger(r.path)
	testkit.Must(t, err)
	defer held.Close()
	if _, err := r.try(Import{}); !errors.Is(err, errBusy) {
		t.Errorf("a second import gets %v", err)
	}
}
