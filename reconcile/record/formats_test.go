package record

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/reconcile/record/internal/format"
)

// gist is what matters of a record that was read.
func gist(r *Record, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	var parts []string
	for _, e := range r.Executions {
		part := fmt.Sprintf("%s %x", e.Status, e.TxHash[0])
		if e.ChainID != 0 {
			part += fmt.Sprint(" on ", e.ChainID)
		}
		if e.Agent[0] != 0 {
			part += fmt.Sprintf(" by %x", e.Agent[0])
		}
		if !e.Time.IsZero() {
			part += e.Time.Format(" at 01-02 15:04:05.999")
		}
		if c := e.Claim; c != nil {
			part += fmt.Sprintf(" %s %v to %x", c.Kind, c.Amount, c.To[0])
		}
		if e.ReadOnly {
			part += " read-only"
		}
		parts = append(parts, part)
	}
	for _, rejected := range r.Rejected {
		parts = append(parts, fmt.Sprintf("line %d: %s", rejected.Line, rejected.Reason))
	}
	for _, note := range r.Notes {
		parts = append(parts, "note: "+note)
	}
	return strings.Join(parts, "; ")
}

// wantGist lets … stand for anything short of a further part.
func wantGist(t *testing.T, name, got, want string) {
	t.Helper()
	if !regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", "[^;]*") + "$").MatchString(got) {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

// samples say the same in each format.
var samples = map[string]string{
	"JSON Lines": `{'executionId':'1','Status':'Completed','tx_hash':'$A','network':'Base Sepolia','wallet':'$X','timestamp':1796117400}

{'executionId':'2','success':false,'transaction_hash':'$B','chain_id':'0x14a34','agent':'bot-1','from':'$X','createdAt':1796117460000}
`,
	"an array": `[
  {'id': 1, 'status': 'ok', 'hash': '$A', 'chain': 'eip155:84532', 'agent': '$X', 'time': '2026-12-01T10:30:00+01:00'},
  {'id': 2, 'isError': true, 'hash': '$B', 'chain': 84532, 'agent': '$X', 'time': 'Tue, 01 Dec 2026 09:31:00 GMT'}
]`,
	"an object": `{
  'status': 'ok', 'tags': ['x'], 'chainId': 84532,
  'data': {'items': [
    {'state': 'confirmed', 'txHash': '$A', 'ts': '1796117400.000', 'logs': [{'status': 0}]},
    {'status': '0x0', 'txHash': '$B', 'ts': '20261201T093100Z'}
  ], 'wallet': '$X'}
}`,
	"objects in a row": "{\n  'status': 'done', 'link': 'https://sepolia.basescan.org/tx/$A', 'account': '$X', 'date': '2026-12-01 09:30:00Z'\n}\n" +
		"{\n  'status': 'REVERTED', 'url': 'sepolia.basescan.org/tx/$B#eventlog', 'account': '$X', 'date': 'Dec 1, 2026, 9:31 AM UTC'\n}",
	"CSV": `Payments, by status
,,

ID,Date,Time (UTC),Wallet Address,Network,Tx Hash,Status,Note
1,2026-12-01,09:30:00,$X,"84,532",$A,OK,"paid, with ""thanks""
and more"
,,,,,,,
2,2026/12/01,9:31,$X,84532.0, $B ,error,a 5" disk
`,
	"semicolons": "sep=;\nDateTime (UTC);from;CHAIN-ID;TRANSACTION_HASH;success\n1 Dec 2026 09:30;$X;baseSepolia;$A;TRUE\n1 Dec 2026 09:31;$X;base_sepolia;$B;FALSE",
	"TSV":        "time\tagent\tchainId\thash\tstatus\terror\n1796117400000000\t$X\t84532\t$A\t1\t\n1796117460\t$X\t84532\t$B\t0\t{'a':1}\n",
	"Markdown": `# What the agent did

| Feature | Status |
|---|---|
| swaps | done |

When (UTC) | Proof | Wallet | Outcome | Time
:-- | --: | --- | --- | ---
x | [` + "`0x0a00…0000`" +
		`](https://sepolia.basescan.org/tx/$A) | [me](https://sepolia.basescan.org/address/$X) | ✅ | 2026-12-01T09:30:00Z
a \| b | [view](https://sepolia.basescan.org/tx/$B) | ` + "`$X`" + ` | **❌ Failed** | 2026-12-01T09:31:00Z
`,
}

const sampleGist = "success a on 84532 by ee at 12-01 09:30:00; failure b on 84532 by ee at 12-01 09:31:00"

func packed(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text) // a buffer takes anything
	_ = w.Close()
	return b.String()
}

