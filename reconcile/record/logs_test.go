package record

import (
	"fmt"
	"strings"
	"testing"
)

// A reading is a text and its gist, without the notes that nearly every log has.
type reading struct{ text, want string }

func (c reading) check(t *testing.T, rules ...string) {
	t.Helper()
	r, err := parse(names.Replace(c.text), Options{Map: rules})
	var parts []string
	for part := range strings.SplitSeq(gist(r, err), "; ") {
		if !strings.Contains(part, "are passed over") && !strings.Contains(part, "name no zone") {
			parts = append(parts, part)
		}
	}
	wantGist(t, c.text, strings.Join(parts, "; "), c.want)
}

func checkAll(t *testing.T, readings []reading) {
	t.Helper()
	for _, c := range readings {
		c.check(t)
	}
}

const assumed = "note: a hash with no status or outcome…"

// syntaxes write a line from its level, its message, and one field.
var syntaxes = map[string]string{
	"pino":           `{"level":%[5]d,"time":1796117400000,"pid":7,"hostname":"h","%[3]s":"%[4]s","msg":"%[2]s"}`,
	"winston":        `{"level":"%[1]s","message":"%[2]s","timestamp":"2026-12-01T09:30:00.000Z","%[3]s":"%[4]s"}`,
	"winston simple": `2026-12-01T09:30:00Z %[1]s: %[2]s {"%[3]s":"%[4]s"}`,
	"coloured":       "\x1b[2m2026-12-01T09:30:00Z\x1b[0m \x1b[32m%[1]s\x1b[39m: %[2]s %[3]s=%[4]s",
	"structlog":      `{"event": "%[2]s", "%[3]s": "%[4]s", "timestamp": "2026-12-01T09:30:00Z"}`,
	"zap":            `{"level":"%[1]s","ts":1796117400.0,"caller":"bot/pay.go:4","msg":"%[2]s","%[3]s":"%[4]s"}`,
	"zap console":    "2026-12-01T10:30:00.000+0100\t%[6]s\tbot/pay.go:4\t%[2]s\t{\"%[3]s\": \"%[4]s\"}",
	"nested":         `{"level":"%[1]s","message":"%[2]s","time":1796117400,"meta":{"%[3]s":"%[4]s","tags":["a"]}}`,
	"logfmt":         `time=2026-12-01T09:30:00.000Z level=%[6]s msg="%[2]s" %[3]s=%[4]s`,
	"Python":         `2026-12-01 09:30:00,000 - bot.pay - %[6]s - %[2]s, %[3]s: %[4]s`,
	"loguru":         `2026-12-01 09:30:00.000 | %[6]s    | __main__:pay:41 - %[2]s (%[3]s %[4]s)`,
	"Go's log":       `2026/12/01 09:30:00 %[6]s %[2]s %[3]s=%[4]s`,
	"brackets":       `[2026-12-01T09:30:00Z] [%[1]s] %[2]s | %[3]s: %[4]s`,
	"journalctl":     `Dec 01 09:30:00 host node[41]: {"level":%[5]d,"time":1796117400000,"%[3]s":"%[4]s","msg":"%[2]s"}`,
	"docker logs -t": `2026-12-01T09:30:00.000000000Z {"level":"%[1]s","time":1796117400,"%[3]s":"%[4]s","msg":"%[2]s"}`,
	"docker compose": `bot-1  | 2026-12-01T09:30:00Z %[6]s %[2]s %[3]s=%[4]s`,
	"Docker's file":  `{"log":"2026-12-01T09:30:00Z %[6]s %[2]s %[3]s=%[4]s\n","stream":"stdout"}`,
	"a diary":        "## 2026-12-01\n- 09:30 UTC %[2]s, %[3]s `%[4]s`",
}

// story is what a bot logs in a syntax.
func story(syntax string) string {
	var text strings.Builder
	for _, event := range [][4]string{
		{"info", "bot started", "wallet", "$X"},
		{"info", "connected", "chainId", "8453"},
		{"debug", "signer loaded", "privateKey", "$K"},
		{"info", "price feed ok", "status", "200"},
		{"info", "payment sent", "txHash", "$A"},
		{"info", "payment sent", "txHash", "$B"},
		{"warn", "timed out waiting for receipt", "txHash", "$A"},
		{"info", "heartbeat", "status", "ok"},
		{"info", "new head", "blockHash", "0x" + strings.Repeat("b1", 32)},
		{"info", "payment confirmed", "txHash", "$A"},
		{"error", "payment was not successful", "txHash", "$B"},
		{"info", "payment sent", "txHash", "$C"},
		{"error", "price feed failed", "status", "503"},
	} {
		level := event[0]
		number := map[string]int{"debug": 20, "info": 30, "warn": 40, "error": 50}[level]
		fmt.Fprintf(&text, syntax+"\n", level, event[1], event[2], event[3], number, strings.ToUpper(level))
	}
	return text.String()
}

