package forensics

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// An archive is stored blocks behind a loopback endpoint.
type archive struct {
	t       testing.TB
	url     string
	client  *rpc.Client
	chainID uint64
	blocks  map[uint64]*replay.Block
}

func newArchive(t testing.TB, url string) *archive {
	client, err := rpc.New(url, rpc.Options{})
	testkit.Must(t, err)
	a := &archive{t: t, url: url, client: client, blocks: map[uint64]*replay.Block{}}
	client.Do(t.Context(), rpc.GetChainID(&a.chainID))
	return a
}

// block is nil for an empty one.
func (a *archive) block(number uint64) *replay.Block {
	if a.blocks[number] == nil {
		var listed *chains.Block[common.Hash]
		a.client.Do(a.t.Context(), rpc.GetBlock(&listed, rpc.At(number)))
		if len(listed.Transactions) == 0 {
			return nil
		}
		var err error
		a.blocks[number], err = replay.Load(a.t.Context(), a.client, a.chainID,
			&chains.Receipt{TxHash: listed.Transactions[0], BlockHash: listed.Hash}, nil)
		testkit.Must(a.t, err)
	}
	return a.blocks[number]
}

func (a *archive) investigate(number uint64, index int) *forensics.Report {
	return a.investigateWith(number, index, forensics.Options{})
}

// investigateWith adds the usual thresholds.
func (a *archive) investigateWith(number uint64, index int, o forensics.Options) *forensics.Report {
	o.MinGap = forensics.DefaultMinGap
	o.MinUSD = forensics.DefaultMinUSD
	r, err := forensics.Investigate(a.t.Context(), a.block(number), a.chainID, index, o)
	testkit.Must(a.t, err)
	return r
}

func hasSwap(l chains.Log) bool {
	return len(l.Topics) > 0 && slices.Contains([]string{"0xd78ad95f", "0xc42079f9"}, l.Topics[0].Hex()[:10])
}

func culprits(r *forensics.Report) (text string) {
	for _, c := range r.Culprits {
		text += fmt.Sprintf("%d %s, ", c.Index, c.Role)
	}
	return text
}

