package test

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
)

func TestASandwichOnTheDemosChainBecomesOneAlert(t *testing.T) {
	t.Parallel()
	o, r := newOperator(t), newReceiver(t, nil)
	var demo struct{ RPC, Agent string }
	testkit.Must(t, json.Unmarshal([]byte(testkit.Serve(t, o.command("demo", "--serve", "demo", "--json"), "rpc")), &demo))
	w := o.watch("--agent", demo.Agent, "--rpc", demo.RPC, "--webhook", r.url)
	a := r.await(t, "loss", "sandwich")
	wantText(t, w.report(a.TxHash), `"cause":"sandwich"`, `"replayVerified":true`)
	w.awaitLog(`"cause":"normal-variance"`) // the sale that follows
	w.idle()
	if w.stop(); len(r.alerts()) != 1 {
		t.Errorf("the alerts are %+v", r.alerts())
	}
}

func TestWatchersRoutes(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	victim, payment := b.sandwiched(b.purchase(false)), b.Must(b.agent, stage.Transfer(b.Token, b.Stranger, 1))
	b.proxy.Down()
	w := b.watch("--grace", "1s")
	for _, path := range []string{"/events", "/metrics", "/investigations/" + victim.Hex(), "/webhook/investigate", "/other"} {
		for _, header := range []string{"", "Bearer", "Bearer " + watchToken + "x", "Basic " + watchToken} {
			if status, _ := w.ask(path, "", "Authorization", header); status != http.StatusUnauthorized {
				t.Errorf("%s with %q gives %d", path, header, status)
			}
		}
	}
	testkit.Eventually(t, "it admits the outage", func() bool {
		_, reply := w.ask("/healthz", "", "Authorization", "")
		return strings.Contains(reply, `"degraded"`)
	})
	for body, want := range map[string]string{"[]": "one JSON object", "{}": "64 hex digits", `{"tx_hash":"0x12"}`: "64 hex digits", strings.Replace(jobFor(victim), "}", `,"chain_id":[]}`, 1): "chain_id"} {
		w.wants(400, "/webhook/investigate", body, want)
	}
	w.wants(413, "/webhook/investigate", strings.Repeat(" ", 17<<10))
	w.wants(400, "/investigations/0x12", "")
	w.wants(400, "/events?after=x", "")
	w.wants(404, "/investigations/"+victim.Hex(), "", "post it to")
	for range 2 {
		w.wants(202, "/webhook/investigate", jobFor(victim), `"status":"queued"`)
	}
	w.wants(202, "/investigations/"+victim.Hex(), "", `"status":"queued"`)
	wantText(t, b.exits(2, "watch", "--agent", b.agent.Address.Hex()), "another reckon watch is running")
	w.kill()

	b.proxy.Set(testkit.Faults{})
	w = b.watch("--grace", "1s")
	if served, printed := w.report(victim), b.operator.with("RECKON_HOME="+t.TempDir()).exits(0, "investigate", victim.Hex(), "--json"); !sameJSON(served, printed) {
		t.Errorf("it serves\n%s\nand investigate prints\n%s", served, printed)
	}
	w.wants(202, "/webhook/investigate", jobFor(victim), `"status":"done"`)
	all := w.events("0", "alert")
	var kinds []string
	for _, e := range all {
		kinds = append(kinds, e.kind)
	}
	if got := strings.Join(slices.Compact(kinds), " "); got != "started step investigation alert" || !slices.Equal(w.events(all[2].id, "alert"), all[3:]) {
		t.Errorf("the events are %s, and resume as %v", got, w.events(all[2].id, "alert"))
	}
	wantText(t, w.events("99999", "gap")[0].data, "another store")

	w.wants(202, "/webhook/investigate", jobFor(payment))
	wantText(t, w.report(payment), `"cause":"not-a-trade"`)
	w.wants(202, "/webhook/investigate", jobFor(madeUp("x")))
	wantText(t, fmt.Sprint(w.events(all[len(all)-1].id, "failed")), "does not know the transaction")
	w.idle()
	w.wants(422, "/investigations/"+madeUp("x").Hex(), "", `"status":"failed"`)
	w.wants(200, "/metrics", "", `reckon_jobs_total{state="done"} 2`, `reckon_alerts_total{kind="loss"} 1`, "reckon_endpoint_up{", "process_resident_memory_bytes")
	wantText(t, b.exits(0, "watch", "--status"), "running since")

	stream, err := w.open("/events", "")
	testkit.Must(t, err)
	defer stream.Body.Close()
	w.stop()
	wantText(t, b.exits(3, "watch", "--status", "--json"), `"running":false`, `"stopped":true`)
}

func sameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && fmt.Sprint(x) == fmt.Sprint(y)
}

func TestAWatcherThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	o := newOperator(t).with("RECKON_RPC=" + closedPort(t))
	watch := []string{"watch", "--agent", common.Address{1}.Hex()}
	wantText(t, o.exits(2, "watch"), "nothing to watch")
	wantText(t, o.exits(3, "watch", "--status"), "none has run")
	w := o.watch("typo.jsonl")
	testkit.Eventually(t, "it admits that the record is missing", func() bool {
		out, _, code := o.run("watch", "--status", "--json")
		return code == 3 && strings.Contains(out, "typo.jsonl does not exist")
	})
	w.stop()
	wantText(t, o.exits(2, append(watch, "--listen", ":0")...), "needs RECKON_WEBHOOK_TOKEN")
	wantText(t, o.with("RECKON_SLACK_URL=hooks.test/x").exits(2, watch...), "RECKON_SLACK_URL: give a whole URL")
	trigger := append(watch, "--keeperhub-workflow", "w1", "--url", closedPort(t))
	wantText(t, o.exits(2, trigger...), "set KH_WEBHOOK_KEY")
	for _, variable := range []string{"KH_WEBHOOK_KEY", "KH_API_KEY"} {
		if out := o.with(variable+"="+testkit.KeeperHubKey).exits(2, trigger...); !strings.Contains(out, "that is a kh_ key") || !strings.Contains(out, "wfb_") || strings.Contains(out, "secret") {
			t.Errorf("with a kh_ key in %s: %s", variable, out)
		}
	}
}

func TestAWatchedRecordAlertsOnceOnEachThing(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	lie := func(id, action string) stage.Line {
		return stage.Line{ID: id, Status: "failure", Action: action, Agent: b.agent.Address, TxHash: b.Must(b.agent, stage.Transfer(b.Token, b.Stranger, 1))}
	}
	record := testkit.Record(t, lie("seen", "pay"), lie("e1", "@everyone ```<!channel>"), lie("e2", "pay"))
	b.exits(0, "ack", record, "seen", "--note", "refunded")
	r, discord, slack := newReceiver(t, nil), newReceiver(t, nil), newReceiver(t, nil)
	flags := []string{record, "--webhook", r.url, "--discord", discord.url, "--slack", slack.url, "--down-after", "300ms", "--digest", "1s"}
	w := b.watch(flags...)
	r.await(t, "divergence", "e2")
	if w.idle(); len(r.alerts()) != 2 || len(discord.taken()) != 1 || len(slack.taken()) != 1 {
		t.Fatalf("the first digest is %v, %v", r.alerts(), discord.taken())
	}
	wantText(t, discord.taken()[0]+slack.taken()[0], "reckon: 2 alerts (divergence 2)", "false-negative: (at)everyone '''‹!channel› (e1 in")
	wantText(t, w.events("0", "verdict")[0].data, `"verdict":"false-negative"`, `"evidence":[{`)
	w.stop()

	w = b.watch(append(flags, "--max-age", "1s", "--alert-on-start", "--digest", "0s")...)
	r.await(t, "silent", filepath.Base(record))
	b.proxy.Down()
	r.await(t, "down", "the endpoint")
	own := b.purchase(true)
	testkit.Append(t, record, stage.Line{ID: "t1", Status: "success", Agent: b.agent.Address, TxHash: b.sandwiched(own)}, stage.Line{ID: "odd", Status: "perhaps"})
	r.await(t, "problem", "cannot be read")
	b.proxy.Set(testkit.Faults{})
	r.await(t, "recovered", "the endpoint")
	r.await(t, "investigating", "")
	if a := r.await(t, "loss", "sandwich on dev: $"); a.TxHash != own.Hash() || a.Cause != "sandwich" {
		t.Errorf("the alert is %+v", a)
	}
	w.idle()
	w.stop()
	if divergences := slices.DeleteFunc(r.alerts(), func(a sentAlert) bool { return a.Kind != "divergence" }); len(divergences) != 2 {
		t.Errorf("a restart repeats alerts: %+v", divergences)
	}
}

