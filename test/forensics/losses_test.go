package forensics

import (
	"encoding/csv"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

type lossGroup struct {
	Cause, Address string
	Trades, Apart  int
	LossUsd        *float64
}

// lossReport is the JSON of losses, declared apart from the code that writes it.
type lossReport struct {
	Summary struct {
		lossGroup
		NotPriced, NotReplayed, Failed int
		GasBurnt                       []struct {
			Reverts int
			Wei     string
		}
	}
	ByCause, ByPool, ByAttacker, Timeline []lossGroup
	Trades                                []struct {
		TxHash, Cause, Status string
		Loss                  *struct{ Usd *float64 }
	}
	LeftOut struct{ NotTrades, Unchecked int }
}

func runLosses(o harness.Operator, code int, args ...string) (r lossReport) {
	o.T.Helper()
	o.Decode(&r, code, append([]string{"losses"}, args...)...)
	return r
}

func cents(usd *float64) int {
	if usd == nil {
		return 0
	}
	return int(math.Round(*usd * 100))
}

var stateMethods = []string{"eth_getBalance", "eth_getCode", "eth_getTransactionCount", "eth_getStorageAt"}

func stateCalls(p *testkit.Proxy) (n int) {
	for method, count := range p.Counts() {
		if slices.Contains(stateMethods, method) {
			n += count
		}
	}
	return n
}

func TestMainnetLossesAreTheSumOfTheirReports(t *testing.T) {
	t.Parallel()
	a := newArchive(t, harness.MainnetLab(t))
	folders, err := filepath.Glob(filepath.Join(testkit.Shared(t, "data/mainnet"), "blocks", "*"))
	testkit.Must(t, err)
	var hashes []string
	byCause, total, apart := map[string]int{}, 0, 0
	for _, folder := range folders {
		number, _ := strconv.ParseUint(filepath.Base(folder), 10, 64)
		for i := 0; a.block(number) != nil && i < len(a.block(number).Txs); i++ {
			if !slices.ContainsFunc(a.block(number).Receipts[i].Logs, hasSwap) {
				continue
			}
			r := a.investigateWith(number, i, forensics.Options{Look: forensics.Look{Parties: true}})
			checkParties(t, a.block(number), r)
			checkBrief(t, r)
			hashes = append(hashes, r.TxHash.Hex())
			if r.Loss == nil || r.Loss.USD == nil {
				apart++
			} else {
				toOthers := cents(&losses.Of(r).OthersUSD)
				byCause[string(r.Cause)] += cents(r.Loss.USD) - toOthers
				byCause["earlier-trade"] += toOthers
				total += cents(r.Loss.USD)
			}
		}
		delete(a.blocks, number)
	}

	o, proxy := harness.NewOperator(t), testkit.NewProxy(t, a.url)
	list := o.File("swaps.txt", strings.Join(hashes, "\n"))
	for run := range 2 {
		got, calls := runLosses(o, 0, list, "--rpc", proxy.URL), stateCalls(proxy)
		s := got.Summary
		t.Logf("run %d: %d calls for state, %d cents, %+v", run+1, calls, cents(s.LossUsd), s)
		if len(hashes) != 563 || s.Trades+got.LeftOut.NotTrades != 563 || cents(s.LossUsd) != total || total == 0 ||
			s.Apart != apart || (calls == 0) != (run == 1) {
			t.Errorf("want %d cents with %d apart, and state fetched in the first run alone", total, apart)
		}
		for _, g := range got.ByCause {
			if cents(g.LossUsd) != byCause[g.Cause] {
				t.Errorf("%s has %d cents, want %d", g.Cause, cents(g.LossUsd), byCause[g.Cause])
			}
		}
		for _, groups := range [][]lossGroup{got.ByPool, got.Timeline} {
			sum := 0
			for _, g := range groups {
				sum += cents(g.LossUsd)
			}
			if sum != total {
				t.Errorf("a breakdown has %d cents, want %d", sum, total)
			}
		}
	}
}

// stageLosses is a sandwich, two clean trades in one block, a revert and a payment.
// lost is the sandwich's cost, in cents.
func stageLosses(t *testing.T) (w *stage.World, trader stage.Wallet, prices string, lost int) {
	w, _ = testkit.World(t, 1337)
	m := w.OwnPool(w.NewMarket())
	trader, searcher := w.Admit(m, stage.NewWallet("trader")), w.Admit(m, stage.NewWallet("searcher"))
	b := bazaar{World: w, t: t}
	// It sells, so that the loss is in the dollar token itself.
	sale, front := m.Sell(2000*dollars), m.Sell(6000*dollars)
	quote := w.Quote(trader, sale)
	balance := func() uint64 { return w.View(stage.To(m.Cash, "balanceOf(address)", trader.Address)).Big().Uint64() }
	before := balance()
	w.Mine(b.tx(searcher, front, 0), b.tx(trader, sale, 0), b.tx(searcher, m.Buy(w.Quote(searcher, front), 0), 1))
	lost = int(math.Round(float64(quote-(balance()-before)) / float64(dollars) * 100))
	w.Mine(b.tx(trader, m.Buy(10*dollars, 0), 0), b.tx(trader, m.Buy(20*dollars, 0), 1))
	w.Send(trader, m.Buy(dollars, 100*dollars))
	w.Must(trader, stage.Transfer(m.Cash, w.Stranger, 1))
	testkit.Must(t, w.Err())
	return w, trader, harness.NewOperator(t).File("prices.toml",
		"[prices]\ndollar_tokens = [\""+m.Cash.Hex()+"\"]\n"), lost
}

func TestLossesOfAWallet(t *testing.T) {
	t.Parallel()
	w, trader, prices, lost := stageLosses(t)
	o := harness.NewOperator(t).With("RECKON_RPC=" + w.Node.URL())
	wallet := []string{"--agent", trader.Address.Hex(), "--since", "24h"}

	// With no price the sandwich is apart, and with one the kept reports are not taken for the answer.
	if got := runLosses(o, 0, wallet...); got.Summary.NotPriced != 1 || got.Summary.LossUsd != nil ||
		got.ByPool[0].LossUsd != nil || got.Trades[0].Status != "not-priced" {
		t.Errorf("unpriced: %+v", got)
	}
	o = o.With("RECKON_CONFIG=" + prices)
	got := runLosses(o, 0, wallet...)
	s := got.Summary
	if s.Trades != 4 || s.Apart != 0 || cents(s.LossUsd) != lost || got.LeftOut.NotTrades != 3 ||
		s.GasBurnt[0].Reverts != 1 ||
		got.Trades[0].Cause != "sandwich" || cents(got.ByAttacker[0].LossUsd) != lost ||
		!strings.EqualFold(got.ByAttacker[0].Address, stage.NewWallet("searcher").Address.Hex()) {
		t.Errorf("want %d cents lost, got %+v", lost, got)
	}
	if piped := runLosses(o.Piping("another wallet\n"), 0, wallet[:2]...); piped.Summary.Trades != 4 {
		t.Errorf("in a shell's loop: %+v", piped.Summary)
	}
	worst := got.Trades[0].TxHash
	only := runLosses(harness.NewOperator(t).With(o.Env...), 0, append(wallet, "--filter", "cause:sandwich")...)
	if len(only.Trades) != 1 {
		t.Errorf("by cause: %+v", only)
	}
	harness.WantText(t, o.Exits(0, "losses", worst), "lost by 1 of 1 trade", worst)

	record := o.File("agent.jsonl", `{"id":"=1+1","action":"@cmd","status":"success","txHash":"`+worst+`"}`+"\n"+
		`{"id":"again","status":"success","txHash":"`+worst+`"}`)
	stdout, _, _ := o.Run("losses", record, "--csv")
	rows, err := csv.NewReader(strings.NewReader(stdout)).ReadAll()
	if err != nil || len(rows) != 2 || rows[1][4] != "'=1+1" || rows[1][5] != "'@cmd" ||
		strings.Replace(rows[1][8], ".", "", 1) != strconv.Itoa(lost) {
		t.Errorf("%v:\n%s", err, stdout)
	}
	harness.WantText(t, o.Exits(1, "check", record, "--json", "--filter", "cause:sandwich"), `"trade":{`)

	screen := harness.NewOperator(t).With(o.Env...).Console(80, 24, trader.Address.Hex())
	screen.Await("7 observed")
	screen.Press("2")
	screen.Await("lost by 1 of 4 trades")
	screen.Press("\r")
	screen.Await("It was sandwiched by")
	screen.Press("1")
	screen.Await("sandwich -$")
	screen.Quit()
}

func TestLossesOnPoorEndpoints(t *testing.T) {
	t.Parallel()
	w, trader, prices, lost := stageLosses(t)
	o := harness.NewOperator(t).With("RECKON_CONFIG=" + prices)
	o.Exits(0, "export", trader.Address.Hex(), "--rpc", w.Node.URL(), "--out", "agent.jsonl")
	proxy := testkit.NewProxy(t, w.Node.URL())
	refuse := func(message string, methods ...string) {
		proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if slices.Contains(methods, c.Method) {
				return testkit.Refusal(-32000, message)
			}
			return nil
		}})
	}
	args := []string{"agent.jsonl", "--rpc", proxy.URL}
	refuse("the method does not exist", "eth_getBlockByHash")
	if s := runLosses(o, 3, args...).Summary; s.Failed != 4 || s.LossUsd != nil {
		t.Errorf("with no blocks: %+v", s)
	}
	if s := runLosses(o, 3, append(args, "--filter", "cause:sandwich")...).Summary; s.Failed != 4 || s.LossUsd != nil {
		t.Errorf("a filter hides the failures: %+v", s)
	}
	harness.WantText(t, o.Exits(3, "losses", trader.Address.Hex(), "--rpc", harness.ClosedPort(t)),
		"the loss is not known")
	harness.WantText(t, o.Exits(3, "losses", harness.MadeUp("x").Hex(), "--rpc", w.Node.URL()),
		"not on the chain, if that is the right one: "+harness.MadeUp("x").Hex())
	refuse("missing trie node", stateMethods...)
	if s := runLosses(o, 0, args...).Summary; s.NotReplayed != 4 || s.LossUsd != nil || s.GasBurnt[0].Wei == "0" {
		t.Errorf("with no state: %+v", s)
	}
	if s := runLosses(o, 0, append(args, "--rpc", w.Node.URL())...).Summary; s.Apart != 0 || cents(s.LossUsd) != lost {
		t.Errorf("with an archive behind it: %+v", s)
	}
	if s := runLosses(o, 0, args...).Summary; cents(s.LossUsd) != lost {
		t.Errorf("a pruned endpoint has undone the replays: %+v", s)
	}
}