func utf16(order unicode.Endianness) func(string) string {
	return func(text string) string {
		encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text) // the samples are valid
		return encoded
	}
}

func TestEachFormatHoweverItIsSaved(t *testing.T) {
	savings := map[string]func(string) string{
		"plain": strings.Clone, "gzip": packed, "UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE":       utf16(unicode.BigEndian),
		"gzipped UTF-16": func(s string) string { return packed(utf16(unicode.LittleEndian)(s)) },
		"BOM and CRLF":   func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"fenced":         func(s string) string { return "```text\n" + s + "\n```\n" },
		"blank lines":    func(s string) string { return "\n \n" + s + "\n\n" },
		"bare upper-case hashes": strings.NewReplacer(
			"tx/0x", "tx/0x", "0x0a0000", "0A0000", "0x0b0000", "0X0B0000").Replace,
	}
	for name, sample := range samples {
		plain, _ := parse(names.Replace(sample), Options{})
		for how, save := range savings {
			r, err := parse(save(names.Replace(sample)), Options{})
			wantGist(t, name+", "+how, gist(r, err), sampleGist)
			if err == nil && !strings.Contains(how, "hashes") && outline(r) != outline(plain) {
				t.Errorf("%s, %s: the ids change, to %s", name, how, outline(r))
			}
		}
	}
}

const broadcast = `{'transactions':[
 {'hash':'$A','transactionType':'CREATE','contractName':'Vault','transaction':{'from':'$X','nonce':'0x1','input':'0x60'}},
 {'hash':'$B','transactionType':'CALL','contractName':null,'function':'pause()','transaction':{'from':'$X','to':'$Y','nonce':'0x2'}},
 {'hash':'0x0c00000000000000000000000000000000000000000000000000000000000000','transactionType':'CALL','transaction':{'from':'$X'}},
 {'hash':null,'transactionType':'CALL','transaction':{'from':'$X'}}],
 'receipts':[{'transactionHash':'$B','status':'0x0','logs':[]},{'transactionHash':'$A','status':'0x1'}],
 'libraries':[],'pending':[],'returns':{},'timestamp':1796117400000,'chain':10,'commit':'abc'}`

const broadcastGist = "success a on 10 by ee at 12-01 09:30:00; failure b on 10 by ee at 12-01 09:30:00; pending c on 10 by ee at 12-01 09:30:00; note: …dry run…"