func TestAWatchersPlaceSurvivesRestartsAndReorgs(t *testing.T) {
	t.Parallel()
	b, r := newVenue(t), newReceiver(t, nil)
	before := b.sandwiched(b.purchase(false))
	b.Mine()
	flags := []string{b.agent.Address.Hex(), "--webhook", r.url}
	w := b.watchUnderNohup(flags...)
	w.awaitLog(`"msg":"watching"`)
	testkit.Must(t, w.cmd.Process.Signal(syscall.SIGHUP))

	// The trade is harmless in one block, and sandwiched in the block that replaces it.
	own := b.purchase(false)
	b.Mine(own)
	wantText(t, w.report(own.Hash()), `"cause":"normal-variance"`)
	b.node.Fork(1)
	b.Mine()
	b.sandwiched(own)
	r.await(t, "loss", "sandwich")
	for range 20 {
		b.Mine()
	}
	testkit.Eventually(t, "it lets go of what is final", func() bool {
		_, text := w.ask("/metrics", "")
		return strings.Contains(text, `reckon_executions{verdict="observed"} 0`)
	})
	w.stop()

	// Meanwhile another process sweeps the same wallet, and the trade becomes final.
	missed := b.sandwiched(b.purchase(true))
	for range 20 {
		b.Mine()
	}
	b.exits(0, "check", b.agent.Address.Hex())
	w = b.watch(flags...)
	wantText(t, w.report(missed), `"cause":"sandwich"`)
	w.idle()
	if w.wants(404, "/investigations/"+before.Hex(), ""); len(r.alerts()) != 2 {
		t.Errorf("the alerts are %+v", r.alerts())
	}
	if !signal.Ignored(syscall.SIGHUP) { // the tests may be under nohup themselves
		testkit.Must(t, w.cmd.Process.Signal(syscall.SIGHUP))
		w.awaitLog(`"msg":"stopped"`)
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
		refused := n == 1 || r.URL.Path != "/api/workflows/w1/webhook" || r.Header.Get("Authorization") != "Bearer wfb_secret"
		if refused {
			http.Error(out, `{"error":"disabled"}`, http.StatusGone)
		}
		return refused
	})
	w := b.with("KH_WEBHOOK_KEY=wfb_secret").watch("--agent", b.agent.Address.Hex(), "--keeperhub-workflow", "w1", "--url", keeperHub.url)
	w.awaitLog(`"msg":"watching"`)
	payment := b.Must(b.agent, stage.Transfer(b.Token, b.Stranger, 1))
	w.awaitLog("the workflow is disabled")
	testkit.Eventually(t, "the workflow is triggered", func() bool { return len(keeperHub.taken()) > 0 })
	w.wants(202, "/webhook/investigate", keeperHub.taken()[0], payment.Hex())
	w.report(payment)
	if w.idle(); len(keeperHub.taken()) != 1 || keys[0].Load() != keys[1].Load() || strings.Contains(w.logged(), "wfb_secret") {
		t.Errorf("it was triggered with %v, under the keys %v", keeperHub.taken(), keys)
	}
}

func TestAConsoleShowsTheWatchersWorkAndDoesNotRepeatIt(t *testing.T) {
	t.Parallel()
	b := newVenue(t)
	w := b.watch("--agent", b.agent.Address.Hex())
	w.awaitLog(`"msg":"watching"`)
	b.Mine()
	own := testkit.NewProxy(t, b.Node.URL())
	term := b.console(120, 40, "--rpc", own.URL)
	term.await("watcher on", "blocks 1 to")
	term.press("s")
	term.await("does not repeat its work")
	term.press("2")
	term.await("Losses")
	time.Sleep(time.Second) // it investigates the wallet's past, which is not the watcher's
	own.Counts()

	b.sandwiched(b.purchase(true))
	term.await("lost by 1 of", "sandwich")
	for method := range own.Counts() {
		if !slices.Contains([]string{"eth_chainId", "eth_getBlockByNumber"}, method) {
			t.Errorf("the console called %s", method)
		}
	}
	w.stop()
	b.sandwiched(b.purchase(false))
	term.await("lost by 2 of")
	term.quit()
}
