package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/internal/testkit"
	"pgregory.net/rapid"
)

// This file holds the engine to the rule that the store is only a cache.

// hardRecord stages executions whose verdicts need old state, a search, a replay or a trusted contract,
// and actions that no line has. It returns the contract.
func (r *rig) hardRecord() (record string, entryPoint common.Address) {
	account := r.PrivateAccount(r.agent)
	operate := func(c stage.Call) {
		r.Must(stage.Relayer, stage.Bundle(r.Operation(account, stage.Execute(account.Address, c).Data, 0)))
	}
	lines := []stage.Line{r.pay("plain", "success")}
	add := func(id string, hash common.Hash, c stage.Call) {
		lines = append(lines, r.claiming(id, "failure", hash, c))
	}

	token, ether := r.payment(), stage.Call{To: stage.Rival.Address, Value: 5}
	add("landed", r.Must(r.agent, token), token)
	add("behind a multicall", r.Must(r.agent, stage.Aggregate(true, ether)), ether)
	lines = append(lines,
		r.line("reverted", "success", r.Send(r.agent, stage.Transfer(r.Token, r.Stranger, 9*stage.Holdings))))
	lines = append(lines, r.line("made up", "success", common.Hash{1}))

	hashless, spedUp, private := stage.Call{To: stage.Rival.Address, Value: 6}, r.payment(), r.payment()
	r.Must(r.agent, hashless)
	add("hashless", common.Hash{}, hashless)
	r.Must(r.agent, spedUp)
	add("sped up", common.Hash{2}, spedUp)
	operate(private)
	add("private", common.Hash{}, private)
	lines[len(lines)-1].Agent = account.Address

	r.Must(r.agent, stage.Call{To: stage.Rival.Address, Value: 7})
	r.Must(stage.Relayer, r.Sponsored(r.agent, r.payment()))
	operate(r.payment())
	r.Clock = r.Clock.Add(30 * time.Minute)
	r.idle(40)
	return testkit.Record(r.t, lines...), account.EntryPoint
}

// laggingAt is a node whose head is a block.
func laggingAt(t testing.TB, upstream string, head uint64) testkit.Faults {
	var header testkit.Object
	call := rpc.NewCall(&header, "eth_getBlockByNumber", rpc.At(head), false)
	clients(t, upstream)[0].Do(t.Context(), call)
	text, err := json.Marshal(header)
	testkit.Must(t, cmp.Or(rpc.FirstError(call), err))
	return testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) *testkit.Reply {
		var tag string
		var placed struct{ Number, BlockNumber hexutil.Uint64 }
		switch {
		case c.Method == "eth_getLogs":
			return testkit.LogsUpTo(head, reply)
		case json.Unmarshal(reply.Result, &placed) != nil || uint64(max(placed.Number, placed.BlockNumber)) <= head:
			return nil
		case c.Param(0, &tag) && !strings.HasPrefix(tag, "0x"):
			return testkit.Result(string(text))
		}
		return testkit.Result("null")
	}}
}

func refusing(method string) testkit.Faults {
	return testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if c.Method == method {
			return testkit.Refusal(-32601, "the method does not exist")
		}
		return nil
	}}
}

func editing(method, field string, value any) testkit.Faults {
	return testkit.Faults{Call: testkit.Editing(method, func(o testkit.Object) { o[field] = value })}
}

// outcomeOf is all that an operator would act on.
func outcomeOf(s *Snapshot) string {
	var text strings.Builder
	for _, row := range s.Rows {
		r := row.Result
		fmt.Fprintln(&text, row.Execution.ID, r.Verdict, r.Landed, r.Actual, r.Reason, row.Stale)
	}
	for _, c := range s.Sweeps {
		fmt.Fprintln(&text, c.Agent, c.Span, c.Gaps, c.Complete, c.Error)
	}
	fmt.Fprintln(&text, s.Overpaid, s.Incomplete())
	return text.String()
}

