package check

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

func landingsOf(r harness.Report) (list []string) {
	for _, e := range r.Executions {
		list = append(list, e.ID+" "+e.Verdict+" "+e.LandedTxHash)
	}
	return list
}

// runTwice holds a command to the budget of a free plan.
func runTwice(t *testing.T, o harness.Operator, url, what string, args ...string) harness.Report {
	t.Helper()
	args = append(args, "--rpc", url)
	first := o.Report(args...)
	firstStats := harness.LabStats(t, url)
	second := o.Report(args...)
	secondStats := harness.LabStats(t, url)
	t.Logf("%s: %d calls and %d refused, and then %d", what, firstStats.Calls, firstStats.Limited, secondStats.Calls)
	if firstStats.Calls > 800 || secondStats.Calls > 20 || firstStats.Limited*5 > firstStats.Calls {
		t.Errorf("%s took too many calls: %v, and then %v", what, firstStats, secondStats)
	}
	if !slices.Equal(landingsOf(first), landingsOf(second)) {
		t.Errorf("%s gives %v, and then %v", what, landingsOf(first), landingsOf(second))
	}
	return first
}

func wantWholeDay(t *testing.T, day *harness.Day, wallet common.Address, got harness.Report) {
	t.Helper()
	var found []string
	for _, e := range got.Executions {
		found = append(found, e.TxHash)
	}
	if !slices.Equal(found, day.Actions[wallet]) || got.Code != 0 {
		t.Errorf("exit %d, with %d of %s's %d actions", got.Code, len(found), wallet, len(day.Actions[wallet]))
	}
}

// keepingNoHistory refuses old state and logs, as rpclab's publicnode does only until its
// first short reply from an upstream.
func keepingNoHistory(t *testing.T, upstream string) string {
	const oldest = 25*3600*5 - 128 // the day's chain is 25 hours long, and grows
	proxy := testkit.NewProxy(t, upstream)
	proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		var block hexutil.Uint64
		var logs struct{ FromBlock hexutil.Uint64 }
		if (c.Param(1, &block) && block < oldest) ||
			(c.Method == "eth_getLogs" && c.Param(0, &logs) && logs.FromBlock < oldest) {
			return testkit.Refusal(-32602, "Archive requests require a personal token")
		}
		return nil
	}})
	return proxy.URL
}

func TestADayOnAFreePlan(t *testing.T) {
	t.Parallel()
	day := harness.StageDay(t)
	open := day.Operator(t).Check(day.Record, day.Provider(t), "--metered=false")
	v := open.Summary.Verdicts
	if v["confirmed"] != 36 || v["false-negative"] != 9 || v["phantom"] != 1 || v["unverifiable"] != 1 {
		t.Fatalf("on an open endpoint the record gives %v", v)
	}
	wantRecord := func(t *testing.T, got harness.Report) {
		t.Helper()
		if !slices.Equal(landingsOf(got), landingsOf(open)) {
			t.Errorf("the record gives\n%v, and on an open endpoint\n%v", landingsOf(got), landingsOf(open))
		}
	}
	for _, provider := range []string{"base-public", "alchemy-free", "alchemy-paid", "drpc-free"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			url := day.Provider(t, "-provider", provider)
			wantRecord(t, runTwice(t, day.Operator(t), url, "the record", "check", day.Record))
			for i, wallet := range day.Wallets {
				what := []string{"an ordinary account", "an ERC-4337 account", "an EIP-3009 payer"}[i]
				wantWholeDay(t, day, wallet, runTwice(t, day.Operator(t), url, what, "check", wallet.Hex()))
			}
		})
	}
	t.Run("at 15 calls a second", func(t *testing.T) {
		t.Parallel()
		url, wallet := day.Provider(t, "-provider", "alchemy-free", "-rate", "15"), day.Wallets[1]
		wantWholeDay(t, day, wallet, runTwice(t, day.Operator(t), url, "an ERC-4337 account", "check", wallet.Hex()))
	})
	t.Run("publicnode", func(t *testing.T) {
		t.Parallel()
		url := keepingNoHistory(t, day.Provider(t, "-provider", "publicnode"))
		for _, wallet := range day.Wallets {
			harness.WantText(t, day.Operator(t).Exits(3, "check", wallet.Hex(), "--rpc", url),
				"% of the sweep", "archive node")
		}
		for i, e := range day.Operator(t).Check(day.Record, url).Executions {
			if want := open.Executions[i].Verdict; e.Verdict != want && e.Verdict != "unverifiable" {
				t.Errorf("%s is %s, and in truth %s: %s", e.ID, e.Verdict, want, e.Reason)
			}
		}
	})
	t.Run("cut short", func(t *testing.T) {
		t.Parallel()
		url, o := day.Provider(t, "-provider", "alchemy-free"), day.Operator(t)
		var got struct{ RPCCalls int }
		o.Decode(&got, 3, "check", day.Wallets[2].Hex(), "--rpc", url, "--max-calls", "200")
		if spent := harness.LabStats(t, url).Calls; spent > 200 || spent != got.RPCCalls {
			t.Errorf("it spent %d calls, and says %d", spent, got.RPCCalls)
		}
		// It takes over 300 in all.
		wantWholeDay(t, day, day.Wallets[2],
			o.Report("check", day.Wallets[2].Hex(), "--rpc", url, "--max-calls", "280"))
	})
	t.Run("a token that is not known", func(t *testing.T) {
		t.Parallel()
		unaware := func() harness.Operator {
			o := harness.NewOperator(t)
			return o.With("RECKON_METERED=1", "RECKON_CONFIG="+o.File("config.toml", "[client]\nconcurrency = 1"))
		}
		url, o := day.Provider(t, "-provider", "base-public"), unaware()
		args := []string{"check", day.Wallets[2].Hex(), "--since", "4h", "--rpc", url}
		harness.WantText(t, o.Exits(0, args...), "by the wallet's nonces and balances", "--thorough")
		if got := o.Report(append(args, "--thorough")...); got.Summary.Total != 2 {
			t.Errorf("--thorough finds %v", got.Summary.Verdicts)
		}
		// Once it is known, what was searched without it is searched again.
		o = unaware()
		o.Exits(0, args...)
		known := day.Operator(t).With("RECKON_HOME=" + filepath.Join(o.Home, ".local/state/reckon"))
		if got := known.Report(args...); got.Summary.Total != 2 {
			t.Errorf("with the token known it finds %v", got.Summary.Verdicts)
		}
	})
}

