package harness

import (
	"encoding/json"
	"strings"
	"testing"
)

// A Report is check's JSON, declared apart from the code that writes it.
type Report struct {
	Code    int `json:"-"`
	Version int
	Summary struct {
		Total, Verifiable, Divergent int
		DivergenceRate               float64
		Verdicts, Attribution        map[string]int
	}
	Executions []Execution
	Risks      []Risk
	Rejected   []struct{ ID, Reason string }
	Overpaid   []struct{ Recipient, Asset, Amount, Text string }
}

type Risk struct{ ID, Kind, TxHash, Text, Remedy string }

type Execution struct {
	ID, Source, Action, TxHash, LandedTxHash, Verdict, Reason, Finality, Claimed, Actual, RevertReason string

	ChainID, Block, GasUsed uint64
	Attribution             *struct{ Method, Via, Strength string }
	Related                 []struct{ Kind, ID string }
	Evidence                []struct{ Kind, Text string }

	Landed, FeeText, Shortfall string
	Effects                    []struct{ Kind, Asset, TokenID, From, To, Amount, Text, Mark string }
}

func (o Operator) Report(args ...string) Report {
	o.T.Helper()
	stdout, stderr, code := o.Run(append(args, "--json")...)
	r := Report{Code: code}
	if err := json.Unmarshal([]byte(stdout), &r); err != nil {
		o.T.Fatalf("exit %d, with no report: %v\n%s", code, err, stderr)
	}
	return r
}

func (o Operator) Check(record, url string, flags ...string) Report {
	o.T.Helper()
	return o.Report(append([]string{"check", record, "--rpc", url}, flags...)...)
}

func (r Report) ByID(t testing.TB, id string) Execution {
	t.Helper()
	for _, e := range r.Executions {
		if e.ID == id {
			return e
		}
	}
	t.Fatalf("the report has no execution %q", id)
	return Execution{}
}

// Want checks verdicts, given as id, verdict, id, verdict.
func (r Report) Want(t testing.TB, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		if e := r.ByID(t, pairs[i]); e.Verdict != pairs[i+1] {
			t.Errorf("%s is %s, want %s: %s\n%v", e.ID, e.Verdict, pairs[i+1], e.Reason, e.Evidence)
		}
	}
}

func WantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
