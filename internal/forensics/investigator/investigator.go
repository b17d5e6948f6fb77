// Package investigator finds a transaction, has forensics replay it on an endpoint that can, and keeps the report.
package investigator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/ethereum/go-ethereum/common"

	"github.com/reckon/reckon/forensics"
	"github.com/reckon/reckon/internal/app/problems"
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/endpoints"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/engine"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/internal/store"
	"github.com/reckon/reckon/reconcile"
)

// An Investigator is safe for concurrent use.
type Investigator struct {
	Pool     *endpoints.Pool
	Trust    reconcile.Trust
	Settings forensics.Options
	// Store is nil to keep nothing, which only Investigate allows.
	Store    *store.Store
	Problems *problems.List
	// Index, unless nil, is told of each investigation. InvestigateAll needs one.
	Index *Index
	// Records, unless nil, gives the rows that may hold a trade's quote. Losses needs it.
	Records func() *engine.Snapshot
	// Unattended is for the watcher, which comes to a record's past late, when the endpoint may have pruned it.
	// A stored replay is then used again and never lost, and it is an error if a report cannot be stored.
	Unattended bool
}

// New makes an investigator that has the endpoints and the store of an engine's options, and no record.
func New(o engine.Options, settings forensics.Options) *Investigator {
	return &Investigator{
		Pool:     o.Pool,
		Trust:    o.Policy.Trust,
		Settings: settings,
		Store:    o.Store,
		Problems: cmp.Or(o.Problems, &problems.List{StorePath: o.Store.Path()}),
	}
}

// WithEngine makes an engine whose rows show their investigations, and the investigator that makes those.
func WithEngine(o engine.Options, settings forensics.Options) (*engine.Engine, *Investigator, error) {
	inv := New(o, settings)
	inv.Index = newIndex(o.Store, inv.Problems, settings)
	o.Problems = inv.Problems
	o.Trades = inv.Index
	e, err := engine.New(o)
	if err != nil {
		return nil, nil, err
	}
	inv.Records = e.Snapshot
	return e, inv, nil
}

// An Inquiry asks why a transaction earned what it did.
type Inquiry struct {
	TxHash common.Hash
	// ChainID is zero to look on every endpoint.
	ChainID uint64
	// Trader and the quote are as in forensics.Options. Without a quote, the record's is used.
	Trader     common.Address
	Quote      *big.Int
	QuoteAsset *common.Address
	// Wallet, unless zero, is whose trade it is, in a bundle of several wallets'.
	Wallet common.Address
	// Agents and Look are as in forensics.Options.
	Agents []common.Address
	Look   forensics.Look
	// OnlyTrades gives ErrOnlyPaid, with no replay, for a plain payment.
	OnlyTrades bool
	// OnStep, if not nil, is given each piece of evidence as it is made.
	OnStep func(forensics.Evidence)
}

// InquiryOf is what a row knows of its trade.
func InquiryOf(row *engine.Row) Inquiry {
	o := withRecord(forensics.Options{}, row.Case)
	return Inquiry{
		TxHash:     row.Result.Landed,
		ChainID:    row.ChainID,
		Quote:      o.Quote,
		QuoteAsset: o.QuoteAsset,
		Wallet:     o.Wallet,
	}
}

// ErrOnlyPaid is returned only if the inquiry asked for it.
var ErrOnlyPaid = errors.New("it is a plain payment")

// An InquiryError is why no endpoint gave a report.
type InquiryError struct {
	text string
	// Unknown is set if each one answered, and does not have the transaction.
	Unknown bool
}

func (e *InquiryError) Error() string { return e.text }

// Investigate explains a transaction, and keeps the report.
// Where an endpoint lacks the state for a replay, the next is tried.
func (inv *Investigator) Investigate(ctx context.Context, q Inquiry) (*forensics.Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answers, err := inv.locate(ctx, q)
	if err != nil {
		return nil, err
	}
	options := inv.optionsOf(q)
	var best *forensics.Report
	var failures []string
	unknownToAll := true
	for _, answer := range answers {
		tx := <-answer
		unknownToAll = unknownToAll && tx.Unknown
		if tx.OnlyPaid && q.OnlyTrades {
			return nil, cmp.Or(inv.keepPayment(tx), ErrOnlyPaid)
		}
		report, err := inv.investigateOn(ctx, tx, options)
		if errors.Is(err, forensics.ErrArgument) {
			return nil, errors.Unwrap(err) // no other endpoint would take it
		}
		if err != nil {
			failures = append(failures, err.Error())
			continue
		}
		if best == nil || report.ReplayVerified {
			best = report
		}
		if best.ReplayVerified {
			break
		}
	}
	if best == nil {
		return nil, cmp.Or[error](ctx.Err(), &InquiryError{strings.Join(failures, "; "), unknownToAll})
	}
	if err := inv.keep(losses.Of(best), best, options); err != nil {
		return nil, err
	}
	return best, nil
}

// A locatedTx is a transaction as one endpoint has it.
type locatedTx struct {
	endpoints.Conn
	gather.Located
}

