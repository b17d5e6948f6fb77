package doctor

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"

	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/palette"
)

func wantCheck(t *testing.T, f *Findings, level, name, text string) {
	t.Helper()
	if !slices.ContainsFunc(f.Checks,
		func(c Check) bool { return c.Level == level && c.Name == name && strings.Contains(c.Text, text) }) {
		t.Errorf("want %s %s %q in %+v", level, name, text, f.Checks)
	}
	for _, c := range f.Checks {
		if (c.Level == fine) != (c.Remedy == "") {
			t.Errorf("%+v", c)
		}
	}
}

func TestALimitedEndpointIsMeasured(t *testing.T) {
	w, _ := testkit.World(t, 1337)
	began, blockOf := w.Clock, map[common.Hash]uint64{}
	for block := uint64(5); block <= 60; block++ {
		blockOf[w.Must(stage.Rival, stage.Call{To: stage.Relayer.Address})] = block
	}
	proxy := testkit.NewProxy(t, w.Node.URL())
	proxy.Set(testkit.Faults{
		Request: func(w http.ResponseWriter, calls []testkit.Call, _ []byte) bool {
			if len(calls) > 10 {
				http.Error(w, `{"id":null,"error":{"code":-32014,"message":"maximum 10 calls in 1 batch"}}`,
					http.StatusOK)
			}
			return len(calls) > 10
		},
		Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
			var block hexutil.Uint64
			var hash common.Hash
			var span struct{ FromBlock, ToBlock hexutil.Uint64 }
			switch {
			case c.Method == "eth_getLogs" && c.Param(0, &span) && span.ToBlock-span.FromBlock >= 20:
				return testkit.Refusal(-32602, "exceed maximum block range: 20")
			case c.Param(0, &hash) && blockOf[hash] < 30:
				return testkit.Unindexed(c, reply)
			case c.Param(0, &block) && block < 17:
				return testkit.Refusal(4444, "pruned history unavailable")
			case c.Param(1, &block) && block < 52:
				return testkit.Refusal(-32000, "missing trie node")
			}
			return nil
		},
	})
	c, err := config.Load(t.Context(), "", config.Settings{RPC: []string{proxy.URL}}, testkit.Env("HOME="+t.TempDir()))
	testkit.Must(t, err)
	record := testkit.Record(t, stage.Line{Status: "success", Time: began, Agent: stage.Rival.Address})
	f := Examine(t.Context(), c, []string{record}, Equipment{}, Terminal{}, w.Clock.Add(time.Hour))

	e := f.Endpoints[0]
	if !f.OK || e.ChainID != 1337 || e.Head != 60 || e.HeadAgeSeconds != 3601 || e.LatencyMS <= 0 ||
		e.BatchCap != 10 || !e.BatchCapped ||
		e.LogRange != 20 || *e.OldestBlock != 17 || *e.OldestTransaction != 30 || *e.OldestState != 52 {
		t.Errorf("got %+v: %+v", e, f.Checks)
	}
	wantCheck(t, f, warning, "head", "60 min old")
	wantCheck(t, f, warning, "transactions", "after the record starts")
	wantCheck(t, f, warning, "logs", "20 blocks a query")
}

func TestLocalProblemsHaveRemedies(t *testing.T) {
	home := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(home, "reckon.db"), []byte(strings.Repeat("not a store", 99)), 0o600))
	c, err := config.Load(t.Context(), "", config.Settings{}, testkit.Env("HOME="+home, "RECKON_HOME="+home))
	testkit.Must(t, err)
	record := testkit.Record(t, stage.Line{Status: "success", ChainID: 31337}, stage.Line{Status: "maybe"})
	terminal := Terminal{Attached: true, Width: 60, Height: 20, Depth: palette.Basic, Getenv: testkit.Env("LANG=C")}
	f := Examine(t.Context(), c, []string{record, "missing.jsonl"}, Equipment{}, terminal, time.Now())
	if f.OK {
		t.Error("it is OK")
	}
	wantCheck(t, f, problem, "endpoints", "none is given")
	wantCheck(t, f, problem, "anvil", "no endpoint")
	wantCheck(t, f, problem, "lines", "line 2")
	wantCheck(t, f, problem, "file", "no such file")
	wantCheck(t, f, problem, "store", "not a database")
	wantCheck(t, f, warning, "size", "60x20")
	wantCheck(t, f, warning, "colours", "16")
	wantCheck(t, f, warning, "locale", "C")
}