func TestMainnetForensics(t *testing.T) {
	t.Parallel()
	a := newArchive(t, harness.MainnetLab(t))
	folders, err := filepath.Glob(filepath.Join(testkit.Shared(t, "data/mainnet"), "blocks", "*"))
	testkit.Must(t, err)
	var numbers []uint64
	for _, folder := range folders {
		if number, _ := strconv.ParseUint(filepath.Base(folder), 10, 64); a.block(number) != nil {
			numbers = append(numbers, number)
		}
	}

	t.Run("every transaction replays to its receipt", func(t *testing.T) {
		replayed := 0
		for _, number := range numbers {
			b := a.block(number)
			b.Whole = true
			_, _, err := b.Verify(t.Context(), len(b.Txs)-1)
			b.Whole = false
			testkit.Must(t, err)
			for i, receipt := range b.Receipts {
				replayed++
				if b.Real(i).Differs(receipt) != "" {
					t.Errorf("%d:%d: %s", number, i, b.Real(i).Differs(receipt))
				}
			}
		}
		if replayed != 14458 {
			t.Errorf("%d transactions were replayed", replayed)
		}
	})

	t.Run("every swap is explained", func(t *testing.T) {
		counts, swaps := map[forensics.Cause]int{}, 0
		for _, number := range numbers {
			for i, receipt := range a.block(number).Receipts {
				if !slices.ContainsFunc(receipt.Logs, hasSwap) {
					continue
				}
				r := a.investigate(number, i)
				swaps, counts[r.Cause] = swaps+1, counts[r.Cause]+1
				if !r.ReplayVerified {
					t.Errorf("%d:%d was not verified", number, i)
				}
				for _, f := range r.Findings {
					for _, id := range f.Cites() {
						if !slices.ContainsFunc(r.Trail, func(e forensics.Evidence) bool { return e.ID == id }) {
							t.Errorf("%d:%d cites %s, which is not in its trail", number, i, id)
						}
					}
				}
				t.Logf("%s %d:%d %s %s", r.Cause, number, i, r.Basis, r.Findings[0].Text())
			}
		}
		t.Log(counts)
		if swaps != 563 {
			t.Errorf("%d swaps", swaps)
		}
	})

	// These blocks have sandwiches, races, and bystanders that fail once another transaction is left out.
	t.Run("skipping transactions changes no report", func(t *testing.T) {
		compared, skipped := 0, 0
		for _, number := range []uint64{11743952, 15537394, 17034869, 18085863, 18988207} {
			b := a.block(number)
			for i, receipt := range b.Receipts {
				if *receipt.Status == 1 && !slices.ContainsFunc(receipt.Logs, hasSwap) {
					continue
				}
				got := a.investigate(number, i)
				skipped += i + 1 - b.Replayed(i)
				b.Whole = true
				want := a.investigate(number, i)
				b.Whole = false
				got.Trail[2].Inputs["replayed"] = i + 1
				if !reflect.DeepEqual(got, want) {
					t.Errorf("%d:%d has the trail\n%v\nand in the whole block\n%v", number, i, got.Trail, want.Trail)
				}
				compared++
			}
		}
		t.Logf("%d reports were compared, which skipped %d transactions", compared, skipped)
		if compared < 100 || skipped < 10*compared {
			t.Error("that is too few")
		}
	})

	t.Run("trades of every kind", func(t *testing.T) { testKinds(t, a) })

	t.Run("a trade takes few calls", func(t *testing.T) { testCalls(t, a.url) })

	t.Run("the labelled cases", func(t *testing.T) {
		table, err := os.ReadFile(testkit.Shared(t, "data/mainnet/cases.tsv"))
		testkit.Must(t, err)
		for _, row := range strings.Split(strings.TrimRight(string(table), "\n"), "\n")[1:] {
			f := strings.Split(row, "\t")
			number, _ := strconv.ParseUint(f[0], 10, 64)
			victim, _ := strconv.Atoi(f[4])
			// The JIT case's legs also swap around the trade, and cost it 2.9%.
			r, roles := a.investigate(number, victim), [2]string{" front-run", " back-run"}
			if f[1] == "jit_v3" {
				roles = [2]string{" jit", " jit"}
			}
			// Three rows count unrecorded reads, but none is the victim's or reaches it, so each amount is checked.
			if r.Cause != forensics.Sandwich || !strings.Contains(culprits(r), f[3]+roles[0]) ||
				!strings.Contains(culprits(r), f[5]+roles[1]) || r.Basis != "replay" {
				t.Errorf("%s:%s is %s by %s, with %s", f[0], f[4], r.Cause, r.Basis, culprits(r))
			}
			if f[1] == "jit_v3" {
				continue
			}
			if !slices.ContainsFunc(r.Pools,
				func(p forensics.Pool) bool { return p.RealizedIn == f[9] && p.RealizedOut == f[10] }) {
				t.Errorf("%s:%s has pools %+v", f[0], f[4], r.Pools)
			}
			want := fmt.Sprintf("in:%s out:%s]", f[12], f[13])
			if !slices.ContainsFunc(r.Trail, func(e forensics.Evidence) bool {
				return fmt.Sprint(e.Inputs["removed"]) == "["+f[3]+"]" &&
					strings.Contains(fmt.Sprint(e.Result["pools"]), want)
			}) {
				t.Errorf("%s:%s: no run without the front leg has %s", f[0], f[4], want)
			}
		}
		for cause, places := range map[forensics.Cause][][2]int{
			forensics.SlippageLimit: {{15274915, 49}, {17034869, 26}, {17666333, 76}},
			forensics.TokenTax:      {{19933612, 35}, {19932148, 8}, {19929064, 15}},
		} {
			for _, place := range places {
				r := a.investigate(uint64(place[0]), place[1])
				if r.Cause != cause || (cause == forensics.SlippageLimit && len(r.Culprits) == 0) {
					t.Errorf("%v is %s, with %s: %v", place, r.Cause, culprits(r), r.Hypotheses)
				}
			}
		}
		// Without #0, which sold, the front leg fails and the victim gains. That is not #0's doing.
		if got := culprits(a.investigate(18426253, 3)); got != "1 front-run, 2 earlier-trade, 4 back-run, " {
			t.Errorf("18426253:3 blames %s", got)
		}
		// A race to mint: without the winner, the next in line wins.
		if r := a.investigate(15537394, 4); culprits(r) != "1 earlier-trade, " ||
			strings.Contains(r.Findings[0].Text(), "succeeds without") {
			t.Errorf("15537394:4 blames %s: %s", culprits(r), r.Findings[0].Text())
		}
		if r := a.investigate(19933597, 4); strings.Contains(fmt.Sprint(r.Trail[1].Result), "0xEC7A6619") {
			t.Errorf("a bystander is a victim: %v", r.Trail[1])
		}
	})
}

// Transaction 134 of this block reads 282 slots in a loop, and reverts on the first that is guessed to be zero.
func TestALoopOverStorageIsFetchedAtOnce(t *testing.T) {
	t.Parallel()
	a := newArchive(t, harness.MainnetLab(t))
	a.block(18426253).Whole = true
	harness.LabStats(t, a.url)
	r := a.investigate(18426253, 143)
	const castCalls = 1989
	if stats := harness.LabStats(t, a.url); !r.ReplayVerified || stats.Requests > 80 || stats.Calls > 2*castCalls {
		t.Errorf("verified is %t, after %+v", r.ReplayVerified, stats)
	}
}

func TestABlockWithoutState(t *testing.T) {
	t.Parallel()
	stored := harness.RPCLab(t, "-data", testkit.Shared(t, "data/mainnet-no-state"))
	pruned := testkit.NewProxy(t, stored)
	pruned.Set(testkit.Faults{Call: func(c testkit.Call, _ *testkit.Reply) *testkit.Reply {
		if slices.Contains([]string{
			"eth_getBalance", "eth_getCode", "eth_getTransactionCount", "eth_getStorageAt",
		}, c.Method) {
			return testkit.Refusal(-32000, "missing trie node")
		}
		return nil
	}})
	for _, url := range []string{stored, pruned.URL} {
		r := newArchive(t, url).investigate(12914944, 6)
		if r.ReplayVerified || r.Basis != "logs" || r.Arbitrage == nil || r.Arbitrage.Profit != "750005273675102326" ||
			r.Pools[0].ExpectedOut != nil {
			t.Errorf("got %+v, with %+v", r, r.Arbitrage)
		}
		harness.WantText(t, r.Trail[2].Text, "archive endpoint")
	}
}
