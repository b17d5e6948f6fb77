package release

import (
	"archive/zip"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	_ "github.com/reckon/reckon/internal/store/sqlite" // the driver
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

var promise = flag.String("promise", "", "keep what this version writes as test/testdata/promises/`NAME`.zip")

// keptHome stands for the operator's folder in what is kept.
const keptHome = "/srv/reckon"

// aDay uses each command that stores something or writes JSON, on the demo, and returns the JSON by name.
func aDay(o harness.Operator) map[string]string {
	t, outputs := o.T, map[string]string{}
	outputs["demo"] = testkit.Serve(t, o.Command("demo", "--serve", "demo", "--json"), "rpc")
	key, err := os.ReadFile(filepath.Join(o.Home, "demo", "guest.key"))
	testkit.Must(t, err)
	// A copy stands still while the demo's agent goes on.
	record, err := os.ReadFile(filepath.Join(o.Home, "demo", "agent.jsonl"))
	testkit.Must(t, err)
	o.File("agent.jsonl", string(record[:strings.LastIndex(string(record), "\n")+1]))
	o = o.With("RECKON_HOME=state", "RECKON_CONFIG=demo/config.toml", "RECKON_POLICY=demo/guest-policy.toml",
		"RECKON_AUTHOR=ops", "RECKON_AGENT_KEY="+string(key))
	say := func(name string, args ...string) string {
		stdout, stderr, _ := o.Run(append(args, "--json")...)
		outputs[name] = stdout
		if !json.Valid([]byte(stdout)) {
			t.Fatalf("%v: %s%s", args, stdout, stderr)
		}
		return stdout
	}
	var checked harness.Report
	testkit.Must(t, json.Unmarshal([]byte(say("check", "check", "agent.jsonl", "--sweep")), &checked))
	trade := checked.Executions[slices.IndexFunc(checked.Executions,
		func(e harness.Execution) bool { return e.Action == "buy GEM on the news" })].TxHash
	say("ack", "ack", "agent.jsonl", "--filter", "verdict:phantom", "--note", "known")
	say("investigate", "investigate", trade)
	say("losses", "losses", "agent.jsonl")
	say("export", "export", "agent.jsonl")
	say("recheck", "check", "agent.jsonl")
	say("palette", "palette")
	say("version", "version")
	say("doctor", "doctor", "--brain", "rule")

	var acted struct {
		Cycles []struct{ Proposal json.RawMessage }
	}
	testkit.Must(t,
		json.Unmarshal([]byte(say("agent", "agent", "--brain", "rule", "--execute", "--task", "kept")), &acted))
	o = o.Piping(string(acted.Cycles[0].Proposal))
	say("vet", "agent", "vet")
	o = o.Piping("")

	o.File("disclosure.json", say("disclosure", "flight", "disclose", "--tx", checked.Executions[0].TxHash, "claim"))
	say("verify", "flight", "verify", "disclosure.json")
	say("offline", "flight", "verify", "disclosure.json", "--offline")
	testkit.Must(t, os.CopyFS(filepath.Join(o.Home, "flight"), os.DirFS(filepath.Join(o.Home, "demo", "flight"))))
	say("list", "flight", "list", "--dir", "flight")
	say("audit", "flight", "audit", "--dir", "flight")

	watching := o.Watch("agent.jsonl")
	watching.Report(common.HexToHash(trade))
	watching.Stop()
	say("status", "watch", "--status")

	hub := o.Hub("--db", "hub.db")
	o = o.With("RECKON_FLIGHT_KEY=" + string(key))
	o.Piping(`{"name":"quote","result":{"price":"7"}}`+"\n").Exits(0, "flight", "record", "--dir", "posted")
	say("flush", "flight", "flush", "--dir", "posted", "--hub", hub.URL)
	var published struct{ Batch struct{ Agent string } }
	testkit.Must(t, json.Unmarshal([]byte(say("published", "flight", "disclose", "0", "result", "--dir", "posted",
		"--hub", hub.URL)), &published))
	outputs["agents"], outputs["page"] = hub.Get(t, "/v1/flight/agents"), hub.Get(t,
		"/v1/flight/agents/"+published.Batch.Agent)
	say("hubcheck", "hub", "check", published.Batch.Agent, "--hub", hub.URL)
	testkit.Must(t, errors.Join(hub.Process.Signal(syscall.SIGTERM), hub.Wait()))
	return outputs
}

// fieldsOf lists the paths in a document, each with its kind of value. A list's items share one.
func fieldsOf(into map[string]bool, path string, value any) map[string]bool {
	switch v := value.(type) {
	case nil:
		return into
	case map[string]any:
		for name, member := range v {
			fieldsOf(into, path+"."+name, member)
		}
	case []any:
		for _, item := range v {
			fieldsOf(into, path+"[]", item)
		}
	}
	into[fmt.Sprintf("%s (%T)", path, value)] = true
	return into
}

func parsed(t testing.TB, text string) (value any) {
	testkit.Must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// rehome changes the paths by which a store knows its records, and counts each table's rows.
func rehome(t testing.TB, path, from, to string) map[string]int {
	db, err := sql.Open("sqlite", path)
	testkit.Must(t, err)
	defer db.Close()
	var listed string
	testkit.Must(t,
		db.QueryRow(`SELECT group_concat(t.name || '.' || c.name, ' ') FROM sqlite_schema t, pragma_table_info(t.name) c
		WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%' AND c.type = 'TEXT'`).Scan(&listed))
	rows := map[string]int{}
	for name := range strings.FieldsSeq(listed) {
		table, column, _ := strings.Cut(name, ".")
		_, err := db.Exec(fmt.Sprintf("UPDATE %q SET %q = replace(%[2]q, ?1, ?2) WHERE instr(%[2]q, ?1)", table,
			column), from, to)
		testkit.Must(t, err)
		var n int
		testkit.Must(t, db.QueryRow(fmt.Sprintf("SELECT count(*) FROM %q", table)).Scan(&n))
		rows[table] = n
	}
	_, err = db.Exec("VACUUM")
	testkit.Must(t, err)
	return rows
}

func keep(o harness.Operator, outputs map[string]string, path string) {
	t, dir := o.T, o.T.TempDir()
	rehome(t, filepath.Join(o.Home, "state", "reckon.db"), o.Home, keptHome)
	testkit.Must(t, os.CopyFS(filepath.Join(dir, "flight"), os.DirFS(filepath.Join(o.Home, "flight"))))
	for _, name := range []string{"state/reckon.db", "hub.db", "agent.jsonl", "disclosure.json"} {
		testkit.Must(t, os.Rename(filepath.Join(o.Home, name), filepath.Join(dir, filepath.Base(name))))
	}
	for name, text := range outputs {
		testkit.Must(t,
			os.WriteFile(filepath.Join(dir, name+".out"), []byte(strings.ReplaceAll(text, o.Home, keptHome)), 0o600))
	}
	// What a release has written is never written over.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	testkit.Must(t, err)
	archive := zip.NewWriter(file)
	testkit.Must(t, archive.AddFS(os.DirFS(dir)))
	testkit.Must(t, archive.Close())
	testkit.Must(t, file.Close())
}

func TestWhatEarlierVersionsWroteStillHolds(t *testing.T) {
	t.Parallel()
	today := harness.NewOperator(t)
	outputs := aDay(today)
	if *promise != "" {
		keep(today, outputs, harness.Path("testdata", "promises", *promise+".zip"))
	}
	kept, _ := filepath.Glob(harness.Path("testdata", "promises", "*.zip"))
	if len(kept) == 0 {
		t.Fatal("nothing is kept")
	}
	for _, path := range kept {
		t.Run(filepath.Base(path), func(t *testing.T) {
			o := harness.NewOperator(t)
			archive, err := zip.OpenReader(path)
			testkit.Must(t, err)
			defer archive.Close()
			testkit.Must(t, os.CopyFS(o.Home, archive))
			old := map[string]any{}
			names, _ := filepath.Glob(filepath.Join(o.Home, "*.out"))
			for _, file := range names {
				text, err := os.ReadFile(file)
				testkit.Must(t, err)
				name := strings.TrimSuffix(filepath.Base(file), ".out")
				old[name] = parsed(t, strings.ReplaceAll(string(text), keptHome, o.Home))
				has := fieldsOf(map[string]bool{}, name, parsed(t, outputs[name]))
				for _, field := range slices.Sorted(maps.Keys(fieldsOf(map[string]bool{}, name, old[name]))) {
					if !has[field] {
						t.Errorf("%s is gone", field)
					}
				}
			}
			opensWhole(o.With("RECKON_HOME=."), old)
		})
	}
}

// opensWhole has no chain to ask, so all that it is shown comes from what was stored.
func opensWhole(o harness.Operator, old map[string]any) {
	t, store := o.T, filepath.Join(o.Home, "reckon.db")
	before := rehome(t, store, keptHome, o.Home)
	same := func(what string, got, want any, fields ...string) {
		t.Helper()
		for _, field := range fields {
			if g, w := got.(map[string]any)[field], want.(map[string]any)[field]; !reflect.DeepEqual(g, w) {
				t.Errorf("%s of %s is %.300v, and was %.300v", field, what, fmt.Sprint(g), fmt.Sprint(w))
			}
		}
	}
	ask := func(code int, args ...string) (doc any) {
		o.Decode(&doc, code, args...)
		return doc
	}
	nowhere := testkit.NewProxy(t, "")
	got := ask(1, "check", "agent.jsonl", "--rpc", nowhere.URL).(map[string]any)["executions"].([]any)
	want := old["recheck"].(map[string]any)["executions"].([]any)
	if len(got) != len(want) {
		t.Fatalf("%d executions, of %d", len(got), len(want))
	}
	for i := range want {
		same(fmt.Sprint("execution ", i), got[i], want[i], "id", "verdict", "landedTxHash", "block", "gasUsed",
			"attribution", "triage")
	}
	same("the log", ask(0, "flight", "list", "--dir", "flight"), old["list"], "agent", "batches", "anchors", "steps")
	same("the audit", ask(0, "flight", "audit", "--dir", "flight"), old["audit"], "clean", "steps", "batches")
	same("the disclosure", ask(0, "flight", "verify", "disclosure.json", "--offline"), old["offline"], "valid",
		"signer", "step", "opened", "sealed")
	page := old["page"].(map[string]any)
	same("the hub's page", parsed(t, o.Hub("--db", "hub.db").Get(t, fmt.Sprint("/v1/flight/agents/", page["address"]))),
		page, "batches", "proofs", "verdicts")
	for table, rows := range rehome(t, store, keptHome, o.Home) {
		before[table] -= rows
		if before[table] > 0 {
			t.Errorf("%s has lost %d rows", table, before[table])
		}
	}
}