const storyGist = "success a on 8453 by ee at 12-01 09:30:00; failure b on 8453 by ee at 12-01 09:30:00; " +
	"pending c on 8453 by ee at 12-01 09:30:00"

func TestOneStoryInEverySyntax(t *testing.T) {
	for _, syntax := range syntaxes {
		reading{story(syntax), storyGist}.check(t)
		reading{"> bot@1.0.0 start\r\n\r\n" + strings.ReplaceAll(story(syntax), "\n", "\r\n"), storyGist}.check(t)
	}
}

func TestOutcomesInWords(t *testing.T) {
	for want, messages := range map[string][]string{
		"success": {
			"Transaction confirmed: $A", "✅ tx $A mined in block 7", "swap succeeded after 2 failed attempts tx=$A",
			"tx $A timed out, then confirmed", "tx $A confirmed with no errors", "tx $A did not revert, success",
			"Transaction mined in block 7: $A", "receipt tx=$A status=1", "$A confirmed", "Paid 5 USDC, tx $A",
			"confirmed tx=$A failed=0 error=<nil> timeout=30s", "tx $A confirmed, but failed to notify",
			"Transaction successful! Hash: $a", "tx $A confirmed after timeout", "private tx confirmed: $A",
		},
		"failure": {
			"Transaction $A was not successful", "tx $A wasn’t confirmed", "tx $A did not succeed", "❌ swap $A",
			"giving up on receipt for tx $A", "gave up waiting for tx $A", "tx $A mined but reverted",
			"no receipt for tx $A after 120s",
			"Timed out while waiting for transaction with hash '$A' to be confirmed.",
			"Transaction HexBytes('$A') is not in the chain after 120 seconds", "tx $A unsuccessful",
			"tx mined: $A, status: 0", "could not confirm tx $A", "tx $A never landed", "swap tx=$A success=false",
			"TX_FAILED hash=$A", "payment tx=$A status=timeout", "tx $A timeout 60s",
			"tx $A mined, status: false", "tx $A could not be fully completed",
		},
		"pending": {
			"sent $A", "✅ Transaction sent: $A", "Waiting for tx $A to be mined", "tx $A not yet confirmed",
			"tx $A is not mined yet", "waiting for receipt tx=$A timeout=120", "Waiting for tx $A (timeout: 120s)",
			"submitted https://x.test/tx/$A", "receipt not found for tx $A, retrying", "checking if tx $A succeeded",
			"tx $A will be confirmed soon", "broadcast ok tx=$A",
		},
	} {
		for _, message := range messages {
			reading{"INFO " + message, want + " a"}.check(t)
		}
	}
	reading{"ERROR while handling tx $A", "failure a"}.check(t)
	reading{"{'level':40,'tx':'$A','err':{'message':'nope'},'msg':'swap'}", "failure a"}.check(t)
}

