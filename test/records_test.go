package test

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
)

func verdictsOf(r report) string {
	var list []string
	for _, e := range r.Executions {
		list = append(list, e.Verdict+" "+e.TxHash)
	}
	return strings.Join(list, "\n")
}

func TestExportsOpenAgainWithTheSameVerdicts(t *testing.T) {
	t.Parallel()
	record, url := startDemo(t)
	o := newOperator(t)
	// A second record reuses an id, and has text that a spreadsheet or a renderer would act on.
	other := o.file("other.jsonl", `{"id":"e1","status":"success","action":"=cmd|' /C calc'!A0;@SUM(1)","error":"\t-1\n|x|"}
{"id":"12345678901234567890","status":"failure","action":"[click](https://evil.test) @all <img src=x> `+"`a`"+` \\| www.evil.test"}`)
	original := o.report("check", record, other, "--sweep", "--rpc", url)
	for _, name := range []string{"out.json", "out.jsonl", "out.csv", "out.md"} {
		o.exits(0, "export", record, other, "--sweep", "--rpc", url, "--out", name)
		again := newOperator(t).check(filepath.Join(o.home, name), url)
		if verdictsOf(again) != verdictsOf(original) || len(again.Rejected) > 0 || len(again.Overpaid) != 1 {
			t.Errorf("%s gives %v\n%s\nwant\n%s", name, again.Rejected, verdictsOf(again), verdictsOf(original))
		}
		for i, id := range []string{"e1 (3)", "12345678901234567890"} {
			if got, want := again.byID(t, id).Action, original.Executions[len(original.Executions)-2+i].Action; got != want {
				t.Errorf("%s turns %q into %q", name, want, got)
			}
		}
	}
	wantText(t, o.exits(2, "export", record, "--out", "out.csv"), "out.csv exists")

	file, err := os.Open(filepath.Join(o.home, "out.csv"))
	testkit.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testkit.Must(t, err)
	for _, row := range rows {
		for cell := range strings.SplitSeq(strings.Join(row, ";"), ";") {
			if cell = strings.TrimSpace(cell); cell != "" && (strings.ContainsAny(cell[:1], "=+-@") || (len(cell) > 15 && strings.Trim(cell, "0123456789") == "")) {
				t.Errorf("a spreadsheet would run or round %q", cell)
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(o.home, "out.md"))
	testkit.Must(t, err)
	wantText(t, string(text), "| `` [click](https://evil.test) @all <img src=x> `a` \\\\| www.evil.test `` |")
}

func TestAMarkdownExportLinksToTheExplorer(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 84532)
	agent, o := w.Wallet("agent"), newOperator(t).with("RECKON_RPC="+w.Node.URL())
	paid, reverted := w.Must(agent, stage.Transfer(w.Token, w.Stranger, 1)), w.Send(agent, stage.Transfer(w.Token, w.Stranger, 2*stage.Holdings))
	log := o.piping(paid.Hex()+"\n"+reverted.Hex()).exits(0, "export", "--format", "md", "--agent", agent.Address.Hex())
	wantText(t, log, fmt.Sprintf("| [%s…%s](https://sepolia.basescan.org/tx/%s) | confirmed |", paid.Hex()[:6], paid.Hex()[62:], paid.Hex()))
	o.piping(log).report("check", "-").want(t, paid.Hex()[:18], "confirmed", reverted.Hex()[:18], "false-positive")
}

func TestARoundedAmountIsNoContradiction(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent, payee := w.Wallet("agent"), stage.NewWallet("payee").Address
	hash := w.Must(agent, stage.Call{To: payee, Value: 1234567890123456789})
	float, _ := new(big.Float).SetFloat64(1234567890123456789).Int(nil)
	for amount, want := range map[string]string{
		"1234567890123456789": "confirmed", "1234567890123456788": "contradicted", "1234567890000000000": "contradicted",
		"1234567890123450000": "unverifiable", "1234567890123460000": "unverifiable", "1234567890123456800": "unverifiable", float.String(): "unverifiable",
	} {
		e := newOperator(t).piping(fmt.Sprintf("id,status,hash,kind,to,value\na,ok,%s,native.transfer,%s,%s", hash, payee, amount)).check("-", w.Node.URL()).byID(t, "a")
		if e.Verdict != want || strings.Contains(e.Reason, "the amount on line 2 is what a spreadsheet or a float rounds") != (want == "unverifiable") {
			t.Errorf("%s is %s, want %s: %s", amount, e.Verdict, want, e.Reason)
		}
	}
}

func TestKeeperHubAgainstTheChain(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent := w.Wallet("agent")
	hub := testkit.NewKeeperHub(t, agent.Address.Hex(), time.Now)
	sponsored := func(id, status string, amount uint64) testkit.KeeperHubRun {
		hash := w.Send(stage.Relayer, w.Sponsored(agent, stage.Transfer(w.Token, w.Stranger, amount)))
		return testkit.KeeperHubRun{ID: id, Status: status, Started: w.Clock, Fields: testkit.Object{"type": "transfer", "network": "1337", "transactionHash": hash}}
	}
	paid := sponsored("paid", "completed", 1)
	invented := sponsored("invented", "completed", 4)
	invented.Fields["transactionHash"], invented.Fields["receipts"] = madeUp("x"), []testkit.Object{{"hash": madeUp("x"), "verified": true, "receiptStatus": "success"}}
	hub.Define("typeless", time.Time{}, "pay=")
	hub.Define("read", time.Time{}, "look=web3/check-balance")
	hub.Put(paid, sponsored("landed", "failed", 2), sponsored("unread", "unconfirmed", 3), invented,
		testkit.KeeperHubRun{ID: "idle", Workflow: "typeless", Status: "success", Started: w.Clock, Trace: []string{"trigger"}},
		testkit.KeeperHubRun{ID: "looked", Workflow: "read", Status: "success", Started: w.Clock, Trace: []string{"trigger", "look"}})

	o := newOperator(t).with("KH_API_KEY="+testkit.KeeperHubKey, "RECKON_RPC="+w.Node.URL())
	wantText(t, o.exits(0, "import", "keeperhub", "runs.jsonl", "--url", hub.URL), "imported 6 runs in 6 lines; 1 may still change")
	wantText(t, o.exits(3, "import", "keeperhub", "--id", "typo,paid", "--url", hub.URL), `neither status route knows "typo"`, `{"id":"paid"`)
	for _, args := range [][]string{{"runs.jsonl"}, {"--keeperhub", "--url", hub.URL}} {
		o.report(append([]string{"check"}, args...)...).want(t,
			"paid", "confirmed", "landed", "false-negative", "unread", "confirmed", "invented", "phantom", "idle", "phantom", "looked", "unverifiable")
	}

	term := o.console(120, 40, "--keeperhub", "--url", hub.URL)
	term.await("keeperhub-", "▲ false-negative", "▲ unreported")
	hub.Put(sponsored("live", "completed", 2*stage.Holdings))
	term.await("▲ false-positive")
	if strings.Contains(term.quit(), testkit.KeeperHubKey) {
		t.Error("the key was drawn")
	}
}

func TestTheConsoleReadsAPipeAndWaitsForAFile(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	o, hash := newOperator(t).with("RECKON_RPC="+w.Node.URL()), w.Must(stage.Deployer, stage.Call{To: stage.Rival.Address, Value: 1})
	cmd := o.command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `echo "$1" | "$0" - later.csv`, cmd.Path, hash.Hex()}
	term := o.attach(100, 30, cmd)
	term.await("● confirmed", "later.csv, which does not exist yet")
	o.file("later.csv", "id;status\nlate;done\n")
	term.await("▲ phantom")
	term.quit()
}
