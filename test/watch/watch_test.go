package watch

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestASandwichOnTheDemosChainBecomesOneAlert(t *testing.T) {
	t.Parallel()
	o, r := harness.NewOperator(t), newReceiver(t, nil)
	var demo struct{ RPC, Agent string }
	testkit.Must(t,
		json.Unmarshal([]byte(testkit.Serve(t, o.Command("demo", "--serve", "demo", "--json"), "rpc")), &demo))
	w := o.Watch("--agent", demo.Agent, "--rpc", demo.RPC, "--webhook", r.url)
	a := r.await(t, "loss", "sandwich")
	harness.WantText(t, w.Report(a.TxHash), `"cause":"sandwich"`, `"replayVerified":true`)
	w.AwaitLog(`"cause":"normal-variance"`) // the sale that follows
	w.Idle()
	w.Stop()
	if len(r.alerts()) != 1 {
		t.Errorf("the alerts are %+v", r.alerts())
	}
}

func TestWatchersRoutes(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	victim, payment := b.sandwiched(b.purchase(false)), b.Must(b.agent, stage.Transfer(b.Token, b.Stranger, 1))
	b.proxy.Down()
	w := b.Watch("--grace", "1s")
	for _, path := range []string{
		"/events", "/metrics", "/investigations/" + victim.Hex(), "/webhook/investigate", "/other",
	} {
		for _, header := range []string{
			"", "Bearer", "Bearer " + harness.WatchToken + "x", "Basic " + harness.WatchToken,
		} {
			if status, _ := w.Ask(path, "", "Authorization", header); status != http.StatusUnauthorized {
				t.Errorf("%s with %q gives %d", path, header, status)
			}
		}
	}
	testkit.Eventually(t, "it admits the outage", func() bool {
		_, reply := w.Ask("/healthz", "", "Authorization", "")
		return strings.Contains(reply, `"degraded"`)
	})
	for body, want := range map[string]string{
		"[]": "one JSON object", "{}": "64 hex digits", `{"tx_hash":"0x12"}`: "64 hex digits",
		strings.Replace(jobFor(victim), "}", `,"chain_id":[]}`, 1): "chain_id",
	} {
		w.Wants(400, "/webhook/investigate", body, want)
	}
	w.Wants(413, "/webhook/investigate", strings.Repeat(" ", 17<<10))
	w.Wants(400, "/investigations/0x12", "")
	w.Wants(400, "/events?after=x", "")
	w.Wants(404, "/investigations/"+victim.Hex(), "", "post it to")
	for range 2 {
		w.Wants(202, "/webhook/investigate", jobFor(victim), `"status":"queued"`)
	}
	w.Wants(202, "/investigations/"+victim.Hex(), "", `"status":"queued"`)
	harness.WantText(t, b.Exits(2, "watch", "--agent", b.agent.Address.Hex()), "another reckon watch is running")
	w.Kill()

	b.proxy.Set(testkit.Faults{})
	w = b.Watch("--grace", "1s")
	served := w.Report(victim)
	printed := b.Operator.With("RECKON_HOME="+t.TempDir()).Exits(0, "investigate", victim.Hex(), "--json")
	if !sameReport(served, printed) {
		t.Errorf("it serves\n%s\nand investigate prints\n%s", served, printed)
	}
	w.Wants(202, "/webhook/investigate", jobFor(victim), `"status":"done"`)
	all := w.Events("0", "alert")
	var kinds []string
	for _, e := range all {
		kinds = append(kinds, e.Kind)
	}
	got := strings.Join(slices.Compact(kinds), " ")
	if got != "started step investigation alert" || !slices.Equal(w.Events(all[2].Id, "alert"), all[3:]) {
		t.Errorf("the events are %s, and resume as %v", got, w.Events(all[2].Id, "alert"))
	}
	harness.WantText(t, w.Events("99999", "gap")[0].Data, "another store")

	w.Wants(202, "/webhook/investigate", jobFor(payment))
	harness.WantText(t, w.Report(payment), `"cause":"not-a-trade"`)
	w.Wants(202, "/webhook/investigate", jobFor(harness.MadeUp("x")))
	harness.WantText(t, fmt.Sprint(w.Events(all[len(all)-1].Id, "failed")), "does not know the transaction")
	w.Idle()
	w.Wants(422, "/investigations/"+harness.MadeUp("x").Hex(), "", `"status":"failed"`)
	w.Wants(200, "/metrics", "", `reckon_jobs_total{state="done"} 2`, `reckon_alerts_total{kind="loss"} 1`,
		"reckon_endpoint_up{", "process_resident_memory_bytes")
	harness.WantText(t, b.Exits(0, "watch", "--status"), "running since")

	stream, err := w.Open("/events", "")
	testkit.Must(t, err)
	defer stream.Body.Close()
	w.Stop()
	harness.WantText(t, b.Exits(3, "watch", "--status", "--json"), `"running":false`, `"stopped":true`)
}

