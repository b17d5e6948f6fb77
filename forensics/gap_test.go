package forensics

import (
	"math/big"
	"testing"

	"github.com/reckon/reckon/internal/evm/effects"
)

func TestGap(t *testing.T) {
	type flows = effects.Balances
	sale := flows{weth: ether(-5), usdc: dollars(10_000)}
	for _, c := range []struct {
		name      string
		want, got flows
		gap       string
	}{
		{"the same", sale, sale, "0.0% ($0.00)"},
		{"less output", sale, flows{weth: ether(-5), usdc: dollars(9000)}, "10.0% ($1,000.00)"},
		{"more input", sale, flows{weth: ether(-5.5), usdc: dollars(10_000)}, "10.0% ($1,000.00)"},
		{"more output", sale, flows{weth: ether(-5), usdc: dollars(10_500)}, "-5.0% ($500.00)"},
		{"wrapped ether is ether", sale, flows{effects.Native: ether(-5), usdc: dollars(10_000)}, "0.0% ($0.00)"},
		{"a gas token is dust", sale,
			flows{weth: ether(-5), usdc: dollars(9000), meme: big.NewInt(-3)}, "10.0% ($1,000.00)"},
		{"one unpriced token takes the expected rate",
			flows{usdc: dollars(-1000), meme: ether(50)},
			flows{usdc: dollars(-1000), meme: ether(40)}, "20.0% ($200.00)"},
		{"two unpriced tokens have no worth",
			flows{other: ether(-1), meme: ether(50)},
			flows{other: ether(-1), meme: ether(40)}, "20.0%"},
		{"small amounts count where there are no others",
			flows{other: big.NewInt(-1), meme: big.NewInt(50)},
			flows{other: big.NewInt(-1), meme: big.NewInt(40)}, "20.0%"},
		{"an arbitrage is measured against its profit",
			flows{weth: ether(1)},
			flows{weth: ether(0.25)}, "75.0% ($1,500.00)"},
	} {
		wantEqual(t, c.name, gapText(new(testMarket().gap(c.want, c.got))), c.gap)
	}
}

func TestSignificance(t *testing.T) {
	usual := Options{MinGap: DefaultMinGap, MinUSD: DefaultMinUSD}
	for _, c := range []struct {
		name    string
		options Options
		gap     Gap
		want    bool
	}{
		{"at the share, and above the dollars", usual, Gap{0.05, new(10.01)}, true},
		{"at the share, less a token's rounding", usual, Gap{0.0499999, new(10.01)}, true},
		{"at the dollars", usual, Gap{0.5, new(10.0)}, false},
		{"below the share, at $500", usual, Gap{0.049, new(500.0)}, false},
		{"above $500, at any share", usual, Gap{0.0001, new(500.01)}, true},
		{"above $500, below a higher minimum", Options{MinGap: 0.05, MinUSD: 1000}, Gap{0.5, new(900.0)}, false},
		{"no price, at the share", usual, Gap{Share: 0.05}, true},
		{"no price, below the share", usual, Gap{Share: 0.049}, false},
		{"a gain", usual, Gap{-0.5, new(-5000.0)}, false},
		{"no gap, with no thresholds", Options{}, Gap{}, false},
	} {
		q := inquiry{Options: c.options}
		wantEqual(t, c.name, q.significant(c.gap), c.want)
	}
}
