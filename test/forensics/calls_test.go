package forensics

import (
	"cmp"
	"fmt"
	"math/big"
	"reflect"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/ethereum/go-ethereum/core/state"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/ethereum/go-ethereum/core/vm/runtime"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/holiman/uint256"

	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// benchmarkTrades are four known cases, by block and index, and then twelve swaps from other blocks,
// each a twelfth further into its block's swaps.
var benchmarkTrades = [][2]int{
	{12459406, 1}, {18085863, 5}, {19933597, 5}, {17666333, 76},
	{10760440, 0}, {11114732, 12}, {11743952, 8}, {12047794, 98}, {12159808, 99}, {12243999, 73},
	{12244000, 82}, {13217637, 1019}, {15274915, 97}, {15538827, 718}, {17034869, 64}, {18426253, 143},
}

// overriddenState is an endpoint's state after a block, with the code of some accounts replaced.
type overriddenState struct {
	archive *archive
	at      rpc.Ref
	code    map[common.Address]struct{ Code hexutil.Bytes }
}

func (s overriddenState) Account(address common.Address) (*types.StateAccount, error) {
	var balance big.Int
	call := rpc.GetBalance(&balance, address, s.at)
	s.archive.client.Do(s.archive.t.Context(), call)
	return &types.StateAccount{
		Balance:  uint256.MustFromBig(&balance),
		Root:     types.EmptyRootHash,
		CodeHash: crypto.Keccak256(s.code[address].Code),
	}, rpc.FirstError(call)
}

func (s overriddenState) Storage(address common.Address, slot common.Hash) (value common.Hash, err error) {
	call := rpc.NewCall(&value, "eth_getStorageAt", address, slot, s.at)
	s.archive.client.Do(s.archive.t.Context(), call)
	return value, rpc.FirstError(call)
}

func (s overriddenState) Code(a common.Address, _ common.Hash) []byte  { return s.code[a].Code }
func (s overriddenState) CodeSize(a common.Address, _ common.Hash) int { return len(s.code[a].Code) }
func (s overriddenState) Has(a common.Address, _ common.Hash) bool     { return len(s.code[a].Code) > 0 }

// serveOverrides stands in for the eth_call that stored blocks lack. It runs the call on go-ethereum's EVM.
func (a *archive) serveOverrides(call testkit.Call, _ *testkit.Reply) *testkit.Reply {
	var message struct{ From, To common.Address }
	world := overriddenState{archive: a}
	if call.Method != "eth_call" || !call.Param(0, &message) || !call.Param(1, &world.at) ||
		!call.Param(2, &world.code) {
		return nil
	}
	db, err := state.NewWithReader(types.EmptyRootHash, state.NewDatabaseForTesting(), world)
	if err != nil {
		return testkit.Refusal(-32603, err.Error())
	}
	config := &runtime.Config{State: db, Origin: message.From, GasLimit: 2_000_000}
	output, _, err := runtime.Call(message.To, nil, config)
	if err := cmp.Or(db.Error(), err); err != nil {
		return testkit.Refusal(-32000, err.Error())
	}
	return testkit.Result(fmt.Sprintf(`"0x%x"`, output))
}

// withOverrides is an endpoint for the same blocks that also serves eth_call with a state override.
func (a *archive) withOverrides() *testkit.Proxy {
	proxy := testkit.NewProxy(a.t, a.url)
	proxy.Set(testkit.Faults{Call: a.serveOverrides})
	return proxy
}

func callsOn(proxy *testkit.Proxy) (calls int) {
	for _, count := range proxy.Counts() {
		calls += count
	}
	return calls
}

// testCalls investigates two of the benchmark trades, one near the top of its block and one far down.
// Each has the calls that it took when every earlier transaction was replayed.
func testCalls(t *testing.T, url string) {
	for place, wholeBlockCalls := range map[[2]int]int{{19933597, 5}: 288, {18426253, 143}: 2490} {
		number, index := uint64(place[0]), place[1]
		standard, overriding := testkit.NewProxy(t, url), newArchive(t, url).withOverrides()
		want := newArchive(t, standard.URL).investigate(number, index)
		got := newArchive(t, overriding.URL).investigate(number, index)
		if !reflect.DeepEqual(got, want) || !got.ReplayVerified {
			t.Errorf("%v has the trail\n%v\nand without state overrides\n%v", place, got.Trail, want.Trail)
		}
		if calls, fewer := callsOn(standard), callsOn(overriding); calls > wholeBlockCalls/3 || fewer >= calls {
			t.Errorf("%v takes %d calls, and %d with state overrides", place, calls, fewer)
		}
	}
}

// BenchmarkInvestigate runs each trade with an empty cache. It is timed on standard methods alone, 50 ms away.
func BenchmarkInvestigate(b *testing.B) {
	far := harness.MainnetLab(b, "-latency", "50ms", "-zero-unknown")
	near := newArchive(b, harness.MainnetLab(b, "-zero-unknown"))
	overriding := near.withOverrides()
	harness.Binary(b)
	sums := map[string]float64{}
	for _, place := range benchmarkTrades {
		hash := near.block(uint64(place[0])).Txs[place[1]].Hash
		b.Run(fmt.Sprintf("%d:%d", place[0], place[1]), func(b *testing.B) {
			costs := map[string]float64{}
			for b.Loop() {
				began := time.Now()
				investigate(harness.NewOperator(b), hash, far)
				costs["s"] += time.Since(began).Seconds()
				stats := harness.LabStats(b, far)
				costs["calls"] += float64(stats.Calls)
				costs["requests"] += float64(stats.Requests)
				investigate(harness.NewOperator(b), hash, overriding.URL)
				costs["calls-with-overrides"] += float64(callsOn(overriding))
			}
			for unit, cost := range costs {
				b.ReportMetric(cost/float64(b.N), unit)
				sums[unit] += cost / float64(b.N)
			}
		})
	}
	b.Run("sum", func(b *testing.B) {
		for unit, sum := range sums {
			b.ReportMetric(sum, unit)
		}
	})
}