func TestAnInterruptedRunGoesOn(t *testing.T) {
	t.Parallel()
	record, url := harness.StartDemo(t)
	o, proxy := harness.NewOperator(t), testkit.NewProxy(t, url)
	want := runLosses(harness.NewOperator(t), 0, record, "--rpc", proxy.URL)
	all := proxy.Counts()["eth_getBlockByHash"]

	cmd := o.Command("losses", record, "--rpc", proxy.URL)
	var blocks atomic.Int32
	halfway, interrupted := make(chan struct{}), make(chan struct{})
	proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if c.Method == "eth_getBlockByHash" && int(blocks.Add(1)) == all/2 {
			close(halfway)
			<-interrupted
		}
		return nil
	}})
	testkit.Must(t, cmd.Start())
	<-halfway
	testkit.Must(t, cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // the code is checked next
	close(interrupted)
	proxy.Set(testkit.Faults{})
	proxy.Counts()

	got := runLosses(o, 0, record, "--rpc", proxy.URL)
	again := proxy.Counts()["eth_getBlockByHash"]
	if cmd.ProcessState.ExitCode() != 130 || again >= all || len(got.Trades) != len(want.Trades) ||
		got.Summary.Apart != want.Summary.Apart {
		t.Errorf("exit %d, and then %d of %d blocks for %+v", cmd.ProcessState.ExitCode(), again, all, got.Summary)
	}
}