var oddities = []struct{ text, flags, want string }{
	{"", "", "note: it is empty"},
	{"[]", "", ""},
	{"{'ok':true,'executions':[]}", "", "note: its list of executions is empty"},
	{broadcast, "", broadcastGist},
	{"{'deployments':[" + strings.ReplaceAll(broadcast, "\n", "") + "],'timestamp':1}", "", broadcastGist},

	// Lists.
	{
		"My payments\n# comment\n$A # rent\n- [0x0b…00](https://basescan.org/tx/$B)\n$A\n",
		"", "success a; success b on 8453",
	},
	{
		"['$A', 'https:\\/\\/arbiscan.io/tx/$B', 7]", "",
		"success a; success b on 42161; line 1: an execution is an object or a hash…",
	},
	{"{'chain':'op','hashes':['$A']}", "", "success a on 10"},
	{
		"$A\n$B failed\n0x0c00\n",
		"", "success a; line 2: \"failed\" is no hash or link…; line 3: \"0x0c00\": a hash is…",
	},
	{"$A,failed\n$B,ok\n", "", "failure a; success b"},
	{"$A,mal\n$B,bien\n", "", "error: it is not a record that reckon knows…"},

	// Tables.
	{"Tx Hash\n$A\n", "", "success a; note: the table has no status column…"},
	{
		"hash,estado\n$A,ok\n$B,failed\n",
		"", "success a; line 3: the table has no status column, but \"estado\" is \"failed\"…; note: …",
	},
	{
		"comprobante,estado\n$A,bien\n$B,mal\n",
		"txHash=comprobante status=estado status.bien=success status.mal=failure", "success a; failure b",
	},
	{"id,status,proof\n1,ok,$A\n", "", "line 2: a hash is under \"proof\"…"},
	{"id,status,proof\n1,ok,$A\n", "txHash=", "success 0; note: hashes read: 0 of 1…"},
	{
		"id,status,hash\n1,ok,N/A\n2,ok\n3,ok,$A,more\n4,,$B\nid,status,hash\n",
		"", "success 0; line 3: the row has 2 cells…; line 4: the row has 4 cells…; line 5: \"status\" is missing…",
	},
	{
		"status,note,hash\nok,\"open,$A\nok,x,$B\n", "",
		"line 2: a quote is not closed, so lines 2 to 3 are read as one cell",
	},
	{"sent $B first\nstatus,hash\nok,$A", "", "success a; line 1: it has a hash, and is above the header…"},
	{"status,hash,to,amount\nok,$A,$Y,5\n", "", "success a; note: recipients and amounts are not checked…"},
	{
		"status,hash,to,amount\nok,$A,$Y,5\nok,$B,,\n", "claim.kind==native.transfer",
		"success a native.transfer 5 to ff; success b",
	},
	{
		"status,kind,token,to,amount\nok,erc20.transfer,$X,$Y,\"2,500,000\"\nok,erc20.transfer,$X,$Y,1.23457E+18\n", "",
		"success 0 erc20.transfer 2500000 to ff; line 3: \"amount\" is \"1.23457E+18\": a spreadsheet…",
	},
	{"status,claim\nok,\"{''kind'':''call'',''to'':''$Y''}\"\n", "", "success 0 call <nil> to ff"},
	{
		"status,time\nok,2026-12-01 09:30\n", "",
		"success 0 at 12-01 09:30:00; note: times that name no zone are read as UTC…",
	},
	{
		"status,time\nok,25.12.2026 09:30Z\nok,12/25/2026 9:30:01 PM +01:00\n", "",
		"success 0 at 12-25 09:30:00; success 0 at 12-25 20:30:01",
	},

	// Markdown.
	{"| Step | Tx |\n|---|---|\n| none | — |\n| swap | [a](https://etherscan.io/tx/$A), [b](https://etherscan.io/tx/$B) |\n\nSee $A.", "",
		"success a on 1; success b on 1; line 3: the row has no hash…; note: …no status column…"},
	{
		"| hash | status |\n|-|-|\n| [0x0b00…](https://etherscan.io/tx/$A) | ok |\n| 0x0a00…0000 | ok |",
		"", "line 3: …another hash than the one that it leads to; line 4: …shortened…",
	},
	{"| Feature | Status |\n|---|---|\n| swaps | done |", "", "error: it is not a record that reckon knows…"},

	// JSON.
	{"{'status':'succ\n{'status':'ok','hash':'$A'}\n", "", "success a; line 1: not valid JSON…"},
	{
		"starting agent\n{'status':'ok','hash':'$A'}{'status':'ok','hash':'$B'}\n",
		"", "success a; success b; line 1: not a JSON object…",
	},
	{
		"{'id':'a','status':'ok','steps':[{'status':'failed'}]}",
		"", "success 0; note: an object with an id is read as one execution…",
	},
	{"{'transactionHash':'$A','status':'success','logs':[{'transactionHash':'$A'}]}", "", "success a"},
	{
		"[\n{'status':'ok'},\n{'status':'ok','status':'x'},\n{'status':\n'maybe'}]", "",
		"success 0; line 3: the field \"status\" is given twice; line 4: \"status\" is \"maybe\"…",
	},
	{"[\n{'status':'ok'},\n{'status' 1}]", "", "error: its JSON breaks off at line 3…"},
	{"[\n{'status':'ok'},\n", "", "error: its JSON ends early…"},
	{"{\n'sent':[{'status':'ok','hash':'$A'}],'queued':[{'status':'queued','hash':'$B'}]}", "", "success a; pending b"},
	{
		"{\n'sent':[{'status':'ok'}],'queued':[{'status':'queued'}]}", "",
		"error: both \"sent\" and \"queued\" could be its executions…",
	},
	{
		"{\n'sent':[{'status':'ok','hash':'$A'}],'queued':[{'status':'queued','hash':'$B'}]}", "executions=queued",
		"pending b; note: hashes read: 1 of 2…",
	},
	{"{\n'sent':[]}", "executions=queued", "error: it has no array at \"queued\"…"},
	{
		"{'hash':'$B','out':{'done':true,'receipts':[{'h':'$A'}]}}",
		"txHash=out.receipts[0].h status=out.done chain==base", "success a on 8453; note: hashes read: 1 of 2…",
	},
	{
		"{'status':'ok','out':{'h':'$A'}}", "txHash=out.typo",
		"line 1: a hash is under \"out.h\"…; note: no line has \"out.typo\"…",
	},
	{"{}", "colour=x", "error: map: \"colour\" is not a field…"},

	// An agent's own line that resembles KeeperHub's, and KeeperHub's with the agent's claim.
	{"{'executionId':'4b3qn7m2ydaoxv3iqd1df','status':'completed','hash':'$A'}", "", "success a"},
	{"{'executionId':'e1','status':'completed'}", "", "success 0"},
	{
		"{'executionId':'e1','status':'completed','sponsored':true,'transactionHash':'$A','wallet':'$X','claim':{'kind':'call','to':'$Y'}}", "", "success a by ee call <nil> to ff",
	},

	{"PK\x03\x04", "", "error: it is a spreadsheet or an archive…"},
	{"s\x00t\x00", "", "error: it is not text, or is UTF-16…"},
	{"\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x00\x4b", "", "error: its gzip data is damaged or cut short…"},
}

