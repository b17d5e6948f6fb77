package forensics

import (
	"math/big"
	"slices"
	"testing"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/internal/evm/abi"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/effects"
	"github.com/reckon/reckon/internal/evm/replay"
)

// These tests give the rules the results of experiments, written by hand. Those in ../test/forensics run real ones.

var (
	weth = common.HexToAddress("0xc02aaa39b223fe8d0a0e5c4f27ead9083c756cc2")
	usdc = common.HexToAddress("0xa0b86991c6218b36c1d19d4a2e9eb0ce3606eb48")
	// meme and other have no name and no price.
	meme  = common.Address{0xe1}
	other = common.Address{0xe2}

	alice    = common.Address{0xa1}
	bob      = common.Address{0xa2}
	carol    = common.Address{0xa3}
	attacker = common.Address{0xa4}
	contract = common.Address{0xc1}
	pool     = common.Address{0xc2}
	builder  = common.Address{0xc3}
)

// testMarket is mainnet's, with ether at $2,000.
func testMarket() market {
	m := newMarket(1)
	m.usd[effects.Native] = 2000 / 1e18
	m.usd[weth] = 2000 / 1e18
	return m
}

// ether is exact to a millionth. It also serves for other tokens of 18 decimals.
func ether(n float64) *big.Int { return new(big.Int).Mul(dollars(n), big.NewInt(1e12)) }

func dollars(n float64) *big.Int { return big.NewInt(int64(n * 1e6)) }

func word(n *big.Int) []byte { return common.BigToHash(n).Bytes() }

func transfer(token, from, to common.Address, amount *big.Int) chains.Log {
	topics := []common.Hash{abi.TransferTopic, common.BytesToHash(from[:]), common.BytesToHash(to[:])}
	return chains.Log{Address: token, Topics: topics, Data: word(amount)}
}

// A leg is one side of a swap.
type leg struct {
	account, token common.Address
	amount         *big.Int
}

// swap is what a Uniswap v2 pool and its tokens log.
func swap(in, out leg) []chains.Log {
	zero := word(new(big.Int))
	amounts := slices.Concat(word(in.amount), zero, zero, word(out.amount))
	if in.token.Cmp(out.token) > 0 {
		amounts = slices.Concat(zero, word(in.amount), word(out.amount), zero)
	}
	topic := abi.Topic("Swap(address,uint256,uint256,uint256,uint256,address)")
	return []chains.Log{
		transfer(in.token, in.account, pool, in.amount),
		transfer(out.token, pool, out.account, out.amount),
		{Address: pool, Topics: []common.Hash{topic, {}, {}}, Data: amounts},
	}
}

// A testTx is one run of a call to contract. It costs 0.001 ETH of gas.
type testTx struct {
	from     common.Address
	value    *big.Int
	logs     []chains.Log
	reverted bool
	// lacksState marks an experiment that the endpoint could not serve.
	lacksState bool
	// held is the trader's balance of meme before the run.
	held *big.Int
}

var (
	reverts    = testTx{from: alice, reverted: true}
	lacksState = testTx{lacksState: true}
)

func sells(who common.Address, wethIn, usdcOut float64) testTx {
	return testTx{from: who, logs: swap(leg{who, weth, ether(wethIn)}, leg{who, usdc, dollars(usdcOut)})}
}

func buys(who common.Address, wethOut, usdcIn float64) testTx {
	return testTx{from: who, logs: swap(leg{who, usdc, dollars(usdcIn)}, leg{who, weth, ether(wethOut)})}
}

// gets is the usual trade: alice sells 5 WETH, which are worth $10,000.
func gets(usdcOut float64) testTx { return sells(alice, 5, usdcOut) }

// loadBlock starts an inquiry into a transaction, as far as the block's logs take it.
func loadBlock(index int, txs ...testTx) *inquiry {
	block := &replay.Block{}
	block.Coinbase = builder
	for i, tx := range txs {
		status := uint64(1)
		if tx.reverted {
			status = 0
		}
		sent := chains.Tx{Hash: common.Hash{byte(i + 1)}, From: tx.from, To: &contract, Value: tx.value}
		receipt := chains.Receipt{Status: &status, Logs: tx.logs, GasUsed: 100_000, GasPrice: big.NewInt(10e9)}
		block.Txs = append(block.Txs, &replay.Tx{Tx: sent})
		block.Receipts = append(block.Receipts, &receipt)
	}
	q := newInquiry(block, 1, index, Options{MinGap: DefaultMinGap, MinUSD: DefaultMinUSD})
	q.market = testMarket()
	q.load()
	return q
}

// A scenario is alice's trade in its block, and what each experiment on it came to.
type scenario struct {
	before, after []testTx
	trade         testTx
	// alone is nil where the block could not be replayed.
	alone   *testTx
	without []experiment
	quote   *big.Int
	// quoteAsset and movedBefore are as in an inquiry.
	quoteAsset  *common.Address
	movedBefore bool
}

type experiment struct {
	removed []int
	result  testTx
	flipped []int
}

func without(result testTx, removed ...int) experiment {
	return experiment{removed: removed, result: result}
}

// conclude applies the rules.
func (s scenario) conclude() *Report {
	q := loadBlock(len(s.before), slices.Concat(s.before, []testTx{s.trade}, s.after)...)
	q.Quote = s.quote
	q.QuoteAsset = s.quoteAsset
	q.movedBefore = s.movedBefore
	q.report.Trader = []common.Address{alice}
	q.report.ReplayVerified = s.alone != nil
	q.replayed = q.record("replay", nil, nil, "replayed")
	q.realized = outcomeOf(q, s.trade)
	if s.alone != nil {
		q.alone = outcomeOf(q, *s.alone)
	}
	for _, e := range s.without {
		o := outcomeOf(q, e.result)
		o.flipped = e.flipped
		q.removals = append(q.removals, removal{e.removed, o})
	}
	q.conclude()
	return q.report
}

func outcomeOf(q *inquiry, tx testTx) *outcome {
	result := replay.Result{Run: &replay.Run{Succeeded: !tx.reverted, Logs: tx.logs}}
	if tx.lacksState {
		result.Unknown = "missing trie node"
	}
	o := q.observe(result)
	o.flows = o.ledger.Net(alice)
	if tx.held != nil {
		o.held.Add(meme, tx.held)
	}
	q.recordRun("run", nil, o, "in a test")
	return o
}

// gapText has a gap's sign too.
func gapText(g *Gap) string {
	switch {
	case g == nil:
		return "unknown"
	case g.Share < 0:
		return "-" + g.String()
	}
	return g.String()
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
