package check

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func TestEverySharedRecordGivesItsAnswers(t *testing.T) {
	t.Parallel()
	dir := testkit.Shared(t, "data/records")
	table, err := os.ReadFile(filepath.Join(dir, "ANSWERS.tsv"))
	testkit.Must(t, err)
	answers := map[string][]string{}
	for _, row := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
		file, answer, _ := strings.Cut(row, "\t")
		answers[file] = append(answers[file], answer)
	}
	if len(answers) == 0 {
		t.Fatal("there are no answers")
	}
	o, url := harness.NewOperator(t), harness.MainnetLab(t)
	for file, want := range answers {
		var report struct {
			Executions []struct{ TxHash, Reported, Verdict string }
			Rejected   []any
		}
		code := 0
		if strings.Contains(strings.Join(want, " "), "false-") {
			code = 1
		}
		o.Decode(&report, code, "check", filepath.Join(dir, file), "--rpc", url, "--json")
		var got []string
		for _, e := range report.Executions {
			got = append(got, e.TxHash+"\t"+e.Reported+"\t"+e.Verdict)
		}
		if strings.Join(got, "\n") != strings.Join(want, "\n") || len(report.Rejected) > 0 {
			t.Errorf("%s gives %v\n%s\nwant\n%s", file, report.Rejected, strings.Join(got, "\n"),
				strings.Join(want, "\n"))
		}
	}
}

func TestConfiguredLogsAreMergedByTime(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	o := harness.NewOperator(t).With("RECKON_RPC=" + w.Node.URL())
	var lines [2]string
	var want []string
	for i := range 4 {
		hash := w.Must(stage.Deployer, stage.Call{To: stage.Rival.Address, Value: uint64(i + 1)})
		lines[(i+1)%2] += fmt.Sprintf("2026-12-01T09:3%d:00Z INFO payment confirmed tx=%s\n", i, hash)
		want = append(want, "confirmed "+hash.Hex())
	}
	o.File("a.log", lines[0])
	o.File("b.log", lines[1])
	report := o.Report("check", "--config", o.File("reckon.toml", `records = ["*.log"]`))
	if got := verdictsOf(report); got != strings.Join(want, "\n") {
		t.Errorf("got\n%s\nwant %v", got, want)
	}
}

func TestDoctorShowsHowALogWasRead(t *testing.T) {
	t.Parallel()
	w, _ := testkit.World(t, 1337)
	o := harness.NewOperator(t).With("RECKON_RPC=" + w.Node.URL())
	hash, key := w.Must(stage.Deployer, stage.Call{To: stage.Rival.Address, Value: 1}), harness.MadeUp("key").Hex()
	o.File("bot.log",
		fmt.Sprintf("INFO loaded key %s\nINFO ready\nINFO paid tx=%s memo=%s\n", key, hash, harness.MadeUp("memo")))
	shown := o.Exits(0, "doctor", "bot.log")
	harness.WantText(t, shown, "a text log", "1 of 2 read", "2 lines with no transaction",
		"line 1, passed over: loaded key …", "line 3, success: paid tx=0x…")
	if strings.Contains(shown+o.Exits(0, "check", "bot.log", "--json"), key[2:12]) {
		t.Error("the key is shown")
	}

	o.File("two.json", fmt.Sprintf(`{"runs":[{"a":{"txHash":"%s"}},{"a":{"txHash":"%s"}}]}`, hash, harness.MadeUp("x")))
	harness.WantText(t, o.Exits(3, "check", "two.json", "--map", "txHash=runs.0.a.txHash"),
		"may be an execution, and is not read", "--map 'txHash=runs.*.a.txHash'")
}