// sameReport ignores what each cost.
func sameReport(a, b string) bool {
	var x, y map[string]any
	if json.Unmarshal([]byte(a), &x) != nil || json.Unmarshal([]byte(b), &y) != nil {
		return false
	}
	delete(x, "rpcCalls")
	delete(y, "rpcCalls")
	return fmt.Sprint(x) == fmt.Sprint(y)
}

func TestAWatcherThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	o := harness.NewOperator(t).With("RECKON_RPC=" + harness.ClosedPort(t))
	watch := []string{"watch", "--agent", common.Address{1}.Hex()}
	harness.WantText(t, o.Exits(2, "watch"), "nothing to watch")
	harness.WantText(t, o.Exits(3, "watch", "--status"), "none has run")
	w := o.Watch("typo.jsonl")
	testkit.Eventually(t, "it admits that the record is missing", func() bool {
		out, _, code := o.Run("watch", "--status", "--json")
		return code == 3 && strings.Contains(out, "typo.jsonl does not exist")
	})
	w.Stop()
	harness.WantText(t, o.Exits(2, append(watch, "--listen", ":0")...), "needs RECKON_WEBHOOK_TOKEN")
	harness.WantText(t, o.With("RECKON_SLACK_URL=hooks.test/x").Exits(2, watch...),
		"RECKON_SLACK_URL: give a whole URL")
	trigger := append(watch, "--keeperhub-workflow", "w1", "--url", harness.ClosedPort(t))
	harness.WantText(t, o.Exits(2, trigger...), "set KH_WEBHOOK_KEY")
	for _, variable := range []string{"KH_WEBHOOK_KEY", "KH_API_KEY"} {
		out := o.With(variable+"="+testkit.KeeperHubKey).Exits(2, trigger...)
		if !strings.Contains(out, "that is a kh_ key") || !strings.Contains(out, "wfb_") ||
			strings.Contains(out, "secret") {
			t.Errorf("with a kh_ key in %s: %s", variable, out)
		}
	}
}

func TestAWatchedRecordAlertsOnceOnEachThing(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	lie := func(id, action string) stage.Line {
		return stage.Line{ID: id, Status: "failure", Action: action, Agent: b.agent.Address, TxHash: b.Must(b.agent,
			stage.Transfer(b.Token, b.Stranger, 1))}
	}
	record := testkit.Record(t, lie("seen", "pay"), lie("e1", "@everyone ```<!channel>"), lie("e2", "pay"))
	b.Exits(0, "ack", record, "seen", "--note", "refunded")
	r, discord, slack := newReceiver(t, nil), newReceiver(t, nil), newReceiver(t, nil)
	flags := []string{
		record, "--webhook", r.url, "--discord", discord.url, "--slack", slack.url, "--down-after",
		"300ms", "--digest", "1s",
	}
	w := b.Watch(flags...)
	r.await(t, "divergence", "e2")
	w.Idle()
	if len(r.alerts()) != 2 || len(discord.taken()) != 1 || len(slack.taken()) != 1 {
		t.Fatalf("the first digest is %v, %v", r.alerts(), discord.taken())
	}
	harness.WantText(t, discord.taken()[0]+slack.taken()[0], "reckon: 2 alerts (divergence 2)",
		"false-negative: (at)everyone '''‹!channel› (e1 in")
	harness.WantText(t, w.Events("0", "verdict")[0].Data, `"verdict":"false-negative"`, `"evidence":[{`)
	w.Stop()

	w = b.Watch(append(flags, "--max-age", "1s", "--alert-on-start", "--digest", "0s")...)
	r.await(t, "silent", filepath.Base(record))
	b.proxy.Down()
	r.await(t, "down", "the endpoint")
	own := b.purchase(true)
	testkit.Append(t, record, stage.Line{
		ID: "t1", Status: "success", Agent: b.agent.Address, TxHash: b.sandwiched(own),
	}, stage.Line{ID: "odd", Status: "perhaps"})
	r.await(t, "problem", "cannot be read")
	b.proxy.Set(testkit.Faults{})
	r.await(t, "recovered", "the endpoint")
	r.await(t, "investigating", "")
	if a := r.await(t, "loss", "sandwich on dev: $"); a.TxHash != own.Hash() || a.Cause != "sandwich" {
		t.Errorf("the alert is %+v", a)
	}
	w.Idle()
	w.Stop()
	divergences := slices.DeleteFunc(r.alerts(), func(a sentAlert) bool { return a.Kind != "divergence" })
	if len(divergences) != 2 {
		t.Errorf("a restart repeats alerts: %+v", divergences)
	}
}

