package forensics

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/evm/chains"
)

var (
	bobSells   = sells(bob, 50, 97_000)
	carolSells = sells(carol, 20, 38_000)
	bystander  = testTx{from: carol}
	frontRun   = sells(attacker, 100, 190_000)
	backRun    = buys(attacker, 100.5, 190_000)
)

// taxed buys meme for $1,000, and passes some of the pool's 1,000 tokens on to carol.
func taxed(kept float64) testTx {
	logs := swap(leg{alice, usdc, dollars(1000)}, leg{alice, meme, ether(1000)})
	return testTx{from: alice, logs: append(logs, transfer(meme, alice, carol, ether(kept)))}
}

// sellsMeme sells 100 out of a balance.
func sellsMeme(held, usdcOut float64) testTx {
	return testTx{
		from: alice, held: ether(held), logs: swap(leg{alice, meme, ether(100)}, leg{alice, usdc, dollars(usdcOut)}),
	}
}

// summary is the cause, its code and basis, whether it is significant, and the culprits.
func summary(r *Report) string {
	words := []string{string(r.Cause), r.Code, r.Basis}
	if r.Significant {
		words = append(words, "significant")
	}
	for _, c := range r.Culprits {
		words = append(words, fmt.Sprintf("#%d:%s", c.Index, c.Role))
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestCauseAndLoss(t *testing.T) {
	payment := testTx{from: alice, logs: []chains.Log{transfer(usdc, alice, bob, dollars(5))}}
	routerFee := gets(10_000)
	routerFee.logs = append(routerFee.logs, transfer(usdc, alice, carol, dollars(1000)))

	for _, c := range []struct {
		name string
		scenario
		want, loss string
	}{
		{"the same as alone", scenario{trade: gets(10_000), alone: new(gets(10_000))},
			"normal-variance A1 replay", "0.0% ($0.00)"},
		{"a small loss names its culprit, and is no cause", scenario{
			before: []testTx{bobSells}, trade: gets(9900), alone: new(gets(10_000)),
			without: []experiment{without(gets(10_000), 0)},
		}, "normal-variance A2/B9 replay #0:earlier-trade", "1.0% ($100.00)"},
		{"a payment", scenario{trade: payment, alone: &payment},
			"not-a-trade replay", "0.0% ($0.00)"},
		{"a revert anywhere", scenario{trade: reverts, alone: &reverts},
			"reverted A3/B9 replay significant", "0.0% ($0.00)"},
		{"a revert that an earlier trade caused", scenario{
			before: []testTx{bystander, bobSells}, trade: reverts, alone: new(gets(10_000)),
			without: []experiment{without(reverts, 0), without(gets(10_000), 1)},
		}, "slippage-limit A3/B7 replay significant #1:earlier-trade", "0.0% ($0.00)"},
		{"an earlier trade", scenario{
			before: []testTx{bystander, bobSells}, trade: gets(9000), alone: new(gets(10_000)),
			without: []experiment{without(gets(9000), 0), without(gets(10_000), 1)},
		}, "earlier-trade A2/B1 replay significant #1:earlier-trade", "10.0% ($1,000.00)"},
		{"a bystander whose removal only trips the culprit", scenario{
			before: []testTx{bystander, bobSells}, trade: gets(9000), alone: new(gets(10_000)),
			without: []experiment{
				{removed: []int{0}, result: gets(10_000), flipped: []int{1}},
				without(gets(10_000), 1),
			},
		}, "earlier-trade A2/B1 replay significant #1:earlier-trade", "10.0% ($1,000.00)"},
		{"trades that matter only together", scenario{
			before: []testTx{bobSells, bystander, carolSells}, trade: gets(9000), alone: new(gets(10_000)),
			without: []experiment{without(gets(9000), 0), without(gets(9000), 2), without(gets(10_000), 0, 1, 2)},
		}, "earlier-trade A2/B1 replay significant #0:earlier-trade #2:earlier-trade", "10.0% ($1,000.00)"},
		{"a removal stands in for the run alone", scenario{
			before: []testTx{bobSells}, trade: gets(9000), alone: &lacksState,
			without: []experiment{without(gets(10_000), 0)},
		}, "earlier-trade A2/B1 replay significant #0:earlier-trade", "10.0% ($1,000.00)"},
		{"a sandwich is named at any size", scenario{
			before: []testTx{frontRun}, trade: gets(9990), after: []testTx{backRun}, alone: new(gets(10_000)),
			without: []experiment{without(gets(10_000), 0)},
		}, "sandwich A2/B3 replay #0:front-run #2:back-run", "0.1% ($10.00)"},
		{"a sandwich costs no less for another's help", scenario{
			before: []testTx{buys(bob, 50, 103_000), frontRun}, trade: gets(9000), after: []testTx{backRun},
			alone:   new(gets(9500)),
			without: []experiment{without(gets(8500), 0), without(gets(10_000), 1)},
		}, "sandwich A2/B3 replay significant #1:front-run #3:back-run", "10.0% ($1,000.00)"},
		{"linked legs that cost nothing", scenario{
			before: []testTx{frontRun}, trade: gets(10_000), after: []testTx{backRun}, alone: new(gets(10_000)),
			without: []experiment{without(gets(10_000), 0)},
		}, "normal-variance A1 replay", "0.0% ($0.00)"},
		{"a sandwich without a replay", scenario{
			before: []testTx{frontRun}, trade: gets(9000), after: []testTx{backRun},
		}, "sandwich A2/B3 logs #0:front-run #2:back-run", "unknown"},
		{"a stale quote", scenario{trade: gets(9000), alone: new(gets(9000)), quote: dollars(10_000)},
			"stale-quote A2/B4 replay significant", "10.0% ($1,000.00)"},
		{"a quote that the previous block spoilt", scenario{
			trade: gets(9000), alone: new(gets(9000)), quote: dollars(10_000), movedBefore: true,
		}, "stale-quote A2/B2 replay significant", "10.0% ($1,000.00)"},
		{"a quote for another asset", scenario{
			trade: gets(9000), alone: new(gets(9000)), quote: ether(10_000), quoteAsset: &meme,
		}, "normal-variance A1 replay", "0.0% ($0.00)"},
		{"the block's part and the quote's add up", scenario{
			before: []testTx{bobSells}, trade: gets(8000), alone: new(gets(9000)), quote: dollars(10_000),
			without: []experiment{without(gets(9000), 0)},
		}, "earlier-trade A2/B1 replay significant #0:earlier-trade", "21.1% ($2,000.00)"},
		{"two small shortfalls that miss the quote together", scenario{
			before: []testTx{bobSells}, trade: gets(9400), alone: new(gets(9700)), quote: dollars(10_000),
			without: []experiment{without(gets(9700), 0)},
		}, "unknown A2/B9 replay significant #0:earlier-trade", "6.0% ($600.00)"},
		{"a tax", scenario{trade: taxed(100), alone: new(taxed(100))},
			"token-tax A2/B10 replay significant", "10.0% ($100.00)"},
		{"a tax below the threshold", scenario{trade: taxed(10), alone: new(taxed(10))},
			"normal-variance A1 replay", "0.0% ($0.00)"},
		{"a tax that explains the quote counts once", scenario{
			trade: taxed(100), alone: new(taxed(100)), quote: ether(1000),
		}, "token-tax A2/B10 replay significant", "10.0% ($100.00)"},
		{"a quote that is out of reach even without the tax", scenario{
			trade: taxed(100), alone: new(taxed(100)), quote: ether(2000),
		}, "stale-quote A2/B4 replay significant", "55.0% ($550.00)"},
		{"a pause just before", scenario{
			before: []testTx{bystander}, trade: reverts, alone: new(gets(10_000)),
			without: []experiment{without(gets(10_000), 0)},
		}, "state-change A3/B1 replay significant #0:state-change", "0.0% ($0.00)"},
		{"a rebase that doubles every balance", scenario{
			before: []testTx{bystander}, trade: sellsMeme(2000, 3010), alone: new(sellsMeme(1000, 6000)),
			without: []experiment{without(sellsMeme(1000, 6000), 0)},
		}, "state-change A1 replay #0:state-change", "0.0% ($0.00)"},
		{"a change that halves the price and no balance", scenario{
			before: []testTx{bystander}, trade: sellsMeme(1000, 3000), alone: new(sellsMeme(1000, 6000)),
			without: []experiment{without(sellsMeme(1000, 6000), 0)},
		}, "state-change A2/B1 replay significant #0:state-change", "50.0% ($3,000.00)"},
		{"a market maker that sells at a loss", scenario{
			before: []testTx{frontRun}, trade: gets(9990), after: []testTx{buys(attacker, 99.4, 190_000)},
			alone: new(gets(10_000)), without: []experiment{without(gets(10_000), 0)},
		}, "normal-variance A2/B9 replay #0:earlier-trade", "0.1% ($10.00)"},
		{"a fee in a well-known token is no tax", scenario{trade: routerFee, alone: &routerFee},
			"normal-variance A1 replay", "0.0% ($0.00)"},
		{"a gain is no loss", scenario{
			before: []testTx{buys(bob, 50, 103_000)}, trade: gets(10_500), alone: new(gets(10_000)),
			without: []experiment{without(gets(10_000), 0)},
		}, "benefited A1 replay #0:earlier-trade", "0.0% ($0.00)"},
		{"it works only in its place", scenario{trade: gets(10_000), alone: &reverts},
			"benefited A1 replay", "0.0% ($0.00)"},
		{"no state for the run alone", scenario{trade: gets(9000), alone: &lacksState},
			"unknown A9 logs", "unknown"},
		{"no replay", scenario{before: []testTx{bobSells}, trade: gets(9000)},
			"unknown A9 logs", "unknown"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := c.conclude()
			wantEqual(t, "cause", summary(r), c.want)
			wantEqual(t, "loss", gapText(r.Loss), c.loss)
			wantEqual(t, "hypotheses", len(r.Hypotheses), len(Causes())-1)
			for _, f := range r.Findings {
				if len(f.cites) == 0 {
					t.Errorf("%q cites nothing", f.text)
				}
			}
		})
	}
}

func TestWhatWasNotRunIsNotRuledOut(t *testing.T) {
	r := scenario{trade: gets(9000), alone: &lacksState, quote: dollars(9000)}.conclude()
	var untested []Cause
	for _, h := range r.Hypotheses {
		if h.Status == Untested {
			untested = append(untested, h.Cause)
		}
	}
	wantEqual(t, "untested", fmt.Sprint(untested),
		"[state-change earlier-trade stale-quote price-impact benefited normal-variance]")
}