func TestAUsedStoreGivesTheResultOfAnEmptyOne(t *testing.T) {
	r := rigOn(t, 1337)
	record, entryPoint := r.hardRecord()
	head := r.head()
	const receipt = "eth_getTransactionReceipt"
	badEndpoints := map[string]func(*rapid.T) testkit.Faults{
		"pruned": func(t *rapid.T) testkit.Faults {
			return testkit.Limited(rapid.Uint64Range(1, head).Draw(t, "state"), 20)
		},
		"lagging": func(rt *rapid.T) testkit.Faults {
			return laggingAt(t, r.node.URL(), rapid.Uint64Range(1, head).Draw(rt, "head"))
		},
		"flaky": func(t *rapid.T) testkit.Faults {
			return unreliable(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), 0.1, 0.3, 0.3)
		},
		"down":          func(*rapid.T) testkit.Faults { return unreliable(rand.New(rand.NewPCG(0, 0)), 1, 0, 0) },
		"unindexed":     func(*rapid.T) testkit.Faults { return testkit.Faults{Call: testkit.Unindexed} },
		"no logs":       func(*rapid.T) testkit.Faults { return refusing("eth_getLogs") },
		"no calls":      func(*rapid.T) testkit.Faults { return refusing("eth_call") },
		"no calldata":   func(*rapid.T) testkit.Faults { return refusing("eth_getTransactionByHash") },
		"drops logs":    func(*rapid.T) testkit.Faults { return testkit.Faults{Call: testkit.DropsLogs} },
		"changes calls": func(*rapid.T) testkit.Faults { return editing("eth_getTransactionByHash", "value", "0x9") },
		"far blocks":    func(*rapid.T) testkit.Faults { return editing(receipt, "blockNumber", "0x100000") },
		"metered":       func(*rapid.T) testkit.Faults { return testkit.Limited(0, 2) },
		"good":          func(*rapid.T) testkit.Faults { return testkit.Faults{} },
	}
	drawOptions := func(t *rapid.T, s *store.Store, urls ...string) Options {
		o := r.options(record, urls...)
		o.Store = s
		o.Sweep = rapid.IntRange(0, 3).Draw(t, "sweep") > 0
		o.Policy.Strict = rapid.Bool().Draw(t, "strict")
		if rapid.Bool().Draw(t, "trust") {
			o.Policy.Trust.EntryPoints = []common.Address{entryPoint}
		}
		if rapid.Bool().Draw(t, "from a block") {
			o.FromBlock = new(rapid.SampledFrom([]uint64{1, 14}).Draw(t, "block"))
		}
		return o
	}

	differed := 0
	testkit.Check(t, 30, func(rt *rapid.T) {
		used := newStore(t)
		var last string
		for range rapid.IntRange(1, 3).Draw(rt, "runs") {
			kind := rapid.SampledFrom(slices.Sorted(maps.Keys(badEndpoints))).Draw(rt, "endpoint")
			r.proxy.Set(badEndpoints[kind](rt))
			o := drawOptions(rt, used, r.proxy.URL)
			o.Pool = pool(namedClients(t, kind, r.proxy.URL))
			last = outcomeOf(check(t, o))
		}
		o := drawOptions(rt, used, r.node.URL())
		got := outcomeOf(check(t, o))
		o.Store = newStore(t)
		want := outcomeOf(check(t, o))
		if got != want {
			rt.Fatalf("the used store gives\n%s\nand an empty one\n%s", got, want)
		}
		if last != want {
			differed++
		}
	})
	if differed < 15 {
		t.Errorf("only %d histories ended with a result that there was a need to mend", differed)
	}
}

func TestARecheckDuringAPassIsNotLost(t *testing.T) {
	r := newRig(t)
	record := testkit.Record(t, r.pay("paid", "success"))
	r.idle(20)
	asked, release := make(chan struct{}), make(chan struct{})
	var once sync.Once
	r.proxy.Set(testkit.Faults{Call: func(c testkit.Call, reply *testkit.Reply) (lie *testkit.Reply) {
		if c.Method == "eth_getTransactionReceipt" {
			once.Do(func() {
				close(asked)
				<-release
				lie = flipStatus(c, reply)
			})
		}
		return lie
	}})
	e := follow(t, r.options(record))
	<-asked
	e.Recheck(Key{Source: record, ID: "paid"})
	close(release)
	if s := await(t, e, "confirmed"); len(s.Rows[0].History) != 1 {
		t.Errorf("the first pass's verdict should be in the history: %v", s.Rows[0].History)
	}
}

func TestEvidenceFromBeforeRepliesWereValidatedIsFetchedAgain(t *testing.T) {
	r := newRig(t)
	payment := r.payment()
	record := testkit.Record(t, r.claiming("paid", "failure", r.Must(r.agent, payment), payment),
		r.pay("sound", "success"))
	r.idle(20)
	check(t, r.options(record))
	stored, err := r.store.Verdicts(record, []string{"0:paid", "0:sound"})
	testkit.Must(t, err)
	stored["0:paid"].Evidence.Receipt.Logs = nil
	for _, v := range stored {
		v.Evidence.Validated = false
		testkit.Must(t, r.store.SaveVerdicts([]store.Verdict{v}))
	}

	// An endpoint that no longer has it takes nothing away.
	r.proxy.Set(testkit.Faults{Call: testkit.Unindexed})
	want(t, check(t, r.options(record)), "confirmed confirmed", "moved nothing")
	r.proxy.Set(testkit.Faults{})
	r.proxy.Counts()
	want(t, check(t, r.options(record)), "false-negative confirmed")
	if receipts := r.proxy.Counts()["eth_getTransactionReceipt"]; receipts != 1 {
		t.Errorf("%d receipts were fetched, and only one was in doubt", receipts)
	}
}

func namedClients(t testing.TB, name, url string) []*rpc.Client {
	client, err := rpc.New(url,
		rpc.Options{Name: name, Metered: new(name == "metered"), Backoff: 10 * time.Microsecond})
	testkit.Must(t, err)
	return []*rpc.Client{client}
}