func TestLinesThatBelongTogether(t *testing.T) {
	checkAll(t, []reading{
		{"Sending transaction...\nTx hash: $A\nWaiting for confirmation\nConfirmed in block 5", "success a"},
		{"Sending transaction...\nTx hash: $A\nDone.", "pending a"},
		{"❌ Swap failed\n  Amount: 5\n  Hash: $A", "failure a"},
		{"tx sent $A\nTransaction reverted: too little", "failure a"},
		{"tx sent $A\ntx mined\nstatus: 0", "failure a"},
		{"tx sent $A\nprice fetch failed\nhealth ok\ndatabase connected successfully", "pending a"},
		{"tx sent $A\n✅ TransactionQueue initialized\neth_getTransactionReceipt succeeded", "pending a"},
		{"tx sent $A\nreceipt {\n" + strings.Repeat("  gas: 1,\n", 12) + "  status: 0,\n}", "failure a"},
		{"tx sent $A\ntx sent $B\ntx confirmed", "pending a; pending b"},
		{"tx sent $A\npreparing next payment\npayment failed: no funds", "pending a"},
		{"tx confirmed $A\npayment failed: no funds\nsent 5 USDC in tx $A\nERROR failed to save tx $A", "success a"},
		{"approve tx $A confirmed, swap tx $B reverted", "success a; failure b"},
		{"tx sent $A\ntx 0x0a000000… confirmed", "success a"},
		{"INFO tx confirmed 0x0a000000...", "line 1: the hash 0x0a000000… is shortened…"},
		{"INFO tx sent 0x0a000000...\nINFO confirmed https://basescan.org/tx/$A", "success a on 8453"},
		{"INFO sent userOpHash=$A\nINFO mined userOpHash=$A txHash=$B\nINFO reverted txHash=$B", "failure a"},
		{"INFO Deployed the vault\nTransaction hash:\n$A", "success a"},
		{
			"# Diary\n\n|Day|Mood|\n|-|-|\n|1|fine|\n\n- paid rent: [tx](https://basescan.org/tx/$A)\n- swap $B failed",
			"success a on 8453; failure b",
		},
		{"|Hash|Status|\n|-|-|\n|$A|failed|\n\nWe confirmed tx $A.\nLater, tx $B was mined.", "failure a; success b"},
		{
			"{'level':30,'msg':'paid','status':'success','id':'e','txHash':'$A'}\n{'level':50,'msg':'tx $A reverted'}",
			"failure a",
		},
		{
			"{'level':30,'msg':'sent','tx':'$A'}\n{'level':30,'msg':'x','status':'success','id':'e','txHash':'$A'}",
			"success a",
		},
		{
			"{'level':30,'msg':'got receipt','receipt':{'transactionHash':'$A','status':0,'logs':[{'topics':['$B']}]}}",
			"failure a",
		},
		{
			"{'level':30,'msg':'sent','tx':'$A'}\n{'level':30,'msg':'confirmed','tx':'$A",
			"pending a; line 2: not valid JSON…",
		},
		{"{'type':'tx_sent','hash':'$A'}\n{'type':'tx_failed','hash':'$A'}\n{'type':'tick'}", "failure a"},
	})
	idle := strings.Repeat("INFO swap failed: not profitable\n", 30)
	reading{
		"INFO sent id=p1 tx=$A\nINFO preparing swap\n" + idle + "WARN payment timed out id=p1", "failure a",
	}.check(t)
	r := load("INFO sent id=p1 tx=$A", "WARN payment timed out id=p1", "INFO sent id=p1 tx=$B", "INFO confirmed tx=$B",
		"INFO sent id=p1 tx=$C")
	if got, want := outline(r), "p1/0 failure a, p1/1 success b, p1/2/0 pending c"; got != want {
		t.Errorf("retries are %s, want %s", got, want)
	}
}

func TestWhatALogAnnounces(t *testing.T) {
	checkAll(t, []reading{
		{"Connected to Base Sepolia\nWallet address: $X\ntx sent $A", "pending a on 84532 by ee"},
		{"INFO connected to 10 peers\nINFO funds go to wallet $X\nINFO tx sent $A", "pending a"},
		{"INFO smart account $X\nINFO signer $Y\nINFO tx sent $A", "pending a by ee"},
		{
			"using wallet $X\ntx sent $A\nswitched to wallet $Y on chain 10\ntx sent $B\ntx mined $A",
			"success a by ee; pending b on 10 by ff",
		},
		{"wallet 1: $X\nwallet 2: $Y\ntx sent $A", "pending a; note: the log names several wallets…"},
		{
			"INFO network: base\nINFO sent https://arbiscan.io/tx/$A\nINFO sent tx=$B chainId=10",
			"pending a on 42161; pending b on 10",
		},
		// Below its hash, a wallet or a chain is that transaction's, and must not be given to the next.
		{"Tx: $A failed\nWallet: $X\nChain ID: 10\n---\nTx: $B failed\nWallet: $Y", "failure a; failure b"},
		{"Wallet: $X\ntx sent $A\nWallet: $Y\ntx sent $B", "pending a by ee; pending b by ff"},
		{"tx sent $A\nrestarted, using wallet $X\ntx sent $B", "pending a; pending b by ee"},
		{"t=2026-12-01T09:30:00+0000 lvl=info msg=sent tx=$A", "pending a at 12-01 09:30:00"},
		{"INFO chainId=1\nINFO quote for destination chain 10\nINFO tx sent $A", "pending a on 1"},
	})
	reading{"INFO wallet=$X\nINFO tx sent $A", "pending a"}.check(t, "agent=")
}