// locate asks every endpoint at once. Each channel gives one answer.
func (inv *Investigator) locate(ctx context.Context, q Inquiry) (answers []chan locatedTx, err error) {
	chainID := cmp.Or(q.ChainID, inv.Pool.ChainID)
	clients, err := inv.Pool.ClientsFor(chainID)
	if err != nil {
		return nil, err
	}
	for _, client := range clients {
		answer := make(chan locatedTx, 1)
		answers = append(answers, answer)
		go func() {
			conn, err := endpoints.Connect(ctx, client, chainID)
			if err != nil {
				_, isElsewhere := errors.AsType[*endpoints.WrongChainError](err)
				answer <- locatedTx{Located: gather.Located{Err: err, Unknown: isElsewhere}}
				return
			}
			answer <- locatedTx{conn, gather.NewSession(conn, inv.Trust).Locate(ctx, q.TxHash)[0]}
		}()
	}
	return answers, nil
}

func (inv *Investigator) investigateOn(
	ctx context.Context, tx locatedTx, options forensics.Options,
) (*forensics.Report, error) {
	if tx.Err != nil {
		return nil, tx.Err
	}
	if inv.Unattended {
		report, err := inv.storedReplay(tx, options)
		inv.Problems.StoreRead(err)
		if report != nil {
			retell(report, options.OnStep)
			return report, nil
		}
	}
	block, err := inv.loadBlock(ctx, tx)
	if err != nil {
		return nil, err
	}
	return inv.investigateIn(ctx, block, tx, options)
}

func retell(report *forensics.Report, onStep func(forensics.Evidence)) {
	if onStep == nil {
		return
	}
	for _, step := range report.Trail {
		onStep(step)
	}
}

func (inv *Investigator) loadBlock(ctx context.Context, tx locatedTx) (*replay.Block, error) {
	var cache replay.Cache
	if inv.Store != nil {
		cache = inv.Store
	}
	block, err := replay.Load(ctx, tx.Client, tx.Tip.ChainID, tx.Receipt, cache)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tx.Client.Name(), err)
	}
	return block, nil
}

func (inv *Investigator) investigateIn(
	ctx context.Context, block *replay.Block, tx locatedTx, options forensics.Options,
) (*forensics.Report, error) {
	options.Wallet = cmp.Or(options.Wallet, tx.Wallet)
	index := slices.IndexFunc(block.Txs, func(t *chains.SignedTx) bool { return t.Hash == tx.Receipt.TxHash })
	if index < 0 {
		return nil, fmt.Errorf("%s: block %d, as served, does not hold the transaction", tx.Client.Name(), block.Number)
	}
	report, err := forensics.Investigate(ctx, block, tx.Tip.ChainID, index, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tx.Client.Name(), err)
	}
	// State that reproduces the receipt is the right state, whatever the endpoint's chain did meanwhile.
	if report.ReplayVerified {
		inv.Problems.StoreWrite(block.Save())
	}
	return report, nil
}

// withRecord adds what a record says of a trade: its quote, and whose it is in a bundle of several wallets'.
func withRecord(options forensics.Options, c reconcile.Case) forensics.Options {
	if quote := c.Execution.ExpectedOut; quote != nil {
		options.Quote = quote.Amount
		options.QuoteAsset = &quote.Asset
	}
	if a := c.Result.Attribution; a != nil && a.Via != "direct" {
		options.Wallet = a.Agent
	}
	if a := c.Result.Attribution; a != nil {
		options.Agents = []common.Address{a.Agent}
	}
	return options
}

// optionsOf puts what was asked for before what the record says.
func (inv *Investigator) optionsOf(q Inquiry) forensics.Options {
	options := inv.Settings
	for _, row := range inv.rows() {
		if row.Result.Landed == q.TxHash && options.Quote == nil {
			options = withRecord(inv.Settings, row.Case)
		}
	}
	options.Trader = q.Trader
	options.Wallet = cmp.Or(q.Wallet, options.Wallet)
	if q.Wallet != (common.Address{}) {
		options.Agents = []common.Address{q.Wallet}
	} else if len(options.Agents) == 0 {
		options.Agents = q.Agents
	}
	options.Look = q.Look
	options.OnStep = q.OnStep
	if q.Quote != nil {
		options.Quote = q.Quote
		options.QuoteAsset = q.QuoteAsset
	}
	return options
}

func (inv *Investigator) rows() []engine.Row {
	if inv.Records == nil {
		return nil
	}
	return inv.Records().Rows
}

// OpenLab readies an inquiry's report for further experiments, on the first endpoint where it comes out the same.
// It keeps nothing.
func (inv *Investigator) OpenLab(ctx context.Context, q Inquiry, r *forensics.Report) (*forensics.Lab, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	q.ChainID = r.ChainID
	answers, err := inv.locate(ctx, q)
	if err != nil {
		return nil, err
	}
	var failures []string
	for _, answer := range answers {
		lab, err := inv.openLabOn(ctx, <-answer, r, inv.optionsOf(q))
		if err == nil {
			return lab, nil
		}
		failures = append(failures, err.Error())
	}
	return nil, cmp.Or(ctx.Err(), errors.New(strings.Join(failures, "; ")))
}

func (inv *Investigator) openLabOn(
	ctx context.Context, tx locatedTx, r *forensics.Report, options forensics.Options,
) (*forensics.Lab, error) {
	if tx.Err != nil {
		return nil, tx.Err
	}
	block, err := inv.loadBlock(ctx, tx)
	if err != nil {
		return nil, err
	}
	options.Wallet = cmp.Or(options.Wallet, tx.Wallet)
	lab, err := forensics.Reopen(ctx, block, r, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", tx.Client.Name(), err)
	}
	return lab, nil
}
