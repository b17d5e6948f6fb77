package forensics

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// storedChain serves one folder of data/chains, and lists its blocks.
func storedChain(t *testing.T, name string) (a *archive, numbers []uint64) {
	dir := testkit.Shared(t, "data/chains/"+name)
	folders, err := os.ReadDir(filepath.Join(dir, "blocks"))
	testkit.Must(t, err)
	for _, folder := range folders {
		number, err := strconv.ParseUint(folder.Name(), 10, 64)
		testkit.Must(t, err)
		numbers = append(numbers, number)
	}
	return newArchive(t, harness.RPCLab(t, "-data", dir)), numbers
}

// changeOneLog gives the receipt's last log other data, and returns how to undo that.
func changeOneLog(r *chains.Receipt) (undo func()) {
	last := &r.Logs[len(r.Logs)-1]
	was := last.Data
	last.Data = append(slices.Clone(was), 0)
	if len(was) > 0 {
		last.Data = slices.Clone(was)
		last.Data[len(was)-1] ^= 1
	}
	return func() { last.Data = was }
}

func TestTodaysChainsReplay(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]struct{ all, replayed int }{
		"ethereum": {635, 635}, "sepolia": {48, 48}, "optimism": {161, 161}, "op-sepolia": {241, 241},
		"base-sepolia": {19, 19}, "unichain": {6, 6}, "arbitrum": {139, 129}, "robinhood": {27, 25},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, numbers := storedChain(t, name)
			all, replayed := 0, 0
			for _, number := range numbers {
				block := a.block(number)
				tampered := false
				// The last one's replay fetches the state of all before it.
				for i, tx := range slices.Backward(block.Txs) {
					results, mismatch, err := block.Verify(t.Context(), i)
					testkit.Must(t, err)
					if mismatch != "" {
						t.Logf("%d:%d, of type %#x: %s", number, i, tx.Type, mismatch)
						if !results[0].Unsupported {
							t.Errorf("%d:%d names no code that reckon cannot run", number, i)
						}
					}
					if tx.Type > chains.SetCodeTx {
						continue
					}
					all++
					if mismatch != "" {
						continue
					}
					replayed++
					if slices.ContainsFunc(block.Receipts[i].Logs, hasSwap) {
						options := forensics.Options{Look: forensics.Look{Parties: true}}
						checkParties(t, block, a.investigateWith(number, i, options))
					}
					if receipt := block.Receipts[i]; len(receipt.Logs) > 0 && !tampered {
						tampered = true
						undo := changeOneLog(receipt)
						if _, mismatch, _ := block.Verify(t.Context(), i); !strings.Contains(mismatch, "logs differ") {
							t.Errorf("%d:%d with a changed log: %q", number, i, mismatch)
						}
						undo()
					}
				}
			}
			t.Logf("%d of %d user transactions replay", replayed, all)
			if all != want.all || replayed != want.replayed {
				t.Errorf("want %d of %d", want.replayed, want.all)
			}
		})
	}
}

func TestTheL1FeeLeavesTheSenderFirst(t *testing.T) {
	t.Parallel()
	a, _ := storedChain(t, "optimism")
	hash := common.HexToHash("0x0e2a95cf77484cfb973e01af6b28bbadf01bca835dbe7e2c5f8a010a041171c1")
	if r := investigate(harness.NewOperator(t), hash, a.url); !r.ReplayVerified {
		t.Errorf("it does not replay: %v", r.Trail)
	}
}

func TestGasForL1IsComparedWhereTheReceiptHasIt(t *testing.T) {
	t.Parallel()
	a, _ := storedChain(t, "arbitrum")
	verify := func(number uint64, index int, l1Gas *uint64) (replay.Result, string) {
		block := newArchive(t, a.url).block(number)
		block.Receipts[index].L1Gas = l1Gas
		results, mismatch, err := block.Verify(t.Context(), index)
		testkit.Must(t, err)
		return results[0], mismatch
	}
	// L1's data cost nothing in this block, so all of the gas is the EVM's, with what ArbSys charges.
	calledArbSys := false
	for i := 1; i < len(a.block(419260688).Txs); i++ {
		r, mismatch := verify(419260688, i, new(uint64))
		if mismatch != "" || r.NotCompared() != "" {
			t.Errorf("#%d: %q, %q", i, mismatch, r.NotCompared())
		}
		calledArbSys = calledArbSys ||
			slices.ContainsFunc(r.Calls, func(c replay.Call) bool { return c.To == common.Address{19: 0x64} })
	}
	if !calledArbSys {
		t.Error("no transaction calls ArbSys")
	}
	// A plain transfer takes 21,000 of its 55,132.
	if _, mismatch := verify(200000000, 1, new(uint64(34132))); mismatch != "" {
		t.Error(mismatch)
	}
	_, mismatch := verify(200000000, 1, new(uint64(34131)))
	harness.WantText(t, mismatch, "55132 gas used, and the replay 55131")
}

func TestTheTrailSaysWhatWasNotComparedOrRun(t *testing.T) {
	t.Parallel()
	arbitrum, _ := storedChain(t, "arbitrum")
	trail := fmt.Sprint(investigate(harness.NewOperator(t), arbitrum.block(180000000).Txs[1].Hash, arbitrum.url).Trail)
	harness.WantText(t, trail,
		"the receipt's status and logs; the exact gas was not compared, since the receipt lacks gasUsedForL1")

	trail = fmt.Sprint(investigate(harness.NewOperator(t), arbitrum.block(249795377).Txs[4].Hash, arbitrum.url).Trail)
	harness.WantText(t, trail, "a Stylus program, which reckon cannot run); no other endpoint would change that")

	robinhood, _ := storedChain(t, "robinhood")
	r := investigate(harness.NewOperator(t), robinhood.block(8409353).Txs[1].Hash, robinhood.url)
	harness.WantText(t, r.Findings[0].Text, "the chain's transaction filter blocked it")
}

func TestTheCoinIsPricedByAPoolsState(t *testing.T) {
	t.Parallel()
	a, _ := storedChain(t, "unichain")
	for number, price := range map[uint64]string{10211000: "$2,513.45", 10215000: "$2,474.56", 10311000: "$2,070.65"} {
		var said string
		for _, e := range a.investigate(number, 1).Trail {
			if e.Step == "price" {
				said += e.Text
			}
		}
		if want := "ether is worth " + price + ", from pool 0x6508…bcf1"; !strings.Contains(said, want) {
			t.Errorf("block %d: the trail says %q, want %q", number, said, want)
		}
	}
}
