package check

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// inBothLogs runs a test with the notes in the store, and with them in a file. do adds the flag.
func inBothLogs(t *testing.T, test func(o harness.Operator, do func(code int, args ...string) string)) {
	for name, flags := range map[string][]string{"store": nil, "file": {"--acks", "acks.jsonl"}} {
		t.Run(name, func(t *testing.T) {
			o := harness.NewOperator(t)
			test(o, func(code int, args ...string) string {
				t.Helper()
				return o.Exits(code, append(args, flags...)...)
			})
		})
	}
}

func TestANoteFollowsAMovedRecord(t *testing.T) {
	t.Parallel()
	w, n := testkit.World(t, 1337)
	paid := w.Must(stage.Deployer, stage.To(w.Token, "mint(address,uint256)", w.Stranger, 9))
	text := string(stage.Line{ID: "e1", Status: "failure", TxHash: paid}.Bytes()) +
		`{"id":"e2","status":"success","time":"2020-01-01T09:00:00Z"}` + "\n" +
		`{"id":"e3","status":"timeout","time":"2020-01-01T09:05:00Z"}` + "\n"
	rpc := "--rpc=" + n.URL()
	inBothLogs(t, func(o harness.Operator, do func(int, ...string) string) {
		first, rotated := o.File("agent.jsonl", text), filepath.Join(o.Home, "agent.jsonl.1")
		do(1, "check", first, rpc)
		do(0, "ack", first, "--all", "--note", "refunded", rpc)
		testkit.Must(o.T, os.Rename(first, rotated))
		harness.WantText(o.T, do(0, "check", rotated, rpc), "refunded", "2 acknowledged")

		// The next day's log has the same name, and its ids start again.
		o.File("agent.jsonl", `{"id":"e2","status":"success","time":"2020-01-02T09:00:00Z"}`)
		do(1, "check", first, rpc)

		harness.WantText(o.T, do(0, "ack", rotated, "--all", "--undo", rpc), "reopened e1", "reopened e2",
			"reopened rejected-")
		testkit.Must(o.T, os.Rename(rotated, first))
		if report := do(1, "check", first, rpc); strings.Contains(report, "refunded") {
			o.T.Errorf("a note came back with the record:\n%s", report)
		}
	})
}

func TestANoteAppliesThroughASymlink(t *testing.T) {
	t.Parallel()
	const text = `{"id":"e1","status":"success"}` + "\n" + `{"id":"e2","status":"timeout"}` + "\n"
	inBothLogs(t, func(o harness.Operator, do func(int, ...string) string) {
		record, link := o.File("agent.jsonl", text), filepath.Join(o.Home, "current")
		testkit.Must(o.T, os.Symlink(record, link))
		do(0, "ack", record, "--all")
		do(0, "check", link)
		do(1, "check", o.File("unrelated.jsonl", text))
		do(0, "ack", link, "--all", "--undo")
		do(1, "check", record)
	})
}

func TestTheLastStatusOfALineWithNoIDCounts(t *testing.T) {
	t.Parallel()
	w, n := testkit.World(t, 1337)
	paid := w.Must(stage.Deployer, stage.To(w.Token, "mint(address,uint256)", w.Stranger, 9))
	var lines []stage.Line
	for _, status := range []string{"error", "confirmed", "finalized"} {
		lines = append(lines, stage.Line{Status: status, TxHash: paid})
	}
	got := harness.NewOperator(t).Check(testkit.Record(t, lines...), n.URL())
	if got.Code != 0 || len(got.Executions) != 1 || got.Executions[0].Verdict != "confirmed" {
		t.Errorf("exit %d with %+v", got.Code, got.Executions)
	}
}
