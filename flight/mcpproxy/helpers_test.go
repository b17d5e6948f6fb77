package mcpproxy

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/crypto"

	"github.com/reckon/reckon/flight"
	"github.com/reckon/reckon/internal/testkit"
)

var hashA, hashB = "0x" + strings.Repeat("a1", 32), "0x" + strings.Repeat("b2", 32)

// A journal is a real log.
type journal struct {
	*flight.Writer
	t testing.TB
}

func newJournal(t testing.TB) journal {
	key, err := crypto.GenerateKey()
	testkit.Must(t, err)
	w, err := flight.OpenWriter(filepath.Join(t.TempDir(), "log"), key, flight.Options{})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, w.Close()) })
	return journal{w, t}
}

func (j journal) steps() (steps []flight.Step) {
	for s, err := range j.Log().Steps(0) {
		testkit.Must(j.t, err)
		steps = append(steps, s)
	}
	return steps
}

// summary gives each step's name and status, the outcome and call of its note, and the start of its hash.
func (j journal) summary() (lines []string) {
	for _, s := range j.steps() {
		var n note
		if s.Prompt != nil {
			testkit.Must(j.t, json.Unmarshal(s.Prompt, &n))
		}
		line := fmt.Sprintf("%.24s %s", s.Name, s.Status)
		if n.Call != nil {
			line += fmt.Sprintf(" %s of %d", n.Outcome, *n.Call)
		}
		if n.Unsure {
			line += "?"
		}
		if s.Kind == flight.Transaction {
			line += " " + s.TxHash.Hex()[:4]
		}
		lines = append(lines, line)
	}
	return lines
}

func (j journal) want(steps ...string) {
	j.t.Helper()
	if got := j.summary(); !slices.Equal(got, steps) {
		j.t.Errorf("the log has\n\t%s\nwant\n\t%s", strings.Join(got, "\n\t"), strings.Join(steps, "\n\t"))
	}
}

func callOf(id, tool string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"method":"tools/call","params":{"name":%q,"arguments":{"n":1}}}`,
		id, tool)
}

func resultOf(id, result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
}

func sent(hash string) string { return `{"structuredContent":{"txHash":"` + hash + `"}}` }