func TestOddities(t *testing.T) {
	for _, c := range oddities {
		wantGist(t, c.text, gist(parse(names.Replace(c.text), Options{Map: strings.Fields(c.flags)})), c.want)
	}
}

func TestTheOperatorSettlesDatesAndZones(t *testing.T) {
	zone := time.FixedZone("", 2*3600)
	for dates, want := range map[string]string{"dmy": "02-01 07:30:00", "mdy": "01-02 07:30:00"} {
		wantGist(t, dates, gist(parse("status,time\nok,01/02/26 09:30", Options{Dates: dates, Zone: zone})),
			"success 0 at "+want)
	}
	wantGist(t, "a relayer",
		gist(parse(names.Replace("{'status':1,'from':'$X'}"), Options{AgentGiven: true})), "success 0")
}

// endless repeats a text for ever, after a start.
func endless(start, text string) io.Reader {
	r, w := io.Pipe()
	go func() {
		block := strings.Repeat(text, 1<<16/len(text))
		for _, err := io.WriteString(w, start); err == nil; {
			_, err = io.WriteString(w, block)
		}
	}()
	return r
}

func TestLimitsRefuseWhatNeverEnds(t *testing.T) {
	bomb, w := io.Pipe()
	go func() {
		_, _ = io.Copy(gzip.NewWriter(w), endless("{\"status\":\"ok\"}\n", " "))
	}() // it ends when the reader does
	for want, in := range map[string]io.Reader{
		"it unpacks to more than 200 times":            bomb,
		"a value at line 1 is longer than 8 MiB":       endless(`["`, "x"),
		"exceeded max depth":                           endless("", "["),
		"a row at line 2 is longer than 8 MiB":         endless("id,status\n\"", "x\n"),
		"more than 100,000 of its lines cannot be":     endless("{}\n", "x\n"),
		"it is not a record that reckon knows: give J": endless("", "x"),
		"it is not a record":                           endless("", "words\n"),
	} {
		compiled, _ := Options{}.compile()
		err := format.NewParser(&filler{Record: New("r")}, compiled).Read(in)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		testkit.Must(t, in.(io.Closer).Close())
	}
}

func TestALargeArrayInAnObjectIsStreamed(t *testing.T) {
	item := `{"id":"%d","status":"ok","padding":"` + strings.Repeat("x", 1<<20) + `"}`
	var items []string
	for i := range 70 {
		items = append(items, fmt.Sprintf(item, i))
	}
	r, err := parse(`{"chainId":10,"data":{"items":[`+strings.Join(items, ",")+`]}}`, Options{})
	testkit.Must(t, err)
	if len(r.Executions) != 70 || r.Executions[69].ChainID != 10 {
		t.Errorf("%d executions", len(r.Executions))
	}
}

