package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"os"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common"
	"github.com/spf13/cobra"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/config"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/forensics/investigator"
	"github.com/reckon/reckon/internal/render/paint"
	"github.com/reckon/reckon/internal/render/tradereport"
	"github.com/reckon/reckon/internal/store"
)

// investigating are the flags of the commands that investigate.
type investigating struct {
	quote, trader, minGap string
	minUSD, etherUSD      float64
}

func (f *investigating) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.quote, "expected-out", "",
		"the trade's quote in base units, as `[ASSET:]AMOUNT`, where ASSET is an address or native")
	flags.StringVar(&f.trader, "trader", "",
		"the `ADDRESS` whose balances to measure (default the sender, its wallet or its bot)")
	f.registerThresholds(cmd)
}

// registerThresholds leaves out the flags that are about one trade.
func (f *investigating) registerThresholds(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.minGap, "min-gap", "5%", "the `PERCENT` above which a gap is significant")
	flags.Float64Var(&f.minUSD, "min-usd", forensics.DefaultMinUSD, "the `DOLLARS` above which a gap is significant")
	flags.Float64Var(&f.etherUSD, "eth-usd", 0,
		"ether's price in `DOLLARS`, where it is the chain's coin (default from the chain's pools)")
}

func (f *investigating) options() (forensics.Options, error) {
	o := forensics.Options{MinUSD: f.minUSD, EtherUSD: f.etherUSD}
	percent, err := strconv.ParseFloat(strings.TrimSuffix(f.minGap, "%"), 64)
	o.MinGap = percent / 100
	if err != nil || !(percent >= 0 && percent <= 100) {
		return o, fmt.Errorf("--min-gap: %.20q is not a percentage such as 5 or 0.5%%", f.minGap)
	}
	if !(o.MinUSD >= 0 && o.EtherUSD >= 0) || math.IsInf(o.MinUSD+o.EtherUSD, 0) {
		return o, errors.New("--min-usd and --eth-usd take a number of dollars, 0 or more")
	}
	return o, nil
}

// inquiry adds the flags that are about one transaction alone.
func (f *investigating) inquiry(c *config.Config, q investigator.Inquiry) (_ investigator.Inquiry, err error) {
	q.Agents = c.Policy.Agents
	if f.trader != "" {
		if q.Trader, err = c.Address("--trader", f.trader); err != nil {
			return q, err
		}
	}
	if f.quote == "" {
		return q, nil
	}
	asset, amount, hasAsset := strings.Cut(f.quote, ":")
	switch {
	case !hasAsset:
		amount = asset
	case asset == "native":
		q.QuoteAsset = &common.Address{}
	default:
		token, err := c.Address("--expected-out: the asset is a token's address, or native", asset)
		if err != nil {
			return q, err
		}
		q.QuoteAsset = &token
	}
	var ok bool
	q.Quote, ok = new(big.Int).SetString(amount, 10)
	if !ok || q.Quote.Sign() <= 0 || q.Quote.BitLen() > 256 {
		return q, fmt.Errorf("--expected-out: %.80q is not a whole number of base units, such as 250000", amount)
	}
	return q, nil
}

// priced adds the config's prices.
func priced(c *config.Config, o forensics.Options) forensics.Options {
	o.DollarTokens = c.DollarTokens
	o.EtherUSD = cmp.Or(o.EtherUSD, c.EtherUSD)
	return o
}

// usualSettings are for a command that has no flags for them.
func usualSettings(c *config.Config) forensics.Options {
	return priced(c, forensics.Options{MinGap: forensics.DefaultMinGap, MinUSD: forensics.DefaultMinUSD})
}

func investigateCommand(flags *shared) *cobra.Command {
	var own investigating
	var question string
	var look forensics.Look
	var at int
	var trail bool
	cmd := &cobra.Command{
		Use:   "investigate TXHASH",
		Short: "Explain why a trade earned what it did, by re-executing it",
		Long: "Explain why a trade earned what it did, by re-executing it with and without its neighbours.\n" +
			"TXHASH may be an explorer link. Exits 0 for any finding, and 2 if no endpoint has the transaction.\n" +
			"--ask needs ANTHROPIC_API_KEY, and exits 3 if the model gives no answer.",
		Example: "  reckon investigate 0x… --rpc https://… --expected-out 1500000000\n" +
			`  reckon investigate 0x… --rpc https://… --ask "what if it had run last in the block?"`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := flags.load(cmd)
			if err != nil {
				return err
			}
			hash, chainID, ok := chains.ParseTx(args[0])
			if !ok {
				return errors.New("that is not a transaction: give 0x and 64 hex digits, or its link on an explorer")
			}
			options, err := own.options()
			if err != nil {
				return err
			}
			q, err := own.inquiry(c, investigator.Inquiry{TxHash: hash, ChainID: chainID})
			if err != nil {
				return err
			}
			q.Look = look
			if cmd.Flags().Changed("at") {
				q.Look.At = &at
			}
			lines := tradereport.Brief
			if trail {
				lines = tradereport.Investigation
			}
			return withStore(c.Home, func(s *store.Store) error {
				inv := investigator.New(engineOptions(c, s), priced(c, options))
				if cmd.Flags().Changed("ask") {
					return investigateAndAsk(cmd.Context(), c, inv, q, question, flags.json)
				}
				return investigate(cmd.Context(), c, inv, q, flags.json, lines)
			})
		},
	}
	own.register(cmd)
	cmd.Flags().BoolVar(&trail, "trail", false, "also show the evidence, and what was ruled out")
	cmd.Flags().IntSliceVar(&look.Without, "without", nil,
		"also run the trade without the earlier transaction at `INDEX`; repeatable")
	cmd.Flags().IntVar(&at, "at", 0, "also run the trade just before the transaction at `INDEX`")
	cmd.Flags().BoolVar(&look.Calls, "trace", false, "also show the tree of calls, decoded")
	cmd.Flags().BoolVar(&look.Parties, "flows", false, "also show who paid whom, the block's builder included")
	cmd.Flags().StringVar(&question, "ask", "",
		"put a `QUESTION` to a model, and show those of its sentences that the evidence bears out")
	return cmd
}

func investigate(
	ctx context.Context, c *config.Config, inv *investigator.Investigator, q investigator.Inquiry,
	asJSON bool, lines func(*forensics.Report, int) []paint.Line,
) error {
	return withInvestigation(ctx, c, inv, q, func(r *forensics.Report) error {
		withCalls := struct {
			*forensics.Report
			RPCCalls int64 `json:"rpcCalls"`
		}{r, inv.Pool.Usage().Calls}
		return write(c, asJSON, withCalls, func(width int) []paint.Line { return lines(r, width) })
	})
}

// showStatus replaces a terminal's line of progress, and with "" erases it.
func showStatus(c *config.Config, text string) {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, eraseLine, painterFor(c, os.Stderr).Paint(paint.Muted.S(text).Clip(widthOf(os.Stderr)-1)))
	}
}

func withInvestigation(
	ctx context.Context,
	c *config.Config,
	inv *investigator.Investigator,
	q investigator.Inquiry,
	use func(*forensics.Report) error,
) error {
	warnOfPublicEndpoint(c, cmp.Or(q.ChainID, inv.Pool.ChainID))
	q.OnStep = func(step forensics.Evidence) { showStatus(c, step.ID+" "+step.Text) }
	r, err := inv.Investigate(ctx, q)
	showStatus(c, "")
	if err != nil {
		return err
	}
	for _, problem := range inv.Problems.All() {
		warn(problem)
	}
	return use(r)
}
