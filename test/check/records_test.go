package check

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
	"github.com/reckon/reckon/test/harness"
)

func verdictsOf(r harness.Report) string {
	var list []string
	for _, e := range r.Executions {
		list = append(list, e.Verdict+" "+e.TxHash)
	}
	return strings.Join(list, "\n")
}

func TestExportsOpenAgainWithTheSameVerdicts(t *testing.T) {
	t.Parallel()
	record, url := harness.StartDemo(t)
	o := harness.NewOperator(t)
	// A second record reuses an id, and has text that a spreadsheet or a renderer would act on.
	other := o.File("other.jsonl",
		`{"id":"e1","status":"success","action":"=cmd|' /C calc'!A0;@SUM(1)","error":"\t-1\n|x|"}
{"id":"12345678901234567890","status":"failure","action":"[click](https://evil.test) @all <img src=x> `+"`a`"+
			` \\| www.evil.test"}`)
	original := o.Report("check", record, other, "--sweep", "--rpc", url)
	for _, name := range []string{"out.json", "out.jsonl", "out.csv", "out.md"} {
		o.Exits(0, "export", record, other, "--sweep", "--rpc", url, "--out", name)
		again := harness.NewOperator(t).Check(filepath.Join(o.Home, name), url)
		if verdictsOf(again) != verdictsOf(original) || len(again.Rejected) > 0 || len(again.Overpaid) != 1 {
			t.Errorf("%s gives %v\n%s\nwant\n%s", name, again.Rejected, verdictsOf(again), verdictsOf(original))
		}
		for i, id := range []string{"e1 (3)", "12345678901234567890"} {
			got, want := again.ByID(t, id).Action, original.Executions[len(original.Executions)-2+i].Action
			if got != want {
				t.Errorf("%s turns %q into %q", name, want, got)
			}
		}
	}
	harness.WantText(t, o.Exits(2, "export", record, "--out", "out.csv"), "out.csv exists")

	file, err := os.Open(filepath.Join(o.Home, "out.csv"))
	testkit.Must(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	testkit.Must(t, err)
	for _, row := range rows {
		for cell := range strings.SplitSeq(strings.Join(row, ";"), ";") {
			cell = strings.TrimSpace(cell)
			if cell != "" &&
				(strings.ContainsAny(cell[:1], "=+-@") || (len(cell) > 15 && strings.Trim(cell, "0123456789") == "")) {
				t.Errorf("a spreadsheet would run or round %q", cell)
			}
		}
	}
	text, err := os.ReadFile(filepath.Join(o.Home, "out.md"))
	testkit.Must(t, err)
	harness.WantText(t, string(text), "| `` [click](https://evil.test) @all <img src=x> `a` \\\\| www.evil.test `` |")
}

func TestAMarkdownExportLinksToTheExplorer(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 84532)
	agent, o := w.Wallet("agent"), harness.NewOperator(t).With("RECKON_RPC="+w.Node.URL())
	paid := w.Must(agent, stage.Transfer(w.Token, w.Stranger, 1))
	reverted := w.Send(agent, stage.Transfer(w.Token, w.Stranger, 2*stage.Holdings))
	log := o.Piping(paid.Hex()+"\n"+reverted.Hex()).Exits(0, "export", "--format", "md", "--agent", agent.Address.Hex())
	harness.WantText(t, log, fmt.Sprintf("| [%s…%s](https://sepolia.basescan.org/tx/%s) | confirmed |", paid.Hex()[:6],
		paid.Hex()[62:], paid.Hex()))
	o.Piping(log).Report("check", "-").Want(t, paid.Hex()[:18], "confirmed", reverted.Hex()[:18], "false-positive")
}