func TestEverySavedKeeperHubReply(t *testing.T) {
	dir := testkit.Shared(t, "data/keeperhub")
	want := map[string]string{
		"api-analytics-runs-page":                "failure 0 on 11155111 at 08-09 17:19:46; success 48 on 11155111 at…; failure 0 at…; success 15 on 11155111 at…",
		"api-contract-call-202-no-hash":          "pending 0; note: …asks the status route for it",
		"api-contract-call-status":               "success b4 on 84532 at 08-11 11:34:42.919",
		"api-direct-execution-preflight-failure": "failure 0 on 11155111 at…",
		"api-direct-execution-success":           "success 8a on 11155111 at…",
		"api-simulate-ok":                        "note: a dry run is no execution…",
		"cold_start.sequence":                    "success 44 on 8453 at…",
		"completed_with_tx":                      "success 11 on 8453 at…",
		"completed_without_tx":                   "success 0 at 08-11 00:01:00",
		"failed":                                 "failure 0",
		"malformed":                              "line 1: it is not a reply of KeeperHub's…",
		"not_found":                              "line 1: it is an error of KeeperHub's, \"Execution not found\"…",
		"pending":                                "pending 0 at…",
		"rate_limited":                           "line 1: it is an error of KeeperHub's, \"Rate limit exceeded\"…",
		"reverted":                               "failure 33 on 8453 at…",
		"running":                                "pending 0 at…",
		"safe_inner_failure":                     "failure 55 at…",
		"unconfirmed":                            "pending 22 at…",
	}
	replies, _ := filepath.Glob(filepath.Join(dir, "api-*.json"))
	fixtures, _ := filepath.Glob(filepath.Join(dir, "*", "*.json"))
	for _, path := range append(replies, fixtures...) {
		text, err := os.ReadFile(path)
		testkit.Must(t, err)
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		wantGist(t, name, gist(parse(string(text), Options{})), want[name])
		wantGist(t, name+" on one line", gist(parse(strings.ReplaceAll(string(text), "\n", ""), Options{})), want[name])
	}
	if len(replies)+len(fixtures) != len(want) {
		t.Errorf("%d replies, want %d", len(replies)+len(fixtures), len(want))
	}
}

func TestNothingThatALineSaysIsDroppedSilently(t *testing.T) {
	const id, claim = `'executionId':'abcdefghij0123456789d','status':'completed'`, `'claim':{'kind':'native.transfer','to':'$X','value':'5'}`
	for text, want := range map[string]string{
		`{'id':'1','status':'failed','error':'late','txHashes':['$A','$B']}`:     "failure a; failure b",
		`{'id':'1','status':'success','transactionHashes':['$A'],` + claim + `}`: "success a native.transfer 5 to ee",
		`{'status':'success','hashes':['$A','$B'],` + claim +
			`}`: "success a; success b; note: a claim or a quote beside several hashes…",
		`{'status':'timeout','hashes':['$A']}`:                               `line 1: "status" is "timeout"…`,
		`{` + id + `,'transaction_hash':'$A'}`:                               "success a",
		`{` + id + `,'result':{'hash':'$A'}}`:                                "success a",
		`{` + id + `,'transactionHash':'0x1234'}`:                            `line 1: "transactionHash" is "0x1234"…`,
		`{'status':'success','transactionHash':'$A','wouldRevert':false}`:    "success a",
		`{'id':'1','status':'success','transactionHashes':[],` + claim + `}`: "success 0 native.transfer 5 to ee",
		`{'status':'ok','id':'run','results':[{'status':'failed'}]}`:         "success 0; note: an object with an id is read as one execution…",
		`{'id':'a','status':'ok','result':{'receipts':[{'hash':'$A'}]}}`:     "success a",
		"Approve Tx,Tx Hash,Status\n$A,$B,ok":                                "success b; success a",
		"Tx Hash,Tx Result\n$A,Failed: timeout":                              "line 2: the table has no status column…",
		"|Step|Status|\n|-|-|\n|pay|failed [tx](https://x.test/tx/$A)|":      "line 3: the table has no status column…",
		"Time (CET),Tx Hash,Status\n2026-12-01 10:00,$A,ok":                  `success a; note: the column "Time (CET)" is not read…`,
	} {
		wantGist(t, text, gist(parse(names.Replace(text), Options{})), want)
	}
}