func TestAWatchersPlaceSurvivesRestartsAndReorgs(t *testing.T) {
	t.Parallel()
	b, r := newVenue(t), newReceiver(t, nil)
	before := b.sandwiched(b.purchase(false))
	b.Mine()
	flags := []string{b.agent.Address.Hex(), "--webhook", r.url}
	w := b.WatchUnderNohup(flags...)
	w.AwaitLog(`"msg":"watching"`)
	testkit.Must(t, w.Cmd.Process.Signal(syscall.SIGHUP))

	// The trade is harmless in one block, and sandwiched in the block that replaces it.
	own := b.purchase(false)
	b.Mine(own)
	harness.WantText(t, w.Report(own.Hash()), `"cause":"normal-variance"`)
	b.node.Fork(1)
	b.Mine()
	b.sandwiched(own)
	r.await(t, "loss", "sandwich")
	for range 20 {
		b.Mine()
	}
	testkit.Eventually(t, "it lets go of what is final", func() bool {
		_, text := w.Ask("/metrics", "")
		return strings.Contains(text, `reckon_executions{verdict="observed"} 0`)
	})
	w.Stop()

	// Meanwhile another process sweeps the same wallet, and the trade becomes final.
	missed := b.sandwiched(b.purchase(true))
	for range 20 {
		b.Mine()
	}
	b.Exits(0, "check", b.agent.Address.Hex())
	w = b.Watch(flags...)
	harness.WantText(t, w.Report(missed), `"cause":"sandwich"`)
	w.Idle()
	losses := slices.DeleteFunc(r.alerts(),
		func(a sentAlert) bool { return a.Kind == "risk" }) // the sponsored trade delegates
	w.Wants(404, "/investigations/"+before.Hex(), "")
	if len(losses) != 2 {
		t.Errorf("the alerts are %+v", r.alerts())
	}
	if !signal.Ignored(syscall.SIGHUP) { // the tests may be under nohup themselves
		testkit.Must(t, w.Cmd.Process.Signal(syscall.SIGHUP))
		w.AwaitLog(`"msg":"stopped"`)
	}
}

func TestAWorkflowDeliversATransactionBack(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	var keys [2]atomic.Value
	var tries atomic.Int32
	keeperHub := newReceiver(t, func(out http.ResponseWriter, r *http.Request) bool {
		n := tries.Add(1)
		keys[min(n-1, 1)].Store(r.Header.Get("Idempotency-Key"))
		refused := n == 1 || r.URL.Path != "/api/workflows/w1/webhook" ||
			r.Header.Get("Authorization") != "Bearer wfb_secret"
		if refused {
			http.Error(out, `{"error":"disabled"}`, http.StatusGone)
		}
		return refused
	})
	w := b.With("KH_WEBHOOK_KEY=wfb_secret").Watch("--agent", b.agent.Address.Hex(), "--keeperhub-workflow", "w1",
		"--url", keeperHub.url)
	w.AwaitLog(`"msg":"watching"`)
	payment := b.Must(b.agent, stage.Transfer(b.Token, b.Stranger, 1))
	w.AwaitLog("the workflow is disabled")
	testkit.Eventually(t, "the workflow is triggered", func() bool { return len(keeperHub.taken()) > 0 })
	w.Wants(202, "/webhook/investigate", keeperHub.taken()[0], payment.Hex())
	w.Report(payment)
	w.Idle()
	if len(keeperHub.taken()) != 1 || keys[0].Load() != keys[1].Load() || strings.Contains(w.Logged(), "wfb_secret") {
		t.Errorf("it was triggered with %v, under the keys %v", keeperHub.taken(), keys)
	}
}

func TestAConsoleShowsTheWatchersWork(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	w := b.Watch("--agent", b.agent.Address.Hex())
	w.AwaitLog(`"msg":"watching"`)
	b.Mine()
	own := testkit.NewProxy(t, b.Node.URL())
	term := b.Console(120, 40, "--rpc", own.URL)
	term.Await("watcher on", "blocks 1 to")
	term.Press("s")
	term.Await("it watches")
	term.Press("2")
	term.Await("Losses")
	time.Sleep(time.Second) // it investigates the wallet's past, which is not the watcher's
	term.Press("1")
	own.Counts()

	// The watcher's evidence and its replay come through the store.
	w.Report(b.sandwiched(b.purchase(true)))
	term.Press("2")
	term.Await("lost by 1 of", "sandwich")
	counts := own.Counts()
	t.Log("the console's own calls:", counts)
	if counts["eth_getStorageAt"]+counts["eth_getBlockByHash"] > 0 {
		t.Error("the console replayed the trade again")
	}
	w.Stop()
	b.sandwiched(b.purchase(false))
	term.Await("lost by 2 of")
	term.Quit()
}
