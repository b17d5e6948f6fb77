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
	"github.com/reckon/reckon/internal/chain"
	"github.com/reckon/reckon/internal/gather"
	"github.com/reckon/reckon/internal/replay"
)

// maxPast is how many past investigations are listed.
const maxPast = 200

// An Inquiry asks why a transaction earned what it did.
type Inquiry struct {
	TxHash common.Hash
	// ChainID is zero to look on every endpoint.
	ChainID uint64
	// Trader and the quote are as in forensics.Options. Without a quote, the record's is used.
	Trader     common.Address
	Quote      *big.Int
	QuoteAsset *common.Address
	// OnStep, if not nil, is given each piece of evidence as it is made.
	OnStep func(forensics.Evidence)
}

// A sighting is a transaction as one endpoint has it.
type sighting struct {
	session *gather.Session
	receipt *chain.Receipt
	wallet  common.Address
	err     error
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
	for _, next := range sightings {
		s := <-next
		var report *forensics.Report
		if s.err == nil {
			report, s.err = e.investigateOn(ctx, s, q)
		}
		if s.err != nil {
			failures = append(failures, s.err.Error())
		} else if best == nil || report.ReplayVerified {
			if best = report; report.ReplayVerified {
				break
			}
		}
	}
	if best == nil {
		return nil, cmp.Or(ctx.Err(), errors.New(strings.Join(failures, "; ")))
	}
	e.storeFailed("write", e.options.Store.SaveInvestigation(best))
	e.publish()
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
			if s.session, s.err = e.session(ctx, client, wanted); s.err == nil {
				if s.receipt, s.wallet, s.err = s.session.Locate(ctx, q.TxHash, e.options.Policy.Trust); s.err == nil && s.receipt == nil {
					s.err = fmt.Errorf("%s does not know the transaction on %s: check the hash and the chain", client.Name(), chain.Known(s.session.Tip.ChainID).Name)
				}
			}
			found <- s
		}()
	}
	return sightings, nil
}

func (e *Engine) investigateOn(ctx context.Context, s sighting, q Inquiry) (*forensics.Report, error) {
	client, chainID := s.session.Client, s.session.Tip.ChainID
	block, err := replay.Load(ctx, client, chainID, s.receipt, e.options.Store)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", client.Name(), err)
	}
	options := e.options.Forensics
	options.Wallet, options.Trader, options.Quote, options.QuoteAsset, options.OnStep = s.wallet, q.Trader, q.Quote, q.QuoteAsset, q.OnStep
	e.addQuote(&options, q.TxHash)
	report, err := forensics.Investigate(ctx, block, chainID, int(s.receipt.Index), options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", client.Name(), err)
	}
	// State that reproduces the receipt is the right state, whatever the endpoint's chain did meanwhile.
	if report.ReplayVerified {
		e.storeFailed("write", block.Save())
	}
	return report, nil
}

// addQuote takes the quote from the record, unless one was given.
func (e *Engine) addQuote(options *forensics.Options, hash common.Hash) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.entries, func(en *entry) bool {
		return en.execution.ExpectedOut != nil && (en.execution.TxHash == hash || (en.mined() && en.result.Landed == hash))
	})
	if i >= 0 && options.Quote == nil {
		quote := e.entries[i].execution.ExpectedOut
		options.Quote, options.QuoteAsset = quote.Amount, &quote.Asset
	}
}

// Investigations lists past ones, newest first.
func (e *Engine) Investigations() []*forensics.Report {
	reports, err := e.options.Store.Investigations(maxPast)
	e.storeFailed("read", err)
	return reports
}