func TestASuccessWithNoHashIsStillAPhantom(t *testing.T) {
	checkAll(t, []reading{
		{"{'status':'success'}", "success 0"},
		{"{'id':'e','status':'success','message':'done'}", "success 0"},
		{"{'event':'compound','status':'success'}\n{'event':'heartbeat','status':'ok'}", "success 0"},
		{"{'level':'info','id':'e','status':'success'}", "success 0"},
		{"{'level':'info','action':'compound','status':'success'}", "success 0"},
		{
			"{'level':30,'msg':'payment done','status':'success'}\n{'level':30,'msg':'health','status':'ok'}",
			"success 0",
		},
		{"{'level':30,'msg':'started'}\n{'status':'success'}", "success 0"},
		{
			"{'level':30,'msg':'payment confirmed','tx':'$A'}\n{'level':30,'msg':'payment confirmed'}",
			"success a; success 0",
		},
		{"{'level':30,'msg':'payment confirmed','txHash':null}", "success 0"},
		{"INFO payment confirmed, tx: undefined\nINFO swap succeeded hash=None", "success 0; success 0"},
		{
			"INFO swap succeeded\nINFO a\nINFO b\nINFO c\nINFO sent $A",
			"pending a; note: 1 of them, from line 1 on, said that…",
		},
		{"INFO started\nINFO swap succeeded", "line 2: it says that something succeeded, and no line…; note: …"},
		{"{'status':'success','action':'refund for tx $A'}", "success 0; note: hashes read: 0 of 1…"},
		{
			"{'runs':[{'execution':{'status':'success'}},{'execution':{'status':'failed','txHash':'$A'}}]}",
			"success 0; failure a",
		},
		{"[{'out':{'status':'ok','txHash':'$A'}},{'out':{'status':'ok'}}]", "success a; success 0"},
	})
	const log = "{'level':30,'msg':'heartbeat'}\n{'level':30,'msg':'swap','tx':'$A'}\n{'level':30,'msg':'swap planned'}"
	reading{log, "success a"}.check(t, "status==success")
	reading{"{'ts':1,'queue':0}\n{'tx':'$A'}", "success a"}.check(t, "status==success")
}

// Acknowledgements name an execution by its id, which for a line with none comes from its fields.
func TestARecordKeptThroughALoggerReadsAsItDoesWithout(t *testing.T) {
	const lines = `{%[1]s'status':'success','n':1}
{%[1]s'status':'pending','txHash':'$A'}
{%[1]s'status':'failure','n':2}
{%[1]s'status':'pending','n':3}`
	for _, logged := range []string{"'level':30,", "'level':'error',", "'level':'info','msg':'compound',"} {
		text := fmt.Sprintf(lines, logged)
		reading{text, "success 0; pending a; failure 0; pending 0"}.check(t)
	}
	// This is the id that the first release gave it.
	if id := load("{'level':30,'status':'success'}").Executions[0].ID; id != "eaeeb56bf977b826" {
		t.Errorf("the id is %s", id)
	}
	const mixed = "{'level':30,'msg':'db connected','status':'ok'}\n{'level':30,'msg':'compound','status':'ok','tx':'$A'}\n"
	idle := strings.Repeat("{'level':30,'msg':'cache','status':'ok'}\n", 30)
	reading{mixed + idle + "{'level':30,'msg':'compound','status':'ok'}", "success a; success 0"}.check(t)
}

func TestAHashThatNothingExplainsIsNeverLost(t *testing.T) {
	checkAll(t, []reading{
		{"2026-12-01 09:30:00 destinataire $Y, hash: $A", "success a at 12-01 09:30:00; " + assumed},
		{"INFO started\nINFO hash: $A", "line 2: its hash may be an execution…; note: hashes read: 0 of 1…"},
		{"INFO tx sent $A\nINFO swapped on the pool, hash: $B", "pending a; note: hashes read: 1 of 2…"},
	})
}