func TestABusyAgentsLostPaymentIsSearchedForOnce(t *testing.T) {
	d := newDesk(t)
	var lines []stage.Line
	for i := range 40 {
		lines = append(lines, d.pay(fmt.Sprint(i)))
	}
	record := testkit.Record(t, append(lines, d.claiming("lost", "failure", common.Hash{}, d.payment()))...)
	d.Clock = d.Clock.Add(time.Hour)
	d.finalize()
	// The plain report reads no risks, so all its calls are the search's.
	check := func() { harness.WantText(t, d.Exits(0, "check", record, "--rpc", d.proxy.URL), "unverifiable") }
	check()
	if counts := d.proxy.Counts(); counts["eth_getTransactionCount"] > 2 || counts["eth_getTransactionReceipt"] > 40 {
		t.Errorf("the record's own transactions were searched for: %v", counts)
	}
	check()
	if counts := d.proxy.Counts(); len(counts) != 2 {
		t.Errorf("it searched again: %v", counts)
	}
}

func TestAProvidersIndexOfOperationsIsOnlyAHint(t *testing.T) {
	d := newDesk(t)
	account := d.OwnAccount(d.agent)
	op := d.Operation(account, stage.Execute(account.Address, d.payment()).Data, 0)
	landed, other := d.Must(stage.Relayer, stage.Bundle(op)), d.Must(d.agent, d.payment())
	line := d.line("op", "success", op.Hash)
	line.Agent = account.Address
	for hint, logQueries := range map[common.Hash]int{landed: 0, other: 1} {
		d.proxy.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
			if c.Method == "eth_getUserOperationReceipt" {
				return testkit.Result(fmt.Sprintf(`{"receipt":{"transactionHash":%q}}`, hint))
			}
			return nil
		}})
		got := harness.NewOperator(t).Check(testkit.Record(t, line), d.proxy.URL, "--metered").Executions[0]
		if counts := d.proxy.Counts(); got.LandedTxHash != landed.Hex() || counts["eth_getLogs"] != logQueries {
			t.Errorf("with the hint %s it landed as %s, in %v", hint, got.LandedTxHash, counts)
		}
	}
}

func TestEndpointsAsFoundryHasThem(t *testing.T) {
	d := newDesk(t)
	record := testkit.Record(t, d.pay("paid"))
	upstream, err := url.Parse(d.node.URL())
	testkit.Must(t, err)
	forward := httputil.NewSingleHostReverseProxy(upstream)
	guarded := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); key != "Bearer open-sesame" {
			http.Error(w, `{"error":{"message":"unknown key `+key+`"}}`, http.StatusUnauthorized)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	defer guarded.Close()
	operator := func(env ...string) harness.Operator { return harness.NewOperator(t).With(env...) }

	operator("ETH_RPC_HEADERS=X-Other: 1, Authorization: Bearer open-sesame").Exits(0, "check", record,
		"--rpc-url", guarded.URL)
	refused := operator("ETH_RPC_HEADERS=Authorization: Bearer wrong-secret").Exits(3, "check", record,
		"-r", guarded.URL)
	if !strings.Contains(refused, "401") || strings.Contains(refused, "wrong-secret") {
		t.Errorf("a refusal reads:\n%s", refused)
	}
	// One provider's key is not sent to another.
	operator("ETH_RPC_HEADERS=Authorization: Bearer open-sesame").Exits(3, "check", record, "-r", harness.ClosedPort(t),
		"-r", guarded.URL)

	o := operator("KEY=open-sesame", "NODE="+guarded.URL)
	config := o.File("c.toml",
		fmt.Sprintf("rpc = ['${NODE}']\n[headers.%q]\nAuthorization = 'Bearer ${KEY}'", guarded.Listener.Addr()))
	o.Exits(0, "check", record, "--config", config)
	harness.WantText(t, operator().Exits(2, "check", record, "--config", config), "the variable NODE is not set")

	o = operator("KEY=open-sesame", "NODE="+guarded.URL)
	o.File("foundry.toml", fmt.Sprintf(
		"[rpc_endpoints]\nlocal = %q\nbase = { endpoint = '${NODE}', auth = 'Bearer ${KEY}' }", d.node.URL()))
	o.Exits(0, "check", record, "-r", "local", "--refresh")
	o.Exits(0, "check", record, "-r", "base", "--refresh")
	harness.WantText(t, o.Exits(2, "check", record, "-r", "mainnet"), `has ["base" "local"]`)
}
