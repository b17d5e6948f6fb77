package forensics

import (
	"encoding/csv"
	"fmt"
	"math/big"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/evm/rpc"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// brief is the plain report, on one line.
func brief(r *forensics.Report) string {
	return strings.Join(strings.Fields(paint.Painter{}.Lines(tradereport.Brief(r, 200))), " ")
}

func checkBrief(t *testing.T, r *forensics.Report) {
	alone := *r
	alone.Parties = nil
	lines := tradereport.Brief(&alone, 80)
	text := paint.Painter{}.Lines(lines)
	if len(lines) > 24 || !strings.Contains(text, "\nAdvice") || strings.Contains(text, "A2/") {
		t.Errorf("%d:%d has the report\n%s", r.Block, r.Index, text)
	}
}

// checkParties requires each asset's flows to sum to zero, and each party's ether to be what the EVM left it with.
func checkParties(t *testing.T, block *replay.Block, r *forensics.Report) {
	sums := map[string]*big.Int{}
	for _, p := range r.Parties {
		ether := new(big.Int)
		for _, f := range p.Flows {
			amount, _ := new(big.Int).SetString(f.Amount, 10)
			if sums[f.Asset] == nil {
				sums[f.Asset] = new(big.Int)
			}
			sums[f.Asset].Add(sums[f.Asset], amount)
			if f.Asset == "native" {
				ether = amount
			}
		}
		// An L2 pays its fees to accounts of its own, and charges for L1 as well.
		isL2Fees := r.ChainID != 1 && (p.Address == block.Coinbase || p.Address == block.Txs[r.Index].From)
		if want := block.Real(r.Index).Gained(p.Address); p.Role != "supply" && !isL2Fees && ether.Cmp(want) != 0 {
			t.Errorf("%d:%d: the %s %s has %s wei, and in the EVM %s", r.Block, r.Index, p.Role, p.Address, ether, want)
		}
	}
	for asset, sum := range sums {
		if sum.Sign() != 0 {
			t.Errorf("%d:%d: the flows of %s sum to %s", r.Block, r.Index, asset, sum)
		}
	}
	if len(r.Parties) < 2 {
		t.Errorf("%d:%d has the parties %v", r.Block, r.Index, r.Parties)
	}
}

// testKinds has the cases that were once misread. The figures were worked out from their logs.
func testKinds(t *testing.T, a *archive) {
	for _, c := range []struct {
		block   uint64
		index   int
		options forensics.Options
		want    []string
	}{
		{block: 19933122, index: 16, want: []string{"normal-variance", "Trader 0xe7c0", "701,414 DAI", "183.605 ETH"}},
		{block: 19933612, index: 11, want: []string{"normal-variance", "Trader 0xca78"}},
		{block: 19426586, index: 18, want: []string{"normal-variance", "Trader 0x2d72", "26,202.2 USDC", "curve"}},
		{block: 14029313, index: 88, want: []string{"It bought an NFT of 0xcbc6", "pays 0.36 ETH"}},
		{block: 15199017, index: 33, want: []string{"It added liquidity"}},
		{16257471, 1, forensics.Options{EtherUSD: 1220}, []string{"cost it 0.5% ($4.85)"}},
		{block: 10760440, index: 0, want: []string{"arbitrage through 3 pools", "0.805788 WETH"}},
		{block: 12300570, index: 0, want: []string{"arbitrage through 2 pools", "0.0731136 WETH", "balancer"}},
		{block: 19933597, index: 1, want: []string{"$96.07 after gas and the builder, paid to 0xa0d5"}},
		{block: 15537394, index: 69, want: []string{"arbitrage", " + 0xacf0"}},
		// All that it sold was 250 base units, which are no dust.
		{block: 11743952, index: 196, want: []string{"net of all costs -$"}},
		{block: 19933612, index: 1, want: []string{"the attacker gets 83.4901 USDC", "Attacker 0xae2fc4"}},
		{block: 19933612, index: 2, want: []string{"sandwich-leg", "over #0, #2, the attacker gets 83.4901 USDC"}},
		{block: 16146267, index: 16, want: []string{"the attacker gets 0.00604128 WETH"}},
		{block: 12459406, index: 176, want: []string{"0.0303046 WETH: $36.94 after gas"}},
		{block: 18085863, index: 30, want: []string{"token-tax", "kept 20.0% ($14.23) of what the trader sold"}},
		{18085863, 30, forensics.Options{Quote: big.NewInt(43_500_000e9)}, []string{"token-tax shown"}},
		// Half of what it sold went into a vault, which is no tax.
		{block: 12159808, index: 169, want: []string{"normal-variance"}},
		{block: 19933597, index: 91, want: []string{"router's fee 0.9% ($1,277."}},
		{block: 18085863, index: 163, want: []string{"price-impact", "Its own size cost it 54.7%", "Split the trade"}},
		{block: 11743952, index: 120, want: []string{
			"allowed 4.76%, and it was filled 130 base units above its minimum", "would have saved 4.3% ($2,223.90)",
			"price impact 4.2%", "pool fees 0.3%", "WETH/",
		}},
		{19933597, 1, forensics.Options{Look: forensics.Look{Parties: true}}, []string{
			"builder 0x9522", "ETH to the builder",
		}},
		{block: 15274915, index: 49, want: []string{"missed its limit by 1.83%", "would have got 1,255.15 USDT"}},
		{block: 17666333, index: 76, want: []string{"V2TooLittleReceived()", "missed its limit by 1.00%"}},
		{17034869, 26, forensics.Options{Look: forensics.Look{Without: []int{17}, Calls: true}}, []string{
			"What if In its place and without #17, the trader pays", `✗ "UniswapV2Router: INSUFFICIENT_OUTPUT_AMOUNT"`,
		}},
	} {
		r := a.investigateWith(c.block, c.index, c.options)
		harness.WantText(t, brief(r), c.want...)
		if r.Cause == forensics.NotATrade && r.PnL.RealizedUSD != nil {
			t.Errorf("%d:%d implies a loss of %f", c.block, c.index, -*r.PnL.RealizedUSD)
		}
	}
}

func TestAnArbitrageThatLeavesDustIsNoTax(t *testing.T) {
	t.Parallel()
	a, _ := storedChain(t, "ethereum")
	r := a.investigate(24628607, 11)
	if r.Role != "arbitrage" || r.Cause == forensics.TokenTax || r.Arbitrage.Profit != "177534144693332" {
		t.Errorf("got %s", brief(r))
	}
	// This one's other venue is unknown.
	harness.WantText(t, brief(a.investigate(24628608, 60)),
		"It is an arbitrage, in which the trader gets 0.000108466 ETH")
}

func TestLoneTradesHaveTheirTraders(t *testing.T) {
	t.Parallel()
	file, err := os.Open(testkit.Shared(t, "data/txs/ANSWERS.tsv"))
	testkit.Must(t, err)
	defer file.Close()
	table := csv.NewReader(file)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	testkit.Must(t, err)

	labs := map[string]*archive{}
	lab := func(chain string) *archive {
		if labs[chain] == nil {
			labs[chain] = newArchive(t, harness.RPCLab(t, "-data", testkit.Shared(t, "data/txs"), "-singles", chain))
		}
		return labs[chain]
	}
	trades := 0
	for _, row := range rows[1:] {
		if row[5] != "1" {
			continue
		}
		trades++
		a, wallet := lab(row[0]), common.HexToAddress(row[3])
		var receipt *chains.Receipt
		a.client.Do(t.Context(), rpc.GetReceipt(&receipt, common.HexToHash(row[1])))
		a.blocks[0], err = replay.Load(t.Context(), a.client, a.chainID, receipt, nil)
		testkit.Must(t, err)
		r := a.investigate(0, 0)
		// One of several traders is found by asking for it.
		if slices.Contains(r.Traders, wallet) {
			r = a.investigateWith(0, 0, forensics.Options{Agents: []common.Address{wallet}})
		}
		if r.Trader[0] != wallet || r.Cause == forensics.NotATrade || r.Cause == forensics.TokenTax {
			t.Errorf("%s, of %s: %s", row[1], wallet, brief(r))
		}
	}
	if trades != 128 {
		t.Errorf("%d trades", trades)
	}

	bundle := common.HexToHash("0x13020b28e7f28558b9cf07a1be11bc898d3de99d8414a8b9a4e7b60a4e4cb7a3")
	o, url := harness.NewOperator(t), lab("8453").url
	wallets := investigate(o, bundle, url).Traders
	if len(wallets) < 3 {
		t.Fatalf("the bundle has the traders %v", wallets)
	}
	harness.WantText(t, o.Exits(0, "investigate", bundle.Hex(), "--rpc", url),
		"--agent", strings.ToLower(wallets[1].Hex()))
	agent := wallets[len(wallets)-1]
	if got := investigate(o, bundle, url, "--agent", agent.Hex()).Trader; fmt.Sprint(got[0]) != fmt.Sprint(agent) {
		t.Errorf("for %s, the trader is %v", agent, got)
	}
}
