package check

import (
	"encoding/csv"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/demo/stage"
	"github.com/reckon/reckon/internal/testkit"
	"github.com/reckon/reckon/test/harness"
)

// relayedTrades has how each real trade that its wallet did not send is attributed, by the start of its hash.
// Those of ETH-flow orders are only indicated, since the endpoint has no state to say who placed them.
var relayedTrades = map[string]string{
	"0x752c2f5f": "cow proven", "0xd4d16ea7": "cow proven", "0x31051b28": "cow proven", "0x14e73a3b": "cow proven",
	"0x5871cd5d": "cow proven", "0xa251a506": "cow proven", "0x4f341255": "cow proven", "0x024e1da9": "cow proven",
	"0xd1b5ca7b": "cow proven",
	"0xe2d6aa63": "cow indicated", "0xb26c5209": "cow indicated", "0x2c8cac57": "cow indicated",
	"0x47307e4e": "1inch proven", "0x55110fd8": "1inch proven", "0xd4b65b09": "1inch proven",
	"0xb77f8e36": "0x proven", "0x48f48d62": "0x proven", "0x355c18ab": "0x proven", "0x4a5eb8fa": "0x proven",
	"0x13020b28": "erc-4337 proven",
}

func attributionOf(e harness.Execution) string {
	if e.Attribution == nil {
		return "nobody's"
	}
	return e.Attribution.Via + " " + e.Attribution.Strength
}

func checkSingles(t *testing.T, chainID uint64, lines ...stage.Line) harness.Report {
	url := harness.RPCLab(t, "-data", testkit.Shared(t, "data/txs"), "-singles", fmt.Sprint(chainID))
	return harness.NewOperator(t).Check(testkit.Record(t, lines...), url)
}

func TestEveryRealTradeIsConfirmedForItsWallet(t *testing.T) {
	t.Parallel()
	file, err := os.Open(testkit.Shared(t, "data/txs/ANSWERS.tsv"))
	testkit.Must(t, err)
	defer file.Close()
	table := csv.NewReader(file)
	table.Comma = '\t'
	rows, err := table.ReadAll()
	testkit.Must(t, err)

	byChain := map[uint64][]stage.Line{}
	for _, row := range rows[1:] {
		chainID, err := strconv.ParseUint(row[0], 10, 64)
		testkit.Must(t, err)
		hash, wallet, isTrade := row[1], row[3], row[5] == "1"
		if isTrade {
			line := stage.Line{ID: hash[:10], ChainID: chainID, Status: "success"}
			line.TxHash, line.Agent = common.HexToHash(hash), common.HexToAddress(wallet)
			byChain[chainID] = append(byChain[chainID], line)
		}
	}
	trades := 0
	for chainID, lines := range byChain {
		for _, e := range checkSingles(t, chainID, lines...).Executions {
			want, isRelayed := relayedTrades[e.ID]
			if !isRelayed {
				want = "direct proven"
			}
			if e.Verdict != "confirmed" || attributionOf(e) != want {
				t.Errorf("%s on chain %d is %s and %s, want %s: %s", e.ID, chainID, e.Verdict,
					attributionOf(e), want, e.Reason)
			}
			// Some tokens log the allowance that an order spent, which must not read as a new one.
			hasPermit := slices.Contains([]string{"0x31051b28", "0xd1b5ca7b", "0x55110fd8"}, e.ID)
			if isRelayed && strings.Contains(e.Actual, "approved unlimited") != hasPermit {
				t.Errorf("%s %s", e.ID, e.Actual)
			}
			trades++
		}
	}
	if trades != 128 {
		t.Errorf("%d trades were checked", trades)
	}
}

func TestARealDelegationIsTheDelegatorsAndTheRedeemers(t *testing.T) {
	t.Parallel()
	line := func(id, agent string) stage.Line {
		hash := common.HexToHash("0x24c6f184694326156d70d8a8eedb3105ad6810e222c4abe7ea02a93c70b4ba6b")
		return stage.Line{ID: id, ChainID: 11155111, Status: "failure", TxHash: hash, Agent: common.HexToAddress(agent)}
	}
	got := checkSingles(t, 11155111,
		line("erc-7710 proven", "0x6f40e3da6f959eee9c6790ad5bc2edf3c4de621d"),
		line("erc-4337 proven", "0x011a8c8ab5c81eb26e4f05d36b9b2b62e2aa36d8"))
	for _, e := range got.Executions {
		if e.Verdict != "false-negative" || attributionOf(e) != e.ID {
			t.Errorf("%s is %s and %s: %s", e.ID, e.Verdict, attributionOf(e), e.Reason)
		}
		harness.WantText(t, e.Actual, "ETH")
	}
}

func TestRealFillsAreTheirOwners(t *testing.T) {
	t.Parallel()
	const batch = "0xadaa949ce8ebb086fa15ef13b56bb3274efd6cdae92ccbe988999585c38bc6d9"
	fills := []struct{ hash, owner, how, traded string }{
		{batch, "0x7803de6b5a4f9775bc241a23d437d9414760b6f2", "uniswapx proven", "sold 500 USDT, perhaps for ETH"},
		{batch, "0x002aebc80a9c2ada6f0c0ad57fde696a54cc8dcd", "uniswapx proven", "sold 100 USDT, perhaps for ETH"},
		{"0xcdb04242a4b766bea61355ea620a6cc2ede81144512917e22c565eb2025f0884",
			"0x56066ac9d9de2f2608e5860c118d902b48700513", "uniswapx proven", "0.01 WBTC for 683.977"},
		{"0x65e0662df3ca35adbeb9db02a7aa940bfd8bd8d966fb86b14d484b64c3c00982",
			"0x28b5cdeb9b6964f2f94782094221d0f1c7e0750d", "1inch proven", "2.505 WETH for 9,858.97"},
	}
	var lines []stage.Line
	for _, f := range fills {
		hash, owner := common.HexToHash(f.hash), common.HexToAddress(f.owner)
		lines = append(lines, stage.Line{ID: f.owner, ChainID: 1, Status: "success", TxHash: hash, Agent: owner})
	}
	// No log shows what a UniswapX order got in ether, so a quote has the block replayed.
	const quoted = `{"id":"quoted","chainId":1,"status":"success","agent":"0x1b0904e3f8003a7b9519b73e600c72de65af1b17",` +
		`"txHash":"0x3463ce841ca221ce5b7e6c1250f4dcbbf0016d61c5cc78cea09920a68c992c61","expectedOut":{"asset":"native","amount":"1"}}`
	o := harness.NewOperator(t)
	got := o.Report("check", testkit.Record(t, lines...), o.File("quoted.jsonl", quoted), "--rpc",
		harness.MainnetLab(t))
	got.Want(t, "quoted", "confirmed")
	harness.WantText(t, got.ByID(t, "quoted").Actual, "USDC for 1.0145")
	for _, f := range fills {
		e := got.ByID(t, f.owner)
		if e.Verdict != "confirmed" || attributionOf(e) != f.how {
			t.Errorf("%s is %s and %s: %s", e.ID, e.Verdict, attributionOf(e), e.Reason)
		}
		harness.WantText(t, e.Actual, f.traded)
	}
}