func TestWhatIsNoTransactionOfTheAgents(t *testing.T) {
	for _, line := range []string{
		"new block 7 hash=$B", "block mined hash=$B", "topics: [\n  '$B',\n  '$C'\n]",
		"order hash: $B", "config hash $B",
		"looked in block 7, whose hash is\n  $B", "{'level':30,'msg':'new head','hash':'$B'}", "swap salt=$B",
		"{'level':30,'msg':'seen','block':{'hash':'$B'}}",
	} {
		reading{"INFO tx sent $A\n" + line, "pending a"}.check(t)
	}
	for _, line := range []string{
		"victim tx $B", "incoming tx $B confirmed", "detected pending tx $B", "simulated swap tx=$B",
		"foo=$B", "tick lastTx=$B",
	} {
		reading{"INFO tx sent $A\n" + line, "pending a; note: hashes read: 1 of 2…"}.check(t)
	}
}

func TestASecretIsNeverReadOrShown(t *testing.T) {
	for _, text := range []string{
		"PRIVATE_KEY=$K\nINFO tx sent $A", "INFO tx sent $A\nprivate key:\n  $K", "INFO swap sent pk=$K tx=$A",
		"ERROR tx $A failed with key $K", "INFO tx sent $A\nINFO signing key for tx: $K",
		"INFO tx sent $A SIGNERKEY=$K",
		"INFO secret $K\nINFO sent $K\nINFO sent $A", "ERROR tx $A failed: GET https://rpc.test/v2/5ec25ec2?x=1",
		"INFO tx sent $A\nINFO apiKey=5ec25ec2", "INFO tx sent $A\nINFO mnemonic:\n5ec25ec2 word word",
		"Private keys\n$K", "$A\n# keys\n$K", "$A\n$K # private key", "$A\nPRIVATE_KEY=$K",
		"{'status':'ok','hash':'$A'}\nKEY=$K", "{'status':'failed','hash':'$A','error':'bad private key $K'}",
		"{'status':'ok','wallet':'$K'}", "{'keys':['$K']}", "{'secret':{'hash':'$K'},'tx':'$A'}",
		"{'wallets':[{'privateKey':'$K','txHash':'$A'}]}", "{'level':30,'msg':'sent','tx':'$A','signer':{'key':'$K'}}",
		"{'level':50,'msg':'failed','tx':'$A','err':{'message':'invalid secret 5ec25ec2'}}",
		"hash,status,api key\n$A,ok,5ec25ec2", "|Wallet|Private key|\n|-|-|\n|a|$K|",
		"|Name|Value|\n|-|-|\n|Private key|$K|",
	} {
		r, err := parse(names.Replace(text), Options{})
		shown := fmt.Sprint(err, r.Rejected, r.Notes, r.Account())
		for _, e := range r.Executions {
			shown += fmt.Sprint(*e)
		}
		if strings.Contains(shown, "5ec25e") {
			t.Errorf("%s\ngives %s", text, shown)
		}
		if strings.Contains(text, "$A") && len(r.Executions) != 1 {
			t.Errorf("%s\ngives %s, and not its one transaction", text, gist(r, err))
		}
	}
}

func FuzzLog(f *testing.F) {
	var seeds []string
	for _, syntax := range syntaxes {
		seeds = append(seeds, story(syntax))
	}
	fuzz(f, "INFO tx sent $A\n", append(seeds, "tx 0x0a000000… mined\nstatus: 0\nsent userOpHash=$B tx=$C id=1")...)
}

func TestALogsReferenceIsKeptBesideItsAction(t *testing.T) {
	for line, want := range map[string]string{
		`{"level":30,"invoice":"INV-41","txHash":"$A","msg":"payment sent"}`:              "INV-41",
		`{"level":30,"job_id":7,"invoiceId":41,"txHash":"$A","msg":"payment sent"}`:       "41",
		`2026-12-01 09:30:00 INFO payment sent order_id=A/7 tx=$A`:                        "A/7",
		`{"level":30,"txHash":"$A","msg":"payment sent"}`:                                 "",
		`{"level":30,"invoice":"INV-41","txHash":"$A","msg":"payment sent for INV-41"}`:   "INV-41",
		`{"level":30,"invoice":"lnbc1 pay \u001b[2J","txHash":"$A","msg":"payment sent"}`: "",
	} {
		r, err := parse(names.Replace(line+"\n"), Options{})
		if err != nil || len(r.Executions) != 1 {
			t.Fatalf("%s: %s", line, gist(r, err))
		}
		// Acknowledgements go by the id and the action, so neither may take the reference in.
		e := r.Executions[0]
		if e.Reference != want || e.ID != e.TxHash.Hex()[:18] || !strings.HasPrefix(e.Action, "payment sent") {
			t.Errorf("%s gives %+v, want the reference %q", line, e, want)
		}
	}
}
