package record

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/testkit"
)

var nested = []reading{
	{
		"{'chain':'base','days':[{'time':1796117400,'runs':[{'status':'ok','out':{'txHash':'$A'}},{'chain':10,'out':{'status':'failed','txHash':'$B'}}]}]}",
		"success a on 8453 at 12-01 09:30:00; failure b on 10 at 12-01 09:30:00",
	},
	{"{\n'Token':{'address':'$X','txHash':'$A'},\n'Vault':{'deployTx':'$B'}}", "success a; success b; " + assumed},
	{"{\n'network':'op','transactions':{'first':'$A','second':'$B'}}", "success a on 10; success b on 10; " + assumed},
	{"{\n'$A':{'status':'failed'},'$B':{'status':'ok'}}", "failure a; success b"},
	{"{\n'setupTx':'$C','lastTx':'$A','runs':[{'status':'ok','hash':'$A'}]}", "success a; success c; " + assumed},
	{"{'tx':{'hash':'$A','r':'$B'},'receipt':{'status':0,'blockHash':'$C'}}", "failure a"},
	{"{'$A':{'from':'$X','to':'$Y'},'$B':{'from':'$X','to':'$Y'}}", "success a by ee; success b by ee; " + assumed},
	{"{'status':'ok','txHash':'$A','seen':{'$B':true}}", "success a; note: hashes read: 1 of 2…"},
	{
		"[{'type':'deposit','chain':10,'txHash':null},{'type':'deposit','txHash':'$A'},{'type':'tick','txHash':null}]",
		"success a; line 1: it has neither a hash nor a status; " + assumed,
	},
	{
		"{\n'transactionHash':'$A','abi':[],'receipt':{'from':'$X','status':0,'logs':[{'transactionHash':'$A'}]}}",
		"failure a by ee",
	},
	{"[{'job':1,'events':[{'type':'sent','hash':'$A'},{'type':'reverted','hash':'$A'}]}]", "failure a"},
	{"[{'status':'ok','result':{'userOpHash':'$A','receipt':{'transactionHash':'$B'}}}]", "success b"},
	{"{'status':'failed','approveTxHash':'$A','txHash':'$B'}", "failure b; pending a"},
	{"{'status':'ok','txHash':'$A','destinationTxHash':'$B'}", "success a; note: hashes read: 1 of 2…"},
	{
		"{'status':'ok','txHash':'$A','secondTx':'$B'}",
		"success a; line 1: the hash under \"secondTx\" may be an execution…",
	},
	{"{'status':'ok','txHash':'$A','secondTx':'$B'}\n{'status':'ok','txHash':'$B'}", "success a; success b"},
	{"{'status':'failed','error':'timed out waiting for transaction $A'}", "failure a"},
	{
		"{'tx':'$A'}\n{'tx':'$B','error':'late'}\n{'ts':1}",
		"success a; line 2: it has no status, but \"error\" is \"late\"…; " + assumed,
	},
	{
		"{'hash':'$B','prevHash':'$C','n':1}\n{'hash':'$C','prevHash':'$B','tx':'$A'}",
		"success a; " + assumed + "; note: hashes read: 1 of 3…",
	},
	{
		"{'status':'ok','hash':'$A'}\n{'status':'skipped'}\n{'id':'m','type':'memo'}\n{'id':'e'}",
		"success a; line 4: \"status\" is missing…",
	},
	{"{\n'name':'bot','version':'1.0.0'}", "line 1: nothing in the file has a transaction's hash or a status"},
}

func TestNestedDocuments(t *testing.T) { checkAll(t, nested) }

func FuzzNested(f *testing.F) {
	var seeds []string
	for _, c := range nested {
		seeds = append(seeds, c.text)
	}
	fuzz(f, "", seeds...)
}

const unnamedProofs = "{'rounds':[\n{'a':{'proof':'$A'},'b':{'went':'ok'}},\n{'a':{'proof':'$B'},'b':{'went':'failed'}}]}"

func TestPathsWithStars(t *testing.T) {
	reading{unnamedProofs, "success a; failure b"}.check(t, "txHash=rounds.*.a.proof", "status=rounds[*].b.went")
	reading{"[" + unnamedProofs + "]", "success a; failure b"}.check(t, "txHash=*.rounds.*.a.proof",
		"status=rounds.*.b.went")
	reading{"status,proof 1,proof 2\nok,$A,$B", "success a; success b"}.check(t, "txHash=proof*")
	// One place in an array leaves the others unread, which must not pass as clean.
	reading{unnamedProofs, "success a; line 3: the hash under \"rounds.*.a.proof\" may be an execution…; " + assumed}.
		check(t, "txHash=rounds.0.a.proof")
}

func readFile(t *testing.T, path string, rules ...string) *File {
	t.Helper()
	f, err := Open(path, Options{Map: rules})
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.ReadAll())
	return f
}

func TestOnlyARuleThatReadsEverythingIsSuggested(t *testing.T) {
	for text, want := range map[string]string{
		unnamedProofs:                                                    "txHash=rounds.*.a.proof",
		"id,status,proof\n1,ok,$A\n2,ok,$B":                              "txHash=proof",
		"id,status,proof\n1,ok,$A\n2,what,$B":                            "",
		"{'status':'ok','x':{'a':'$A','b':'$B'}}":                        "txHash=x.*",
		"{'status':'ok','a':'$A'}\n{'status':'ok','x':{'y':{'b':'$B'}}}": "",
	} {
		path := filepath.Join(t.TempDir(), "record")
		testkit.Must(t, os.WriteFile(path, []byte(names.Replace(text)), 0o600))
		_, rule, _ := strings.Cut(gist(readFile(t, path).Record, nil), "--map 'txHash")
		rule, _, _ = strings.Cut(rule, "'")
		if rule != strings.TrimPrefix(want, "txHash") {
			t.Errorf("%s: suggested %q, want %q", text, rule, want)
		}
		if want == "" {
			continue
		}
		if f := readFile(t, path, want); len(f.Executions) != 2 || len(f.Rejected) > 0 {
			t.Errorf("%s: %s gives %s", text, want, gist(f.Record, nil))
		}
	}
}