func TestARoundedAmountIsNoContradiction(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	agent, payee := w.Wallet("agent"), stage.NewWallet("payee").Address
	hash := w.Must(agent, stage.Call{To: payee, Value: 1234567890123456789})
	float, _ := new(big.Float).SetFloat64(1234567890123456789).Int(nil)
	for amount, want := range map[string]string{
		"1234567890123456789": "confirmed", "1234567890123456788": "contradicted",
		"1234567890000000000": "contradicted",
		"1234567890123450000": "unverifiable", "1234567890123460000": "unverifiable",
		"1234567890123456800": "unverifiable", float.String(): "unverifiable",
	} {
		e := harness.NewOperator(t).Piping(fmt.Sprintf("id,status,hash,kind,to,value\na,ok,%s,native.transfer,%s,%s",
			hash, payee, amount)).Check("-", w.Node.URL()).ByID(t, "a")
		if e.Verdict != want || strings.Contains(e.Reason,
			"the amount on line 2 is what a spreadsheet or a float rounds") != (want == "unverifiable") {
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
		return testkit.KeeperHubRun{ID: id, Status: status, Started: w.Clock, Fields: testkit.Object{
			"type": "transfer", "network": "1337", "transactionHash": hash,
		}}
	}
	paid := sponsored("paid", "completed", 1)
	invented := sponsored("invented", "completed", 4)
	invented.Fields["transactionHash"], invented.Fields["receipts"] = harness.MadeUp("x"), []testkit.Object{
		{"hash": harness.MadeUp("x"), "verified": true, "receiptStatus": "success"},
	}
	hub.Define("typeless", time.Time{}, "pay=")
	hub.Define("read", time.Time{}, "look=web3/check-balance")
	hub.Put(paid, sponsored("landed", "failed", 2), sponsored("unread", "unconfirmed", 3), invented,
		testkit.KeeperHubRun{
			ID: "idle", Workflow: "typeless", Status: "success", Started: w.Clock, Trace: []string{"trigger"},
		},
		testkit.KeeperHubRun{
			ID: "looked", Workflow: "read", Status: "success", Started: w.Clock, Trace: []string{"trigger", "look"},
		})

	o := harness.NewOperator(t).With("KH_API_KEY="+testkit.KeeperHubKey, "RECKON_RPC="+w.Node.URL())
	harness.WantText(t, o.Exits(0, "import", "keeperhub", "runs.jsonl", "--url", hub.URL),
		"imported 6 runs in 6 lines; 1 may still change")
	harness.WantText(t, o.Exits(3, "import", "keeperhub", "--id", "typo,paid", "--url", hub.URL),
		`neither status route knows "typo"`, `{"id":"paid"`)
	for _, args := range [][]string{{"runs.jsonl"}, {"--keeperhub", "--url", hub.URL}} {
		o.Report(append([]string{"check"}, args...)...).Want(t,
			"paid", "confirmed", "landed", "false-negative", "unread", "confirmed", "invented", "phantom", "idle",
			"phantom", "looked", "unverifiable")
	}

	term := o.Console(120, 40, "--keeperhub", "--url", hub.URL)
	term.Await("keeperhub-", "▲ false-negative", "▲ unreported")
	hub.Put(sponsored("live", "completed", 2*stage.Holdings))
	term.Await("▲ false-positive")
	if strings.Contains(term.Quit(), testkit.KeeperHubKey) {
		t.Error("the key was drawn")
	}
}

func TestTheConsoleReadsAPipeAndWaitsForAFile(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	o := harness.NewOperator(t).With("RECKON_RPC=" + w.Node.URL())
	hash := w.Must(stage.Deployer, stage.Call{To: stage.Rival.Address, Value: 1})
	cmd := o.Command()
	cmd.Path, cmd.Args = "/bin/sh", []string{"sh", "-c", `echo "$1" | "$0" - later.csv`, cmd.Path, hash.Hex()}
	term := o.Attach(100, 30, cmd)
	term.Await("● confirmed", "later.csv, which does not exist yet")
	o.File("later.csv", "id;status\nlate;done\n")
	term.Await("▲ phantom")
	term.Quit()
}
