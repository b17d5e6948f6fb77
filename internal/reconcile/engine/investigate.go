package engine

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
	"github.com/reckon/reckon/internal/evm/chains"
	"github.com/reckon/reckon/internal/evm/replay"
	"github.com/reckon/reckon/internal/forensics/losses"
	"github.com/reckon/reckon/internal/reconcile/gather"
	"github.com/reckon/reckon/reconcile"
)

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
	// OnlyTrades gives ErrOnlyPaid, with no replay, for a plain payment.
	OnlyTrades bool
	// OnStep, if not nil, is given each piece of evidence as it is made.
	OnStep func(forensics.Evidence)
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

// InquiryOf is what a row knows of its trade.
func (e *Engine) InquiryOf(row *Row) Inquiry {
	o := e.optionsFor(row.Case)
	return Inquiry{TxHash: row.Result.Landed, ChainID: row.ChainID, Quote: o.Quote, QuoteAsset: o.QuoteAsset, Wallet: o.Wallet}
}

// A sighting is a transaction as one endpoint has it.
type sighting struct {
	session *gather.Session
	gather.Located
}

// Investigate explains a transaction, and keeps the report. It may run beside Follow.
// Where an endpoint lacks the state for a replay, the next is tried.
func (e *Engine) Investigate(ctx context.Context, q Inquiry) (best *forensics.Report, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	sightings, err := e.locate(ctx, q)
	if err != nil {
		return nil, err
	}
	var failures []string
	options, unknown := e.optionsOf(q), true
	for _, next := range sightings {
		s := <-next
		var report *forensics.Report
		if unknown = unknown && s.Unknown; s.Err == nil && s.OnlyPaid && q.OnlyTrades {
			return nil, cmp.Or(e.keepPayment(s.session.Tip.ChainID, s.Located), ErrOnlyPaid)
		} else if s.Err == nil {
			report, s.Err = e.investigateOn(ctx, s, options)
		}
		if s.Err != nil {
			failures = append(failures, s.Err.Error())
		} else if best == nil || report.ReplayVerified {
			if best = report; report.ReplayVerified {
				break
			}
		}
	}
	if best == nil {
		return nil, cmp.Or[error](ctx.Err(), &InquiryError{strings.Join(failures, "; "), unknown})
	}
	if err := e.keep(losses.Of(best), best, options); err != nil {
		return nil, err
	} else if !e.options.Watching {
		e.publish()
	}
	return best, nil
}

// locate asks every endpoint at once. Each channel gives one sighting.
func (e *Engine) locate(ctx context.Context, q Inquiry) (sightings []chan sighting, err error) {
	wanted := cmp.Or(q.ChainID, e.options.ChainID)
	clients, err := e.clientsFor(wanted)
	if err != nil {
		return nil, err
	}
	for _, client := range clients {
		found := make(chan sighting, 1)
		sightings = append(sightings, found)
		go func() {
			var s sighting
			if s.session, s.Err = e.session(ctx, client, wanted); s.Err == nil {
				s.Located = s.session.Locate(ctx, e.options.Policy.Trust, q.TxHash)[0]
			} else {
				s.Unknown = errors.As(s.Err, new(otherChain))
			}
			found <- s
		}()
	}
	return sightings, nil
}

func (e *Engine) investigateOn(ctx context.Context, s sighting, options forensics.Options) (*forensics.Report, error) {
	// A watcher comes to a record's past late, when the endpoint may have pruned what a console once replayed.
	if e.options.Watching {
		r, err := e.storedReplay(s, options)
		if e.storeFailed("read", err); r != nil {
			for i := 0; i < len(r.Trail) && options.OnStep != nil; i++ {
				options.OnStep(r.Trail[i])
			}
			return r, nil
		}
	}
	block, err := e.loadBlock(ctx, s.session, s.Receipt)
	if err != nil {
		return nil, err
	}
	return e.investigateIn(ctx, s.session, block, s.Located, options)
}

func (e *Engine) loadBlock(ctx context.Context, s *gather.Session, of *chains.Receipt) (*replay.Block, error) {
	block, err := replay.Load(ctx, s.Client, s.Tip.ChainID, of, e.options.Store)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Client.Name(), err)
	}
	return block, nil
}

func (e *Engine) investigateIn(ctx context.Context, s *gather.Session, block *replay.Block, tx gather.Located, options forensics.Options) (*forensics.Report, error) {
	options.Wallet = cmp.Or(options.Wallet, tx.Wallet)
	index := slices.IndexFunc(block.Txs, func(t *replay.Tx) bool { return t.Hash == tx.Receipt.TxHash })
	if index < 0 {
		return nil, fmt.Errorf("%s: block %d, as served, does not hold the transaction", s.Client.Name(), block.Number)
	}
	report, err := forensics.Investigate(ctx, block, s.Tip.ChainID, index, options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Client.Name(), err)
	}
	// State that reproduces the receipt is the right state, whatever the endpoint's chain did meanwhile.
	if report.ReplayVerified {
		e.storeFailed("write", block.Save())
	}
	return report, nil
}

// optionsFor adds what a record says of a trade: its quote, and whose it is in a bundle of several wallets'.
func (e *Engine) optionsFor(c reconcile.Case) forensics.Options {
	options := e.options.Forensics
	if quote := c.Execution.ExpectedOut; quote != nil {
		options.Quote, options.QuoteAsset = quote.Amount, &quote.Asset
	}
	if a := c.Result.Attribution; a != nil && a.Via != "direct" {
		options.Wallet = a.Agent
	}
	return options
}

// optionsOf puts what was asked for before what the record says.
func (e *Engine) optionsOf(q Inquiry) forensics.Options {
	options := e.options.Forensics
	for _, row := range e.Snapshot().Rows {
		if row.Result.Landed == q.TxHash && options.Quote == nil {
			options = e.optionsFor(row.Case)
		}
	}
	if options.Trader, options.Wallet, options.OnStep = q.Trader, cmp.Or(q.Wallet, options.Wallet), q.OnStep; q.Quote != nil {
		options.Quote, options.QuoteAsset = q.Quote, q.QuoteAsset
	}
	return options
}

// Investigation returns the report that is kept on a transaction.
func (e *Engine) Investigation(key losses.Key) (*forensics.Report, error) {
	report, err := e.options.Store.Investigation(key)
	if err == nil && report == nil {
		err = errors.New("its report is not in the store")
	}
	return report, err
}
